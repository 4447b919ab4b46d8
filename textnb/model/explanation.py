"""One record's score, taken apart by the code that scores."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from textnb.arrays import Floats, Indices, ranges
from textnb.bayes.counts import Counts
from textnb.bayes.engine import posterior
from textnb.bayes.features import Features, kinds_of
from textnb.bayes.tally import labels_of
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


def explain(
    state: State,
    record: Records,
    source: str,
    own: Floats | None = None,
    rival: str | None = None,
    most: int | None = None,
) -> Explanation:
    """`own` is the record's share to leave out of the counts, and `rival` a label to argue against
    unless it is the prediction. With `most`, only so many parts are given, and no highlights."""
    engine, weights, table = state.engine, state.weights, state.schema.table(record)
    scores = engine.scores(table, weights, own)[0]
    best, second = np.argsort(-scores, kind="stable")[:2]
    if rival in engine.labels and rival != engine.labels[best]:
        second = engine.labels.index(rival)

    def margin(by_label: Floats) -> Any:
        with np.errstate(invalid="ignore"):  # what rules out both labels favours neither
            gaps = by_label[..., best] - by_label[..., second]
        return np.where(np.isnan(gaps), 0.0, gaps)

    base = margin(engine.log_prior() + (weights.bias if weights else 0))
    parts, highlights = [], {}
    for name, column in engine.columns.items():
        data, trust = table[name], weights.columns[name] if weights else None
        if isinstance(column, Counts):
            counts = column if own is None else _without(column, data, own[0])
            by_feature, rest = counts.itemize(data, trust)
            located = locate(state.schema.vectorizers[name], cast(str, record.columns[name][0]))
            features = data.keys.searchsorted(located.keys)
            parts += _text_parts(name, located, features, margin(by_feature), most)
            if most is None:
                highlights[name] = _highlighted(located, features, margin(by_feature))
            base = base + margin(rest)
        else:
            by_label = column.weigh(data, trust, own) if trust else column.log_likelihood(data, own)
            parts.append(Part(name, "value", _shown(data[0]), float(margin(by_label[0]))))
    return Explanation(
        source,
        engine.labels[best],
        engine.labels[second],
        dict(zip(engine.labels, posterior(scores).tolist(), strict=True)),
        float(margin(scores)),
        float(base),
        sorted(parts, key=lambda part: -abs(part.evidence))[:most],
        highlights,
    )


def _without(column: Counts, record: Features, own: Floats) -> Counts:
    """The counts of the record's own features, less its share."""
    tally, totals = column.tally, column.tally.totals.copy()
    positions, owners = tally.find(record.keys)
    cells, labels = tally.cells[positions], labels_of(tally.cells[positions])
    share = np.minimum(own[labels] * record.matrix.data[owners], tally.counts[positions])
    np.subtract.at(totals, (kinds_of(cells), labels), share)
    rest = replace(tally, cells=cells, counts=tally.counts[positions] - share, totals=totals)
    return replace(column, tally=rest, records=column.records - own)


def _text_parts(
    column: str, located: Located, features: Indices, evidence: Floats, most: int | None
) -> list[Part]:
    occurrences = np.unique(features, return_index=True)[1]
    strongest = np.argsort(-np.abs(evidence), kind="stable")[:most]
    return [
        Part(column, *located.describe(occurrences[feature]), float(evidence[feature]))
        for feature in strongest[evidence[strongest] != 0]
    ]


def _highlighted(located: Located, features: Indices, evidence: Floats) -> list[tuple[str, float]]:
    """Each feature's evidence is shared evenly among its occurrences and their tokens."""
    (text, spans), (firsts, stops) = located.shown(), located.token_ranges()
    shares = (evidence / np.bincount(features))[features] / (stops - firsts)
    tokens, occurrences = ranges(firsts, stops - firsts)
    by_token = np.bincount(tokens, shares[occurrences], len(spans)).tolist()
    pieces, done = [], 0
    for (start, end), share in zip(spans, by_token, strict=True):
        pieces += [(text[done:start], 0.0), (text[start:end], share)]
        done = end
    return [piece for piece in (*pieces, (text[done:], 0.0)) if any(piece)]


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return ", ".join("" if np.isnan(value) else f"{value:.10g}" for value in np.atleast_1d(cell))
