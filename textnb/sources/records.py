"""What every reader yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["text", "table", "mail"]
Columns = Mapping[str, Sequence[str]]  # lists, or sequences that make their strings on demand

# A batch closes at whichever comes first. About a megabyte keeps the vectorizer's arrays in cache.
BATCH_CHARACTERS = 1 << 20
BATCH_RECORDS = 8192


@dataclass(slots=True)
class Message:
    """One mail, as RFC 5322 bytes with any mailbox quoting undone."""

    raw: bytes
    envelope: bytes = b""  # its mbox separator line without the line end, if it had one
    problem: str = ""  # why it could not be read in full, if so


@dataclass(slots=True)
class Batch:
    """Consecutive records of one kind, with the same columns."""

    kind: Kind
    origin: str  # the file or folder to name in errors and notices
    sources: Sequence[str]  # `path` or `path:N`, one per record
    # Cells as written, "" where blank. Text has the one column "text"; mail has none.
    columns: Columns = field(default_factory=dict)
    # Labels that come from where a record lies (LABEL=PATH, a folder), "" where there is none.
    labels: list[str] | None = None
    messages: list[Message] = field(default_factory=list)
    delimited: bool = False  # the cells came from CSV or TSV, so may go back there untouched

    def __len__(self) -> int:
        return len(self.sources)
