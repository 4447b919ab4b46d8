"""Scoring a stream of batches on threads."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from textnb.bayes.features import MAX_RECORDS
from textnb.model.predictions import Predictions
from textnb.model.records import Records
from textnb.model.state import State
from textnb.parallel import in_threads
from textnb.sources.records import Batch

Group = list[tuple[Batch, Records]]

# Looking a batch up in a model too large for the cache reads much of the model, however many
# features are asked for. So such a model takes batches two at a time.
_COUNTS_PER_BATCH, _MOST_BATCHES = 4_000_000, 2


def predicted(state: State, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Predictions]]:
    def score(group: Group) -> list[tuple[Batch, Predictions]]:
        parts = [records for _, records in group]
        scores = state.scores(Records.joined(parts) if len(parts) > 1 else parts[0])
        return [
            (batch, Predictions(state, records, batch.sources, scores[end - len(batch) : end]))
            for (batch, records), end in zip(group, accumulate(map(len, parts)), strict=True)
        ]

    size = min(state.engine.load // _COUNTS_PER_BATCH + 1, _MOST_BATCHES)
    return chain.from_iterable(in_threads(score, _grouped(state.schema.read(batches), size)))


def _grouped(items: Iterable[tuple[Batch, Records]], size: int) -> Iterator[Group]:
    group: Group = []
    for item in items:
        if group and sum(len(batch) for batch, _ in (*group, item)) > MAX_RECORDS:
            yield group
            group = []
        group.append(item)
        if len(group) == size:
            yield group
            group = []
    if group:
        yield group
