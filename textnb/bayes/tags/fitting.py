"""Fitting the steps of `scoring` in turn, each by logistic regression, and choosing the cutoff."""

from typing import NamedTuple

import numpy as np

from textnb.arrays import Flags, Floats, Indices, sums_at
from textnb.bayes.joint import JointModel
from textnb.bayes.tags.evidence import Priors, prior_weights
from textnb.bayes.tags.sample import TagSample, best_of_each
from textnb.bayes.tags.scoring import (
    PRIOR_WEIGHTS,
    TagWeights,
    context,
    highest_scores,
    logistic,
    prior_rows,
)
from textnb.bayes.weighted import logistic as regression

_LEAST_RIDGE, _CONTEXT_RIDGE = 3.0, 10.0
_BIAS_RIDGE, _SLOPE_RIDGE = 4.0, 36.0  # of each tag's own
_TAG_STEPS = 8
_FEW_TAGS = 10  # with so few true tags, the cutoff shrinks halfway to 0.5


class TagFit(NamedTuple):
    weights: TagWeights
    micro_f1: float  # of the sample
    precision_at_1: float


def fit_tags(joint: JointModel, sample: TagSample) -> TagFit:
    priors, tags = Priors(joint.examples), sample.tags.astype(np.intp)
    owners, is_true = sample.owners.astype(np.intp), sample.is_true
    importance = sample.importance.astype(np.float64)
    starts = [PRIOR_WEIGHTS, *map(prior_weights, joint.columns.values())]
    start = np.concatenate(starts)
    rows = np.hstack([prior_rows(priors).take(tags, axis=0), sample.rows], dtype=np.float32)
    offsets = priors.log_odds.take(tags) + rows @ start.astype(np.float32)
    change, first = _regress(rows, offsets, is_true, importance, 0.0)
    prior, *columns = np.split(start + change, np.cumsum(list(map(len, starts)))[:-1])

    terms = np.broadcast_arrays(*context(first, highest_scores(first, owners)))
    rows = np.stack(terms, axis=1, dtype=np.float32)
    context_weights, second = _regress(rows, first, is_true, importance, _CONTEXT_RIDGE)

    # A tag that came with an update was never tried on the older examples, so its pairs mislead.
    wrong = sums_at(tags, importance * ~is_true, len(priors.shares))
    is_tried = wrong >= (1 - priors.shares) * len(sample.keys.draws) / 2
    biases, slopes = _platt_scaling(second, tags, is_true, importance, len(wrong)) * is_tried
    # Without its one example, a tag would not have been in the model at all.
    second = np.where(is_true & (priors.examples[1:].take(tags) <= 1), -np.inf, second)
    cutoff = _cutoff(second, is_true, importance)
    by_column = dict(zip(joint.columns, columns, strict=True))
    is_given = logistic(second) >= cutoff
    micro_f1 = 2 * (is_given & is_true).sum() / max(importance @ is_given + is_true.sum(), 1)
    return TagFit(
        TagWeights(prior, by_column, context_weights, biases, slopes, cutoff),
        float(micro_f1),
        float(is_true[best_of_each(second, owners)].sum() / max(len(sample.keys.draws), 1)),
    )


def _regress(
    rows: regression.Design, offsets: Floats, is_true: Flags, importance: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Ridge logistic regression: weights, and leave-one-out scores. It overwrites `rows`."""
    if not len(rows):
        return np.zeros(rows.shape[1]), offsets
    signs = np.where(is_true, -1, 1).astype(np.float32)[:, None]  # to the wrong answer's log-odds
    rows *= signs
    ridges = np.full(rows.shape[1], ridge)
    problem = regression.Problem(rows[:, None], offsets[:, None] * signs, importance, ridges)
    weights, scores = regression.fit(problem, least_ridge=_LEAST_RIDGE)
    return weights, (scores * signs)[:, 0]


def _platt_scaling(
    scores: Floats, tags: Indices, is_true: Flags, importance: Floats, n_tags: int
) -> Floats:
    """[bias or slope, tag] for each tag's scores, by damped Newton steps for all tags at once."""
    terms, ridges = np.zeros((2, n_tags)), np.array([_BIAS_RIDGE, _SLOPE_RIDGE])
    for _ in range(_TAG_STEPS):
        chances = logistic(scores * (1 + terms[1].take(tags)) + terms[0].take(tags))
        errors, curvature = importance * (chances - is_true), importance * chances * (1 - chances)
        gradient = np.array([sums_at(tags, errors * scores**n, n_tags) for n in range(2)])
        moments = np.array([sums_at(tags, curvature * scores**n, n_tags) for n in range(3)])
        hessian = moments.T[:, [[0, 1], [1, 2]]] + np.diag(ridges)
        step = np.linalg.solve(hessian, (gradient.T + terms.T * ridges)[:, :, None])[:, :, 0].T
        terms -= step / np.maximum(np.abs(step[0]) + 4 * np.abs(step[1]), 1)
    terms[1] = np.maximum(terms[1], -0.9)  # more evidence never makes a tag less likely
    return terms


def _cutoff(scores: Floats, is_true: Flags, importance: Floats) -> float:
    """Half the best micro F1 that any cutoff reaches.

    For calibrated probabilities that is the best cutoff (Lipton, Elkan and Naryanaswamy 2014), and
    it is steadier than the score at which the sample's F1 happens to peak.
    """
    order, n_true = np.argsort(-scores), int(is_true.sum())
    best = (2 * is_true[order].cumsum() / (importance[order].cumsum() + n_true)).max(initial=0)
    return float((best * n_true + _FEW_TAGS) / (n_true + _FEW_TAGS) / 2)
