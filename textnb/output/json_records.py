"""JSON Lines, and a JSON array with a record on each line."""

import json
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring
from typing import Any, BinaryIO

from textnb.output.escaping import UNPRINTABLE, utf8
from textnb.output.rows import Rows, finite, renamed

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class JsonWriter:
    def __init__(self, file: BinaryIO, array: bool) -> None:
        self._file = file
        self._array = array
        self._started = False
        self._terminal = file.isatty()

    def write(self, rows: Rows) -> None:
        lines = [utf8(self._escaped(line)) for line in _lines(rows)]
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

    def _escaped(self, line: str) -> str:
        # JSON allows these three raw, but many readers of lines take them for line ends.
        if self._terminal or "\x85" in line or "\u2028" in line or "\u2029" in line:
            return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
        return line


def _lines(rows: Rows) -> Iterator[str]:
    """Results keep their names, which programs rely on, so here a table's columns give way.

    Values are encoded a column at a time, which is several times as fast as a record at a time.
    """
    results = {name: _encoded(finite(cells)) for name, cells in rows.results.items()}
    if rows.probabilities is not None:
        labels, probabilities = rows.probabilities
        by_record = zip(*probabilities.T.tolist(), strict=True)
        results["probabilities"] = map(_template(labels).__mod__, by_record)
    template = _template([*results, *renamed(rows.inputs, results, "input_")])
    inputs = (map(encode_basestring, cells) for cells in rows.inputs.values())
    return map(template.__mod__, zip(*results.values(), *inputs, strict=True))


def _template(names: Iterable[str]) -> str:
    fields = (encode_basestring(name).replace("%", "%%") + ": %s" for name in names)
    return "{" + ", ".join(fields) + "}"


def _encoded(cells: list[Any]) -> Iterable[str]:
    kinds = set(map(type, cells))
    return map(
        encode_basestring if kinds == {str} else repr if kinds == {float} else _encode, cells
    )
