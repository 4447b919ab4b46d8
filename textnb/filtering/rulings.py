"""Where each message goes: by its score, or by the label that it was learned under."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textnb.arrays import Floats
from textnb.errors import TextnbError
from textnb.features.label_column import listed
from textnb.files import StrPath
from textnb.model import Model, load
from textnb.model.records import Records
from textnb.model.state import State
from textnb.model.verdicts import HAM, SPAM, UNSURE, Judge
from textnb.sources.records import Message

# Not the spam cutoff: spam that was learned as ham raises that, and would hide beneath it. These
# odds are understated, as the message still had a say in the weights.
_STRONG_DISAGREEMENT = math.log(4)


@dataclass(frozen=True)
class Rulings:
    verdicts: list[str]
    odds: Floats  # log-odds of spam, with what the model learned from the message itself left out
    notes: list[str]  # why a verdict doesn't simply follow from the odds


@dataclass(frozen=True)
class Filter:
    state: State
    judge: Judge

    @classmethod
    def of(cls, model: Model | StrPath, rate: float | None = None) -> "Filter":
        state = (model if isinstance(model, Model) else load(model)).state
        state = state if rate is None else state.with_false_positive_rate(rate)
        if state.judge is None:
            raise TextnbError(
                f"{'the model' if isinstance(model, Model) else model}: has the labels "
                f"{listed(state.engine.labels)}, and filtering needs one named spam; "
                "train on spam=PATH ham=PATH"
            )
        return cls(state, state.judge)

    def rule(self, records: Records, messages: Sequence[Message]) -> Rulings:
        copies = self._copies(records)
        odds = self.judge.spam_odds(self.state.scores(records, copies if copies.any() else None))
        verdicts, notes = self.judge.verdicts(odds).tolist(), [""] * len(odds)
        for place in np.flatnonzero(copies.any(axis=1)).tolist():
            label, other, sign = (
                (SPAM, HAM, -1) if copies[place, self.judge.spam] else (HAM, SPAM, 1)
            )
            verdicts[place], notes[place] = label, f"learned as {label}"
            if sign * odds[place] >= _STRONG_DISAGREEMENT:
                verdicts[place], notes[place] = (
                    UNSURE,
                    f"learned as {label}, but looks like {other}",
                )
        for place, message in enumerate(messages):
            if message.problem:
                verdicts[place], notes[place] = UNSURE, f"unreadable: {message.problem}"
        return Rulings(verdicts, odds, notes)

    def _copies(self, records: Records) -> Floats:
        """[message, label]: how often each was learned."""
        labels = self.state.engine.labels
        if records.identities is None or self.state.history is None:
            return np.zeros((len(records), len(labels)))
        return self.state.ledger.copies(records.identities, labels)
