"""What a model holds, in terms that people can read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from textnb.arrays import Floats, Keys, run_places
from textnb.bayes.counts import Counts
from textnb.bayes.features import CLEAR, kinds_of
from textnb.bayes.tally import labels_of
from textnb.features.lexicon import Namer
from textnb.model.state import State
from textnb.model.storage import FORMAT_VERSION

_FIGURES = ("count", "count_elsewhere", "log_ratio", "strength")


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
    tally, ngrams = column.tally, state.schema.vectorizers[name].ngrams
    totals = tally.totals[0] + 1
    leaders = _Leaders(top, np.log(totals / (totals.sum() - totals)))
    vocabulary, frequencies = [], []
    for span in tally.spans():
        cells, counts = tally.cells[span], tally.counts[span]
        phrases = np.flatnonzero(kinds_of(cells) < ngrams)
        part = replace(tally, cells=cells[phrases], counts=counts[phrases])
        keys, everywhere, widths = part.by_feature()
        leaders.offer(part.cells, part.counts.astype(np.float64), everywhere.repeat(widths))
        vocabulary.append(keys)
        frequencies.append(everywhere)
    namer = Namer(state.words, np.concatenate(vocabulary), np.concatenate(frequencies))
    names, labels = namer.names(leaders.cells & ~CLEAR), labels_of(leaders.cells).tolist()
    for feature, label, figures in zip(names, labels, leaders.figures.T.tolist(), strict=True):
        if feature:
            named = dict(zip(_FIGURES, figures, strict=True))
            yield label, {"feature": feature, "column": name, **named}


class _Leaders:
    """Each label's strongest cells so far, with a row of `figures` for each of `_FIGURES`."""

    def __init__(self, top: int, usual_ratios: Floats) -> None:
        self._top, self._usual_ratios = top, usual_ratios
        self._to_beat = np.full(len(usual_ratios), -np.inf)  # by label
        self.cells, self.figures = np.empty(0, np.uint64), np.empty((len(_FIGURES), 0))

    def offer(self, cells: Keys, inside: Floats, everywhere: Floats) -> None:
        labels, outside = labels_of(cells), everywhere - inside
        ratios = np.log((inside + 1) / (outside + 1)) - self._usual_ratios[labels]
        strengths = _strengths(ratios, np.sqrt(1 / (inside + 1) + 1 / (outside + 1)))
        strong = np.flatnonzero((ratios > 0) & (strengths > self._to_beat[labels]))
        figures = [figure[strong] for figure in (inside, outside, ratios, strengths)]
        self._keep_best(np.append(self.cells, cells[strong]), np.hstack([self.figures, figures]))

    def _keep_best(self, cells: Keys, figures: Floats) -> None:
        strengths = figures[-1]
        order = np.lexsort((-strengths, labels_of(cells)))
        labels = labels_of(cells[order])
        ranks = run_places(labels)
        is_last = ranks == self._top - 1
        self._to_beat[labels[is_last]] = strengths[order[is_last]]
        kept = order[ranks < self._top]
        self.cells, self.figures = cells[kept], figures[:, kept]


def _strengths(ratios: Floats, errors: Floats) -> Floats:
    """Two standard errors below the log ratio, so that a lucky rare word doesn't lead.

    A shortfall is counted in standard errors, or common neutral words would fall least short.
    """
    bounds = ratios - 2 * errors
    return np.where(bounds > 0, bounds, bounds / errors)
