"""Split a message into headers and parts by slicing its bytes. Nothing here raises."""

import binascii
import re
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from textnb.mime.decoding import from_base64, header_text, to_text

MAX_DEPTH = 20
MAX_PARTS = 200
MAX_HEADER_BYTES = 1 << 18
MAX_PARAMETER_BYTES = 4000
MAX_FILE_NAME_BYTES = 1000

Headers = dict[bytes, bytes]

# Where there is no blank line, the headers end at the first line that can't be one.
_NOT_A_HEADER = re.compile(rb"\n(?![ \t]|From |[!-9;-~]++[ \t]*+:)")
_PARAMETER = re.compile(rb'([\w*-]++)\s*+=\s*+(?:"([^"]*+)|([^\s;]*+))|[\w*-]++')
_MEDIA_TYPE = re.compile(rb"\s*([\w.+-]+/[\w.+-]+)")
_RETURNS_BEFORE_LF = re.compile(rb"(?<!\r)\r++\n")
_PROSE = re.compile(rb"\s*+\S{1,15}+ ++\S")  # base64 doesn't start with a short word and go on
_DELIMITER = re.compile(rb"\n--(\S[^\n]{0,200}?)[ \t]{0,9}+\n(?i:content-)")


def header_pattern(*names: bytes) -> re.Pattern[bytes]:
    """Finds the name and the (still folded) value of each of these headers, in any case."""
    # The regex engine rejects an alternative fastest if it starts with a plain set of characters.
    choices = b"|".join(b"[%b%b](?i:%b)" % (name[:1], name[:1].upper(), name[1:]) for name in names)
    return re.compile(rb"\n(%b)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)" % choices)


CONTENT_HEADERS = (b"content-type", b"content-transfer-encoding", b"content-disposition")
_CONTENT_HEADER = header_pattern(*CONTENT_HEADERS)


class Part(NamedTuple):
    """A node of the MIME tree. Its content is `data[start:end]`, sliced only when needed."""

    media_type: bytes
    parameters: Headers
    headers: Headers
    data: bytes
    start: int
    end: int

    @property
    def charset(self) -> bytes:
        return self.parameters.get(b"charset", b"")

    @property
    def transfer_encoding(self) -> bytes:
        return self.headers.get(b"content-transfer-encoding", b"").strip().lower()

    def content(self, limit: int) -> bytes:
        """What the first `limit` encoded bytes hold."""
        content = self.data[self.start : min(self.end, self.start + limit)]
        encoding = self.transfer_encoding
        if b"quoted-printable" in encoding:
            content = binascii.a2b_qp(content)
        # Lists add plain footers to base64, and some text is only said to be base64.
        elif b"base64" in encoding and not _PROSE.match(content):
            content = from_base64(content.strip().partition(b"\n-")[0].partition(b"\n_")[0])
        return content

    def file_name(self) -> str:
        disposition = self.headers.get(b"content-disposition")
        name = _parameter_text(parameters(disposition), b"filename") if disposition else ""
        return name or _parameter_text(self.parameters, b"name")


def _normalised(raw: bytes) -> bytes:
    """The message with LF line ends and one more in front, so that every line follows an LF."""
    if b"\r" in raw:
        raw = raw.replace(b"\r\n" if b"\n" in raw else b"\r", b"\n")
        if b"\r" in raw:  # converted to CRLF twice, perhaps
            raw = _RETURNS_BEFORE_LF.sub(b"\n", raw)
    return b"\n" + raw.removeprefix(b"\xef\xbb\xbf").strip()


def _split_headers(
    pattern: re.Pattern[bytes], data: bytes, start: int, end: int
) -> tuple[Headers, int]:
    """The first value of each wanted header, and where the headers stop. `start` is an LF."""
    stop = data.find(b"\n\n", start, end)
    if stop < 0:
        text = _NOT_A_HEADER.search(data, start, end)
        stop = text.start() if text else end
    found = pattern.findall(data, start, min(stop, start + MAX_HEADER_BYTES))
    if not found and _NOT_A_HEADER.match(data, start, end):
        return {}, start
    return first_values(found), stop


def first_values(headers: list[tuple[bytes, bytes]]) -> Headers:
    """The last header is the first key."""
    return {name.lower(): value for name, value in reversed(headers)}


def parameters(value: bytes) -> Headers:
    if b"=" not in value:
        return {}
    found = _PARAMETER.findall(value[:MAX_PARAMETER_BYTES].replace(b"\n", b""))
    return {name.lower(): quoted or bare for name, quoted, bare in reversed(found)}


def _parameter_text(found: Headers, name: bytes) -> str:
    """A parameter's value, which RFC 2231 lets come in numbered, percent-encoded pieces."""
    if name in found:
        return header_text(found[name][:MAX_FILE_NAME_BYTES])
    keys = sorted((key for key in found if key.startswith(name + b"*")), key=_piece_order)
    value = b"".join(found[key] for key in keys)[:MAX_FILE_NAME_BYTES]
    if keys and keys[0].endswith(b"*") and value.count(b"'") >= 2:
        charset, _language, value = value.split(b"'", 2)
        return to_text(unquote_to_bytes(value), charset)
    return header_text(value) if value else ""


def _piece_order(key: bytes) -> tuple[int, bytes]:
    return len(key.rstrip(b"*")), key


def root_part(raw: bytes, wanted: re.Pattern[bytes]) -> Part:
    """The whole message, with those of its headers that match a `header_pattern`."""
    data = _normalised(raw)
    headers, stop = _split_headers(wanted, data, 0, len(data))
    return _part(data, headers, stop, len(data), b"text/plain")


def walk(root: Part) -> list[Part]:
    """Every part, containers included, in the order written."""
    parts: list[Part] = []
    _descend(root, MAX_DEPTH, parts)
    return parts


def _part(data: bytes, headers: Headers, start: int, end: int, default_type: bytes) -> Part:
    content_type = headers.get(b"content-type", b"")
    declared = _MEDIA_TYPE.match(content_type)
    media_type = declared[1].lower() if declared else default_type
    start += 2 if data.startswith(b"\n\n", start) else 1
    return Part(media_type, parameters(content_type), headers, data, min(start, end), end)


def _descend(part: Part, depth: int, parts: list[Part]) -> None:
    if part.media_type.startswith(b"multipart/"):
        spans = _child_spans(part) if depth else []
        # A multipart that can't be split is read as text, rather than lost.
        parts.append(part if spans else part._replace(media_type=b"text/plain"))
    else:
        is_message = depth and part.media_type in (b"message/rfc822", b"message/global")
        spans = [(part.start - 1, part.end)] if is_message else []
        parts.append(part)
    default_type = b"message/rfc822" if part.media_type == b"multipart/digest" else b"text/plain"
    for start, end in spans:
        if len(parts) >= MAX_PARTS:
            return
        headers, stop = _split_headers(_CONTENT_HEADER, part.data, start, end)
        _descend(_part(part.data, headers, stop, end, default_type), depth - 1, parts)


def _child_spans(part: Part) -> list[tuple[int, int]]:
    """Split on the declared boundary or, if that is never used, on the one that the body uses."""
    boundary = part.parameters.get(b"boundary", b"").rstrip()
    if boundary and (spans := _between_delimiters(part, boundary)):
        return spans
    used = _DELIMITER.search(part.data, part.start - 1, part.end)
    return _between_delimiters(part, used[1]) if used else []


def _between_delimiters(part: Part, boundary: bytes) -> list[tuple[int, int]]:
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
