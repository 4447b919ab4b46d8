"""Counting a stream of examples. Lessons add up, whichever thread or machine counted them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from textnb.bayes.distribution import Targets
from textnb.bayes.engine import Engine, positions_in
from textnb.bayes.features import MAX_LABELS
from textnb.bayes.pruning import within_budget
from textnb.bayes.sample import Tickets
from textnb.errors import TextnbError
from textnb.features.tokenizer import mix
from textnb.features.words import WordCollector, distinct_words
from textnb.model.ledger import Ledger
from textnb.model.records import Examples
from textnb.model.reservoir import LEAST_COST, MOST_COST, Reservoir
from textnb.model.schema import Schema
from textnb.parallel import in_threads

# Batches wait to be merged until they hold as many counts as the total so far, and at least this
# many, so that each count is merged only a few times.
_PENDING_LOAD = 4_000_000
_PENDING_TEXT_BATCHES, _PENDING_TABLE_BATCHES = 256, 8
_LEAST_ROWS, _MOST_CELLS = 2000, 1 << 20  # of a table's batch: each column has a fixed cost
_HELD_BATCHES = 8  # of records that wait for a place in the reservoir


@dataclass(frozen=True)
class Lesson:
    engine: Engine
    ledger: Ledger
    reservoir: Reservoir
    records: int
    words: bytes = b""
    is_trimmed: bool = False  # rare n-grams were dropped to stay within the memory budget

    def plus(self, others: Sequence["Lesson"], schema: Schema) -> "Lesson":
        check_labels({label for part in (self, *others) for label in part.engine.labels})
        engine = self.engine.plus([other.engine for other in others])
        trimmed = within_budget(engine)
        return Lesson(
            trimmed,
            self.ledger.plus([other.ledger for other in others]),
            self.reservoir.plus([other.reservoir for other in others], schema),
            self.records + sum(other.records for other in others),
            distinct_words(part.words for part in (self, *others)),
            trimmed is not engine or any(part.is_trimmed for part in (self, *others)),
        )


def count(schema: Schema, batches: Iterable[Examples]) -> Lesson | None:
    """Everything that the examples teach; None if there are none."""
    collector = WordCollector(schema.settings.stem)
    count_batch = partial(_count_batch, schema, schema.blank_engine(), collector)
    lessons: list[Lesson] = []
    most_pending = _PENDING_TEXT_BATCHES if schema.vectorizers else _PENDING_TABLE_BATCHES
    if not schema.vectorizers:
        batches = _lengthened(batches, min(_LEAST_ROWS, _MOST_CELLS // len(schema.layout.columns)))
    for lesson in in_threads(count_batch, _numbered(batches)):
        lessons.append(lesson)
        pending = sum(part.engine.load for part in lessons[1:])
        is_heavy = pending > max(_PENDING_LOAD, lessons[0].engine.load)
        if is_heavy or len(lessons) > most_pending:
            lessons = [lessons[0].plus(lessons[1:], schema)]
        elif len(lessons) % _HELD_BATCHES == 0:
            lessons = _with_one_reservoir(lessons, schema)
    if not lessons:
        return None
    return replace(lessons[0].plus(lessons[1:], schema), words=collector.words)


def check_labels(labels: set[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise TextnbError(
            f"there are over {MAX_LABELS:,} different labels, more than a model can hold; "
            "check that --label names the right column"
        )


def _with_one_reservoir(lessons: list[Lesson], schema: Schema) -> list[Lesson]:
    """The same in total, but without the records that can no longer be in the sample."""
    first, *rest = lessons
    pooled = first.reservoir.plus([lesson.reservoir for lesson in rest], schema)
    empty = pooled.only(np.empty(0, np.intp))
    return [replace(first, reservoir=pooled), *(replace(part, reservoir=empty) for part in rest)]


def _lengthened(batches: Iterable[Examples], rows: int) -> Iterator[Examples]:
    """Neighbours of one weight, joined until they have so many rows."""
    for _, alike in groupby(batches, lambda examples: examples.weight):
        run: list[Examples] = []
        for examples in alike:
            run.append(examples)
            if sum(map(len, run)) >= rows:
                yield Examples.joined(run)
                run = []
        if run:
            yield Examples.joined(run)


def _numbered(batches: Iterable[Examples]) -> Iterator[tuple[int, Examples]]:
    """Each batch that isn't empty, with the number of examples before it."""
    before = 0
    for examples in filter(len, batches):
        yield before, examples
        before += len(examples)


def _count_batch(
    schema: Schema, blank: Engine, collector: WordCollector, numbered: tuple[int, Examples]
) -> Lesson:
    before, examples = numbered
    records, labels = examples.records, tuple(sorted(set(examples.labels)))
    numbers = positions_in(labels, examples.labels)
    if schema.vectorizers and len(labels) > 1:
        # In order of label, texts' features come out in the order of a tally.
        order = numbers.argsort(kind="stable")
        records, numbers = records.take(order), numbers.take(order)
    weights = None if examples.weight == 1 else np.full(len(examples), examples.weight)
    targets = Targets(numbers, len(labels), weights)
    tokens, costs = schema.tokens(records), np.zeros(len(examples))
    for name, column in tokens.items():
        collector.add(column)
        costs += np.diff(column.bounds) * (2 if schema.vectorizers[name].cues else 1)
    digests = draws = schema.digests(records, tokens)
    if not schema.groups_repeats:
        draws = mix((digests.view(np.int64) + before + np.arange(len(examples))).view(np.uint64))
    tickets = Tickets(digests, draws, targets.labels, costs.clip(LEAST_COST, MOST_COST))
    return Lesson(
        blank.gather(schema.table(records, tokens), labels, targets),
        Ledger.of(digests, labels, targets),
        Reservoir(labels, tickets, records, examples.weight),
        len(examples),
    )
