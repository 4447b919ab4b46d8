"""`textnb summarize`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from textnb.cli.console import working
from textnb.cli.inputs import record_options
from textnb.cli.models import default_model, language_option, min_confidence_option, optional_model
from textnb.cli.options import LibraryChoice, report_options, subcommand, top_option
from textnb.cli.outputs import Report, report_format, write_reports
from textnb.cli.pages import check_outputs, page_option, write_page

if TYPE_CHECKING:
    from textnb.inputs.source import Source


@subcommand(
    "summarize",
    """
    textnb summarize reviews.csv
    textnb summarize reviews.xlsx --by Product --report reviews.html
    textnb summarize reviews.csv --date Posted --period week --format json
    textnb summarize tickets.csv -m topics.tnb --by Team --focus billing
    """,
)
@optional_model
@click.option(
    "--by", multiple=True, metavar="COL", help="Compare this column's values. Repeatable."
)
@click.option("--date", metavar="COL", help="The column of dates. By default it is detected.")
@click.option(
    "--period",
    type=LibraryChoice("textnb.summary.trends", "PERIODS"),
    metavar="PERIOD",
    help="day, week, month, quarter or year. By default it suits the span of the dates.",
)
@click.option(
    "--focus",
    metavar="LABEL",
    help="The label that orders groups and is followed over time. By default, the negative one.",
)
@top_option(10, "The most themes for a label.")
@min_confidence_option
@language_option
@click.option("--neutral", is_flag=True, help="Count mixed reviews and plain statements apart.")
@page_option("Also write a page with charts.")
@report_options
@record_options
def summarize_command(
    source: "Source",
    model_name: str | None,
    by: tuple[str, ...],
    date: str | None,
    period: str | None,
    focus: str | None,
    top: int,
    min_confidence: float,
    language: str | None,
    neutral: bool,
    page: str | None,
    output: str | None,
    format: str | None,
) -> None:
    """Sum up reviews: shares, trends, groups and themes.

    It classifies INPUT and gives each label's share, overall, by group and over time, and what each
    label's records are about. If there are ratings, it compares the labels with them.
    """
    from textnb.model.unsure import check_min_confidence
    from textnb.report.overview import blocks, rows
    from textnb.summary.summarizing import default_model_name, summarize

    check_min_confidence(min_confidence, "--min-confidence")
    check_outputs({"-o": output, "--report": page}, source.paths)
    format = report_format(output, format)
    with working("summarizing", not source.is_typed):
        model_name = model_name or default_model(default_model_name(source))
        summary = summarize(
            source,
            model_name,
            by=by,
            date=date,
            period=period,
            focus=focus,
            top=top,
            min_confidence=min_confidence,
            language=language,
            neutral=neutral,
        )
        if page:
            from textnb.report.page.overview import render

            # The page is for sending on, so it names files without their folders.
            title = ", ".join(Path(path).name or path for path in source.inputs if path != "-")
            write_page(page, render(summary, title or "the input", Path(model_name).name))
    forms = Report(partial(blocks, summary), lambda: dict(summary), partial(rows, summary))
    write_reports(output, format, [forms])
