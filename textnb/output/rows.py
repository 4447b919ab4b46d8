"""A batch of results in plain Python values, as every writer takes it."""

import json
import math
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from textnb.sources.records import Batch, Columns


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
    """Spell out lists and dicts, for formats whose cells hold one value."""
    if set(map(type, cells)).isdisjoint((list, tuple, dict)):
        return cells
    return [_spelled_out(cell) if isinstance(cell, list | tuple | dict) else cell for cell in cells]


def _spelled_out(cell: Collection[Any]) -> str:
    if not isinstance(cell, dict) and all(isinstance(item, str) for item in cell):
        return ", ".join(cell)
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
