"""Labelled input, for work that passes over it more than once."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from textnb.arrays import Indices, Keys
from textnb.batch import BATCH_CHARACTERS, BATCH_RECORDS, Batch, blocks
from textnb.files.spill import SpillFile
from textnb.inputs.source import Source, as_table
from textnb.limits import Limits
from textnb.model.counting import TrainingStats, count
from textnb.model.examples import ExampleReader, without_repeats
from textnb.model.fitted import FittedModel
from textnb.model.schema import Schema
from textnb.model.unsure import Scored, scored
from textnb.parallel import in_threads

Beside = TypeVar("Beside")
Split = tuple[Callable[[], TrainingStats], Indices]  # counts the training part; the rows to test
Write = Callable[[dict[str, Any], Batch], None]  # takes predictions, and their records as read

_BLOCK_CHARACTERS = BATCH_CHARACTERS // 2  # as fast as whole batches, in half the memory
_NO_ROWS = np.empty(0, np.intp)


class StoredRows:
    """Batches as one long table, of which all but the start waits in a temporary file."""

    def __init__(self, held_batches: int) -> None:
        self._batches = SpillFile[Batch](held_batches)
        self._bounds = [0]  # batch n has the rows from bound n to bound n + 1
        self._heading: list[Batch] = []  # no rows, but the columns of every batch

    def append(self, batch: Batch) -> None:
        self._batches.append(batch)
        self._bounds.append(self._bounds[-1] + len(batch))
        self._heading = [Batch.join([*self._heading, batch.take(_NO_ROWS)])]

    def take(self, rows: Indices) -> Batch:
        if (rows[1:] < rows[:-1]).any():
            distinct, places = np.unique(rows, return_inverse=True)
            return self.take(distinct).take(places)
        cuts = rows.searchsorted(self._bounds)
        parts = [
            self._batches[n].take(rows[cuts[n] : cuts[n + 1]] - self._bounds[n])
            for n in np.flatnonzero(np.diff(cuts)).tolist()
        ]
        return Batch.join([*self._heading, *parts])


class Dataset:
    """The examples of `labelled_pairs`. Only their labels, digests and sizes are all in memory."""

    def __init__(
        self,
        schema: Schema,
        pairs: Iterable[tuple[Batch, Batch]],
        limits: Limits,
        keep_originals: bool = False,
    ) -> None:
        def digested(pair: tuple[Batch, Batch]) -> tuple[Batch, Batch, Keys]:
            return *pair, schema.digests(pair[1])

        self.schema, self.limits = schema, limits
        self.examples = StoredRows(limits.held_batches)
        self.originals = StoredRows(limits.held_batches)  # if kept, as `as_table` shows them
        self.labels: list[str] = []
        digests, sizes = [], []
        for batch, examples, keys in in_threads(digested, pairs):
            labels = list(map(sys.intern, examples.labels))
            # A record with no ID may come to share a block with those that have one.
            ids = keys if schema.preset.uses_ids else None
            self.examples.append(replace(examples, labels=labels, ids=ids))
            self.labels += labels
            digests.append(keys)
            sizes.append(examples.sizes())
            if keep_originals:
                self.originals.append(as_table(batch.labelled()))
        self.digests, self._sizes = np.concatenate(digests), np.concatenate(sizes)

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def groups(self) -> Indices:
        """A number for each example, which the repeats of a text or mail share."""
        if not self.schema.groups_repeats:
            return np.arange(len(self))
        return np.unique(self.digests, return_inverse=True)[1]

    def count(self, rows: Indices) -> TrainingStats:
        """The statistics of these examples."""
        examples = without_repeats(map(self.examples.take, self.blocks(rows)))
        return count(self.schema, examples, self.limits)

    def scored(self, fitted: FittedModel, rows: Indices) -> Iterator[tuple[Indices, Batch, Scored]]:
        """The rows in runs, each with its examples and their scores."""
        runs = self.blocks(rows, _most_records(fitted, self.limits))
        return _with_scores(fitted, ((run, self.examples.take(run)) for run in runs))

    def blocks(
        self, rows: Indices, records: int = BATCH_RECORDS, characters: int = _BLOCK_CHARACTERS
    ) -> list[Indices]:
        """The rows, in runs of about a batch's size."""
        runs = blocks(self._sizes[rows], characters, min(records, BATCH_RECORDS))
        return [rows[run] for run in runs]


def labelled_pairs(
    source: Source, schema: Schema, text: Sequence[str] = ()
) -> Iterator[tuple[Batch, Batch]]:
    """All of `ExampleReader.pairs`, repeats included."""
    reader = ExampleReader(schema, source.options, text)
    yield from reader.pairs(source.batches())
    reader.finish(source.notify)


def scored_examples(fitted: FittedModel, source: Source) -> Iterator[tuple[Batch, Batch, Scored]]:
    """A source's labelled records in batches: as they were read, as examples, and their scores."""
    most = _most_records(fitted, source.options.limits)
    pairs = labelled_pairs(source, fitted.schema, source.options.columns.text)
    parts = (
        part
        for read, examples in pairs
        for part in zip(read.labelled().split(most), examples.split(most), strict=True)
    )
    return _with_scores(fitted, parts)


def _most_records(fitted: FittedModel, limits: Limits) -> int:
    return max(limits.scores_at_once // len(fitted.labels), 1)


def _with_scores(
    fitted: FittedModel, pairs: Iterable[tuple[Beside, Batch]]
) -> Iterator[tuple[Beside, Batch, Scored]]:
    return in_threads(lambda pair: (*pair, scored(fitted, pair[1])), pairs)
