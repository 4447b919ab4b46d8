"""A sparse [feature, label] table of counts, stored as one sorted array of 64-bit cells.

A cell is a feature's key with a label in its clear bits; see `sparse`. So merging tables is merging
sorted arrays, and looking a feature up is a search.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import (
    Flags,
    Floats,
    Indices,
    Keys,
    ranges,
    run_lengths,
    run_starts,
    search_keys,
    sums_at,
)
from textnb.bayes.categorical import without
from textnb.bayes.distribution import Targets, renumbered, take_labels
from textnb.bayes.sparse import CLEAR, CLEAR_BITS, KIND_BITS, MAX_LABELS, Features
from textnb.parallel import in_threads

_PIECE = 1 << 17  # cells merged at a time: they fit in a core's cache
_LARGE_PIECE = 1 << 20  # cells totalled at a time, which bounds the memory that takes
_KIND_AND_LABEL = np.uint64((1 << (KIND_BITS + CLEAR_BITS)) - 1)

_FEW_CELLS = 1 << 14  # these stay in cache, where binary search is quick
_CELLS_PER_SEARCH = 256  # indexing this many cells costs about as much as one binary search
_MAX_BUCKET = 32  # features in a bucket: hashed keys stay far below, numbered ones far above
_AT_ONCE = 1 << 16  # keys looked up at a time, so that their arrays stay in cache
_FEW_KEYS = 1000  # with fewer, the number of NumPy calls matters more than their size
_STEPS = 2  # forward from the start of its bucket, which is enough for most keys
_WINDOW = np.arange(6)[:, None]


@dataclass(slots=True)
class Cells:
    """Some features' counts. A cell is one feature under one label; a feature's lie together."""

    keys: Keys  # of the features
    owners: Indices  # each cell's feature, as an index into `keys`
    labels: Indices
    counts: Floats
    n_labels: int


@dataclass(frozen=True)
class CountTable:
    cells: Keys  # sorted; a feature's key with a label in its clear bits
    counts: NDArray[Any]  # in the smallest type that holds them: widen before any arithmetic
    totals: Floats  # [kind, label]
    size: int  # distinct features

    def __post_init__(self) -> None:
        if self.cells.dtype != np.uint64 or (len(self.cells),) != self.counts.shape:
            raise ValueError("a count table needs one 64-bit cell for each count")

    @classmethod
    def empty(cls, kinds: int = 1) -> "CountTable":
        return cls(np.empty(0, np.uint64), np.empty(0), np.empty((kinds, 0)), 0)

    def holding(self, cells: Keys, counts: Floats, n_labels: int | None = None) -> "CountTable":
        """A table of these cells, with as many kinds and, unless given, labels as this one."""
        kinds, width = len(self.totals), n_labels or self.totals.shape[1]
        totals = np.zeros((kinds, width))
        for start in range(0, len(cells), _LARGE_PIECE):
            piece = slice(start, start + _LARGE_PIECE)
            places = (cells[piece] & _KIND_AND_LABEL).view(np.int64)
            sums = sums_at(places, counts[piece], kinds * MAX_LABELS)
            totals += sums.reshape(kinds, -1)[:, :width]
        return CountTable(cells, _narrowed(counts), totals, _features_in(cells))

    def count(self, features: Features, targets: Targets) -> "CountTable":
        width = targets.n_labels
        return self.holding(*summed(*features.cells(targets)), width)

    def merge(self, others: Sequence["CountTable"]) -> "CountTable":
        parts = [self, *others]
        largest = max(parts, key=lambda part: len(part.cells))
        most = sum(len(part.cells) for part in parts)
        limits = largest._limits(most // _PIECE)

        def merge(spans: tuple[slice, ...]) -> tuple[Keys, NDArray[Any], int]:
            slices = list(zip(parts, spans, strict=True))
            cells = np.concatenate([part.cells[span] for part, span in slices])
            counts = np.concatenate([part.counts[span] for part, span in slices])
            cells, sums = summed(cells, counts)
            return cells, _narrowed(sums), _features_in(cells)

        # Memory that is never written costs nothing, and each piece can go as soon as it is in.
        pieces = in_threads(merge, zip(*(part._cut(limits) for part in parts), strict=True))
        cells, counts, end, size = np.empty(most, np.uint64), [], 0, 0
        for piece, sums, features in pieces:
            cells[end : end + len(piece)] = piece
            counts.append(sums)
            end, size = end + len(piece), size + features
        cells.resize(end, refcheck=False)
        totals = np.sum([part.totals for part in parts], axis=0)
        return CountTable(cells, np.concatenate(counts), totals, size)

    def spans(self) -> list[slice]:
        """The cells in pieces that fit in a core's cache, each of whole features."""
        return self._cut(self._limits(len(self.cells) // _PIECE))

    def _limits(self, count: int) -> Keys:
        """Keys that cut the cells into about `count + 1` equal pieces."""
        return self.cells[:: len(self.cells) // (count + 1) + 1][1:] & ~CLEAR

    def _cut(self, limits: Keys) -> list[slice]:
        return [slice(*span) for span in pairwise([0, *self.cells.searchsorted(limits), None])]

    def subtract(self, other: "CountTable") -> "CountTable":
        places, held = search_keys(self.cells, other.cells)  # a trimmed one may not be held
        rests = _narrowed(without(self.counts[places[held]].astype(np.float64), other.counts[held]))
        counts = self.counts.astype(np.result_type(self.counts, rests))
        counts[places[held]] = rests
        return replace(self, counts=counts).only(counts > 0)

    def only(self, is_kept: Flags) -> "CountTable":
        return self.holding(self.cells[is_kept], self.counts[is_kept])

    def relabelled(self, old: Indices) -> "CountTable":
        cells, labels = self.cells, np.arange(self.totals.shape[1])
        new = renumbered(labels, old, len(labels)).clip(0).astype(np.uint64)
        if (new != labels).any():
            cells = (cells & ~CLEAR) | new.take(labels_of(cells))
        return CountTable(cells, self.counts, take_labels(self.totals, old), self.size)

    def by_feature(self, span: slice = slice(None)) -> tuple[Keys, Floats, Indices]:
        """Each feature's key, its count over all labels, and its number of cells."""
        keys = self.cells[span] & ~CLEAR
        starts = run_starts(keys)
        totals = np.add.reduceat(self.counts[span], starts, dtype=np.float64)
        return keys[starts], totals, run_lengths(starts, len(keys))

    def cells_of(self, keys: Keys) -> Cells:
        positions, owners = self.find(keys)
        labels, counts = labels_of(self.cells.take(positions)), self.counts.take(positions)
        return Cells(keys, owners, labels, counts.astype(np.float64), self.totals.shape[1])

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of these keys' cells, and which key each belongs to. Sorted is faster."""
        return self.key_index.find(keys)

    @cached_property
    def key_index(self) -> "KeyIndex":
        return KeyIndex(self.cells, self.totals.shape[1])


def labels_of(cells: Keys) -> Indices:
    return (cells & CLEAR).view(np.int64)


def summed(cells: Keys, counts: NDArray[Any] | None) -> tuple[Keys, NDArray[Any]]:
    """The distinct cells in order, each with the sum of its counts (ones if None)."""
    if not (cells[1:] >= cells[:-1]).all():
        if counts is None:
            cells = np.sort(cells)
        else:
            order = cells.argsort(kind="stable")  # quick on sorted runs, as when tables merge
            cells, counts = cells.take(order), counts.take(order)
    starts = run_starts(cells)
    if counts is None:
        return cells.take(starts), run_lengths(starts, len(cells))
    if len(starts) == len(cells):
        return cells, counts
    return cells.take(starts), np.add.reduceat(counts, starts, dtype=np.float64)


def _features_in(cells: Keys) -> int:
    return int(np.count_nonzero((cells[1:] ^ cells[:-1]) > CLEAR)) + bool(len(cells))


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    """The counts in the smallest unsigned type that holds them exactly, if there is one."""
    if counts.min(initial=0) < 0 or (largest := counts.max(initial=0)) >= 2**32:
        return counts
    narrow = counts.astype(np.min_scalar_type(int(largest)))
    return narrow if (narrow == counts).all() else counts


class KeyIndex:
    """Finds keys among sorted cells: by binary search at first, and then through a directory.

    The directory gives the first cell for each value of a key's leading bits, its bucket. It is
    built once the searches so far have cost as much as building it.
    """

    def __init__(self, cells: Keys, n_labels: int) -> None:
        self._cells, self._n_labels, self._keys_seen = cells, n_labels, 0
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
        if not len(self._cells):  # as in a model of keywords alone
            return np.zeros(len(keys), np.intp), np.zeros(len(keys), np.bool_)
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
        self._keys_seen += len(keys)
        is_worthwhile = _FEW_CELLS <= len(self._cells) <= self._keys_seen * _CELLS_PER_SEARCH
        return self._directory if is_worthwhile and len(keys) else None

    @cached_property
    def _directory(self) -> NDArray[np.uint32] | None:
        """Where each bucket's cells start; None if the keys aren't spread as hashes are."""
        directory = np.zeros((1 << self._bits) + 1, np.uint32)
        for start in range(0, len(self._cells), _AT_ONCE):
            buckets = self._buckets(self._cells[start : start + _AT_ONCE])
            sizes = np.bincount(buckets - buckets[0]).astype(np.uint32)
            directory[buckets[0] + 1 : buckets[-1] + 2] += sizes
        if directory.max() > min(_MAX_BUCKET * self._n_labels, len(self._cells) // 4):
            return None
        return directory.cumsum(out=directory)

    def _buckets(self, keys: Keys) -> Indices:
        return (keys >> np.uint64(64 - self._bits)).view(np.int64)

    def _holds(self, positions: Indices, keys: Keys) -> Flags:
        return (self._cells.take(positions, mode="clip") ^ keys) <= CLEAR

    def _advance(self, positions: Indices, keys: Keys) -> Indices:
        """Move each position, in place, to the first cell that isn't below its key."""
        if len(keys) <= _FEW_KEYS:
            return self._scan_window(positions, keys)
        for _ in range(_STEPS):
            positions += self._cells.take(positions, mode="clip") < keys
        behind = (self._cells.take(positions, mode="clip") < keys).nonzero()[0]
        positions[behind] = self._scan_window(positions.take(behind) + 1, keys.take(behind))
        return positions

    def _scan_window(self, positions: Indices, keys: Keys) -> Indices:
        """As `_advance`, by comparing a window of cells at once; binary search does the rest."""
        is_below = self._cells.take(positions + _WINDOW, mode="clip") < keys
        positions += np.add.reduce(is_below, axis=0, dtype=np.uint8)
        if len(behind := is_below[-1].nonzero()[0]):
            positions[behind] = self._cells.searchsorted(keys.take(behind))
        return positions
