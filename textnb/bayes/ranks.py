"""Where a number stands among each label's numbers, which no outlier or skew can distort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textnb.arrays import Floats, Indices, run_numbers, run_starts, sums_at
from textnb.bayes.distribution import Targets
from textnb.bayes.histogram import Histogram, sorted_with_order, without

# Bins are equal steps of the logarithm, so they need no knowledge of the column, and a change of
# unit moves them all alike. The phase keeps round numbers away from their edges.
_BINS_A_DECADE = 4096
_PHASE = 0.381966
_DECADES = 330  # on either side of 1: beyond any float
ZERO_BIN = 2 * _DECADES * _BINS_A_DECADE
_COLUMN_BINS = 2 * ZERO_BIN
_MOST_BINS = 1024  # in use; this bounds a column's size, and is finer than any window of neighbours


def bins_of(values: Floats) -> Indices:
    """Bins in the order of the values; -1 for a missing one."""
    with np.errstate(divide="ignore"):
        decades = np.maximum(np.log10(np.abs(values)), -_DECADES)
    steps = np.floor(decades * _BINS_A_DECADE + _PHASE) + _DECADES * _BINS_A_DECADE
    return np.where(np.isfinite(values), ZERO_BIN + np.copysign(steps, values), -1).astype(np.intp)


@dataclass(frozen=True, kw_only=True)
class Ranks(Histogram):
    doublings: int = 0  # of the bins' width: they are those of `bins_of`, shifted right so far

    @classmethod
    def of(cls, values: Floats, targets: Targets) -> list[Self]:
        """Of each column of [column, record] values, all counted in one pass."""
        firsts, bins = np.arange(len(values) + 1) * _COLUMN_BINS, bins_of(values)
        bins = np.where(bins < 0, -1, bins + firsts[:-1, None])
        weights = None if targets.weights is None else np.tile(targets.weights, len(values))
        labels = np.tile(targets.labels, len(values))
        whole = cls().counting(bins.ravel(), Targets(labels, targets.n_labels, weights))
        cuts = whole.bins.searchsorted(firsts[1:-1])
        parts = (np.split(a, cuts) for a in (whole.bins % _COLUMN_BINS, whole.labels, whole.counts))
        return [
            cls(bins=bins, labels=labels, counts=counts, n_labels=targets.n_labels)
            for bins, labels, counts in zip(*parts, strict=True)
        ]

    def summing(self, parts: Sequence[Self]) -> Self:
        """In the narrowest bins of which few enough are used, so the order doesn't matter."""
        doublings = max(part.doublings for part in parts)
        bins = np.concatenate([part.bins >> (doublings - part.doublings) for part in parts])
        bins.sort()
        # Neighbours stay apart until the highest bit in which they differ is shifted out.
        differences = bins[1:] ^ bins[:-1]
        if len(differences) >= _MOST_BINS:
            doublings += int(np.sort(differences)[-_MOST_BINS]).bit_length()
        widened = [replace(part, bins=part.bins >> (doublings - part.doublings)) for part in parts]
        return replace(super().summing(widened), doublings=doublings)


class Ladder:
    """The ranked examples of several columns, end to end, with a rung for each bin in use."""

    def __init__(self, columns: Sequence[Ranks]) -> None:
        n_labels, firsts = columns[0].n_labels, np.arange(len(columns) + 1) * _COLUMN_BINS
        self._doublings = np.array([[column.doublings] for column in columns])
        bins = np.concatenate([c.bins + first for c, first in zip(columns, firsts, strict=False)])
        starts = run_starts(bins.view(np.uint64))
        self._bins = np.append(bins[starts], firsts[-1])
        counts = np.zeros((n_labels, len(self._bins)))
        labels, rungs = np.concatenate([c.labels for c in columns]), run_numbers(starts, len(bins))
        counts[labels, rungs] = np.concatenate([column.counts for column in columns])

        self.running = np.zeros_like(counts)  # [label, rung]: the examples on lower rungs
        counts[:, :-1].cumsum(axis=1, out=self.running[:, 1:])
        self.heights = self.running.sum(axis=0)
        self._rungs = np.arange(len(self._bins), dtype=np.float64)
        self.feet = self._bins.searchsorted(firsts)  # each column's first rung, and the end
        owners = self._bins // _COLUMN_BINS
        ranks = self.heights + counts.sum(axis=0) / 2 - self.heights[self.feet][owners]
        self.totals = np.array([sums_at(owners, row) for row in counts])  # [label, column]
        self.rank_sums = np.array([sums_at(owners, row * ranks) for row in counts])

    def standing(
        self, columns: slice, values: Floats, own: Floats | None
    ) -> tuple["Standing", Indices]:
        """Of [column, record] values, and the place of each in it. `own` is [record, label]."""
        bins = bins_of(values) >> self._doublings[columns]
        bins += np.arange(columns.start, columns.stop)[:, None] * _COLUMN_BINS
        bins, order = sorted_with_order(bins.ravel())  # which are looked up much faster
        if own is None:  # then the records in one bin stand alike
            starts = run_starts(bins.view(np.uint64))
            bins, numbers, mine = bins[starts], run_numbers(starts, len(bins)), np.zeros((1, 1))
        else:
            numbers, mine = np.arange(len(bins)), own.T.take(order % len(own), axis=1)
        places = np.empty_like(order)
        places[order] = numbers
        foot, top = self.feet[columns.start], self.feet[columns.stop]
        lower = foot + self._bins[foot:top].searchsorted(bins)
        upper = lower + (self._bins.take(lower) == bins)
        standing = Standing(self, bins // _COLUMN_BINS, lower, upper, mine)
        return standing, places.reshape(values.shape)

    def below(self, heights: Floats) -> Floats:
        """[label, height]: each label's count among so many lowest examples, ties shared out."""
        steps = np.interp(heights, self.heights, self._rungs)
        rungs = steps.astype(np.intp)
        lower = self.running.take(rungs, axis=1)
        counts: Floats = self.running.take(rungs + 1, axis=1, mode="clip")
        counts -= lower
        counts *= steps - rungs
        counts += lower
        return counts


class Standing:
    """Records among the ranked examples. Tables are [label, record]."""

    def __init__(
        self, ladder: Ladder, columns: Indices, lower: Indices, upper: Indices, own: Floats
    ) -> None:
        """Each record's bin reaches from the rung `lower` to `upper`, the same if it is unused."""
        self._ladder, self.columns, self._own = ladder, columns, own
        self._lower, self._upper, self._top = lower, upper, ladder.feet.take(columns + 1)
        self._start, self._stop = ladder.heights.take(lower), ladder.heights.take(upper)
        self._floor = ladder.heights.take(ladder.feet.take(columns))
        self._ceiling = ladder.heights.take(self._top)
        self.totals = without(ladder.totals.take(columns, axis=1), own)
        self._total = self.totals.sum(axis=0).clip(1e-9)
        # As the examples grow, a window holds more of them but a smaller share.
        self._window = self._total**0.7
        self._ties = without(self._stop - self._start, own.sum(axis=0))

    def quantile(self) -> Floats:
        """The share of examples below each record, with half of its ties; never 0 or 1."""
        share: Floats = (self._start - self._floor + self._ties / 2 + 0.5) / (self._total + 1)
        return share

    def label_quantiles(self) -> Floats:
        """The mean quantile of each label's examples, less a half."""
        sums = self._ladder.rank_sums.take(self.columns, axis=1)
        if self._own.any():
            # Leaving a record out takes away its rank, and lowers those of the examples above it.
            lower, upper, top = (
                self._ladder.running.take(rungs, axis=1)
                for rungs in (self._lower, self._upper, self._top)
            )
            sums -= self._own * ((self._start + self._stop) / 2 - self._floor)
            sums -= self._own.sum(axis=0) * (top - (lower + upper + self._own) / 2)
        quantiles: Floats = (sums / self._total - self.totals / 2) / (self.totals + 1)
        return quantiles

    def nearest(self, breadth: float) -> Floats:
        """Each label's count among the ties and the examples next in rank on either side."""
        reach = np.maximum(breadth * self._window - self._ties, 0) / 2
        around = self._ladder.below(np.minimum(self._stop + reach, self._ceiling))
        around -= self._ladder.below(np.maximum(self._start - reach, self._floor))
        return without(around, self._own)
