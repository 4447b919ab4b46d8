"""Typed values from JSON, workbooks, Parquet and DataFrames, as the cells a CSV file would hold."""

import datetime
from collections.abc import Mapping
from typing import Any


def as_cells(values: list[Any]) -> list[str]:
    if set(map(type, values)) <= {str, type(None)}:
        return [value or "" for value in values]
    return list(map(as_cell, values))


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets keep the rating 5 as 5.0, and so does pandas in a column with blanks.
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list | tuple):
        return ", ".join(map(as_cell, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {as_cell(inner)}" for name, inner in value.items())
    return str(value)
