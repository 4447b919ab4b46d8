"""Outlook's .msg: a compound file with a stream for each property."""

import io
import struct
from typing import Any

import olefile

from textnb.sources.mail import mapi
from textnb.sources.mail.compose import Attachment, to_mime, unreadable
from textnb.sources.records import Message

_FIXED_PROPERTIES = "__properties_version1.0"
_PROPERTY_PREFIX = "__substg1.0_"
_ATTACHED_MESSAGE = _PROPERTY_PREFIX + "3701000D"
_FIXED_TYPES = (0x0003, 0x0040)  # integers and times
# The bytes before the fixed properties of a file's message, an attached one, and anything else.
_TOP_HEADER, _ATTACHED_HEADER, _PLAIN_HEADER = 32, 24, 8


def read_msg(name: str, content: bytes) -> Message:
    try:
        with olefile.OleFileIO(io.BytesIO(content)) as file:
            return Message(_Storage(file, file.root, []).to_mime(_TOP_HEADER))
    except Exception as error:  # olefile raises all sorts on a damaged file
        problem = f"a damaged .msg file ({type(error).__name__}), kept as an attachment"
        return Message(unreadable(name, content), problem=problem)


class _Storage:
    """A folder inside the compound file."""

    def __init__(self, file: Any, node: Any, path: list[str]) -> None:
        self._file, self._path = file, path
        self._nodes = {child.name: child for child in node.kids}

    def _child(self, name: str) -> "_Storage":
        if len(self._path) > 2 * mapi.MAX_NESTING:
            raise RecursionError
        return _Storage(self._file, self._nodes[name], [*self._path, name])

    def _children(self, prefix: str) -> list["_Storage"]:
        return [self._child(name) for name in sorted(self._nodes) if name.startswith(prefix)]

    def _read(self, name: str) -> bytes:
        content: bytes = self._file.openstream([*self._path, name]).read()
        return content

    def _properties(self, header_bytes: int) -> mapi.Properties:
        fixed = self._read(_FIXED_PROPERTIES)[header_bytes:]
        rows = struct.iter_unpack("<HH4x8s", fixed[: len(fixed) // 16 * 16])
        values = {tag: (kind, value) for kind, tag, value in rows if kind in _FIXED_TYPES}
        for tag in mapi.Tag:
            for kind in (0x001E, 0x001F, 0x0102):
                if (name := f"{_PROPERTY_PREFIX}{tag:04X}{kind:04X}") in self._nodes:
                    values[tag] = kind, self._read(name)
        return mapi.Properties(values)

    def to_mime(self, header_bytes: int) -> bytes:
        recipients = [child._properties(_PLAIN_HEADER) for child in self._children("__recip_")]
        files = [child._attachment() for child in self._children("__attach_")]
        return to_mime(mapi.to_item(self._properties(header_bytes), recipients, files))

    def _attachment(self) -> Attachment:
        properties = self._properties(_PLAIN_HEADER)
        if _ATTACHED_MESSAGE not in self._nodes:
            return mapi.to_attachment(properties, properties.data(mapi.Tag.ATTACHMENT_DATA))
        inner = self._child(_ATTACHED_MESSAGE)
        if _FIXED_PROPERTIES in inner._nodes:
            return mapi.to_attachment(properties, inner.to_mime(_ATTACHED_HEADER), "message/rfc822")
        # An OLE object, such as a picture in a rich-text body.
        streams = [name for name in inner._nodes if name.lower() in ("contents", "package")]
        return mapi.to_attachment(properties, inner._read(streams[0]) if streams else b"")
