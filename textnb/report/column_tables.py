"""What a model knows of a table's columns: frequencies and likelihoods, means and deviations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Group, RenderableType

from textnb.arrays import Floats
from textnb.bayes.categorical import Categorical
from textnb.bayes.engine import Engine
from textnb.bayes.gaussian import Gaussian
from textnb.report.summaries import number
from textnb.report.terminal import plain, table

_SHOWN_LABELS = 6


def statistics(engine: Engine, top: int) -> dict[str, dict[str, Any]]:
    """By column, for JSON. A column of categories gives its `top` commonest."""

    def by_label(values: Floats) -> dict[str, float]:
        return dict(zip(engine.labels, values.tolist(), strict=True))

    found: dict[str, dict[str, Any]] = {}
    for name, column in engine.columns.items():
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


def blocks(
    columns: dict[str, dict[str, Any]], examples: dict[str, float]
) -> Iterator[RenderableType]:
    labels = sorted(sorted(examples, key=lambda label: -examples[label])[:_SHOWN_LABELS])
    alignments = "<" + ">" * len(labels)
    if curves := {name: found for name, found in columns.items() if "mean" in found}:
        rows = [
            [name, *(f"{found['mean'][x]:,.6g} ± {found['deviation'][x]:,.6g}" for x in labels)]
            for name, found in curves.items()
        ]
        yield table(["mean ± deviation", *labels], rows, alignments)
    for name, found in columns.items():
        if found.get("frequencies"):
            likelihoods = found["likelihoods"]
            rows = [
                [value, *(f"{number(counts[x])} ({likelihoods[value][x]:.3f})" for x in labels)]
                for value, counts in found["frequencies"].items()
            ]
            grid = table([f"{name}: frequency (likelihood)", *labels], rows, alignments)
            rest = found["categories"] - len(rows)
            yield (
                Group(grid, plain(f"and {rest:,} rarer; --top shows more", "dim")) if rest else grid
            )
    if columns and len(labels) < len(examples):
        yield plain("Those are the commonest labels; --format json has all.", "dim")
