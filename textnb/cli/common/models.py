"""Choosing the model for a command that applies one."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from textnb.cli.common.console import notify
from textnb.cli.common.options import model_option

if TYPE_CHECKING:
    from textnb.model import Model
    from textnb.sources import Batch

optional_model = model_option(
    "A model file, or the built-in sentiment or spam. By default mail gets spam, and anything "
    "else sentiment."
)
_DEFAULT_NOTICES = {
    "sentiment": "using the built-in sentiment model; choose another with -m",
    "spam": "using the built-in spam model; one trained on your own mail is far better",
}


def default_model(name: str) -> str:
    """Say that a built-in model stands in for -m."""
    notify(_DEFAULT_NOTICES[name])
    return name


def with_models(
    name: str | None, batches: Iterable["Batch"]
) -> Iterator[tuple["Model", Iterable["Batch"]]]:
    """Runs of batches, each with the named model or else the built-in one for its kind."""
    from textnb.model import load

    if name is not None:
        yield load(name), batches
        return
    loaded: dict[str, Model] = {}
    for default, run in groupby(batches, lambda b: "spam" if b.kind == "mail" else "sentiment"):
        if default not in loaded:
            loaded[default] = load(default_model(default))
        yield loaded[default], run
