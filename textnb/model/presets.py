"""What a model does differently for a kind of input. Only mail has a preset of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textnb.batch import Batch
from textnb.errors import Notify
from textnb.model.methods import Method
from textnb.model.settings import Settings
from textnb.tables.columns import ColumnOptions, Layout, choose_layout

# The calibration set's budget is in tokens. It holds 8,000 short examples, or fewer long ones.
SAMPLE_TOKENS = 2_000_000
MANY_LABELS = 25  # from here, scoring slows with each label, so the sample shrinks
BARE_TEXT = "message"  # the built-in spam model's column for a text that is no mail
_MANY_COLUMNS = 200  # from here it shrinks too, to no fewer than 500 short rows


@dataclass(frozen=True)
class Preset:
    """For texts and tables."""

    is_mail = False
    uses_ids = False  # examples are told apart by their IDs, and not by their cells

    def layout(self, first: Batch, options: ColumnOptions, notify: Notify) -> Layout:
        """A new model's columns, given its first batch."""
        return choose_layout(first, options, notify)

    def settings(self, asked: Settings) -> Settings:
        return asked

    def has_extra_features(self, column: str) -> bool:
        """See `TextVectorizer`."""
        return True

    def fixed_ngrams(self) -> Mapping[str, int]:
        """The columns whose longest n-gram is their own, whatever the model's."""
        return {}

    def visible(self, columns: Sequence[str]) -> Sequence[str]:
        """Those of the text columns that a person who reads the record sees."""
        return columns

    def select(self, layout: Layout, batch: Batch, text: Sequence[str]) -> Batch:
        return replace(batch, columns=layout.extract(batch, text), ids=None, messages=())

    def sample_budget(self, method: Method, n_labels: int, n_columns: int) -> float:
        """How many tokens' worth of examples to keep."""
        for_labels = max(min(MANY_LABELS / n_labels, 1), 0.25)
        for_columns = max(min(_MANY_COLUMNS / n_columns, 1), 1 / 16)
        return method.sample_budget(SAMPLE_TOKENS * for_labels * for_columns)

    def scoring_budget(self, examples: float) -> float:
        """How many tokens' worth of those to score, in a model of so many examples."""
        return np.inf


class MailPreset(Preset):
    """A column for each field of a message. Each message has an ID, and is learned only once."""

    is_mail = uses_ids = True

    def layout(self, first: Batch, options: ColumnOptions, notify: Notify) -> Layout:
        from textnb.mail.fields import FIELDS

        return Layout(None, dict.fromkeys(FIELDS, "text"))

    def settings(self, asked: Settings) -> Settings:
        # Trigrams would double the work, and hardly lower the left-out loss.
        return asked.with_default_ngrams(2)

    def has_extra_features(self, column: str) -> bool:
        return column == BARE_TEXT

    def fixed_ngrams(self) -> Mapping[str, int]:
        return {"sender": 1, "order": 4}  # it takes a run of several header names to tell a mailer

    def visible(self, columns: Sequence[str]) -> Sequence[str]:
        return [name for name in ("subject", "sender", "body", BARE_TEXT) if name in columns]

    def select(self, layout: Layout, batch: Batch, text: Sequence[str]) -> Batch:
        fields = batch.columns
        if batch.kind != "mail":
            column = BARE_TEXT if BARE_TEXT in layout.columns else "body"
            fields = {column: Layout(None, {"text": "text"}).extract(batch, text)["text"]}
        columns = {name: fields.get(name) or [""] * len(batch) for name in layout.columns}
        if batch.kind == "mail":
            from textnb.mail.fields import UNCOUNTED

            columns |= {name: fields[name] for name in UNCOUNTED}
        return replace(batch, columns=columns, messages=())

    def sample_budget(self, method: Method, n_labels: int, n_columns: int) -> float:
        # The spam cutoff is read off the rarest thousandth of the ham.
        return max(3 * SAMPLE_TOKENS, method.sample_budget(SAMPLE_TOKENS))

    def scoring_budget(self, examples: float) -> float:
        # Scoring is slow, so it gets about 6,000 messages, or a fifth of them.
        return max(3_000_000, 100 * examples)


def preset_for(first: Batch) -> Preset:
    return MailPreset() if first.kind == "mail" else Preset()
