"""`textnb learn`"""

from typing import TYPE_CHECKING

from textnb.cli.common.inputs import Input
from textnb.cli.common.options import rate_option, subcommand
from textnb.cli.common.updating import update, update_options

if TYPE_CHECKING:
    from textnb.model import Model
    from textnb.model.teaching import Course


@subcommand(
    "learn",
    """
    textnb learn more.csv -m reviews.tnb
    textnb learn spam=missed.eml -m mail.tnb
    textnb learn --string "This is sick" --label positive --weight 20 \\
      -m sentiment -o mine.tnb
    """,
)
@rate_option
@update_options
def command(
    source: Input,
    model_name: str,
    output: str | None,
    weight: float,
    max_false_positive_rate: float | None,
) -> None:
    """Add examples to a model.

    Mail that the model knows is skipped, or relearned if it has moved to another label, so to
    correct a filter, learn the whole export again.
    """

    def learn(model: "Model", course: "Course") -> str:
        if max_false_positive_rate is not None:
            model.state = model.state.with_false_positive_rate(max_false_positive_rate)
        changes = model.learn(course, weight=weight)
        return f"{changes.added:,} added, {changes.moved:,} moved, {changes.skipped:,} skipped"

    update(model_name, output, source, learn)
