"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from textnb.errors import Notify, TextnbError
from textnb.sources import limits
from textnb.sources.cells import as_cell
from textnb.sources.decoding import NotTextError
from textnb.sources.entries import Entry, reading
from textnb.sources.headers import Row
from textnb.sources.names import name_key
from textnb.sources.records import BATCH_RECORDS

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_rows(entry: Entry, wanted: str | None, notify: Notify) -> Iterator[Sequence[Row]]:
    """Yield chunks of the rows of the wanted sheet, or of the first that holds a table."""
    with reading(entry.path), entry.seekable() as content:
        if entry.head.startswith(b"PK"):
            _check_expansion(entry.path, content)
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


def _check_expansion(path: str, content: IO[bytes]) -> None:
    with zipfile.ZipFile(content) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > limits.WORKBOOK_BYTES:
        raise TextnbError(
            f"{path}: expands to over {limits.WORKBOOK_BYTES >> 30} GB; save it as CSV"
        )
    content.seek(0)


def _named(path: str, workbook: CalamineWorkbook, wanted: str) -> CalamineSheet:
    names = workbook.sheet_names
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= {name_key(name): name for name in names}
    if name_key(wanted) not in by_key:
        raise TextnbError(
            f"{path}: no sheet {wanted!r}; pass --sheet with one of {', '.join(names)}"
        )
    return workbook.get_sheet_by_name(by_key[name_key(wanted)], load_merged_cells=False)


def _first_table(workbook: CalamineWorkbook) -> CalamineSheet:
    """Pass over cover pages and notes, which are far smaller than the data."""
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
