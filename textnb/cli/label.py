"""`textnb label`"""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from textnb.cli.console import notify, say, working
from textnb.cli.inputs import record_options
from textnb.cli.options import (
    REPORT_FORMATS,
    model_option,
    output_option,
    refuse_split_lists,
    subcommand,
)

if TYPE_CHECKING:
    from textnb.inputs.source import Source


@subcommand(
    "label",
    """
    textnb label reviews.csv -o labels.csv
    textnb label tickets/ -o labels.csv --labels billing,bug,other
    textnb label tickets/ -o tags.csv --labels billing,bug,urgent --multi-label
    textnb label reviews.csv -o labels.csv --keywords bug=crash,freezes \\
      --keywords praise=love,great -m reviews.tnb
    """,
)
@output_option("The file for your answers. If it exists, you go on with it.", required=True)
@click.option(
    "--format",
    type=click.Choice(REPORT_FORMATS[1:], case_sensitive=False),
    metavar="FORMAT",
    help=f"{', '.join(REPORT_FORMATS[1:])}. By default it follows the extension of -o, or is csv.",
)
@click.option("--labels", multiple=True, metavar="A,B,C", help="Labels to start with.")
@click.option(
    "--keywords", multiple=True, metavar="LABEL=WORD,WORD", help="Words for a label. Repeatable."
)
@click.option("--multi-label", is_flag=True, help="A text may have several tags, or none.")
@model_option(
    "Where to save the model: by default beside -o. If it names a model from elsewhere, that one "
    "makes the first guesses and is not changed."
)
@click.option("--port", default=0, metavar="N", help="On 127.0.0.1. By default any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@record_options
def label_command(
    source: "Source",
    output: str,
    format: str | None,
    labels: tuple[str, ...],
    keywords: tuple[str, ...],
    multi_label: bool,
    model_name: str | None,
    port: int,
    no_browser: bool,
) -> None:
    """Label texts on a local page, while a model learns and picks the next.

    Each answer is saved at once. Finishing on the page, or Ctrl-C, also saves a model and the
    whole input with labels.
    """
    from textnb.labelling import label

    if labels or keywords:
        refuse_split_lists(source.inputs, '--labels "billing,bug,sign in"')
    with ExitStack() as starting:
        starting.enter_context(working("reading", not source.is_typed))

        def ready(address: str) -> None:
            starting.close()
            say(address)
            notify("Open that address to label. Finish there, or press Ctrl-C here.")

        outcome = label(
            source,
            output,
            ",".join(labels),
            keywords,
            model_name,
            multi_label=multi_label,
            format=format,
            port=port,
            browser=not no_browser,
            ready=ready,
        )
    for line in outcome.lines():
        notify(line)
