"""A summary's findings as sentences, which the terminal and the page share."""

from collections.abc import Sequence
from datetime import date
from statistics import median

from textnb.output.terminal import percentage
from textnb.summary.polarity import polarity
from textnb.summary.result import Change, Period, Share, Summary, Theme
from textnb.text.normalize import strip_markup

_FEW_RECORDS = 10  # in a period
_NAMED = 3  # groups or themes in one sentence


def percent(share: float) -> str:
    """In whole points, which is all that the intervals support, unless that gives 0 or 100."""
    return percentage(share) if 0 < min(share, 1 - share) <= 0.005 else f"{share:.0%}"


def interval(share: Share) -> str:
    return f"{percent(share['low'])[:-1]}–{percent(share['high'])}"


def group_name(value: str) -> str:
    return value or "(blank)"


def readable(text: str) -> str:
    """A quote without the tags and entities that a scraper left in it."""
    return " ".join(strip_markup(text).split())


def period_name(start: str, period: str | None) -> str:
    day = date.fromisoformat(start)
    names = {"year": f"{day:%Y}", "quarter": f"Q{(day.month + 2) // 3} {day:%Y}"}
    return (names | {"month": f"{day:%b %Y}"}).get(str(period), f"{day.day} {day:%b %Y}")


def has_enough_records(periods: Sequence[Period]) -> list[bool]:
    """By period: whether to draw its share. A few records among many would only add a spike."""
    decided = [sum(share["count"] for share in period["shares"].values()) for period in periods]
    least = _FEW_RECORDS if median(decided) >= _FEW_RECORDS else 1
    return [records >= least for records in decided]


def is_bad(summary: Summary) -> bool:
    """Whether a higher share of the focus label is worse."""
    labels = list(summary["shares"])
    return (poles := polarity(labels)) is not None and labels[poles.negative] == summary["focus"]


def theme_headings(summary: Summary) -> dict[str, str]:
    """By label, for those with themes: the focus first, and then the commonest."""
    shares, focus = summary["shares"], summary["focus"]
    labels = list(shares)
    poles = [labels[place] for place in polarity(labels) or ()]
    names = dict(zip(poles, ["Complaints", "Praise"], strict=False))
    if any(label[-1:].isdigit() for label in poles):  # 0 and 1 could mean anything
        names = {}
    labels.sort(key=lambda label: (label != focus, label not in names, -shares[label]["count"]))
    return {k: names.get(k, f"Themes of {k}") for k in labels if summary["themes"].get(k)}


def theme_marks(theme: Theme) -> list[str]:
    groups = ", ".join(group_name(group["value"]) for group in theme["particular_to"])
    return ["rising"] * theme["rising"] + [f"especially {groups}"] * bool(groups)


def change_sentence(change: Change, summary: Summary) -> str:
    period, before, after = summary["period"], change["before"], change["after"]
    when = {"day": "on", "week": "in the week of"}.get(str(period), "in")
    return (
        f"The {summary['focus']} share {'rose' if after > before else 'fell'} from "
        f"{percent(before)} to {percent(after)} {when} {period_name(change['start'], period)}."
    )


def trend_sentence(summary: Summary) -> str:
    """The latest change."""
    if changes := summary["changes"]:
        start = f" It began at {percent(changes[0]['before'])}." * (len(changes) > 1)
        return change_sentence(changes[-1], summary) + start
    return f"The {summary['focus']} share shows no change over time beyond chance."


def group_sentence(column: str, summary: Summary) -> str:
    focus = summary["focus"]
    higher = [group for group in summary["groups"][column] if group["differs"] == "higher"]
    if not higher:
        return f"By {column}, none has a higher {focus} share than chance would explain."
    named = [
        f"{group_name(group['value'])} ({percent(group['shares'][focus]['share'])})"
        for group in higher[:_NAMED]
    ]
    return f"By {column}, the {focus} share is highest for {_series(named)}."


def ratings_sentence(summary: Summary) -> str:
    """Empty if there is nothing to compare."""
    if not (ratings := summary["ratings"]) or ratings["agreement"] is None:
        return ""
    return (
        f"The labels agree with {percent(ratings['agreement'])} of the {ratings['compared']:,} "
        "low and high ratings."
    )


def findings(summary: Summary) -> list[str]:
    """What a reader should know first, beside the shares."""
    found = [trend_sentence(summary)] if len(summary["periods"]) > 1 else []
    found += [group_sentence(c, summary) for c, groups in summary["groups"].items() if groups[1:]]
    themes = summary["themes"].get(summary["focus"], [])
    noun = "complaints" if is_bad(summary) else f"themes of {summary['focus']}"
    if themes:
        named = [f"“{theme['phrase']}” ({theme['records']:,})" for theme in themes[:_NAMED]]
        found.append(f"The commonest {noun}: {_series(named)}.")
    if rising := [f"“{theme['phrase']}”" for theme in themes if theme["rising"]]:
        found.append(f"Rising {noun}: {_series(rising[:_NAMED])}.")
    return found


def sample_note(summary: Summary) -> str:
    """Empty if the themes were counted in every record."""
    if summary["sampled"] == summary["records"] - summary["unsure"]:
        return ""
    return f"Themes' counts are estimates, from a random sample of {summary['sampled']:,} records."


def _series(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
