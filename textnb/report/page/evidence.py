"""What the tested models relied on: in general, and in their worst mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from textnb.arrays import Indices
from textnb.evaluation import Evaluation
from textnb.model.evidence import Segments, Term, for_reading, shaded, terms
from textnb.model.explain import Explanation

_MISTAKES = 20
_LISTED_WORDS = 8
_LISTED_COLUMNS = 30
_SAMPLED_ROWS = 200
_SAMPLED_CELLS = 4000  # so that a wide table, which is slow to explain, gives fewer rows


@dataclass(frozen=True)
class Mistake:
    truth: str
    explanation: Explanation
    texts: dict[str, Segments]
    other_texts: dict[str, Segments]  # a mail's technical fields
    terms: list[Term]  # their evidence adds up to the score


def worst_mistakes(result: Evaluation) -> list[Mistake]:
    """The most confident first, but last those whose label the model lacked. Repeats are one."""
    wrong = np.flatnonzero(result.is_mistake)
    # Log-odds are in the order of the confidences, even where those all round to 1.
    odds, is_unknown = result.answers.log_odds[wrong, 0], ~result.answers.is_learnable[wrong]
    rows = _distinct(result, wrong[np.lexsort((-odds, is_unknown))])
    return list(islice(chain.from_iterable(_mistake(result, row) for row in rows), _MISTAKES))


def telling_columns(result: Evaluation, width: int) -> list[tuple[str, float]]:
    """The strongest of `width` columns, but for text, by the median size of their evidence."""
    rows = np.clip(_SAMPLED_CELLS // width, 10, _SAMPLED_ROWS)
    sizes: dict[str, list[float]] = {}
    sample = np.random.RandomState(0).permutation(result.examples)[:rows]
    for explanation in _explained(result, sample):
        for part in explanation.parts:
            if part.kind == "value":
                sizes.setdefault(part.column, []).append(abs(part.evidence))
    medians = [(name, float(np.median(found))) for name, found in sizes.items()]
    return sorted(medians, key=lambda item: -item[1])[:_LISTED_COLUMNS]


def _distinct(result: Evaluation, rows: Indices) -> Iterator[int]:
    assert result.records is not None
    seen = set()
    for row in rows.tolist():
        key = (result.truth[row], *(str(cells[row]) for cells in result.records.columns.values()))
        if key not in seen:
            seen.add(key)
            yield row


def _explained(
    result: Evaluation, rows: Indices, rival: str | None = None
) -> Iterator[Explanation]:
    """Each by the model that scored it, if there was one; model by model."""
    assert result.records is not None and result.scored_by is not None
    for number, model in enumerate(result.models):
        if model and len(own := rows[result.scored_by[rows] == number]):
            rivals = None if rival is None else [rival] * len(own)
            explainer = for_reading(model.fitted, bayes_rule=False)
            yield from explainer.explain(result.records.take(own), rivals)


def _mistake(result: Evaluation, row: int) -> Iterator[Mistake]:
    truth = result.labels[result.truth[row]]
    model = next(filter(None, result.models), None)
    for explanation in _explained(result, np.array([row]), truth):
        texts = shaded(explanation)
        shown = {
            n: texts.pop(n)
            for n in (model.schema.preset.visible(list(texts)) if model else ())
            if n in texts
        }
        yield Mistake(truth, explanation, shown, texts, _terms(explanation))


def _terms(explanation: Explanation) -> list[Term]:
    """As many as it takes to list a row's cells, and a few words."""
    cells = sum(part.kind == "value" for part in explanation.words)
    return terms(explanation, min(cells, _LISTED_COLUMNS) + _LISTED_WORDS)
