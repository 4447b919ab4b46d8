"""The interface of a column's distribution, P(value | label).

A new distribution implements the abstract methods of `Distribution`. The defaults of the others
give it one fitted weight on its log-likelihood under the weighted method.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from textnb.arrays import Floats, Indices, sums_at

Data = TypeVar("Data")
Table = Mapping[str, Any]  # a batch: each column's data, as its distribution takes it


@dataclass(frozen=True, slots=True)
class Targets:
    """The labels of a batch's records, as numbers below `n_labels`."""

    labels: Indices
    n_labels: int
    weights: Floats | None = None

    def counts(self) -> Floats:
        return sums_at(self.labels, self.weights, self.n_labels)


@dataclass(frozen=True, slots=True)
class ColumnWeights:
    """The weighted method's fitted weights for one column's `Evidence`."""

    shared: Floats  # [weight]: one for each of the evidence's sums, the same for all labels
    by_label: Floats  # [bias feature, label]
    mixing: Floats | None = None  # [label, label]: see `weighted.scaling`; only text has it

    def mixed(self, scores: Floats) -> Floats:
        """[row, label] scores times `mixing`, if there is one."""
        # Not `@`, whose last digits would depend on what else is in the batch.
        return scores if self.mixing is None else np.einsum("rk,kl->rl", scores, self.mixing)

    def times(self, scale: float) -> "ColumnWeights":
        return ColumnWeights(scale * self.shared, scale * self.by_label, self.mixing)

    def relabelled(self, old: Indices) -> "ColumnWeights":
        """With more labels, as in `Distribution.relabelled`. They aren't mixed with the others."""
        mixing = self.mixing
        if mixing is not None:
            mixing = take_labels(take_labels(mixing, old), old, axis=0) + np.diag(old < 0)
        return ColumnWeights(self.shared, take_labels(self.by_label, old), mixing)


@dataclass(frozen=True, slots=True)
class Evidence:
    """One column's inputs to the weighted method, for a batch of records."""

    sums: Floats  # [record, label, weight]: log-likelihoods or log ratios
    bias_features: Floats  # [record, bias feature]: the same for all labels, such as a length

    def weighed(self, column_weights: ColumnWeights) -> Floats:
        scores = self.sums @ column_weights.shared + self.bias_features @ column_weights.by_label
        return column_weights.mixed(scores)


class Distribution(ABC, Generic[Data]):
    """A column's settings and statistics, as a frozen dataclass of numbers, strings and arrays.

    `held_out` is always a [record, label] array of how many times each record of `data` was learned
    under each label. Given it, a method answers for each record as if that one had not been
    learned.
    """

    uses_prior = True

    @abstractmethod
    def count(self, data: Data, targets: Targets) -> Self:
        """The statistics of this batch alone, with the same settings."""

    @abstractmethod
    def merge(self, others: Sequence[Self]) -> Self:
        """The sum of these statistics and the others', which number their labels alike."""

    @abstractmethod
    def subtract(self, other: Self) -> Self:
        """The statistics without those of `other`, which are part of them."""

    @abstractmethod
    def relabelled(self, old: Indices) -> Self:
        """With label i being what was `old[i]`, or new if that is -1. Order is kept."""

    @abstractmethod
    def log_likelihood(self, data: Data, held_out: Floats | None = None) -> Floats:
        """[record, label]: log P(value | label)."""

    @abstractmethod
    def simulate(self, labels: Indices, random: "np.random.Generator") -> Data:
        """A record for each of these sorted labels, drawn from the statistics.

        They stand in for the old labels' examples when `learn` or `merge` brings a new label.
        """

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of features."""

    @property
    def n_stored(self) -> int:
        """Roughly how many numbers the statistics hold."""
        return self.size

    @property
    def mean_length(self) -> float:
        """How many features a record has, on average."""
        return 1.0

    @property
    def n_bias_features(self) -> int:
        """The width of its evidence's `bias_features`."""
        return 0

    def prior_weights(self) -> Floats:
        """The shared weights before fitting, and the centre of their ridge.

        The axes are [kind, frequency bin, basis function]; flattened, they line up with the
        evidence's sums. The fit expects weights for the same basis function to be alike.
        """
        return np.ones((1, 1, 1))

    def evidence(self, data: Data, held_out: Floats | None = None) -> Evidence:
        """The terms that the weighted method weighs: by default, just the log-likelihood."""
        sums = self.log_likelihood(data, held_out)
        return Evidence(sums[:, :, None], np.empty((len(sums), 0)))

    def evidence_among(self, data: Data, held_out: Floats, among: Indices) -> Evidence:
        """`evidence` for just the labels in each record's row of `among`."""
        evidence = self.evidence(data, held_out)
        return Evidence(
            evidence.sums[np.arange(len(among))[:, None], among], evidence.bias_features
        )

    def weigh(
        self, data: Data, column_weights: ColumnWeights, held_out: Floats | None = None
    ) -> Floats:
        """[record, label] scores under the weighted method."""
        return self.evidence(data, held_out).weighed(column_weights)

    @classmethod
    def group(cls, columns: dict[str, Self]) -> "ColumnGroup":
        """These columns as a group. Override it to process many columns at once."""
        return ColumnGroup(columns)


class ColumnGroup:
    """Columns with the same class of distribution. This default handles them one by one."""

    def __init__(self, columns: Mapping[str, Distribution[Any]]) -> None:
        self.columns = columns

    def count(self, table: Table, targets: Targets) -> Mapping[str, Distribution[Any]]:
        return {name: column.count(table[name], targets) for name, column in self.columns.items()}

    def evidence_among(self, table: Table, held_out: Floats, among: Indices) -> dict[str, Evidence]:
        return {
            name: c.evidence_among(table[name], held_out, among) for name, c in self.columns.items()
        }

    def weigh(
        self, table: Table, weights_by_column: Mapping[str, ColumnWeights], held_out: Floats | None
    ) -> Iterator[Floats]:
        """Parts that add up to the [record, label] scores."""
        return (
            c.weigh(table[name], weights_by_column[name], held_out)
            for name, c in self.columns.items()
        )


def take_labels(values: Floats, old: Indices, axis: int = -1) -> Floats:
    """Renumber an axis of labels as `relabelled` does; new labels get zeros."""
    values = np.moveaxis(values, axis, -1)
    padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], axis=-1)
    return np.moveaxis(padded[..., old], -1, axis)


def draw_cells(
    cell_labels: Indices, counts: Floats, labels: Indices, random: "np.random.Generator"
) -> Indices:
    """For each of `labels`, one of its cells with a chance by its count; -1 if it has none."""
    drawn = np.full(len(labels), -1)
    for label in np.intersect1d(labels, cell_labels):
        cells, rows = (cell_labels == label).nonzero()[0], (labels == label).nonzero()[0]
        # Evenly spaced draws give each cell as nearly its share as can be.
        steps, ends = (random.permutation(len(rows)) + 0.5) / len(rows), counts[cells].cumsum()
        drawn[rows] = cells[ends.searchsorted(steps * ends[-1])]
    return drawn


def renumbered(labels: Indices, old: Indices, n_labels: int) -> Indices:
    """The numbers that these labels have once `relabelled`; -1 for those that are gone."""
    new = np.full(n_labels, -1)
    new[old[old >= 0]] = (old >= 0).nonzero()[0]
    return new[labels]
