"""Matrix scaling (Guo et al. 2017): letting each label's score depend on the other labels'.

Naive Bayes treats all labels alike. But `neutral` is likely where `positive` and `negative` are
both weak, and evidence for five stars is also evidence for four. So a record's scores become

    scores @ mixing + shift              mixing is [label, label], and shift is [label]

The matrix is the identity plus a correction, which is fitted under a ridge to the calibration set's
left-out scores. The map is linear, so a score is still a sum over features.
"""

from dataclasses import replace

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.weighted import logistic
from textnb.bayes.weighted.calibration import CalibrationSet, importance_weights
from textnb.bayes.weighted.fitting import DIGITS


def can_scale(joint: JointModel, sample: CalibrationSet) -> bool:
    """Whether this is text under three labels or more, with every label's score measured."""
    n_wrong = len(joint.labels) - 1
    is_complete = ((sample.negatives >= 0).sum(axis=1) == n_wrong) & sample.is_measured
    return n_wrong > 1 and joint.is_text and bool(is_complete.all())


def matrix_scaled(
    joint: JointModel, weights: Weights, sample: CalibrationSet
) -> tuple[Weights, CalibrationSet]:
    """Given the result of `fit_weights`, the same with the scaling fitted and applied."""
    n_labels = len(joint.labels)
    centring = np.eye(n_labels) - 1 / n_labels  # adding a constant to all scores changes nothing
    scores = np.zeros((len(sample.labels), n_labels + 1))  # padding goes to the last column
    np.put_along_axis(scores, sample.negatives, sample.scores, axis=1)
    scores = scores[:, :-1] @ centring
    # Labels were sampled at different rates, and errors matter at the rates of the whole input.
    importance = importance_weights(sample.labels, joint.examples)
    importance *= min(importance.sum() / (importance @ importance), 1)  # the effective sample size
    centre = np.average(scores, axis=0, weights=importance)
    spread = (scores - centre).std() + 0.5
    covariates = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    projection = _keeping_the_scale(centring)
    terms = sample.label_terms(covariates, np.eye(n_labels)).astype(np.float32)
    problem = logistic.Problem(
        logistic.times(terms, projection), sample.scores, importance, np.zeros(len(projection))
    )
    fitted, left_out_scores = logistic.fit(problem)

    *slopes, shift = (projection @ fitted).reshape(-1, n_labels)
    correction = centring @ np.round(np.divide(slopes, spread), DIGITS)
    mixing, log_prior = np.eye(n_labels) + correction, np.log(joint.examples)
    bias = (log_prior + weights.bias) @ mixing - centre @ correction + shift - log_prior
    columns = {name: replace(column, mixing=mixing) for name, column in weights.columns.items()}
    return Weights(bias.round(DIGITS), columns), replace(sample, scores=left_out_scores.round(2))


def _keeping_the_scale(centring: Floats) -> Floats:
    """A projection that takes out of the coefficients whatever multiplies all scores alike.

    The overall scale is fitted already. Left-out scores of labels that are noise point slightly the
    wrong way, and a free scale would turn them round and read the labels off that.
    """
    overall = np.append(centring, np.zeros(len(centring)))
    projection: Floats = np.eye(len(overall)) - np.outer(overall, overall) / (overall @ overall)
    return projection
