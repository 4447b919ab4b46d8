"""Parquet files, through the `parquet` extra."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from textnb.errors import missing_extra
from textnb.sources.cells import as_cells
from textnb.sources.entries import Entry, reading
from textnb.sources.headers import distinct_names
from textnb.sources.lazy_cells import NumberCells
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Columns


def parquet_columns(entry: Entry) -> Iterator[Columns]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"{entry.path}: Parquet", "parquet") from None
    with reading(entry.path), entry.seekable() as content:
        for rows in pyarrow.parquet.ParquetFile(content).iter_batches(BATCH_RECORDS):
            names = distinct_names(rows.schema.names)
            step = max(1, len(rows) * BATCH_CHARACTERS // (rows.nbytes + 1))
            for start in range(0, len(rows), step):
                yield {
                    name: _cells(column)
                    for name, column in zip(names, rows.slice(start, step).columns, strict=True)
                }


def _cells(column: Any) -> Sequence[str]:
    from pyarrow import types

    values = column.to_pylist()  # `to_numpy` would import pandas
    if types.is_floating(column.type):
        return NumberCells(np.array(values, np.float64))
    # Among integers a null would make floats of them all, and round the long ones.
    if types.is_integer(column.type) and not column.null_count:
        return NumberCells(np.array(values, str(column.type)))
    return as_cells(values)
