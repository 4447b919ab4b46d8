"""JSON Lines, and a JSON array with a record on each line."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from textnb.output.escaping import UNPRINTABLE, utf8
from textnb.output.rows import Rows, finite, plain, renamed

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class JsonWriter:
    def __init__(self, file: BinaryIO, array: bool) -> None:
        self._file = file
        self._array = array
        self._started = False
        self._terminal = file.isatty()

    def write(self, rows: Rows) -> None:
        lines = [utf8(self._escaped(_encode(record))) for record in _records(rows)]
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


def _records(rows: Rows) -> Iterator[dict[str, Any]]:
    """Results keep their names, which programs rely on, so here a table's columns give way."""
    results = {name: finite(cells) for name, cells in rows.results.items()}
    if rows.probabilities is not None:
        labels, probabilities = map(plain, rows.probabilities)
        results["probabilities"] = [dict(zip(labels, row, strict=True)) for row in probabilities]
    names = [*results, *renamed(rows.inputs, results, "input_")]
    for values in zip(*results.values(), *rows.inputs.values(), strict=True):
        yield dict(zip(names, values, strict=True))
