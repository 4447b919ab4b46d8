"""Fitting the weighted method's weights to the calibration set (Raina et al. 2003).

`logistic` fits, to the set's margins,

    shared weights = prior weights * (1 + scale) + root @ corrections

with a ridge on `scale` and `corrections`. `root @ root.T` is the covariance of a hierarchical prior
under which related weights move together, so a few examples adjust whole families of weights and
only many adjust single ones. The labels' biases are fitted at the same time. Last, all log-odds
shrink by n / (n + 15) for n examples.
"""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats
from textnb.bayes.distribution import ColumnWeights
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.moments import ratio
from textnb.bayes.weighted import logistic
from textnb.bayes.weighted.calibration import CalibrationSet, flat_prior_weights

_FEW_LABELS = 8  # each of so many has a weight for every bias feature
_MANY_LABELS = 25  # from here, the biases also move together
_MAX_BIAS_LABELS = 200  # with more, examples of each are too few to fit a bias for each
_SCALE_RIDGE = 8.0  # lets the overall scale move by about a third
_BIAS_RIDGE = 1.0
_IMPUTED_RIDGE = 100.0  # the least, if all rows are imputed: finer corrections would fit errors
_FAMILY_VARIANCE = 2.0  # of a family's correction, where a single weight's is 1
# With this many examples of its label, or in all, a left-out example counts for half.
_FEW_OF_A_LABEL, _FEW_IN_ALL = 1, 10
_SHRINKAGE = 15  # log-odds shrink by n / (n + this): weights that a few examples set are uncertain
# A fit's cost grows with the cube of its width, so a wider one is confined to so many directions.
_MAX_DIRECTIONS = 384
_ROWS_A_DIRECTION = 4  # of margins, to find those from
DIGITS = 4  # far finer than the weights are known, and hides how a BLAS ordered its sums


def fit_weights(
    joint: JointModel, sample: CalibrationSet, max_directions: int = _MAX_DIRECTIONS
) -> tuple[Weights, CalibrationSet]:
    """The fitted weights, and the calibration set with its leave-one-out scores under them."""
    # The design matrix: directions in which the shared weights may move, then the labels' biases.
    priors = [column.prior_weights() for column in joint.columns.values()]
    prior_weights = flat_prior_weights(joint)
    # Weights with a non-zero margin. NumPy is slow with half floats, so test all bits but the sign.
    is_used = np.bitwise_or.reduce(sample.margins.view(np.uint16), axis=(0, 1)) << 1 > 0
    directions = _directions(sample, is_used, _covariance_roots(priors, is_used), max_directions)
    directions = np.column_stack([prior_weights[is_used], directions])  # the overall scale first
    label_basis = _label_basis(joint.examples)
    feature_basis = _feature_basis(sample.bias_features.shape[1], len(joint.labels))
    lengths = sample.bias_features @ feature_basis
    centre, spread = lengths.mean(axis=0), lengths.std(axis=0) + 0.5
    covariates = np.column_stack([np.ones(len(lengths)), (lengths - centre) / spread])
    # An example scored when the model was much smaller says less about the model of today.
    importance = np.sqrt(np.minimum(sample.model_sizes / joint.examples.sum(), 1))
    # Labels were sampled at different rates, so the fit takes its prior from the calibration set.
    sample_prior = np.log(np.bincount(sample.labels, importance, len(joint.labels)).clip(1e-9))
    importance *= _reliability(joint.examples)[sample.labels]
    balanced = _without_backfire(sample, importance, len(joint.labels))
    design = _design(balanced, is_used, directions, covariates, label_basis)

    n_directions = directions.shape[1]
    fixed_ridges = np.zeros(design.shape[2])
    fixed_ridges[0] = _SCALE_RIDGE
    fixed_ridges[n_directions : n_directions + label_basis.shape[1]] = _BIAS_RIDGE
    log_strata = np.log(sample.stratum_sizes, dtype=np.float64)
    # A negative that stands for k wrong labels counts k times in the softmax: add log k.
    offsets = design[:, :, 0] + sample.differences(sample_prior) + log_strata
    problem = logistic.Problem(design, offsets, importance, fixed_ridges)
    least_ridge = _IMPUTED_RIDGE * (1 - sample.is_measured.mean())
    # Two examples that share a feature each appear in the other's evidence: it is counted twice.
    fitted, scores = logistic.fit(problem, redundancy=2, least_ridge=least_ridge)

    # Back from the fitted coordinates to weights on the evidence and the unscaled bias features.
    shared = prior_weights.copy()
    shared[is_used] += directions @ fitted[:n_directions]
    label_weights = fitted[n_directions:].reshape(-1, label_basis.shape[1]) @ label_basis.T
    slopes = label_weights[1:] / spread[:, None]
    log_prior, shrinkage = np.log(joint.examples), 1 / (1 + _SHRINKAGE / joint.examples.sum())
    bias = (log_prior + label_weights[0] - centre @ slopes) * shrinkage - log_prior
    weights = _by_column(joint, bias, shared * shrinkage, feature_basis @ slopes * shrinkage)
    scores = (scores - log_strata + sample.differences(log_prior - sample_prior)) * shrinkage
    return weights, replace(sample, scores=scores.round(2))


def _without_backfire(sample: CalibrationSet, importance: Floats, n_labels: int) -> CalibrationSet:
    """The set with no sum of evidence that, taken alone, favours the wrong labels on balance.

    Leaving an example out lowers its own label's counts. Where a value says nothing about the
    label, that dip is all that the evidence shows, and a negative weight would read the label off
    it. Real evidence never points the wrong way, so such a sum has its wrong-way margins scaled
    down until they just cancel the others, as in the positive-part James-Stein estimator.
    """
    shares = np.append(np.bincount(sample.labels, importance, n_labels), 0)  # 0 for padding
    masses = importance[:, None] * shares[sample.negatives] * sample.stratum_sizes

    def total(margins: NDArray[np.floating[Any]]) -> Floats:
        def of_block(block: slice) -> Floats:
            numbers = margins[block].astype(np.float32, copy=False)
            return np.tensordot(masses[block].astype(np.float32), numbers).astype(np.float64)

        return reduce(np.add, logistic.in_blocks(of_block, margins.shape))

    excess = total(sample.margins)
    if not len(backfiring := (excess > 0).nonzero()[0]):
        return sample
    margins = sample.margins.copy()
    wrong_way = np.maximum(margins[:, :, backfiring].astype(np.float32), 0)
    margins[:, :, backfiring] -= wrong_way * ratio(excess[backfiring], total(wrong_way))
    return replace(sample, margins=margins)


def _design(
    sample: CalibrationSet,
    is_used: Flags,
    directions: Floats,
    covariates: Floats,
    label_basis: Floats,
) -> logistic.Design:
    """[example, negative, coefficient]: margins along `directions`, then the bias terms."""
    n_directions, narrow_directions = directions.shape[1], directions.astype(np.float32)
    shape = (*sample.negatives.shape, n_directions + covariates.shape[1] * label_basis.shape[1])
    design = np.empty(shape, np.float32)

    def fill(block: slice) -> None:
        margins = _used_margins(sample.margins[block], is_used)
        design[block, :, :n_directions] = logistic.times(margins, narrow_directions)
        design[block, :, n_directions:] = sample.label_terms(covariates, label_basis, block)

    list(logistic.in_blocks(fill, sample.margins.shape))
    return design


def _used_margins(margins: NDArray[np.float16], is_used: Flags) -> logistic.Design:
    return margins.compress(is_used, axis=-1).astype(np.float32)


def _reliability(examples: Floats) -> Floats:
    """[label] weights in the loss. With few examples, leaving one out distorts the model."""
    others = np.maximum(examples - 1, 0)
    reliability: Floats = (
        others / (others + _FEW_OF_A_LABEL) * examples.sum() / (examples.sum() + _FEW_IN_ALL)
    )
    return reliability


def _covariance_roots(priors: list[Floats], is_used: Flags) -> list[Floats]:
    """For each column, the Cholesky factor of its used weights' prior covariance.

    A weight varies alone and with two families: the column's weights for the same basis function,
    and those for the same basis function and kind.
    """
    roots: list[Floats] = []
    by_column = np.split(is_used, np.cumsum([weights.size for weights in priors])[:-1])
    for weights, used in zip(priors, by_column, strict=True):
        kinds, _, functions = np.unravel_index(used.nonzero()[0], weights.shape)
        same_function, covariance = functions[:, None] == functions, np.eye(len(functions))
        for in_family in same_function, same_function & (kinds[:, None] == kinds):
            covariance += _FAMILY_VARIANCE * in_family * (in_family.sum(axis=0) > 1)
        roots.append(np.linalg.cholesky(covariance).astype(np.float64))
    return roots


def _block_product(roots: list[Floats], matrix: NDArray[np.floating[Any]]) -> Floats:
    """`block_diag(*roots) @ matrix`"""
    parts = np.split(matrix, np.cumsum([len(root) for root in roots])[:-1])
    return np.concatenate([root @ part for root, part in zip(roots, parts, strict=True)])


def _directions(sample: CalibrationSet, is_used: Flags, roots: list[Floats], most: int) -> Floats:
    """[used weight, direction]: a basis for the corrections, of at most `most` directions.

    With more weights than that, it spans the margins' leading singular vectors, found as in
    randomized SVD (Halko et al. 2011) by one power iteration over a sample of the rows. The ridge
    would hold the other directions near zero anyway.
    """
    if (width := int(is_used.sum())) <= most:
        return _block_product(roots, np.eye(width))

    def orthonormal(vectors: NDArray[np.floating[Any]]) -> Floats:
        return _block_product(
            roots, np.linalg.qr(_block_product([root.T for root in roots], vectors)).Q
        )

    def some_rows(count: int) -> NDArray[np.float16]:
        rows = sample.margins.reshape(-1, len(is_used))
        return rows[np.linspace(0, len(rows) - 1, min(len(rows), count)).astype(np.intp)]

    def gram_product(block: slice) -> logistic.Design:
        margins = _used_margins(rows[block], is_used)
        return margins.T @ (margins @ start)

    start = orthonormal(_used_margins(some_rows(most), is_used).T).astype(np.float32)
    rows = some_rows(_ROWS_A_DIRECTION * most)
    return orthonormal(reduce(np.add, logistic.in_blocks(gram_product, rows.shape)))


def _label_basis(examples: Floats) -> Floats:
    """[label, direction]: a basis for the biases.

    Many labels have few examples each, so their biases also move together along the log prior.
    """
    if len(examples) == 2:
        return np.array([[-0.5], [0.5]])
    if len(examples) < _MANY_LABELS:
        return np.eye(len(examples))
    log_prior = np.log(examples) - np.log(examples).mean()
    own = np.eye(len(examples), len(examples) * (len(examples) <= _MAX_BIAS_LABELS))
    return np.column_stack([log_prior, own])


def _feature_basis(n_features: int, n_labels: int) -> Floats:
    """[bias feature, direction]: each by itself for a few labels, and just their sum for many."""
    if n_labels <= _FEW_LABELS:
        return np.eye(n_features)
    return np.ones((n_features, min(n_features, 1)))


def _by_column(joint: JointModel, bias: Floats, shared: Floats, slopes: Floats) -> Weights:
    """Round the fitted weights, and split them among the columns."""
    extra = max(len(str(len(shared))) - 3, 0)  # thousands of weights may each be tiny
    shared, slopes, weights_by_column = shared.round(DIGITS + extra), slopes.round(DIGITS), {}
    for name, column in joint.columns.items():
        column_shared, shared = np.split(shared, [column.prior_weights().size])
        column_slopes, slopes = np.split(slopes, [column.n_bias_features])
        weights_by_column[name] = ColumnWeights(column_shared, column_slopes)
    return Weights(bias.round(DIGITS), weights_by_column)
