"""What a model holds, in terms that people can read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.counts import Counts
from textnb.bayes.features import kinds_of
from textnb.bayes.tally import labels_of
from textnb.features.lexicon import Namer
from textnb.model.state import State
from textnb.model.storage import FORMAT_VERSION


def describe(state: State, top: int) -> dict[str, Any]:
    """A summary that JSON can hold."""
    engine, schema = state.engine, state.schema
    counts = [int(n) if n.is_integer() else n for n in engine.examples.tolist()]
    return {
        "format_version": FORMAT_VERSION,
        "labels": list(engine.labels),
        "examples": dict(zip(engine.labels, counts, strict=True)),
        "features": sum(column.size for column in engine.columns.values()),
        "left_out_accuracy": state.accuracy,
        "settings": dict(vars(schema.settings)),
        "label_column": schema.layout.label,
        "columns": dict(schema.layout.columns),
        "is_mail": schema.is_mail,
        "verdicts": state.judge.summary() if state.judge else None,
        "is_pruned": state.history is None,
        "is_trimmed": state.is_trimmed,
        "top_features": _most_telling(state, top) if top else {},
    }


def _most_telling(state: State, top: int) -> dict[str, list[dict[str, Any]]]:
    """For each label, the words and phrases that most surely point to it."""
    found: dict[str, list[dict[str, Any]]] = {label: [] for label in state.engine.labels}
    for name, column in state.engine.columns.items():
        if isinstance(column, Counts):
            for label, feature in _candidates(state, name, column, top):
                found[state.engine.labels[label]].append(feature)
    return {label: sorted(found[label], key=lambda f: -f["strength"])[:top] for label in found}


def _candidates(
    state: State, name: str, column: Counts, top: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    tally = column.tally
    keys, frequencies, spans = tally.by_feature()
    features, labels = np.arange(len(keys)).repeat(spans), labels_of(tally.cells)
    inside = tally.counts.astype(np.float64)
    outside = frequencies[features] - inside
    totals = tally.totals[0] + 1
    ratios = np.log((inside + 1) / (outside + 1)) - np.log(totals / (totals.sum() - totals))[labels]
    # Two standard errors below the log ratio, so that a lucky rare word doesn't lead.
    strengths = ratios - 2 * np.sqrt(1 / (inside + 1) + 1 / (outside + 1))
    is_eligible = (ratios > 0) & (kinds_of(tally.cells) < state.schema.vectorizers[name].ngrams)
    cells = _leaders(is_eligible.nonzero()[0], strengths, labels, top)
    names = Namer(state.words, keys, frequencies).names(keys[features[cells]])
    for cell, feature in zip(cells.tolist(), names, strict=True):
        if feature:
            yield (
                int(labels[cell]),
                {
                    "feature": feature,
                    "column": name,
                    "count": float(inside[cell]),
                    "count_elsewhere": float(outside[cell]),
                    "log_ratio": float(ratios[cell]),
                    "strength": float(strengths[cell]),
                },
            )


def _leaders(cells: Indices, strengths: Floats, labels: Indices, top: int) -> Indices:
    """Each label's strongest cells."""
    cells = cells[labels[cells].astype(np.uint16).argsort(kind="stable")]
    by_label = np.split(cells, np.diff(labels[cells]).nonzero()[0] + 1)
    return np.concatenate(
        [
            own[(-strengths[own]).argpartition(top)[:top]] if len(own) > top else own
            for own in by_label
        ]
    )
