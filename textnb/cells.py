"""A column's cells, and other sequences that make their items only on demand."""

import datetime
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices
from textnb.parallel import lazy

Item = TypeVar("Item")

_LONG_LIST, _ITEMS_AT_ONCE, _NEIGHBOURS = 1 << 17, 1 << 14, 1 << 8


class LazyList(Sequence[Item]):
    """A list too long to hold as Python objects. `make(start, stop)` gives a run of its items."""

    def __init__(self, size: int, make: Callable[[int, int], Iterable[Item]]) -> None:
        self._size, self._make = size, make
        # The run that was last indexed is kept, as `reversed` and loops go on to a neighbour.
        self._run: tuple[int, Sequence[Item]] = -1, []

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(in_runs(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | LazyList) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"{self[:10]!r}"[:-1] + f", ... {self._size:,} in all]"

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        places = range(self._size)[index]
        if isinstance(places, int):
            start, run = places - places % _NEIGHBOURS, self._run
            if run[0] != start:
                self._run = run = start, self[start : start + _NEIGHBOURS]
            return run[1][places - start]
        if places.step != 1:
            return list(self)[index]
        first = places.start
        return lazy_list(len(places), lambda start, stop: self._make(first + start, first + stop))


def lazy_list(size: int, make: Callable[[int, int], Iterable[Item]]) -> Sequence[Item]:
    """A `LazyList` if it is long, and otherwise a list."""
    return LazyList(size, make) if size > _LONG_LIST else list(make(0, size))


def in_runs(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Consecutive slices, each short enough to be a list."""
    return (items[start : start + _ITEMS_AT_ONCE] for start in range(0, len(items), _ITEMS_AT_ONCE))


class ListCell(str):
    """A cell that was a list, and remembers its items, which may themselves hold commas."""

    items: tuple[str, ...] = ()
    problem = ""  # the error to give if it is read as a single label

    @classmethod
    def of(cls, items: Iterable[str], problem: str = "") -> "ListCell":
        cell = cls(", ".join(items := tuple(items)))
        cell.items, cell.problem = items, problem
        return cell


class LazyCells(Sequence[str]):
    """Reads like a list of cells, but makes their strings only if someone asks for them."""

    def __eq__(self, other: object) -> bool:
        return self._cells == other

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._cells,)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> Sequence[str]:
        if isinstance(index, slice) and index.step is None:
            return self._part(index)
        return self._cells[index]

    def take(self, rows: Indices) -> Sequence[str]:
        return take_cells(self._cells, rows)

    @abstractmethod
    def floats(self) -> Floats:
        """A new array of the cells that parse as plain numbers, with NaN for the others."""

    @abstractmethod
    def _part(self, index: slice) -> "LazyCells": ...

    @abstractmethod
    def _strings(self) -> list[str]: ...

    @lazy
    def _cells(self) -> list[str]:
        return self._strings()


class NumberCells(LazyCells):
    """A column of numbers, with NaN for a blank."""

    def __init__(self, numbers: NDArray[Any]) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def floats(self) -> Floats:
        return self._numbers.astype(np.float64)

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberCells, (self._numbers,)

    def take(self, rows: Indices) -> "NumberCells":
        return NumberCells(self._numbers[rows])

    def _part(self, index: slice) -> "NumberCells":
        return NumberCells(self._numbers[index])

    def _strings(self) -> list[str]:
        return list(map(as_cell, self._numbers.tolist()))


class Numbered(Sequence[str]):
    """`path:N` for a run of records, written only when asked for."""

    def __init__(self, path: str, numbers: range) -> None:
        self._prefix, self._numbers = f"{path}:", numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        prefix = self._prefix
        return iter([f"{prefix}{number}" for number in self._numbers])

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Numbered": ...
    def __getitem__(self, index: int | slice) -> "str | Numbered":
        if isinstance(index, slice):
            return Numbered(self._prefix[:-1], self._numbers[index])
        return f"{self._prefix}{self._numbers[index]}"


def take_cells(cells: Sequence[str], rows: Indices) -> Sequence[str]:
    """The cells in these rows, without making strings of the rest."""
    return cells.take(rows) if isinstance(cells, LazyCells) else [cells[r] for r in rows.tolist()]


def join_cells(parts: Sequence[Sequence[str]]) -> Sequence[str]:
    """The parts end to end."""
    numbers = [part._numbers for part in parts if isinstance(part, NumberCells)]
    if len(numbers) == len(parts):
        return NumberCells(np.concatenate(numbers))
    return list(chain.from_iterable(parts))


def as_cells(values: list[Any]) -> list[str]:
    if set(map(type, values)) <= {str, type(None)}:
        return [value or "" for value in values]
    return list(map(as_cell, values))


def as_cell(value: object) -> str:
    """A typed value from JSON, a workbook or a DataFrame, as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets keep the rating 5 as 5.0, and so does pandas in a column with blanks.
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list | tuple):
        return ListCell.of(map(as_cell, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {as_cell(inner)}" for name, inner in value.items())
    return str(value)
