"""Labelled input held in memory, for work that passes over it more than once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from textnb.arrays import Floats, Indices, Keys
from textnb.model.blocks import blocks, sizes_of
from textnb.model.lesson import Lesson, count
from textnb.model.records import Examples, Records
from textnb.model.schema import Schema
from textnb.model.state import State
from textnb.model.teaching import Course
from textnb.model.text_columns import with_text
from textnb.parallel import in_threads
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Batch

_BLOCK_SCORES = 2_000_000  # records times labels


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    examples: Examples
    originals: Batch  # the same records as a person knows them: see `as_table`
    arrivals: Floats  # of each example if all are mail, NaN where it holds no time; else empty

    @classmethod
    def of(cls, course: Course, schema: Schema) -> "Dataset":
        parts, tables, times = [], [], []
        for batch, places, examples in with_labels(course, schema):
            parts.append(examples)
            tables.append(as_table(batch, places))
            if batch.kind == "mail":
                from textnb.features.mail import message_summary

                mail = (batch.messages[place] for place in places)
                times += [message_summary(m.raw, m.envelope).arrival for m in mail]
        arrivals = np.array(times if len(times) == sum(map(len, parts)) else [], np.float64)
        return cls(schema, joined(parts), _stacked(tables), arrivals)

    def __len__(self) -> int:
        return len(self.examples)

    @cached_property
    def digests(self) -> Keys:
        blocks = (self.examples.records.take(rows) for rows in self.blocks(np.arange(len(self))))
        return np.concatenate(list(in_threads(self.schema.digests, blocks)))

    @cached_property
    def groups(self) -> Indices:
        """A number for each example, which the repeats of a text or mail share."""
        if not self.schema.groups_repeats:
            return np.arange(len(self))
        return np.unique(self.digests, return_inverse=True)[1]

    def lesson(self, rows: Indices) -> Lesson:
        """What these examples teach. As in training, a mail that comes twice counts once."""
        if self.schema.is_mail:
            rows = np.sort(rows[np.unique(self.digests[rows], return_index=True)[1]])
        lesson = count(self.schema, map(self.examples.take, self.blocks(rows)))
        assert lesson is not None
        return lesson

    def scores(self, state: State, rows: Indices) -> Floats:
        blocks = self.blocks(rows, _BLOCK_SCORES // len(state.engine.labels))
        records = map(self.examples.records.take, blocks)
        return np.concatenate(list(in_threads(state.scores, records)))

    def blocks(
        self, rows: Indices, records: int = BATCH_RECORDS, characters: int = BATCH_CHARACTERS
    ) -> list[Indices]:
        """The rows, in runs of about a batch's size."""
        runs = blocks(self._sizes[rows], characters, min(records, BATCH_RECORDS))
        return [rows[run] for run in runs]

    @cached_property
    def _sizes(self) -> Indices:
        return sizes_of(self.examples.records)


def with_labels(
    course: Course, schema: Schema, text: Sequence[str] = ()
) -> Iterator[tuple[Batch, Indices, Examples]]:
    """Each batch that has labels, the places of its labelled records, and those as examples."""
    originals: list[Batch] = []

    def prepared(batch: Batch) -> Batch:
        originals.append(batch)
        return with_text(batch, schema, text)

    for _, examples in replace(course, batches=map(prepared, course.batches)).labelled(schema):
        batch = originals.pop(0)
        if len(places := np.flatnonzero(np.array(examples.labels, object) != "")):
            yield batch, places, examples if len(places) == len(batch) else examples.take(places)


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(
        Records.joined([part.records for part in parts]),
        list(chain.from_iterable(part.labels for part in parts)),
        list(chain.from_iterable(part.sources for part in parts)),
    )


def as_table(batch: Batch, places: Indices) -> Batch:
    """Some of the records as rows: a table's own, a text, or a mail's sender, subject and date."""
    chosen = places.tolist()
    columns = {name: [cells[place] for place in chosen] for name, cells in batch.columns.items()}
    if batch.kind == "mail":
        from textnb.features.mail import message_summary

        summaries = [message_summary(batch.messages[place].raw) for place in chosen]
        columns = {n: [getattr(s, n) for s in summaries] for n in ("sender", "subject", "date")}
    sources = [batch.sources[place] for place in chosen]
    return Batch("table", batch.origin, sources, columns, delimited=batch.delimited)


def _stacked(tables: Sequence[Batch]) -> Batch:
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {
        name: list(chain.from_iterable(t.columns.get(name, [""] * len(t)) for t in tables))
        for name in names
    }
    sources = list(chain.from_iterable(table.sources for table in tables))
    delimited = all(table.delimited for table in tables)
    return Batch("table", tables[0].origin, sources, columns, delimited=delimited)
