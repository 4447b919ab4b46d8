"""Apple Mail's .emlx: a byte count, the message, then a property list."""

import re

from textnb.sources.records import Message

_COUNT = re.compile(rb"(\d{1,12}) *\r?\n")
_PLIST = re.compile(rb"<\?xml[^<]*+(?:<!DOCTYPE plist|<plist)")
_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_DELETED = 0b10


def read_emlx(content: bytes) -> tuple[Message, bool]:
    """The message, and whether it is marked as deleted."""
    count = _COUNT.match(content)
    if not count:
        return Message(content, problem="it doesn't start with a byte count, as .emlx does"), False
    end = count.end() + int(count[1])
    if end != len(content) and not _PLIST.match(content, end):  # edited since it was counted
        end = content.rfind(b"<?xml")
        end = end if end > 0 and _PLIST.match(content, end) else len(content)
    flags = _FLAGS.search(content, end)
    return Message(content[count.end() : end]), bool(flags and int(flags[1]) & _DELETED)
