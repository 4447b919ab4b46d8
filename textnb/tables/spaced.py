"""The tables of machine-learning archives: columns lined up with spaces, and Weka's ARFF."""

import re
from collections.abc import Iterable, Iterator

from textnb.batch import Columns, columns_of
from textnb.errors import TextnbError
from textnb.files.decode import split_lines
from textnb.limits import MAX_COLUMNS
from textnb.tables.header import NUMBER, SAMPLE_ROWS, Row, distinct_names, looks_like_names

_SAMPLE_CHARACTERS = 1 << 16
_SPACED_CELL = re.compile(r'"([^"]*)"(?!\S)|(\S+)')

_ARFF_START = re.compile(r"(?:\s++|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}]+")  # or a comment
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_SPARSE_CELLS = 2_000_000  # filled in at a time


def looks_spaced(text: str, is_table: bool) -> bool:
    """Whether every line has as many words, and enough of the columns are numbers.

    One column of numbers is enough if the file's name says that it `is_table`.
    """
    end = max(_SAMPLE_CHARACTERS, 8 * text.find("\n"))
    lines = split_lines(text[:end])[: -1 if len(text) > end else None]
    lines = list(filter(str.strip, lines[:SAMPLE_ROWS]))
    if len(lines) < 3 or all("\t" in line and "  " not in line for line in lines):
        return False
    rows = [_spaced_cells(lines[0])]
    for line in lines[1:]:
        rows.append(_spaced_cells(line))
        if len(rows[-1]) != len(rows[0]) or any(cell.endswith((",", ";")) for cell in rows[-1]):
            return False
    if not looks_like_names([" ".join(rows[0][-3:])]) or {"|", ";"} & set(lines[0]):
        return False
    numbers = sum(
        all(cell in ("?", "NA") or NUMBER.fullmatch(cell) for cell in cells)
        for cells in zip(*rows[1:], strict=True)
    )
    width = len(rows[0])
    return width > 1 and numbers > 0 if is_table else width > 2 and 2 * numbers >= width


def spaced_rows(blocks: Iterable[str]) -> Iterator[list[Row]]:
    for block in blocks:
        yield list(map(_spaced_cells, split_lines(block)))


def _spaced_cells(line: str) -> Row:
    if '"' not in line:
        return line.split()
    return [quoted or bare for quoted, bare in _SPACED_CELL.findall(line)]


def looks_like_arff(text: str) -> bool:
    return bool(_ARFF_START.match(text))


def arff_columns(path: str, blocks: Iterable[str]) -> Iterator[Columns]:
    """Dense and sparse rows alike. `?` becomes a blank, and a row's weight is not used."""
    names: list[str] = []
    omitted: list[str] = []  # what a sparse row means by leaving a column out
    in_data, number = False, 0
    for block in blocks:
        rows = []
        for line in map(str.strip, split_lines(block)):
            number += 1
            if not line or line.startswith("%"):
                continue
            if in_data:
                rows.append(_arff_row(f"{path}, line {number}", line, omitted))
                if len(rows) * len(names) >= _SPARSE_CELLS:
                    yield columns_of(names, rows)
                    rows = []
            elif attribute := _ATTRIBUTE.match(line):
                names.append(_unquoted(attribute[1]))
                categories = _values(attribute[2]) if attribute[2].startswith("{") else []
                omitted.append(categories[0] if categories else "0")
            elif in_data := line.lower().startswith("@data"):
                if len(names) > MAX_COLUMNS:
                    raise TextnbError(f"{path}: over {MAX_COLUMNS:,} attributes; keep fewer")
                names = distinct_names(names)
        if rows:
            yield columns_of(names, rows)


def _arff_row(place: str, line: str, omitted: list[str]) -> list[str]:
    values = _values(line)
    if line.endswith("}") and line.rfind("{") > 0:
        values.pop()  # the weight
    if not line.startswith("{"):
        if len(values) == len(omitted):
            return values
    elif len(values) % 2 == 0 and all(
        at.isdecimal() and len(at) < 9 and int(at) < len(omitted) for at in values[::2]
    ):
        row = omitted.copy()
        for at, value in zip(values[::2], values[1::2], strict=True):
            row[int(at)] = value
        return row
    raise TextnbError(
        f"{place}: the values don't fit the {len(omitted)} attributes; put quotes round a value "
        "that holds a space or a comma"
    )


def _values(text: str) -> list[str]:
    return [_unquoted(value) for value in _VALUE.findall(text) if not value.startswith("%")]


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value[1:-1])
    return "" if value == "?" else value
