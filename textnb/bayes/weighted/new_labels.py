"""Adding labels to a model that has weights but no calibration set: a pruned or built-in one.

Its shared weights stay as they are. Each new label gets one of its own, fitted to the examples that
were just learned and to records simulated from the other labels' counts; see `imputation`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from textnb.arrays import Flags, Floats
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import take_labels
from textnb.bayes.joint import JointModel, Weights, positions_in
from textnb.bayes.pruning import pruned
from textnb.bayes.weighted import logistic
from textnb.bayes.weighted.calibration import CalibrationSet
from textnb.bayes.weighted.imputation import TEXT_SPREAD, Simulated

# A label with less than this share of the mean label's examples is small. It gets the prior of that
# share, or one that is added to a built-in model would never be predicted.
_SMALL = 0.1
# Its fitted weight is also cut to this share: simulated records are less like its examples than the
# real texts that the model will meet, so the whole would draw too many of those to it.
_CAUTION = 0.75
_GROWTH = 1.2  # a label that grows this much faster than the model counts as new again
_MOST_BIASES = 100  # with more new labels, examples of each are too few to fit a bias


def extended(
    weights: Weights,
    old: JointModel,
    new: JointModel,
    fresh: Callable[[JointModel], CalibrationSet] | None,
) -> tuple[JointModel, Weights]:
    """The `new` model and its weights, given those of the `old` one that it has grown from.

    `fresh` scores the examples that were just learned, if there are any.
    """
    places = positions_in(old.labels, new.labels)
    before, least = take_labels(old.examples, places), _SMALL * new.examples.mean()
    columns = {name: column.relabelled(places) for name, column in weights.columns.items()}
    weights = Weights(take_labels(weights.bias, places), columns)
    is_new = new.examples > before * _GROWTH * new.examples.sum() / before.sum()
    is_new |= (before < least) & (new.examples > before)
    if not is_new.any():
        return new, weights
    # Were the rare features of one label kept, and of no other, any rare word would point to it.
    if floor := max((c.floor for c in old.columns.values() if isinstance(c, Counts)), default=0):
        new = pruned(new, floor)
    new = _with_old_smoothing(old, new)
    # A bias that was fitted with the matrix scaling balances the other labels' scores, so it stays.
    is_free = is_new & ~_is_mixed(weights)
    weights = replace(weights, bias=np.where(is_free & (before < least), 0, weights.bias))
    blocks = Simulated.blocks(new, np.ones(len(before))) if is_new.sum() <= _MOST_BIASES else ()
    if parts := [block.calibration_set(new, weighted=True) for block in blocks]:
        rows = CalibrationSet.joined(parts)
        shifts = _shifts(weights, is_new, rows, fresh(new) if fresh else None)
        weights = _shifted(weights, shifts * np.where(new.examples < least, _CAUTION, 1))
    bias = weights.bias + is_free * np.log(np.maximum(least / new.examples, 1))
    return new, replace(weights, bias=bias.round(4))


def _mixing(weights: Weights) -> Floats | None:
    """The matrix scaling, which is the same for all columns."""
    return next(iter(weights.columns.values())).mixing


def _is_mixed(weights: Weights) -> Flags:
    """[label]: whether matrix scaling changes its score."""
    if (mixing := _mixing(weights)) is None:
        return np.zeros(len(weights.bias), np.bool_)
    return np.asarray((mixing != np.eye(len(mixing))).any(axis=0))


def _with_old_smoothing(old: JointModel, new: JointModel) -> JointModel:
    """Counts are scaled to the labels' geometric mean size, which a small label drags down.

    That would smooth the others' counts more than their weights expect, so alpha goes down too.
    """

    def drag(joint: JointModel, name: str) -> float:
        column = joint.columns[name]
        assert isinstance(column, Counts)
        sizes = np.log(column.count_table.totals + 1).mean(axis=0)
        return float(sizes.mean() - sizes[joint.examples >= _SMALL * joint.examples.mean()].mean())

    columns = {
        name: replace(column, alpha=column.alpha * float(np.exp(drag(new, name) - drag(old, name))))
        for name, column in new.columns.items()
        if isinstance(column, Counts)
    }
    return replace(new, columns=new.columns | columns)


def _shifts(
    weights: Weights, is_new: Flags, rows: CalibrationSet, fresh: CalibrationSet | None
) -> Floats:
    """[label]: what `_shifted` should add for each new label, with all labels weighed alike.

    `rows` are simulated, and serve for the labels that have no `fresh` ones.
    """
    shared = np.concatenate([column.shared for column in weights.columns.values()])
    by_label = np.concatenate([column.by_label for column in weights.columns.values()]).T
    scores, n_labels = rows.margins @ shared, len(is_new)
    if by_label.size:  # there is text, whose simulated records vary too little
        pairs = np.unique(rows.labels[:, None] * n_labels + rows.negatives, return_inverse=True)[1]
        means = (np.bincount(pairs.ravel(), scores.ravel()) / np.bincount(pairs.ravel()))[pairs]
        scores = means + (scores - means) * np.hypot(1, TEXT_SPREAD)
    if fresh is not None:
        fresh = fresh.only(is_new[fresh.labels])
        is_kept = ~np.isin(rows.labels, fresh.labels)
        rows = CalibrationSet.joined([rows.only(is_kept), fresh])
        scores = np.concatenate([scores[is_kept], fresh.margins @ shared])
    slopes = by_label[rows.negatives] - by_label[rows.labels, None]
    scores += np.vecdot(slopes, rows.bias_features[:, None])
    counts = np.bincount(rows.labels)[rows.labels]
    basis = (np.arange(n_labels)[:, None] == is_new.nonzero()[0]).astype(np.float32)
    effects = basis  # [label, new label]: of a shift on the scores
    if (mixing := _mixing(weights)) is not None:
        scores, effects = _mixed(rows, scores, mixing), mixing[is_new].T.astype(np.float32)
    lengths = rows.bias_features.sum(axis=1) if by_label.size else np.ones(len(counts), np.float32)
    problem = logistic.Problem(
        (effects[rows.negatives] - effects[rows.labels, None]) * lengths[:, None, None],
        scores + np.log(rows.stratum_sizes) + rows.differences(weights.bias),
        counts.min() / counts,
        np.ones(basis.shape[1]),
    )
    shifts: Floats = basis @ logistic.fit(problem)[0]
    return shifts


def _mixed(rows: CalibrationSet, margins: Floats, mixing: Floats) -> Floats:
    """[row, negative] margins after matrix scaling. An undrawn label counts as the least."""
    scores = np.tile(margins.min(axis=1, keepdims=True), len(mixing))
    np.put_along_axis(scores, rows.negatives, margins, axis=1)
    np.put_along_axis(scores, rows.labels[:, None], 0, axis=1)
    labels = np.column_stack([rows.labels, rows.negatives])
    among: Floats = np.take_along_axis(scores @ mixing, labels, axis=1)
    return among[:, 1:] - among[:, :1]


def _shifted(weights: Weights, shifts: Floats) -> Weights:
    """Add to each label's weights on a text's number of known features, or else to its bias.

    A small label loses a little for each word that it lacks, and a bias that made up for that would
    win every short text.
    """
    shifts = shifts.round(4)
    if not any(column.by_label.size for column in weights.columns.values()):
        return replace(weights, bias=weights.bias + shifts)
    columns = {n: replace(c, by_label=c.by_label + shifts) for n, c in weights.columns.items()}
    return replace(weights, columns=columns)
