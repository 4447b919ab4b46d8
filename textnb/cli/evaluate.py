"""`textnb evaluate`"""

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import click

from textnb.cli.console import working
from textnb.cli.inputs import new_model_options
from textnb.cli.models import language_option, min_confidence_option
from textnb.cli.options import (
    PATH,
    Training,
    model_option,
    report_options,
    subcommand,
    training_options,
)
from textnb.cli.outputs import Report, report_format, write_reports
from textnb.cli.pages import check_outputs, page_option, write_page
from textnb.errors import OptionError

if TYPE_CHECKING:
    from textnb.inputs.source import Source


@subcommand(
    "evaluate",
    """
    textnb evaluate reviews.csv --report reviews.html
    textnb evaluate test.csv -m reviews.tnb --predictions tested.csv
    textnb evaluate purchases.csv --label Purchased --test-size 0.25
    textnb evaluate test.csv -m reviews.tnb --min-confidence 0.9
    """,
)
@model_option("Test this model, instead of training.")
@click.option("--folds", type=int, metavar="K", help="Cross-validate in K folds: 5 by default.")
@click.option("--test-size", type=float, metavar="F", help="Test on this share, train on the rest.")
@click.option("--seed", type=int, metavar="N", help="For the shuffle: 0 by default.")
@min_confidence_option
@language_option
@click.option(
    "--predictions", type=PATH, metavar="FILE", help="Write each prediction beside its true label."
)
@page_option("Also write a page with curves, telling features and the worst mistakes.")
@report_options
@new_model_options
@training_options
def evaluate_command(
    source: "Source",
    training: Training,
    model_name: str | None,
    folds: int | None,
    test_size: float | None,
    seed: int | None,
    min_confidence: float,
    language: str | None,
    predictions: str | None,
    page: str | None,
    output: str | None,
    format: str | None,
) -> None:
    """Measure accuracy on labelled examples.

    With -m it tests that model. Otherwise it trains on part of INPUT and tests on the rest, in
    stratified folds that keep the repeats of a text together.
    """
    from textnb.evaluation import TagEvaluation, evaluate
    from textnb.model.unsure import check_min_confidence
    from textnb.output import open_results
    from textnb.report import evaluation, tag_evaluation

    check_min_confidence(min_confidence, "--min-confidence")
    if model_name is not None and (source.options.columns.columns or source.options.columns.types):
        raise OptionError("--columns and --type are for training; the model of -m has its own")
    paths = {"-o": output, "--predictions": predictions, "--report": page}
    check_outputs(paths, [*source.paths, *training.files])
    format = report_format(output, format)  # a name that is refused costs no training
    with working("evaluating", not source.is_typed), ExitStack() as stack:
        rows = None
        if predictions:
            rows = stack.enter_context(open_results(predictions, None, source.is_several))
        result = evaluate(
            source,
            model=model_name,
            folds=folds,
            test_size=test_size,
            seed=seed,
            min_confidence=min_confidence,
            language=language,
            keep=bool(page),
            write=rows.write if rows else None,
            **training.keywords(),
        )
        if page:
            from textnb.report.page import render, tags

            title = ", ".join(source.inputs) or "the input"
            title = f"{model_name} on {title}" if model_name else title
            if isinstance(result, TagEvaluation):
                write_page(page, tags.render(result, title))
            else:
                write_page(page, render(result, title))
    report = tag_evaluation if isinstance(result, TagEvaluation) else evaluation
    forms = Report(partial(report.blocks, result), result.summary, partial(report.rows, result))
    write_reports(output, format, [forms])
