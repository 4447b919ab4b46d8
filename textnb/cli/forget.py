"""`textnb forget`"""

from typing import TYPE_CHECKING

from textnb.cli.common.inputs import Input
from textnb.cli.common.options import subcommand
from textnb.cli.common.updating import update, update_options
from textnb.report.summaries import counted

if TYPE_CHECKING:
    from textnb.model import Model
    from textnb.model.teaching import Course


@subcommand(
    "forget",
    """
    textnb forget mistakes.csv -m reviews.tnb
    textnb forget ham=private.eml -m mail.tnb
    """,
)
@update_options
def command(source: Input, model_name: str, output: str | None, weight: float) -> None:
    """Take examples back out of a model.

    If the model never learned one of them, nothing changes.
    """

    def forget(model: "Model", course: "Course") -> str:
        return f"Forgot {counted(model.forget(course, weight=weight), 'example')}"

    update(model_name, output, source, forget)
