"""Finding labels that look wrong, by scoring each example as if it had never been learned."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from textnb.arrays import Indices
from textnb.bayes.engine import positions_in, posterior
from textnb.errors import OptionError
from textnb.evaluation.dataset import Dataset, as_table
from textnb.model.explanation import Explainer, Explanation
from textnb.model.ledger import Ledger
from textnb.model.options import course_for, split_options
from textnb.model.reservoir import own_share
from textnb.model.state import State, taught
from textnb.parallel import in_threads
from textnb.sources.records import Batch

_EVIDENCE = 5
_CANDIDATES = 40  # the strongest parts, of which some speak against and some are mere fragments
_NAMED_REPEATS = 3
# Left out, each feature of each record has its own count for each label, so blocks are small.
_BLOCK_CHARACTERS = 1_000_000  # times labels


@dataclass(frozen=True)
class Suspect:
    source: str
    given_label: str
    suggested_label: str
    confidence: float  # in the suggested label
    log_odds: float  # of the suggested label against the given one
    evidence: list[str]  # the features that speak most for that
    conflicts: list[str]  # `LABEL at SOURCE` for some of its repeats that have another label


@dataclass(frozen=True)
class Audit:
    examples: int
    suspects: list[Suspect]  # most suspect first
    conflicts: list[dict[str, str]]  # for each text that has several labels, label by source
    originals: Batch = field(repr=False)  # the suspects' records, as a table in the same order


def audit(data: Any, labels: Iterable[Any] | None = None, **options: Any) -> Audit:
    """The examples that a model of all the others labels differently.

    `data` and the options are those of `textnb.train`.
    """
    settings, rest = split_options(options)
    if settings.method == "nbsvm":
        raise OptionError("audit leaves examples out of counts, which nbsvm can't; drop --method")
    course = course_for(data, labels, rest)
    dataset = Dataset.of(course, course.schema(settings))
    everything = np.arange(len(dataset))
    lesson = dataset.lesson(everything)
    state, conflicts = taught(dataset.schema, lesson), _conflicts(dataset)
    blocks = dataset.blocks(everything, characters=_BLOCK_CHARACTERS // len(state.engine.labels))
    inspect = partial(_suspects, dataset, state, lesson.ledger, conflicts)
    found = [suspect for block in in_threads(inspect, blocks) for suspect in block]
    found.sort(key=lambda item: -item[1].log_odds)
    return Audit(
        len(dataset),
        [suspect for _, suspect in found],
        list(conflicts.values()),
        as_table(dataset.originals, np.array([row for row, _ in found], np.intp)),
    )


def _conflicts(dataset: Dataset) -> dict[int, dict[str, str]]:
    """Label by source, for each group of repeats whose labels differ."""
    groups, examples = dataset.groups, dataset.examples
    repeats: dict[int, dict[str, str]] = {}
    for row in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
        repeats.setdefault(int(groups[row]), {})[examples.sources[row]] = examples.labels[row]
    return {group: labels for group, labels in repeats.items() if len(set(labels.values())) > 1}


def _suspects(
    dataset: Dataset,
    state: State,
    ledger: Ledger,
    conflicts: dict[int, dict[str, str]],
    rows: Indices,
) -> list[tuple[int, Suspect]]:
    """Those among the rows, each beside its row."""
    examples, labels = dataset.examples.take(rows), state.engine.labels
    given = positions_in(labels, examples.labels)
    own = own_share(dataset.schema, ledger.copies(dataset.digests[rows], labels), given)
    scores = state.scores(examples.records, own)
    # A label that only a repeated mail had was never learned, and so is impossible.
    margins = scores.max(axis=1) - np.where(given < 0, -np.inf, scores[np.arange(len(rows)), given])

    places = np.flatnonzero(margins > 0)
    doubted = examples.take(places)
    explainer = Explainer(state, _CANDIDATES, highlights=False)
    explanations = explainer.explain(doubted.records, doubted.sources, doubted.labels, own[places])

    def suspect(place: int) -> Suspect:
        label, repeats = examples.labels[place], conflicts.get(int(dataset.groups[rows[place]]), {})
        others = (f"{other} at {source}" for source, other in repeats.items() if other != label)
        return Suspect(
            examples.sources[place],
            label,
            labels[scores[place].argmax()],
            float(posterior(scores[place]).max()),
            float(margins[place]),
            _evidence(state, next(explanations)),
            list(islice(others, _NAMED_REPEATS)),
        )

    return [(int(rows[place]), suspect(place)) for place in places.tolist()]


def _evidence(state: State, explanation: Explanation) -> list[str]:
    is_one_text = list(state.schema.layout.columns.values()) == ["text"]
    names = (
        part.feature if is_one_text else f"{part.column}={part.feature}"
        for part in explanation.parts[:_CANDIDATES]
        if part.evidence > 0 and part.kind in ("words", "value")
    )
    return list(dict.fromkeys(names))[:_EVIDENCE]
