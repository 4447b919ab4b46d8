"""Typed values from JSON, workbooks, Parquet and DataFrames, as the cells a CSV file would hold."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from numpy.typing import NDArray


class NumberCells(Sequence[str]):
    """A column that came as numbers. They are written out only if someone reads the cells."""

    def __init__(self, numbers: "NDArray[Any]") -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __eq__(self, other: object) -> bool:
        return self._cells == other

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> Sequence[str]:
        is_run = isinstance(index, slice) and index.step is None
        return NumberCells(self.numbers[index]) if is_run else self._cells[index]

    @cached_property
    def _cells(self) -> list[str]:
        return list(map(as_cell, self.numbers.tolist()))


def as_cell(value: object) -> str:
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
        return ", ".join(map(as_cell, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {as_cell(inner)}" for name, inner in value.items())
    return str(value)
