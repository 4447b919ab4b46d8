"""Paths to batches of records: tables, text files, mailboxes and archives."""

from textnb.sources.batches import from_row, from_string
from textnb.sources.frames import from_frame
from textnb.sources.inputs import read
from textnb.sources.options import ReadOptions
from textnb.sources.records import Batch

__all__ = ["Batch", "ReadOptions", "from_frame", "from_row", "from_string", "read"]
