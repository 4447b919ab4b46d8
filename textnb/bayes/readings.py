"""Numbers as the weighted method reads them: twice by the bell curves, and three times by rank.

Columns are read several at a time, since a wide table's are too short to be worth a pass each.
Records are the last axis, as a long one is quickest.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.bayes.histogram import UNIT, lift
from textnb.bayes.ladder import Ladder, Standing
from textnb.bayes.moments import Moments, bounded, ratio
from textnb.bayes.ranks import Ranks

_BREADTHS = (0.5, 2.0)  # of a narrow and a wide window of neighbours in rank
READINGS = 3 + len(_BREADTHS)
_CACHED_NUMBERS = 1 << 16  # in each of a pass's arrays


class Readings:
    """Of some columns. Values are [column, record], and `own` is [record, label]."""

    def __init__(self, moments: Sequence[Moments], ranks: Sequence[Ranks]) -> None:
        self._moments = np.array([[part.counts, part.means, part.squares] for part in moments])
        self._ladder, self._n_labels = Ladder(ranks), ranks[0].n_labels

    def evidence(
        self, values: Sequence[Floats], own: Floats | None, among: Indices | None = None
    ) -> Iterator[Floats]:
        """Each column's [record, label, reading] sums, or those of the [record, place] labels."""
        records = np.arange(len(values[0]))
        chosen = np.arange(self._n_labels)[:, None] if among is None else among.T
        places = chosen * len(records) + records
        for columns, numbers, is_present in self._passes(values):
            readings = [*self._bells(columns, numbers, own), *self._ranked(columns, numbers, own)]
            sums = (
                np.stack(readings, axis=1).reshape(len(numbers), READINGS, -1).take(places, axis=2)
            )
            sums *= (UNIT * is_present)[:, None, None]
            yield from sums.transpose(0, 3, 2, 1)

    def weigh(self, values: Sequence[Floats], weights: Floats, own: Floats | None) -> Floats:
        """[record, label] scores of all columns together, given [column, reading] weights."""
        scores = np.zeros((self._n_labels, len(values[0])))
        for columns, numbers, is_present in self._passes(values):
            mine = UNIT * weights[columns].T
            (parts,) = self._ranked(columns, numbers, own, mine[2:])
            for reading, weight in zip(self._bells(columns, numbers, own), mine, strict=False):
                parts += reading * weight[:, None, None]
            parts *= is_present[:, None]
            parts[0] += scores  # strictly in order, so that the passes' size changes no digit
            scores = parts.sum(axis=0)
        return scores.T

    def _passes(self, values: Sequence[Floats]) -> Iterator[tuple[slice, Floats, Flags]]:
        """A few columns, their numbers with 0 for those missing, and which are present."""
        for columns in column_runs(len(values), len(values[0]) * self._n_labels):
            numbers = np.array(values[columns])
            is_present = np.isfinite(numbers)
            yield columns, np.where(is_present, numbers, 0), is_present

    def _bells(self, columns: slice, numbers: Floats, own: Floats | None) -> tuple[Floats, Floats]:
        """[column, label, record]"""
        values, moments = bounded(numbers)[:, None], Moments(*self._moments[columns].swapaxes(0, 1))
        if own is not None:
            moments = moments.minus(Moments(own.T.copy(), values, np.zeros(1)))
        return _bell_evidence(values, moments)

    def _ranked(
        self, columns: slice, numbers: Floats, own: Floats | None, weights: Floats | None = None
    ) -> list[Floats]:
        """[column, label, record] readings, or just their sum with [reading, column] weights."""
        standing, places = self._ladder.standing(columns, numbers, own)
        readings = _rank_evidence(standing)
        if weights is not None:
            shares = weights.take(standing.columns - columns.start, axis=1)
            readings = [(np.stack(readings) * shares[:, None]).sum(axis=0)]
        return [reading.take(places, axis=1).swapaxes(0, 1) for reading in readings]


def column_runs(columns: int, numbers_each: int) -> list[slice]:
    """So many columns at a time that their numbers stay in the cache."""
    step = _CACHED_NUMBERS // (numbers_each + 1) + 1
    return [slice(start, min(start + step, columns)) for start in range(0, columns, step)]


def _bell_evidence(values: Floats, moments: Moments) -> tuple[Floats, Floats]:
    """With one variance for all labels, and with each one's own. No far value counts for much.

    Everything is in the column's deviations, and a label's few examples are drawn to the usual.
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
    # Student's t, with four degrees of freedom.
    tails = -2.5 * np.log1p((scores - centres) ** 2 / (4 * variances)) - np.log(variances) / 2
    return linear, tails * (deviation > 0)


def _rank_evidence(standing: Standing) -> list[Floats]:
    """A trend with rank, and the labels of the neighbours in rank."""
    quantile, centres = standing.quantile() - 0.5, standing.label_quantiles()
    trend = 12 * centres * (quantile - centres / 2)  # quantiles have a variance of 1/12
    neighbours = [lift(standing.nearest(b).T, standing.totals.T, 2.0).T for b in _BREADTHS]
    return [trend, *neighbours]
