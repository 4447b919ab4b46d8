"""Parquet files, through the `parquet` extra."""

from collections.abc import Iterator

from textnb.errors import missing_extra
from textnb.sources.cells import as_cell
from textnb.sources.entries import Entry, reading
from textnb.sources.headers import distinct_names
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS


def parquet_columns(entry: Entry) -> Iterator[dict[str, list[str]]]:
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
                    name: list(map(as_cell, column.to_pylist()))
                    for name, column in zip(names, rows.slice(start, step).columns, strict=True)
                }
