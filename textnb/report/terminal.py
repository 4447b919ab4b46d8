"""Building blocks for reports on a terminal. Users' text passes through `plain` to get here."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from textnb.output.escaping import printable

_FILE_WIDTH = 120
_GAP = "  "


def plain(text: str, style: str = "") -> Text:
    """One line that is neither markup nor a command to the terminal."""
    return Text(printable(text), style)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], alignments: str
) -> RenderableType:
    """`alignments` has < or > for each column. With no headers there is no header line."""
    cells = [[plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    return _Table([[plain(name, "bold") for name in headers]] * bool(headers) + cells, alignments)


@dataclass(frozen=True)
class _Table:
    """Rich takes milliseconds to lay out a table, so it is asked only when cells must be folded."""

    rows: list[list[Text]]
    alignments: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = [max(cell.cell_len for cell in column) for column in zip(*self.rows, strict=True)]
        if sum(widths) + len(_GAP) * (len(widths) - 1) > options.max_width:
            yield self._folding()
            return
        for row in self.rows:
            gap = ""
            for cell, width, alignment in zip(row, widths, self.alignments, strict=True):
                spare = " " * (width - cell.cell_len)
                yield Segment(gap + spare * (alignment == ">"))
                yield from Segment.apply_style(cell.render(console), console.get_style(cell.style))
                gap = spare * (alignment == "<") + _GAP
            yield Segment.line()

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement.get(console, options, self._folding())

    def _folding(self) -> Table:
        grid = Table(box=None, pad_edge=False, show_header=False)
        for alignment in self.alignments:
            is_text = alignment == "<"
            grid.add_column(
                justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text
            )
        for row in self.rows:
            grid.add_row(*row)
        return grid


class Screen:
    """Turns blocks into text: for the terminal on standard output, or else for a file."""

    def __init__(self, is_terminal: bool) -> None:
        terminal = Console()
        self.is_coloured = is_terminal and bool(terminal.color_system) and not terminal.no_color
        self.width = terminal.width if is_terminal else _FILE_WIDTH
        self._colours: Any = terminal.color_system if self.is_coloured else None

    def text(self, blocks: Iterable[RenderableType]) -> str:
        """With a blank line between blocks."""
        buffer = io.StringIO()
        console = Console(
            file=buffer,
            width=self.width,
            force_terminal=self.is_coloured,
            color_system=self._colours,
        )
        for block in blocks:
            console.print(block)
            console.print()
        return "".join(f"{line.rstrip()}\n" for line in buffer.getvalue().rstrip().split("\n"))
