"""The weighted method on numbers: five estimates of a value's log-likelihood under each label.

No one density suits every column, so the fitted weights choose a mix of these features:

1. Linear discriminant: normal densities with one variance for all labels.
2. Student's t density, with each label's own variance.
3. Linear discriminant on the value's quantile, which skew and outliers don't affect.
4. Nearest neighbours: the log lift of the label among the examples closest in rank.
5. The same with a wider window.

The first two need `Moments`, and the rest a histogram. Columns are processed several at a time, as
one NumPy call for each would be slow on a wide table. Inner arrays are [column, label, record],
because NumPy is fastest along a long last axis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textnb.arrays import Flags, Floats, Indices, run_numbers, run_starts, sums_at
from textnb.bayes.categorical import UNIT, Histogram, log_lift, sorted_with_order, without
from textnb.bayes.distribution import Targets
from textnb.bayes.moments import Moments, bounded, ratio

# Bins are equal steps of the logarithm, so they need no knowledge of the column, and a change of
# unit moves them all alike. The phase keeps round numbers away from their edges.
_BINS_A_DECADE = 4096
_PHASE = 0.381966
_DECADES = 330  # on either side of 1: beyond any float
ZERO_BIN = 2 * _DECADES * _BINS_A_DECADE
COLUMN_BINS = 2 * ZERO_BIN
_MOST_BINS = 1024  # in use; this bounds a column's size, and is finer than any window of neighbours

_TABLE_PER_CELL = 32  # a dense [label, bin] table may be this many times the non-zero counts

_WINDOW_WIDTHS = (0.5, 2.0)  # of a narrow and a wide window of neighbours in rank
N_FEATURES = 3 + len(_WINDOW_WIDTHS)
_CACHED_NUMBERS = 1 << 16  # in each of a chunk's arrays


class NumericFeatures:
    """The features of some columns. Values are [column, record]; `held_out` [record, label]."""

    def __init__(self, moments: Sequence[Moments], histograms: Sequence["LogHistogram"]) -> None:
        self._moments = np.array([[part.counts, part.means, part.squares] for part in moments])
        self._histogram, self._n_labels = CumulativeHistogram(histograms), histograms[0].n_labels

    def evidence(
        self, values: Sequence[Floats], held_out: Floats | None, among: Indices | None = None
    ) -> Iterator[Floats]:
        """Each column's [record, label, feature] evidence, for the labels `among` if given."""
        records = np.arange(len(values[0]))
        chosen = np.arange(self._n_labels)[:, None] if among is None else among.T
        places = chosen * len(records) + records
        for columns, numbers, is_present in self._chunks(values):
            features = [
                *self._density_features(columns, numbers, held_out),
                *self._rank_features(columns, numbers, held_out),
            ]
            stacked = np.stack(features, axis=1).reshape(len(numbers), N_FEATURES, -1)
            sums = stacked.take(places, axis=2)
            sums *= (UNIT * is_present)[:, None, None]
            yield from sums.transpose(0, 3, 2, 1)

    def weigh(self, values: Sequence[Floats], weights: Floats, held_out: Floats | None) -> Floats:
        """[record, label] scores of all columns together, given [column, feature] weights."""
        scores = np.zeros((self._n_labels, len(values[0])))
        for columns, numbers, is_present in self._chunks(values):
            scaled = UNIT * weights[columns].T
            (parts,) = self._rank_features(columns, numbers, held_out, scaled[2:])
            densities = self._density_features(columns, numbers, held_out)
            for feature, weight in zip(densities, scaled[:2], strict=True):
                parts += feature * weight[:, None, None]
            parts *= is_present[:, None]
            parts[0] += scores  # strictly in order, so that the chunks' size changes no digit
            scores = parts.sum(axis=0)
        return scores.T

    def _chunks(self, values: Sequence[Floats]) -> Iterator[tuple[slice, Floats, Flags]]:
        """For a few columns at a time: their slice, numbers (0 if missing) and presence."""
        for columns in column_chunks(len(values), len(values[0]) * self._n_labels):
            numbers = np.array(values[columns])
            is_present = np.isfinite(numbers)
            yield columns, np.where(is_present, numbers, 0), is_present

    def _density_features(
        self, columns: slice, numbers: Floats, held_out: Floats | None
    ) -> tuple[Floats, Floats]:
        """Features 1 and 2, each [column, label, record]."""
        values, moments = bounded(numbers)[:, None], Moments(*self._moments[columns].swapaxes(0, 1))
        if held_out is not None:
            moments = moments.subtract(Moments(held_out.T.copy(), values, np.zeros(1)))
        return _density_evidence(values, moments)

    def _rank_features(
        self,
        columns: slice,
        numbers: Floats,
        held_out: Floats | None,
        weights: Floats | None = None,
    ) -> list[Floats]:
        """Features 3 to 5, or just their sum under [feature, column] weights."""
        position, places = self._histogram.positions(columns, numbers, held_out)
        features = _rank_evidence(position)
        if weights is not None:
            shares = weights.take(position.columns - columns.start, axis=1)
            features = [(np.stack(features) * shares[:, None]).sum(axis=0)]
        return [feature.take(places, axis=1).swapaxes(0, 1) for feature in features]


def column_chunks(columns: int, numbers_each: int) -> list[slice]:
    """Slices of so few columns that their numbers stay in the processor's cache."""
    step = _CACHED_NUMBERS // (numbers_each + 1) + 1
    return [slice(start, min(start + step, columns)) for start in range(0, columns, step)]


def _density_evidence(values: Floats, moments: Moments) -> tuple[Floats, Floats]:
    """Features 1 and 2, on standardized values. Both limit the effect of an outlier.

    Each label's mean is shrunk towards the column's, and its variance towards the pooled one.
    """
    overall = moments.overall()
    variance, counts = overall.variances, moments.counts
    deviation = np.sqrt(variance)
    with np.errstate(over="ignore"):
        scores = ratio(values - overall.means, deviation).clip(-1e6, 1e6)
    centres = ratio(moments.means - overall.means, deviation) * counts / (counts + 1)
    squares = ratio(moments.squares, variance)
    pooled = (squares.sum(axis=-2, keepdims=True) + 2) / (overall.counts + 2)
    variances = (squares + 4 * pooled) / (counts + 4)
    linear = (3 * np.tanh(scores / 3) - centres / 2) * (centres / (pooled + 0.1))
    # The log density of Student's t, with four degrees of freedom.
    student = -2.5 * np.log1p((scores - centres) ** 2 / (4 * variances)) - np.log(variances) / 2
    return linear, student * (deviation > 0)


def _rank_evidence(position: "RankPosition") -> list[Floats]:
    """Features 3 to 5, each [label, record]."""
    quantile, centres = position.quantile() - 0.5, position.label_quantiles()
    trend = 12 * centres * (quantile - centres / 2)  # quantiles have a variance of 1/12
    neighbours = [log_lift(position.nearest(b).T, position.totals.T, 2.0).T for b in _WINDOW_WIDTHS]
    return [trend, *neighbours]


def bins_of(values: Floats) -> Indices:
    """Bins in the order of the values; -1 for a missing one."""
    with np.errstate(divide="ignore"):
        decades = np.maximum(np.log10(np.abs(values)), -_DECADES)
    steps = np.floor(decades * _BINS_A_DECADE + _PHASE) + _DECADES * _BINS_A_DECADE
    return np.where(np.isfinite(values), ZERO_BIN + np.copysign(steps, values), -1).astype(np.intp)


@dataclass(frozen=True, kw_only=True)
class LogHistogram(Histogram):
    """A column's counts by label in logarithmic bins, which widen to keep their number small."""

    doublings: int = 0  # of the bins' width: they are those of `bins_of`, shifted right so far

    @classmethod
    def of(cls, values: Floats, targets: Targets) -> list[Self]:
        """A histogram for each column of [column, record] values, all counted in one pass."""
        firsts, bins = np.arange(len(values) + 1) * COLUMN_BINS, bins_of(values)
        bins = np.where(bins < 0, -1, bins + firsts[:-1, None])
        weights = None if targets.weights is None else np.tile(targets.weights, len(values))
        labels = np.tile(targets.labels, len(values))
        whole = cls().counting(bins.ravel(), Targets(labels, targets.n_labels, weights))
        cuts = whole.bins.searchsorted(firsts[1:-1])
        parts = (np.split(a, cuts) for a in (whole.bins % COLUMN_BINS, whole.labels, whole.counts))
        return [
            cls(bins=bins, labels=labels, counts=counts, n_labels=targets.n_labels)
            for bins, labels, counts in zip(*parts, strict=True)
        ]

    def middles(self) -> Floats:
        """[cell]: the value in the middle of its bin."""
        steps = (self.bins << self.doublings) + ((1 << self.doublings) - 1) / 2 - ZERO_BIN
        decades = (np.abs(steps) + 0.5 - _PHASE) / _BINS_A_DECADE - _DECADES
        values: Floats = np.copysign(10 ** decades.clip(max=300), steps)
        return values

    def pooled(self, least: float) -> Self:
        """With neighbouring bins joined, at their mean, until each holds `least` examples."""
        bins, places = np.unique(self.bins, return_inverse=True)
        sizes, groups = sums_at(places, self.counts, len(bins)), np.empty(len(bins), np.intp)
        group, held = 0, 0.0
        for place, size in enumerate(sizes.tolist()):
            groups[place], held = group, held + size
            if held >= least:
                group, held = group + 1, 0.0
        groups = groups.clip(max=max(group - 1, 0))  # the last few join the group before them
        means = (np.bincount(groups, bins * sizes) / np.bincount(groups, sizes)).round()
        joined = means.astype(np.intp)[groups[places]]
        return self._with_cells(joined, self.labels, self.counts * (group > 0), self.n_labels)

    def summing(self, parts: Sequence[Self]) -> Self:
        """The sum, in the narrowest bins of which at most `_MOST_BINS` are in use."""
        doublings = max(part.doublings for part in parts)
        bins = np.concatenate([part.bins >> (doublings - part.doublings) for part in parts])
        bins.sort()
        # Neighbours stay apart until the highest bit in which they differ is shifted out.
        differences = bins[1:] ^ bins[:-1]
        if len(differences) >= _MOST_BINS:
            doublings += int(np.sort(differences)[-_MOST_BINS]).bit_length()
        widened = [replace(part, bins=part.bins >> (doublings - part.doublings)) for part in parts]
        return replace(super().summing(widened), doublings=doublings)


class RunningCounts:
    """Cumulative counts by label over slots: a dense table, or if that is too large, a search."""

    def __init__(
        self, labels: Indices, slots: Indices, counts: Floats, shape: tuple[int, int]
    ) -> None:
        self._table: Floats | None = None
        if shape[0] * shape[1] <= _TABLE_PER_CELL * len(counts):
            table = np.zeros(shape)
            table[labels, slots + 1] = counts
            self._table = table.cumsum(axis=1, out=table)
            return
        self._label_starts = np.arange(shape[0])[:, None] * shape[1]
        self._places, order = sorted_with_order(labels * shape[1] + slots)
        self._sums = np.append(0.0, counts.take(order).cumsum())

    def at(self, slots: Indices) -> Floats:
        """[label, slot]: the number of examples in all earlier slots."""
        if self._table is not None:
            return self._table.take(slots, axis=1)
        distinct, places = np.unique(np.append(0, slots), return_inverse=True)
        sums = self._sums.take(self._places.searchsorted(self._label_starts + distinct))
        counts: Floats = (sums - sums[:, :1]).take(places[1:], axis=1)
        return counts


class CumulativeHistogram:
    """Several columns' histograms end to end. Each bin in use has a slot, in order of value."""

    def __init__(self, columns: Sequence[LogHistogram]) -> None:
        n_labels, firsts = columns[0].n_labels, np.arange(len(columns) + 1) * COLUMN_BINS
        self._doublings = np.array([[column.doublings] for column in columns])
        bins = np.concatenate([c.bins + first for c, first in zip(columns, firsts, strict=False)])
        starts = run_starts(bins)
        self._bins = np.append(bins[starts], firsts[-1])
        labels, slots = np.concatenate([c.labels for c in columns]), run_numbers(starts, len(bins))
        counts = np.concatenate([column.counts for column in columns])

        # One extra slot at the end lets `below` read the slot after any other.
        self.running = RunningCounts(labels, slots, counts, (n_labels, len(self._bins) + 1))
        slot_counts = sums_at(slots, counts, len(starts))
        self.ranks_at = np.append(0.0, slot_counts.cumsum())  # [slot]: examples in earlier ones
        self._slots = np.arange(len(self._bins), dtype=np.float64)
        self.column_starts = self._bins.searchsorted(firsts)  # each one's first slot, and the end
        owners = bins // COLUMN_BINS
        ranks = (
            self.ranks_at[slots]
            + slot_counts[slots] / 2
            - self.ranks_at[self.column_starts][owners]
        )
        places, size = labels * len(columns) + owners, n_labels * len(columns)
        self.totals = sums_at(places, counts, size).reshape(n_labels, -1)  # [label, column]
        self.rank_sums = sums_at(places, counts * ranks, size).reshape(n_labels, -1)

    def positions(
        self, columns: slice, values: Floats, held_out: Floats | None
    ) -> tuple["RankPosition", Indices]:
        """The positions of [column, record] values, and each value's index among them."""
        bins = bins_of(values) >> self._doublings[columns]
        bins += np.arange(columns.start, columns.stop)[:, None] * COLUMN_BINS
        bins, order = sorted_with_order(bins.ravel())  # sorted bins are looked up much faster
        if held_out is None:  # then records in one bin have the same position
            starts = run_starts(bins)
            bins, numbers, copies = bins[starts], run_numbers(starts, len(bins)), np.zeros((1, 1))
        else:
            numbers, copies = np.arange(len(bins)), held_out.T.take(order % len(held_out), axis=1)
        places = np.empty_like(order)
        places[order] = numbers
        first_slot, top = self.column_starts[columns.start], self.column_starts[columns.stop]
        lower = first_slot + self._bins[first_slot:top].searchsorted(bins)
        upper = lower + (self._bins.take(lower) == bins)
        position = RankPosition(self, bins // COLUMN_BINS, lower, upper, copies)
        return position, places.reshape(values.shape)

    def below(self, ranks: Floats) -> Floats:
        """[label, rank]: each label's count below each rank, interpolated within a bin."""
        steps = np.interp(ranks, self.ranks_at, self._slots)
        slots = steps.astype(np.intp)
        lower, counts = self.running.at(slots), self.running.at(slots + 1)
        counts -= lower
        counts *= steps - slots
        counts += lower
        return counts


class RankPosition:
    """Where records fall among their columns' sorted examples. Tables are [label, record]."""

    def __init__(
        self,
        histogram: CumulativeHistogram,
        columns: Indices,
        lower: Indices,
        upper: Indices,
        held_out: Floats,
    ) -> None:
        """A record's bin is the slots from `lower` up to `upper`: none, if no example is in it."""
        self._histogram, self.columns, self._held_out = histogram, columns, held_out
        self._lower, self._upper = lower, upper
        self._end = histogram.column_starts.take(columns + 1)
        self._start, self._stop = histogram.ranks_at.take(lower), histogram.ranks_at.take(upper)
        self._column_start = histogram.ranks_at.take(histogram.column_starts.take(columns))
        self._column_stop = histogram.ranks_at.take(self._end)
        self.totals = without(histogram.totals.take(columns, axis=1), held_out)
        self._total = self.totals.sum(axis=0).clip(1e-9)
        # As the examples grow, a window holds more of them but a smaller share.
        self._window = self._total**0.7
        self._n_equal = without(self._stop - self._start, held_out.sum(axis=0))

    def quantile(self) -> Floats:
        """The share of examples below each record, plus half of those in its bin."""
        share: Floats = (self._start - self._column_start + self._n_equal / 2 + 0.5) / (
            self._total + 1
        )
        return share

    def label_quantiles(self) -> Floats:
        """The mean quantile of each label's examples, less a half."""
        sums = self._histogram.rank_sums.take(self.columns, axis=1)
        if self._held_out.any():
            # Leaving a record out takes away its rank, and lowers those of the examples above it.
            lower, upper, top = map(
                self._histogram.running.at, (self._lower, self._upper, self._end)
            )
            sums -= self._held_out * ((self._start + self._stop) / 2 - self._column_start)
            sums -= self._held_out.sum(axis=0) * (top - (lower + upper + self._held_out) / 2)
        quantiles: Floats = (sums / self._total - self.totals / 2) / (self.totals + 1)
        return quantiles

    def nearest(self, width: float) -> Floats:
        """Each label's count in the record's bin and a window of ranks on either side."""
        reach = np.maximum(width * self._window - self._n_equal, 0) / 2
        around = self._histogram.below(np.minimum(self._stop + reach, self._column_stop))
        around -= self._histogram.below(np.maximum(self._start - reach, self._column_start))
        return without(around, self._held_out)
