"""Labelled input as a stream of examples: to train on, to learn or to forget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.bayes.tags import EVERY
from textnb.errors import Notify, TextnbError
from textnb.inputs.labels import Labeller, TagLabeller
from textnb.inputs.options import ReadOptions
from textnb.inputs.source import Source
from textnb.inputs.tags import tags_in
from textnb.model.example_index import ExampleIndex
from textnb.model.learned_mail import with_messages
from textnb.model.schema import Schema
from textnb.model.tags import counting as tags
from textnb.tables.categories import Spellings

if TYPE_CHECKING:
    from textnb.model.spam.holding import Holder


class ExampleReader:
    """Gives batches their labels and a model's columns, and counts what it had to skip.

    `text` is --text for a finished model. A new model has its columns under those very names.
    """

    def __init__(self, schema: Schema, options: ReadOptions, text: Sequence[str] = ()) -> None:
        self._schema, self._text = schema, text
        self._spellings = Spellings(schema.names("category"), schema.categories)
        labeller = TagLabeller if schema.settings.multi_label else Labeller
        self.labeller = labeller(schema.layout, options.label_map, options.columns.label, text)

    def pairs(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Batch]]:
        """Each batch as read, now with labels, beside its labelled records from `Schema.select`."""
        for batch in batches:
            records = self._spellings.unified(self._schema.select(batch, self._text))
            labels = self.labeller.labels(batch)
            if len(examples := replace(records, labels=labels).labelled()):
                yield replace(batch, labels=labels), examples

    def to_count(self, batches: Iterable[Batch], index: ExampleIndex) -> Iterator[Batch]:
        """The labelled records, and for mail the messages, which `count` may have to unwrap."""
        for batch, examples in self.pairs(batches):
            messages = list(compress(batch.messages, batch.labels))
            yield with_messages(examples, messages, self._schema, index)

    def finish(self, notify: Notify, counted: int | None = None) -> None:
        """Say what was skipped, given how many examples were `counted`. No label is an error."""
        self.labeller.require_labels()
        self.labeller.report(notify)
        if counted is not None and (repeats := self.labeller.labelled - counted):
            notify(f"skipped as repeats of mail already read: {repeats:,}")


def read_examples(
    source: Source,
    schema: Schema,
    text: Sequence[str] = (),
    index: ExampleIndex | None = None,
    holder: "Holder | None" = None,
) -> Iterator[Batch]:
    """The records that have labels, each ID once. `index` is that of the model to be changed."""
    index = index or ExampleIndex()
    reader, counted = ExampleReader(schema, source.options, text), 0
    batches = reader.to_count(source.batches(), index)
    for examples in without_repeats(batches if holder is None else holder.rest_of(batches)):
        counted += len(examples)
        yield examples
    counted += len(holder or ())
    known, has_sent = source.options.known_mail, index.labels and source.correspondents.addresses
    if counted or not (has_sent or (known and known.has_read_account)):  # Sent has no labels
        reader.finish(source.notify, counted)


def without_repeats(batches: Iterable[Batch], seen: set[int] | None = None) -> Iterator[Batch]:
    """The first record with each ID that isn't in `seen`, to which it is added."""
    seen = set() if seen is None else seen
    for batch in batches:
        if batch.ids is None:
            yield batch
            continue
        rows = reversed(list(enumerate(batch.ids.tolist())))
        firsts = {record_id: row for row, record_id in rows if record_id not in seen}
        seen.update(firsts)
        if firsts:
            yield batch if len(firsts) == len(batch) else batch.take(np.sort([*firsts.values()]))


@dataclass
class Changes:
    """How many examples a `learn` added, moved to another label, and skipped as known."""

    added: int = 0
    moved: int = 0
    skipped: int = 0


def not_yet_learned(
    batches: Iterable[Batch], index: ExampleIndex, changes: Changes, moved: list[Batch]
) -> Iterator[Batch]:
    """Leave out the IDs that the index has under the same label.

    Those that it has under another are yielded, and also put in `moved` as they were learned.
    """
    for examples in batches:
        if examples.ids is None or not index.labels:
            changes.added += len(examples)
            yield examples
            continue
        copies = index.copies(examples.ids, index.labels)
        is_known = copies.any(axis=1)
        if _has_tags(index):
            is_same = tags.is_learned(index, examples.ids, examples.labels)
        else:
            is_same = copies.argmax(axis=1) == positions_in(index.labels, examples.labels)
        is_moved = is_known & ~is_same
        changes.added += int((~is_known).sum())
        changes.moved += int(is_moved.sum())
        changes.skipped += int((is_known & ~is_moved).sum())
        moved.append(_as_indexed(examples.take(is_moved.nonzero()[0]), index))
        yield examples.take((is_moved | ~is_known).nonzero()[0])


def as_learned(batches: Iterable[Batch], schema: Schema, index: ExampleIndex) -> Iterator[Batch]:
    """The examples as they were learned; an error at the first that wasn't.

    One with an ID is found under whichever label it has in the index, and any other only under the
    label that it comes with.
    """
    for examples in batches:
        digests = schema.digests(examples)
        if examples.ids is not None:
            is_learned = index.knows(digests)
        elif _has_tags(index):
            is_learned = tags.is_learned(index, digests, examples.labels)
        else:
            is_learned = np.array(index.has(digests, examples.labels), np.bool_)
        if len(absent := np.flatnonzero(~is_learned)):
            label = examples.labels[absent[0]]
            raise TextnbError(
                f"{examples.sources[absent[0]]}: the model has not learned this example as "
                f"{tags_in(label) if _has_tags(index) else label!r}, so nothing was forgotten; "
                "leave it out"
            )
        yield examples if examples.ids is None else _as_indexed(examples, index)


def _has_tags(index: ExampleIndex) -> bool:
    return index.labels[:1] == (EVERY,)


def _as_indexed(examples: Batch, index: ExampleIndex) -> Batch:
    """With the labels and weights that the index has for their IDs."""
    if _has_tags(index):
        return tags.as_indexed(examples, index)
    assert examples.ids is not None
    copies = index.copies(examples.ids, index.labels)
    rows, labels = copies.nonzero()
    names = [index.labels[label] for label in labels]
    return replace(examples.take(rows), labels=names, weights=copies[rows, labels])
