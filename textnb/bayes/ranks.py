"""Where a number stands among each label's numbers, which no outlier or skew can distort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.histogram import Histogram, without

# Bins are equal steps of the logarithm, so they need no knowledge of the column, and a change of
# unit moves them all alike. The phase keeps round numbers away from their edges.
_BINS_A_DECADE = 4096
_PHASE = 0.381966
_DECADES = 330  # on either side of 1: beyond any float
ZERO_BIN = 2 * _DECADES * _BINS_A_DECADE
_MOST_BINS = 1024  # in use; this bounds a column's size, and is finer than any window of neighbours


def bins_of(values: Floats) -> Indices:
    """Bins in the order of the values; -1 for a missing one."""
    is_present = np.isfinite(values)
    values = np.where(is_present, values, 0.0)
    decades = np.log10(np.abs(values), out=np.zeros(len(values)), where=values != 0)
    steps = np.floor(decades * _BINS_A_DECADE + _PHASE) + _DECADES * _BINS_A_DECADE
    return np.where(is_present, ZERO_BIN + np.sign(values) * steps, -1).astype(np.intp)


@dataclass(frozen=True)
class Standing:
    """Records among the ranked examples. Tables are [record, label], or [record, 1] for all."""

    ranks: "Ranks"
    start: Floats  # the examples in lower bins
    stop: Floats  # those, and the ones in the record's bin
    own: Floats

    @cached_property
    def totals(self) -> Floats:
        return without(self.ranks.totals, self.own)

    @cached_property
    def _total(self) -> Floats:
        total: Floats = self.totals.sum(axis=1, keepdims=True).clip(1e-9)
        return total

    @cached_property
    def _ties(self) -> Floats:
        return without(self.stop - self.start, self.own.sum(axis=1, keepdims=True))

    def quantile(self) -> Floats:
        """The share of examples below each record, with half of its ties; never 0 or 1."""
        return (self.start + self._ties / 2 + 0.5) / (self._total + 1)

    def label_quantiles(self) -> Floats:
        """The mean quantile of each label's examples, less a half."""
        middle = (self.start + self.stop) / 2
        above = self.ranks.totals - self.ranks.below(middle) - self.own / 2
        # Leaving a record out takes away its rank, and lowers those of the examples above it.
        sums = self.ranks.rank_sums - self.own * middle
        sums -= self.own.sum(axis=1, keepdims=True) * above
        return (sums / self._total - self.totals / 2) / (self.totals + 1)

    def nearest(self, breadth: float) -> Floats:
        """Each label's count among the ties and the examples next in rank on either side."""
        # As the examples grow, the window holds more of them but a smaller share.
        reach = np.maximum(breadth * self._total**0.7 - self._ties, 0) / 2
        around = self.ranks.below(self.stop + reach) - self.ranks.below(self.start - reach)
        return without(around, self.own)


@dataclass(frozen=True, kw_only=True)
class Ranks(Histogram):
    doublings: int = 0  # of the bins' width: they are those of `bins_of`, shifted right so far

    def summing(self, parts: Sequence[Self]) -> Self:
        """In the narrowest bins of which few enough are used, so the order doesn't matter."""
        doublings = max(part.doublings for part in parts)
        bins = np.concatenate([part.bins >> (doublings - part.doublings) for part in parts])
        bins.sort()
        while np.count_nonzero(np.diff(bins)) >= _MOST_BINS:
            bins, doublings = bins >> 1, doublings + 1
        widened = [replace(part, bins=part.bins >> (doublings - part.doublings)) for part in parts]
        return replace(super().summing(widened), doublings=doublings)

    def standing(self, bins: Indices, own: Floats) -> Standing:
        start, stop = (self._before[self.bins.searchsorted(b), None] for b in (bins, bins + 1))
        return Standing(self, start, stop, own)

    def below(self, positions: Floats) -> Floats:
        """[record, label]: each label's count among so many lowest examples, ties shared out."""
        places = positions.clip(0, self._before[-1]).T + self._shifts[:, None]
        counts: Floats = np.interp(places, *self._curve).T - (self.totals.cumsum() - self.totals)
        return counts

    @cached_property
    def rank_sums(self) -> Floats:
        sums = np.bincount(self.labels, self.counts * self._spans.mean(axis=1), self.n_labels)
        return sums.astype(np.float64)

    @cached_property
    def _before(self) -> Floats:
        return np.concatenate([[0.0], self.counts.cumsum()])

    @cached_property
    def _spans(self) -> Floats:
        """[cell, 2]: the positions at which each cell's bin starts and stops."""
        return self._before[self.bins.searchsorted(self.bins[:, None] + np.arange(2))]

    @cached_property
    def _shifts(self) -> Floats:
        shifts: Floats = np.arange(self.n_labels) * np.ceil(self._before[-1] + 1)
        return shifts

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        """Every label's running count against position, laid end to end to make one curve."""
        order = self.labels.argsort(kind="stable")
        positions = (self._spans + self._shifts[self.labels, None])[order].ravel()
        running = np.concatenate([[0.0], self.counts[order].cumsum()]).repeat(2)[:-1]
        return np.concatenate([[-1.0], positions]), running
