"""CSV and TSV text to rows."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from textnb.errors import TextnbError
from textnb.sources.decoding import check_encoded_size
from textnb.sources.dialects import Dialect
from textnb.sources.headers import Row
from textnb.sources.regular_rows import split_regular

_QUOTE_FIX = 'close the quote, and write a quote inside a cell twice ("")'
# Each column of each batch has a fixed cost, so a wide table's blocks are joined up to a point.
_MANY_COLUMNS, _WIDE_ROWS, _WIDE_CELLS = 100, 400, 2_000_000
_WIDE_BYTES = 64 << 20  # however long the rows, which also keeps offsets within 32 bits
_FIRST_WIDE_ROWS = 1000  # the columns' kinds are judged by these


def row_chunks(path: str, blocks: Iterable[bytes], dialect: Dialect) -> Iterator[Sequence[Row]]:
    """Yield the rows of each block of whole lines. A quoted cell may run over several blocks."""
    pending, line, unfinished, wanted = b"", 1, 0, 0
    for block in chain(blocks, [b""]):
        pending += block
        # Waiting until an unfinished row has doubled keeps a huge one from taking quadratic time.
        if block and len(pending) < max(2 * unfinished, wanted):
            continue
        rows, size, lines = split_regular(pending, dialect) or _parse(path, line, pending, dialect)
        wanted = _wanted_bytes(rows, size, _FIRST_WIDE_ROWS)
        if block and line == 1 and len(pending) < wanted:
            continue
        pending, line = pending[size:], line + lines
        unfinished, wanted = len(pending), _wanted_bytes(rows, size, _WIDE_ROWS)
        check_encoded_size(pending, f"{path}, line {line}", "a row", _QUOTE_FIX)
        yield rows
    if pending:
        raise TextnbError(f"{path}, line {line}: a quote opens and never closes; {_QUOTE_FIX}")


def _wanted_bytes(rows: Sequence[Row], size: int, count: int) -> int:
    """How much of a table to take at a time, if it is wide."""
    if not rows or (width := len(rows[-1])) < _MANY_COLUMNS:
        return 0
    return min(_WIDE_BYTES, size * min(count, _WIDE_CELLS // width) // len(rows))


def _parse(path: str, line: int, data: bytes, dialect: Dialect) -> tuple[Sequence[Row], int, int]:
    """Return the finished rows of `data`, and how many bytes and lines they take."""
    text = data.decode("utf-8", "replace")
    reader = dialect.reader(text, strict=True)
    try:
        return list(reader), len(data), reader.line_num
    except csv.Error:
        rows, lines = _parse_with_care(path, line, text, dialect)
        return rows, sum(map(len, data.splitlines(keepends=True)[:lines])), lines


def _parse_with_care(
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
    pieces = line.rstrip("\r\n").split(dialect.separator)
    last_closing = max((i for i, piece in enumerate(pieces) if _closes(piece)), default=-1)
    cells, start = [], 0
    while start < len(pieces):
        cell, end = pieces[start], start
        if cell.startswith('"') and start <= last_closing:
            end = next(i for i in range(start, len(pieces)) if _closes(pieces[i]))
            cell = dialect.separator.join(pieces[start : end + 1]).rstrip()[1:-1]
            cell = cell.replace('""', '"')
        cells.append(cell)
        start = end + 1
    return cells


def _closes(piece: str) -> bool:
    return piece.rstrip().endswith('"')
