"""A fast reader of well-formed CSV, and of the plain numerals in its cells.

Cells stay bytes until someone reads them, which numbers and rows that are copied to the results
never need.

The csv module holds the GIL for every character and makes a string of every cell. Here NumPy finds
the cells' edges without the GIL. Anything irregular is left to that module.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Bytes, Flags, Floats, Indices, as_lines
from textnb.cells import LazyCells
from textnb.parallel import lazy
from textnb.tables.dialect import Dialect
from textnb.tables.header import Row

Offsets = NDArray[np.int32]

# Many short cells are quicker to gather and split than to slice one by one.
_MANY_CELLS, _SHORT_CELL_BYTES = 100, 12

_QUOTE, _LF, _CR = b'"\n\r'
_MINUS, _POINT, _ZERO = b"-.0"
_MAX_NUMERAL_BYTES = 22  # after the sign; a float holds the powers of ten up to this one exactly
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(_MAX_NUMERAL_BYTES + 1)])
_CACHED_CELLS = 1 << 16  # read as numbers at a time, so that their arrays stay in cache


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
        """`read_numerals` as [row, column]: a wide table's columns are too short to do singly."""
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


def _subslice(rows: slice, index: slice) -> slice:
    run = range(rows.start, rows.stop)[index]
    return slice(run.start, max(run.start, run.stop))


@dataclass(eq=False, repr=False)
class RawCells(LazyCells):
    """A column of `RawRows`, whose cells become strings only when asked for."""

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

    def take(self, rows: Indices) -> list[str]:
        return self.layout.cells(rows + self.rows.start, self.column)

    def _part(self, index: slice) -> "RawCells":
        return replace(self, rows=_subslice(self.rows, index))

    def _strings(self) -> list[str]:
        return self.layout.cells(self.rows, self.column)


@dataclass(eq=False, repr=False)
class RawRows(Sequence[Row]):
    """Rows of one width, still as the bytes of the file."""

    layout: RowLayout
    rows: slice

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "RawRows": ...
    def __getitem__(self, index: int | slice) -> "Row | RawRows":
        if isinstance(index, slice):
            return replace(self, rows=_subslice(self.rows, index))
        return self.layout.cells(range(self.rows.start, self.rows.stop)[index])

    def columns(self) -> list[RawCells]:
        width = self.layout.starts.shape[1]
        return [RawCells(self.layout, self.rows, n) for n in range(width)]


def raw_lines(columns: Sequence[Sequence[str]], separator: str) -> list[bytes] | None:
    """The rows' original bytes, if they are exactly these columns and are valid CSV."""
    if not columns or not isinstance(first := columns[0], RawCells):
        return None
    layout = first.layout
    is_intact = len(columns) == layout.starts.shape[1] and all(
        isinstance(cells, RawCells) and cells.layout is layout and cells.column == column
        for column, cells in enumerate(columns)
    )
    can_copy = is_intact and layout.dialect.separator == separator and layout.is_standard
    return layout.lines(first.rows) if can_copy else None


def split_regular(data: bytes, dialect: Dialect) -> tuple[RawRows, int, int] | None:
    """The finished rows of `data` and how many bytes and lines they take; None if irregular."""
    separator = ord(dialect.separator)
    if dialect.padded or separator > 127:
        return None
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero((codes == _QUOTE) | (codes == separator) | (codes <= _CR))
    kinds = codes.take(marks)
    is_quote = (kinds == _QUOTE) & dialect.quoted
    outside = ~np.logical_xor.accumulate(is_quote) if is_quote.any() else ~is_quote
    edges = marks.compress(outside & ((kinds == separator) | (kinds == _LF)))
    row_ends = np.flatnonzero(codes.take(edges) == _LF)
    if not len(row_ends):
        return None
    width = int(row_ends[0]) + 1
    edges = edges[: row_ends[-1] + 1]
    length = int(edges[-1]) + 1
    finished = marks < length
    quotes = marks.compress(is_quote & finished)
    returns = np.flatnonzero((kinds == _CR) & finished)
    bare_returns = returns[codes[marks[returns] + 1] != _LF]
    if (
        width == 1  # where a blank line is no row, unlike `""`
        or (np.diff(row_ends) != width).any()
        or outside[bare_returns].any()
        or not _are_valid_quotes(quotes, codes, separator)
    ):
        return None
    lines = int(np.count_nonzero((kinds == _LF) & finished)) + len(bare_returns)
    layout = _row_layout(data, dialect, edges, quotes, width)
    return RawRows(layout, slice(0, len(row_ends))), length, lines


def _are_valid_quotes(quotes: Indices, codes: Bytes, separator: int) -> bool:
    """Whether each quote starts a cell, ends one, or is half of a doubled quote."""
    before_opening = codes[quotes[::2] - 1][quotes[::2] > 0]
    after_closing = codes[quotes[1::2] + 1]
    may_touch = np.zeros(256, np.bool_)
    may_touch[[separator, _LF, _CR, _QUOTE]] = True
    return bool(may_touch[before_opening].all() and may_touch[after_closing].all())


def _row_layout(
    data: bytes, dialect: Dialect, edges: Indices, quotes: Indices, width: int
) -> RowLayout:
    codes = np.frombuffer(data, np.uint8)
    starts, ends = np.zeros(len(edges), np.int32), edges.astype(np.int32)
    starts[1:] = ends[:-1] + 1
    ends[width - 1 :: width] -= codes[ends[width - 1 :: width] - 1] == _CR
    lines, content = (starts[::width].copy(), ends[width - 1 :: width].copy()), data
    if len(quotes):
        is_quoted = codes.take(starts) == _QUOTE
        starts += is_quoted
        ends -= is_quoted
        if len(doubled := quotes[1::2][codes[quotes[1::2] + 1] == _QUOTE]):
            content = np.delete(codes, doubled).tobytes()
            starts -= doubled.searchsorted(starts)
            ends -= doubled.searchsorted(ends)
    cells = starts.reshape(-1, width), ends.reshape(-1, width)
    return RowLayout(dialect, data, *lines, content, *cells)


def read_numerals(codes: Bytes, starts: Offsets, ends: Offsets) -> tuple[Floats, Flags]:
    """Each cell's value, NaN if it is anything else, and whether it is a numeral with no point."""
    values, is_whole = np.full(len(starts), np.nan), np.zeros(len(starts), np.bool_)
    for first in range(0, len(starts), _CACHED_CELLS):
        part = slice(first, first + _CACHED_CELLS)
        is_negative = codes.take(starts[part]) == _MINUS
        lengths = ends[part] - starts[part] - is_negative
        ends_in_digit = codes.take(ends[part] - 1) - np.uint8(_ZERO) < 10
        lengths *= ends_in_digit & (lengths <= _MAX_NUMERAL_BYTES)
        magnitudes, is_whole[part] = _unsigned(_aligned(codes, ends[part], lengths))
        values[part] = np.where(lengths > 0, magnitudes * (1 - 2 * is_negative), np.nan)
    return values, is_whole & ~np.isnan(values)


def _aligned(codes: Bytes, ends: Offsets, lengths: Offsets) -> Bytes:
    """[place, cell]: the cells' bytes, with zeros in front to make them equally long."""
    distances = np.arange(lengths.max(), 0, -1)
    places = np.empty((len(distances), len(ends)), np.uint8)
    for place, distance in zip(places, distances, strict=True):
        codes.take(ends - distance, out=place, mode="clip")
    is_inside = distances.astype(np.uint8)[:, None] <= lengths.astype(np.uint8)
    aligned: Bytes = (places - _ZERO) * is_inside + _ZERO
    return aligned


def _unsigned(places: Bytes) -> tuple[Floats, Flags]:
    """As `read_numerals`, from `_aligned` bytes with no sign, by Horner's rule."""
    count = places.shape[1]
    is_point = places == _POINT
    digits = (places - _ZERO) * ~is_point
    integers, (points, decimals) = np.zeros(count, np.uint64), np.zeros((2, count), np.uint8)
    significant, has_begun = np.zeros(count, np.uint8), np.zeros(count, np.bool_)
    for digit, at_point in zip(digits, is_point, strict=True):
        integers *= 10 - np.uint8(9) * at_point
        integers += digit
        decimals += points
        points += at_point
        has_begun |= digit > 0
        significant += has_begun
    # Twenty digits may overflow.
    is_numeral = (digits.max(axis=0, initial=0) < 10) & (points < 2) & (significant < 20)
    values = _quotients(integers * is_numeral, _POWERS_OF_TEN.take(decimals, mode="clip"))
    values[~is_numeral] = np.nan
    return values, points == 0


def _quotients(integers: NDArray[np.uint64], powers: Floats) -> Floats:
    """`integers / powers`, correctly rounded or else NaN. Below 2**53, one division is."""
    quotients: Floats = integers.view(np.int64) / powers
    long = np.flatnonzero(integers >= 1 << 53)
    # A wider quotient rounds twice, which matters only if it is all but halfway between floats.
    wide = integers[long].astype(np.longdouble) / powers[long]
    margin = wide * (2 * np.finfo(np.longdouble).eps)
    low, high = (wide - margin).astype(np.float64), (wide + margin).astype(np.float64)
    quotients[long] = np.where(low == high, low, np.nan)
    return quotients
