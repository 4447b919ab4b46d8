"""What mail programs note in a message's headers: Gmail's labels, and that it was deleted."""

import csv
import re
from contextlib import suppress
from functools import lru_cache

from textnb.mime.decoding import header_text
from textnb.mime.structure import first_values, header_pattern
from textnb.sources.mail.labelling import Tags
from textnb.sources.mail.mbox import header_end
from textnb.sources.records import Message

_MARKS = header_pattern(b"x-(?:gmail-labels|gm-thrid|mozilla-status2?|status|imap)")
_MOZILLA_DELETED = {b"x-mozilla-status": 0x0008, b"x-mozilla-status2": 0x00200000}
_IMAP_PREFIX = re.compile(r"^\[(?:imap|gmail|google mail)\]/", re.I)
_MAX_LABEL_BYTES = 1 << 14


def read_marks(message: Message) -> tuple[Tags, bool]:
    """The message's Gmail labels, and whether it is only waiting to be purged."""
    raw = message.raw
    found = _MARKS.findall(b"\n" + raw[: header_end(raw, 0, len(raw))])
    from_takeout = b"@xxx " in message.envelope
    if not (found or from_takeout):
        return None, False
    marks = first_values(found)
    from_gmail = from_takeout or b"x-gmail-labels" in marks or b"x-gm-thrid" in marks
    labels = marks.get(b"x-gmail-labels", b"")[:_MAX_LABEL_BYTES]
    return _gmail_labels(labels) if from_gmail else None, _is_deleted(marks, raw)


@lru_cache(maxsize=4096)
def _gmail_labels(value: bytes) -> tuple[str, ...]:
    # A list with any non-ASCII name is encoded whole, commas and quotes included.
    labels = next(csv.reader([header_text(value)], skipinitialspace=True), [])
    return tuple(_IMAP_PREFIX.sub("", label.strip()) for label in labels)


def _is_deleted(marks: dict[bytes, bytes], raw: bytes) -> bool:
    for name, bit in _MOZILLA_DELETED.items():
        with suppress(ValueError):
            if name in marks and int(marks[name], 16) & bit:
                return True
    is_placeholder = b"x-imap" in marks and b"FOLDER INTERNAL DATA" in raw[:1000]  # UW-IMAP's
    return is_placeholder or bool(re.fullmatch(rb"[AFT]*D[AFT]*\s*", marks.get(b"x-status", b"")))
