"""Bringing a calibration set up to date when labels are new, or have outgrown the others.

The set keeps no texts, so its rows can't be scored again. Left as they are, old rows never meet a
new label and new rows always have it, from which the fit would conclude that it is always right.

But Naive Bayes is generative. Records simulated from a label's counts have the same mean evidence
as its real examples. They vary less, because their features are independent, whereas a real example
leans towards one label or another as a whole. So a missing or outdated margin is imputed as

    the simulated records' mean margin, scaled to the row's length + noise + lean * direction

`direction` is the mean of all simulated margins, and a lean is a real row's standardized residual
score. The noise is the rest of the row's own residual, topped up from a simulated record's. The
last two terms are as large as it takes to vary as the real margins did in the model that they came
from. With less, the fit would find the imputed rows too easy.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.bayes.distribution import Table, take_labels
from textnb.bayes.joint import JointModel, positions_in
from textnb.bayes.moments import ratio
from textnb.bayes.sparse import MAX_LABELS
from textnb.bayes.weighted.calibration import (
    NEGATIVES,
    CalibrationSet,
    SampleKeys,
    as_stored,
    draw_negatives,
    flat_prior_weights,
    left_out,
    margins_of,
    ranking_scores,
)

_RECORDS, _FEATURES = 1500, 1_500_000  # to simulate at most, in all
_LEAST_RECORDS = 4  # of a label
_BLOCK_SCORES = 2_000_000  # records times labels, scored at a time
_OUTGROWN = 3  # a margin is outdated once one of its labels has grown this much faster
_LEAST_CORRELATION = 0.25  # of a row's margins
TEXT_SPREAD = 2.0  # what `_excess_spread` is for most texts, and its cap
_MOST_SCORE = 1e4  # without smoothing, a plain score can be infinite


class Simulated(NamedTuple):
    """Equally many records of each of some labels, in order, drawn from a model's statistics."""

    labels: Indices
    table: Table
    held_out: Floats

    @classmethod
    def blocks(cls, joint: JointModel, copies: Floats) -> Iterator["Simulated"]:
        """All labels, some at a time.

        `copies` are [label]: how many go when an example is left out.
        """
        n_labels, length = len(joint.labels), sum(c.mean_length for c in joint.columns.values())
        each = max(int(min(_RECORDS, _FEATURES / (length + 1))) // n_labels, _LEAST_RECORDS)
        step, random = max(_BLOCK_SCORES // (each * n_labels), 1), np.random.default_rng(0)
        copies = np.minimum(copies, joint.examples)
        for first in range(0, n_labels, step):
            labels = np.arange(first, min(first + step, n_labels)).repeat(each)
            table = {name: c.simulate(labels, random) for name, c in joint.columns.items()}
            yield cls(labels, table, (labels[:, None] == np.arange(n_labels)) * copies)

    def calibration_set(self, joint: JointModel, weighted: bool) -> CalibrationSet:
        draws = np.random.default_rng(0).integers(1 << 62, size=len(self.labels), dtype=np.uint64)
        keys = SampleKeys(draws, draws, self.labels, np.ones(len(draws)))
        return left_out(joint, weighted, self.table, self.held_out, keys)


def carried_over(
    sample: CalibrationSet, old: JointModel, new: JointModel, copies: Floats
) -> CalibrationSet:
    """The calibration set of the `old` model, for the `new` one that it has become or is part of.

    `copies` are [label]: how many go when one of the new model's examples is left out.
    """
    places = positions_in(new.labels, old.labels)
    rows = sample.relabelled(places)
    before = take_labels(old.examples, positions_in(old.labels, new.labels))
    is_outdated = _outdated_pairs(rows, before, new.examples)
    if not is_outdated.any():
        return rows
    then = next(Simulated.blocks(old, np.append(copies, 1)[places]))
    weighted = bool(sample.margins.shape[2])
    if not weighted:  # with no weights to mislead, it is best that a row's scores fit together
        is_outdated = is_outdated.any(axis=1, keepdims=True) & ~np.eye(len(before), dtype=np.bool_)
    spread = _excess_spread(sample, then.calibration_set(old, weighted), old)
    width, blocks = min(NEGATIVES, is_outdated.sum(axis=1).max()), Simulated.blocks(new, copies)
    found = [_simulated_margins(new, block, is_outdated, width, weighted) for block in blocks]
    negatives, sizes, margins = map(np.concatenate, zip(*found, strict=True))
    weights = flat_prior_weights(new) if weighted else np.ones(1)
    direction = margins.mean(axis=1)[negatives >= 0].mean(axis=0) if weighted else weights
    direction = ratio(direction, np.abs(direction @ weights)) * np.sign(direction @ weights)

    parts = []
    for label in np.unique(rows.labels):
        own = rows.only(rows.labels == label)
        imputed, count = _imputed(own, new, margins[label], direction, spread), len(own.labels)
        extra = replace(
            own,
            negatives=np.tile(negatives[label], (count, 1)),
            stratum_sizes=np.tile(sizes[label], (count, 1)),
            margins=as_stored(imputed[..., : sample.margins.shape[2]]),
            scores=imputed @ weights,
        )
        own = replace(
            own,
            negatives=np.where(is_outdated[label, own.negatives], -1, own.negatives),
            model_sizes=np.full(count, new.examples.sum()),
            is_imputed=~own.is_measured | is_outdated[label].any(),
            scores=own.margins @ weights if weighted else own.scores,
        )
        parts.append(_side_by_side(own, extra))
    return CalibrationSet.joined(parts)


def _imputed(
    rows: CalibrationSet, joint: JointModel, simulated: Floats, direction: Floats, spread: float
) -> Floats:
    """[row, negative, weight] for one label's rows, from its simulated records' margins."""
    (count, n_negatives), mean = (len(rows.labels), simulated.shape[1]), simulated.mean(axis=0)
    residuals, weights = _residuals(rows, joint)
    leans = ratio(residuals @ weights, (residuals @ weights).std(axis=0))
    # A row's margins are correlated, since all of them hold its true label's evidence.
    common, n_known = leans.mean(axis=1), (rows.negatives >= 0).sum(axis=1).max()
    shared = (n_known * common.var() - 1) / (n_known - 1) if n_known > 1 else 0
    shared = np.clip(shared, _LEAST_CORRELATION, 1)
    slots = np.arange(n_negatives) % residuals.shape[1]
    residuals, leans = residuals[:, slots], leans[:, slots]
    residuals -= leans[..., None] * (residuals * leans[..., None]).mean(axis=0)
    shortfall = np.sqrt((1 - ratio(residuals.var(axis=0), simulated.var(axis=0))).clip(0))
    if rows.margins.shape[2]:  # the sums of a text's evidence vary more in every direction
        shortfall *= max(spread, 1)
    noise = shortfall * (simulated[np.arange(count) % len(simulated)] - mean)
    common = ratio(common, common.std())[:, None]
    others = np.random.default_rng(count).permuted(leans, axis=0)
    leans = np.sqrt(shared) * common + np.sqrt(1 - shared) * others
    leans *= spread * (simulated @ weights).std(axis=0)
    margins: Floats = _length_factors(rows, joint) * (mean + noise) + residuals
    margins += leans[..., None] * direction
    return margins


def _outdated_pairs(sample: CalibrationSet, before: Floats, after: Floats) -> Flags:
    """[label, label]: whether one has outgrown the other since the rows of either were scored."""
    rows = np.bincount(sample.labels, minlength=len(after))
    pairs = np.zeros((len(after), len(after)), np.bool_)
    for label in rows.nonzero()[0]:
        # The set is a sample, so its rows up to some time show the labels' sizes at that time.
        is_earlier = sample.model_sizes <= np.median(sample.model_sizes[sample.labels == label])
        earlier = np.bincount(sample.labels[is_earlier], minlength=len(after))
        shares = before * (earlier + 1) / (rows + 1) / after
        pairs[label] = (shares * _OUTGROWN < shares[label]) | (shares > _OUTGROWN * shares[label])
    return pairs | pairs.T


def _simulated_margins(
    joint: JointModel, simulated: Simulated, is_wanted: Flags, width: int, weighted: bool
) -> tuple[Indices, Indices, Floats]:
    """Each label's simulated records, against up to `width` labels that it `is_wanted` with.

    Gives the [label, negative] negatives and stratum sizes, and the [label, record, negative,
    weight] margins. A plain model's one margin is that of its scores.
    """
    labels, table, held_out = simulated
    chosen = np.unique(labels)
    by_label = (len(chosen), len(labels) // len(chosen))
    scores = ranking_scores(joint, weighted, table, held_out, labels)
    scores = scores.clip(-_MOST_SCORE, _MOST_SCORE).reshape(*by_label, -1)
    negatives = np.full((len(chosen), width), -1)
    sizes = np.ones_like(negatives)
    for row, wanted in enumerate(is_wanted[chosen]):
        if wanted.any():
            ranking = np.where(wanted, scores[row].mean(axis=0), -np.inf)[None]
            [drawn], strata = draw_negatives(ranking, wanted.sum(), chosen[[row]].astype(np.uint64))
            negatives[row, : len(drawn)], sizes[row, : len(drawn)] = drawn, strata
    if not weighted:
        margins = np.take_along_axis(scores, negatives[:, None], axis=2)[..., None]
        return negatives, sizes, margins
    among = np.column_stack([labels, negatives.clip(0)[labels - labels[0]]])
    margins, _ = margins_of(joint, table, held_out, among)
    return negatives, sizes, margins.reshape(*by_label, *margins.shape[1:])


def _length_factors(rows: CalibrationSet, joint: JointModel) -> Floats:
    """[row, 1, weight]: how much larger than usual a row's margins are, given its length."""
    if not rows.margins.shape[2]:
        return np.ones((len(rows.labels), 1, 1))
    lengths = rows.bias_features.astype(np.float64)
    lengths = ratio(lengths, np.sqrt((lengths**2).mean(axis=0)))
    lengths = np.column_stack([np.where(lengths.any(axis=0), lengths, 1), np.ones(len(lengths))])
    places, first = [], 0
    for column in joint.columns.values():  # a text has a bias feature for each kind
        size, kinds = column.prior_weights().size, column.n_bias_features
        places.append(first + np.arange(size) * kinds // size if kinds else np.full(size, -1))
        first += kinds
    return lengths[:, None, np.hstack(places)]


def _residuals(rows: CalibrationSet, joint: JointModel) -> tuple[Floats, Floats]:
    """One label's [row, negative, weight] margins less their means, and the prior weights."""
    order = np.argsort(rows.negatives, axis=1)[:, ::-1]  # so that columns line up; padding last
    slots = np.arange(order.shape[1]) % (rows.negatives >= 0).sum(axis=1, keepdims=True).clip(1)
    places = np.arange(len(order))[:, None], np.take_along_axis(order, slots, axis=1)
    margins, weights = rows.scores[places].clip(-_MOST_SCORE, _MOST_SCORE)[..., None], np.ones(1)
    if rows.margins.shape[2]:
        margins, weights = rows.margins[places].astype(np.float64), flat_prior_weights(joint)
    scales = _length_factors(rows, joint)
    return margins - scales * (margins * scales).mean(axis=0), weights


def _excess_spread(real: CalibrationSet, simulated: CalibrationSet, joint: JointModel) -> float:
    """The deviation that real rows' scores have on top of simulated ones', in units of that."""
    real = real.only(real.model_sizes >= np.median(real.model_sizes))
    squares = np.zeros(2)
    for label in np.intersect1d(real.labels, simulated.labels):
        pair = [rows.only(rows.labels == label) for rows in (real, simulated)]
        freedom = len(pair[0].labels) - 1
        squares += [freedom * np.matmul(*_residuals(rows, joint)).var() for rows in pair]
    return float(np.sqrt(np.clip(ratio(squares[0], squares[1]) - 1, 0, TEXT_SPREAD**2)))


def _side_by_side(rows: CalibrationSet, extra: CalibrationSet) -> CalibrationSet:
    """The rows with the negatives of both, drawn down to the usual number by their scores."""
    names = "negatives", "stratum_sizes", "margins", "scores"
    both = {name: np.concatenate([vars(rows)[name], vars(extra)[name]], axis=1) for name in names}
    is_present = both["negatives"] >= 0
    both["scores"] = np.where(is_present, both["scores"].clip(-1e30), -np.inf)
    places, sizes = draw_negatives(both["scores"], max(is_present.sum(axis=1).max(), 1), rows.draws)
    kept = {name: values[np.arange(len(places))[:, None], places] for name, values in both.items()}
    kept["stratum_sizes"] = np.minimum(kept["stratum_sizes"] * sizes, MAX_LABELS).astype(np.uint16)
    return replace(rows, **kept)
