"""Labels' shares with their intervals, and comparing the shares of groups.

An interval adds sampling error and the model's error in quadrature, on each side of the share:

    errors = 0.75 * the share of records that the model expects to be wrong about the label
    skew = 2 * (the label's share in training - share), within ±0.8
    low = share - hypot(share - Wilson's low end, errors * (1 + skew))
    high = share + hypot(Wilson's high end - share, errors * (1 - skew))
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from textnb.arrays import Floats
from textnb.bayes.intervals import wilson_interval
from textnb.model.fitted import FittedModel
from textnb.summary.result import Group, Share
from textnb.summary.tally import Counts

_Z = 1.96
# The share of a model's false positives and negatives that may not cancel each other.
# docs/summaries.md has the measurements behind it.
_NET_ERRORS = 0.75
_MOST_SKEW = 0.8
_NO_ERRORS = 1e-300  # dividing by less would overflow
_PRIOR_RECORDS = 25  # a group is ranked as if it also had so many average records
FALSE_ALARM_RATE = 0.01  # of one search, through all groups or all periods
LEAST_DIFFERENCE = 0.03  # between shares; a smaller one may be significant, but is trivial


@dataclass(frozen=True)
class ShareEstimator:
    """Turns counts into shares."""

    labels: Sequence[str]
    priors: Floats  # the labels' shares of the model's examples
    error_scale: float  # how many errors the model makes for each that it expects

    @classmethod
    def of(cls, labels: Sequence[str], total: Counts, fitted: FittedModel) -> "ShareEstimator":
        """A `plain` model is overconfident, so it is held to its accuracy on left-out examples."""
        if fitted.schema.settings.multi_label:
            return cls(labels, fitted.joint.examples[1:] / fitted.joint.examples[0], 1)
        priors = total.by_label / max(total.decided, 1)  # `neutral` has no examples
        priors[: len(fitted.joint.labels)] = fitted.joint.examples / fitted.joint.examples.sum()
        expected = total.errors.sum() / 2 / max(total.decided, 1)  # an error concerns two labels
        known = 1 - (fitted.accuracy or 1) if fitted.schema.method.is_textbook else 0
        return cls(labels, priors, max(1, known / expected) if expected > _NO_ERRORS else 1)

    def shares(self, counts: Counts) -> dict[str, Share]:
        """By label, each with its interval."""
        if not (size := counts.decided):
            return {label: Share(count=0, share=0.0, low=0.0, high=1.0) for label in self.labels}
        share = counts.by_label / size
        lowest, highest = wilson_interval(share, size, _Z)
        errors = _NET_ERRORS * self.error_scale * counts.errors / size
        # Errors pull a share towards the prior, so the truth tends to lie on its far side.
        skew = (2 * (self.priors - share)).clip(-_MOST_SKEW, _MOST_SKEW)
        low = (share - np.hypot(share - lowest, errors * (1 + skew))).clip(0, 1)
        high = (share + np.hypot(highest - share, errors * (1 - skew))).clip(0, 1)
        rows = np.column_stack([counts.by_label, share, low, high]).tolist()
        return {
            label: Share(count=int(row[0]), share=row[1], low=row[2], high=row[3])
            for label, row in zip(self.labels, rows, strict=True)
        }


def z_scores(hits: ArrayLike, size: ArrayLike, all_hits: float, all_size: float) -> Floats:
    """How far the share `hits / size` of a part lies above that of the rest, in standard errors.

    It is the signed root of the G-test's statistic, which holds up better in small parts than
    Pearson's does.
    """
    hits, size = np.asarray(hits, float), np.asarray(size, float)
    share, rest = all_hits / max(all_size, 1), all_size - size
    seen = np.array([hits, size - hits, all_hits - hits, rest - all_hits + hits])
    expected = np.array([size * share, size * (1 - share), rest * share, rest * (1 - share)])
    g = 2 * (seen * np.log(seen.clip(1e-12) / expected.clip(1e-12))).sum(axis=0)
    scores: Floats = np.sign(hits - expected[0]) * np.sqrt(g.clip(0))
    return scores


def critical_z(tests: int) -> float:
    """The z-score that chance seldom passes in so many two-sided tests (Bonferroni)."""
    return -NormalDist().inv_cdf(FALSE_ALARM_RATE / 2 / max(tests, 1))


def ranked_groups(
    groups: Mapping[str, Counts], estimator: ShareEstimator, focus: int
) -> list[Group]:
    """Highest share of the focus label first, by the posterior mean under a beta prior."""
    hits = np.array([counts.by_label[focus] for counts in groups.values()])
    sizes = np.array([counts.decided for counts in groups.values()])
    overall = hits.sum() / max(sizes.sum(), 1)
    adjusted = (hits + _PRIOR_RECORDS * overall) / (sizes + _PRIOR_RECORDS)
    gaps = hits / sizes.clip(1) - (hits.sum() - hits) / (sizes.sum() - sizes).clip(1)
    is_real = abs(z_scores(hits, sizes, hits.sum(), sizes.sum())) > critical_z(len(groups))
    is_real &= abs(gaps) >= LEAST_DIFFERENCE
    ranked = [
        Group(
            value=value,
            records=counts.records,
            shares=estimator.shares(counts),
            adjusted=float(adjusted[place]),
            differs=("higher" if gaps[place] > 0 else "lower") if is_real[place] else None,
        )
        for place, (value, counts) in enumerate(groups.items())
    ]
    return sorted(ranked, key=lambda group: (-group["adjusted"], -group["records"], group["value"]))
