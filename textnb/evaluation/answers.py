"""The few numbers that an evaluation keeps of each example's scores, however many the labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices
from textnb.bayes.joint import log_odds, log_sum_exp, positions_in, posterior
from textnb.model.unsure import Scored, is_unsure

CURVES = 6  # the labels that a page draws curves for


class Answers(NamedTuple):
    """Arrays by example. The last two are for a report page, and are empty without curve labels."""

    likeliest: NDArray[Any]  # a label, even if the example is unsure
    confidence: Floats
    true_probability: Floats  # the posterior of the true label
    is_undecided: Flags  # it has no evidence or is a tie, so it is unsure at any cutoff
    is_learnable: Flags  # the model had its true label
    log_odds: Floats  # [example, 1]: of the likeliest label against the rest
    curve_scores: Floats  # [example, curve label, and last all the other labels together]

    @classmethod
    def of(
        cls, labels: Sequence[str], found: Scored, truth: Sequence[str], curve_labels: Sequence[str]
    ) -> "Answers":
        """From the scores for a model's `labels`, and each example's true label."""
        scores, true_places = found.scores, positions_in(labels, truth)
        examples, best, probabilities = np.arange(len(truth)), scores.argmax(1), posterior(scores)
        odds = curve_scores = np.empty((len(truth), 0))
        if curve_labels:
            odds = log_odds(scores, best)[:, None]
            places = positions_in(labels, curve_labels)
            others = np.where(np.isin(np.arange(len(labels)), places), -np.inf, scores)
            curve_scores = np.hstack([label_scores(scores, places), log_sum_exp(others)])
        return cls(
            np.array(labels, object)[best],
            probabilities[examples, best],
            probabilities[examples, true_places] * (true_places >= 0),
            is_unsure(probabilities, found.has_evidence),
            true_places >= 0,
            odds,
            curve_scores,
        )

    @classmethod
    def joined(cls, parts: Sequence["Answers"], order: Indices | slice = slice(None)) -> "Answers":
        return cls._make(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))


def label_scores(scores: Floats, places: Indices) -> Floats:
    """The columns of [example, label] scores at these places. A label at -1 is impossible."""
    return np.where(places < 0, -np.inf, scores[:, places])


def commonest_labels(
    labels: Sequence[str], examples: Floats | Indices, most: int = CURVES
) -> tuple[str, ...]:
    """At most so many of those that have any examples, given each label's number."""
    order = np.argsort(-examples, kind="stable")[:most]
    return tuple(labels[place] for place in order if examples[place])
