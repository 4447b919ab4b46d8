"""`textnb train`"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from textnb.cli.console import notify, say, working
from textnb.cli.inputs import new_model_options
from textnb.cli.models import described, report_pruning
from textnb.cli.options import (
    PATH,
    Training,
    output_option,
    refuse_split_lists,
    scheduler_option,
    subcommand,
    training_options,
)
from textnb.cli.outputs import check_model_output
from textnb.errors import OptionError
from textnb.report.summaries import records

if TYPE_CHECKING:
    from textnb.inputs.source import Source
    from textnb.model import Model

_MOST_RATINGS = 21  # from 0 to 10 by halves


@subcommand(
    "train",
    """
    textnb train reviews.csv -o reviews.tnb
    textnb train stars.xlsx --label Rating --map 1,2=neg --map 4,5=pos \\
      --map 3= -o stars.tnb
    textnb train pos=good.txt neg=bad.txt --lines -o lines.tnb
    textnb train takeout.zip -o mail.tnb
    textnb train few.csv --unlabelled notes/ -o notes.tnb
    textnb train --unlabelled news/ --keywords sport=goal,coach \\
      --keywords "money=shares,interest rate" -o news.tnb
    """,
)
@output_option("The model to write. One already there is replaced.", "MODEL", required=True)
@click.option(
    "--unlabelled",
    "--unlabeled",
    "unlabelled",
    multiple=True,
    type=PATH,
    metavar="INPUT",
    help="Learn from these texts too, ignoring any labels. Repeatable.",
)
@click.option(
    "--keywords",
    multiple=True,
    metavar="LABEL=WORD,...",
    help="Words or phrases that point to a label. Repeat it for each label.",
)
@scheduler_option
@new_model_options
@training_options
def train_command(
    source: "Source",
    training: Training,
    output: str,
    unlabelled: Sequence[str],
    keywords: Sequence[str],
    scheduler: str | None,
) -> None:
    """Train a model on labelled texts, mail or a table.

    INPUT is a file, a folder, an archive or - for standard input. Labels come from LABEL=PATH, a
    table's label column, mail's own folders, or the names of a folder's subfolders. With --keywords
    no INPUT is needed.
    """
    from textnb.model import train

    if scheduler and (unlabelled or keywords):
        raise OptionError("--unlabelled and --keywords run on one machine; leave out --scheduler")
    if keywords:
        refuse_split_lists(source.inputs, '--keywords a=one,two --keywords "b=three,four five"')
    pool = replace(source, inputs=unlabelled, given=None, records_read=Counter())
    # Beside those two options, standard input is read only if it is named.
    has_examples = bool(source.inputs or source.given or not (keywords or unlabelled))
    sources = [source] * has_examples + [pool] * bool(unlabelled)
    if sum("-" in each.paths for each in sources) > 1:
        raise OptionError("standard input can be read only once; give the other one as a file")
    check_model_output(output, [path for each in sources for path in each.paths])
    with working("training", not any(each.is_typed for each in sources)):
        if scheduler is None:
            model = train(
                source if has_examples else None,
                unlabelled=pool if unlabelled else None,
                keywords=keywords,
                **training.keywords(),
            )
        else:
            model = _trained_on_cluster(source, training, scheduler)
        model.save(output)
    say(*map(_what_was_read, sources), *described(model, output))
    report_pruning(model)
    _report_amounts(model)


def _what_was_read(source: "Source") -> str:
    origin = f" from {', '.join(source.inputs)}" if 0 < len(source.inputs) <= 3 else ""
    return f"Read {records(source.records_read)}{origin}"


def _report_amounts(model: "Model") -> None:
    """A column of prices or ages is a common mistake for the labels."""
    from textnb.tables.numbers import is_number

    labels, examples = model.labels, model.fitted.joint.examples
    is_spread = len(labels) > _MOST_RATINGS and examples.min() < 2
    if is_spread and all(map(is_number, labels)):
        notify(
            f"the labels are {len(labels):,} different numbers, and each is taken for a category; "
            "if they are amounts, group them, as with --map 0..9.99=low --map 10..1000=high"
        )


def _trained_on_cluster(source: "Source", training: Training, scheduler: str) -> "Model":
    from textnb.cluster import Cluster
    from textnb.cluster.partitions import require_files

    require_files(source)
    with Cluster(scheduler) as cluster:
        return cluster.train(source, **training.keywords())
