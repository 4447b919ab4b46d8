"""Fitting the weighted method's weights to leave-one-out evidence (Raina et al. 2003).

The calibration set is a sample of the training examples. For each it holds the evidence for a few
wrong labels, its negatives, less that for the true label. `logistic` fits to those margins

    shared weights = prior weights * (1 + scale) + root @ corrections

with a ridge on `scale` and `corrections`. `root @ root.T` is the covariance of a hierarchical prior
under which related weights move together, so a few examples adjust whole families of weights and
only many adjust single ones. The labels' biases are fitted at the same time. Last, all log-odds
shrink by n / (n + 15) for n examples.
"""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys
from textnb.bayes.distribution import ColumnWeights, Table
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.moments import ratio
from textnb.bayes.sparse import MAX_LABELS
from textnb.bayes.weighted import logistic

NEGATIVES = 7  # the wrong labels kept for each example

_FEW_LABELS = 8  # each of so many has a weight for every bias feature
_MANY_LABELS = 25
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
_MANY_MARGINS = 1 << 20  # 2 MB
_STRATUM_SPREAD = 0.3  # the scale of a logistic distribution of log-odds, from left-out accuracy
_NEAR_TIE = 0.2  # log-odds between the two likeliest labels
DIGITS = 4  # far finer than the weights are known, and hides how a BLAS ordered its sums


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
        if self.margins.shape[2]:
            # The labels that a negative stands for score about as it does, and one of them may win.
            log_chances = -np.logaddexp(0, self.scores / _STRATUM_SPREAD)
            credit *= np.exp(np.vecdot(self.stratum_sizes - 1.0, log_chances))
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


def reweighted_accuracy(
    credit: Floats, by_chance: Floats, labels: Indices, examples: Floats
) -> float:
    """The mean `credit` of sampled examples, reweighted to the model's `examples` by label.

    It is never below what the same guesses would score `by_chance`.
    """
    importance = examples[labels] / np.bincount(labels)[labels]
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
