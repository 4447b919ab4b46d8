"""How far to trust each kind of evidence, learned from examples that were left out.

The idea is that of Raina, Shen, Ng and McCallum's hybrid classifier (2003). Each weight is its
usual value plus corrections: one for all evidence, one for each family that it belongs to, and one
of its own. A ridge holds the corrections back, so a few examples move only the broad ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats
from textnb.bayes import softmax
from textnb.bayes.distribution import Trust, take_labels
from textnb.bayes.engine import Engine, Weights, positions_in
from textnb.bayes.sample import Sample

_OWN_BIAS_LABELS = 24  # with more, the sample has too few of each: bias follows the log prior
_SCALE_RIDGE = 8.0  # lets the overall scale move by about a third
_BIAS_RIDGE = 1.0
_FAMILY_VARIANCE = 2.0  # of a family's correction, where a single weight's is 1
# At these sizes of a label and of the model, left-out examples count for half.
_FEW_OF_A_LABEL, _FEW_IN_ALL = 5, 100
_CAUTION = 15  # log-odds shrink by n / (n + this): weights that a few examples set are uncertain
# A fit's cost grows with the cube of its width, so a wider one is confined to so many directions.
_DIRECTIONS = 384
_DIGITS = 4  # far finer than the weights are known, and hides how a BLAS ordered its sums


def fit_weights(engine: Engine, sample: Sample) -> tuple[Weights, Sample]:
    """The weights, and the sample with the scores that they give its rivals."""
    usual = [column.usual_trust() for column in engine.columns.values()]
    usual_weights = np.concatenate([weights.ravel() for weights in usual])
    # Bits are compared, as NumPy is slow with half floats. The highest is the sign.
    is_used = np.bitwise_or.reduce(sample.margins.view(np.uint16), axis=(0, 1)) << 1 > 0
    directions = _directions(sample, is_used, _ties(usual, is_used))
    directions = np.column_stack([usual_weights[is_used], directions])  # the overall scale first
    basis = _label_basis(engine.examples)
    centre, spread = sample.amounts.mean(axis=0), sample.amounts.std(axis=0) + 0.5
    traits = np.column_stack([np.ones(len(sample.labels)), (sample.amounts - centre) / spread])
    design = _design(sample, is_used, directions, traits, basis)

    moves = directions.shape[1]
    fixed_ridges = np.zeros(design.shape[2])
    fixed_ridges[0], fixed_ridges[moves : moves + basis.shape[1]] = _SCALE_RIDGE, _BIAS_RIDGE
    # An example scored when the model was much smaller says less about the model of today.
    importance = np.sqrt(np.minimum(sample.model_sizes / engine.examples.sum(), 1))
    # The sample's own label shares stand in for the prior, which undoes sampling label by label.
    sampled = np.log(np.bincount(sample.labels, importance, len(engine.labels)).clip(1e-9))
    crowds = np.log(sample.stand_ins, dtype=np.float64)
    offsets = design[:, :, 0] + sample.gaps(sampled) + crowds
    importance *= _reliability(engine.examples)[sample.labels]
    # Left-out scores come from pairs of examples, and each pair serves twice: once either way.
    fitted, scores = softmax.fit(softmax.Problem(design, offsets, importance, fixed_ridges), echo=2)

    shared = usual_weights.copy()
    shared[is_used] += directions @ fitted[:moves]
    label_weights = fitted[moves:].reshape(-1, basis.shape[1]) @ basis.T
    slopes = label_weights[1:] / spread[:, None]
    log_prior, caution = np.log(engine.examples), 1 / (1 + _CAUTION / engine.examples.sum())
    bias = (log_prior + label_weights[0] - centre @ slopes) * caution - log_prior
    weights = _by_column(engine, bias, shared * caution, slopes * caution)
    scores = (scores - crowds + sample.gaps(log_prior - sampled)) * caution
    return weights, replace(sample, scores=scores.round(2))


def _design(
    sample: Sample, is_used: Flags, directions: Floats, traits: Floats, basis: Floats
) -> softmax.Design:
    """How a rival's score moves with each direction, then with each trait of each label's bias."""
    moves, narrow_directions = directions.shape[1], directions.astype(np.float32)
    shape = (*sample.rivals.shape, moves + traits.shape[1] * basis.shape[1])
    design = np.empty(shape, np.float32)

    def fill(block: slice) -> None:
        margins = _widened(sample.margins[block], is_used)
        design[block, :, :moves] = softmax.times(margins, narrow_directions)
        contrasts = basis[sample.rivals[block]] - basis[sample.labels[block], None]
        by_label = traits[block, None, :, None] * contrasts[:, :, None]
        design[block, :, moves:] = by_label.reshape(*margins.shape[:2], -1)

    list(softmax.in_blocks(fill, sample.margins.shape))
    return design


def _widened(margins: NDArray[np.float16], is_used: Flags) -> softmax.Design:
    return _widened_halves().take(margins.view(np.uint16).compress(is_used, axis=-1))


@cache
def _widened_halves() -> softmax.Design:
    """Every half float, by its bits. Looking them up is several times as fast as converting."""
    with np.errstate(invalid="ignore"):
        return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def _reliability(examples: Floats) -> Floats:
    """By label. Leaving out one of a few examples changes a model too much to say how it does."""
    others = np.maximum(examples - 1, 0)
    reliability: Floats = (
        others / (others + _FEW_OF_A_LABEL) * examples.sum() / (examples.sum() + _FEW_IN_ALL)
    )
    return reliability


def _ties(usual: list[Floats], is_used: Flags) -> list[Floats]:
    """For each column, what makes the corrections of its used weights move together.

    That is a square root of their covariance. A family is the weights of one shape in a column,
    or those of one shape and kind.
    """
    ties: list[Floats] = []
    by_column = np.split(is_used, np.cumsum([weights.size for weights in usual])[:-1])
    for weights, used in zip(usual, by_column, strict=True):
        kinds, _, shapes = np.unravel_index(used.nonzero()[0], weights.shape)
        same_shape, covariance = shapes[:, None] == shapes, np.eye(len(shapes))
        for kin in same_shape, same_shape & (kinds[:, None] == kinds):
            covariance += _FAMILY_VARIANCE * kin * (kin.sum(axis=0) > 1)
        ties.append(np.linalg.cholesky(covariance).astype(np.float64))
    return ties


def _tied(ties: list[Floats], matrix: NDArray[np.floating[Any]]) -> Floats:
    """The product of a matrix with the ties, set along a diagonal."""
    parts = np.split(matrix, np.cumsum([len(tie) for tie in ties])[:-1])
    return np.concatenate([tie @ part for tie, part in zip(ties, parts, strict=True)])


def _directions(sample: Sample, is_used: Flags, ties: list[Floats]) -> Floats:
    """[used weight, direction]: the corrections to fit; of very many, those that move scores most.

    The ridge would hold the others near zero anyway. The margins of a few examples turn towards
    the main directions when they pass through those of all.
    """
    if (width := int(is_used.sum())) <= _DIRECTIONS:
        return _tied(ties, np.eye(width))

    def orthonormal(vectors: NDArray[np.floating[Any]]) -> Floats:
        return _tied(ties, np.linalg.qr(_tied([tie.T for tie in ties], vectors)).Q)

    def passed(block: slice) -> softmax.Design:
        margins = _widened(sample.margins[block], is_used).reshape(-1, width)
        return margins.T @ (margins @ rough)

    rows = sample.margins.reshape(-1, len(is_used))
    few = np.linspace(0, len(rows) - 1, min(len(rows), _DIRECTIONS)).astype(np.intp)
    rough = orthonormal(_widened(rows[few], is_used).T).astype(np.float32)
    return orthonormal(reduce(np.add, softmax.in_blocks(passed, sample.margins.shape)))


def _label_basis(examples: Floats) -> Floats:
    """[label, direction]: the ways in which labels may differ in bias."""
    if len(examples) == 2:
        return np.array([[-0.5], [0.5]])
    if len(examples) <= _OWN_BIAS_LABELS:
        return np.eye(len(examples))
    centred: Floats = np.log(examples) - np.log(examples).mean()
    return centred[:, None]


def _by_column(engine: Engine, bias: Floats, shared: Floats, slopes: Floats) -> Weights:
    extra = max(len(str(len(shared))) - 3, 0)  # thousands of weights may each be tiny
    shared, slopes, trusts = shared.round(_DIGITS + extra), slopes.round(_DIGITS), {}
    for name, column in engine.columns.items():
        mine, shared = np.split(shared, [column.usual_trust().size])
        my_slopes, slopes = np.split(slopes, [column.amounts])
        trusts[name] = Trust(mine, my_slopes)
    return Weights(bias.round(_DIGITS), trusts)


def carried_over(weights: Weights, old: Sequence[str], new: Sequence[str]) -> Weights:
    """The same weights for other labels; new ones get no bias."""
    places = positions_in(old, new)
    columns = {
        name: Trust(trust.shared, take_labels(trust.by_label, places))
        for name, trust in weights.columns.items()
    }
    return Weights(take_labels(weights.bias, places), columns)
