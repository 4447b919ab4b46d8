"""What a model holds, in terms that people can read.

A feature's strength for a label is the lower confidence bound of its log odds ratio, with a and b
its counts inside and outside the label, and A and B those of all words:

    log((a + 1) / (b + 1)) - log(A / B) - 2 * sqrt(1 / (a + 1) + 1 / (b + 1))
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from textnb.arrays import Floats, Keys, run_places
from textnb.bayes.categorical import Categorical
from textnb.bayes.count_table import labels_of
from textnb.bayes.counts import Counts
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel
from textnb.bayes.sparse import CLEAR, kinds_of
from textnb.bayes.tags import EVERY
from textnb.model.encoding import encode, format_of
from textnb.model.fitted import FittedModel
from textnb.model.inspect_pool import describe_pool
from textnb.model.pooled import real_examples
from textnb.model.tags.fitted import TagModel
from textnb.text.vocabulary import Namer

_FIGURES = ("count", "count_elsewhere", "log_ratio", "strength")


def describe(fitted: FittedModel, top: int) -> dict[str, Any]:
    """A summary that JSON can hold."""
    if languages := fitted.languages:
        code = languages.chosen or languages.host
        facts = describe(languages.model(fitted, code), top)
        rates = {code: table.tolist() for code, table in sorted(languages.error_rates.items())}
        several = {"language": code, "languages": languages.codes, "left_out_error_rates": rates}
        return facts | {"format_version": 2} | several
    joint, schema = fitted.joint, fitted.schema
    counts = [int(n) if n.is_integer() else n for n in real_examples(fitted).round(9).tolist()]
    facts = {
        "format_version": format_of(encode(fitted, None)),
        "labels": list(joint.labels),
        "examples": dict(zip(joint.labels, counts, strict=True)),
        "features": sum(column.size for column in joint.columns.values()),
        "left_out_accuracy": fitted.accuracy,
        "settings": dict(vars(schema.settings)),
        "label_column": schema.layout.label,
        "columns": dict(schema.layout.columns),
        "is_mail": schema.preset.is_mail,
        "verdicts": fitted.cutoffs.summary() if fitted.cutoffs else None,
        "is_pruned": not fitted.can_forget,
        "is_trimmed": fitted.is_trimmed,
        "top_features": _top_features(fitted, top) if top else {},
        "statistics": _statistics(joint, top),
        **describe_pool(fitted, top),
    }
    return _of_tags(fitted, facts) if isinstance(fitted, TagModel) else facts


def _of_tags(fitted: TagModel, facts: dict[str, Any]) -> dict[str, Any]:
    """With the count of all examples as `records`, and not as a label."""

    def of_tags(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: of_tags(inner) for key, inner in value.items() if key != EVERY}

    return facts | {
        **{name: of_tags(facts[name]) for name in ("examples", "top_features")},
        "statistics": {name: of_tags(found) for name, found in facts["statistics"].items()},
        "labels": list(fitted.labels),
        "records": facts["examples"][EVERY],
        "cutoff": fitted.tag_weights.cutoff,
        "left_out_micro_f1": fitted.micro_f1,
        "left_out_precision_at_1": fitted.precision_at_1,
    }


def _statistics(joint: JointModel, top: int) -> dict[str, dict[str, Any]]:
    """By column, for JSON. A column of categories gives its `top` commonest."""

    def by_label(values: Floats) -> dict[str, float]:
        return dict(zip(joint.labels, values.tolist(), strict=True))

    found: dict[str, dict[str, Any]] = {}
    for name, column in joint.columns.items():
        if isinstance(column, Gaussian):
            means, variances = (values[:, 0] for values in column.curves())
            found[name] = {"mean": by_label(means), "deviation": by_label(np.sqrt(variances))}
        elif isinstance(column, Categorical):
            commonest = np.argsort(-np.bincount(column.bins, column.counts), kind="stable")[:top]
            names = [column.categories[place] for place in sorted(commonest)]
            counts, likelihoods = column.frequencies(names), np.exp(column.log_likelihood(names))
            found[name] = {
                "categories": column.size,
                "frequencies": dict(zip(names, map(by_label, counts), strict=True)),
                "likelihoods": dict(zip(names, map(by_label, likelihoods), strict=True)),
            }
    return found


def _top_features(fitted: FittedModel, top: int) -> dict[str, list[dict[str, Any]]]:
    """For each label, the words and phrases that most surely point to it."""
    found: dict[str, list[dict[str, Any]]] = {label: [] for label in fitted.joint.labels}
    for name, column in fitted.joint.columns.items():
        if isinstance(column, Counts):
            for label, feature in _candidates(fitted, name, column, top):
                found[fitted.joint.labels[label]].append(feature)
    return {label: sorted(found[label], key=lambda f: -f["strength"])[:top] for label in found}


def _candidates(
    fitted: FittedModel, name: str, column: Counts, top: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    count_table, ngrams = column.count_table, fitted.schema.vectorizers[name].ngrams
    totals = count_table.totals[0] + 1
    has_tags = isinstance(fitted, TagModel)  # so the first label counts all examples
    others = totals[0] + 1 - totals if has_tags else totals.sum() - totals
    best = _TopCells(top, np.log(totals / others))
    vocabulary, frequencies = [], []
    for span in count_table.spans():
        cells, counts = count_table.cells[span], count_table.counts[span]
        phrases = np.flatnonzero(kinds_of(cells) < ngrams)
        part = replace(count_table, cells=cells[phrases], counts=counts[phrases])
        keys, everywhere, widths = part.by_feature()
        if has_tags:
            everywhere = part.counts[widths.cumsum() - widths].astype(np.float64)
        best.offer(part.cells, part.counts.astype(np.float64), everywhere.repeat(widths))
        vocabulary.append(keys)
        frequencies.append(everywhere)
    namer = Namer(fitted.words, np.concatenate(vocabulary), np.concatenate(frequencies))
    names, labels = namer.names(best.cells & ~CLEAR), labels_of(best.cells).tolist()
    for feature, label, figures in zip(names, labels, best.figures.T.tolist(), strict=True):
        if feature:
            named = dict(zip(_FIGURES, figures, strict=True))
            yield label, {"feature": feature, "column": name, **named}


class _TopCells:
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
