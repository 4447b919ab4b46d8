"""pandas DataFrames as batches."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from textnb.sources.batches import table_batches
from textnb.sources.cells import NumberCells, as_cell
from textnb.sources.headers import distinct_names
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Batch

if TYPE_CHECKING:
    import pandas as pd


def from_frame(frame: "pd.DataFrame", origin: str = "DataFrame") -> Iterator[Batch]:
    """Yield a frame's rows in order, cells as strings and missing ones as "". No index."""
    return table_batches(origin, _chunks(frame))


def _chunks(frame: "pd.DataFrame") -> Iterator[dict[str, list[str]]]:
    names = distinct_names([str(name) for name in frame.columns])
    for start in range(0, len(frame), BATCH_RECORDS):
        rows = frame.iloc[start : start + BATCH_RECORDS]
        columns = [_cells(column) for _, column in rows.items()]
        characters = sum(
            len(cells) if isinstance(cells, NumberCells) else sum(map(len, cells))
            for cells in columns
        )
        step = max(1, len(rows) * BATCH_CHARACTERS // (characters + 1))
        for first in range(0, len(rows), step):
            yield {
                name: cells[first : first + step]
                for name, cells in zip(names, columns, strict=True)
            }


def _cells(column: "pd.Series[Any]") -> list[str]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return cast(list[str], NumberCells(column.to_numpy()))  # it reads like one
    return list(map(as_cell, column.astype(object).where(column.notna(), None).tolist()))
