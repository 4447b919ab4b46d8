"""What is read of a message's headers: for a model to learn, and for a person to see.

It is an allow-list because filters and mail programs write their verdicts into headers of every
imaginable name. Dates and one-off identifiers are left out too: they tell when, not what.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from itertools import filterfalse

from textnb.mail.mime import (
    CONTENT_HEADERS,
    MAX_HEADER_BYTES,
    Decoder,
    Headers,
    MimePart,
    header_pattern,
    header_text,
    root_part,
    to_text,
)

MAX_VALUE_BYTES = 300
MAX_SUBJECT_BYTES = 2000  # encoded words take up to nine bytes a character
MAX_HOPS = 12

_WHOLE_VALUE = (
    b"from", b"reply-to", b"sender", b"to", b"cc", b"list-id", b"precedence", b"auto-submitted",
    b"x-mailer", b"user-agent", b"x-priority", b"x-msmail-priority", b"importance", b"organization",
)  # fmt: skip
_DOMAIN_ONLY = (b"return-path", b"message-id", b"in-reply-to")
_NAME_ONLY = (b"references", b"list-unsubscribe", b"mime-version")
ALLOWED = header_pattern(
    *CONTENT_HEADERS, b"subject", b"date", b"authentication-results",
    *_WHOLE_VALUE, *_DOMAIN_ONLY, *_NAME_ONLY,
)  # fmt: skip

_VERDICT = r"(?:(?:possible|probable|probably|suspected|likely|maybe)[ _-])?(?:spam|junk|bulk)"
_SUBJECT_TAG = re.compile(
    rf"(?:[\[{{(]|(?<!\*)\*++)[ *]*+{_VERDICT}(?:[ -](?:mail|score|high|medium|low))?"
    rf"[ \d.,:=/?!%()+-]*(?:\**+ ?[\]}})]|\*++):?|^{_VERDICT}\??:",
    re.I,
)
_MENTIONS_VERDICT = re.compile("spam|junk|bulk")
_TO_ONE_WORD = str.maketrans(".+-@", "____")
# What a relay says of the machine that it heard from; ids, recipients and the date come after.
_SENDING_HOST = re.compile(
    r"\nReceived:\s*+from\s++([^\s;]{1,200}+(?:\s++(?:\([^);]{0,200}+\)|\[[^]\s]{0,60}+]))?+)", re.A
)
_PORT = re.compile(r"(?:\]:|port=)\d+", re.A)
# Without these, a pair of tokens is two labels of an address, not one and a dot.
_PUNCTUATION = b'.@<>"()[],'
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
# Where these stand, or whether they are there at all, is up to the receiver.
_ADDED_IN_TRANSIT = {b"date", b"return-path", b"authentication-results"}

_SUMMARY_HEADER = header_pattern(b"from", b"subject", b"date", b"message-id", b"content-type")
_RECEIVED = header_pattern(b"received")


def subject(headers: Headers, charset: bytes, decode: Decoder = to_text) -> str:
    """The subject without any filter's tag, such as [SPAM]."""
    text = header_text(headers.get(b"subject", b"")[:MAX_SUBJECT_BYTES], charset, decode)
    if _MENTIONS_VERDICT.search(text.lower()):
        return " ".join(_SUBJECT_TAG.sub(" ", text).split())
    return text


def sender_words(address: str) -> str:
    """The address and its domain, as one token each."""
    return f"{address} {address.rpartition('@')[2]}".strip().translate(_TO_ONE_WORD)


def values(root: MimePart, checks: list[bytes], decode: Decoder = to_text) -> str:
    """What the other headers say. They repeat the same few domains, which one field counts once."""
    headers = root.headers
    kept: list[bytes] = []
    for name in filter(headers.__contains__, _WHOLE_VALUE):
        kept += name, headers[name][:MAX_VALUE_BYTES]
    for name in filter(headers.__contains__, _DOMAIN_ONLY):
        kept += name, headers[name].partition(b"@")[2].partition(b">")[0][:MAX_VALUE_BYTES]
    kept += filter(headers.__contains__, _NAME_ONLY)
    text = header_text(b" ".join(kept + checks), root.form.charset, decode)
    return address_words(f"{text} {_route(root)}")


def order(headers: Headers) -> str:
    """The headers' names as they come, one token each: every mailer has its own habit."""
    names = filterfalse(_ADDED_IN_TRANSIT.__contains__, reversed(headers))
    return b" ".join(names).replace(b"-", b"_").decode()


def address_words(text: str) -> str:
    return text.encode().translate(_TO_SPACES).decode()


def _route(root: MimePart) -> str:
    """The names and addresses of the machines that the message came through."""
    block = root.data[: min(root.start, MAX_HEADER_BYTES)].decode("latin-1")
    hops = _SENDING_HOST.findall(block)[:MAX_HOPS]
    # Hand-offs within one machine tell how the mailbox was set up that month, not who wrote.
    hosts = " ".join([hop for hop in hops if "localhost" not in hop and "127.0." not in hop])
    return _PORT.sub("", hosts) if "]:" in hosts or "port=" in hosts else hosts


@dataclass(frozen=True, slots=True)
class Summary:
    """Decoded, but otherwise as the sender wrote them: escape them wherever they are shown."""

    _root: MimePart
    _envelope: bytes

    @property
    def sender(self) -> str:
        return self._header(b"from")

    @property
    def subject(self) -> str:
        return self._header(b"subject")

    @property
    def date(self) -> str:
        return self._header(b"date")

    @property
    def message_id(self) -> str:
        return self._header(b"message-id")

    @property
    def arrival(self) -> float | None:
        """Seconds since 1970: the last relay's, else the mbox separator's, else the sender's."""
        root = self._root
        relays = _RECEIVED.findall(root.data, 0, root.start)[:MAX_HOPS]
        times = [value.rpartition(b";")[2] for _, value in relays]
        times += [_envelope_time(self._envelope), root.headers.get(b"date", b"")]
        return next((time for time in map(_timestamp, times) if time), None)  # 1970 is a stand-in

    def _header(self, name: bytes) -> str:
        value = self._root.headers.get(name, b"")[:MAX_SUBJECT_BYTES]
        return header_text(value, self._root.form.charset)


def message_summary(raw: bytes, envelope: bytes = b"") -> Summary:
    return Summary(root_part(raw[:MAX_HEADER_BYTES], _SUMMARY_HEADER), envelope)


def summary_columns(messages: list[bytes], *more: str) -> dict[str, list[str]]:
    """The sender, subject and date, and any `more` of `Summary`'s headers."""
    summaries = list(map(message_summary, messages))
    names = "sender", "subject", "date", *more
    return {name: [getattr(summary, name) for summary in summaries] for name in names}


def _envelope_time(envelope: bytes) -> bytes:
    words = envelope.split()[2:]
    if len(words) == 6 and words[5].isdigit():  # Gmail puts a zone before the year
        words[4], words[5] = words[5], words[4]
    return b" ".join(words)


def _timestamp(written: bytes) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError, IndexError):
        time = parsedate_to_datetime(written.decode("latin-1"))
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None
