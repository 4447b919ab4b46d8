"""Building blocks for reports on a terminal. Users' text passes through `plain` to get here."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from textnb.output.escaping import printable

_FILE_WIDTH = 120


def plain(text: str, style: str = "") -> Text:
    """One line that is neither markup nor a command to the terminal."""
    return Text(printable(text), style)


def table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]], alignments: str) -> Table:
    """`alignments` has < or > for each column. With no headers there is no header line."""
    grid = Table(box=None, pad_edge=False, show_header=bool(headers), header_style="bold")
    for place, alignment in enumerate(alignments):
        header, is_text = plain(headers[place] if headers else ""), alignment == "<"
        grid.add_column(
            header, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text
        )
    for row in rows:
        grid.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


def percentage(share: float) -> str:
    """Never rounds doubt away."""
    shown = f"{share:.1%}"
    return {"100.0%": ">99.9%", "0.0%": "<0.1%"}.get(shown, shown) if 0 < share < 1 else shown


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
