"""Numbers as a bell curve for each label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.distribution import Distribution, Evidence, Targets, Trust, take_labels
from textnb.bayes.histogram import UNIT, lift
from textnb.bayes.moments import Moments, ratio
from textnb.bayes.ranks import ZERO_BIN, Ranks, Standing, bins_of
from textnb.errors import TextnbError

_FLOOR = 1e-9  # of a label's variance, as a share of its column's
_PRECISION = 1e-8  # the rounding error that `minus` may leave, as a share of the variance
_LARGEST = 1e140  # sums of its square are still finite
_BREADTHS = (0.5, 2.0)  # of a narrow and a wide window of neighbours in rank
_READINGS = 3 + len(_BREADTHS)
_USUAL_WEIGHT = 0.6  # of all readings together: below 1, as columns tend to repeat each other


def _nothing() -> Floats:
    return np.empty((0, 1))


@dataclass(frozen=True)
class Gaussian(Distribution[Floats]):
    """Takes [record] or [record, column] numbers; NaN gives no evidence.

    The weighted method takes one column, for which a histogram is kept as well.
    """

    counts: Floats = field(default_factory=_nothing)  # [label, column], like the next two
    means: Floats = field(default_factory=_nothing)
    squares: Floats = field(default_factory=_nothing)  # of the deviations from the mean
    bins: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # the histogram's cells
    bin_labels: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    bin_counts: Floats = field(default_factory=lambda: np.empty(0))
    bin_doublings: int = 0

    def gather(self, data: Floats, targets: Targets) -> Self:
        ranks = Ranks().counting(bins_of(data), targets) if data.ndim == 1 else Ranks()
        return self._holding(Moments.of(_columns(data), targets), ranks)

    def plus(self, others: Sequence[Self]) -> Self:
        moments = reduce(Moments.plus, [other.moments for other in others], self.moments)
        return self._holding(moments, self._ranks.summing([p._ranks for p in (self, *others)]))

    def minus(self, other: Self) -> Self:
        rest, ranks = self.moments.minus(other.moments), self._ranks.less(other._ranks)
        spread = rest.overall().variances
        # Equal values have no variance to judge by, and zeros have no precision to lose.
        scales = np.where(spread > 0, np.maximum(rest.variances, spread), rest.means**2)
        if (ranks.bins == ZERO_BIN >> ranks.doublings).all():
            scales[scales == 0] = np.inf
        errors = ratio(self.moments.noise(), rest.counts) * (other.counts > 0)
        if (errors > _PRECISION * scales).any():
            raise TextnbError(
                "these examples hold numbers so far from the rest that taking them out would "
                "leave mostly rounding error; train a new model without them"
            )
        return self._holding(rest, ranks)

    def relabelled(self, old: Indices) -> Self:
        moments = (take_labels(values, old, 0) for values in vars(self.moments).values())
        return self._holding(Moments(*moments), self._ranks.relabelled(old))

    @property
    def size(self) -> int:
        return int(self.counts.shape[1])

    @property
    def load(self) -> int:
        return self.counts.size + len(self.bins)

    @property
    def moments(self) -> Moments:
        return Moments(self.counts, self.means, self.squares)

    def curves(self) -> tuple[Floats, Floats]:
        """The [label, column] means and variances that the likelihood uses."""
        return _curves(self.moments)

    def log_likelihood(self, data: Floats, own: Floats | None = None) -> Floats:
        values = _columns(data)
        mine = None if own is None else own[:, :, None]
        return log_density(values, *_curves(self._without(values[:, None], mine)))

    def usual_trust(self) -> Floats:
        return np.full((1, _READINGS, 1), _USUAL_WEIGHT / _READINGS / UNIT)

    def evidence(self, data: Floats, own: Floats | None = None) -> Evidence:
        """Two readings of the bell curves and three of the ranks."""
        is_present, bins = np.isfinite(data), bins_of(data) >> self.bin_doublings
        mine = np.zeros((len(self.counts), len(data))) if own is None else own.T * is_present
        order = bins.argsort()  # sorted values are looked up several times as fast
        ranked = _rank_evidence(self._ranks.standing(bins[order], mine.take(order, axis=1).T))
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        sums = np.stack([*self._bells(data, own), *(part.T.take(back, axis=1) for part in ranked)])
        return Evidence((sums * (UNIT * is_present)).T, np.empty((len(data), 0)))

    def weigh(self, data: Floats, trust: Trust, own: Floats | None = None) -> Floats:
        if own is not None:
            return super().weigh(data, trust, own)
        # With nothing left out, the records in one bin have the same standing.
        bins, which = np.unique(bins_of(data) >> self.bin_doublings, return_inverse=True)
        ranked = _rank_evidence(self._ranks.standing(bins, np.zeros((1, len(self.counts)))))
        (linear, tails), weights = self._bells(data, None), trust.shared * UNIT
        scores: Floats = (np.stack(ranked).T @ weights[2:]).take(which, axis=1)
        scores += weights[0] * linear + weights[1] * tails
        scores *= np.isfinite(data)
        return scores.T

    def _bells(self, data: Floats, own: Floats | None) -> tuple[Floats, Floats]:
        """[label, record]: records take the place of columns, as a long last axis is quickest."""
        values = _columns(data).T
        moments = self._without(values, None if own is None else np.ascontiguousarray(own.T))
        return _bell_evidence(_zeroed(values), moments)

    def _without(self, values: Floats, own: Floats | None) -> Moments:
        if own is None:
            return self.moments
        return self.moments.minus(Moments(own * ~np.isnan(values), _zeroed(values), np.zeros(1)))

    @cached_property
    def _ranks(self) -> Ranks:
        return Ranks(
            bins=self.bins,
            labels=self.bin_labels,
            counts=self.bin_counts,
            n_labels=len(self.counts),
            doublings=self.bin_doublings,
        )

    def _holding(self, moments: Moments, ranks: Ranks) -> Self:
        return replace(
            self,
            **vars(moments),
            bins=ranks.bins,
            bin_labels=ranks.labels,
            bin_counts=ranks.counts,
            bin_doublings=ranks.doublings,
        )


def log_density(values: Floats, means: Floats, variances: Floats) -> Floats:
    """[record, label] sums over the columns, but for missing values and curves of no variance."""
    is_missing = np.isnan(values)[:, None]
    log_widths = np.log(np.where(variances > 0, 2 * np.pi * variances, 1))
    with np.errstate(over="ignore"):
        squares = values[:, None] - means
        np.square(squares, out=squares)
        if is_missing.any():
            squares, log_widths = np.where(is_missing, 0, squares), log_widths * ~is_missing
        distances = np.vecdot(squares, ratio(np.ones(1), variances))
    densities: Floats = -0.5 * (np.minimum(distances, 1e300) + log_widths.sum(axis=-1))
    return densities


def _columns(data: Floats) -> Floats:
    columns = data[:, None] if data.ndim == 1 else data
    return np.where(np.isfinite(columns), columns.clip(-_LARGEST, _LARGEST), np.nan)


def _zeroed(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def _curves(moments: Moments) -> tuple[Floats, Floats]:
    """A label with too few values for a mean or a variance borrows its column's."""
    overall = moments.overall()
    means = np.where(moments.counts > 0, moments.means, overall.means)
    is_alone = (moments.counts < 1.5) & (moments.squares == 0)
    variances = np.where(is_alone, overall.variances, moments.variances)
    return means, np.maximum(variances, _FLOOR * overall.variances) * (overall.variances > 0)


def _bell_evidence(values: Floats, moments: Moments) -> tuple[Floats, Floats]:
    """With one variance for all labels, and with each one's own. No far value counts for much.

    Everything is in the column's deviations, and a label's few examples are drawn to the usual.
    """
    overall = moments.overall()
    deviation, counts = np.sqrt(overall.variances), moments.counts
    with np.errstate(over="ignore"):
        scores = ratio(values - overall.means, deviation).clip(-1e6, 1e6)
    centres = ratio(moments.means - overall.means, deviation) * counts / (counts + 1)
    squares = ratio(moments.squares, overall.variances)
    pooled = (squares.sum(axis=-2, keepdims=True) + 2) / (overall.counts + 2)
    variances = (squares + 4 * pooled) / (counts + 4)
    linear = centres * (3 * np.tanh(scores / 3) - centres / 2) / (pooled + 0.1)
    # Student's t, with four degrees of freedom.
    tails = -2.5 * np.log1p((scores - centres) ** 2 / (4 * variances)) - np.log(variances) / 2
    return linear, tails * (deviation > 0)


def _rank_evidence(standing: Standing) -> list[Floats]:
    """A trend with rank, and the labels of the neighbours in rank."""
    quantile, centres = standing.quantile() - 0.5, standing.label_quantiles()
    trend = 12 * centres * (quantile - centres / 2)  # quantiles have a variance of 1/12
    neighbours = [lift(standing.nearest(breadth), standing.totals, 2.0) for breadth in _BREADTHS]
    return [trend, *neighbours]
