"""A fast split of well-formed CSV with long cells.

The csv module holds the GIL for every character. Here NumPy finds the cells' edges without it,
and Python only slices. Anything irregular is left to the csv module.
"""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from textnb.sources.dialects import Dialect
from textnb.sources.headers import Row

_QUOTE, _LF, _CR = b'"\n\r'
MIN_CELL_CHARACTERS = 32  # slicing shorter cells costs more than parsing them


def split_long_rows(text: str, dialect: Dialect) -> tuple[Sequence[Row], int, int] | None:
    """Return the finished rows of `text`, and how many characters and lines they take."""
    separator = ord(dialect.separator)
    if dialect.padded or not dialect.quoted or separator > 127 or separator == ord("?"):
        return None
    # One byte per character, so that positions here are positions in `text`.
    codes = np.frombuffer(text.encode("latin-1", "replace"), np.uint8)
    marks = np.flatnonzero((codes == _QUOTE) | (codes == separator) | (codes <= _CR))
    kinds = codes[marks]
    is_quote = kinds == _QUOTE
    outside = ~np.logical_xor.accumulate(is_quote)
    edges = marks[outside & ((kinds == separator) | (kinds == _LF))]
    row_ends = np.flatnonzero(codes[edges] == _LF)
    if not len(row_ends) or len(edges) * MIN_CELL_CHARACTERS > len(text):
        return None
    width = int(row_ends[0]) + 1
    edges = edges[: row_ends[-1] + 1]
    length = int(edges[-1]) + 1
    finished = marks < length

    quotes = marks[is_quote & finished]
    returns = marks[(kinds == _CR) & finished]
    if (
        (np.diff(row_ends) != width).any()
        or not np.isin(codes[quotes[::2][quotes[::2] > 0] - 1], (separator, _LF, _QUOTE)).all()
        or not np.isin(codes[quotes[1::2] + 1], (separator, _LF, _CR, _QUOTE)).all()
        or (codes[marks[(kinds == _CR) & finished & outside] + 1] != _LF).any()
    ):
        return None

    starts = np.concatenate(([0], edges[:-1] + 1))
    ends = edges - ((codes[edges - 1] == _CR) & (edges > starts))
    if width == 1 and (starts == ends).any():  # a blank line is no row, unlike `""`
        return None
    is_quoted = codes[starts] == _QUOTE
    spans = map(slice, (starts + is_quoted).tolist(), (ends - is_quoted).tolist())
    # Told how many doubled quotes to expect, `replace` stops at the last, or doesn't start.
    doubled = np.diff(np.searchsorted(quotes, edges), prepend=0) // 2 - is_quoted
    written = map(text.__getitem__, spans)
    cells = map(str.replace, written, repeat('""'), repeat('"'), doubled.tolist())
    lines = np.count_nonzero((kinds == _LF) & finished) + np.count_nonzero(
        codes[returns + 1] != _LF
    )
    return list(zip(*[cells] * width, strict=True)), length, int(lines)
