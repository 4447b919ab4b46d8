"""An evaluation as one self-contained HTML page."""

from typing import Any

import numpy as np

from textnb.evaluation import Evaluation
from textnb.evaluation.figures import (
    CUTOFFS_NOTE,
    commonest_mistakes,
    cutoffs,
    heading,
    measures,
    verdicts,
)
from textnb.report.inspection import grids
from textnb.report.page.curves import curves, reliability
from textnb.report.page.evidence import telling_columns, worst_mistakes
from textnb.report.page.templates import template
from textnb.report.summaries import COLOURS

_MATRIX_LABELS = 24
_LISTED = 12  # features for each label, and categories for each column


def render(result: Evaluation, title: str) -> str:
    """The page for a result of `evaluate(keep=True)`."""
    return template("page.html").render(
        title=title,
        result=result,
        heading=heading(result),
        measures=measures(result),
        verdicts=verdicts(result),
        cutoffs=cutoffs(result),
        cutoffs_note=CUTOFFS_NOTE,
        matrix=_matrix(result),
        confusions=commonest_mistakes(result) if len(result.labels) > _MATRIX_LABELS else [],
        curves=curves(result),
        reliability=reliability(result),
        colours=COLOURS,
        mistakes=worst_mistakes(result),
        **_model_facts(result),
    )


def _matrix(result: Evaluation) -> dict[str, Any]:
    """Of many labels, only those in the most mistakes."""
    size, is_mistake = len(result.labels), result.is_mistake
    in_mistakes = np.append(result.truth[is_mistake], result.predicted[is_mistake])
    involved = np.bincount(in_mistakes, minlength=size)
    shown = np.sort(np.argsort(-involved, kind="stable")[:_MATRIX_LABELS])
    counts = result.confusion_among(shown)
    totals = np.bincount(result.truth[~result.is_unsure], minlength=size)[shown]
    return {
        "labels": [result.labels[place] for place in shown],
        "counts": counts.tolist(),
        "shares": (counts / result.support[shown].clip(1)[:, None]).tolist(),
        "unsure": (result.support[shown] - totals).tolist(),
        "elsewhere": (totals - counts.sum(axis=1)).tolist(),
    }


def _model_facts(result: Evaluation) -> dict[str, Any]:
    """Of the first model, where folds have one each."""
    if (model := next(filter(None, result.models), None)) is None:
        return {"features": {}, "columns": [], "grids": [], "names_column": False}
    facts, texts = model.inspect(_LISTED), model.schema.names("text")
    width = len(facts["columns"])
    columns = telling_columns(result, width) if len(texts) < width else []
    statistics = facts["statistics"]
    statistics = {name: statistics[name] for name, _ in columns if name in statistics}
    return {
        "features": {label: found for label, found in facts["top_features"].items() if found},
        "columns": columns,
        "grids": list(grids(statistics, facts["examples"])),
        "names_column": len(texts) > 1,
    }
