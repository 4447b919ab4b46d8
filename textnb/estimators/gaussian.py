"""Gaussian Naive Bayes with scikit-learn's parameters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from textnb.arrays import Floats
from textnb.bayes.distribution import Targets
from textnb.bayes.gaussian import log_density
from textnb.bayes.moments import Moments
from textnb.errors import TextnbError
from textnb.estimators.base import Array, NaiveBayes, given_prior, in_blocks, log, require_at_least


class GaussianNB(NaiveBayes):
    """A bell curve for each class and feature. NaN is a missing value, and gives no evidence.

    `var_smoothing` times the largest variance of any feature is added to every variance.
    """

    _moments: Moments

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _matrix(self, X: Any, reset: bool) -> Any:
        types = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=types, ensure_all_finite="allow-nan")

    def _update(self, X: Array, targets: Targets, class_counts: Floats, is_first: bool) -> None:
        require_at_least("var_smoothing", self.var_smoothing, 0)
        prior = class_counts / class_counts.sum()
        if self.priors is not None:
            prior = given_prior(self.priors, targets.n_labels)
            if not np.isclose(prior.sum(), 1):
                raise TextnbError(f"The sum of the priors should be 1, not {prior.sum():g}")

        def gather(rows: slice) -> Moments:
            weights = None if targets.weights is None else targets.weights[rows]
            block = replace(targets, labels=targets.labels[rows], weights=weights)
            return Moments.of(np.ascontiguousarray(X[rows], np.float64), block)

        moments = reduce(Moments.plus, in_blocks(gather, len(X), X.shape[1], 32 * targets.n_labels))
        self._moments = moments = moments if is_first else self._moments.plus(moments)
        overall, has_values = moments.overall(), moments.counts > 0
        self.epsilon_ = self.var_smoothing * overall.variances.max()
        variances = np.where(has_values, moments.variances, overall.variances) + self.epsilon_
        self.theta_ = np.where(has_values, moments.means, overall.means).astype(X.dtype)
        self.var_, self.class_prior_ = variances.astype(X.dtype), prior.astype(X.dtype)

    def _scores(self, X: Any) -> Iterator[Floats]:
        X, log_prior = self._matrix(X, reset=False), log(self.class_prior_)
        means, variances = self.theta_.astype(np.float64), self.var_.astype(np.float64)

        def score(rows: slice) -> Floats:
            return log_density(np.ascontiguousarray(X[rows]), means, variances) + log_prior

        return in_blocks(score, len(X), means.size)
