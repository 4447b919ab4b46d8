"""A small softmax regression that chooses its own ridge, by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats
from textnb.bayes.engine import log_sum_exp

Design = NDArray[np.float32]

_ITERATIONS = 40
_BLOCK_ROWS = 1024  # of margins at a time, which then stay in the cache
_NEGLIGIBLE = 1e-12  # smaller shares lead to subnormal floats, which are very slow
_USUAL_RIDGE = 30.0  # where the chosen ridge stays while the data says little


@dataclass(frozen=True)
class Problem:
    """Each example's true label scores 0, and a rival `offsets + margins @ weights`."""

    margins: Design  # [example, rival, weight]
    offsets: Floats  # [example, rival]; -inf where an example has no such rival
    importance: Floats  # [example]
    ridges: Floats  # [weight]; those that are 0 share one that the data chooses

    def scores(self, weights: Floats) -> Floats:
        flat = self.margins.reshape(-1, len(weights)) @ weights.astype(np.float32)
        return self.offsets + flat.reshape(self.offsets.shape)

    def loss(self, weights: Floats, ridges: Floats) -> float:
        surprise = np.logaddexp(0, log_sum_exp(self.scores(weights))[:, 0])
        return float(self.importance @ surprise + ridges @ weights**2 / 2)


def fit(problem: Problem, echo: float = 1.0) -> tuple[Floats, Floats]:
    """The best weights, and each example's scores had it not helped to choose them.

    `echo` is how many times over each example's information is present in the problem.
    """
    problem = replace(problem, importance=problem.importance / echo)
    weights, ridge = np.zeros(len(problem.ridges)), _USUAL_RIDGE
    is_chosen = problem.ridges == 0
    for _ in range(_ITERATIONS):
        ridges = np.where(is_chosen, ridge, problem.ridges)
        rivals = _rival_shares(problem.scores(weights))
        gradient, hessian = _derivatives(problem, rivals)
        gradient += ridges * weights
        covariance = np.linalg.inv(hessian + np.diag(ridges))
        step = covariance @ gradient
        gain = step @ gradient / 2
        weights = _descended(problem, weights, step, ridges)
        previous = ridge
        if gain < 0.01 * problem.importance.sum():  # near enough for the curvature to be right
            ridge = _likeliest_ridge(weights[is_chosen], covariance.diagonal()[is_chosen], ridge)
        if gain < 0.1 and abs(np.log(ridge / previous)) < 0.1:
            break
    return weights, _left_out_scores(problem, weights, covariance, echo)


def _rival_shares(scores: Floats) -> Floats:
    shares: Floats = np.exp(scores - np.logaddexp(0, log_sum_exp(scores)))
    return shares


def _derivatives(problem: Problem, rivals: Floats) -> tuple[Floats, Floats]:
    rivals = rivals * (rivals > _NEGLIGIBLE)
    # With this much of the mean taken off, the rivals' rows alone square to the covariance.
    shares = (1 / (1 + np.sqrt(np.maximum(1 - rivals.sum(axis=1), 0)))).astype(np.float32)
    scales = np.sqrt(rivals * problem.importance[:, None]).astype(np.float32)
    width, step = len(problem.ridges), _BLOCK_ROWS // rivals.shape[1] + 1
    gradient, hessian = np.zeros(width), np.zeros((width, width))
    for start in range(0, len(rivals), step):
        block = slice(start, start + step)
        margins = problem.margins[block]
        mean = np.einsum("er,erw->ew", rivals[block].astype(np.float32), margins)
        gradient += problem.importance[block].astype(np.float32) @ mean
        mean *= shares[block, None]
        roots = margins - mean[:, None]
        roots *= scales[block, :, None]
        roots = roots.reshape(-1, width)
        hessian += roots.T @ roots
    return gradient, hessian


def _descended(problem: Problem, weights: Floats, step: Floats, ridges: Floats) -> Floats:
    loss = problem.loss(weights, ridges)
    for halvings in range(12):
        moved: Floats = weights - step / 2**halvings
        if problem.loss(moved, ridges) <= loss:
            return moved
    return weights


def _likeliest_ridge(weights: Floats, variances: Floats, ridge: float) -> float:
    """MacKay's update: well-determined weights over their squared length, drawn to the usual."""
    determined = max((1 - ridge * variances).sum(), 0)
    return float((determined + 1) / (weights @ weights + 1 / _USUAL_RIDGE))


def _left_out_scores(problem: Problem, weights: Floats, covariance: Floats, echo: float) -> Floats:
    """One Newton step away from each example stands in for refitting without it."""
    scores, margins = problem.scores(weights), problem.margins
    rivals = _rival_shares(scores)[:, :, None]
    spread = (margins.reshape(-1, len(weights)) @ covariance.astype(np.float32)).reshape(
        margins.shape
    )
    leverage = spread @ margins.swapaxes(1, 2) * np.minimum(problem.importance, 1)[:, None, None]
    identity = np.eye(scores.shape[1])
    curvature = rivals * (identity - rivals.swapaxes(1, 2))
    pull = np.linalg.solve(identity - curvature @ leverage, rivals)
    # Its echoes in other examples' rows pull the weights the same way.
    shift: Floats = leverage @ (pull + (echo - 1) * rivals)
    return scores + shift[:, :, 0]
