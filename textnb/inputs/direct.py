"""Records that are given directly, as batches: Python's objects, --string and --row."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from textnb.batch import BATCH_CHARACTERS, BATCH_RECORDS, ROW_ORIGIN, Batch, TableFormat
from textnb.cells import ListCell, Numbered, as_cell
from textnb.errors import TextnbError
from textnb.tables.typed import from_columns, from_frame, from_other_frame, other_frame

_NO_MORE = object()


def is_pandas(data: object, kind: str = "DataFrame") -> bool:
    # If pandas was never imported, this can't be one of its objects.
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def as_paths(data: object) -> list[str]:
    """The INPUTs that `data` names: none, unless it is a `Path` or a list of them."""
    paths: Any = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fspath, paths)) if paths and isinstance(paths[0], os.PathLike) else []


def as_batches(data: Any) -> Iterator[Batch]:
    """The library's `data`. A string is a text; a dict is a row, or if of columns a table."""
    if (frame := other_frame(data)) is not None:
        return from_other_frame(frame)
    if _is_one_record(data):
        data = [data]
    if isinstance(data, dict):
        return _column_batches(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], dict):
        if not all(isinstance(row, Mapping) for row in data):
            raise TextnbError("the list mixes dicts with other things; give a dict for every row")
        names = dict.fromkeys(chain.from_iterable(data))
        return _column_batches({name: [row.get(name) for row in data] for name in names})
    return from_frame(data) if is_pandas(data) else _text_batches(data)


def as_labels(data: object, labels: Any) -> Iterable[Any] | None:
    """The label of a lone record need not be in a list."""
    is_bare = labels is not None and not is_several(labels) and _is_one_record(data)
    return [labels] if is_bare else labels


def _is_one_record(data: object) -> bool:
    if isinstance(data, dict):
        return not (data and all(map(is_several, data.values())))
    return not is_several(data)


def _column_batches(columns: dict[Any, Iterable[Any]]) -> Iterator[Batch]:
    cells = {name: _as_cells(column) for name, column in columns.items()}
    if len(set(map(len, cells.values()))) > 1:
        raise TextnbError("the dict's columns differ in length; give each a cell for every row")
    return from_columns(cells)


def _text_batches(texts: Iterable[Any]) -> Iterator[Batch]:
    chunk: list[str] = []
    first, characters = 1, 0
    for text in texts:
        chunk.append(text if type(text) is str else _as_text(text, first + len(chunk)))
        characters += len(chunk[-1])
        if characters >= BATCH_CHARACTERS or len(chunk) == BATCH_RECORDS:
            yield _text_batch(chunk, first)
            first, chunk, characters = first + len(chunk), [], 0
    if chunk:
        yield _text_batch(chunk, first)


def _text_batch(texts: list[str], first: int) -> Batch:
    return Batch(
        "text", "texts", Numbered("texts", range(first, first + len(texts))), {"text": texts}
    )


def _as_text(value: Any, number: int) -> str:
    value = _plain(value)
    if not isinstance(value, str) and isinstance(value, Iterable | os.PathLike):
        raise TextnbError(
            f"texts:{number}: is of type {type(value).__name__}, not a string; "
            "pass strings, a DataFrame for a table, or a list of nothing but paths or dicts"
        )
    return _as_cell(value)


def _as_cells(values: Iterable[Any]) -> list[str]:
    return [value if type(value) is str else _as_cell(value) for value in values]


def _plain(value: Any) -> Any:
    """Python's value for an item of an Arrow array, whose null would otherwise read "None"."""
    return value.as_py() if hasattr(value, "as_py") else value


def _as_cell(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, set | frozenset):
        value = sorted(map(as_cell, value))
    if isinstance(value, float | int):
        return as_cell(value)
    is_missing = "pandas" in sys.modules and sys.modules["pandas"].isna(value) is True
    is_nan = value != value  # not one truth value if the cell is an array or a Series
    return "" if is_missing or is_nan is True or is_nan is np.True_ else as_cell(value)


def with_labels(batches: Iterable[Batch], labels: Iterable[Any]) -> Iterator[Batch]:
    """The batches with one of the labels for each record."""
    if isinstance(labels, str):
        raise TextnbError(f"give one label for each record, or name a column with label={labels!r}")
    if len(shape := getattr(labels, "shape", ())) > 1:
        is_column = shape[1:] == (1,)
        labels = np.asarray(labels, object).ravel() if is_column else _flagged_tags(labels)
    labels = iter(labels)
    for batch in batches:
        mine = _as_cells(islice(labels, len(batch)))
        if len(mine) < len(batch):
            raise TextnbError(f"{batch.sources[len(mine)]}: the labels ran out; give one for each")
        yield replace(batch, labels=mine, labelled_by="user")
    if next(labels, _NO_MORE) is not _NO_MORE:
        raise TextnbError("there are more labels than records; give one for each")


def _flagged_tags(table: Any) -> list[ListCell]:
    """From a [record, tag] table of 0 and 1. Tags are named by its columns, or else numbered."""
    problem = f"the labels have the shape {table.shape}; give one column of them"
    flags = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
    if flags.ndim != 2 or not ((flags == 0) | (flags == 1)).all():
        raise TextnbError(f"{problem}, or for tags a table of 0 and 1")
    names = np.array(list(map(str, getattr(table, "columns", range(flags.shape[1])))), object)
    return [ListCell.of(names[row], f"{problem}, or multi_label=True") for row in flags == 1]


def from_string(text: str) -> Batch:
    """The one record of `--string`."""
    return Batch("text", "--string", ["string"], {"text": [text]})


def from_row(row: str) -> Batch:
    """The one record of `--row Outlook=Sunny,Age=30`. A value may hold commas."""
    pairs: list[list[str]] = []
    for part in row.rstrip(", ").split(","):
        name, equals, value = part.partition("=")
        if equals and name.strip():
            pairs.append([name.strip(), value])
        elif pairs:
            pairs[-1][1] += f",{part}"
        else:
            raise TextnbError(
                f"--row {row!r}: write COLUMN=VALUE pairs, as in Outlook=Sunny,Age=30"
            )
    columns = {name: [value] for name, value in pairs}
    if len(columns) < len(pairs):
        raise TextnbError(f"--row {row!r}: names a column twice; give each one value")
    return Batch("table", ROW_ORIGIN, ["row"], columns, table=TableFormat(sparse=True))
