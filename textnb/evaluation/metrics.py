"""Answers beside true labels, and the measures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.evaluation.answers import Answers
from textnb.model.cutoffs import SPAM, UNSURE
from textnb.model.model import Model

_BINS = 10
_MOST_MATRIX_LABELS = 5000  # in a summary, whose confusion matrix then has 25 million cells
_CUTOFFS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_LEAST_PROBABILITY = np.finfo(np.float64).eps  # as in scikit-learn, so one mistake isn't infinite


@dataclass(frozen=True)
class MailFigures:
    ham: int
    spam: int
    ham_marked_spam: int
    spam_missed: int  # given the verdict ham or unsure
    unsure: int
    one_minus_auc: float | None  # the chance that a ham scores above a spam; None without both

    @classmethod
    def of(cls, is_spam: Flags, odds: Floats, verdicts: Any) -> "MailFigures":
        spam, is_marked = int(is_spam.sum()), verdicts == SPAM
        has_both = 0 < spam < len(odds)
        return cls(
            len(odds) - spam,
            spam,
            int((is_marked & ~is_spam).sum()),
            int((~is_marked & is_spam).sum()),
            int((verdicts == UNSURE).sum()),
            1 - roc_auc(odds, is_spam) if has_both else None,
        )


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The tested examples, in input order.

    An example that `classify` would call unsure has no predicted label. It isn't right, so it
    lowers accuracy and recall, but it is in no cell of the confusion matrix and costs no precision.
    """

    labels: tuple[str, ...]  # sorted: the model's and the input's
    truth: Indices = field(repr=False)  # places in `labels`
    answers: Answers = field(repr=False)
    sources: Sequence[str] = field(repr=False)
    split: dict[str, Any]  # how they were kept from training; empty for a given model
    unknown_labels: tuple[str, ...] = ()  # those that the model, or a fold's, had never seen
    # With `keep`: the records, the models that scored them, and which of those scored each.
    # A fold has no model if only one label was left to train on; it then predicts that label.
    records: Batch | None = field(default=None, repr=False)
    models: Sequence[Model | None] = field(default=(), repr=False)
    scored_by: Indices | None = field(default=None, repr=False)
    curve_labels: tuple[str, ...] = field(default=(), repr=False)  # those of `answers.curve_scores`
    # Of mail with a label `spam`: the verdicts on these examples, and on the newest mail.
    mail: MailFigures | None = None
    by_arrival: MailFigures | None = None
    min_confidence: float = 0.0

    @property
    def examples(self) -> int:
        return len(self.truth)

    @cached_property
    def predicted(self) -> Indices:
        """The likeliest label of each example, even if it is unsure."""
        return positions_in(self.labels, self.answers.likeliest.tolist())

    @cached_property
    def is_unsure(self) -> Flags:
        return self._is_unsure_at(self.min_confidence)

    @property
    def unsure(self) -> int:
        return int(self.is_unsure.sum())

    @property
    def coverage(self) -> float:
        """The share of the examples that got a label."""
        return 1 - self.unsure / self.examples

    @cached_property
    def is_mistake(self) -> Flags:
        """By example: it got a label, and a wrong one."""
        return np.asarray((self.predicted != self.truth) & ~self.is_unsure)

    @property
    def right(self) -> int:
        return self.examples - self.unsure - int(self.is_mistake.sum())

    @property
    def accuracy(self) -> float:
        return self.right / self.examples

    @property
    def answered_accuracy(self) -> float | None:
        """Among the examples that got a label, if any did."""
        answered = self.examples - self.unsure
        return self.right / answered if answered else None

    @cached_property
    def support(self) -> Indices:
        """How many examples each label has."""
        return np.bincount(self.truth, minlength=len(self.labels))

    @property
    def baseline_accuracy(self) -> float:
        """Of always guessing the label that is commonest among these examples."""
        return int(self.support.max()) / self.examples

    @cached_property
    def confusion(self) -> Indices:
        """[true label, predicted label], of the examples that aren't unsure."""
        return self.confusion_among(np.arange(len(self.labels)))

    def confusion_among(self, places: Indices) -> Indices:
        """The rows and columns of `confusion` for these labels, without making the rest."""
        size, numbers = len(places), np.full(len(self.labels), -1)
        numbers[places] = np.arange(size)
        rows, columns = numbers[self.truth], numbers[self.predicted]
        cells = (rows * size + columns)[(rows >= 0) & (columns >= 0) & ~self.is_unsure]
        return np.bincount(cells, None, size**2).reshape(size, size)

    @cached_property
    def per_label(self) -> dict[str, dict[str, float]]:
        """A measure that would divide by zero is 0."""
        return self._per_label(~self.is_unsure)

    @cached_property
    def cutoffs(self) -> list[dict[str, Any]]:
        """What each of several values of `min_confidence` would give.

        Precision is the share of the answers that are right, or None if there are none. Recall is
        the share of all the examples that get a right answer.
        """
        useful = {cutoff for cutoff in _CUTOFFS if not 0 < cutoff <= 1 / len(self.labels)}
        found = []
        for cutoff in sorted(useful | {self.min_confidence}):
            is_answered = ~self._is_unsure_at(cutoff)
            answered = int(is_answered.sum())
            right = int((is_answered & (self.predicted == self.truth)).sum())
            found.append(
                {
                    "min_confidence": cutoff,
                    "coverage": answered / self.examples,
                    "precision": right / answered if answered else None,
                    "recall": right / self.examples,
                    "per_label": self._per_label(is_answered),
                }
            )
        return found

    def _is_unsure_at(self, cutoff: float) -> Flags:
        return self.answers.is_undecided | (self.answers.confidence < cutoff)

    def _per_label(self, is_answered: Flags) -> dict[str, dict[str, float]]:
        size, answers = len(self.labels), self.predicted[is_answered]
        right = np.bincount(answers[answers == self.truth[is_answered]], minlength=size)
        actual, predicted = self.support, np.bincount(answers, minlength=size)
        measures = {
            "precision": right / predicted.clip(1),
            "recall": right / actual.clip(1),
            "f1": 2 * right / (actual + predicted).clip(1),
            "examples": actual,
        }
        return {
            label: {name: values[place].item() for name, values in measures.items()}
            for place, label in enumerate(self.labels)
        }

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that were present or predicted."""
        used = np.union1d(self.truth, self.predicted[~self.is_unsure])
        return float(np.mean([self.per_label[self.labels[place]]["f1"] for place in used]))

    @property
    def log_loss(self) -> float:
        return float(-np.log(self.answers.true_probability.clip(_LEAST_PROBABILITY)).mean()) + 0.0

    @property
    def calibration_error(self) -> float:
        """The gap between confidence and accuracy, averaged over ten equal bins of confidence."""
        confidence = self.answers.confidence
        gaps = np.bincount(confidence_bins(confidence), confidence - (self.predicted == self.truth))
        return float(np.abs(gaps).sum() / self.examples)

    def summary(self) -> dict[str, Any]:
        """Every measure, in a form that JSON can hold."""
        has_matrix = len(self.labels) <= _MOST_MATRIX_LABELS
        return {
            "examples": self.examples,
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "log_loss": self.log_loss,
            "calibration_error": self.calibration_error,
            "labels": list(self.labels),
            "confusion": self.confusion.tolist() if has_matrix else None,
            "per_label": self.per_label,
            "unknown_labels": list(self.unknown_labels),
            **self.split,
            **(vars(self.mail) if self.mail else {}),
            **({"by_arrival": vars(self.by_arrival)} if self.by_arrival else {}),
            # Of mail, `unsure` counts the verdicts, which are stricter.
            "unsure": self.mail.unsure if self.mail else self.unsure,
            "coverage": self.coverage,
            "answered_accuracy": self.answered_accuracy,
            "baseline_accuracy": self.baseline_accuracy,
            "min_confidence": self.min_confidence,
            "cutoffs": self.cutoffs,
        }

    def _repr_html_(self) -> str:
        from textnb.evaluation.figures import as_html

        return as_html(self)


def confidence_bins(confidence: Floats) -> Indices:
    return (confidence * _BINS).astype(np.intp).clip(0, _BINS - 1)


def roc_auc(scores: Floats, is_positive: Flags) -> float:
    """The area under the ROC curve: the chance that a positive scores above a negative."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return float((below / 2).mean()) / len(negatives)  # a tie counts as half
