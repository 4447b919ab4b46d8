"""Rows of a CSV file or a sheet to named columns, losing none without a word."""

from collections.abc import Iterator, Sequence
from itertools import chain

from textnb.errors import Notify, TextnbError
from textnb.sources import limits
from textnb.sources.headers import SAMPLE_ROWS, Row, distinct_names, find_header, is_blank
from textnb.sources.names import is_familiar
from textnb.sources.records import Columns
from textnb.sources.written_rows import WrittenRows, cells_at


def named_columns(
    path: str,
    chunks: Iterator[Sequence[Row]],
    header: bool | None,
    notify: Notify,
    is_bare: bool = False,
) -> Iterator[Columns]:
    """Find the header, then yield each chunk of rows as columns."""
    rows = next((rows for rows in chunks if not all(map(is_blank, rows))), None)
    if rows is None:
        return
    first = next(index for index, row in enumerate(rows) if not is_blank(row))
    start, written = find_header(list(rows[first : first + SAMPLE_ROWS]), header, is_bare)
    if len(written) > limits.COLUMNS:
        raise TextnbError(f"{path}: over {limits.COLUMNS:,} columns; check --separator")
    names = distinct_names(written)
    if not start and header is None:
        notify(f"{path}: no header, so the columns are {', '.join(names)} (else pass --header)")
    if start and header is None and len(names) == 1 and not is_familiar(names[0]):
        notify(f"{path}: took {names[0]!r} for the column's name (else pass --no-header)")
    if titles := sum(not is_blank(row) for row in rows[first : first + start][:-1]):
        notify(f"{path}: rows above the header, skipped: {titles}")
    for old, new in zip(written, names, strict=True):
        if old.strip() and old != new:
            notify(f"{path}: more than one column is called {old!r}; a later one is now {new!r}")

    grid = _Grid(path, len(names), written if start else None)
    for chunk in chain([rows[first + start :]], chunks):
        yield dict(zip(names, grid.columns(chunk), strict=True))
    grid.report(notify)


class _Grid:
    """Squares rows up to the header's width, and counts what that took."""

    def __init__(self, path: str, width: int, header: list[str] | None) -> None:
        self._path, self._width = path, width
        # In a single column, a cell equal to the header is as likely a text.
        self._header = header if width > 1 else None
        self._kept = self._short = self._headers = 0

    def columns(self, rows: Sequence[Row]) -> Sequence[Sequence[str]]:
        columns = rows.columns() if isinstance(rows, WrittenRows) else self._transposed(rows)
        if len(columns) != self._width or self._may_skip_rows(columns):
            columns = self._transposed(list(self._squared(rows)))
        self._kept += len(columns[0])
        return columns

    def _transposed(self, rows: Sequence[Row]) -> list[list[str]]:
        """No columns unless every row has the table's width."""
        if set(map(len, rows)) - {self._width}:
            return []
        cells = list(chain.from_iterable(rows))
        return [cells[position :: self._width] for position in range(self._width)]

    def _may_skip_rows(self, columns: Sequence[Sequence[str]]) -> bool:
        """Whether a row may be blank or the header. The first column or two nearly always tell."""
        names = [name.strip() for name in self._header or [""] * self._width]
        first = list(map(str.strip, columns[0]))
        if all(first) and names[0] not in first:
            return False
        suspects = [row for row, cell in enumerate(first) if cell in ("", names[0])]
        for cells, name in zip(columns[1:], names[1:], strict=True):
            found = zip(suspects, cells_at(cells, suspects), strict=True)
            if not (suspects := [row for row, cell in found if cell.strip() in ("", name)]):
                return False
        return True

    def _squared(self, rows: Sequence[Row]) -> Iterator[Row]:
        number = self._kept
        for row in rows:
            if is_blank(row) and not len(row) == self._width == 1:
                continue
            if list(row) == self._header:
                self._headers += 1
                continue
            number += 1
            if not is_blank(row[self._width :]):
                raise TextnbError(
                    f"{self._path}: data row {number} (starting {' '.join(row)[:30]!r}) has "
                    f"{len(row)} cells, but the table has {self._width} columns; put quotes round "
                    "cells that hold the separator, or pass --separator"
                )
            self._short += len(row) < self._width
            yield [*row[: self._width], *[""] * (self._width - len(row))]

    def report(self, notify: Notify) -> None:
        if self._headers:
            notify(f"{self._path}: repeats of the header, skipped: {self._headers:,}")
        if self._short:
            notify(f"{self._path}: rows that end early, filled up with blanks: {self._short:,}")
