"""`textnb merge`"""

import click

from textnb.cli.common.console import say, working
from textnb.cli.common.guards import check_model_output
from textnb.cli.common.options import PATH, output_option, subcommand
from textnb.cli.common.saving import described, report_pruning
from textnb.files import locked
from textnb.report.summaries import counted


@subcommand("merge", "textnb merge january.tnb february.tnb -o both.tnb")
@click.argument("names", nargs=-1, type=PATH, required=True, metavar="MODEL...")
@output_option("The model to write, which may be one of those merged.", "MODEL", required=True)
def command(names: tuple[str, ...], output: str) -> None:
    """Combine models that were trained apart.

    They need the same settings and columns.
    """
    from textnb.model import merge

    check_model_output(output)
    with working("merging"), locked(output):
        model = merge(names)
        model.save(output)
    say(f"Merged {counted(len(names), 'model')}", *described(model, output))
    report_pruning(model)
