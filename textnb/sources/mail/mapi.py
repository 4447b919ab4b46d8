"""Outlook's message properties, which .msg and .pst files share, as an item to convert."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from enum import IntEnum

from textnb.mime.decoding import to_text
from textnb.sources.mail.compose import Attachment, Item, address

MAX_NESTING = 20  # of messages attached to messages
_MAX_RTF_BYTES = 1 << 20  # read for its words; pictures make it far larger
_UNICODE = 0x001F
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_CHARSETS = {
    20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp", 50221: "iso-2022-jp",
    51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030", 65001: "utf-8",
} | {28590 + number: f"iso-8859-{number}" for number in range(1, 16)}  # fmt: skip


class Tag(IntEnum):
    MESSAGE_CLASS = 0x001A
    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    AUTHOR_NAME = 0x0042
    AUTHOR_ADDRESS = 0x0065
    TRANSPORT_HEADERS = 0x007D
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    DISPLAY_TO = 0x0E04
    DELIVERY_TIME = 0x0E06
    BODY = 0x1000
    RTF_BODY = 0x1009
    HTML_BODY = 0x1013
    MESSAGE_ID = 0x1035
    IN_REPLY_TO = 0x1042
    DISPLAY_NAME = 0x3001
    ADDRESS = 0x3003
    ATTACHMENT_DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    FILE_NAME = 0x3707
    MEDIA_TYPE = 0x370E
    CONTENT_ID = 0x3712
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    MESSAGE_CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01
    AUTHOR_SMTP_ADDRESS = 0x5D02


@dataclass(slots=True)
class Properties:
    values: dict[int, tuple[int, bytes]]  # the type and the stored bytes, by tag

    def data(self, tag: Tag) -> bytes:
        return self.values.get(tag, (0, b""))[1]

    def number(self, tag: Tag, size: int = 4) -> int:
        return int.from_bytes(self.data(tag)[:size], "little")

    def text(self, *tags: Tag, code_page: Tag = Tag.MESSAGE_CODE_PAGE) -> str:
        """The first of these properties that is set."""
        kind, data = next((self.values[tag] for tag in tags if self.data(tag)), (0, b""))
        if kind == _UNICODE:
            return data.decode("utf-16-le", "replace").rstrip("\0")
        page = self.number(code_page)
        return to_text(
            data.rstrip(b"\0"), _CHARSETS.get(page, f"cp{page}").encode() if page else b""
        )


def to_item(message: Properties, recipients: list[Properties], files: list[Attachment]) -> Item:
    subject = message.text(Tag.SUBJECT)
    headers = {
        "From": address(
            message.text(Tag.AUTHOR_NAME, Tag.SENDER_NAME),
            message.text(
                Tag.AUTHOR_SMTP_ADDRESS,
                Tag.SENDER_SMTP_ADDRESS,
                Tag.AUTHOR_ADDRESS,
                Tag.SENDER_ADDRESS,
            ),
        ),
        "To": _addresses(recipients, 1) or address(message.text(Tag.DISPLAY_TO), ""),
        "Cc": _addresses(recipients, 2),
        "Bcc": _addresses(recipients, 3),
        "Subject": subject[2:] if subject.startswith("\x01") else subject,  # a .pst's prefix mark
        "Date": _date(message),
        "Message-ID": message.text(Tag.MESSAGE_ID),
        "In-Reply-To": message.text(Tag.IN_REPLY_TO),
    }
    plain = message.text(Tag.BODY)
    html = message.text(Tag.HTML_BODY, code_page=Tag.INTERNET_CODE_PAGE)
    if not (plain or html) and (rtf := message.data(Tag.RTF_BODY)):
        body = Attachment("body.rtf", _decompressed(rtf), "application/rtf")
        plain, files = _rtf_text(body.content), [body, *files]
    return Item(headers, message.text(Tag.TRANSPORT_HEADERS), plain, html, files)


def to_attachment(properties: Properties, content: bytes, media_type: str = "") -> Attachment:
    return Attachment(
        properties.text(Tag.FILE_NAME, Tag.SHORT_FILE_NAME, Tag.DISPLAY_NAME),
        content,
        media_type or properties.text(Tag.MEDIA_TYPE),
        properties.text(Tag.CONTENT_ID),
    )


def _decompressed(rtf: bytes) -> bytes:
    from compressed_rtf import decompress

    content: bytes = decompress(rtf)
    return content


def _rtf_text(rtf: bytes) -> str:
    from striprtf.striprtf import rtf_to_text

    with suppress(ValueError, LookupError):  # the attachment still holds it all
        text: str = rtf_to_text(rtf[:_MAX_RTF_BYTES].decode("latin-1"), errors="replace")  # type: ignore[no-untyped-call]
        # RTF spells an emoji as the two halves of a surrogate pair.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip("\0 \r\n")
    return ""


def _addresses(recipients: list[Properties], kind: int) -> str:
    return ", ".join(
        address(recipient.text(Tag.DISPLAY_NAME), recipient.text(Tag.SMTP_ADDRESS, Tag.ADDRESS))
        for recipient in recipients
        if recipient.number(Tag.RECIPIENT_TYPE, 1) == kind
    )


def _date(message: Properties) -> str:
    ticks = message.number(Tag.SUBMIT_TIME, 8) or message.number(Tag.DELIVERY_TIME, 8)
    with suppress(OverflowError):
        return format_datetime(_EPOCH + timedelta(microseconds=ticks // 10)) if ticks else ""
    return ""
