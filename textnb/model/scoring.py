"""Scoring a stream of batches on threads."""

from collections.abc import Iterable, Iterator

from textnb.model.predictions import Predictions
from textnb.model.records import Records
from textnb.model.state import State
from textnb.parallel import in_threads
from textnb.sources.records import Batch


def predicted(state: State, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Predictions]]:
    def score(item: tuple[Batch, Records]) -> tuple[Batch, Predictions]:
        batch, records = item
        return batch, Predictions(state, records, batch.sources, state.scores(records))

    return in_threads(score, state.schema.read(batches))
