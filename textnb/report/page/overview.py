"""A summary as one self-contained HTML page."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from math import ceil

import numpy as np

from textnb.report import findings
from textnb.report.page.templates import template
from textnb.summary.result import Period, Summary

_TICKS = 5  # on the axis of time; a phone shows the outer two
_STRAY = 0.005  # of the records; periods at either end that hold fewer are left off the chart


@dataclass(frozen=True)
class Point:
    """A period on the chart. `x` and the heights are from 0 to 100."""

    period: Period
    x: float
    volume: float
    is_drawn: bool


@dataclass(frozen=True)
class Trend:
    points: list[Point]
    ticks: list[Point]
    top: float  # the share at the top of the chart
    width: float  # of a period
    levels: list[tuple[float, float, float]]  # between changes: from x, to x, and the share


def render(summary: Summary, title: str, model: str) -> str:
    """The page for a result of `summarize`, which used the model of this name."""
    return template("overview.html").render(
        title=title,
        model=model,
        summary=summary,
        focus=summary["focus"],
        words=findings,
        trend=_trend(summary) if len(summary["periods"]) > 1 else None,
    )


def _trend(summary: Summary) -> Trend:
    periods, focus = summary["periods"], summary["focus"]
    sizes = np.array([period["records"] for period in periods])
    is_inside = np.minimum(sizes.cumsum(), sizes[::-1].cumsum()[::-1]) > _STRAY * sizes.sum()
    if is_inside.sum() > 1:
        periods, sizes = [periods[place] for place in np.flatnonzero(is_inside)], sizes[is_inside]
    days = np.array([date.fromisoformat(period["start"]).toordinal() for period in periods])
    step = np.diff(days).min()
    scale = 100 / (days[-1] - days[0] + step)
    is_drawn = findings.has_enough_records(periods)
    places, volumes = (days - days[0] + step / 2) * scale, 100 * sizes / sizes.max()
    points = list(map(Point, periods, places.tolist(), volumes.tolist(), is_drawn))
    highest = max((p.period["shares"][focus]["high"] for p in points if p.is_drawn), default=1)
    levels = []
    if changes := summary["changes"]:
        cuts = [(date.fromisoformat(c["start"]).toordinal() - days[0]) * scale for c in changes]
        shares = [changes[0]["before"], *(change["after"] for change in changes)]
        spans = pairwise(np.clip([0, *cuts, 100], 0, 100).tolist())
        levels = [(*span, share) for span, share in zip(spans, shares, strict=True)]
    nearest = {int(abs(places - x).argmin()) for x in np.linspace(0, 100, _TICKS)}
    ticks = [points[place] for place in sorted(nearest)]
    return Trend(points, ticks, max(ceil(highest * 5), 1) / 5, float(step * scale), levels)
