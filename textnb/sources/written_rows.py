"""Rows of well-formed CSV, kept as the bytes that were read.

Cells stay bytes until someone reads them, which numbers and rows that are copied to the results
never need.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from textnb.arrays import Flags, Floats, Indices, as_lines
from textnb.parallel import lazy
from textnb.sources.dialects import Dialect
from textnb.sources.headers import Row
from textnb.sources.lazy_cells import LazyCells
from textnb.sources.numerals import Offsets, read_numerals

# Many short cells are quicker to gather and split than to slice one by one.
_MANY_CELLS, _SHORT_CELL_BYTES = 100, 12


@dataclass(eq=False, repr=False)
class RowLayout:
    """Where the rows and the cells lie in a block of UTF-8."""

    dialect: Dialect
    written: bytes
    line_starts: Offsets
    line_ends: Offsets
    content: bytes  # the same, less one of each doubled quote
    starts: Offsets  # [row, column], inside any quotes, like `ends`
    ends: Offsets

    def cells(self, *index: Any) -> list[str]:
        content, starts, ends = self.content, self.starts[index], self.ends[index]
        if len(starts) >= _MANY_CELLS and (ends - starts).mean() <= _SHORT_CELL_BYTES:
            cells = self._gathered(starts, ends)
            if len(cells) == len(starts):  # none holds a line end
                return cells
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [content[start:end].decode("utf-8", "replace") for start, end in spans]

    def lines(self, rows: slice) -> list[bytes]:
        spans = zip(self.line_starts[rows].tolist(), self.line_ends[rows].tolist(), strict=True)
        return [self.written[start:end] for start, end in spans]

    @lazy
    def numerals(self) -> tuple[Floats, Flags]:
        """For all columns at once, since a wide table's are too short to be worth a pass each."""
        codes = np.frombuffer(self.content, np.uint8)
        values, is_whole = read_numerals(codes, self.starts.ravel(), self.ends.ravel())
        return values.reshape(self.starts.shape), is_whole.reshape(self.starts.shape)

    @lazy
    def is_standard(self) -> bool:
        """Whether it is undamaged, and quoted as RFC 4180 says."""
        try:
            self.written.isascii() or self.written.decode()
        except UnicodeDecodeError:
            return False
        return self.dialect.quoted or b'"' not in self.written

    def _gathered(self, starts: Offsets, ends: Offsets) -> list[str]:
        lines = as_lines(self.content, starts.astype(np.intp), (ends - starts).astype(np.intp))
        return lines[:-1].tobytes().decode("utf-8", "replace").split("\n")


def _run(rows: slice, index: slice) -> slice:
    run = range(rows.start, rows.stop)[index]
    return slice(run.start, max(run.start, run.stop))


@dataclass(eq=False, repr=False)
class WrittenCells(LazyCells):
    """A column of regular rows."""

    layout: RowLayout
    rows: slice
    column: int

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def floats(self) -> Floats:
        return self.layout.numerals[0][self.rows, self.column].copy()

    def is_whole(self) -> Flags:
        """Which cells are sure to be numerals with no point."""
        return self.layout.numerals[1][self.rows, self.column]

    def at(self, places: Indices) -> list[str]:
        return self.layout.cells(places + self.rows.start, self.column)

    def _part(self, index: slice) -> "WrittenCells":
        return replace(self, rows=_run(self.rows, index))

    def _spelled_out(self) -> list[str]:
        return self.layout.cells(self.rows, self.column)


@dataclass(eq=False, repr=False)
class WrittenRows(Sequence[Row]):
    """Rows of one width."""

    layout: RowLayout
    rows: slice

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "WrittenRows": ...
    def __getitem__(self, index: int | slice) -> "Row | WrittenRows":
        if isinstance(index, slice):
            return replace(self, rows=_run(self.rows, index))
        return self.layout.cells(range(self.rows.start, self.rows.stop)[index])

    def columns(self) -> list[WrittenCells]:
        width = self.layout.starts.shape[1]
        return [WrittenCells(self.layout, self.rows, n) for n in range(width)]


def cells_at(cells: Sequence[str], rows: list[int]) -> list[str]:
    """Some of a column's cells, without making strings of the rest."""
    if isinstance(cells, WrittenCells):
        return cells.at(np.array(rows, np.intp))
    return [cells[row] for row in rows]


def written_lines(columns: Sequence[Sequence[str]], separator: str) -> list[bytes] | None:
    """The rows as they were read, if they are just these columns and fit to be copied."""
    if not columns or not isinstance(first := columns[0], WrittenCells):
        return None
    layout = first.layout
    is_intact = len(columns) == layout.starts.shape[1] and all(
        isinstance(cells, WrittenCells) and cells.layout is layout and cells.column == column
        for column, cells in enumerate(columns)
    )
    is_fit = is_intact and layout.dialect.separator == separator and layout.is_standard
    return layout.lines(first.rows) if is_fit else None
