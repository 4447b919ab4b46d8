"""Spam, ham or unsure: two cutoffs on the log-odds of spam, from examples that were left out.

The spam cutoff is a peaks-over-threshold estimate with an exponential tail. Of n ham, the k highest
lie above `start`, on average by `scale`. The score that a share `rate` of ham passes is then

    start + scale * log(k / (n * rate))

even for a rate below 1 / n, and one standard error is added as a margin. Only ham enters into it,
so it holds however much spam there is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats
from textnb.bayes.joint import JointModel, log_odds
from textnb.bayes.weighted.calibration import CalibrationSet

SPAM, HAM, UNSURE = "spam", "ham", "unsure"

# The tail is five times the ham that may pass. Further in, scores thin out more slowly.
_TAIL_FACTOR, _LEAST_TAIL = 5, 10
_LEAST_HAM = 4  # fewer show no tail
_HIGHEST_HAM_CUTOFF = -1.0  # nearer to even odds, a message is unsure
_SPAM_CALLED_HAM = 0.01  # the ham cutoff keeps this under 1%, unless more ham than...
_HAM_CALLED_UNSURE = 0.03  # ...this would then have to be looked through
_USUAL_RATE = 0.001
_MAX_LOG_ODDS = 1e6  # log-odds past this are certainties, as without smoothing
# Not the spam cutoff: spam that was learned as ham raises that, and would hide beneath it. These
# odds are understated, as the message still had a say in the weights.
_STRONG_DISAGREEMENT = math.log(4)


class Decisions(NamedTuple):
    verdicts: list[str]
    odds: Floats  # log-odds of spam
    notes: list[str]  # why a verdict doesn't simply follow from the odds


@dataclass(frozen=True)
class CutoffStats:
    """What left-out scores say, from which the cutoffs follow for any rate."""

    ham: int  # how many were scored
    tail: int  # how many of those lie above `start`
    start: float
    scale: float  # their mean distance from it
    floor: float  # even odds, or the odds of a message that gives no evidence if those are higher
    ham_cutoff: float
    # These two are a personal filter's; see `textnb.model.spam.cutoffs`.
    least: float | None = None  # of the spam cutoff, at the usual rate
    slipped: int = 0  # about how many of its ham look like spam

    @classmethod
    def fitted(cls, joint: JointModel, sample: CalibrationSet, rate: float) -> "CutoffStats | None":
        if (spam := spam_place(joint)) is None:
            return None
        odds, is_spam = left_out_odds(sample, spam), sample.labels == spam
        return cls.of(odds[~is_spam], odds[is_spam], rate, _floor(joint, spam))

    @classmethod
    def of(cls, ham: Floats, spam: Floats, rate: float, floor: float = 0.0) -> "CutoffStats | None":
        """From the log-odds of examples that the model hadn't seen."""
        if len(ham) < _LEAST_HAM or not len(spam):
            return None
        tail = min(max(math.ceil(_TAIL_FACTOR * rate * len(ham)), _LEAST_TAIL), len(ham) // 2)
        # Those that may pass could be spam that slipped in: they count as high, but not how high.
        highest, measured = np.sort(ham)[-tail - 1 :], tail - min(int(rate * len(ham)), tail // 2)
        scale = (np.minimum(highest, highest[measured]) - highest[0]).sum() / measured
        low = max(np.quantile(spam, _SPAM_CALLED_HAM), np.quantile(ham, 1 - _HAM_CALLED_UNSURE))
        figures = highest[0], scale, floor, min(low, _HIGHEST_HAM_CUTOFF)
        start, mean_excess, floor, ham_cutoff = (round(float(figure), 3) for figure in figures)
        return cls(len(ham), tail, start, mean_excess, floor, ham_cutoff)

    def spam_cutoff(self, rate: float) -> float:
        folds = math.log(self.tail / self.ham / rate)  # e-fold drops in rate beyond the start
        error = math.sqrt((1 + folds**2) / self.tail)
        estimate = self.start + self.scale * (folds + error)
        # A few ham that are all alike show a short tail. Past the rate that they can vouch for,
        # a rate ten times lower needs odds ten times higher.
        if self.least is not None:
            estimate = max(estimate, self.least + math.log(_USUAL_RATE / rate))
        return max(estimate, self.floor + max(-math.log(rate * self.ham), 0))


@dataclass(frozen=True)
class SpamCutoffs:
    """A model's cutoffs at its rate."""

    spam: int  # the label's place
    ham_cutoff: float
    spam_cutoff: float
    rate: float
    ham: int  # the left-out ham behind the cutoffs

    @classmethod
    def of(
        cls, joint: JointModel, cutoffs: CutoffStats | None, rate: float
    ) -> "SpamCutoffs | None":
        if (spam := spam_place(joint)) is None:
            return None
        if cutoffs is None:
            # Under true probabilities, at most one ham in N has evidence of N to 1 against it.
            return cls(spam, _HIGHEST_HAM_CUTOFF, _floor(joint, spam) - math.log(rate), rate, 0)
        return cls(spam, cutoffs.ham_cutoff, cutoffs.spam_cutoff(rate), rate, cutoffs.ham)

    def spam_odds(self, scores: Floats) -> Floats:
        """The log-odds of spam against all other labels."""
        return log_odds(scores, np.full(len(scores), self.spam))

    def decide(
        self, scores: Floats, learned: Floats | None = None, problems: Sequence[str] = ()
    ) -> Decisions:
        """Each message's verdict, from its [message, label] scores.

        A filter passes two things that overrule the score. `learned` is how often each message was
        learned under each label, which it then keeps, and `problems` say why one is unreadable.
        """
        odds = self.spam_odds(scores)
        verdicts, notes = self.verdicts(odds).tolist(), [""] * len(odds)
        learned = np.zeros_like(scores) if learned is None else learned
        for row in np.flatnonzero(learned.any(axis=1)).tolist():
            label, other, sign = (SPAM, HAM, -1) if learned[row, self.spam] else (HAM, SPAM, 1)
            verdicts[row], notes[row] = label, f"learned as {label}"
            if sign * odds[row] >= _STRONG_DISAGREEMENT:
                verdicts[row], notes[row] = UNSURE, f"learned as {label}, but looks like {other}"
        for row, problem in enumerate(problems):
            if problem:
                verdicts[row], notes[row] = UNSURE, f"unreadable: {problem}"
        return Decisions(verdicts, odds, notes)

    def verdicts(self, odds: Floats) -> NDArray[np.str_]:
        sides = [odds > self.spam_cutoff, odds <= self.ham_cutoff]
        return np.select(sides, [SPAM, HAM], UNSURE)

    @property
    def supported_rate(self) -> float:
        """The lowest rate, down to the one asked for, that so much ham could show at 95%."""
        return max(self.rate, 1 - 0.05 ** (1 / self.ham)) if self.ham else 1.0

    def summary(self) -> dict[str, Any]:
        return {
            "ham_cutoff": self.ham_cutoff,
            "spam_cutoff": round(self.spam_cutoff, 3),
            "max_false_positive_rate": self.rate,
            "supported_false_positive_rate": self.supported_rate,
            "left_out_ham": self.ham,
        }


def is_spam_label(label: str) -> bool:
    return label.casefold() == SPAM


def spam_place(joint: JointModel) -> int | None:
    return next((n for n, label in enumerate(joint.labels) if is_spam_label(label)), None)


def _floor(joint: JointModel, spam: int) -> float:
    return max(float(log_odds(np.log(joint.examples)[None], np.array([spam]))[0]), 0.0)


def left_out_odds(sample: CalibrationSet, spam: int) -> Floats:
    margins = sample.scores.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    scores = np.column_stack([np.zeros(len(sample.labels)), margins])
    is_spam = np.column_stack([sample.labels, sample.negatives]) == spam
    # Where spam isn't among an example's negatives, it is less likely than the least of them.
    for_spam = np.where(is_spam, scores, scores.min(axis=1, keepdims=True)).max(axis=1)
    odds: Floats = for_spam - np.logaddexp.reduce(np.where(is_spam, -np.inf, scores), axis=1)
    return odds
