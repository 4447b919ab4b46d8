"""A fast split of well-formed CSV.

The csv module holds the GIL for every character and makes a string of every cell. Here NumPy finds
the cells' edges without the GIL. Anything irregular is left to that module.
"""

import numpy as np

from textnb.arrays import Bytes, Indices
from textnb.sources.dialects import Dialect
from textnb.sources.written_rows import RowLayout, WrittenRows

_QUOTE, _LF, _CR = b'"\n\r'


def split_regular(data: bytes, dialect: Dialect) -> tuple[WrittenRows, int, int] | None:
    """Return the finished rows of `data`, and how many bytes and lines they take."""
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
        or not _are_well_placed(quotes, codes, separator)
    ):
        return None
    lines = int(np.count_nonzero((kinds == _LF) & finished)) + len(bare_returns)
    layout = _laid_out(data, dialect, edges, quotes, width)
    return WrittenRows(layout, slice(0, len(row_ends))), length, lines


def _are_well_placed(quotes: Indices, codes: Bytes, separator: int) -> bool:
    """Whether each quote starts a cell, ends one, or is half of a doubled quote."""
    before_opening = codes[quotes[::2] - 1][quotes[::2] > 0]
    after_closing = codes[quotes[1::2] + 1]
    may_touch = np.zeros(256, np.bool_)
    may_touch[[separator, _LF, _CR, _QUOTE]] = True
    return bool(may_touch[before_opening].all() and may_touch[after_closing].all())


def _laid_out(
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
