"""A table for people to read, printed batch by batch and fitted to the terminal."""

import math
import os
import re
from contextlib import suppress
from typing import Any, BinaryIO

from rich.cells import cell_len, set_cell_size

from textnb.output.escaping import printable, utf8
from textnb.output.rows import Rows, flat

_GAP = "  "
_DEFAULT_WIDTH = 120
_READABLE_WIDTH = 16  # columns are squeezed further only when nothing else makes the table fit
_MIN_WIDTH = 4
_TOLERABLE_FRACTION = 2 / 3  # a slightly shorter text or path is better than a second header
_PROSE_LENGTH = 30  # mean characters in a cell, from which a column shows its row better than all
_LABEL_COLUMNS = ("prediction", "verdict", "label")
_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_LABEL_COLOURS = {
    **dict.fromkeys(("positive", "pos", "ham"), _GREEN),
    **dict.fromkeys(("negative", "neg", "spam"), _RED),
    "unsure": _YELLOW,
}
_LINE_BREAK_TAG = re.compile(r"<br ?/?>")


class TableWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._terminal = file.isatty()
        self._coloured = self._terminal and _wants_colour()
        self._width = _terminal_width(file)
        self._needed: dict[str, int] = {}
        self._widths: dict[str, int] = {}

    def write(self, rows: Rows) -> None:
        columns = {name: _shown(name, cells) for name, cells in rows.results.items()}
        if "text" not in columns and (texts := _record_texts(rows)):
            columns["text"] = texts
        if "text" in columns:
            columns["text"] = [_snippet(text, self._width) for text in columns["text"]]
        if not any(columns.values()):
            return
        numeric = {name for name, cells in rows.results.items() if _is_numeric(cells)}
        continued = bool(self._widths)
        if self._lay_out(columns, numeric):
            self._write_lines([""] if continued else [])
            self._write_header(numeric)
        cells = [self._column(name, columns[name], name in numeric) for name in self._widths]
        self._write_lines([_GAP.join(row) for row in zip(*cells, strict=True)])

    def finish(self) -> None:
        """The table has no footer."""

    def _lay_out(self, columns: dict[str, list[str]], numeric: set[str]) -> bool:
        """Choose the widths. Returns whether they changed, so that a new header is needed."""
        self._needed = {
            name: max(_width_of(name), self._needed.get(name, 0), *map(_width_of, cells))
            for name, cells in columns.items()
        }
        elastic = [name for name in columns if name not in numeric and name not in _LABEL_COLUMNS]
        best = _fitted(self._needed, elastic, self._width)
        if not self._terminal:  # a line may be any length there, so only the text is cut short
            best |= {name: size for name, size in self._needed.items() if name != "text"}
        tolerant = elastic if self._terminal else ["text"]
        if best.keys() == self._widths.keys() and all(
            self._widths[name] >= width * (_TOLERABLE_FRACTION if name in tolerant else 1)
            for name, width in best.items()
        ):
            return False
        self._widths = best
        return True

    def _write_header(self, numeric: set[str]) -> None:
        names = [
            self._styled(_padded(name.replace("_", " "), width, name in numeric), _BOLD)
            for name, width in self._widths.items()
        ]
        rule = _GAP.join("─" * width for width in self._widths.values())
        self._write_lines([_GAP.join(names), self._styled(rule, _DIM)])

    def _column(self, name: str, cells: list[str], numeric: bool) -> list[str]:
        width = self._widths[name]
        if name == "source":  # the end of a path is what tells it from the others
            return [self._styled(_padded(_tail(cell, width), width), _DIM) for cell in cells]
        if name in _LABEL_COLUMNS:
            return [
                self._styled(_padded(cell, width), _LABEL_COLOURS.get(cell.lower(), _CYAN))
                for cell in cells
            ]
        return [_padded(cell, width, numeric) for cell in cells]

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._coloured else text

    def _write_lines(self, lines: list[str]) -> None:
        self._file.write(utf8("".join(f"{line.rstrip()}\n" for line in lines)))


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escape codes as they are.
    return os.name != "nt" or "WT_SESSION" in os.environ


def _terminal_width(file: BinaryIO) -> int:
    if (columns := os.environ.get("COLUMNS", "")).isdecimal() and int(columns):
        return int(columns)
    with suppress(OSError):
        return os.get_terminal_size(file.fileno()).columns or _DEFAULT_WIDTH
    return _DEFAULT_WIDTH


def _is_numeric(cells: list[Any]) -> bool:
    return set(map(type, cells)) <= {int, float, type(None)}


def _shown(name: str, cells: list[Any]) -> list[str]:
    decimal = _confidence if name == "confidence" else "{:.2f}".format
    return [
        "" if cell is None else decimal(cell) if type(cell) is float else printable(str(cell))
        for cell in flat(cells)
    ]


def percentage(fraction: float) -> str:
    """To one decimal place. Only exactly 0 and 1 are shown as 0.0% and 100.0%."""
    shown = f"{fraction:.1%}"
    return {"100.0%": ">99.9%", "0.0%": "<0.1%"}.get(shown, shown) if 0 < fraction < 1 else shown


def _confidence(probability: float) -> str:
    return percentage(min(probability, math.nextafter(1, 0)))  # a 1 comes only from rounding


def _record_texts(rows: Rows) -> list[str]:
    """What to show of each record: its prose if it has any, or else all its cells."""
    if rows.texts is not None:
        return list(rows.texts)
    columns = rows.original.columns if rows.original else {}
    if not columns:
        return []
    if named := [cells for name, cells in columns.items() if name.lower() == "text"]:
        return list(named[0])
    longest = max(columns.values(), key=lambda cells: sum(map(len, cells)))
    if sum(map(len, longest)) >= _PROSE_LENGTH * len(longest):
        return list(longest)
    return [", ".join(cells) for cells in zip(*columns.values(), strict=True)]


def _snippet(text: str, width: int) -> str:
    opening = text.lstrip()[: 4 * width]  # enough to fill the width once spaces are squeezed
    return printable(" ".join(_LINE_BREAK_TAG.sub(" ", opening).split()))


def _fitted(needed: dict[str, int], elastic: list[str], width: int) -> dict[str, int]:
    """Narrow the widest columns until the table fits, the elastic ones first."""
    widths = {name: min(size, width) for name, size in needed.items()}
    excess = sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width
    for names, floor in ((elastic, _READABLE_WIDTH), (list(widths), _MIN_WIDTH)):
        while excess > 0 and names and widths[widest := max(names, key=widths.__getitem__)] > floor:
            widths[widest] -= 1
            excess -= 1
    return widths


def _width_of(text: str) -> int:
    """In a terminal's cells, of text that is printable."""
    return len(text) if text.isascii() else cell_len(text)


def _padded(text: str, width: int, right: bool = False) -> str:
    spare = width - _width_of(text)
    if spare < 0:
        return (text[: width - 1] if text.isascii() else set_cell_size(text, width - 1)) + "…"
    return " " * spare + text if right else text + " " * spare


def _tail(text: str, width: int) -> str:
    if _width_of(text) <= width:
        return text
    text = text[-width:]
    while _width_of(text) >= width:
        text = text[1:]
    folder, slash, rest = text.partition("/")
    return "…" + (slash + rest if rest else folder + slash)  # a part of a folder's name says little
