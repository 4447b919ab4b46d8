"""A summary for the terminal, and as flat rows."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from textnb.report import findings
from textnb.report.findings import interval, percent, readable
from textnb.report.summaries import counted
from textnb.report.terminal import Screen, plain, table
from textnb.summary.result import Share, Summary, Theme

_LABELS, _THEMED_LABELS = 12, 6
_WORST, _BEST = 6, 2  # groups
_PERIODS, _CHANGES = 48, 4
_QUOTED, _OTHER_THEMES = 3, 5  # the focus label's themes that get a quote; other labels' themes
_NAME_WIDTH = 28
_DIFFERS = {"higher": "above the rest", "lower": "below the rest", None: ""}
_BARS = "▁▂▃▄▅▆▇█"


def blocks(summary: Summary, screen: Screen) -> Iterator[RenderableType]:
    unsure = f", of which {summary['unsure']:,} unsure and left out" * bool(summary["unsure"])
    shares = sorted(summary["shares"].items(), key=lambda item: -item[1]["count"])
    cells = [
        [label, f"{share['count']:,}", percent(share["share"]), interval(share)]
        for label, share in shares[:_LABELS]
    ]
    yield Group(
        plain(counted(summary["records"], "record") + unsure, "bold"),
        table(["label", "records", "share", "likely range"], cells, "<>>>"),
        *_more(len(shares) - _LABELS, "label"),
    )
    if len(summary["periods"]) > 1:
        yield Group(*_trend(summary))
    for column in summary["groups"]:
        yield Group(*_groups(summary, column))
    headings = list(findings.theme_headings(summary).items())
    for label, heading in headings[:_THEMED_LABELS]:
        is_focus = label == summary["focus"]
        themes = summary["themes"][label][: None if is_focus else _OTHER_THEMES]
        yield Group(plain(heading, "bold"), *_themes(themes, _QUOTED * is_focus, screen.width))
    yield from _more(len(headings) - _THEMED_LABELS, "label")
    if headings and (note := findings.sample_note(summary)):
        yield plain(note, "dim")
    if (ratings := summary["ratings"]) and (sentence := findings.ratings_sentence(summary)):
        surest = {found["prediction"]: found for found in reversed(ratings["contradictions"])}
        lines = [
            f"  rated {found['rating']:g}, reads {prediction}: {readable(found['text'])}"
            for prediction, found in surest.items()
        ]
        yield Group(plain(sentence, "bold"), *(_cut(line, screen.width) for line in lines))


def _cut(text: str, width: int, style: str = "") -> Text:
    line = plain(text, style)
    line.truncate(width, overflow="ellipsis")
    return line


def _more(count: int, noun: str) -> list[Text]:
    return [plain(f"and {counted(count, f'more {noun}')} in the JSON", "dim")] * (count > 0)


def _trend(summary: Summary) -> Iterator[RenderableType]:
    focus, period, shown = summary["focus"], summary["period"], summary["periods"][-_PERIODS:]
    is_drawn = findings.has_enough_records(shown)
    shares = [found["shares"][focus]["share"] for found in shown]
    highest = max(compress(shares, is_drawn), default=0)
    line = "".join(
        _BARS[round(7 * share / (highest or 1))] if drawn else "·"
        for share, drawn in zip(shares, is_drawn, strict=True)
    )
    key = " (· is too few records)" * (not all(is_drawn))
    first, last = (findings.period_name(shown[end]["start"], period) for end in (0, -1))
    yield plain(f"The {focus} share by {period}, up to {percent(highest)}{key}", "bold")
    yield plain(f"{first} {line} {last}")
    changes = [findings.change_sentence(change, summary) for change in summary["changes"]]
    yield from map(plain, changes[-_CHANGES:] or [findings.trend_sentence(summary)])


def _groups(summary: Summary, column: str) -> Iterator[RenderableType]:
    focus, groups = summary["focus"], summary["groups"][column]
    hidden = len(groups) - _WORST - _BEST
    cells: list[list[str | Text]] = [
        [
            _cut(findings.group_name(group["value"]), _NAME_WIDTH),
            f"{group['records']:,}",
            percent(group["shares"][focus]["share"]),
            interval(group["shares"][focus]),
            _DIFFERS[group["differs"]],
        ]
        for group in (groups[:_WORST] + groups[-_BEST:] if hidden > 1 else groups)
    ]
    if hidden > 1:
        cells.insert(_WORST, [plain(f"({hidden:,} more)", "dim"), "", "", "", ""])
    yield table([column, "records", focus, "likely range", ""], cells, "<>>><")


def _themes(themes: list[Theme], quoted: int, width: int) -> Iterator[Text]:
    digits = len(f"{themes[0]['records']:,}")
    for place, theme in enumerate(themes):
        line = plain(f"  {theme['records']:>{digits},}  {theme['phrase']}")
        if marks := findings.theme_marks(theme):
            line += plain(f"  [{'; '.join(marks)}]", "yellow")
        related = list(theme["related"])
        while related and (line + plain(f"  ({', '.join(related)})")).cell_len > width:
            related.pop()
        line += plain(f"  ({', '.join(related)})" * bool(related), "dim")
        line.truncate(width, overflow="ellipsis")
        yield line
        if place < quoted:
            yield _cut(f"{'':{digits + 6}}“{readable(theme['quotes'][0])}”", width, "italic")


def rows(summary: Summary) -> dict[str, list[Any]]:
    """A row for each label of the whole, a group, a period or a rating, and for each theme."""

    def share_rows(part: str, value: Any, records: int, shares: Mapping[str, Share]) -> Any:
        about = {"part": part, "value": value, "records": records}
        return [about | {"label": label, **share} for label, share in shares.items()]

    found = share_rows("all", "", summary["records"], summary["shares"])
    for column, groups in summary["groups"].items():
        for group in groups:
            found += share_rows(f"by {column}", group["value"], group["records"], group["shares"])
    for period in summary["periods"]:
        found += share_rows("period", period["start"], period["records"], period["shares"])
    for rated in summary["ratings"]["by_rating"] if summary["ratings"] else ():
        found += share_rows("rating", f"{rated['rating']:g}", rated["records"], rated["shares"])
    for label, themes in summary["themes"].items():
        found += [
            {"part": "theme", "value": theme["phrase"], "label": label}
            | {"records": theme["records"], "quotes": " | ".join(theme["quotes"])}
            | {"marks": "; ".join(findings.theme_marks(theme))}
            for theme in themes
        ]
    names = ("part", "value", "label", "records", "count", "share", "low", "high")
    columns = {name: [row.get(name) for row in found] for name in names}
    return columns | {name: [row.get(name, "") for row in found] for name in ("marks", "quotes")}
