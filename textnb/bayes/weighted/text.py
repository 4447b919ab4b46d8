"""The weighted method on text: sums of Naive Bayes log-count ratios, by kind and frequency.

With n[f, y] the count of feature f under label y, among L labels:

    factor[kind, y] = (geometric mean of the labels' totals + 1) / (y's total + 1) / alpha
    c[f, y] = n[f, y] * factor[kind of f, y]       as if all labels had one size
    ratio[f, y] = log((c[f, y] + 1) * (L - 1) / (sum of c[f, other labels] + 1))
    icf[f] = log(L / the number of labels that have f)       the inverse class frequency
    basis(x) = (x, x**2 if x > 0 else 0, x * icf[f])
    term[f, y] = basis(ratio[f, y]) - basis(the ratio that f would have if c[f, y] were 0)

Without `uses_icf`, the third basis function is (-x**2 if x < 0 else 0).

A text's features of one kind (words, pairs of words, fragments...) are a feature group, which is
one row of the batch's matrix. Its evidence is the sum of its known features' terms in each
frequency bin, divided by the square root of its number of features, known or not. The arrays are:

    Evidence.sums            [record, label, kind * frequency bin * basis function]
    Evidence.bias_features   [record, kind]: the number of known features, divided likewise

Fitting the weights needs those sums (`evidence_among`). Once the weights are known, each cell's
term reduces to one number (`cell_scores`), and `weigh` and `itemize` only add those up.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, Self

import numpy as np

from textnb.arrays import Flags, Floats, Indices, sums_at
from textnb.bayes.count_table import Cells
from textnb.bayes.counts import BatchCounts, Multinomial
from textnb.bayes.distribution import ColumnWeights, Evidence
from textnb.bayes.sparse import (
    DENSE_LABELS,
    CSCMatrix,
    Features,
    cells_of,
    kinds_of,
    label_table,
    length_norms,
)
from textnb.bayes.weighted.score_table import ScoreTable

N_BINS = 7  # of a feature's count over all labels: 1-3, 4-15, 16-63 and so on
N_BASIS = 3
_BIN_OF_FREQUENCY = np.log2(np.arange(4 ** (N_BINS - 1) + 1).clip(1)).astype(np.intp) // 2
_NO_COUNT = 1e-9  # less is what rounding leaves of fractional counts that were subtracted
_PRIOR_WEIGHT = 0.5  # of a ratio; that of the other basis functions is 0
# Among many labels, a feature that few of them have says far more than one that many share. So the
# prior weighs the positive square as much as the ratio, words most, and each frequency bin less.
_MANY_LABELS, _MANY_LABELS_WEIGHT, _WORD_FACTOR, _BIN_FACTOR = 5, 0.1, 4.0, 0.4


@dataclass(frozen=True)
class WeightedText(Multinomial):
    """Takes `Features` with one feature group for each kind. Kind 0 is single words."""

    uses_icf: bool = False  # it stays as first chosen, since the weights depend on it

    def with_best_basis(self) -> Self:
        """For a new model. With few labels the ICF takes too few values to help."""
        return replace(self, uses_icf=len(self.records) >= _MANY_LABELS)

    @property
    def n_bias_features(self) -> int:
        return len(self.count_table.totals)

    def prior_weights(self) -> Floats:
        weights = np.zeros((self.n_bias_features, N_BINS, N_BASIS))
        if len(self.records) < _MANY_LABELS:
            weights[:, :, 0] = _PRIOR_WEIGHT
        else:
            weights[:, :, :2] = _MANY_LABELS_WEIGHT * _BIN_FACTOR ** np.arange(N_BINS)[:, None]
            weights[0] *= _WORD_FACTOR
        return weights

    def evidence(self, data: Features, held_out: Floats | None = None) -> Evidence:
        held_out = np.zeros((data.records, len(self.records))) if held_out is None else held_out
        every_label = np.broadcast_to(np.arange(len(self.records)), held_out.shape)
        return self.evidence_among(data, held_out, every_label)

    def evidence_among(self, data: Features, held_out: Floats, among: Indices) -> Evidence:
        lengths = _group_lengths(data)
        held = _HeldOut(self, held_out, lengths)
        left_out = _LeftOutSums(self, data, held, self._factors)
        scales, bias_features = _length_scales(data, left_out.n_known, lengths)
        sums = [
            (left_out.sums(labels) * scales.reshape(-1, 1)).reshape(data.records, -1)
            for labels in among.repeat(data.feature_groups, axis=0).T
        ]
        return Evidence(np.stack(sums, axis=1), bias_features)

    def weigh(
        self, data: Features, column_weights: ColumnWeights, held_out: Floats | None = None
    ) -> Floats:
        n_labels = len(self.records)
        if held_out is not None:  # the sum of `itemize`'s parts, without building their zeros
            found, values, scaled, bias_features = self._terms(data, column_weights, held_out)
            places = (data.entry_records * n_labels).take(found.owners)
            sums = sums_at(places + found.labels, values * scaled.take(found.owners), held_out.size)
            sums = sums.reshape(held_out.shape)
            return column_weights.mixed(sums + bias_features @ column_weights.by_label)
        score_table = self._score_table(column_weights.shared)
        score_table.expect(data.entries)
        table_sums = _dense_sums if n_labels <= DENSE_LABELS else _sparse_sums
        sums, bias_features = table_sums(data, score_table)
        # Not `@`, whose last digits would depend on what else is in the batch.
        scores: Floats = np.einsum("ra,al->rl", bias_features, column_weights.by_label)
        scores[:, n_labels - sums.shape[1] :] += sums  # the table may omit the first label
        return column_weights.mixed(scores)

    def itemize(
        self,
        data: Features,
        column_weights: ColumnWeights | None,
        held_out: Floats | None = None,
        among: Indices | None = None,
    ) -> tuple[Floats, Floats]:
        assert column_weights is not None
        n_labels, parts, sizes = len(self.records), [], None
        for piece in data.pieces(n_labels):
            if piece is not data and sizes is None:  # a piece is scaled by the sizes of the whole
                by_piece = (_group_sizes(each, self.find(each, held_out)) for each in data.pieces())
                sizes = reduce(np.add, by_piece)
            found, values, scaled, _ = self._terms(piece, column_weights, held_out, sizes)
            table = column_weights.by_label.take(kinds_of(found.keys), axis=0)
            table *= found.is_known[:, None]
            table.ravel()[found.owners * n_labels + found.labels] += values
            unscaled = piece.at_entries(column_weights.mixed(table), found.matrix.columns, among)
            parts.append(unscaled * scaled[:, None])
        return np.concatenate(parts), np.zeros((data.records, n_labels))

    def _terms(
        self,
        data: Features,
        column_weights: ColumnWeights,
        held_out: Floats | None,
        sizes: Floats | None = None,
    ) -> tuple[BatchCounts, Floats, Floats, Floats]:
        """The batch's cells, their scores, its length-scaled entries and its bias features.

        For a piece of a batch, pass the `_group_sizes` of the whole.
        """
        found = self.find(data, held_out)
        n_known, lengths = _group_sizes(data, found) if sizes is None else sizes
        factors, rows = self._factors, None
        if found.held_out is not None:
            factors, rows = self._left_out_factors(found.held_out, lengths), data.matrix.indices
        values = cell_scores(factors, column_weights.shared, self.uses_icf, found, rows)
        scales, bias_features = _length_scales(data, n_known, lengths)
        return found, values, data.matrix.data * scales.take(data.matrix.indices), bias_features

    def _score_table(self, shared: Floats) -> ScoreTable:
        """The table for these weights, cached for as long as they stay the same."""
        if (table := self._score_tables.get(name := shared.tobytes())) is None:
            weights = shared.reshape(self.n_bias_features * N_BINS, N_BASIS)  # fails if damaged
            score_cells = partial(cell_scores, self._factors, weights, self.uses_icf)
            table = ScoreTable(self.count_table, score_cells)
            self._score_tables.clear()
            table = self._score_tables.setdefault(name, table)
        return table

    @cached_property
    def _score_tables(self) -> dict[bytes, ScoreTable]:
        return {}

    @cached_property
    def _factors(self) -> Floats:
        """[kind, label] factors of the whole model."""
        return _size_factors(self.count_table.totals, self.alpha)

    def _left_out_factors(self, held_out: Floats, lengths: Floats) -> Floats:
        """[feature group, label] factors, each with that group's counts taken off the totals."""
        totals = np.tile(self.count_table.totals, (len(held_out) // self.n_bias_features, 1))
        return _size_factors(totals - held_out * lengths[:, None], self.alpha)


def cell_scores(
    factors: Floats, weights: Floats, uses_icf: bool, cells: Cells, rows: Indices | None = None
) -> Floats:
    """[cell]: `term[f, y] @ weights`, which a feature adds to a label's score. 0 where n is 0.

    `rows` gives each feature's row of `factors`, which by default is its kind.
    """
    kinds, n_features = kinds_of(cells.keys), len(cells.keys)
    counts = _equalized(factors, cells, kinds if rows is None else rows)
    totals = sums_at(cells.owners, counts, n_features)
    bins = kinds * N_BINS + _frequency_bins(sums_at(cells.owners, cells.counts, n_features))
    ratios = _log_ratios(counts, totals.take(cells.owners), cells.n_labels)
    linear = weights.take(bins * N_BASIS)  # [feature]: the weight of the ratio itself
    squares = weights.reshape(-1, N_BASIS)[:, 1:].copy()  # [bin, whether the ratio is negative]
    if uses_icf:
        n_having = sums_at(cells.owners, cells.counts > _NO_COUNT, n_features)
        linear += squares[:, 1].take(bins) * _icf(n_having, cells.n_labels)
        squares[:, 1] = 0
    if_unseen = _weighted_basis(_log_ratios(0.0, totals, cells.n_labels), bins, linear, squares)
    values = _weighted_basis(ratios, bins.take(cells.owners), linear.take(cells.owners), squares)
    return values - if_unseen.take(cells.owners)


def _dense_sums(data: Features, score_table: ScoreTable) -> tuple[Floats, Floats]:
    """The [record, label] length-scaled sums of the table's rows, and the bias features."""
    by_group: Any = 0
    counts: Any = 0
    for piece in data.pieces():
        table, is_known = score_table.look_up(piece.keys)
        by_group += piece.matrix @ table
        counts += _known_and_lengths(piece, is_known)
    scales, bias_features = _length_scales(data, *counts)
    by_group = by_group.reshape(*scales.shape, by_group.shape[1])
    return (scales[:, :, None] * by_group).sum(axis=1), bias_features


def _sparse_sums(data: Features, score_table: ScoreTable) -> tuple[Floats, Floats]:
    """The same for many labels, where a [feature group, label] array would be too large."""
    (table, is_known), matrix = score_table.look_up(data.keys), data.matrix
    scales, bias_features = _length_scales(data, *_known_and_lengths(data, is_known))
    scaled = matrix.data * scales.take(matrix.indices)
    shape = data.records, len(data.keys)
    return CSCMatrix(scaled, data.entry_records, matrix.indptr, shape) @ table, bias_features


def _size_factors(totals: Floats, alpha: float | Floats) -> Floats:
    """Factors that bring each label's total count to the labels' geometric mean, over alpha."""
    sizes = _sizes(totals)
    factors: Floats = np.exp(np.log(sizes).mean(axis=1, keepdims=True)) / sizes / alpha
    return factors


def _sizes(totals: Floats) -> Floats:
    return np.maximum(totals, 0) + 1


def _equalized(factors: Floats, cells: Cells, rows: Indices) -> Floats:
    """[cell]: c[f, y]. `rows` gives each feature's row of `factors`."""
    return cells.counts * factors.take((rows * cells.n_labels).take(cells.owners) + cells.labels)


def _log_ratios(counts: Floats | float, totals: Floats, n_labels: int) -> Floats:
    """ratio[f, y], from c[f, y] and the total of c[f] over all labels."""
    others = np.maximum(totals - counts, 0)
    others += 1
    ratios: Floats = (counts + 1) * (n_labels - 1) / others
    return np.log(ratios, out=ratios)


def _frequency_bins(frequencies: Floats) -> Indices:
    bins: Indices = _BIN_OF_FREQUENCY.take(frequencies.astype(np.intp), mode="clip")
    return bins


def _icf(n_having: Floats, n_labels: int) -> Floats:
    """icf[f], from the number of labels that have f."""
    icf: Floats = np.log(n_labels / np.maximum(n_having, 1))
    return icf


def _weighted_basis(ratios: Floats, bins: Indices, linear: Floats, squares: Floats) -> Floats:
    """Each ratio times its `linear` weight, plus its signed square times its bin's weight."""
    values: Floats = (squares.take(2 * bins + (ratios < 0)) * np.abs(ratios) + linear) * ratios
    return values


def _length_scales(data: Features, n_known: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """[record, kind]: the multiplier of each feature group's sums, and the bias features."""
    n_known = n_known.reshape(-1, data.feature_groups)
    # With no known word, fragments that happen to match are no evidence.
    scales = (n_known[:, :1] > 0) / length_norms(lengths).reshape(n_known.shape)
    return scales, n_known * scales


def _group_lengths(data: Features) -> Floats:
    """The number of features in each feature group."""
    return sums_at(data.matrix.indices, data.matrix.data, data.matrix.shape[0])


def _group_sizes(data: Features, found: BatchCounts) -> Floats:
    """[2, feature group]: the number of known features, and of all."""
    return np.array([found.sum_features(found.is_known)[:, 0], _group_lengths(data)])


def _known_and_lengths(data: Features, is_known: Flags) -> Floats:
    """The same where no record is left out, counted in one pass."""
    places = data.matrix.indices * 2
    places += is_known.take(data.matrix.columns)
    counts = sums_at(places, data.matrix.data, 2 * data.matrix.shape[0])
    counts[::2] += counts[1::2]
    return counts.reshape(-1, 2).T[::-1]


class _HeldOut:
    """What leaving each record out takes from the counts, and how that changes the size factors.

    It changes only its own labels' totals, so this needs no [feature group, label] array.
    """

    def __init__(self, model: WeightedText, copies: Floats, lengths: Floats) -> None:
        """`copies` is [record, label], and `lengths` is [feature group]."""
        self._copies, self._lengths, self._alpha = copies, lengths, model.alpha
        self._totals, self.n_groups = model.count_table.totals, len(lengths)
        self._records, self.kinds = np.divmod(np.arange(self.n_groups), len(self._totals))
        self.all_copies = copies.sum(axis=1).take(self._records)  # [feature group]
        # [turn, feature group]: the labels that its record was learned under, padded with others.
        most_labels = np.count_nonzero(copies, axis=1).max(initial=0)
        self.own_labels = np.argsort(-copies, axis=1, kind="stable")[self._records, :most_labels].T
        log_sizes, change = np.log(_sizes(self._totals)), np.zeros(self.n_groups)
        for labels in self.own_labels:
            change += np.log(self._sizes(labels)) - log_sizes[self.kinds, labels]
        self.rescale = np.exp(change / copies.shape[1])  # [feature group]: of the geometric mean
        self._mean_sizes = np.exp(log_sizes.mean(axis=1)).take(self.kinds) * self.rescale

    def copies(self, labels: Indices) -> Floats:
        """[feature group], given a label for each group."""
        return self._copies[self._records, labels]

    def factors(self, labels: Indices) -> Floats:
        """[feature group]: `_size_factors` without its record, given a label for each group."""
        factors: Floats = self._mean_sizes / self._sizes(labels) / self._alpha
        return factors

    def _sizes(self, labels: Indices) -> Floats:
        return _sizes(self._totals[self.kinds, labels] - self.copies(labels) * self._lengths)


class _LeftOutSums:
    """Leave-one-out sums of terms for the calibration set, for one label at a time.

    Each record sees different counts, so the arrays are by entry of the matrix, not by feature.
    `model_factors` is [kind, label].
    """

    def __init__(
        self, model: WeightedText, data: Features, held_out: _HeldOut, model_factors: Floats
    ) -> None:
        found, matrix, n_keys = model.find(data), data.matrix, len(data.keys)
        self._held_out, self._n_labels = held_out, found.n_labels
        frequencies = found.frequencies.take(matrix.columns)
        frequencies -= held_out.all_copies.take(matrix.indices) * matrix.data
        known = (frequencies >= max(model.floor, _NO_COUNT)).nonzero()[0]
        self._features, self._values = matrix.columns.take(known), matrix.data.take(known)
        self._groups = matrix.indices.take(known)
        self._bins = self._groups * N_BINS + _frequency_bins(frequencies.take(known))
        self.n_known = sums_at(self._groups, self._values, held_out.n_groups)  # by feature group

        counts = found.counts.astype(model.count_table.counts.dtype)
        self._table = label_table(found.owners, found.labels, counts, (n_keys, self._n_labels))
        equalized = _equalized(model_factors, found, kinds_of(data.keys))
        self._totals, n_lost = self._left_out_totals(
            sums_at(found.owners, equalized, n_keys), model_factors
        )
        self._icf: Floats | None = None
        if model.uses_icf:
            n_having = sums_at(found.owners, found.counts > _NO_COUNT, n_keys)
            self._icf = _icf(n_having.take(self._features) - n_lost, self._n_labels)
        self._if_unseen = self._basis_sums(0.0)

    def sums(self, labels: Indices) -> Floats:
        """[feature group, frequency bin * basis function], given a label for each group."""
        counts = self._equalized(self._remaining(self._counts(labels), labels), labels)
        return self._basis_sums(counts) - self._if_unseen

    def _basis_sums(self, counts: Floats | float) -> Floats:
        """The sums of basis(ratio) in each group and bin, given each entry's c[f, y]."""
        ratios = _log_ratios(counts, self._totals, self._n_labels)
        n_groups = self._held_out.n_groups
        places, terms = 2 * self._bins + (ratios < 0), ratios * self._values
        linear = sums_at(places, terms, 2 * n_groups * N_BINS).reshape(-1, 2).sum(axis=1)
        others = sums_at(places, terms * np.abs(ratios), 2 * n_groups * N_BINS).reshape(-1, 2)
        if self._icf is not None:  # in place of the negative squares
            terms *= self._icf
            others[:, 1] = sums_at(self._bins, terms, n_groups * N_BINS)
        return np.column_stack([linear, others]).reshape(n_groups, -1)

    def _left_out_totals(
        self, model_totals: Floats, model_factors: Floats
    ) -> tuple[Floats, Indices]:
        """[entry]: the total of c[f] over all labels, from each feature's in the whole model.

        Also gives the number of labels that have the feature from the left-out record alone.
        """
        # Leaving a record out scales the other labels' counts by one number. So scale the whole
        # total by it, and then replace the parts of the labels that the record was learned under.
        rescale, kinds = self._held_out.rescale, self._held_out.kinds
        totals: Floats = model_totals.take(self._features) * rescale.take(self._groups)
        n_lost = np.zeros(len(totals), np.intp)
        for labels in self._held_out.own_labels:
            counts = self._counts(labels)
            remaining = self._remaining(counts, labels)
            n_lost += (counts > _NO_COUNT) & (remaining <= _NO_COUNT)
            totals += self._equalized(remaining, labels)
            totals -= counts * (model_factors[kinds, labels] * rescale).take(self._groups)
        return totals, n_lost

    def _counts(self, labels: Indices) -> Floats:
        """[entry]: n[f, y] in the whole model, where y is its group's label."""
        return cells_of(self._table, self._features, labels.take(self._groups)).astype(np.float64)

    def _remaining(self, counts: Floats, labels: Indices) -> Floats:
        """[entry]: n[f, y] less the record's held-out counts."""
        if (copies := self._held_out.copies(labels)).any():
            counts = np.maximum(counts - copies.take(self._groups) * self._values, 0)
        return counts

    def _equalized(self, counts: Floats, labels: Indices) -> Floats:
        """[entry]: c[f, y], from the remaining n[f, y]."""
        equalized: Floats = counts * self._held_out.factors(labels).take(self._groups)
        return equalized
