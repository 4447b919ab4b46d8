"""A batch of results as the writers take it."""

import json
import math
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from textnb.batch import Batch, Columns, TableFormat
from textnb.files.spill import SpillFile

_NUMERAL = re.compile(r"-?\d{1,17}(\.\d+)?(e[+-]\d+)?", re.ASCII)
_EXACT_DIGITS = 15  # all that a spreadsheet keeps of an integer; longer ones are identifiers


class Tags(list[str]):
    """A list in JSON, and joined by | in a format whose cells hold one value."""


@dataclass(slots=True)
class Rows:
    results: dict[str, list[Any]]
    probabilities: tuple[Sequence[str], Any] | None  # labels, and an array with a column for each
    original: Batch | None
    texts: Sequence[str] | None

    @classmethod
    def of(
        cls, results: Mapping[str, Any], original: Batch | None, texts: Sequence[str] | None
    ) -> "Rows":
        columns = {name: plain(cells) for name, cells in results.items() if name != "probabilities"}
        return cls(columns, results.get("probabilities"), original, texts)

    @property
    def inputs(self) -> Columns:
        """The columns of the table that was read, if it was one."""
        return self.original.columns if self.original and self.original.kind == "table" else {}


class Writer(Protocol):
    def write(self, rows: Rows) -> None: ...

    def finish(self) -> None: ...


def plain(values: Any) -> list[Any]:
    """Return an array or sequence as a list with no NumPy scalars."""
    cells: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    if any(hasattr(kind, "tolist") for kind in set(map(type, cells))):
        return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
    return cells


def finite(cells: list[Any]) -> list[Any]:
    """Replace infinities and NaN, which neither JSON nor a spreadsheet has, with None."""
    with suppress(TypeError):
        if math.isfinite(sum(cells)):
            return cells
    if float not in set(map(type, cells)):
        return cells
    return [None if type(cell) is float and not math.isfinite(cell) else cell for cell in cells]


def flat(cells: list[Any]) -> list[Any]:
    """Turn lists and dicts into strings, for formats whose cells hold one value."""
    if set(map(type, cells)).isdisjoint((list, tuple, dict, Tags)):
        return cells
    return [_as_string(cell) if isinstance(cell, list | tuple | dict) else cell for cell in cells]


def _as_string(cell: Collection[Any]) -> str:
    if not isinstance(cell, dict) and all(isinstance(item, str) for item in cell):
        return ("|" if isinstance(cell, Tags) else ", ").join(cell)
    return json.dumps(cell, ensure_ascii=False)


def renamed(names: Collection[str], reserved: Iterable[str], prefix: str) -> list[str]:
    """Return `names`, prefixing those that are reserved. Case is ignored, as readers ignore it."""
    clashes = {name.casefold() for name in reserved}
    taken = clashes | {name.casefold() for name in names}
    return [_unused(name, taken, prefix) if name.casefold() in clashes else name for name in names]


def _unused(name: str, taken: Container[str], prefix: str) -> str:
    while name.casefold() in taken:
        name = prefix + name
    return name


class FlatRows(NamedTuple):
    """Consecutive rows, as columns of single values."""

    size: int
    inputs: Columns
    results: dict[str, list[Any]]
    separator: str  # of the CSV or TSV file whose cells these are, exactly as written; or ""

    @classmethod
    def of(cls, rows: Rows) -> "FlatRows":
        results = {name: flat(finite(cells)) for name, cells in rows.results.items()}
        size = len(next(iter(results.values())))
        table = rows.original.table if rows.original else TableFormat()
        return cls(size, rows.inputs, results, "" if table.padded else table.separator)


@dataclass
class Header:
    """The input's columns and then the results', each in order of first appearance."""

    inputs: dict[str, str] = field(default_factory=dict)  # each with its `FlatRows.separator`
    results: dict[str, None] = field(default_factory=dict)

    def missing(self, block: FlatRows) -> list[str]:
        inputs = [name for name in block.inputs if name not in self.inputs]
        return inputs + [name for name in block.results if name not in self.results]

    def extend(self, block: FlatRows) -> None:
        self.inputs |= dict.fromkeys(block.inputs, block.separator)
        self.results |= dict.fromkeys(block.results)

    def names(self) -> list[str]:
        return [*self.inputs, *renamed(self.results, self.inputs, "textnb_")]

    def align(self, block: FlatRows) -> tuple[list[Sequence[str]], list[list[Any]]]:
        """Return the block's input and result columns in this order, blank where it has none."""
        blanks, nulls = [""] * block.size, [None] * block.size
        return (
            [block.inputs.get(name, blanks) for name in self.inputs],
            [block.results.get(name, nulls) for name in self.results],
        )


class PendingRows:
    """Rows that wait until the header is known: mostly on disk, so that memory stays flat."""

    def __init__(self) -> None:
        self.header = Header()
        self.rows = 0
        self._blocks = SpillFile[FlatRows](held=4)

    def add(self, block: FlatRows) -> None:
        self.header.extend(block)
        self.rows += block.size
        self._blocks.append(block)

    def __iter__(self) -> Iterator[FlatRows]:
        return iter(self._blocks)


def exact_number(cell: str) -> int | float | None:
    """Return the number in `cell` if it would be written back the same, unlike `007` or `3.10`."""
    if not _NUMERAL.fullmatch(cell):
        return None
    digits = cell.lstrip("-")
    number = int(cell) if digits.isdigit() and len(digits) <= _EXACT_DIGITS else float(cell)
    return number if repr(number) == cell else None
