"""Counting labels: overall, by group, by day and by rating. All shares come from these counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from textnb.arrays import Flags, Floats, Indices, run_starts
from textnb.bayes.joint import positions_in
from textnb.bayes.tags.scoring import logistic
from textnb.model.predict import Predictions
from textnb.model.tags.predict import given_tags

K = TypeVar("K")
OTHER = "(other)"


@dataclass(frozen=True)
class Outcomes:
    """What a model made of some records. An unsure record has no label."""

    has_label: Flags  # [record, label]
    probabilities: Floats  # [record, label]
    is_decided: Flags  # by record: it isn't unsure

    @classmethod
    def of(cls, labels: Sequence[str], predictions: Sequence[str], posterior: Floats) -> "Outcomes":
        """`posterior` is [record, label] for the first labels; `neutral` follows, and has none.

        It is taken to be as likely as the model's second choice.
        """
        has_label = positions_in(labels, predictions)[:, None] == np.arange(len(labels))
        if len(labels) > posterior.shape[1]:
            posterior = np.column_stack([posterior, 1 - posterior.max(axis=1)])
        return cls(has_label, posterior, has_label.any(axis=1))

    @classmethod
    def of_tags(cls, found: Predictions, min_confidence: float) -> "Outcomes":
        """To get no tag is an answer too, so only a blank record is unsure."""
        chances, is_decided = logistic(found.scores), found.has_evidence
        return cls(
            given_tags(found.fitted, chances, is_decided, min_confidence), chances, is_decided
        )

    def sums(self) -> Floats:
        """[record, column]: each record's part in a `Counts`."""
        has_label, is_decided = self.has_label, self.is_decided[:, None]
        errors = is_decided * abs(has_label - self.probabilities)
        return np.hstack([np.ones_like(is_decided), is_decided, has_label, errors])


@dataclass(frozen=True)
class Counts:
    """Sums over some records. Those of two sets of records add up."""

    sums: Floats

    @property
    def records(self) -> int:
        return int(self.sums[0])

    @property
    def decided(self) -> int:
        """The records that are not unsure."""
        return int(self.sums[1])

    @property
    def by_label(self) -> Floats:
        return self.sums[2:].reshape(2, -1)[0, :]

    @property
    def errors(self) -> Floats:
        """By label, how many times the model expects to have wrongly given or withheld it."""
        return self.sums[2:].reshape(2, -1)[1, :]


class Tally:
    """`Counts` for each value of a column. Values past the first `most` are pooled as `OTHER`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._rows: dict[str, int] = {}
        self._sums = np.zeros((0, 1))

    @property
    def values(self) -> list[str]:
        return list(self._rows)

    @property
    def is_full(self) -> bool:
        return len(self._rows) > self._most

    def add(self, values: Sequence[str], sums: Floats) -> Indices:
        """Count records with these values and `Outcomes.sums`. Returns places in `values`."""
        found = {value: self._row(value) for value in dict.fromkeys(values)}
        rows = np.fromiter(map(found.__getitem__, values), np.intp, len(values))
        if growth := len(self._rows) - len(self._sums):
            self._sums = np.pad(self._sums, ((0, growth), (0, sums.shape[1] - self._sums.shape[1])))
        order = rows.argsort()
        starts = run_starts(rows[order])
        self._sums[rows[order[starts]]] += np.add.reduceat(sums[order], starts)
        return rows

    def _row(self, value: str) -> int:
        is_kept = value in self._rows or len(self._rows) < self._most
        return self._rows.setdefault(value if is_kept else OTHER, len(self._rows))

    def pooled(self, keys: Iterable[K | None]) -> dict[K, Counts]:
        """The counts under a new key for each of `values`. None leaves a value out."""
        sums: dict[K, Floats] = {}
        for key, row in zip(keys, self._sums, strict=True):
            if key is not None:
                sums[key] = sums.get(key, 0) + row
        return {key: Counts(row) for key, row in sums.items()}
