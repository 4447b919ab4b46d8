"""Scores as the fields that users see."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, cast

import numpy as np

from textnb.arrays import Flags, Floats
from textnb.bayes.counts import Counts
from textnb.bayes.engine import log_odds, posterior
from textnb.features.grams import IDENTITY
from textnb.model.records import Records
from textnb.model.schema import MailAsText
from textnb.model.state import State
from textnb.model.verdicts import UNSURE
from textnb.parallel import lazy

_SAMPLED_RECORDS = 24  # of a batch, in looking for unknown words


@dataclass(frozen=True)
class Predictions:
    """A batch's results."""

    state: State
    inputs: Records
    sources: Sequence[str]
    scores: Floats  # [record, label] log posteriors, but for a constant for each record

    @property
    def labels(self) -> tuple[str, ...]:
        return self.state.engine.labels

    @property
    def words(self) -> int:
        """How many words a sample of the records has."""
        return len(self._is_unknown)

    @property
    def unknown_words(self) -> int:
        """How many of those the model never met."""
        return int(self._is_unknown.sum())

    @lazy
    def _is_unknown(self) -> Flags:
        count = len(self.inputs)
        sample = self.inputs.take(np.arange(0, count, count // _SAMPLED_RECORDS + 1))
        found = [np.empty(0, np.bool_)]
        for name, tokens in self.state.schema.tokens(sample).items():
            column = cast(Counts, self.state.engine.columns[name])
            # Digits and punctuation are the same in every language.
            is_word = np.frombuffer(tokens.buffer, np.uint8)[tokens.starts] >= ord("a")
            keys = np.sort(tokens.hashes[is_word] & IDENTITY)
            found.append(np.bincount(column.tally.find(keys)[1], minlength=len(keys)) == 0)
        return np.concatenate(found)

    def columns(self, min_confidence: float = 0.0, rate: float | None = None) -> dict[str, Any]:
        """As `output.Results.write` takes them. `rate` overrules the model's of false positives."""
        best, probabilities = self.scores.argmax(axis=1), posterior(self.scores)
        confidence = probabilities.max(axis=1)
        names = np.array([*self.labels, UNSURE], object)
        chosen = np.where(confidence < min_confidence, -1, best) if min_confidence else best
        columns = {
            "source": self.sources,
            "prediction": names.take(chosen).tolist(),
            "confidence": confidence.tolist(),
            "log_odds": log_odds(self.scores, best).tolist(),
            "probabilities": (self.labels, probabilities),
        }
        is_mail = self.inputs.identities is not None or isinstance(self.inputs, MailAsText)
        state = self.state if rate is None else self.state.with_false_positive_rate(rate)
        if is_mail and (judge := state.judge):
            verdicts = judge.verdicts(judge.spam_odds(self.scores))
            columns["verdict"] = np.where(confidence < min_confidence, UNSURE, verdicts).tolist()
        return columns

    def fields(self, min_confidence: float = 0.0) -> dict[str, Iterable[Any]]:
        """The columns as the library gives them."""
        columns = self.columns(min_confidence)
        table = columns["probabilities"][1]
        # Few long lists are quicker to make than many short ones.
        shares = table.tolist() if len(self.labels) > 8 else zip(*table.T.tolist(), strict=True)
        columns["probabilities"] = _dicts(self.labels, shares)
        columns["log_odds"] = [x if math.isfinite(x) else None for x in columns["log_odds"]]
        return columns

    def records(self, min_confidence: float = 0.0) -> list[dict[str, Any]]:
        fields = self.fields(min_confidence)
        return _dicts(tuple(fields), zip(*fields.values(), strict=True))


def _dicts(keys: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    return list(map(dict, map(zip, repeat(keys), rows)))
