"""The batch: consecutive records as columns. Every reader yields it and every job works on it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from textnb.arrays import Floats, Indices, Keys
from textnb.cells import NumberCells, Numbered, join_cells, take_cells
from textnb.errors import Notify, ignore
from textnb.limits import DEFAULT_LIMITS

T = TypeVar("T")
Kind = Literal["text", "table", "mail"]
Columns = Mapping[str, Sequence[str]]  # lists, or sequences that make their strings on demand

# A batch closes at whichever comes first.
BATCH_CHARACTERS = DEFAULT_LIMITS.batch_characters
BATCH_RECORDS = 8192

ROW_ORIGIN = "--row"


@dataclass(slots=True)
class Message:
    """One mail, as RFC 5322 bytes with any mailbox quoting undone."""

    raw: bytes
    envelope: bytes = b""  # its mbox separator line without the line end, if it had one
    problem: str = ""  # why it could not be read in full, if so
    is_sent: bool = False  # the user wrote it: it lies in Sent, or has that label
    is_presumed_ham: bool = False  # it is ham only by lying in the inbox
    has_known_moves: bool = False  # it would not be presumed ham if it had come out of Junk
    # Converts an Outlook item as it was converted for models of format 1.
    former: Callable[[], bytes] | None = field(default=None, compare=False)

    def as_in_format1(self) -> bytes:
        return self.former() if self.former else self.raw


class WholeTable(Protocol):
    """Access to a sample of all of a batch's table; see `Batch.decide`."""

    def decide(
        self, batch: "Batch", choose: Callable[["Batch"], T], fix: str, all_files: bool
    ) -> T: ...


@dataclass(slots=True)
class ColumnNotices:
    """What the user is told about the columns of all of a source's tables."""

    notify: Notify = ignore
    told: set[tuple[str, ...]] = field(default_factory=set)
    # By column: the cells whose category the model lacks, and the first such category.
    unseen: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    first_unseen: dict[str, str] = field(default_factory=dict)

    def once(self, subject: tuple[str, ...], notice: Callable[[], str]) -> None:
        """Give a notice, unless one about the same subject has been given."""
        if subject not in self.told:
            self.told.add(subject)
            self.notify(notice())

    def finish(self) -> None:
        if self.unseen:
            counts = "; ".join(
                f"{name.strip()}: {count:,}, such as {self.first_unseen[name][:40]!r}"
                for name, count in Counter(self.unseen).most_common(10)
            )
            self.notify(f"cells with a category that the model has not seen - {counts}")


@dataclass(slots=True)
class TableFormat:
    """How to read a table's cells. A file's batches share one, so that all are read alike."""

    separator: str = ""  # of CSV or TSV
    sparse: bool = False  # records name their own columns, so an absent one is just blank
    padded: bool = False  # a space after each separator was taken off the cells
    # The rest is filled in as it is found out.
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column
    usual_marks: dict[str, str] = field(default_factory=dict)  # of all columns, by batch
    text_columns: tuple[str, ...] = ()  # read as a model's text, which has another name
    # These two belong to the source, and are not pickled.
    notices: ColumnNotices = field(default_factory=ColumnNotices, compare=False)
    whole: WholeTable | None = field(default=None, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        found = self.decimal_marks, self.usual_marks, self.text_columns
        return TableFormat, (self.separator, self.sparse, self.padded, *found)


@dataclass(slots=True)
class Batch:
    """Consecutive records of one kind, with the same columns.

    As read, cells are as they were written, and "" where blank. A text has the one column "text".
    A mail has a column for each of its fields, and its subject and body as "text" too.
    `Schema.select` gives a batch of the same records with just a model's columns.
    """

    kind: Kind
    origin: str  # the file or folder to name in errors and notices
    sources: Sequence[str]  # `path` or `path:N` for each record; empty if they are not needed
    columns: Columns = field(default_factory=dict)
    labels: Sequence[str] = ()  # "" for a record with none; empty if no record has one
    # LABEL=PATH overrules a table's label column, and a folder's name yields to it. The labels of
    # an export are final, as its reader has applied --map.
    labelled_by: Literal["user", "folder", "export"] = "user"
    weights: Floats | None = None  # how many times each record counts, if not once
    ids: Keys | None = None  # records with the same ID are the same example, to learn only once
    messages: Sequence[Message] = ()  # of mail
    table: TableFormat = field(default_factory=TableFormat)

    @classmethod
    def of(cls, columns: Columns, sources: Sequence[str] = ()) -> "Batch":
        """Rows that come from no file."""
        return cls("table", "", sources, columns)

    def __len__(self) -> int:
        return len(self.sources) or len(next(iter(self.columns.values()), ()))

    @property
    def is_delimited(self) -> bool:
        """Whether the cells came from CSV or TSV, and so may go back there untouched."""
        return bool(self.table.separator)

    def decide(self, choose: Callable[["Batch"], T], fix: str, all_files: bool = False) -> T:
        """Call `choose` on a sample of the whole table, for a choice that these rows can't settle.

        A long pipe shows only its start. If all of it leads to another choice, reading it ends in
        an error that gives the `fix`. With `all_files`, other files of the same columns count too.
        """
        whole = self.table.whole
        return whole.decide(self, choose, fix, all_files) if whole else choose(self)

    def floats(self, name: str) -> Floats:
        """A column of numbers in a batch from `Schema.select`, with NaN for blanks."""
        cells = self.columns[name]
        assert isinstance(cells, NumberCells)
        return cells.floats()

    def sizes(self) -> Indices:
        """Each record's characters. A number counts as one."""
        sizes = np.zeros(len(self), np.intp)
        for cells in self.columns.values():
            is_numbers = isinstance(cells, NumberCells)
            sizes += 1 if is_numbers else np.fromiter(map(len, cells), np.intp, len(cells))
        return sizes

    def take(self, rows: Indices) -> "Batch":
        """The records at these positions, in this order."""
        return replace(
            self,
            sources=self.sources and take_cells(self.sources, rows),
            columns={name: take_cells(cells, rows) for name, cells in self.columns.items()},
            labels=self.labels and take_cells(self.labels, rows),
            weights=None if self.weights is None else self.weights[rows],
            ids=None if self.ids is None else self.ids[rows],
            messages=self.messages and [self.messages[row] for row in rows.tolist()],
        )

    def in_blocks(self) -> Iterator["Batch"]:
        """The records in runs of a batch's usual size."""
        return map(self.take, blocks(self.sizes()))

    def split(self, most: int) -> Iterator["Batch"]:
        """Runs of at most `most` records. Unlike `take`, it leaves cells as they were read."""
        if len(self) <= most:
            yield self
            return
        for start in range(0, len(self), most):
            run = slice(start, start + most)
            yield replace(
                self,
                sources=self.sources[run],
                columns={name: cells[run] for name, cells in self.columns.items()},
                labels=self.labels[run],
                weights=None if self.weights is None else self.weights[run],
                ids=None if self.ids is None else self.ids[run],
                messages=self.messages[run],
            )

    def labelled(self) -> "Batch":
        """The records that have a label."""
        if all(self.labels):
            return self
        return self.take(np.flatnonzero(np.array(self.labels, object) != ""))

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        """The records of all. A column or a label that only some parts have is blank elsewhere."""
        if len(parts) == 1:
            return parts[0]

        def filled(cells_by_part: Iterable[Sequence[str] | None]) -> Sequence[str]:
            pairs = zip(cells_by_part, parts, strict=True)
            return join_cells([[""] * len(p) if cells is None else cells for cells, p in pairs])

        names = dict.fromkeys(name for part in parts for name in part.columns)
        ids = [part.ids for part in parts if part.ids is not None]
        whole = replace(
            parts[0],
            sources=join_cells([part.sources for part in parts]),
            columns={name: filled(part.columns.get(name) for part in parts) for name in names},
            ids=np.concatenate(ids) if len(ids) == len(parts) else None,
            messages=list(chain.from_iterable(part.messages for part in parts)) or (),
            table=parts[0].table if all(part.is_delimited for part in parts) else TableFormat(),
        )
        if any(part.labels for part in parts):
            whole.labels = filled(part.labels or None for part in parts)
        if any(part.weights is not None for part in parts):
            weights = [np.ones(len(p)) if p.weights is None else p.weights for p in parts]
            whole.weights = np.concatenate(weights)
        return whole


def blocks(
    sizes: Indices | Floats, characters: float = BATCH_CHARACTERS, records: float = BATCH_RECORDS
) -> list[Indices]:
    """The positions of records of these sizes, in runs of about `characters` or `records`."""
    costs = np.maximum(sizes / characters, 1 / records)
    cuts = np.diff(costs.cumsum() // 1).nonzero()[0] + 1
    return np.split(np.arange(len(sizes)), cuts) if len(sizes) else []


def columns_of(names: Iterable[str], rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Rows of equal length, at least one, transposed."""
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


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
    path: str,
    chunks: Iterable[Columns],
    separator: str = "",
    sparse: bool = False,
    padded: bool = False,
) -> Iterator[Batch]:
    table = TableFormat(separator, sparse, padded)
    for sources, columns in cut(path, chunks):
        yield Batch("table", path, sources, columns, table=table)
