"""pandas DataFrames as batches."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.sources.batches import table_batches
from textnb.sources.cells import as_cells
from textnb.sources.headers import distinct_names
from textnb.sources.lazy_cells import NumberCells
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Batch, Columns

if TYPE_CHECKING:
    import pandas as pd

_ORIGIN = "DataFrame"


def from_frame(frame: "pd.DataFrame", origin: str = _ORIGIN) -> Iterator[Batch]:
    """Yield a frame's rows in order, cells as strings and missing ones as "". No index."""
    return table_batches(origin, _chunks(frame))


def from_columns(columns: dict[Any, list[str]]) -> Iterator[Batch]:
    """As `from_frame` would read these cells, but without pandas."""
    return table_batches(
        _ORIGIN, _cut_by_size(distinct_names(list(map(str, columns))), list(columns.values()))
    )


def _chunks(frame: "pd.DataFrame") -> Iterator[Columns]:
    names = distinct_names([str(name) for name in frame.columns])
    for start in range(0, len(frame), BATCH_RECORDS):
        rows = frame.iloc[start : start + BATCH_RECORDS]
        yield from _cut_by_size(names, [_cells(column) for _, column in rows.items()])


def _cut_by_size(names: list[str], columns: Sequence[Sequence[str]]) -> Iterator[Columns]:
    count = len(columns[0]) if columns else 0
    characters = sum(
        count if isinstance(cells, NumberCells) else sum(map(len, cells)) for cells in columns
    )
    step = max(1, count * BATCH_CHARACTERS // (characters + 1))
    for first in range(0, count, step):
        yield {
            name: cells[first : first + step] for name, cells in zip(names, columns, strict=True)
        }


def _cells(column: "pd.Series[Any]") -> Sequence[str]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return NumberCells(column.to_numpy())
    return as_cells(column.astype(object).where(column.notna(), None).tolist())
