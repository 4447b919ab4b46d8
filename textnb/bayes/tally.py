"""Counts by feature and label, holding only those that aren't zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys, run_lengths, run_starts, sums_at
from textnb.bayes.distribution import Targets, renumbered, take_labels
from textnb.bayes.features import CLEAR, CLEAR_BITS, KIND_BITS, MAX_LABELS, Features
from textnb.bayes.finder import Finder
from textnb.bayes.histogram import without
from textnb.parallel import in_threads

_PIECE = 1 << 17  # cells merged at a time: they fit in a core's cache
_LARGE_PIECE = 1 << 20  # cells totalled at a time, which bounds the memory that takes
_KIND_AND_LABEL = np.uint64((1 << (KIND_BITS + CLEAR_BITS)) - 1)


@dataclass(slots=True)
class Cells:
    """Some features' counts. A cell is one feature under one label; a feature's lie together."""

    keys: Keys  # of the features
    owners: Indices  # each cell's feature
    labels: Indices
    counts: Floats
    n_labels: int


@dataclass(frozen=True)
class Tally:
    cells: Keys  # sorted; a feature's key with a label in its clear bits
    counts: NDArray[Any]  # in the smallest type that holds them: widen before any arithmetic
    totals: Floats  # [kind, label]
    size: int  # distinct features

    def __post_init__(self) -> None:
        if self.cells.dtype != np.uint64 or (len(self.cells),) != self.counts.shape:
            raise ValueError("a tally needs one 64-bit cell for each count")

    @classmethod
    def empty(cls, kinds: int = 1) -> "Tally":
        return cls(np.empty(0, np.uint64), np.empty(0), np.empty((kinds, 0)), 0)

    def holding(self, cells: Keys, counts: Floats, n_labels: int | None = None) -> "Tally":
        """A tally of these cells, with as many kinds and, unless given, labels."""
        kinds, width = len(self.totals), n_labels or self.totals.shape[1]
        totals = np.zeros((kinds, width))
        for start in range(0, len(cells), _LARGE_PIECE):
            piece = slice(start, start + _LARGE_PIECE)
            places = (cells[piece] & _KIND_AND_LABEL).view(np.int64)
            sums = sums_at(places, counts[piece], kinds * MAX_LABELS)
            totals += sums.reshape(kinds, -1)[:, :width]
        return Tally(cells, _narrowed(counts), totals, _features_in(cells))

    def gather(self, features: Features, targets: Targets) -> "Tally":
        width = targets.n_labels
        return self.holding(*summed(*features.cells(targets), width), width)

    def plus(self, others: Sequence["Tally"]) -> "Tally":
        parts = [self, *others]
        largest = max(parts, key=lambda part: len(part.cells))
        most = sum(len(part.cells) for part in parts)
        limits = largest._limits(most // _PIECE)

        def merge(spans: tuple[slice, ...]) -> tuple[Keys, NDArray[Any], int]:
            slices = list(zip(parts, spans, strict=True))
            cells = np.concatenate([part.cells[span] for part, span in slices])
            counts = np.concatenate([part.counts[span] for part, span in slices])
            cells, sums = summed(cells, counts, self.totals.shape[1])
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
        return Tally(cells, np.concatenate(counts), totals, size)

    def spans(self) -> list[slice]:
        """The cells in pieces that fit in a core's cache, each of whole features."""
        return self._cut(self._limits(len(self.cells) // _PIECE))

    def _limits(self, count: int) -> Keys:
        return self.cells[:: len(self.cells) // (count + 1) + 1][1:] & ~CLEAR

    def _cut(self, limits: Keys) -> list[slice]:
        return [slice(*span) for span in pairwise([0, *self.cells.searchsorted(limits), None])]

    def minus(self, other: "Tally") -> "Tally":
        places = self.cells.searchsorted(other.cells)
        held = (places < len(self.cells)).nonzero()[0]
        held = held[self.cells[places[held]] == other.cells[held]]  # a trimmed one may not be
        rests = _narrowed(without(self.counts[places[held]].astype(np.float64), other.counts[held]))
        counts = self.counts.astype(np.result_type(self.counts, rests))
        counts[places[held]] = rests
        return replace(self, counts=counts).only(counts > 0)

    def only(self, is_kept: Flags) -> "Tally":
        return self.holding(self.cells[is_kept], self.counts[is_kept])

    def relabelled(self, old: Indices) -> "Tally":
        cells, labels = self.cells, np.arange(self.totals.shape[1])
        new = renumbered(labels, old, len(labels)).clip(0).astype(np.uint64)
        if (new != labels).any():
            cells = (cells & ~CLEAR) | new.take(labels_of(cells))
        return Tally(cells, self.counts, take_labels(self.totals, old), self.size)

    def by_feature(self) -> tuple[Keys, Floats, Indices]:
        """Each feature's key, its count over all labels, and its number of cells."""
        keys = self.cells & ~CLEAR
        starts = run_starts(keys)
        totals = np.add.reduceat(self.counts, starts, dtype=np.float64)
        return keys[starts], totals, run_lengths(starts, len(keys))

    def cells_of(self, keys: Keys) -> Cells:
        positions, owners = self.find(keys)
        labels, counts = labels_of(self.cells.take(positions)), self.counts.take(positions)
        return Cells(keys, owners, labels, counts.astype(np.float64), self.totals.shape[1])

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of these keys' cells, and which key each belongs to. Sorted is faster."""
        return self.finder.find(keys)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.cells, self.totals.shape[1])


def labels_of(cells: Keys) -> Indices:
    return (cells & CLEAR).view(np.int64)


def summed(cells: Keys, counts: NDArray[Any] | None, n_labels: int) -> tuple[Keys, NDArray[Any]]:
    """The distinct cells in order, each with the sum of its counts (ones if None)."""
    if not (cells[1:] >= cells[:-1]).all():
        if counts is not None:
            return _sorted_and_summed(cells, counts, n_labels)
        cells = np.sort(cells)
    starts = run_starts(cells)
    sums = run_lengths(starts, len(cells)) if counts is None else _run_totals(counts, starts)
    return cells.take(starts), sums


def _run_totals(counts: NDArray[Any], starts: Indices) -> NDArray[Any]:
    return (
        counts if len(starts) == len(counts) else np.add.reduceat(counts, starts, dtype=np.float64)
    )


def _sorted_and_summed(cells: Keys, counts: NDArray[Any], n_labels: int) -> tuple[Keys, Floats]:
    """Each count rides in the clear bits that the label leaves free, since `sort` is several
    times as fast as `argsort`. What doesn't fit there is added afterwards."""
    room = CLEAR_BITS - (n_labels - 1).bit_length()
    most = np.uint64((1 << room) - 1)
    riders = counts.clip(0, most).astype(np.uint64)
    left_behind = (riders != counts).nonzero()[0]
    packed = (cells & CLEAR) * most
    packed += cells
    packed += riders
    packed.sort()
    running = np.zeros(len(packed) + 1, np.uint64)
    np.cumsum(packed & most, out=running[1:])
    packed &= ~most
    starts = run_starts(packed)
    sums = np.diff(running.take(starts), append=running[-1]).astype(np.float64)
    packed = packed.take(starts)
    packed -= ((packed & CLEAR) >> np.uint64(room)) * most
    rests = counts.take(left_behind).astype(np.float64) - riders.take(left_behind)
    np.add.at(sums, packed.searchsorted(cells.take(left_behind)), rests)
    return packed, sums


def _features_in(cells: Keys) -> int:
    return int(np.count_nonzero((cells[1:] ^ cells[:-1]) > CLEAR)) + bool(len(cells))


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    if counts.min(initial=0) < 0 or (largest := counts.max(initial=0)) >= 2**32:
        return counts
    narrow = counts.astype(np.min_scalar_type(int(largest)))
    return narrow if (narrow == counts).all() else counts
