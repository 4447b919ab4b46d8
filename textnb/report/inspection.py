"""What `Model.inspect` gives, on the terminal."""

from collections.abc import Iterator
from typing import Any

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text

from textnb.report import column_tables
from textnb.report.summaries import number
from textnb.report.terminal import plain, table

_FEATURE_FIELDS = ("feature", "column", "count", "count_elsewhere", "log_ratio")


def blocks(name: str, facts: dict[str, Any]) -> Iterator[RenderableType]:
    yield Group(plain(name, "bold"), table((), _overview(facts), "<<"))
    total = sum(facts["examples"].values())
    shares = [(label, number(n), f"{n / total:.1%}") for label, n in facts["examples"].items()]
    yield table(("label", "examples", "share"), shares, "<>>")
    yield from column_tables.blocks(facts["statistics"], facts["examples"])
    names_column = list(facts["columns"].values()).count("text") > 1
    if telling := {label: found for label, found in facts["top_features"].items() if found}:
        yield plain("Most telling features, counted under each label and under the others")
        grids = [_features(label, found, names_column) for label, found in telling.items()]
        yield Columns(grids, padding=(1, 4))


def rows(facts: dict[str, Any]) -> dict[str, list[Any]]:
    """The most telling features, as columns; for a model with no text, its statistics."""
    if "text" not in facts["columns"].values():
        return column_tables.rows(facts["statistics"])
    found = [(label, f) for label, features in facts["top_features"].items() for f in features]
    columns = {name: [feature[name] for _, feature in found] for name in _FEATURE_FIELDS}
    return {"label": [label for label, _ in found]} | columns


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
        "label column": facts["label_column"],
        **{name.replace("_", " "): value for name, value in settings.items()},
        "features": f"{facts['features']:,}" + " (the rarest were dropped)" * facts["is_trimmed"],
        "left-out accuracy": None if accuracy is None else f"{accuracy:.1%}",
        "can forget": "no, it keeps no record of its examples" if facts["is_pruned"] else True,
        "format version": facts["format_version"],
    }
    shown = {name: v for name, v in lines.items() if v is not None and v is not False}
    return [(name, _setting(value)) for name, value in shown.items()]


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
