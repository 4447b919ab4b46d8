"""Checking where a command will write, and writing its report."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textnb.cli.console import put
from textnb.errors import OptionError, TextnbError
from textnb.files.write import refuse_overwriting_inputs, replacing

if TYPE_CHECKING:
    from rich.console import RenderableType

    from textnb.report.terminal import Screen

Columns = dict[str, list[Any]]


class _TrialEnded(Exception):
    """Leaves `replacing` without replacing anything."""


def check_results_output(output: str | None, inputs: Iterable[str]) -> None:
    """Raise unless results can safely go to `output`. None or `-` is standard output."""
    from textnb.model.file import is_model

    if inputs := list(inputs):
        refuse_overwriting_inputs(output, inputs)
    if is_model("/dev/stdout" if output in (None, "-") else str(output)):
        raise TextnbError(f"{output or 'standard output'}: is a model; write to another file")
    if output not in (None, "-"):
        _try_writing(str(output))


def check_model_output(output: str, inputs: Iterable[str] = ()) -> None:
    from textnb.model.file import is_model, refuse_replacing_other_files

    if output == "-":
        raise OptionError("a model can't go to standard output; give -o a file's name")
    # A model that lies in an input folder is none of its examples, so it may be replaced.
    if (inputs := list(inputs)) and not is_model(output):
        refuse_overwriting_inputs(output, inputs)
    refuse_replacing_other_files(output)
    _try_writing(output)


def _try_writing(path: str) -> None:
    # Opening a named pipe and closing it again would end its reader.
    if os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path):  # noqa: PTH110, PTH112, PTH113
        with suppress(_TrialEnded), replacing(path):
            raise _TrialEnded


@dataclass(frozen=True)
class Report:
    """Functions that make a report for a terminal, for JSON and as rows. Only one is called."""

    blocks: Callable[["Screen"], Iterable["RenderableType"]]
    record: Callable[[], dict[str, Any]]
    rows: Callable[[], Columns | Iterator[Columns]]  # all at once, or some at a time


def report_format(output: str | None, format: str | None) -> str:
    from textnb.output.results import format_of

    return format or format_of(output or "", "table")


def write_reports(
    output: str | None, format: str | None, reports: Iterable[Report], is_list: bool = False
) -> None:
    """Write to `output`, or standard output. With `is_list`, their JSON is an array."""
    from textnb.output.escaping import utf8
    from textnb.output.results import open_file, open_results

    output = None if output == "-" else output
    format = report_format(output, format)
    if format not in ("table", "json", "jsonl"):
        with open_results(output, format) as results:
            for report in reports:
                rows = report.rows()
                for columns in [rows] if isinstance(rows, dict) else rows:
                    results.write(columns)
        return
    if format == "table":
        chunks = _laid_out(reports, output is None and sys.stdout.isatty())
    else:
        chunks = _as_json(reports, is_list and format == "json")
    if output is None:
        for chunk in chunks:
            put(chunk)
    else:
        with open_file(output) as file:
            file.writelines(map(utf8, chunks))


def _laid_out(reports: Iterable[Report], is_terminal: bool) -> Iterator[str]:
    from textnb.report.terminal import Screen

    screen = Screen(is_terminal)
    for place, report in enumerate(reports):
        yield "\n" * bool(place) + screen.text(report.blocks(screen))


def _as_json(reports: Iterable[Report], is_array: bool) -> Iterator[str]:
    """Pieces of their JSON, in ASCII, which is safe on any terminal."""
    from textnb.output.csv_json import json_pieces

    for place, report in enumerate(reports):
        before, after = (",\n" if place else "[", "") if is_array else ("", "\n")
        yield from json_pieces(report.record(), before, after)
    yield "]\n" * is_array
