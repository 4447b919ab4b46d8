"""An evaluation's figures on the terminal."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from textnb.evaluation import Evaluation
from textnb.evaluation.figures import (
    CUTOFFS_NOTE,
    commonest_mistakes,
    confusion,
    cutoffs,
    heading,
    measures,
    per_label,
    verdicts,
)
from textnb.report.terminal import Screen, plain, table


def blocks(result: Evaluation, screen: Screen) -> Iterator[RenderableType]:
    yield plain(heading(result), "bold")
    yield _confusion(result, screen.width)
    yield _per_label(result)
    rows = [
        (name, plain(value, "bold"), plain(note, "dim")) for name, value, note in measures(result)
    ]
    yield table((), rows, "<><")
    if found := verdicts(result):
        yield _grid(found)
    yield Group(_grid(cutoffs(result)), Text(fill(CUTOFFS_NOTE, min(screen.width, 80)), "dim"))


def rows(result: Evaluation) -> dict[str, list[Any]]:
    """The measures of each label, as columns."""
    measures = list(result.per_label.values())
    return {"label": list(result.labels)} | {n: [m[n] for m in measures] for n in measures[0]}


def _grid(rows: list[list[str]]) -> RenderableType:
    return table(rows[0], rows[1:], "<".ljust(len(rows[0]), ">"))


def _confusion(result: Evaluation, width: int) -> RenderableType:
    """The matrix if it fits, under names or else numbers; failing that, its largest mistakes."""
    labels, corner = result.labels, "true \\ predicted"
    if len(labels) > width:
        return _mistakes(result)
    predictions, counts = confusion(result)
    digits = [len(f"{max(column):,}") for column in zip(*counts, strict=True)]
    numbers = [str(place) for place in range(1, len(labels) + 1)]
    numbered = [
        f"{n:>{len(numbers[-1])}} {label}" for n, label in zip(numbers, labels, strict=True)
    ]
    for names, headers in ((labels, predictions), (numbered, numbers + predictions[len(labels) :])):
        columns = sum(max(n, cell_len(h)) + 2 for n, h in zip(digits, headers, strict=True))
        if max(map(cell_len, (corner, *names))) + columns <= width:
            rows: list[list[str | Text]] = [
                [name, *(_cell(n, row == column) for column, n in enumerate(counts[row]))]
                for row, name in enumerate(names)
            ]
            matrix = table((corner, *headers), rows, "<" + ">" * len(headers))
            return Group(plain("Confusion matrix"), matrix)
    return _mistakes(result)


def _cell(count: int, is_right: bool) -> Text:
    return Text(f"{count:,}", "dim" if not count else "green" if is_right else "red")


def _mistakes(result: Evaluation) -> RenderableType:
    rows = commonest_mistakes(result)
    return Group(
        plain("Commonest mistakes (--predictions FILE lists them all)"),
        table(("true", "predicted", "examples"), rows, "<<>") if rows else plain("none"),
    )


def _per_label(result: Evaluation) -> RenderableType:
    rows, rest = per_label(result)
    grid = _grid(rows)
    return Group(grid, plain(f"{rest}; --format csv lists all", "dim")) if rest else grid
