"""The calibration set: leave-one-out evidence for a sample of the training examples.

For each example it holds the evidence for a few wrong labels, its negatives, less that for the true
label. These margins are [example, negative, weight], and `fitting` fits the weights to them.
"""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys
from textnb.bayes.distribution import ColumnWeights, Table
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.sparse import MAX_LABELS

NEGATIVES = 7  # the wrong labels kept for each example
_MANY_MARGINS = 1 << 20  # 2 MB
_STRATUM_SPREAD = 0.3  # the scale of a logistic distribution of log-odds, from left-out accuracy
_NEAR_TIE = 0.2  # log-odds between the two likeliest labels


@dataclass(frozen=True)
class SampleKeys:
    """[example] arrays that decide which examples the calibration set holds."""

    digests: Keys  # a hash of each example's content
    draws: Keys  # pseudo-random; the lowest are kept, whatever the order of the input
    labels: Indices
    costs: Floats  # of scoring each example, in tokens

    def only(self, kept: Indices | Flags) -> Self:
        return replace(self, **{name: values[kept] for name, values in self._arrays.items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = parts[0]._arrays
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in names})

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if values is not None}

    def winners(self, budget: float) -> Indices:
        """The examples to keep: bottom-k sampling by `draws`, stratified by label.

        Every label gets the same allowance of cost, as large as the total `budget` permits.
        """
        order = np.lexsort((self.draws, self.labels))
        labels, draws = self.labels[order], self.draws[order]
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = (labels[1:] != labels[:-1]) | (draws[1:] != draws[:-1])
        order, labels = order[is_new], labels[is_new]
        costs = self.costs[order]
        before = costs.cumsum() - costs
        before -= before[labels.searchsorted(labels)]
        by_level = before.argsort(kind="stable")
        is_over = costs[by_level].cumsum() > budget
        level = before[by_level][is_over].min(initial=np.inf)
        winners: Indices = order[before <= level]
        return winners


@dataclass(frozen=True)
class CalibrationSet(SampleKeys):
    """The sampled examples' leave-one-out evidence. It holds numbers only, and no text."""

    negatives: Indices  # [example, negative]: wrong labels; -1 pads
    stratum_sizes: NDArray[np.uint16]  # [example, negative]: the wrong labels that each stands for
    margins: NDArray[np.float16]  # [example, negative, weight]: evidence less the true label's
    bias_features: NDArray[np.float32]  # [example, bias feature]
    model_sizes: Floats  # how many examples the model held when each was scored
    scores: Floats  # [example, negative]: log posterior less the true label's
    is_imputed: Flags | None = None  # [example]: see `imputation`; None if no margin is

    @property
    def is_measured(self) -> Flags:
        """[example]: whether all its margins come from scoring the example itself."""
        return np.ones(len(self.labels), np.bool_) if self.is_imputed is None else ~self.is_imputed

    def differences(self, by_label: Floats) -> Floats:
        """[example, negative]: its value less the true label's; -inf for padding."""
        differences = by_label[self.negatives] - by_label[self.labels][:, None]
        return np.where(self.negatives < 0, -np.inf, differences)

    def label_terms(
        self, covariates: Floats, label_basis: Floats, block: slice = slice(None)
    ) -> Floats:
        """[example, negative, covariate * direction]: margins for weights that differ by label.

        `covariates` is [example, covariate], and `label_basis` is [label, direction].
        """
        contrasts = label_basis[self.negatives[block]] - label_basis[self.labels[block], None]
        terms: Floats = covariates[block, None, :, None] * contrasts[:, :, None]
        return terms.reshape(*contrasts.shape[:2], -1)

    def accuracy(self, examples: Floats) -> float:
        """The share that outscore all their negatives, reweighted to `examples` by label.

        Leaving an example out tips a near tie by itself. So under fitted weights, whose
        probabilities are calibrated, a near tie counts as the winner's probability.
        """
        labels = np.column_stack([self.labels, self.negatives])
        scores = np.column_stack([np.zeros(len(labels)), self.scores])
        best = scores.max(axis=1, keepdims=True)
        guesses = np.where(scores == best, labels, len(examples)).min(axis=1)
        credit = (guesses == self.labels).astype(np.float64)
        if self.bias_features.shape[1]:
            # Prior weights rank a text's wrong labels only roughly, so one not drawn may win.
            log_chances = -np.logaddexp(0, self.scores / _STRATUM_SPREAD)
            credit *= np.exp(np.vecdot(self.stratum_sizes - 1.0, log_chances))
        if self.margins.shape[2]:
            sizes = np.column_stack([np.ones(len(labels)), self.stratum_sizes])
            is_near_tie = (scores > best - _NEAR_TIE).sum(axis=1) > 1
            credit = np.where(is_near_tie, 1 / np.vecdot(sizes, np.exp(scores - best)), credit)
        return reweighted_accuracy(
            credit, examples[guesses] / examples.sum(), self.labels, examples
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        negatives = max(part.negatives.shape[1] for part in parts)
        whole = super().joined([part._padded(negatives) for part in parts])
        return replace(whole, is_imputed=None) if whole.is_measured.all() else whole

    def relabelled(self, new: Indices) -> "CalibrationSet":
        """With label i becoming `new[i]`, or gone if that is -1."""
        new = np.append(new, -1)
        negatives = new[self.negatives]
        scores = np.where(negatives < 0, -np.inf, self.scores)
        renamed = replace(self, labels=new[self.labels], negatives=negatives, scores=scores)
        return renamed.only(renamed.labels >= 0)

    def _padded(self, negatives: int) -> Self:
        extra = ((0, 0), (0, negatives - self.negatives.shape[1]))
        return replace(
            self,
            negatives=np.pad(self.negatives, extra, constant_values=-1),
            stratum_sizes=np.pad(self.stratum_sizes, extra, constant_values=1),
            margins=np.pad(self.margins, (*extra, (0, 0))),
            scores=np.pad(self.scores, extra, constant_values=-np.inf),
            is_imputed=~self.is_measured,
        )


def importance_weights(labels: Indices, examples: Floats) -> Floats:
    """By sampled example: how many of the model's `examples` of its label it stands for."""
    weights: Floats = examples[labels] / np.bincount(labels)[labels]
    return weights


def reweighted_accuracy(
    credit: Floats, by_chance: Floats, labels: Indices, examples: Floats
) -> float:
    """The mean `credit` of sampled examples, reweighted to the model's `examples` by label.

    It is never below what the same guesses would score `by_chance`.
    """
    importance = importance_weights(labels, examples)
    return float(max(np.average(right, weights=importance) for right in (credit, by_chance)))


def left_out(
    joint: JointModel, weighted: bool, table: Table, held_out: Floats, sample_keys: SampleKeys
) -> CalibrationSet:
    """The calibration set for a batch of learned examples, with `held_out` counts subtracted.

    If not `weighted` it has scores but no margins, and serves to estimate accuracy and cutoffs.
    """
    count, truth = len(held_out), sample_keys.labels[:, None]
    scores = ranking_scores(joint, weighted, table, held_out, sample_keys.labels)
    np.put_along_axis(scores, truth, -np.inf, axis=1)
    negatives, sizes = draw_negatives(scores, len(joint.labels) - 1, sample_keys.draws)
    margins, bias_features = np.empty((*negatives.shape, 0)), np.empty((count, 0))
    if weighted:
        margins, bias_features = margins_of(joint, table, held_out, np.hstack([truth, negatives]))
    return CalibrationSet(
        **vars(sample_keys),
        negatives=negatives,
        stratum_sizes=np.tile(sizes.astype(np.uint16), (count, 1)),
        margins=as_stored(margins),
        bias_features=bias_features.astype(np.float32),
        model_sizes=np.full(count, joint.examples.sum()),
        scores=np.take_along_axis(scores, negatives, axis=1),
    )


def ranking_scores(
    joint: JointModel, weighted: bool, table: Table, held_out: Floats, labels: Indices
) -> Floats:
    """[record, label] scores less the true label's, by which the wrong labels are ranked."""
    count = len(labels)
    scores = _prior_scores(joint, table, count) if weighted else joint.scores(table, None, held_out)
    scores = scores.clip(-1e30)
    scores -= scores[np.arange(count), labels][:, None]
    return scores


def draw_negatives(scores: Floats, wrong_labels: int, draws: Keys) -> tuple[Indices, Indices]:
    """From each row's `wrong_labels` highest scores, one place in each stratum of ranks.

    Gives the [row, stratum] places and the sizes of the strata.
    """
    firsts, sizes = _strata(wrong_labels)
    ranks = firsts + (draws % np.uint64(1 << 30)).astype(np.intp)[:, None] % sizes
    return np.take_along_axis(_ranking(scores), ranks, axis=1), sizes


def _ranking(scores: Floats) -> Indices:
    """`np.argsort(-scores, kind="stable")`, which would be most of the work with many labels.

    Each score carries its label in its last bits, so the far quicker plain sort can do it.
    """
    bits = (0.0 - scores.astype(np.float64)).view(np.int64)
    keys = (bits ^ (bits >> 63 & np.iinfo(np.int64).max)) & -MAX_LABELS  # in the floats' order
    keys |= np.arange(scores.shape[1])
    keys.sort()
    return keys & (MAX_LABELS - 1)


def margins_of(
    joint: JointModel, table: Table, held_out: Floats, among: Indices
) -> tuple[Floats, Floats]:
    """The margins and bias features. Each row of `among` is a true label and then its negatives."""
    by_name = ChainMap(
        *(group.evidence_among(table, held_out, among) for group in joint.column_groups)
    )
    found = [by_name[name] for name in joint.columns]
    sums = np.concatenate([evidence.sums for evidence in found], axis=2, dtype=np.float32)
    margins: NDArray[Any] = sums[:, 1:] - sums[:, :1]
    return margins, np.hstack([evidence.bias_features for evidence in found])


def as_stored(margins: Floats) -> NDArray[np.float16]:
    return margins.clip(-6e4, 6e4).astype(np.float16)


def is_bulky(joint: JointModel, sample: CalibrationSet) -> bool:
    """Whether the set is worth rounding and compressing. Most margins of text are zeros."""
    return joint.is_text and sample.margins.size > _MANY_MARGINS


def rounded(sample: CalibrationSet) -> CalibrationSet:
    """With margins of three significant bits, and no finer than an eighth.

    They compress to a tenth of their size, and the weights fitted to them are as good.
    """
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)  # a table of all half floats
    values = np.where(np.isfinite(every), every, 0).astype(np.float32)
    steps = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 3, -3))
    nearest = as_stored((values / steps).round() * steps + 0.0)  # adding 0 turns -0 into 0
    return replace(sample, margins=nearest[sample.margins.view(np.uint16)])


def _prior_scores(joint: JointModel, table: Table, count: int) -> Floats:
    """Scores under the prior weights, to rank wrong labels; zeros if all will be kept."""
    n_labels = len(joint.labels)
    if n_labels <= NEGATIVES + 1:
        return np.zeros((count, n_labels))
    weights_by_column = {
        name: ColumnWeights(
            column.prior_weights().ravel(), np.zeros((column.n_bias_features, n_labels))
        )
        for name, column in joint.columns.items()
    }
    return joint.scores(table, Weights(np.zeros(n_labels), weights_by_column))


def flat_prior_weights(joint: JointModel) -> Floats:
    """[weight]: those of all columns, lined up with the margins."""
    return np.concatenate([column.prior_weights().ravel() for column in joint.columns.values()])


def _strata(wrong_labels: int) -> tuple[Indices, Indices]:
    """The first rank and the size of each stratum of wrong labels. Sizes grow down the ranks.

    If only the top wrong labels were kept, a true label that ranks below them would teach the fit
    that a low score is a good sign.
    """
    count = min(wrong_labels, NEGATIVES)
    skipped = (wrong_labels - count + 1) ** np.linspace(0, 1, count + 1) ** 2 - 1
    edges = np.arange(count + 1) + skipped.round().astype(np.intp)
    return edges[:-1], np.diff(edges)
