"""What `Model.inspect` gives, on the terminal."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text

from textnb.report.pool import pool_lines
from textnb.report.summaries import counted, number
from textnb.report.terminal import plain, table

_LISTED_LABELS = 100
_SHOWN_LABELS = 6  # side by side, in a table's statistics
_FIELDS = ("label", "column", "category", "frequency", "likelihood", "mean", "deviation")
_FEATURE_FIELDS = ("feature", "column", "count", "count_elsewhere", "log_ratio")


def blocks(name: str, facts: dict[str, Any]) -> Iterator[RenderableType]:
    yield Group(plain(name, "bold"), table((), _overview(facts), "<<"))
    total = facts.get("records") or sum(facts["examples"].values()) or 1
    labels = _commonest(facts["examples"], _LISTED_LABELS)
    counts = [(label, facts["examples"][label]) for label in labels]
    fractions = [(label, number(n), f"{n / total:.1%}") for label, n in counts]
    yield table(("label", "examples", "share"), fractions, "<>>")
    if rest := len(facts["examples"]) - len(labels):
        yield plain(f"and {counted(rest, 'rarer label')}; --format json lists all", "dim")
    if lines := pool_lines(facts):
        yield Group(*map(plain, lines))
    if words := facts.get("top_unlabelled_words"):
        listed = [(label, ", ".join(own)) for label, own in _of(labels, words).items()]
        yield table(("label", "most telling words in the unlabelled texts"), listed, "<<")
    yield from _column_blocks(facts["statistics"], facts["examples"])
    names_column = list(facts["columns"].values()).count("text") > 1
    if telling := _of(labels, facts["top_features"]):
        yield plain("Most telling features, counted under each label and under the others")
        grids = [_features(label, found, names_column) for label, found in telling.items()]
        yield Columns(grids, padding=(1, 4))


def rows(facts: dict[str, Any]) -> dict[str, list[Any]]:
    """The most telling features, as columns; for a model with no text, its statistics."""
    if "text" not in facts["columns"].values():
        return _column_rows(facts["statistics"])
    found = [(label, f) for label, features in facts["top_features"].items() for f in features]
    columns = {name: [feature[name] for _, feature in found] for name in _FEATURE_FIELDS}
    return {"label": [label for label, _ in found]} | columns


def _commonest(examples: dict[str, float], most: int) -> list[str]:
    """So many labels, sorted by name."""
    return sorted(sorted(examples, key=lambda label: -examples[label])[:most])


def _of(labels: list[str], by_label: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The lists of these labels that aren't empty."""
    return {label: by_label[label] for label in labels if by_label.get(label)}


def _overview(facts: dict[str, Any]) -> list[tuple[str, str]]:
    settings, accuracy = dict(facts["settings"]), facts["left_out_accuracy"]
    columns = ", ".join(f"{name} ({kind})" for name, kind in facts["columns"].items())
    if "text" not in facts["columns"].values():
        del settings["distribution"], settings["ngrams"]
    if not facts["verdicts"]:
        del settings["max_false_positive_rate"]
    settings["stop_words"] = len(settings["stop_words"]) or None
    settings["min_count"] = None if settings["min_count"] == 1 else settings["min_count"]
    lines = {
        "reads": "mail" if facts["is_mail"] else columns,
        "languages": ", ".join(facts.get("languages", ())) or None,
        "language shown": facts.get("language"),
        "label column": facts["label_column"],
        **{name.replace("_", " "): value for name, value in settings.items()},
        "features": f"{facts['features']:,}" + " (the rarest were dropped)" * facts["is_trimmed"],
        "left-out accuracy": None if accuracy is None else f"{accuracy:.1%}",
        **_tag_lines(facts),
        "can forget": "no, it keeps no record of its examples" if facts["is_pruned"] else True,
        "format version": facts["format_version"],
    }
    shown = {name: v for name, v in lines.items() if v is not None and v is not False}
    return [(name, _setting(value)) for name, value in shown.items()]


def _tag_lines(facts: dict[str, Any]) -> dict[str, str]:
    names = {"cutoff": "cutoff", "left_out_micro_f1": "left-out micro F1"}
    return {name: f"{facts[key]:.3f}" for key, name in names.items() if facts.get(key) is not None}


def _setting(value: Any) -> str:
    return "yes" if value is True else f"{value:g}" if isinstance(value, float) else str(value)


def _features(label: str, features: list[dict[str, Any]], names_column: bool) -> RenderableType:
    lines = [
        (
            Text.assemble(
                plain(f"{found['column']}: " * names_column, "dim"), plain(found["feature"])
            ),
            number(found["count"]),
            number(found["count_elsewhere"]),
        )
        for found in features
    ]
    return table((label, "here", "others"), lines, "<>>")


class Grid(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    note: str  # what was left out


def grids(columns: dict[str, dict[str, Any]], examples: dict[str, float]) -> Iterator[Grid]:
    """The tables of a table's statistics, for the commonest labels."""
    labels = _commonest(examples, _SHOWN_LABELS)
    cut = [f"the {len(labels)} commonest labels"] * (len(labels) < len(examples))
    if curves := {name: found for name, found in columns.items() if "mean" in found}:
        rows = [[name, *_spreads(found, labels)] for name, found in curves.items()]
        yield Grid(["mean ± deviation", *labels], rows, _only(cut))
    for name, found in columns.items():
        if found.get("frequencies"):
            likelihoods = found["likelihoods"]
            rows = [
                [value, *(f"{number(counts[x])} ({likelihoods[value][x]:.3f})" for x in labels)]
                for value, counts in found["frequencies"].items()
            ]
            total = found["categories"]
            rarer = [f"the commonest {len(rows):,} of {total:,} categories"] * (len(rows) < total)
            yield Grid([f"{name}: frequency (likelihood)", *labels], rows, _only(rarer + cut))


def _column_blocks(
    columns: dict[str, dict[str, Any]], examples: dict[str, float]
) -> Iterator[RenderableType]:
    for headers, rows, note in grids(columns, examples):
        grid = table(headers, rows, "<" + ">" * (len(headers) - 1))
        more = plain(f"{note} For more, use --top or --format json.", "dim")
        yield Group(grid, more) if note else grid


def _column_rows(columns: dict[str, dict[str, Any]]) -> dict[str, list[Any]]:
    """A table's statistics with a row for each label and each column of numbers or category."""
    found: list[tuple[Any, ...]] = []
    for name, facts in columns.items():
        for label, mean in facts.get("mean", {}).items():
            found.append((label, name, None, None, None, mean, facts["deviation"][label]))
        for value, counts in facts.get("frequencies", {}).items():
            fractions = facts["likelihoods"][value]
            found += [(x, name, value, counts[x], fractions[x], None, None) for x in counts]
    return {field: [row[place] for row in found] for place, field in enumerate(_FIELDS)}


def _only(limits: list[str]) -> str:
    return f"Only {' and '.join(limits)}." if limits else ""


def _spreads(found: dict[str, Any], labels: list[str]) -> list[str]:
    """To as many places as give the widest deviation three figures."""
    widest = max(found["deviation"][label] for label in labels)
    places = max(2 - math.floor(math.log10(widest)), 0) if 0 < widest < math.inf else 0
    form = f",.{places}f" if places <= 6 and widest < 1e12 else ".6g"
    return [f"{found['mean'][x]:{form}} ± {found['deviation'][x]:{form}}" for x in labels]
