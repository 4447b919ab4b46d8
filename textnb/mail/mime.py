"""The syntax of a mail message: its headers, its parts and their encodings.

Bytes are searched with `find`, since `in` first tries, and fails, to read them as a number.
"""

import binascii
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import webencodings

MAX_DEPTH = 20
MAX_PARTS = 200
MAX_HEADER_BYTES = 1 << 18
MAX_PARAMETER_BYTES = 4000
MAX_FILE_NAME_BYTES = 1000

MESSAGE_TYPES = (b"message/rfc822", b"message/global")

Headers = dict[bytes, bytes]
Decoder = Callable[[bytes, bytes], str]  # of bytes and their charset

# Where there is no blank line, the headers end at the first line that can't be one.
_NOT_A_HEADER = re.compile(rb"\n(?![ \t]|From |[!-9;-~]++[ \t]*+:)")
_PARAMETER = re.compile(rb'([\w*-]++)\s*+=\s*+(?:"([^"]*+)|([^\s;]*+))|[\w*-]++')
_MEDIA_TYPE = re.compile(rb"\s*([\w.+-]+/[\w.+-]+)")
_BLANK_LINE = re.compile(b"\n\n")  # found in half the time that `bytes.find` takes
_STRAY_RETURN = re.compile(rb"\r[^\r\n]")
_RETURNS_BEFORE_LF = re.compile(rb"(?<!\r)\r++\n")
_PROSE = re.compile(rb"\s*+\S{1,15}+ ++\S")  # base64 doesn't start with a short word and go on
_DELIMITER = re.compile(rb"\n--(\S[^\n]{0,200}?)[ \t]{0,9}+\n(?i:content-)")

_ENCODED_WORD = re.compile(rb"=\?([^?\s*]*+)[^?\s]*+\?([bq])\?([^?]*+)\?=(?:\s++(?==\?))?", re.I)
_BASE64_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_ALPHABET))

HEADER_NAME = re.compile(rb"^[!-9;-~]++(?=[ \t]?:)", re.M)
_FIRST_HEADER_BYTES = 4096  # how far into a message its first header may be


def header_pattern(*names: bytes) -> re.Pattern[bytes]:
    """Finds the name and the (still folded) value of each of these headers, in any case."""
    # The regex engine rejects an alternative fastest if it starts with one plain character.
    choices = b"|".join(
        b"%b(?i:%b)|%b(?i:%b)" % (initial.upper(), rests, initial, rests)
        for initial, alike in groupby(sorted(names), lambda name: name[:1])
        for rests in [b"|".join(name[1:] for name in alike)]
    )
    return re.compile(rb"\n(%b)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)" % choices)


CONTENT_HEADERS = (b"content-type", b"content-transfer-encoding", b"content-disposition")
_CONTENT_HEADER = header_pattern(*CONTENT_HEADERS)


def to_text(data: bytes, charset: bytes = b"") -> str:
    """Decode by the declared label as browsers do, and as UTF-8 if it names no encoding."""
    text: str = webencodings.decode(data, _encoding(charset), errors="replace")[0]
    return text


@lru_cache(maxsize=128)
def _encoding(charset: bytes) -> webencodings.Encoding:
    return webencodings.lookup(charset.decode("latin-1")) or webencodings.UTF8


class Form(NamedTuple):
    """What a part's content headers say of it."""

    media_type: bytes
    charset: bytes
    transfer_encoding: bytes
    is_attachment: bool
    parameters: Headers  # of its type
    disposition: Headers  # the parameters of that

    def file_name(self, decode: Decoder = to_text) -> str:
        name = self.disposition and _parameter_text(self.disposition, b"filename", decode)
        return name or _parameter_text(self.parameters, b"name", decode)


class MimePart(NamedTuple):
    """A node of the MIME tree. Its content is `data[start:end]`, sliced only when needed."""

    form: Form
    headers: Headers
    data: bytes
    start: int
    end: int

    def content(self, limit: int) -> bytes:
        """What the first `limit` encoded bytes hold."""
        content = self.data[self.start : min(self.end, self.start + limit)]
        encoding = self.form.transfer_encoding
        if encoding.find(b"quoted-printable") >= 0:
            content = binascii.a2b_qp(content)
        # Lists add plain footers to base64, and some text is only said to be base64.
        elif encoding.find(b"base64") >= 0 and not _PROSE.match(content):
            content = from_base64(content.strip().partition(b"\n-")[0].partition(b"\n_")[0])
        return content


def _normalised(raw: bytes) -> bytes:
    """The message with LF line ends and one more in front, so that every line follows an LF."""
    if raw.find(b"\r") >= 0:
        raw = _without_returns(raw)
    return b"\n" + raw.removeprefix(b"\xef\xbb\xbf").strip()


def _without_returns(raw: bytes) -> bytes:
    if b"\n" not in raw:
        return raw.replace(b"\r", b"\n")
    if not _STRAY_RETURN.search(raw):
        return raw.replace(b"\r", b"")  # ten times as fast as replacing pairs
    return _RETURNS_BEFORE_LF.sub(b"\n", raw.replace(b"\r\n", b"\n"))


def _read_part(
    wanted: re.Pattern[bytes], data: bytes, start: int, end: int, default_type: bytes
) -> MimePart:
    """The part that follows the LF at `start`, with the first value of each wanted header."""
    after = _BLANK_LINE.search(data, start, end) or _NOT_A_HEADER.search(data, start, end)
    stop = after.start() if after else end
    headers = first_values(wanted.findall(data, start, min(stop, start + MAX_HEADER_BYTES)))
    if not headers and _NOT_A_HEADER.match(data, start, end):
        stop = start
    form = _form(default_type, *map(headers.get, CONTENT_HEADERS))
    body = stop + (2 if data[stop : stop + 2] == b"\n\n" else 1)
    return MimePart(form, headers, data, min(body, end), end)


@lru_cache(maxsize=128)  # most parts have one of a few
def _form(
    default_type: bytes,
    content_type: bytes | None,
    encoding: bytes | None,
    disposition: bytes | None,
) -> Form:
    content_type, disposition = content_type or b"", disposition or b""
    declared, found = _MEDIA_TYPE.match(content_type), _parameters(content_type)
    return Form(
        declared[1].lower() if declared else default_type,
        found.get(b"charset", b""),
        (encoding or b"").strip().lower(),
        disposition.lower().startswith(b"attachment"),
        found,
        _parameters(disposition),
    )


def first_values(headers: list[tuple[bytes, bytes]]) -> Headers:
    """The last header is the first key."""
    return {name.lower(): value for name, value in reversed(headers)}


def _parameters(value: bytes) -> Headers:
    if value.find(b"=") < 0:
        return {}
    found = _PARAMETER.findall(value[:MAX_PARAMETER_BYTES].replace(b"\n", b""))
    return {name.lower(): quoted or bare for name, quoted, bare in reversed(found)}


def _parameter_text(found: Headers, name: bytes, decode: Decoder) -> str:
    """A parameter's value, which RFC 2231 lets come in numbered, percent-encoded sections."""
    if name in found:
        return header_text(found[name][:MAX_FILE_NAME_BYTES], b"", decode)
    if not (keys := [key for key in found if key.startswith(name + b"*")]):
        return ""
    keys.sort(key=_section_order)
    value = b"".join(found[key] for key in keys)[:MAX_FILE_NAME_BYTES]
    if keys[0].endswith(b"*") and value.count(b"'") >= 2:
        charset, _language, value = value.split(b"'", 2)
        return decode(unquote_to_bytes(value), charset)
    return header_text(value, b"", decode)


def _section_order(key: bytes) -> tuple[int, bytes]:
    return len(key.rstrip(b"*")), key


def root_part(raw: bytes, wanted: re.Pattern[bytes]) -> MimePart:
    """The whole message, with those of its headers that match a `header_pattern`."""
    data = _normalised(raw)
    return _read_part(wanted, data, 0, len(data), b"text/plain")


def walk(root: MimePart) -> list[MimePart]:
    """Every part, containers included, in the order written."""
    parts: list[MimePart] = []
    _descend(root, MAX_DEPTH, parts)
    return parts


def _descend(part: MimePart, depth: int, parts: list[MimePart]) -> None:
    inner = children(part, MAX_PARTS) if depth else []
    is_broken = not inner and part.form.media_type.startswith(b"multipart/")
    parts.append(as_plain_text(part) if is_broken else part)
    for child in inner:
        if len(parts) >= MAX_PARTS:
            return
        _descend(child, depth - 1, parts)


def children(part: MimePart, limit: int) -> list[MimePart]:
    """The first parts of a multipart, or the message that a part holds."""
    media_type = part.form.media_type
    spans = [(part.start - 1, part.end)] if media_type in MESSAGE_TYPES else []
    if media_type.startswith(b"multipart/"):
        spans = _child_spans(part)[:limit]
    default_type = b"message/rfc822" if media_type == b"multipart/digest" else b"text/plain"
    return [_read_part(_CONTENT_HEADER, part.data, *span, default_type) for span in spans]


def as_plain_text(part: MimePart) -> MimePart:
    """A multipart that can't be split is read as text, rather than lost."""
    return part._replace(form=part.form._replace(media_type=b"text/plain"))


def _child_spans(part: MimePart) -> list[tuple[int, int]]:
    """Split on the declared boundary or, if that is never used, on the one that the body uses."""
    boundary = part.form.parameters.get(b"boundary", b"").rstrip()
    if boundary and (spans := _between_delimiters(part, boundary)):
        return spans
    used = _DELIMITER.search(part.data, part.start - 1, part.end)
    return _between_delimiters(part, used[1]) if used else []


def _between_delimiters(part: MimePart, boundary: bytes) -> list[tuple[int, int]]:
    data, delimiter = part.data, b"\n--" + boundary
    spans: list[tuple[int, int]] = []
    opened, position = None, part.start - 1
    while len(spans) < MAX_PARTS and (found := data.find(delimiter, position, part.end)) >= 0:
        position = data.find(b"\n", found + 1, part.end)
        position = part.end if position < 0 else position
        ending = data[found + len(delimiter) : position].rstrip()
        if ending not in (b"", b"--"):  # a longer boundary that starts with this one
            continue
        if opened is not None:
            spans.append((opened, found))
        if ending:
            return spans
        opened = position
    return spans if opened is None else [*spans, (opened, part.end)]


def header_text(value: bytes, charset: bytes = b"", decode: Decoder = to_text) -> str:
    """A header's value on one line, RFC 2047 words decoded and raw bytes read as `charset`."""
    if value.find(b"=?") < 0:
        return " ".join((value.decode() if value.isascii() else decode(value, charset)).split())
    plain, *words = _ENCODED_WORD.split(value)
    runs = [(plain, charset)]
    for own_charset, kind, encoded, plain in zip(*[iter(words)] * 4, strict=True):
        data = from_base64(encoded) if kind in b"bB" else binascii.a2b_qp(encoded, header=True)
        # Mailers split characters between words, so neighbours are decoded together.
        if runs[-1][1] == own_charset:
            data = runs.pop()[0] + data
        runs.append((data, own_charset))
        if plain:
            runs.append((plain, charset))
    return " ".join("".join(decode(*run) for run in runs).split())


def from_base64(encoded: bytes) -> bytes:
    """Decode whatever is there, however it is padded or cut short."""
    try:
        return binascii.a2b_base64(encoded + b"==")
    except binascii.Error:  # one character more than a whole number of bytes
        return binascii.a2b_base64(encoded.translate(None, _NOT_BASE64)[:-1] + b"==")


def reading_problem(raw: bytes, max_bytes: int, size: int = 0) -> str:
    """Why a message can't be read, or "" if it can. Give its `size` if `raw` is only a part."""
    if max(len(raw), size) > max_bytes:
        return f"it is over {max_bytes >> 20} MB"
    if HEADER_NAME.search(raw, 0, _FIRST_HEADER_BYTES):
        return ""
    return "it doesn't start with mail headers" if raw.strip() else "it is empty"
