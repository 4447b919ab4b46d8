"""Results as CSV or TSV (RFC 4180), as JSON Lines, or as a JSON array."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import orjson

from textnb.cells import LazyList, in_runs
from textnb.errors import TextnbError
from textnb.output.escaping import UNPRINTABLE, printable, utf8, without_formulas
from textnb.output.rows import FlatRows, Header, PendingRows, Rows, finite, renamed
from textnb.tables.dialect import ONE_COLUMN
from textnb.tables.fast_csv import raw_lines

_SHORT_CELL = 80  # characters, as in a path

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class DelimitedWriter:
    """Writes rows as they come, unless later ones may bring new columns: then at the end."""

    def __init__(self, file: BinaryIO, separator: str, several_inputs: bool) -> None:
        self._file = file
        self._separator = separator
        self._pending = PendingRows()
        self._holding = several_inputs
        self._header: Header | None = None  # once it has been written
        self._terminal = file.isatty()

    def write(self, rows: Rows) -> None:
        block = FlatRows.of(rows)
        if self._header is None:
            # A JSON record may have keys that no earlier one had.
            self._holding |= bool(block.inputs and rows.original and not rows.original.is_delimited)
            if self._holding:
                self._pending.add(block)
                return
            self._header = Header()
            self._header.extend(block)
            self._write_header(self._header)
        elif missing := self._header.missing(block):
            place = rows.original.origin if rows.original else "results"
            raise TextnbError(
                f"{place}: the column {missing[0]!r} is not in the header already written; "
                "use --format jsonl, which lets columns vary"
            )
        self._write_block(self._header, block)

    def finish(self) -> None:
        if self._pending.header.results:
            self._write_header(self._pending.header)
            for block in self._pending:
                self._write_block(self._pending.header, block)

    def _write_header(self, header: Header) -> None:
        names = [
            [name] if self._is_copy(header.inputs.get(name, "")) else without_formulas([name])
            for name in header.names()
        ]
        self._file.write(self._lines(list(map(self._escaped, names)))[0] + b"\n")

    def _write_block(self, header: Header, block: FlatRows) -> None:
        inputs, results = header.align(block)
        if not self._is_copy(block.separator):
            inputs = list(map(without_formulas, inputs))
        columns = list(map(self._as_text, results))
        copied = None if self._terminal else raw_lines(inputs, self._separator)
        if copied is None:
            lines = self._lines([*map(self._escaped, inputs), *columns])
            self._file.write(b"\n".join([*lines, b""]))
            return
        parts = [b"", utf8(self._separator), b"", b"\n"] * block.size
        parts[::4], parts[2::4] = copied, self._lines(columns)
        self._file.write(b"".join(parts))

    def _is_copy(self, separator: str) -> bool:
        """Whether a spreadsheet would have found the same cells, formulas and all, in the input."""
        return separator in (self._separator, ",", ";", ONE_COLUMN)

    def _lines(self, columns: list[Sequence[str]]) -> list[bytes]:
        # csv.writer looks at each character in turn; searching and joining is several times faster.
        lines = list(map(self._separator.join, zip(*columns, strict=True)))
        try:  # line by line, as one emoji would make Python widen a whole joined batch
            return list(map(str.encode, lines))
        except UnicodeEncodeError:
            return list(map(utf8, lines))

    def _as_text(self, cells: list[Any]) -> Sequence[str]:
        kinds = set(map(type, cells))
        if kinds == {float}:
            return b",".join(_numerals(cells)).decode().split(",")
        texts = cells if kinds == {str} else ["" if cell is None else str(cell) for cell in cells]
        return self._escaped(without_formulas(texts) if str in kinds else texts)

    def _escaped(self, cells: Sequence[str]) -> Sequence[str]:
        return _quoted(list(map(printable, cells)) if self._terminal else cells, self._separator)


def _quoted(cells: Sequence[str], separator: str) -> Sequence[str]:
    # A column of short cells seldom needs any quotes, which one search tells.
    is_short = bool(cells) and len(cells[0]) < _SHORT_CELL
    if is_short and not any(map("".join(cells).__contains__, f'{separator}"\n\r')):
        return cells
    return [
        '"' + cell.replace('"', '""') + '"'
        if separator in cell or '"' in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in cells
    ]


class JsonWriter:
    def __init__(self, file: BinaryIO, array: bool) -> None:
        self._file = file
        self._array = array
        self._started = False
        self._terminal = file.isatty()

    def write(self, rows: Rows) -> None:
        lines = list(map(self._escaped, _lines(rows)))
        if not lines:
            return
        if self._array:
            self._file.write((b",\n" if self._started else b"[\n") + b",\n".join(lines))
        else:
            self._file.write(b"\n".join([*lines, b""]))
        self._started = True

    def finish(self) -> None:
        if self._array:
            self._file.write(b"\n]\n" if self._started else b"[]\n")

    def _escaped(self, line: bytes) -> bytes:
        # JSON allows these three raw, but many readers of lines take them for line ends. A search
        # for their first bytes is far quicker than decoding.
        if self._terminal or 0xC2 in line or 0xE2 in line:
            text = line.decode()
            if self._terminal or "\x85" in text or "\u2028" in text or "\u2029" in text:
                return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()
        return line


def _lines(rows: Rows) -> Iterator[bytes]:
    """A JSON object for each row. Where a result and a column share a name, the column is renamed.

    Values are encoded a column at a time, which is several times as fast as a record at a time.
    """
    results = {name: _encoded(finite(cells)) for name, cells in rows.results.items()}
    if rows.probabilities is not None:
        labels, probabilities = rows.probabilities
        by_record = zip(*map(_numerals, probabilities.T.tolist()), strict=True)
        results["probabilities"] = map(_template(labels).__mod__, by_record)
    template = _template([*results, *renamed(rows.inputs, results, "input_")])
    inputs = map(_json_strings, rows.inputs.values())
    return map(template.__mod__, zip(*results.values(), *inputs, strict=True))


def _template(names: Sequence[str]) -> bytes:
    fields = (name.replace(b"%", b"%%") + b": %b" for name in _json_strings(names))
    return b"{" + b", ".join(fields) + b"}"


def _encoded(cells: list[Any]) -> Iterable[bytes]:
    kinds = set(map(type, cells))
    if kinds == {float}:
        return _numerals(cells)
    return _json_strings(cells) if kinds == {str} else map(utf8, map(_encode, cells))


def _json_strings(cells: Sequence[str]) -> list[bytes]:
    """In one call, as each result of orjson holds kilobytes. Indenting gives each cell a line."""
    try:
        lines = orjson.dumps(list(cells), option=orjson.OPT_INDENT_2)[4:-2]
        return lines.split(b",\n  ") if lines else []
    except orjson.JSONEncodeError:  # a file name's undecodable byte
        return list(map(utf8, map(_encode, cells)))


def _numerals(numbers: list[float]) -> list[bytes]:
    """As `repr` writes them. orjson is several times as fast, but has its own form of exponent."""
    numerals, sizes = orjson.dumps(numbers)[1:-1].split(b","), np.abs(numbers)
    for place in np.flatnonzero(~((sizes >= 1e-4) & (sizes < 1e16))).tolist():
        numerals[place] = b"%r" % numbers[place]
    return numerals[: len(numbers)]


def json_record(record: dict[str, Any]) -> str:
    """A nested record as JSON in ASCII, with null for numbers that aren't finite."""
    return "".join(json_pieces(record))


def json_pieces(value: Any, before: str = "", after: str = "") -> Iterator[str]:
    """`before + json_record(value) + after`, in several pieces if it holds a `LazyList`."""
    if not _is_lazy(value):
        yield before + _dumped(value) + after
    elif isinstance(value, dict):
        for place, (name, item) in enumerate(value.items()):
            yield from json_pieces(item, (", " if place else before + "{") + f"{_dumped(name)}: ")
        yield "}" + after
    else:
        for place, items in enumerate(in_runs(value)):
            yield (", " if place else before + "[") + _dumped(items)[1:-1]
        yield "]" + after


def _is_lazy(value: Any) -> bool:
    return any(map(_is_lazy, value.values())) if type(value) is dict else type(value) is LazyList


def _dumped(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:  # seldom, and looking for infinities first would take longer than writing
        return json.dumps(_finite(value))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
