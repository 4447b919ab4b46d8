"""The library's keyword options, sorted to the parts that take them."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from textnb.errors import OptionError, ignore
from textnb.features.columns import ColumnOptions
from textnb.features.labels import LabelMap
from textnb.model.python_input import as_batches
from textnb.model.settings import Settings
from textnb.model.teaching import Course
from textnb.sources import ReadOptions

_READING = {"lines", "encoding", "separator", "header", "sheet"}


def split_options(options: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The model's settings, and the options that are left."""
    rest = dict(options)
    given = {field.name: rest.pop(field.name) for field in fields(Settings) if field.name in rest}
    return Settings.of(**given), rest


def reading_options(options: Mapping[str, Any], **more: Any) -> ReadOptions:
    if unknown := sorted(options.keys() - _READING):
        raise OptionError(f"unknown option {unknown[0]!r}; docs/library.md lists those there are")
    return ReadOptions(**options, **more)


def course_for(data: Any, labels: Iterable[Any] | None, options: Mapping[str, Any]) -> Course:
    """`data` as labelled input. One that is a `Course` already is taken as it is."""
    if isinstance(data, Course):
        return data
    rest = dict(options)
    notify, label = rest.pop("notify", ignore), rest.pop("label", None)
    text, names = _listed(rest.pop("text", ())), _listed(rest.pop("columns", ()))
    columns = ColumnOptions(
        None if label is None else str(label), text, names, _listed(rest.pop("type", ()))
    )
    label_map = LabelMap(_listed(rest.pop("map", ())))
    reading = reading_options(
        rest, label_rule=label_map.find, keep_tables=bool(label or text or names)
    )
    return Course(as_batches(data, labels, reading, notify), columns, label_map, notify)


def _listed(option: Any) -> list[str]:
    """A repeatable option: one string, several, or a dict for those written `NAME=VALUE`."""
    if isinstance(option, Mapping):
        return [f"{name}={'' if value is None else value}" for name, value in option.items()]
    return [option] if isinstance(option, str) else [str(item) for item in option]
