"""Naive Bayes over any mix of columns: Bayes' rule in log space.

    score[record, label] = log P(label) + the sum over the columns of log P(value | label)

The posterior is the softmax of the scores. Given `Weights`, each column's term is its weighted
evidence instead; see `textnb.bayes.weighted`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.distribution import (
    ColumnGroup,
    ColumnWeights,
    Distribution,
    Table,
    Targets,
    take_labels,
)
from textnb.parallel import lazy


@dataclass(frozen=True)
class Weights:
    """The fitted parameters of the weighted method or of NBSVM."""

    bias: Floats  # by label, on top of the log prior
    columns: dict[str, ColumnWeights]


@dataclass(frozen=True)
class JointModel:
    """The label counts and each column's distribution. Operations return a new model."""

    columns: dict[str, Distribution[Any]]
    labels: tuple[str, ...] = ()  # sorted
    examples: Floats = field(default_factory=lambda: np.empty(0))  # by label

    def count(self, table: Table, labels: Sequence[str], targets: Targets) -> "JointModel":
        """A model with the same settings that has learned just this batch."""
        columns = dict(self.columns)
        for group in self.column_groups:
            columns |= group.count(table, targets)
        return JointModel(columns, tuple(labels), targets.counts())

    def merge(self, others: Sequence["JointModel"]) -> "JointModel":
        labels = sorted({label for joint in (self, *others) for label in joint.labels})
        first, *rest = (joint.relabelled(labels) for joint in (self, *others))
        columns = {
            name: column.merge([joint.columns[name] for joint in rest])
            for name, column in first.columns.items()
        }
        return JointModel(columns, first.labels, sum((e.examples for e in rest), first.examples))

    def subtract(self, other: "JointModel") -> "JointModel":
        other = other.relabelled(self.labels)
        columns = {name: self.columns[name].subtract(other.columns[name]) for name in self.columns}
        rest = JointModel(columns, self.labels, self.examples - other.examples)
        return rest.relabelled([self.labels[i] for i in (rest.examples > 1e-9).nonzero()[0]])

    def relabelled(self, labels: Sequence[str]) -> "JointModel":
        if tuple(labels) == self.labels:
            return self
        old = positions_in(self.labels, labels)
        columns = {name: column.relabelled(old) for name, column in self.columns.items()}
        return JointModel(columns, tuple(labels), take_labels(self.examples, old))

    @lazy
    def n_stored(self) -> int:
        return sum(column.n_stored for column in self.columns.values())

    @property
    def is_text(self) -> bool:
        """Whether every column is weighted text, which alone has bias features."""
        return all(column.n_bias_features for column in self.columns.values())

    def log_prior(self, held_out: Floats | None = None) -> Floats:
        if not all(column.uses_prior for column in self.columns.values()):
            return np.zeros(len(self.labels))
        examples = self.examples if held_out is None else np.maximum(self.examples - held_out, 0)
        with np.errstate(divide="ignore"):
            shares = examples / np.maximum(examples.sum(axis=-1, keepdims=True), 1e-300)
            log_shares: Floats = np.log(shares)
        return log_shares

    def scores(
        self, table: Table, weights: Weights | None, held_out: Floats | None = None
    ) -> Floats:
        """[record, label] unnormalized log posteriors; plain Naive Bayes if `weights` is None."""
        if weights is None:
            scores = self.log_prior(held_out)
            for name, column in self.columns.items():
                scores = scores + column.log_likelihood(table[name], held_out)
            # Where every label is ruled out, the columns contradict each other: use the prior.
            is_impossible = np.isneginf(scores).all(axis=1, keepdims=True)
            return np.where(is_impossible, self.log_prior(), scores)
        scores = np.log(self.examples) + weights.bias
        for group in self.column_groups:
            scores = sum(group.weigh(table, weights.columns, held_out), scores)
        return scores

    @lazy
    def column_groups(self) -> list[ColumnGroup]:
        by_class: dict[type[Distribution[Any]], dict[str, Distribution[Any]]] = {}
        for name, column in self.columns.items():
            by_class.setdefault(type(column), {})[name] = column
        return [kind.group(columns) for kind, columns in by_class.items()]


def positions_in(known: Sequence[str], labels: Sequence[str]) -> Indices:
    """Where each label stands among the known ones; -1 if it doesn't."""
    position = {label: number for number, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels], np.intp)


def log_sum_exp(scores: Floats) -> Floats:
    """`log(exp(scores).sum())` over the last axis, which is kept, without overflow."""
    highest = np.maximum(scores.max(axis=-1, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        total: Floats = np.log(np.exp(scores - highest).sum(axis=-1, keepdims=True)) + highest
    return total


def posterior(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


def log_odds(scores: Floats, chosen: Indices) -> Floats:
    """The log-odds of each record's chosen label against the rest, exact even near certainty."""
    records = np.arange(len(scores))
    others = scores.copy()
    others[records, chosen] = -np.inf
    # `logaddexp` takes a logarithm for each label, but is fewer steps.
    is_wide = scores.shape[1] > 4
    rest = log_sum_exp(others)[:, 0] if is_wide else np.logaddexp.reduce(others, axis=1)
    odds: Floats = scores[records, chosen] - rest
    return odds
