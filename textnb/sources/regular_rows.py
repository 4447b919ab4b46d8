"""A fast split of well-formed CSV.

The csv module holds the GIL for every character and makes a list for every row. Here NumPy finds
the cells' edges without the GIL, and Python only cuts. Anything irregular is left to that module.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import overload

import numpy as np
from numpy.typing import NDArray

from textnb.sources.dialects import Dialect
from textnb.sources.headers import Row

_QUOTE, _LF, _CR = b'"\n\r'


class FlatRows(Sequence[Row]):
    """Rows of one width, kept as one list so that a column is a slice."""

    def __init__(self, cells: list[str], width: int) -> None:
        self.cells, self.width = cells, width

    def __len__(self) -> int:
        return len(self.cells) // self.width

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "FlatRows": ...
    def __getitem__(self, index: int | slice) -> "Row | FlatRows":
        starts = range(0, len(self.cells), self.width)
        if isinstance(index, slice):
            return FlatRows(self.cells[starts[index].start : starts[index].stop], self.width)
        return self.cells[starts[index] : starts[index] + self.width]


def split_regular(text: str, dialect: Dialect) -> tuple[FlatRows, int, int] | None:
    """Return the finished rows of `text`, and how many characters and lines they take."""
    separator = ord(dialect.separator)
    if dialect.padded or separator > 127 or separator == ord("?"):
        return None
    # One byte per character, so that positions here are positions in `text`.
    codes = np.frombuffer(text.encode("latin-1", "replace"), np.uint8)
    marks = np.flatnonzero((codes == _QUOTE) | (codes == separator) | (codes <= _CR))
    kinds = codes[marks]
    is_quote = (kinds == _QUOTE) & dialect.quoted
    outside = ~np.logical_xor.accumulate(is_quote)
    edges = marks[outside & ((kinds == separator) | (kinds == _LF))]
    row_ends = np.flatnonzero(codes[edges] == _LF)
    if not len(row_ends):
        return None
    width = int(row_ends[0]) + 1
    edges = edges[: row_ends[-1] + 1]
    length = int(edges[-1]) + 1
    finished = marks < length
    quotes = marks[is_quote & finished]
    is_bare_return = (kinds == _CR) & finished & (codes.take(marks + 1, mode="clip") != _LF)
    if (
        width == 1  # where a blank line is no row, unlike `""`
        or (np.diff(row_ends) != width).any()
        or (is_bare_return & outside).any()
        or not _are_well_placed(quotes, codes, separator)
    ):
        return None
    if len(quotes):
        cells = _quoted_cells(text, codes, edges, quotes)
    else:
        joined = text[:length].replace("\r", "").replace("\n", dialect.separator)
        cells = joined.split(dialect.separator)[:-1]
    lines = np.count_nonzero(((kinds == _LF) & finished) | is_bare_return)
    return FlatRows(cells, width), length, int(lines)


def _are_well_placed(quotes: NDArray[np.intp], codes: NDArray[np.uint8], separator: int) -> bool:
    """Whether each quote starts a cell, ends one, or is half of a doubled quote."""
    before_opening = codes[quotes[::2] - 1][quotes[::2] > 0]
    after_closing = codes[quotes[1::2] + 1]
    return bool(
        np.isin(before_opening, (separator, _LF, _QUOTE)).all()
        and np.isin(after_closing, (separator, _LF, _CR, _QUOTE)).all()
    )


def _quoted_cells(
    text: str, codes: NDArray[np.uint8], edges: NDArray[np.intp], quotes: NDArray[np.intp]
) -> list[str]:
    starts = np.concatenate(([0], edges[:-1] + 1))
    ends = edges - ((codes[edges - 1] == _CR) & (edges > starts))
    is_quoted = codes[starts] == _QUOTE
    spans = map(slice, (starts + is_quoted).tolist(), (ends - is_quoted).tolist())
    # Told how many doubled quotes to expect, `replace` stops at the last, or doesn't start.
    doubled = np.diff(np.searchsorted(quotes, edges), prepend=0) // 2 - is_quoted
    written = map(text.__getitem__, spans)
    return list(map(str.replace, written, repeat('""'), repeat('"'), doubled.tolist()))
