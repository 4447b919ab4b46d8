"""`--report`: the HTML page that a command writes besides its other output."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath

import click

from textnb.cli.console import notify
from textnb.cli.options import PATH, Decorator
from textnb.cli.outputs import check_results_output
from textnb.errors import OptionError
from textnb.files.write import replacing

_PAGE_SUFFIXES = (".html", ".htm")
_OTHER_SUFFIXES = (".pdf", ".docx", ".xlsx", ".csv", ".json", ".md", ".png")


def page_option(help: str) -> Decorator:
    return click.option("--report", "page", type=PATH, metavar="FILE.html", help=help)


def check_outputs(paths: Mapping[str, str | None], inputs: Iterable[str]) -> None:
    """Refuse what can't be written. `paths` are by option, among which are -o and --report."""
    output, page, inputs = paths["-o"] or "-", paths["--report"], list(inputs)
    written = [output, *(path for option, path in paths.items() if path and option != "-o")]
    if len(set(map(os.path.realpath, written))) < len(written):
        *others, last = paths
        raise OptionError(f"{', '.join(others)} and {last} need a file each; change one, or set -o")
    for path in written:
        check_results_output(path, inputs)
    if PurePath(output).suffix.lower() in _PAGE_SUFFIXES:
        raise OptionError(f"{output}: -o writes the figures; for a page, use --report {output}")
    if page and PurePath(page).suffix.lower() in _OTHER_SUFFIXES:
        raise OptionError(f"{page}: --report writes a web page; end its name with .html")


def write_page(path: str, html: str) -> None:
    """Readable by its owner alone, as it quotes the input."""
    with replacing("/dev/stdout" if path == "-" else path, private=True) as file:
        file.write(html.encode())
    if path != "-":
        notify(f"Saved {path}")
