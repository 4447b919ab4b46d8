"""What `learn` and `forget` share: changing a model so that no other update is lost."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.common.console import say, working
from textnb.cli.common.guards import check_model_output
from textnb.cli.common.inputs import Input, example_options
from textnb.cli.common.options import model_option, output_option
from textnb.cli.common.saving import described, report_pruning
from textnb.errors import OptionError
from textnb.files import locked

if TYPE_CHECKING:
    from textnb.model import Model
    from textnb.model.teaching import Course


def update_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """`model_name`, `output`, `weight` and `source`."""
    model = model_option("The model to change.", required=True)
    output = output_option("Write the changed model here, and leave -m as it is.", "MODEL")
    weight = click.option("--weight", default=1.0, metavar="W", help="Count each example W times.")
    return model(output(weight(example_options(function))))


def update(
    name: str, output: str | None, source: Input, change: Callable[["Model", "Course"], str]
) -> None:
    """Apply `change`, which returns a line on what it did, and save the model."""
    from textnb.model import load, model_path

    if output is None and model_path(name) != Path(name):
        raise OptionError(f"the built-in model {name} can't change; write a copy with -o MODEL")
    if output is None:
        load(name)  # says what is wrong with a model before anything treats it as an output
    target = name if output is None else output
    check_model_output(target, source.paths)
    with working("updating", not source.is_typed), locked(target):
        model = load(name)
        before = model.state
        outcome = change(model, source.course(before.schema))
        if is_saved := model.state is not before or output is not None:
            model.save(target)
    say(outcome, *described(model, target) if is_saved else [f"{target} is unchanged"])
    report_pruning(model)
