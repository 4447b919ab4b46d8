"""Counts by feature and label, holding only those that aren't zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys, ranges, run_lengths, run_starts, sums_at
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Targets, renumbered, take_labels
from textnb.bayes.features import CLEAR, Features, kinds_of, label_table
from textnb.parallel import in_threads

_PIECE = 1 << 17  # cells merged at a time: they fit in a core's cache
_FEW_KEYS = 20_000  # fewer than this are looked up faster than a directory is built
KEYS_AT_ONCE = 1 << 15  # the cells that these touch stay in cache from step to step
_STEPS = 4  # steps forward from the directory before binary search takes the stragglers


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
        places = kinds_of(cells) * width + labels_of(cells)
        totals = sums_at(places, counts, kinds * width).reshape(kinds, width)
        size = int(np.count_nonzero((cells[1:] ^ cells[:-1]) > CLEAR)) + bool(len(cells))
        return Tally(cells, _narrowed(counts), totals, size)

    def gather(self, features: Features, targets: Targets) -> "Tally":
        weights = np.ones(features.records) if targets.weights is None else targets.weights
        rows, width = features.records * features.strands, targets.n_labels
        labels, weights = targets.labels.repeat(features.strands), weights.repeat(features.strands)
        matrix, members = (
            features.matrix,
            label_table(np.arange(rows), labels, weights, (rows, width)),
        )
        is_ours = isinstance(matrix, Compressed)
        sums = matrix.transposed_times(members) if is_ours else matrix.T @ members
        if isinstance(sums, np.ndarray):
            sums = sums.ravel()
            places = (sums != 0).nonzero()[0]
            counts, columns = sums.take(places), places // width
            labels = places - columns * width
        else:
            sums = sums.tocsr().sorted_indices().tocoo()
            counts, columns, labels = sums.data, sums.row, sums.col.astype(np.intp)
        return self.holding(features.keys.take(columns) | labels.view(np.uint64), counts, width)

    def plus(self, others: Sequence["Tally"]) -> "Tally":
        parts = [self, *others]
        largest = max(parts, key=lambda part: len(part.cells)).cells
        pieces = sum(len(part.cells) for part in parts) // _PIECE
        limits = largest[:: len(largest) // (pieces + 1) + 1][1:] & ~CLEAR
        cuts = [list(pairwise([0, *part.cells.searchsorted(limits), None])) for part in parts]

        def merge(spans: tuple[tuple[int, int | None], ...]) -> Tally:
            slices = [(part, slice(*span)) for part, span in zip(parts, spans, strict=True)]
            cells = np.concatenate([part.cells[span] for part, span in slices])
            counts = np.concatenate([part.counts[span] for part, span in slices])
            return self.holding(*summed(cells, counts))

        merged = list(in_threads(merge, zip(*cuts, strict=True)))
        return Tally(
            np.concatenate([piece.cells for piece in merged]),
            np.concatenate([piece.counts for piece in merged]),
            np.sum([piece.totals for piece in merged], axis=0),
            sum(piece.size for piece in merged),
        )

    def minus(self, other: "Tally") -> "Tally":
        negative = Tally(other.cells, -other.counts.astype(np.float64), -other.totals, other.size)
        rest = self.plus([negative])
        return rest.only(rest.counts > 1e-9)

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

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of these sorted keys' cells, and which key each belongs to."""
        enough = _FEW_KEYS // 10 if "_directory" in vars(self) else _FEW_KEYS
        if len(keys) < enough or not len(self.cells):
            firsts = self.cells.searchsorted(keys)
            return ranges(firsts, self.cells.searchsorted(keys | CLEAR, "right") - firsts)
        starts = range(0, len(keys), KEYS_AT_ONCE)
        found = [self._find_many(keys[start : start + KEYS_AT_ONCE], start) for start in starts]
        positions, owners = zip(*found, strict=True)
        return np.concatenate(positions), np.concatenate(owners)

    def _find_many(self, keys: Keys, first_number: int) -> tuple[Indices, Indices]:
        shift, directory = self._directory
        buckets = (keys >> shift).view(np.int64)
        firsts = self._advance(directory.take(buckets).astype(np.intp), keys, _STEPS)
        hits = ((self.cells.take(firsts, mode="clip") ^ keys) <= CLEAR).nonzero()[0]
        firsts = firsts.take(hits)
        ends = self._advance(firsts + 1, keys.take(hits) + CLEAR + np.uint64(1), 1)
        positions, owners = ranges(firsts, ends - firsts)
        return positions, hits.take(owners) + first_number

    @cached_property
    def _directory(self) -> tuple[np.uint64, NDArray[np.uint32]]:
        """Where the cells with each run of leading bits start. Hashes spread evenly over them."""
        bits = max(len(self.cells).bit_length() - 1, 1)
        shift, directory = np.uint64(64 - bits), np.zeros((1 << bits) + 1, np.uint32)
        for start in range(0, len(self.cells), _PIECE):
            buckets = (self.cells[start : start + _PIECE] >> shift).view(np.int64)
            sizes = np.bincount(buckets - buckets[0]).astype(np.uint32)
            directory[buckets[0] + 1 : buckets[-1] + 2] += sizes
        return shift, directory.cumsum(out=directory)

    def _advance(self, positions: Indices, limits: Keys, steps: int) -> Indices:
        """Move each position to the first cell that isn't below its limit; most are close."""
        for _ in range(steps):
            positions += self.cells.take(positions, mode="clip") < limits
        behind = (self.cells.take(positions, mode="clip") < limits).nonzero()[0]
        positions[behind] = self.cells.searchsorted(limits.take(behind))
        return positions


def labels_of(cells: Keys) -> Indices:
    return (cells & CLEAR).view(np.int64)


def summed(cells: Keys, counts: Floats) -> tuple[Keys, Floats]:
    """The distinct cells in order, each with the sum of its counts."""
    order = cells.argsort()
    cells = cells.take(order)
    starts = run_starts(cells)
    runs = np.zeros(len(cells), np.intp)
    runs[starts[1:]] = 1
    return cells.take(starts), sums_at(runs.cumsum(), counts.take(order))


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    if counts.min(initial=0) < 0 or (largest := counts.max(initial=0)) >= 2**32:
        return counts
    narrow = counts.astype(np.min_scalar_type(int(largest)))
    return narrow if (narrow == counts).all() else counts
