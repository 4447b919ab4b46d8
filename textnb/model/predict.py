"""Scoring a stream of batches, and the scores as the fields that users see."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from textnb.arrays import Flags, Floats
from textnb.batch import Batch
from textnb.bayes.joint import log_odds, posterior
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.model.cutoffs import UNSURE
from textnb.model.fitted import FittedModel
from textnb.model.languages import Codes
from textnb.model.neutral import NEUTRAL, is_neutral
from textnb.model.unsure import check_min_confidence, is_known, is_unsure, is_word, scored
from textnb.parallel import in_threads, lazy

_SAMPLED_RECORDS = 24  # of a batch, in looking for unknown words


class Prediction(TypedDict):
    """One record's result."""

    source: str
    prediction: Any  # a label, "unsure", or if it was asked for "neutral"; or a list of tags
    confidence: float
    log_odds: float | None  # of the likeliest label against the rest; None if they are infinite
    probabilities: dict[str, float]
    verdict: NotRequired[str]  # for mail, if the model has a label `spam`
    language: NotRequired[str]  # if the model has several: ISO 639-1, or "" if it is none of them


@dataclass(frozen=True)
class Predictions:
    """A batch's results."""

    fitted: FittedModel
    batch: Batch  # as it was read
    selected: Batch  # the same records, from `Schema.select`
    scores: Floats  # [record, label] log posteriors, but for a constant for each record
    has_evidence: Flags  # by record; one that has none is unsure, whatever its scores
    languages: Codes | None = None  # by record, if the model has several

    @staticmethod
    def of(fitted: FittedModel, *fields: Any) -> "Predictions":
        """`Predictions`, or for a model of tags `TagPredictions`."""
        if not fitted.schema.settings.multi_label:
            return Predictions(fitted, *fields)
        from textnb.model.tags.predict import TagPredictions

        return TagPredictions(fitted, *fields)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.fitted.labels

    @property
    def words(self) -> int:
        """How many words a sample of the records has."""
        return len(self._is_unknown)

    @property
    def unknown_words(self) -> int:
        """How many of those the model never met."""
        return int(self._is_unknown.sum())

    @property
    def in_no_language(self) -> int:
        """How many records have a text in none of the model's languages."""
        if self.languages is None:
            return 0
        [texts] = self.selected.take(np.flatnonzero(self.languages == "")).columns.values()
        return sum(bool(text.strip()) for text in texts)

    @lazy
    def _is_unknown(self) -> Flags:
        rows = np.arange(len(self.selected))
        if self.fitted.languages:  # `is_known` looks in the host's counts
            rows = rows[self.languages == self.fitted.languages.host]
        sample = self.selected.take(rows[:: len(rows) // _SAMPLED_RECORDS + 1])
        found = [np.empty(0, np.bool_)]
        for name, tokens in self.fitted.schema.tokens(sample).items():
            # Digits and punctuation are the same in every language.
            words = np.flatnonzero(is_word(tokens, np.arange(len(tokens.hashes))))
            found.append(~is_known(self.fitted, name, tokens, words))
        return np.concatenate(found)

    def columns(self, min_confidence: float = 0.0, rate: float | None = None) -> dict[str, Any]:
        """The results as `Results.write` takes them. `rate` replaces the false positive rate."""
        check_min_confidence(min_confidence)
        columns: dict[str, Any] = {"source": self.batch.sources}
        columns |= result_columns(self.labels, self.scores, self.has_evidence, min_confidence)
        if self.batch.messages and (cutoffs := self.fitted.with_false_positive_rate(rate).cutoffs):
            is_doubtful = np.less(columns["confidence"], min_confidence) | ~self.has_evidence
            verdicts = cutoffs.decide(self.scores).verdicts
            columns["verdict"] = np.where(is_doubtful, UNSURE, verdicts).tolist()
        if self.fitted.predicts_neutral:
            is_weak = is_neutral(self.fitted, self.selected, columns["probabilities"][1])
            is_weak &= self.has_evidence
            labels = np.array(columns["prediction"], object)
            columns["prediction"] = np.where(is_weak, NEUTRAL, labels).tolist()
        if self.languages is not None:
            columns["language"] = self.languages.tolist()
        return columns

    def fields(self, min_confidence: float = 0.0) -> dict[str, Iterable[Any]]:
        """The columns as the library gives them."""
        columns = self.columns(min_confidence)
        table = columns["probabilities"][1]
        # Few long lists are quicker to make than many short ones.
        by_record = table.tolist() if len(self.labels) > 8 else zip(*table.T.tolist(), strict=True)
        columns["probabilities"] = _dicts(self.labels, by_record)
        columns["log_odds"] = [x if math.isfinite(x) else None for x in columns["log_odds"]]
        return columns

    def records(self, min_confidence: float = 0.0) -> list[Prediction]:
        fields = self.fields(min_confidence)
        return cast(list[Prediction], _dicts(tuple(fields), zip(*fields.values(), strict=True)))


def _dicts(keys: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    return list(map(dict, map(zip, repeat(keys), rows)))


def predict(
    fitted: FittedModel,
    batches: Iterable[Batch],
    text: Sequence[str] = (),
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Predictions]:
    """Each batch's results, scored on threads. `text` is --text.

    With many labels a batch comes in several parts, as its scores are a [record, label] array.
    """
    most = max(limits.scores_at_once // len(fitted.labels), 1)

    def score(pair: tuple[Batch, Batch]) -> Predictions:
        if fitted.languages:
            found, languages = fitted.languages.scored(fitted, pair[1])
            return Predictions(fitted, *pair, *found, languages)
        return Predictions.of(fitted, *pair, *scored(fitted, pair[1]))

    def selected(batch: Batch) -> Iterator[tuple[Batch, Batch]]:
        return zip(batch.split(most), fitted.schema.select(batch, text).split(most), strict=True)

    # Selecting goes in order, as what one batch shows of its file holds for the next.
    return in_threads(score, chain.from_iterable(map(selected, batches)))


def result_columns(
    labels: Sequence[str], scores: Floats, has_evidence: Flags, min_confidence: float = 0.0
) -> dict[str, Any]:
    """The fields that follow from [record, label] scores, as `Results.write` takes them."""
    best, probabilities = scores.argmax(axis=1), posterior(scores)
    confidence = probabilities[np.arange(len(best)), best]
    chosen = np.where(is_unsure(probabilities, has_evidence, min_confidence), -1, best)
    return {
        "prediction": np.array([*labels, UNSURE], object).take(chosen).tolist(),
        "confidence": confidence.tolist(),
        "log_odds": log_odds(scores, best).tolist(),
        "probabilities": (labels, probabilities),
    }
