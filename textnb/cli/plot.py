"""`textnb plot`"""

from pathlib import PurePath
from typing import TYPE_CHECKING

import click

from textnb.cli.console import notify, working
from textnb.cli.inputs import new_model_options
from textnb.cli.options import Training, model_option, output_option, subcommand, training_options
from textnb.cli.outputs import check_results_output
from textnb.errors import OptionError, TextnbError
from textnb.files.write import replacing

if TYPE_CHECKING:
    from textnb.batch import Batch
    from textnb.inputs.source import Source
    from textnb.model.schema import Schema


@subcommand(
    "plot",
    """
    textnb plot purchases.csv --label Purchased --test-size 0.25 -o regions.png
    textnb plot penguins.csv --label species -o penguins.svg \\
      --columns bill_length_mm,body_mass_g
    textnb plot commute.csv -m commute.tnb -o commute.png
    """,
)
@model_option("Draw this model's regions, instead of training.")
@output_option("The picture to write: a .png or .svg file.", "IMAGE", required=True)
@click.option("--test-size", type=float, metavar="F", help="Draw this share apart, as a test set.")
@click.option("--seed", type=int, metavar="N", help="For that split: 0 by default.")
@new_model_options
@training_options
def plot_command(
    source: "Source",
    training: Training,
    model_name: str | None,
    output: str,
    test_size: float | None,
    seed: int | None,
) -> None:
    """Draw decision regions for two columns of numbers.

    Each region has the colour of the label that is predicted there, and each point that of its
    true label. With --test-size, the training and test sets are side by side.
    """
    from textnb.batch import Batch
    from textnb.evaluation.validation import check_options
    from textnb.model.counting import count
    from textnb.model.examples import read_examples
    from textnb.model.model import from_stats, load
    from textnb.model.schema import Schema
    from textnb.model.settings import Settings

    if (format := PurePath(output).suffix[1:].lower()) not in ("png", "svg"):
        raise OptionError(f"{output}: a plot is PNG or SVG; end its name with .png or .svg")
    if model_name is not None and source.options.columns.types:
        raise OptionError("--type is for training; the model of -m has its own columns")
    check_options(model_name, None, test_size, seed, training.given)
    if seed is not None and test_size is None:
        raise OptionError("--seed shuffles the split of --test-size; add that, or drop --seed")
    check_results_output(output, [*source.paths, *training.files])
    with working("plotting", not source.is_typed):
        model, text = None, source.options.columns.text
        if model_name is None:
            schema, text = Schema.choose(source, Settings.of(**training.keywords())), ()
        else:
            model = load(model_name)
            schema = model.schema
        if schema.settings.multi_label:
            raise OptionError("a plot shows one label at each point, so it can't show tags")
        names = _axes(schema, source, model_name)
        panels = _panels(
            Batch.join(list(read_examples(source, schema, text))), test_size, seed or 0
        )
        if model is None:
            trained = next(iter(panels.values()))
            model = from_stats(schema, count(schema, trained.in_blocks()))
        from textnb.report.plot import picture

        image = picture(model, panels, names, format, notify)
    with replacing(output) as file:
        file.write(image)
    notify(f"Saved {output}")


def _axes(schema: "Schema", source: "Source", model_name: str | None) -> list[str]:
    """The model's two columns, in the order of --columns."""
    from textnb.tables.header import name_key
    from textnb.tables.infer import listed

    names, columns = schema.names("number"), schema.layout.columns
    if len(names) != 2 or len(columns) != 2:
        found = (
            "mail"
            if schema.preset.is_mail
            else listed(f"{n} ({kind})" for n, kind in columns.items())
        )
        example = ",".join(names[:2]) if len(names) > 1 else "A,B"
        raise TextnbError(
            f"{model_name or ', '.join(source.paths) or 'the input'}: a plot needs just two "
            f"columns, both of numbers, but this has {found}; "
            f"{'train with' if model_name else 'choose two with'} --columns {example}"
        )
    order = [name_key(name) for item in source.options.columns.columns for name in item.split(",")]
    keys = list(map(name_key, names))
    if model_name and order and sorted(order) != sorted(keys):
        raise OptionError(f"with -m, --columns can only reorder the model's: {listed(names)}")
    return names[::-1] if order == keys[::-1] else names


def _panels(examples: "Batch", test_size: float | None, seed: int) -> dict[str, "Batch"]:
    from textnb.evaluation.validation import holdout

    if test_size is None:
        return {"All rows": examples}
    trained, tested = map(examples.take, holdout(len(examples), test_size, seed))
    return {"Training set": trained, "Test set": tested}
