"""What CSV, xlsx and Parquet share: one header, which has to cover every row."""

import marshal
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from textnb.output.rows import Rows, finite, flat, renamed
from textnb.sources.records import Columns

_NUMERAL = re.compile(r"-?\d{1,17}(\.\d+)?(e[+-]\d+)?", re.ASCII)
_EXACT_DIGITS = 15  # all that a spreadsheet keeps of an integer; longer ones are identifiers


class Block(NamedTuple):
    """Consecutive rows, as columns of single values."""

    size: int
    inputs: Columns
    results: dict[str, list[Any]]
    delimited: bool

    @classmethod
    def of(cls, rows: Rows) -> "Block":
        results = {name: flat(finite(cells)) for name, cells in rows.results.items()}
        size = len(next(iter(results.values())))
        return cls(size, rows.inputs, results, bool(rows.original and rows.original.delimited))


@dataclass
class Header:
    """The input's columns and then the results', each in order of first appearance."""

    inputs: dict[str, bool] = field(default_factory=dict)  # whether the name came from CSV or TSV
    results: dict[str, None] = field(default_factory=dict)

    def missing(self, block: Block) -> list[str]:
        inputs = [name for name in block.inputs if name not in self.inputs]
        return inputs + [name for name in block.results if name not in self.results]

    def extend(self, block: Block) -> None:
        self.inputs |= dict.fromkeys(block.inputs, block.delimited)
        self.results |= dict.fromkeys(block.results)

    def names(self) -> list[str]:
        return [*self.inputs, *renamed(self.results, self.inputs, "textnb_")]

    def align(self, block: Block) -> tuple[list[Sequence[str]], list[list[Any]]]:
        """Return the block's input and result columns in this order, blank where it has none."""
        blanks, nulls = [""] * block.size, [None] * block.size
        return (
            [block.inputs.get(name, blanks) for name in self.inputs],
            [block.results.get(name, nulls) for name in self.results],
        )


class Spool:
    """Holds blocks in a temporary file until the header is known, so that memory stays flat."""

    def __init__(self, file: IO[bytes]) -> None:
        self.header = Header()
        self.rows = 0
        self._file = file
        self._sizes: list[int] = []

    def add(self, block: Block) -> None:
        self.header.extend(block)
        self.rows += block.size
        inputs = {name: list(cells) for name, cells in block.inputs.items()}
        stored = marshal.dumps((block.size, inputs, block.results, block.delimited))
        self._sizes.append(self._file.write(stored))

    def __iter__(self) -> Iterator[Block]:
        self._file.seek(0)
        for size in self._sizes:
            yield Block(*marshal.loads(self._file.read(size)))


def exact_number(cell: str) -> int | float | None:
    """Return the number in `cell` if it would be written back the same, unlike `007` or `3.10`."""
    if not _NUMERAL.fullmatch(cell):
        return None
    digits = cell.lstrip("-")
    number = int(cell) if digits.isdigit() and len(digits) <= _EXACT_DIGITS else float(cell)
    return number if repr(number) == cell else None
