"""Tables whose cells have types: workbooks, Parquet files and data frames."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.batch import BATCH_CHARACTERS, BATCH_RECORDS, Batch, Columns, table_batches
from textnb.cells import NumberCells, as_cell, as_cells
from textnb.errors import Notify, TextnbError, missing_extra
from textnb.files.decode import NotTextError
from textnb.files.walk import Entry, reading
from textnb.tables.header import Row, distinct_names, name_key

if TYPE_CHECKING:
    import pandas as pd
    from python_calamine import CalamineSheet, CalamineWorkbook

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_ORIGIN = "DataFrame"


def sheet_rows(entry: Entry, wanted: str | None, notify: Notify) -> Iterator[Sequence[Row]]:
    """Yield chunks of the rows of the wanted sheet, or of the first that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    from textnb.tables.extent import check_extent

    with reading(entry.path), entry.seekable() as content:
        check_extent(entry.path, content, is_zip=entry.head.startswith(b"PK"))
        try:
            workbook = CalamineWorkbook.from_filelike(content)
        except CalamineError:
            if entry.suffix in _SUFFIXES:
                raise
            raise NotTextError(
                f"{entry.path}: a document but not a workbook; export it as text or CSV"
            ) from None
        sheet = _named(entry.path, workbook, wanted) if wanted else _first_table(workbook)
        if not wanted and len(workbook.sheet_names) > 1:
            names = ", ".join(workbook.sheet_names)
            notify(f"{entry.path}: read the sheet {sheet.name!r}; --sheet chooses among {names}")
        rows = sheet.iter_rows() if sheet.height else iter(())
        margin = sheet.start[1] if sheet.start else 0
        while chunk := list(islice(rows, BATCH_RECORDS)):
            yield [list(map(as_cell, row[-sheet.width :] if margin else row)) for row in chunk]


def _named(path: str, workbook: "CalamineWorkbook", wanted: str) -> "CalamineSheet":
    names = workbook.sheet_names
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= {name_key(name): name for name in names}
    if name_key(wanted) not in by_key:
        raise TextnbError(
            f"{path}: no sheet {wanted!r}; pass --sheet with one of {', '.join(names)}"
        )
    return workbook.get_sheet_by_name(by_key[name_key(wanted)], load_merged_cells=False)


def _first_table(workbook: "CalamineWorkbook") -> "CalamineSheet":
    """The first sheet that is not far smaller than the largest, as a cover page is."""
    from python_calamine import SheetVisibleEnum

    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = [
        workbook.get_sheet_by_name(name, load_merged_cells=False)
        for name in visible or workbook.sheet_names
    ]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width * 4 >= largest)


def parquet_columns(entry: Entry) -> Iterator[Columns]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"{entry.path}: Parquet", "parquet") from None
    with reading(entry.path), entry.seekable() as content:
        for rows in pyarrow.parquet.ParquetFile(content).iter_batches(BATCH_RECORDS):
            names = distinct_names(rows.schema.names)
            step = max(1, len(rows) * entry.limits.batch_characters // (rows.nbytes + 1))
            for start in range(0, len(rows), step):
                yield {
                    name: _arrow_cells(column)
                    for name, column in zip(names, rows.slice(start, step).columns, strict=True)
                }


def _arrow_cells(column: Any) -> Sequence[str]:
    from pyarrow import types

    values = column.to_pylist()  # `to_numpy` would import pandas
    if types.is_floating(column.type):
        return NumberCells(np.array(values, np.float64))
    # Among integers a null would make floats of them all, and round the long ones.
    if types.is_integer(column.type) and not column.null_count:
        return NumberCells(np.array(values, str(column.type)))
    return as_cells(values)


def from_frame(frame: "pd.DataFrame") -> Iterator[Batch]:
    """Yield a frame's rows in order, cells as strings and missing ones as "". No index."""
    return table_batches(_ORIGIN, _chunks(frame))


def other_frame(data: Any) -> Any:
    """A table of polars, Arrow or the like as a narwhals DataFrame; None for anything else."""
    if _library(data) not in ("polars", "pyarrow", "modin", "cudf", "duckdb", "narwhals"):
        return None
    import narwhals

    if type(data).__name__ == "RecordBatch":
        import pyarrow

        data = pyarrow.Table.from_batches([data])
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, narwhals.DataFrame) else None


def from_other_frame(frame: Any) -> Iterator[Batch]:
    """As `from_frame`, for what `other_frame` returns."""
    names = distinct_names([str(name) for name in frame.columns])
    parts = (frame[start : start + BATCH_RECORDS] for start in range(0, len(frame), BATCH_RECORDS))
    columns = ([_narwhals_cells(part[name]) for name in frame.columns] for part in parts)
    return table_batches(
        _ORIGIN, (chunk for cells in columns for chunk in _cut_by_size(names, cells))
    )


def frame_like(data: Any, columns: dict[str, list[Any]]) -> Any:
    """The columns as a table of the same library as `data`, which is polars' or Arrow's."""
    if _library(data) == "pyarrow":
        return sys.modules["pyarrow"].table(columns)
    return sys.modules["polars"].DataFrame(columns)


def is_arrow_frame(data: Any) -> bool:
    """Whether it is a whole table of polars or Arrow, and not one column."""
    kinds = ("DataFrame", "LazyFrame", "Table", "RecordBatch")
    return _library(data) in ("polars", "pyarrow") and type(data).__name__ in kinds


def _library(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _narwhals_cells(column: Any) -> Sequence[str]:
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return NumberCells(column.to_numpy())
    return as_cells(column.to_list())


def from_columns(columns: dict[Any, list[str]]) -> Iterator[Batch]:
    """As `from_frame` would read these cells, but without pandas."""
    return table_batches(
        _ORIGIN, _cut_by_size(distinct_names(list(map(str, columns))), list(columns.values()))
    )


def _chunks(frame: "pd.DataFrame") -> Iterator[Columns]:
    names = distinct_names([str(name) for name in frame.columns])
    for start in range(0, len(frame), BATCH_RECORDS):
        rows = frame.iloc[start : start + BATCH_RECORDS]
        yield from _cut_by_size(names, [_series_cells(column) for _, column in rows.items()])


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


def _series_cells(column: "pd.Series[Any]") -> Sequence[str]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return NumberCells(column.to_numpy())
    return as_cells(column.astype(object).where(column.notna(), None).tolist())
