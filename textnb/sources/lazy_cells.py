"""Columns that hold numbers or bytes, and make strings of them only on demand."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats
from textnb.parallel import lazy
from textnb.sources.cells import as_cell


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

    @abstractmethod
    def floats(self) -> Floats:
        """A new array of the numbers that need no strings; NaN for the other cells."""

    @abstractmethod
    def _part(self, index: slice) -> "LazyCells": ...

    @abstractmethod
    def _spelled_out(self) -> list[str]: ...

    @lazy
    def _cells(self) -> list[str]:
        return self._spelled_out()


class NumberCells(LazyCells):
    """A column that came as numbers."""

    def __init__(self, numbers: NDArray[Any]) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def floats(self) -> Floats:
        return self._numbers.astype(np.float64)

    def _part(self, index: slice) -> "NumberCells":
        return NumberCells(self._numbers[index])

    def _spelled_out(self) -> list[str]:
        return list(map(as_cell, self._numbers.tolist()))
