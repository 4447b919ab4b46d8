"""Where a number stands among each label's numbers, which no outlier or skew can distort."""

from collections.abc import Sequence

import numpy as np

from textnb.arrays import Floats, Indices, run_numbers, run_starts, sums_at
from textnb.bayes.histogram import sorted_with_order, without
from textnb.bayes.ranks import COLUMN_BINS, Ranks, bins_of

_TABLE_PER_CELL = 32  # the most that a table of every label on every rung may outgrow the model


class RunningCounts:
    """Each label's examples below a rung: from a table, or by search if that would be too large."""

    def __init__(
        self, labels: Indices, rungs: Indices, counts: Floats, shape: tuple[int, int]
    ) -> None:
        self._table: Floats | None = None
        if shape[0] * shape[1] <= _TABLE_PER_CELL * len(counts):
            table = np.zeros(shape)
            table[labels, rungs + 1] = counts
            self._table = table.cumsum(axis=1, out=table)
            return
        self._feet = np.arange(shape[0])[:, None] * shape[1]
        self._places, order = sorted_with_order(labels * shape[1] + rungs)
        self._sums = np.append(0.0, counts.take(order).cumsum())

    def at(self, rungs: Indices) -> Floats:
        """[label, rung]"""
        if self._table is not None:
            return self._table.take(rungs, axis=1)
        distinct, places = np.unique(np.append(0, rungs), return_inverse=True)
        sums = self._sums.take(self._places.searchsorted(self._feet + distinct))
        counts: Floats = (sums - sums[:, :1]).take(places[1:], axis=1)
        return counts


class Ladder:
    """The ranked examples of several columns, end to end, with a rung for each bin in use."""

    def __init__(self, columns: Sequence[Ranks]) -> None:
        n_labels, firsts = columns[0].n_labels, np.arange(len(columns) + 1) * COLUMN_BINS
        self._doublings = np.array([[column.doublings] for column in columns])
        bins = np.concatenate([c.bins + first for c, first in zip(columns, firsts, strict=False)])
        starts = run_starts(bins)
        self._bins = np.append(bins[starts], firsts[-1])
        labels, rungs = np.concatenate([c.labels for c in columns]), run_numbers(starts, len(bins))
        counts = np.concatenate([column.counts for column in columns])

        # With a rung above the top, so that every rung has a next.
        self.running = RunningCounts(labels, rungs, counts, (n_labels, len(self._bins) + 1))
        widths = sums_at(rungs, counts, len(starts))
        self.heights = np.append(0.0, widths.cumsum())  # the examples on lower rungs
        self._rungs = np.arange(len(self._bins), dtype=np.float64)
        self.feet = self._bins.searchsorted(firsts)  # each column's first rung, and the end
        owners = bins // COLUMN_BINS
        ranks = self.heights[rungs] + widths[rungs] / 2 - self.heights[self.feet][owners]
        places, size = labels * len(columns) + owners, n_labels * len(columns)
        self.totals = sums_at(places, counts, size).reshape(n_labels, -1)  # [label, column]
        self.rank_sums = sums_at(places, counts * ranks, size).reshape(n_labels, -1)

    def standing(
        self, columns: slice, values: Floats, own: Floats | None
    ) -> tuple["Standing", Indices]:
        """Of [column, record] values, and the place of each in it. `own` is [record, label]."""
        bins = bins_of(values) >> self._doublings[columns]
        bins += np.arange(columns.start, columns.stop)[:, None] * COLUMN_BINS
        bins, order = sorted_with_order(bins.ravel())  # which are looked up much faster
        if own is None:  # then the records in one bin stand alike
            starts = run_starts(bins)
            bins, numbers, mine = bins[starts], run_numbers(starts, len(bins)), np.zeros((1, 1))
        else:
            numbers, mine = np.arange(len(bins)), own.T.take(order % len(own), axis=1)
        places = np.empty_like(order)
        places[order] = numbers
        foot, top = self.feet[columns.start], self.feet[columns.stop]
        lower = foot + self._bins[foot:top].searchsorted(bins)
        upper = lower + (self._bins.take(lower) == bins)
        standing = Standing(self, bins // COLUMN_BINS, lower, upper, mine)
        return standing, places.reshape(values.shape)

    def below(self, heights: Floats) -> Floats:
        """[label, height]: each label's count among so many lowest examples, ties shared out."""
        steps = np.interp(heights, self.heights, self._rungs)
        rungs = steps.astype(np.intp)
        lower, counts = self.running.at(rungs), self.running.at(rungs + 1)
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
            lower, upper, top = map(self._ladder.running.at, (self._lower, self._upper, self._top))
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
