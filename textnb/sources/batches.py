"""Cutting a file's records into batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import overload

from textnb.errors import TextnbError
from textnb.sources.records import BATCH_RECORDS, Batch, Columns

STRING_ORIGIN = "--string"
ROW_ORIGIN = "--row"


@dataclass(slots=True)
class TableBatch(Batch):
    """A table's batch, with what its file tells about how to read the cells."""

    separator: str = ""
    sparse: bool = False  # records name their own columns, so an absent one is just blank
    labels_from_folder: bool = False  # unlike LABEL=PATH, a folder yields to a label column
    # Shared by a file's batches, so that all are read alike: its decimal marks, its text column.
    findings: dict[str, str] = field(default_factory=dict)


class Numbered(Sequence[str]):
    """`path:N` for a run of records, written only when asked for."""

    def __init__(self, path: str, numbers: range) -> None:
        self._prefix, self._numbers = f"{path}:", numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        prefix = self._prefix
        return iter([f"{prefix}{number}" for number in self._numbers])

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Numbered": ...
    def __getitem__(self, index: int | slice) -> "str | Numbered":
        if isinstance(index, slice):
            return Numbered(self._prefix[:-1], self._numbers[index])
        return f"{self._prefix}{self._numbers[index]}"


def cut(path: str, chunks: Iterable[Columns]) -> Iterator[tuple[Numbered, Columns]]:
    """Number the records of consecutive chunks of columns, and split chunks that hold too many."""
    first = 1
    for columns in chunks:
        count = len(next(iter(columns.values()), ()))
        sources = Numbered(path, range(first, first + count))
        first += count
        if 0 < count <= BATCH_RECORDS:
            yield sources, columns
            continue
        for start in range(0, count, BATCH_RECORDS):
            part = slice(start, start + BATCH_RECORDS)
            yield sources[part], {name: cells[part] for name, cells in columns.items()}


def table_batches(
    path: str, chunks: Iterable[Columns], separator: str = "", sparse: bool = False
) -> Iterator[Batch]:
    findings: dict[str, str] = {}
    for sources, columns in cut(path, chunks):
        yield TableBatch(
            "table",
            path,
            sources,
            columns,
            delimited=bool(separator),
            separator=separator,
            sparse=sparse,
            findings=findings,
        )


def from_string(text: str) -> Batch:
    """The one record of `--string`."""
    return Batch("text", STRING_ORIGIN, ["string"], {"text": [text]})


def from_row(row: str) -> Batch:
    """The one record of `--row Outlook=Sunny,Age=30`. A value may hold commas."""
    pairs: list[list[str]] = []
    for piece in row.rstrip(", ").split(","):
        name, equals, value = piece.partition("=")
        if equals and name.strip():
            pairs.append([name.strip(), value])
        elif pairs:
            pairs[-1][1] += f",{piece}"
        else:
            raise TextnbError(
                f"--row {row!r}: write COLUMN=VALUE pairs, as in Outlook=Sunny,Age=30"
            )
    columns = {name: [value] for name, value in pairs}
    if len(columns) < len(pairs):
        raise TextnbError(f"--row {row!r}: names a column twice; give each one value")
    return TableBatch("table", ROW_ORIGIN, ["row"], columns, sparse=True)
