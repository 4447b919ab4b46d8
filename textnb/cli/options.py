"""Declaring options once: in bundles that reach a command as one value, and by section in help."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from importlib import import_module
from inspect import cleandoc
from typing import Any

import click
from click.shell_completion import CompletionItem

from textnb.cli.console import notify, quietly
from textnb.errors import TextnbError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

REPORT_FORMATS = ("table", "json", "jsonl", "csv", "tsv", "xlsx", "parquet")
PATH = click.Path(readable=False)  # completes as a path; the library says what is wrong with one
_QUIET = "textnb.quiet"


class Option(click.Option):
    def __init__(self, *names: str, section: str = "Options", **settings: Any) -> None:
        super().__init__(names, **settings)
        self.section = section


def _note_quiet(ctx: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[_QUIET] = True  # a group and its command share `meta`


class Command(click.Command):
    """Its help has a section for each kind of option, and its epilog is a list of examples.

    It takes --quiet.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        help = "Print only errors on standard error: no notices, totals or progress."
        self.params.append(
            Option(
                "-q", "--quiet", is_flag=True, expose_value=False, callback=_note_quiet, help=help
            )
        )

    def invoke(self, ctx: click.Context) -> Any:
        with quietly() if ctx.meta.get(_QUIET) else nullcontext():
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in cleandoc(self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


class LibraryChoice(click.ParamType):  # type: ignore[type-arg]
    """One of the values of a library's constant, which is imported only when it is needed."""

    name = "choice"

    def __init__(self, module: str, constant: str) -> None:
        self._module, self._constant = module, constant

    @cached_property
    def _choice(self) -> "click.Choice[str]":
        return click.Choice(getattr(import_module(self._module), self._constant), False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return self._choice.convert(value, param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self._choice.shell_complete(ctx, param, incomplete)


def subcommand(name: str, examples: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, epilog=examples)


def bundle(name: str, build: Callable[..., Any], *parameters: click.Parameter) -> Decorator:
    """Add the parameters to a command, which gets `build(**their values)` as `name`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def bundled(**values: Any) -> Any:
            mine = {str(p.name): values.pop(str(p.name)) for p in parameters}
            return function(**values, **{name: build(**mine)})

        vars(bundled).setdefault("__click_params__", []).extend(reversed(parameters))
        return bundled

    return decorate


def refuse_split_lists(inputs: Iterable[str], example: str) -> None:
    """A space in a list of labels or keywords makes the shell pass the rest of it as INPUT."""
    for word in inputs:
        is_path = any(map(os.path.lexists, (word, word.partition("=")[2])))
        if not is_path and re.fullmatch(r"[\w,=]+", word):
            raise TextnbError(
                f"{word}: no such file or folder; if it is part of a list, leave out the spaces "
                f"or use quotes, as in {example}"
            )


def model_option(help: str, required: bool = False) -> Decorator:
    return click.option(
        "-m", "--model", "model_name", type=PATH, metavar="MODEL", required=required, help=help
    )


def output_option(help: str, metavar: str = "FILE", required: bool = False) -> Decorator:
    return click.option("-o", "--output", type=PATH, metavar=metavar, required=required, help=help)


rate_option = click.option(
    "--max-false-positive-rate",
    type=float,
    metavar="RATE",
    help="The share of good mail that may get the verdict spam. By default, the model's own.",
)


scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
)


def top_option(default: int, help: str) -> Decorator:
    return click.option(
        "--top", type=click.IntRange(0), default=default, show_default=True, metavar="N", help=help
    )


def results_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """`output` and `format`, for a command that writes rows."""
    formats = click.option(
        "--format",
        type=LibraryChoice("textnb.output", "FORMATS"),
        metavar="FORMAT",
        help="table, csv, tsv, jsonl, json, xlsx or parquet. By default it follows the extension "
        "of -o, or is a table on a terminal and CSV in a pipe.",
    )
    return output_option("Write the results to this file.")(formats(function))


def report_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """`output` and `format`, for a command that writes a report."""
    formats = click.option(
        "--format",
        type=click.Choice(REPORT_FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help=f"{', '.join(REPORT_FORMATS)}. By default it follows the extension of -o, "
        "or is a table.",
    )
    return output_option("Write the report to this file.")(formats(function))


@dataclass(frozen=True)
class Training:
    given: dict[str, Any]  # only what the user set, so the defaults stay the library's

    @property
    def files(self) -> list[str]:
        return [self.given["stop_words"]] if "stop_words" in self.given else []

    def keywords(self) -> dict[str, Any]:
        """As `textnb.train` takes them."""
        return self.given | ({"stop_words": _words_in(*self.files)} if self.files else {})


def _words_in(path: str) -> list[str]:
    from textnb.files.decode import decode
    from textnb.files.walk import walk

    text = "\n".join("".join(decode(entry, None, notify)) for entry in walk(path))
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    return " ".join(lines).replace(",", " ").split()


_option = partial(Option, section="Model", default=None)

training_options = bundle(
    "training",
    lambda **values: Training({name: v for name, v in values.items() if v is not None}),
    _option("--multi-label", is_flag=True, help="A record may have several tags, or none."),
    _option(
        "--method",
        type=LibraryChoice("textnb.model.methods", "METHODS"),
        metavar="METHOD",
        help="weighted (the default) learns how far to trust each kind of evidence; plain is "
        "textbook Naive Bayes; nbsvm fits a linear classifier on its ratios.",
    ),
    _option(
        "--distribution",
        type=LibraryChoice("textnb.model.methods", "DISTRIBUTIONS"),
        metavar="NAME",
        help="multinomial, bernoulli or complement, for text. Implies plain.",
    ),
    _option("--ngrams", type=int, metavar="N", help="Longest phrase, in words: 3, or 1 if plain."),
    _option("--alpha", type=float, metavar="A", help="Smoothing: 1 by default; 0 implies plain."),
    _option("--term-counts", is_flag=True, help="Count a word each time, not once a text."),
    _option("--stem", metavar="LANGUAGE", help="Reduce words to their stems."),
    _option("--stop-words", type=PATH, metavar="FILE", help="Leave out the words in this file."),
    _option(
        "--radius",
        type=float,
        metavar="R",
        help="Judge numbers by the examples within R of them. Implies plain.",
    ),
    _option(
        "--max-false-positive-rate",
        type=float,
        metavar="RATE",
        help="The share of good mail that may get the verdict spam: 0.001 by default.",
    ),
    _option("--min-count", type=int, metavar="N", help="Prune features seen fewer times."),
    _option("--max-features", type=int, metavar="N", help="Prune to at most N features."),
)
