"""What the distributions over counted features share: their statistics, and looking them up."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from textnb.arrays import Flags, Floats, Indices, ranges, sums_at
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Distribution, Targets, Trust, take_labels
from textnb.bayes.features import (
    CLEAR_BITS,
    KIND_BITS,
    Features,
    Matrix,
    label_table,
    numbered_keys,
)
from textnb.bayes.tally import Cells, Tally, labels_of

_TINY, _TINIER = 1e-100, 1e-200
_NUMBER_SHIFT = np.uint64(CLEAR_BITS + KIND_BITS)  # from a numbered key to its number


@dataclass(slots=True)
class Found(Cells):
    """A batch beside the model's counts of its features."""

    matrix: Matrix
    frequencies: Floats  # each feature's count over all labels
    is_known: Flags
    own: Floats | None = None  # [row of the matrix, label]: the copies that were left out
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
    alpha: float | Floats = 1.0  # an array goes with `dimensions`: a value for each feature
    dimensions: int | None = None  # set for a matrix whose columns are features even if never seen
    floor: float = 0.0  # features rarer than this were pruned
    tally: Tally = field(default_factory=Tally.empty)
    records: Floats = field(default_factory=lambda: np.empty(0))  # by label

    def gather(self, data: Features, targets: Targets) -> Self:
        return replace(self, tally=self.tally.gather(data, targets), records=targets.counts())

    def plus(self, others: Sequence[Self]) -> Self:
        tally = self.tally.plus([other.tally for other in others])
        records = sum((other.records for other in others), self.records)
        return replace(self, tally=tally, records=records)

    def minus(self, other: Self) -> Self:
        tally = self.tally.minus(other.tally)
        return replace(self, tally=tally, records=self.records - other.records)

    def relabelled(self, old: Indices) -> Self:
        tally = self.tally.relabelled(old)
        return replace(self, tally=tally, records=take_labels(self.records, old))

    @property
    def size(self) -> int:
        return self.tally.size if self.dimensions is None else self.dimensions

    @property
    def load(self) -> int:
        return len(self.tally.cells)

    def log_likelihood(self, data: Features, own: Floats | None = None) -> Floats:
        return self._scores(self.find(data, own))

    def _scores(self, found: Found) -> Floats:
        if isinstance(self.alpha, np.ndarray) or self.alpha:
            return self._log_likelihood(found, self.alpha)
        # Without smoothing, take the limit: each zero factor adds one log(alpha), so two tiny
        # alphas count them, and the labels with more than the fewest are ruled out.
        tiny, tinier = (self._log_likelihood(found, alpha) for alpha in (_TINY, _TINIER))
        zeros = (tinier - tiny) / np.log(_TINY)
        is_ruled_out = zeros > zeros.min(axis=1, keepdims=True) + 1e-6
        return np.where(is_ruled_out, -np.inf, tiny)

    def itemize(
        self, data: Features, trust: Trust | None, own: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The scores as [entry of the matrix, label] parts, and each [record, label] rest."""
        found, records = self.find(data, own), data.matrix.indices
        # The score is linear in the counts: give each entry a row, and each record an empty one.
        found.records = np.concatenate([records, np.arange(data.records)])
        apart = (data.matrix.data, np.arange(len(records)), found.matrix.indptr)
        found.matrix = Compressed(*apart, (len(found.records), len(found.keys)))
        found.own = None if own is None else own[found.records]
        parts, rest = np.split(self._scores(found), [len(records)])
        rest = np.nan_to_num(rest, neginf=0.0)
        return parts - rest[records], rest

    def linear_form(self) -> tuple[Floats, Floats]:
        """With `dimensions`: the [feature, label] weights and [label] bias of the score."""
        ones = Compressed(
            np.ones(self.size),
            np.zeros(self.size, np.intp),
            np.arange(self.size + 1),
            (1, self.size),
        )
        weights, [bias] = self.itemize(Features(numbered_keys(self.size), ones), None)
        return weights, bias

    def table(self) -> Floats:
        """With `dimensions`: the [label, feature] counts."""
        table, cells = np.zeros((len(self.records), self.size)), self.tally.cells
        table[labels_of(cells), cells >> _NUMBER_SHIFT] = self.tally.counts
        return table

    def find(self, data: Features, own: Floats | None = None) -> Found:
        held = self.tally.cells_of(data.keys)
        owners, labels, counts = held.owners, held.labels, held.counts
        matrix, keys, width = data.matrix, data.keys, len(self.records)
        if own is not None:
            # Each record sees counts of its own, so every entry of the matrix becomes a feature.
            own = own.repeat(data.strands, axis=0)
            columns = np.arange(len(keys)).repeat(np.diff(matrix.indptr))
            spans = np.bincount(owners, minlength=len(keys))
            cells, owners = ranges((spans.cumsum() - spans).take(columns), spans.take(columns))
            keys, labels = keys.take(columns), labels.take(cells)
            copies = own.take(matrix.indices.take(owners) * width + labels)
            counts = np.maximum(counts.take(cells) - copies * matrix.data.take(owners), 0)
            entries = (matrix.data, matrix.indices, np.arange(len(keys) + 1, dtype=np.int32))
            matrix = Compressed(*entries, (matrix.shape[0], len(keys)))
        frequencies = sums_at(owners, counts, len(keys))
        if own is not None and self.floor:  # what only this record lifted over it would be gone
            frequencies *= frequencies >= self.floor
            counts *= frequencies.take(owners) > 0
        is_known = frequencies > 0 if self.dimensions is None else np.ones(len(keys), np.bool_)
        return Found(keys, owners, labels, counts, width, matrix, frequencies, is_known, own)

    @abstractmethod
    def _log_likelihood(self, found: Found, alpha: float | Floats) -> Floats: ...

    def _vocabulary(self, found: Found) -> float | Floats:
        """The number of features: for each record, if leaving it out takes some along."""
        if found.own is None:
            return self.size
        is_gone = ~found.is_known & (np.bincount(found.owners, minlength=len(found.keys)) > 0)
        gone = sums_at(found.matrix.indices, is_gone, len(found.own))
        return self.size - found.by_record(gone[:, None])

    def _label_totals(self, found: Found) -> Floats:
        totals: Floats = self.tally.totals.sum(axis=0)
        if found.own is None:
            return totals
        was_counted = np.bincount(found.owners, minlength=len(found.keys)) > 0
        return np.maximum(totals - found.own * found.by_record(found.sum_features(was_counted)), 0)

    def _smoothing(self, found: Found, alpha: float | Floats) -> tuple[Floats, float | Floats]:
        """Each of the batch's features' pseudo-count, and their total over the vocabulary."""
        if isinstance(alpha, np.ndarray):
            return alpha[found.keys >> _NUMBER_SHIFT], alpha.sum()
        return np.full(len(found.keys), alpha), alpha * np.maximum(self._vocabulary(found), 1)
