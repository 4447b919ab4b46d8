"""CSV and TSV text to rows, and any rows to named columns. A skipped row is always reported."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from textnb.batch import Columns
from textnb.cells import take_cells
from textnb.errors import Notify, TextnbError
from textnb.files.decode import check_encoded_size
from textnb.limits import DEFAULT_LIMITS, MAX_COLUMNS, Limits
from textnb.tables.dialect import Dialect
from textnb.tables.fast_csv import RawRows, split_regular
from textnb.tables.header import (
    SAMPLE_ROWS,
    Row,
    distinct_names,
    extra_header_rows,
    find_header,
    is_blank,
    is_familiar,
)
from textnb.tables.tsv import careful_rows, has_opening_quote, joins_rows

_QUOTE_FIX = 'close the quote, and write a quote inside a cell twice ("")'
# Each column of each batch has a fixed cost, so a wide table's blocks are joined up to a point.
_MANY_COLUMNS, _WIDE_ROWS, _WIDE_CELLS = 100, 400, 2_000_000
_FIRST_WIDE_ROWS = 1000  # the columns' kinds are inferred from these


def row_chunks(
    path: str, blocks: Iterable[bytes], dialect: Dialect, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Sequence[Row]]:
    """Yield the rows of each block of whole lines. A quoted cell may run over several blocks."""
    pending, line, unfinished, width = b"", 1, 0, 0
    wanted = limits.batch_characters // 5  # so that the header is judged by all of a small file
    for block in chain(blocks, [b""]):
        pending += block
        # Waiting until an unfinished row has doubled keeps a huge one from taking quadratic time.
        if block and len(pending) < max(2 * unfinished, wanted):
            continue
        if dialect.separator == "\t" and dialect.quoted:
            rows, size, lines = _parse_tabs(path, line, pending, width, is_last=not block)
        else:
            rows, size, lines = _split(path, line, pending, dialect, is_last=not block)
        wanted = _wanted_bytes(rows, size, _FIRST_WIDE_ROWS, limits)
        if block and line == 1 and len(pending) < wanted:
            continue
        pending, line = pending[size:], line + lines
        width = len(rows[-1]) if rows and len(rows[-1]) > 1 else width
        unfinished, wanted = len(pending), _wanted_bytes(rows, size, _WIDE_ROWS, limits)
        check_encoded_size(pending, f"{path}, line {line}", "a row", _QUOTE_FIX, limits)
        yield rows
    if pending:
        raise TextnbError(f"{path}, line {line}: a quote opens and never closes; {_QUOTE_FIX}")


def _wanted_bytes(rows: Sequence[Row], size: int, count: int, limits: Limits) -> int:
    """The bytes that `count` rows take, if `rows` took `size`; 0 unless the table is wide."""
    if not rows or (width := len(rows[-1])) < _MANY_COLUMNS:
        return 0
    return min(limits.wide_batch_bytes, size * min(count, _WIDE_CELLS // width) // len(rows))


def _parse_tabs(
    path: str, line: int, data: bytes, width: int, is_last: bool
) -> tuple[Sequence[Row], int, int]:
    """As `_split`. What a quote means is settled row by row, however late the first one comes."""
    if not has_opening_quote(data):
        return _split(path, line, data, Dialect("\t", quoted=False), is_last)
    if regular := split_regular(data, Dialect("\t")):
        rows, size, lines = regular
        is_valid = lines == len(rows) or not joins_rows(rows.layout.lines(rows.rows), len(rows[0]))
        if is_valid and (size == len(data) or not is_last):
            return regular
    careful, lines = careful_rows(data.decode("utf-8", "replace"), width, is_last)
    return careful, _bytes_of_lines(data, lines), lines


def _bytes_of_lines(data: bytes, lines: int) -> int:
    return sum(map(len, data.splitlines(keepends=True)[:lines]))


def _split(
    path: str, line: int, data: bytes, dialect: Dialect, is_last: bool
) -> tuple[Sequence[Row], int, int]:
    """Return the finished rows of `data`, and how many bytes and lines they take."""
    if (regular := split_regular(data, dialect)) and (regular[1] == len(data) or not is_last):
        return regular
    text = data.decode("utf-8", "replace")
    reader = dialect.reader(text, strict=True)
    try:
        return list(reader), len(data), reader.line_num
    except csv.Error:
        rows, lines = _parse_irregular(path, line, text, dialect)
        return rows, _bytes_of_lines(data, lines), lines


def _parse_irregular(
    path: str, line: int, text: str, dialect: Dialect
) -> tuple[Sequence[Row], int]:
    lines = io.StringIO(text, newline="").readlines()
    reader = dialect.reader(text, strict=True)
    rows: list[Row] = []
    done = 0
    while True:
        try:
            for row in reader:
                rows.append(row)
                done = reader.line_num
            break
        except csv.Error as error:
            if "end of data" in str(error):
                break
            if reader.line_num > done + 1:
                raise TextnbError(
                    f"{path}, line {line + done}: a quote opens and is not properly closed by "
                    f"line {line + reader.line_num - 1}; {_QUOTE_FIX}"
                ) from None
            rows.append(_row_with_stray_quotes(lines[done], dialect))
            done += 1
    return rows, done


def _row_with_stray_quotes(line: str, dialect: Dialect) -> Row:
    r"""Read `"say \"hi\""`, `"say "hi" twice"` or `"Great" film` as its writer meant it."""
    if '\\"' in line:
        try:
            return next(dialect.reader(line, strict=True, escape="\\"))
        except csv.Error:
            pass
    parts = line.rstrip("\r\n").split(dialect.separator)
    last_closing = max((i for i, part in enumerate(parts) if _closes(part)), default=-1)
    cells, start = [], 0
    while start < len(parts):
        cell, end = parts[start], start
        if cell.startswith('"') and start <= last_closing:
            end = next(i for i in range(start, len(parts)) if _closes(parts[i]))
            cell = dialect.separator.join(parts[start : end + 1]).rstrip()[1:-1]
            cell = cell.replace('""', '"')
        cells.append(cell)
        start = end + 1
    return cells


def _closes(part: str) -> bool:
    return part.rstrip().endswith('"')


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
    opening = list(rows[first : first + SAMPLE_ROWS])
    start, has_header, written = find_header(opening, header, is_bare)
    if len(written) > MAX_COLUMNS:
        raise TextnbError(f"{path}: over {MAX_COLUMNS:,} columns; check --separator")
    names = distinct_names(written)
    if not has_header and header is None:
        notify(f"{path}: no header, so the columns are {', '.join(names)} (else pass --header)")
    if has_header and header is None and len(names) == 1 and not is_familiar(names[0]):
        notify(f"{path}: took {names[0]!r} for the column's name (else pass --no-header)")
    if titles := sum(not is_blank(row) for row in opening[:start]):
        notify(f"{path}: rows above the {'header' if has_header else 'table'}, skipped: {titles}")
    for old, new in zip(written, names, strict=True):
        if old.strip() and old != new:
            notify(f"{path}: more than one column is called {old!r}; a later one is now {new!r}")

    aligner = _RowAligner(path, len(names), written if has_header else None)
    start += has_header
    if has_header and (extra := extra_header_rows(written, opening[start:])):
        notify(f"{path}: further header rows, skipped: {extra}")
        start += extra
    for chunk in chain([rows[first + start :]], chunks):
        yield dict(zip(names, aligner.columns(chunk), strict=True))
    aligner.report(notify)


class _RowAligner:
    """Pads or cuts rows to the header's width, and counts those padded or skipped."""

    def __init__(self, path: str, width: int, header: list[str] | None) -> None:
        self._path, self._width = path, width
        # In a single column, a cell equal to the header is as likely a text.
        self._header = header if width > 1 else None
        self._kept = self._short = self._headers = 0

    def columns(self, rows: Sequence[Row]) -> Sequence[Sequence[str]]:
        columns = rows.columns() if isinstance(rows, RawRows) else self._transposed(rows)
        if len(columns) != self._width or self._may_skip_rows(columns):
            columns = self._transposed(list(self._aligned(rows)))
        self._kept += len(columns[0])
        return columns

    def _transposed(self, rows: Sequence[Row]) -> list[list[str]]:
        """The rows as columns; none unless every row has the table's width."""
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
        candidates = [row for row, cell in enumerate(first) if cell in ("", names[0])]
        for cells, name in zip(columns[1:], names[1:], strict=True):
            found = zip(candidates, take_cells(cells, np.array(candidates, np.intp)), strict=True)
            if not (candidates := [row for row, cell in found if cell.strip() in ("", name)]):
                return False
        return True

    def _aligned(self, rows: Sequence[Row]) -> Iterator[Row]:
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
