"""Looking keys up among a tally's sorted cells."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Indices, Keys, ranges
from textnb.bayes.features import CLEAR

_FEW_CELLS = 1 << 14  # these stay in cache, where binary search is quick
_CELLS_PER_SEARCH = 256  # a directory of so many costs about as much as one binary search
_CROWD = 32  # features in a bucket: hashes never come near it, and numbered keys are far beyond
_AT_ONCE = 1 << 16  # what these keys touch stays in cache from step to step
_FEW_KEYS = 1000  # under this, the cost is in the number of steps
_STEPS = 2  # forward from the start of its bucket, which is enough for most keys
_WINDOW = np.arange(6)[:, None]


class Finder:
    """By binary search, until that has cost as much as a directory of the keys' leading bits."""

    def __init__(self, cells: Keys, n_labels: int) -> None:
        self._cells, self._n_labels, self._asked = cells, n_labels, 0
        self._bits = len(cells).bit_length() - 1

    def __reduce__(self) -> Any:
        return type(self), (self._cells, self._n_labels)

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of these keys' cells, and which key each belongs to."""
        if (directory := self._directory_for(keys)) is None:
            firsts = self._cells.searchsorted(keys)
            return ranges(firsts, self._cells.searchsorted(keys | CLEAR, "right") - firsts)
        found = []
        for start in range(0, len(keys), _AT_ONCE):
            buckets = self._buckets(part := keys[start : start + _AT_ONCE])
            firsts = directory.take(buckets).astype(np.intp)
            positions, owners = ranges(firsts, directory[1:].take(buckets) - firsts)
            hits = self._holds(positions, part.take(owners)).nonzero()[0]
            found.append((positions.take(hits), owners.take(hits) + start))
        positions, owners = map(np.concatenate, zip(*found, strict=True))
        return positions, owners

    def locate(self, keys: Keys) -> tuple[Indices, Flags]:
        """Where each key's cells start, or would, and whether it has any. Quicker than `find`."""
        if (directory := self._directory_for(keys)) is None:
            firsts = self._cells.searchsorted(keys)
            return firsts, self._holds(firsts, keys)
        firsts, is_known = np.empty(len(keys), np.intp), np.empty(len(keys), np.bool_)
        for start in range(0, len(keys), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            firsts[part] = directory.take(self._buckets(keys[part]))
            is_known[part] = self._holds(self._advance(firsts[part], keys[part]), keys[part])
        return firsts, is_known

    def _directory_for(self, keys: Keys) -> NDArray[np.uint32] | None:
        self._asked += len(keys)
        is_worthwhile = _FEW_CELLS <= len(self._cells) <= self._asked * _CELLS_PER_SEARCH
        return self._directory if is_worthwhile and len(keys) else None

    @cached_property
    def _directory(self) -> NDArray[np.uint32] | None:
        """Where each bucket's cells start; None if the keys aren't spread as hashes are."""
        directory = np.zeros((1 << self._bits) + 1, np.uint32)
        for start in range(0, len(self._cells), _AT_ONCE):
            buckets = self._buckets(self._cells[start : start + _AT_ONCE])
            sizes = np.bincount(buckets - buckets[0]).astype(np.uint32)
            directory[buckets[0] + 1 : buckets[-1] + 2] += sizes
        if directory.max() > min(_CROWD * self._n_labels, len(self._cells) // 4):
            return None
        return directory.cumsum(out=directory)

    def _buckets(self, keys: Keys) -> Indices:
        return (keys >> np.uint64(64 - self._bits)).view(np.int64)

    def _holds(self, positions: Indices, keys: Keys) -> Flags:
        return (self._cells.take(positions, mode="clip") ^ keys) <= CLEAR

    def _advance(self, positions: Indices, keys: Keys) -> Indices:
        """Move each position, in place, to the first cell that isn't below its key."""
        if len(keys) <= _FEW_KEYS:
            return self._leap(positions, keys)
        for _ in range(_STEPS):
            positions += self._cells.take(positions, mode="clip") < keys
        behind = (self._cells.take(positions, mode="clip") < keys).nonzero()[0]
        positions[behind] = self._leap(positions.take(behind) + 1, keys.take(behind))
        return positions

    def _leap(self, positions: Indices, keys: Keys) -> Indices:
        """Likewise, by one look at several cells each; binary search takes the stragglers."""
        is_below = self._cells.take(positions + _WINDOW, mode="clip") < keys
        positions += np.add.reduce(is_below, axis=0, dtype=np.uint8)
        if len(behind := is_below[-1].nonzero()[0]):
            positions[behind] = self._cells.searchsorted(keys.take(behind))
        return positions
