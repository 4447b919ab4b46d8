"""The one pass over the input, after which only sums and a sample are left."""

from collections.abc import Sequence

import numpy as np

from textnb.batch import Batch
from textnb.errors import TextnbError
from textnb.inputs.source import as_table
from textnb.limits import Limits
from textnb.model.predict import Predictions
from textnb.summary.dates import day_texts
from textnb.summary.polarity import polarity
from textnb.summary.ratings import RatingTally
from textnb.summary.sample import Sampler
from textnb.summary.tally import Outcomes, Tally
from textnb.tables.infer import find_column, require_column
from textnb.tables.roles import date_column, rating_column

_MOST_DAYS = 100_000


class Aggregates:
    """The sums and the sample, to which batches of predictions are added."""

    def __init__(
        self,
        labels: Sequence[str],
        by: Sequence[str],
        date: str | None,
        limits: Limits,
        are_tags: bool = False,
    ) -> None:
        self.labels, self.poles = labels, None if are_tags else polarity(labels)
        self.total = np.zeros(())
        self.days = Tally(_MOST_DAYS)
        self.groups = {name: Tally(limits.summary_groups) for name in by}
        self.ratings = RatingTally(labels, self.poles)
        self.sampler = Sampler(len(labels), limits.summary_characters)
        self.spellings: dict[str, str] = {}  # the input's own, of each column that the user named
        self._date = date
        self._roles: dict[tuple[str, ...], tuple[str | None, str | None]] = {}

    def add(self, predictions: Predictions, outcomes: Outcomes) -> None:
        sums, batch, texts = outcomes.sums(), predictions.batch, _texts(predictions)
        self.total = self.total + sums.sum(axis=0)
        table = as_table(batch)
        date, rating = self._date_and_rating(table)
        if self._date is not None:
            days = day_texts(self._named(table, self._date, "--date"))
        else:
            days = day_texts(table.columns[date]) if date else [""] * len(batch)
        rows = [self.days.add(days, sums)]
        for name, tally in self.groups.items():
            rows.append(tally.add(list(self._named(table, name, "--by")), sums))
        if rating and self.poles:
            self.ratings.column = self.ratings.column or rating
            self.ratings.add(list(table.columns[rating]), outcomes, sums, batch.sources, texts)
        self.sampler.add(texts, outcomes.has_label, np.column_stack(rows))

    def finish(self) -> None:
        if not self.total.any():
            raise TextnbError("the input has no records to summarize")
        for name in (*self.groups, *filter(None, [self._date])):
            if name not in self.spellings:
                raise TextnbError(f"no record has a column {name!r}; check --by and --date")

    def _date_and_rating(self, table: Batch) -> tuple[str | None, str | None]:
        """A column that starts blank may show its role only in a later batch."""
        date, rating = self._roles.get(names := tuple(table.columns), (None, None))
        found = self._roles[names] = date or date_column(table), rating or rating_column(table)
        return found

    def _named(self, table: Batch, name: str, option: str) -> Sequence[str]:
        if table.table.sparse and find_column(table, name) is None:
            return [""] * len(table)
        column = require_column(table, name, option)
        self.spellings.setdefault(name, column)
        return table.columns[column]


def _texts(predictions: Predictions) -> Sequence[str]:
    """What a person would read of each record; blank if the model has no column of text."""
    schema, records = predictions.fitted.schema, predictions.selected
    names = [name for name in schema.preset.visible(schema.names("text")) if name != "sender"]
    if len(columns := [records.columns[name] for name in names]) == 1:
        return columns[0]
    return list(map("\n".join, zip(*columns, strict=True))) or [""] * len(records)
