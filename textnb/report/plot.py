"""A picture of a model's decision regions over two columns of numbers, with examples on top."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D

from textnb.arrays import Floats, Indices
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.cells import NumberCells
from textnb.errors import Notify, TextnbError
from textnb.inputs.source import Source
from textnb.model.model import Model
from textnb.output.escaping import printable
from textnb.report.summaries import COLOURS, counted

_MARKERS = "o^sDvPX"  # one fewer than the colours, so that no two labels share both
_MOST_LABELS = 24  # what a legend can hold
_DRAWN_POINTS = 3000  # of a panel; more would hide the regions
_DRAWN_OF_EACH_LABEL = 10  # at least, so that sampling hides no rare label
_GRID = 300  # steps along an axis
_COARSEST_GRID = 40
_PAIRS = 2e8  # of a grid point and an example, where each is a possible neighbour
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)
_STYLE = {
    "text.parse_math": False,  # a label such as $5-$10 is no formula
    "svg.fonttype": "none",
    "svg.hashsalt": "textnb",  # the same picture gives the same bytes
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 10),
    "axes.titlesize": 11,
}


def picture(
    model: Model, panels: Mapping[str, Batch], names: Sequence[str], format: str, notify: Notify
) -> bytes:
    """A PNG or SVG with the panels side by side. `names` are the columns across and up."""
    fonts = ["DejaVu Sans", *sorted({*_WIDE_FONTS} & {*get_font_names()}), "sans-serif"]
    buffer = io.BytesIO()
    with (
        matplotlib.style.context(["default", _STYLE, {"font.family": fonts}]),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        drawing = figure(model, panels, names, notify)
        drawing.savefig(buffer, format=format, dpi=150, metadata={"Date": None})
    if format == "png" and any("missing from font" in str(found.message) for found in caught):
        notify("the installed fonts lack some characters of the labels; an .svg file keeps them")
    return buffer.getvalue()


def figure(
    model: Model, panels: Mapping[str, Batch], names: Sequence[str], notify: Notify
) -> Figure:
    labels = sorted({*model.labels}.union(*(part.labels for part in panels.values())))
    if len(labels) > _MOST_LABELS:
        raise TextnbError(
            f"a plot can tell {_MOST_LABELS} labels apart, and there are {len(labels):,}; "
            "check --label, or merge or drop some with --map"
        )
    points = np.concatenate([_points(examples, names) for examples in panels.values()])
    across, up = (_steps(values, model) for values in _complete(points, names, notify).T)
    margins = _margins(model, names, across, up)
    drawing = Figure((1.6 + 5.2 * len(panels), 5.2), layout="constrained")
    grid = drawing.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, examples) in zip(grid, panels.items(), strict=True):
        for place, margin in zip(positions_in(labels, model.labels), margins, strict=True):
            if margin.max() > 0:
                colour = [_look(place)["color"]]
                axes.contourf(across, up, margin, [0, np.inf], colors=colour, alpha=0.22)
                axes.contour(across, up, margin, [0], colors="0.35", linewidths=0.6)
        shuffled = np.random.RandomState(0).permutation(len(examples))
        _scatter(axes, _points(examples, names), positions_in(labels, examples.labels), shuffled)
        axes.set_title(f"{title}: {_accuracy(model, examples, shuffled[:_DRAWN_POINTS])}")
        axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]], xlabel=_shortened(names[0], 60))
    grid[0].set_ylabel(_shortened(names[1], 60))
    _add_legend(drawing, labels, model.schema.layout.label or "")
    return drawing


def _points(examples: Batch, names: Sequence[str]) -> Floats:
    return np.column_stack([examples.floats(name) for name in names])


def _complete(points: Floats, names: Sequence[str], notify: Notify) -> Floats:
    is_complete = np.isfinite(points).all(axis=1)
    if not is_complete.any():
        raise TextnbError(f"no row has both {names[0]} and {names[1]}; choose other --columns")
    if blank := int((~is_complete).sum()):
        notify(f"not drawn, for a blank {names[0]} or {names[1]}: {counted(blank, 'row')}")
    complete: Floats = points[is_complete]
    return complete


def _steps(values: Floats, model: Model) -> Floats:
    """Along one axis, reaching a little past the data."""
    low, high, count = values.min(), values.max(), _GRID
    if model.schema.settings.radius:
        examples = sum(model.inspect(top=0)["examples"].values())
        count = int(np.clip((_PAIRS / examples) ** 0.5, _COARSEST_GRID, _GRID))
    padding = 0.05 * (high - low or abs(high) or 1)
    steps: Floats = np.linspace(low - padding, high + padding, count)
    return steps


def _margins(model: Model, names: Sequence[str], across: Floats, up: Floats) -> Floats:
    """[label, up, across] log-odds against the best other label: above 0 where it is predicted."""
    cells = (NumberCells(values.ravel()) for values in np.meshgrid(across, up))
    scores = _scores(model, Batch.of(dict(zip(names, cells, strict=True)))).clip(-1e300)
    second, best = np.sort(scores)[:, -2:].T[..., None]
    is_best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    # Never 0, so that a tie goes to the label that `classify` gives.
    gaps = np.where(is_best, best - second, best - scores).clip(1e-9, 1e3)
    margins: Floats = np.where(is_best, gaps, -gaps)
    return margins.T.reshape(-1, len(up), len(across))


def _scores(model: Model, points: Batch) -> Floats:
    return np.concatenate([found.scores for found in model.predict(Source(given=[points]))])


def _look(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % len(COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}


def _scatter(axes: Axes, points: Floats, labels: Indices, shuffled: Indices) -> None:
    size = 30 if len(points) < 1000 else 12
    for place in np.argsort(-np.bincount(labels), kind="stable"):  # the rarest on top
        is_own = labels[shuffled] == place
        drawn = shuffled[is_own][: max(is_own[:_DRAWN_POINTS].sum(), _DRAWN_OF_EACH_LABEL)]
        across, up = points[drawn].T
        axes.scatter(across, up, s=size, edgecolors="0.15", lw=0.4, zorder=3, **_look(place))


def _accuracy(model: Model, examples: Batch, sampled: Indices) -> str:
    sample = examples.take(sampled)
    predicted = _scores(model, sample).argmax(axis=1)
    right = int((predicted == positions_in(model.labels, sample.labels)).sum())
    whole = f"\nin a random sample of its {len(examples):,} rows" * (len(sample) < len(examples))
    return f"{right:,} of {len(sample):,} right ({right / len(sample):.1%}){whole}"


def _add_legend(drawing: Figure, labels: Sequence[str], title: str) -> None:
    handles = [Line2D([], [], linestyle="", **_look(place)) for place in range(len(labels))]
    legend = drawing.legend(
        handles, ["-"] * len(labels), loc="outside right upper", frameon=False, labelspacing=0.3
    )
    legend.set_title(_shortened(title, 24))
    # Named afterwards, as matplotlib may leave out a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(_shortened(label, 24))


def _shortened(name: str, length: int) -> str:
    return printable(name if len(name) <= length else f"{name[: length - 1]}…")
