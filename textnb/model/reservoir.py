"""The examples set aside during counting, to be scored once everything is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.engine import Engine, positions_in
from textnb.bayes.sample import Sample, Tickets, left_out
from textnb.model.ledger import Ledger
from textnb.model.records import Records
from textnb.model.schema import Schema
from textnb.parallel import in_threads

# A sample's cost is in tokens. It holds 8,000 short examples, and never fewer than 200 long ones.
LEAST_COST, MOST_COST = 250, 10_000
_BUDGET = 8000 * LEAST_COST
_LEAST_MAIL_BUDGET, _MAIL_COST = 3_000_000, 100  # about 6,000 messages, or a fifth of them
_BLOCK_COST = 150_000  # scored together by one thread
_MANY_LABELS = 25  # from here, scoring slows with each label, so the sample and its blocks shrink
_MANY_COLUMNS = 200  # from here the sample shrinks too, to no fewer than 500 short rows


def budget(schema: Schema, n_labels: int) -> float:
    if schema.settings.method == "nbsvm":
        return np.inf  # it is fitted to every example
    if schema.is_mail:
        return 3 * _BUDGET  # the spam cutoff is read off the rarest thousandth of the ham
    for_labels = max(min(_MANY_LABELS / n_labels, 1), 0.25)
    for_columns = max(min(_MANY_COLUMNS / len(schema.layout.columns), 1), 1 / 16)
    # With no weights to fit, the sample only estimates the accuracy.
    return _BUDGET * for_labels * for_columns / (1 if schema.settings.is_weighted else 4)


def own_share(schema: Schema, copies: Floats, labels: Indices, weight: float = 1.0) -> Floats:
    """What to leave out of the counts for examples that the ledger holds so often."""
    if schema.groups_repeats:
        return copies
    own: Floats = np.minimum(copies, weight) * (labels[:, None] == np.arange(copies.shape[1]))
    return own


@dataclass(frozen=True)
class Reservoir:
    labels: tuple[str, ...]
    tickets: Tickets
    records: Records
    weight: float = 1.0  # how many times each was counted

    def plus(self, others: Sequence["Reservoir"], schema: Schema) -> "Reservoir":
        parts = [self, *others]
        labels = sorted({label for part in parts for label in part.labels})
        tickets = Tickets.joined([part._tickets_for(labels) for part in parts])
        records = Records.joined([part.records for part in parts])
        whole = Reservoir(tuple(labels), tickets, records, self.weight)
        return whole.only(tickets.winners(budget(schema, len(labels))))

    def only(self, kept: Indices) -> "Reservoir":
        return replace(self, tickets=self.tickets.only(kept), records=self.records.take(kept))

    def scored(self, schema: Schema, engine: Engine, ledger: Ledger) -> Sample:
        """Each example's evidence under an engine that has learned it, with its share left out."""
        tickets, records = self._tickets_for(engine.labels), self.records
        if schema.is_mail:  # scoring is slow, so its share of the time is bounded too
            kept = tickets.winners(max(_LEAST_MAIL_BUDGET, _MAIL_COST * engine.examples.sum()))
            tickets, records = tickets.only(kept), records.take(kept)

        def score(block: Indices) -> Sample:
            mine, table = tickets.only(block), schema.table(records.take(block))
            copies = ledger.copies(mine.digests, engine.labels)
            own = own_share(schema, copies, mine.labels, self.weight)
            return left_out(engine, schema.settings.is_weighted, table, own, mine)

        # The weighted method leaves a text out of a few labels; all else, out of every one.
        is_light = schema.settings.is_weighted and len(schema.vectorizers) == len(engine.columns)
        block_cost = _BLOCK_COST * (1 if is_light else min(_MANY_LABELS / len(engine.labels), 1))
        cuts = np.diff(tickets.costs.cumsum() // block_cost).nonzero()[0] + 1
        return Sample.joined(list(in_threads(score, np.split(np.arange(len(records)), cuts))))

    def _tickets_for(self, labels: Sequence[str]) -> Tickets:
        return replace(self.tickets, labels=positions_in(labels, self.labels)[self.tickets.labels])
