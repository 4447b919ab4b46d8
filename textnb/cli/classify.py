"""`textnb classify`"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.console import notify, working
from textnb.cli.inputs import record_options
from textnb.cli.models import (
    BuiltInModels,
    language_option,
    min_confidence_option,
    optional_model,
    with_models,
)
from textnb.cli.options import rate_option, results_options, scheduler_option, subcommand
from textnb.cli.outputs import check_results_output
from textnb.report.summaries import breakdown, records

if TYPE_CHECKING:
    from textnb.arrays import Floats
    from textnb.batch import Batch
    from textnb.inputs.source import Source
    from textnb.model.predict import Predictions


@subcommand(
    "classify",
    """
    textnb classify review.txt
    textnb classify --string "Arrived late and broken"
    textnb classify new.csv -m reviews.tnb -o results.xlsx
    textnb classify --row Outlook=Sunny -m weather.tnb
    cat tweets.txt | textnb classify --lines --format jsonl
    """,
)
@optional_model
@results_options
@min_confidence_option
@click.option("--probabilities", is_flag=True, help="Add a column p_LABEL for each label.")
@language_option
@click.option("--neutral", is_flag=True, help="Call mixed reviews and plain statements neutral.")
@rate_option
@scheduler_option
@record_options
def classify_command(
    source: "Source",
    model_name: str | None,
    output: str | None,
    format: str | None,
    min_confidence: float,
    probabilities: bool,
    language: str | None,
    neutral: bool,
    max_false_positive_rate: float | None,
    scheduler: str | None,
) -> None:
    """Predict a label for each text, row or message.

    INPUT is a file, a folder, an archive or - for standard input, which is the default. A blank
    text or a tie is unsure, and so is a text with no word that a built-in model knows, or in a
    language that it lacks.
    """
    from textnb.model.coverage import Coverage
    from textnb.model.unsure import check_min_confidence
    from textnb.output import open_results

    check_min_confidence(min_confidence, "--min-confidence")
    check_results_output(output, source.paths)
    totals: Counter[str] = Counter()
    coverage, tagged = Coverage(), 0
    fills_terminal = output in (None, "-") and sys.stdout.isatty()
    with (
        working("classifying", not fills_terminal and not source.is_typed),
        open_results(output, format, source.is_several) as results,
    ):
        for predictions in _scored(source, model_name, scheduler, language, neutral):
            batch = predictions.batch
            columns = predictions.columns(min_confidence, max_false_positive_rate)
            if probabilities and results.format not in ("json", "jsonl"):
                columns |= _probability_columns(*columns["probabilities"])
            is_table = results.format == "table"
            results.write(columns, batch, _shown(batch, predictions) if is_table else None)
            given = columns.get("verdict", columns["prediction"])
            if predictions.fitted.schema.settings.multi_label:
                tagged += len(given)
                given = [tag for tags in given for tag in tags or ["(no tag)"]]
            totals.update(given)
            coverage.add(predictions)
    destination = "" if output in (None, "-") else f" into {output}"
    heading = f"Classified {records(source.records_read)}{destination}:"
    for line in (heading, *breakdown(totals, tagged)):
        notify(line)
    coverage.report(notify)


def _probability_columns(labels: Sequence[str], table: "Floats") -> dict[str, Any]:
    return {f"p_{label}": column for label, column in zip(labels, table.T, strict=True)}


def _scored(
    source: "Source",
    model_name: str | None,
    scheduler: str | None,
    language: str | None,
    neutral: bool,
) -> Iterator["Predictions"]:
    from textnb.model import load

    if scheduler is None:
        for model, part in with_models(model_name, source, language, neutral):
            yield from model.predict(part)
        return
    from textnb.cluster import Cluster
    from textnb.cluster.partitions import require_files

    require_files(source)
    models = (
        BuiltInModels(language, neutral)
        if model_name is None
        else load(model_name).using(language, neutral)
    )
    with Cluster(scheduler) as cluster:
        yield from cluster.predict(source, models)


def _shown(batch: "Batch", predictions: "Predictions") -> Sequence[str] | None:
    """The text to show for each record on a terminal; None to let the writer choose."""
    from textnb.inputs.source import as_table

    texts = predictions.fitted.schema.names("text")
    if batch.messages:
        return as_table(batch).columns["subject"]
    if batch.kind == "table" and texts:
        return predictions.selected.columns[texts[0]]
    return None
