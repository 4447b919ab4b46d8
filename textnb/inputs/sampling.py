"""Random rows from the whole of a table, for choices that its first rows can't settle.

The first rows of a sorted file mislead. A small file or a pipe is read ahead, and its batches are
held until their turn. A large file is sampled where it lies. Of a long pipe only the start can be
held, so what was decided from that is checked again at its end.
"""

import csv
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, groupby, islice, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np

from textnb.arrays import Floats
from textnb.batch import Batch, columns_of
from textnb.errors import TextnbError, ignore
from textnb.files.walk import STDIN, stored_size
from textnb.inputs.options import ReadOptions
from textnb.inputs.paths import read
from textnb.tables.infer import OPENING_ROWS, SAMPLE_CELLS, are_row_numbers, find_column
from textnb.tables.totals import without_totals

T = TypeVar("T")

_SAMPLE_CELLS, _LEAST_ROWS = 250_000, 200  # a wide table's sample has fewer rows
_CELL_CHARACTERS = 1000
_HELD_CELL_CHARACTERS = 4  # what holding a cell costs at least
_WINDOWS, _WINDOW_BYTES = 200, 1 << 13
_OTHER_FILES = 16  # about as many are sampled to choose a new model's columns


class RowSample:
    """A table's first few rows, and a uniform sample of the rest, in order.

    Each row gets a random key, and those with the lowest keys are kept (reservoir sampling).
    """

    def __init__(self, first: Batch) -> None:
        self._size = min(SAMPLE_CELLS - 1, max(_LEAST_ROWS, _SAMPLE_CELLS // len(first.columns)))
        self._random = np.random.default_rng(0)
        self._first = replace(first, sources=(), columns={}, labels=())
        self._label = list(first.labels[:1])
        self._parts: list[tuple[Floats, Batch]] = []
        self._highest, self._waiting = 1.0, 0

    def add(self, batch: Batch) -> None:
        keys = self._random.random(len(batch))
        if not self._parts:
            keys[:OPENING_ROWS] = -1
        if len(keys) > self._size:
            self._highest = min(self._highest, np.partition(keys, self._size)[self._size])
        if len(rows := np.flatnonzero(keys < self._highest)):
            taken = Batch.of(batch.columns).take(rows).columns
            cut = {name: [c[:_CELL_CHARACTERS] for c in cells] for name, cells in taken.items()}
            self._parts.append((keys[rows], Batch.of(cut)))
            self._waiting += len(rows)
        if self._waiting > self._size:
            self._drop_highest_keys()

    def rows(self) -> Batch:
        self._drop_highest_keys()
        rows = self._parts[0][1]
        return replace(self._first, columns=rows.columns, labels=self._label * len(rows))

    def _drop_highest_keys(self) -> None:
        keys = np.concatenate([keys for keys, _ in self._parts])
        rows = np.sort(keys.argsort(kind="stable")[: self._size])
        self._parts = [(keys[rows], Batch.join([part for _, part in self._parts]).take(rows))]
        self._waiting = 0
        if len(rows) == self._size:
            self._highest = keys[rows].max()


class ReadAhead:
    """Passes batches on, and gives each table's `TableFormat.whole` a view of all its rows.

    The batches were read with `options` from `paths`, which start at `root` if relative. With no
    paths they are in memory already, so any number of them can be held.
    """

    def __init__(
        self, batches: Iterable[Batch], paths: Sequence[str], options: ReadOptions, root: str = ""
    ) -> None:
        self._batches, self._paths, self._options, self._root = iter(batches), paths, options, root
        self._room = options.limits.held_batches * options.limits.batch_characters
        self._held: deque[Batch] = deque()
        self._current: Batch | None = None
        self._rows: Batch | None = None  # the current table's sample
        self._unfinished: RowSample | None = None  # of a long pipe
        self._others: dict[tuple[str, ...], list[Batch]] = {}  # for the columns last asked about
        self._checks: list[Callable[[Batch], None]] = []

    def __iter__(self) -> Iterator[Batch]:
        while (batch := self._held.popleft() if self._held else self._next()) is not None:
            if self._current is None or batch.table is not self._current.table:
                self._finish_table()
            self._current = batch if batch.kind == "table" else None
            if batch.kind == "table" and batch.table.whole is None:
                batch.table.whole = self
            yield batch
        self._finish_table()

    def decide(self, batch: Batch, choose: Callable[[Batch], T], fix: str, all_files: bool) -> T:
        """As `Batch.decide`."""
        if self._current is None or batch.table is not self._current.table:
            return choose(batch)
        if self._rows is None:
            self._rows = self._sample(self._current)
        names = tuple(batch.columns)
        if all_files and names not in self._others:
            self._others = {names: self._other_tables(batch)}
        others = self._others[names] if all_files else []
        choice = choose(_pooled(self._rows, others))
        origin = batch.origin

        def check(rows: Batch) -> None:
            if choose(_pooled(rows, others)) != choice:
                raise TextnbError(
                    f"{origin}: its later rows are unlike the first, by which its columns were "
                    f"read, and a pipe can't be read twice; {fix}"
                )

        if self._unfinished:
            self._checks.append(check)
        return choice

    def _next(self) -> Batch | None:
        batch = next(self._batches, None)
        if self._unfinished and batch and self._current and batch.table is self._current.table:
            self._unfinished.add(batch)
        return batch

    def _finish_table(self) -> None:
        if self._unfinished:
            rows = self._unfinished.rows()
            for check in self._checks:
                check(rows)
        self._current, self._rows, self._unfinished, self._checks = None, None, None, []

    def _sample(self, first: Batch) -> Batch:
        file = self._file(first.origin)
        is_large = file is not None and file.stat().st_size > self._room
        is_whole = not is_large and self._hold(first)
        held = [batch for batch in self._held if batch.table is first.table]
        if is_whole and not held:
            return first
        sample = RowSample(first)
        if is_whole or (again := self._read_again(first.origin)) is None:
            batches: Iterable[Batch] = [first, *held]
            self._unfinished = None if is_whole else sample
        else:
            batches = (_windows(first, file) if file and is_large else []) or again
        for batch in batches:
            sample.add(batch)
        return sample.rows()

    def _other_tables(self, first: Batch) -> list[Batch]:
        """Rows from the start of other files that have the same columns, spelt as `first` does."""
        paths = [path for path in self._paths if path != first.origin and path != STDIN]
        paths = [os.path.join(self._root, path) for path in paths]  # noqa: PTH118
        paths = [path for path in paths if os.path.isfile(path) or os.path.isdir(path)]  # noqa: PTH112, PTH113
        own, tables = os.path.join(self._root, first.origin), []  # noqa: PTH118
        for path in paths[:: len(paths) // _OTHER_FILES + 1]:
            with suppress(TextnbError):  # it is reported when that file's turn comes
                for batch in _table_starts(path, self._options, _OTHER_FILES // len(paths) + 1):
                    names = {name: find_column(batch, name) or "" for name in first.columns}
                    if batch.origin != own and all(names.values()):
                        columns = {name: batch.columns[names[name]] for name in names}
                        tables.append(Batch.of(columns))
        return tables

    def _hold(self, first: Batch) -> bool:
        """Read ahead while there is room, and say whether that reached the table's end."""
        room = self._room
        while room > 0 or not self._paths:
            if (batch := self._next()) is None:
                return True
            self._held.append(batch)
            if batch.table is not first.table:
                return True
            cells = len(batch) * len(batch.columns)
            room -= max(self._options.limits.batch_characters, cells * _HELD_CELL_CHARACTERS)
        return False

    def _file(self, origin: str) -> Path | None:
        """The table's own file, unless it comes from a pipe, an archive or memory."""
        file = Path(self._root, origin)
        return file if self._paths and origin != STDIN and os.path.isfile(file) else None  # noqa: PTH113 (never raises)

    def _read_again(self, origin: str) -> Iterator[Batch] | None:
        """The table's batches afresh, with no notices; None if it comes from a pipe."""
        paths = [origin] if self._file(origin) else list(filter(origin.startswith, self._paths))
        origin, *paths = (os.path.join(self._root, path) for path in (origin, *paths))  # noqa: PTH118
        if not paths or None in map(stored_size, paths):
            return None
        batches = without_totals(read(paths, self._options), ignore)
        batches = dropwhile(lambda batch: batch.origin != origin, batches)
        return takewhile(lambda batch: batch.origin == origin, batches)


def _table_starts(path: str, options: ReadOptions, most: int) -> Iterator[Batch]:
    """The first batch of each of an INPUT's first tables."""
    stored = takewhile(lambda batch: batch.kind == "table", read([path], options))
    batches = islice(without_totals(stored, ignore), _OTHER_FILES * most)
    for _, table in islice(groupby(batches, lambda batch: batch.origin), most):
        yield (batch := next(table))
        if batch.origin == path:
            return


def _pooled(rows: Batch, others: Sequence[Batch]) -> Batch:
    """A sample of a table's sample and of rows from other files."""
    if not others:
        return rows
    sample = RowSample(rows)
    for batch in (rows, *others):
        sample.add(batch)
    pooled = sample.rows()
    # Row numbers start again in each file, and would then pass for measurements.
    counted = [name for name, cells in rows.columns.items() if are_row_numbers(cells)]
    numbers = list(map(str, range(len(pooled))))
    return replace(pooled, columns={**pooled.columns, **dict.fromkeys(counted, numbers)})


def _windows(first: Batch, path: Path) -> list[Batch]:
    """Rows from evenly spaced places in a plain CSV file, which spares reading all of it.

    Empty unless each line there is plainly a row: ASCII, with the table's number of cells.
    """
    if not first.is_delimited:
        return []
    rows = []
    line = sum(len(cells[:1][0]) + 1 for cells in first.columns.values())
    size, length = path.stat().st_size, max(_WINDOW_BYTES, 8 * line)
    with path.open("rb") as file:
        for start in np.linspace(0, max(size - length, 0), _WINDOWS)[1:].astype(int).tolist():
            file.seek(start)
            if not (window := file.read(length)).isascii() or b"\0" in window:
                return []
            # The last line of the file may be a total, and that of any other window is cut short.
            lines = window.decode().splitlines()[1:-1][-SAMPLE_CELLS // _WINDOWS :]
            try:
                found = list(csv.reader(lines, delimiter=first.table.separator, strict=True))
            except csv.Error:
                return []
            if set(map(len, found)) != {len(first.columns)}:
                return []
            rows += found
    opening = {name: cells[:OPENING_ROWS] for name, cells in first.columns.items()}
    spread = columns_of(first.columns, rows)
    return [Batch.of(opening), Batch.of(spread)]
