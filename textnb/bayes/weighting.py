"""How far to trust each kind of evidence, learned from examples that were left out.

The idea is that of Raina, Shen, Ng and McCallum's hybrid classifier (2003). Each weight is its
usual value plus corrections: one for all evidence, one for each family that it belongs to, and one
of its own. A ridge holds the corrections back, so a few examples move only the broad ones.
"""

from collections.abc import Sequence
from dataclasses import replace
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
    margins = sample.margins.compress(is_used, axis=2).astype(np.float32)
    usual_margins = _times(margins, usual_weights[is_used, None])
    ties = _ties(usual, is_used)
    for mine, tie in ties:
        margins[:, :, mine] = _times(margins[:, :, mine], tie)
    directions = _main_directions(margins) if margins.shape[2] > _DIRECTIONS else None
    margins = margins if directions is None else _times(margins, directions)

    basis = _label_basis(engine.examples)
    centre, spread = sample.amounts.mean(axis=0), sample.amounts.std(axis=0) + 0.5
    traits = np.column_stack([np.ones(len(margins)), (sample.amounts - centre) / spread])
    contrasts = basis[sample.rivals] - basis[sample.labels][:, None]
    by_label = (traits[:, None, :, None] * contrasts[:, :, None]).reshape(*sample.rivals.shape, -1)

    blocks: list[NDArray[np.floating[Any]]] = [usual_margins, margins, by_label]
    ends = np.cumsum([block.shape[2] for block in blocks])
    fixed_ridges = np.zeros(ends[-1])
    fixed_ridges[0], fixed_ridges[ends[1] : ends[1] + basis.shape[1]] = _SCALE_RIDGE, _BIAS_RIDGE
    # An example scored when the model was much smaller says less about the model of today.
    importance = np.sqrt(np.minimum(sample.model_sizes / engine.examples.sum(), 1))
    # The sample's own label shares stand in for the prior, which undoes sampling label by label.
    sampled = np.log(np.bincount(sample.labels, importance, len(engine.labels)).clip(1e-9))
    crowds = np.log(sample.stand_ins, dtype=np.float64)
    offsets = usual_margins[:, :, 0] + sample.gaps(sampled) + crowds
    design = np.concatenate(blocks, axis=2, dtype=np.float32)
    importance *= _reliability(engine.examples)[sample.labels]
    # Left-out scores come from pairs of examples, and each pair serves twice: once either way.
    fitted, scores = softmax.fit(softmax.Problem(design, offsets, importance, fixed_ridges), echo=2)

    scale, corrections, label_fit = np.split(fitted, ends[:-1])
    corrections = corrections if directions is None else directions @ corrections
    for mine, tie in ties:
        corrections[mine] = tie @ corrections[mine]
    shared = usual_weights.copy()
    shared[is_used] += scale * usual_weights[is_used] + corrections
    label_weights = label_fit.reshape(-1, basis.shape[1]) @ basis.T
    slopes = label_weights[1:] / spread[:, None]
    log_prior, caution = np.log(engine.examples), 1 / (1 + _CAUTION / engine.examples.sum())
    bias = (log_prior + label_weights[0] - centre @ slopes) * caution - log_prior
    weights = _by_column(engine, bias, shared * caution, slopes * caution)
    scores = (scores - crowds + sample.gaps(log_prior - sampled)) * caution
    return weights, replace(sample, scores=scores.round(2))


def _reliability(examples: Floats) -> Floats:
    """By label. Leaving out one of a few examples changes a model too much to say how it does."""
    others = np.maximum(examples - 1, 0)
    reliability: Floats = (
        others / (others + _FEW_OF_A_LABEL) * examples.sum() / (examples.sum() + _FEW_IN_ALL)
    )
    return reliability


def _ties(usual: list[Floats], is_used: Flags) -> list[tuple[slice, Floats]]:
    """Each column's place among the used weights, and what makes its corrections move together.

    That is a square root of their covariance. A family is the weights of one shape in a column,
    or those of one shape and kind.
    """
    ties: list[tuple[slice, Floats]] = []
    start = 0
    by_column = np.split(is_used, np.cumsum([weights.size for weights in usual])[:-1])
    for weights, used in zip(usual, by_column, strict=True):
        kinds, _, shapes = np.unravel_index(used.nonzero()[0], weights.shape)
        same_shape, covariance = shapes[:, None] == shapes, np.eye(len(shapes))
        for kin in same_shape, same_shape & (kinds[:, None] == kinds):
            covariance += _FAMILY_VARIANCE * kin * (kin.sum(axis=0) > 1)
        root = np.linalg.cholesky(covariance).astype(np.float64)
        ties.append((slice(start, start + len(root)), root))
        start += len(root)
    return ties


def _main_directions(margins: softmax.Design) -> Floats:
    """[correction, direction]: an orthonormal basis of those that move the scores most.

    The ridge would hold the others near zero anyway. A random probe turns towards the main
    directions each time that it passes through the margins.
    """
    flat = margins.reshape(-1, margins.shape[2])
    shape = len(flat), min(len(flat), _DIRECTIONS)
    probe = np.random.default_rng(0).standard_normal(shape, np.float32)
    rough = np.linalg.qr(flat.T @ probe).Q
    return np.linalg.qr(flat.T @ (flat @ rough)).Q.astype(np.float64)


def _times(margins: softmax.Design, matrix: Floats) -> softmax.Design:
    flat = margins.reshape(margins.shape[0] * margins.shape[1], -1) @ matrix.astype(np.float32)
    return flat.reshape(*margins.shape[:2], -1)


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
