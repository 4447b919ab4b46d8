"""Multinomial, Bernoulli and complement Naive Bayes (McCallum and Nigam 1998; Rennie et al. 2003).

With x[f] a record's count of feature f, n[f, y] its count under label y, and V features in all:

    multinomial   sum of x[f] * log((n[f, y] + alpha) / (total of n[:, y] + alpha * V))
    Bernoulli     sum of log(p if x[f] else 1 - p), p = (n[f, y] + alpha) / (records[y] + 2 * alpha)
    complement    minus the multinomial sum, with the counts of all labels but y

Each is computed as its value were all n zero, plus a correction for each non-zero cell, so the work
follows the sparse counts. `Features` go in, and [record, label] log-likelihoods come out.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from textnb.arrays import Flags, Floats, Indices, Keys, ranges, sums_at
from textnb.bayes.count_table import Cells, CountTable, labels_of
from textnb.bayes.distribution import ColumnWeights, Distribution, Targets, take_labels
from textnb.bayes.sparse import (
    CLEAR,
    CLEAR_BITS,
    KIND_BITS,
    CSCMatrix,
    Features,
    Matrix,
    Occurrences,
    label_table,
    numbered_keys,
)

_TINY, _TINIER = 1e-100, 1e-200
_NUMBER_SHIFT = np.uint64(CLEAR_BITS + KIND_BITS)  # from a numbered key to its number


@dataclass(slots=True)
class BatchCounts(Cells):
    """The model's cells for a batch's features, with the batch's [row, feature] matrix."""

    matrix: Matrix
    frequencies: Floats  # each feature's count over all labels
    is_known: Flags
    held_out: Floats | None = None  # [row of the matrix, label]: the copies that were left out
    records: Indices | None = None  # the record of each row, where one is spread over many

    def by_record(self, sums: Floats) -> Floats:
        """[row, ...] sums over each row's whole record, from those over the row alone."""
        if self.records is None:
            return sums
        wholes = np.column_stack([sums_at(self.records, column) for column in sums.T])
        return wholes[self.records]

    def sum_cells(self, values: Floats) -> Floats:
        """[row, label] sums of a value for each cell."""
        shape = (len(self.keys), self.n_labels)
        sums = self.matrix @ label_table(self.owners, self.labels, values, shape)
        return sums if isinstance(sums, np.ndarray) else np.asarray(sums.toarray())

    def sum_features(self, values: Floats | Flags) -> Floats:
        """[row, 1] sums of a value for each feature."""
        sums: Floats = self.matrix @ values.astype(np.float64)
        return sums[:, None]

    def at_cells(self, table: Floats) -> Floats:
        """Each cell's entry in a table by label or, with records left out, by row and label."""
        if table.ndim == 1:
            return table.take(self.labels)
        rows: Indices = self.matrix.indices.take(self.owners)
        return table.take(rows * self.n_labels + self.labels)


@dataclass(frozen=True)
class Counts(Distribution[Features]):
    """What the three distributions share: a `CountTable`, and looking a batch up in it."""

    alpha: float | Floats = 1.0  # an array goes with `dimensions`: a value for each feature
    dimensions: int | None = None  # set for a matrix whose columns are features even if never seen
    floor: float = 0.0  # features rarer than this were pruned
    count_table: CountTable = field(default_factory=CountTable.empty)
    records: Floats = field(default_factory=lambda: np.empty(0))  # by label

    def count(self, data: Features, targets: Targets) -> Self:
        return replace(
            self, count_table=self.count_table.count(data, targets), records=targets.counts()
        )

    def merge(self, others: Sequence[Self]) -> Self:
        count_table = self.count_table.merge([other.count_table for other in others])
        records = sum((other.records for other in others), self.records)
        return replace(self, count_table=count_table, records=records)

    def subtract(self, other: Self) -> Self:
        count_table = self.count_table.subtract(other.count_table)
        return replace(self, count_table=count_table, records=self.records - other.records)

    def relabelled(self, old: Indices) -> Self:
        count_table = self.count_table.relabelled(old)
        return replace(self, count_table=count_table, records=take_labels(self.records, old))

    @property
    def size(self) -> int:
        return self.count_table.size if self.dimensions is None else self.dimensions

    def knows(self, keys: Keys) -> Flags:
        """Whether it has evidence from each of these sorted keys."""
        return self.count_table.key_index.locate(keys)[1]

    @property
    def n_stored(self) -> int:
        return len(self.count_table.cells)

    @property
    def mean_length(self) -> float:
        return float(self.count_table.totals.sum() / self.records.sum())

    def log_likelihood(self, data: Features, held_out: Floats | None = None) -> Floats:
        return self._scores(self.find(data, held_out))

    def _scores(self, found: BatchCounts) -> Floats:
        if isinstance(self.alpha, np.ndarray) or self.alpha:
            return self._log_likelihood(found, self.alpha)
        # Without smoothing, take the limit: each zero factor adds one log(alpha), so two tiny
        # alphas count them, and the labels with more than the fewest are ruled out.
        tiny, tinier = (self._log_likelihood(found, alpha) for alpha in (_TINY, _TINIER))
        zeros = (tinier - tiny) / np.log(_TINY)
        is_ruled_out = zeros > zeros.min(axis=1, keepdims=True) + 1e-6
        return np.where(is_ruled_out, -np.inf, tiny)

    def itemize(
        self,
        data: Features,
        column_weights: ColumnWeights | None,
        held_out: Floats | None = None,
        among: Indices | None = None,
    ) -> tuple[Floats, Floats]:
        """The scores split into [entry of the matrix, label] parts and a [record, label] rest.

        `among` is [record, n]: the parts are then [entry, n], for just those labels of each record.
        """
        parts = []
        for piece in data.pieces(len(self.records)) if held_out is None else [data]:
            by_entry, rest = self._itemize(piece, held_out)
            parts.append(piece.at_entries(by_entry, np.arange(len(by_entry)), among))
        return np.concatenate(parts), rest

    def _itemize(self, data: Features, held_out: Floats | None) -> tuple[Floats, Floats]:
        found, records = self.find(data, held_out), data.matrix.indices
        # The score is linear in the counts: give each entry a row, and each record an empty one.
        found.records = np.concatenate([records, np.arange(data.records)])
        row_per_entry = (data.matrix.data, np.arange(len(records)), found.matrix.indptr)
        found.matrix = CSCMatrix(*row_per_entry, (len(found.records), len(found.keys)))
        found.held_out = None if held_out is None else held_out[found.records]
        parts, rest = np.split(self._scores(found), [len(records)])
        rest = np.nan_to_num(rest, neginf=0.0)
        return parts - rest[records], rest

    def simulate(self, labels: Indices, random: "np.random.Generator") -> Features:
        """Each feature is in its usual share of a label's records, independently of the others."""
        table, sizes = self.count_table, np.bincount(labels, minlength=len(self.records))
        rates, entries = sizes / self.records, [np.empty(0, np.uint64)]
        for span in table.spans():
            cells = table.cells[span]
            owners = labels_of(cells)
            copies = (table.counts[span] * rates.take(owners) + random.random(len(cells))) // 1
            # A feature's copies go to consecutive records of its label, from a random one on.
            turns, drawn = ranges(random.integers(1 << 30, size=len(cells)), copies.astype(np.intp))
            owners = owners.take(drawn)
            records = (sizes.cumsum() - sizes).take(owners) + turns % sizes.take(owners)
            entries.append(cells.take(drawn) & ~CLEAR | records.astype(np.uint64))
        groups = max(self.n_bias_features, 1)
        return Occurrences(np.concatenate(entries), len(labels), groups, repeats=True)

    def linear_form(self) -> tuple[Floats, Floats]:
        """With `dimensions`: the [feature, label] weights and [label] bias of the score."""
        ones = CSCMatrix(
            np.ones(self.size),
            np.zeros(self.size, np.intp),
            np.arange(self.size + 1),
            (1, self.size),
        )
        weights, [bias] = self.itemize(Features(numbered_keys(self.size), ones), None)
        return weights, bias

    def table(self) -> Floats:
        """With `dimensions`: the [label, feature] counts."""
        table, cells = np.zeros((len(self.records), self.size)), self.count_table.cells
        table[labels_of(cells), cells >> _NUMBER_SHIFT] = self.count_table.counts
        return table

    def find(self, data: Features, held_out: Floats | None = None) -> BatchCounts:
        """The model's counts of the batch's features, less each record's `held_out` copies."""
        held = self.count_table.cells_of(data.keys)
        owners, labels, counts = held.owners, held.labels, held.counts
        matrix, keys, width = data.matrix, data.keys, len(self.records)
        if held_out is not None:
            # Each record sees different counts, so every entry of the matrix becomes a feature.
            held_out = held_out.repeat(data.feature_groups, axis=0)
            columns = np.arange(len(keys)).repeat(np.diff(matrix.indptr))
            spans = np.bincount(owners, minlength=len(keys))
            cells, owners = ranges((spans.cumsum() - spans).take(columns), spans.take(columns))
            keys, labels = keys.take(columns), labels.take(cells)
            copies = held_out.take(matrix.indices.take(owners) * width + labels)
            counts = np.maximum(counts.take(cells) - copies * matrix.data.take(owners), 0)
            entries = (matrix.data, matrix.indices, np.arange(len(keys) + 1, dtype=np.int32))
            matrix = CSCMatrix(*entries, (matrix.shape[0], len(keys)))
        frequencies = sums_at(owners, counts, len(keys))
        if held_out is not None and self.floor:  # without the record, these would have been pruned
            frequencies *= frequencies >= self.floor
            counts *= frequencies.take(owners) > 0
        is_known = frequencies > 0 if self.dimensions is None else np.ones(len(keys), np.bool_)
        return BatchCounts(
            keys, owners, labels, counts, width, matrix, frequencies, is_known, held_out
        )

    @abstractmethod
    def _log_likelihood(self, found: BatchCounts, alpha: float | Floats) -> Floats: ...

    def _vocabulary(self, found: BatchCounts) -> float | Floats:
        """V, or with records left out, each one's V without the features that only it has."""
        if found.held_out is None:
            return self.size
        is_gone = ~found.is_known & (np.bincount(found.owners, minlength=len(found.keys)) > 0)
        gone = sums_at(found.matrix.indices, is_gone, len(found.held_out))
        return self.size - found.by_record(gone[:, None])

    def _label_totals(self, found: BatchCounts) -> Floats:
        totals: Floats = self.count_table.totals.sum(axis=0)
        if found.held_out is None:
            return totals
        was_counted = np.bincount(found.owners, minlength=len(found.keys)) > 0
        return np.maximum(
            totals - found.held_out * found.by_record(found.sum_features(was_counted)), 0
        )

    def _smoothing(
        self, found: BatchCounts, alpha: float | Floats
    ) -> tuple[Floats, float | Floats]:
        """Each of the batch's features' pseudo-count, and their total over the vocabulary."""
        if isinstance(alpha, np.ndarray):
            return alpha[found.keys >> _NUMBER_SHIFT], alpha.sum()
        return np.full(len(found.keys), alpha), alpha * np.maximum(self._vocabulary(found), 1)


class Multinomial(Counts):
    def _log_likelihood(self, found: BatchCounts, alpha: float | Floats) -> Floats:
        pseudo, pseudo_total = self._smoothing(found, alpha)
        as_if_unseen = found.sum_features(np.log(pseudo) * found.is_known)
        seen = found.sum_cells(np.log1p(found.counts / pseudo.take(found.owners)))
        length = found.sum_features(found.is_known)
        return as_if_unseen + seen - length * np.log(self._label_totals(found) + pseudo_total)


class Bernoulli(Counts):
    def _log_likelihood(self, found: BatchCounts, alpha: float | Floats) -> Floats:
        if isinstance(alpha, np.ndarray):
            raise ValueError("the Bernoulli distribution takes one alpha for all features")
        held_out = np.zeros(len(self.records)) if found.held_out is None else found.held_out
        records = self.records - held_out
        # Start from every feature being absent, and swap the terms of those that are present.
        absent = found.sum_cells(_absence(found.counts, found.at_cells(records), alpha))
        if found.held_out is not None:  # `_all_absent` has the record's features as learned
            learned = _absence(
                found.counts + found.at_cells(held_out), found.at_cells(records), alpha
            )
            absent += found.by_record(found.sum_cells(learned) - absent)
        present = found.sum_cells(np.log1p(found.counts / alpha))
        length, vocabulary = found.sum_features(found.is_known), self._vocabulary(found)
        swapped = present - absent + length * np.log(alpha / (records + alpha))
        never_seen = vocabulary * np.log((records + alpha) / (records + 2 * alpha))
        scores: Floats = never_seen + self._all_absent(held_out, alpha) + swapped
        return scores

    def _all_absent(self, held_out: Floats, alpha: float) -> Floats:
        """The sum of `_absence` over the whole vocabulary, by label, for each `held_out`."""
        labels, counts, repeats = self._count_frequencies
        left_out, which = np.unique(held_out, return_inverse=True)
        records = self.records[labels]
        terms = (repeats * _absence(counts, (records - n).clip(0), alpha) for n in left_out)
        sums = np.array([np.bincount(labels, term, len(self.records)) for term in terms], float)
        return sums[which.reshape(held_out.shape), np.arange(len(self.records))]

    @cached_property
    def _count_frequencies(self) -> tuple[np.typing.NDArray[np.intp], Floats, Floats]:
        """The distinct pairs of label and count, and how many cells have each."""
        counts, ranks = np.unique(self.count_table.counts, return_inverse=True)
        width = len(self.records)
        pairs, repeats = np.unique(
            ranks * width + labels_of(self.count_table.cells), return_counts=True
        )
        return pairs % width, counts[pairs // width].astype(np.float64), repeats.astype(np.float64)


def _absence(counts: Floats, records: Floats, alpha: float) -> Floats:
    """The log-likelihood of a feature's absence, less that of one which the label never had."""
    return np.log((np.maximum(records - counts, 0) + alpha) / (records + alpha))


class Complement(Counts):
    uses_prior = False

    def _log_likelihood(self, found: BatchCounts, alpha: float | Floats) -> Floats:
        pseudo, pseudo_total = self._smoothing(found, alpha)
        log_totals = np.log(found.frequencies + pseudo)
        elsewhere = np.maximum(found.frequencies.take(found.owners) - found.counts, 0)
        corrections = log_totals.take(found.owners) - np.log(elsewhere + pseudo.take(found.owners))
        totals = self._label_totals(found)
        other_totals = totals.sum(axis=-1, keepdims=True) - totals
        scores: Floats = (
            found.sum_cells(corrections)
            - found.sum_features(log_totals * found.is_known)
            + found.sum_features(found.is_known) * np.log(other_totals + pseudo_total)
        )
        return scores
