"""One record's score, taken apart by the code that scores."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Counts
from textnb.bayes.engine import posterior
from textnb.features.locating import Located, locate
from textnb.model.records import Records
from textnb.model.state import State


@dataclass(frozen=True)
class Part:
    """One piece of evidence, in log-odds for the prediction against its rival."""

    column: str
    kind: str  # "words", "fragment", "opening", "closing", or "value" for a table's cell
    feature: str
    evidence: float


@dataclass(frozen=True)
class Explanation:
    """`base` and the parts' evidence add up to `score`."""

    source: str
    prediction: str
    rival: str  # the next likeliest label
    probabilities: dict[str, float]
    score: float  # the log-odds of the prediction against its rival
    base: float  # the prior and bias, and under Bernoulli the absent features
    parts: list[Part]  # strongest first
    # Each text column cut into pieces, with the evidence that falls on each.
    highlights: dict[str, list[tuple[str, float]]]


def explain(state: State, record: Records, source: str) -> Explanation:
    engine, weights, table = state.engine, state.weights, state.schema.table(record)
    scores = engine.scores(table, weights)[0]
    best, rival = np.argsort(-scores, kind="stable")[:2]

    def margin(by_label: Floats) -> Any:
        with np.errstate(invalid="ignore"):  # what rules out both labels favours neither
            return np.nan_to_num(
                by_label[..., best] - by_label[..., rival], False, 0, np.inf, -np.inf
            )

    base = margin(engine.log_prior() + (weights.bias if weights else 0))
    parts, highlights = [], {}
    for name, column in engine.columns.items():
        data, trust = table[name], weights and weights.columns[name]
        if isinstance(column, Counts):
            by_feature, rest = column.itemize(data, trust)
            evidence = dict(zip(data.keys.tolist(), margin(by_feature).tolist(), strict=True))
            located = locate(state.schema.vectorizers[name], record.columns[name][0])
            parts += _text_parts(name, located, evidence)
            highlights[name] = _highlighted(located, evidence)
            base += margin(rest)
        else:
            by_label = column.weigh(data, trust) if trust else column.log_likelihood(data)
            parts.append(Part(name, "value", _shown(data[0]), float(margin(by_label[0]))))
    return Explanation(
        source,
        engine.labels[best],
        engine.labels[rival],
        dict(zip(engine.labels, posterior(scores).tolist(), strict=True)),
        float(margin(scores)),
        float(base),
        sorted(parts, key=lambda part: -abs(part.evidence)),
        highlights,
    )


def _text_parts(column: str, located: Located, evidence: dict[int, float]) -> list[Part]:
    features = {found.key: found for found in located.occurrences if evidence[found.key]}
    return [Part(column, found.kind, found.name, evidence[key]) for key, found in features.items()]


def _highlighted(located: Located, evidence: dict[int, float]) -> list[tuple[str, float]]:
    """Each feature's evidence is shared evenly among its occurrences and their tokens."""
    repeats = Counter(found.key for found in located.occurrences)
    by_token = [0.0] * len(located.spans)
    for found in located.occurrences:
        for token in found.tokens:
            by_token[token] += evidence[found.key] / repeats[found.key] / len(found.tokens)
    pieces, done = [], 0
    for (start, end), share in zip(located.spans, by_token, strict=True):
        pieces += [(located.text[done:start], 0.0), (located.text[start:end], share)]
        done = end
    return [piece for piece in (*pieces, (located.text[done:], 0.0)) if any(piece)]


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return ", ".join("" if np.isnan(value) else f"{value:.10g}" for value in np.atleast_1d(cell))
