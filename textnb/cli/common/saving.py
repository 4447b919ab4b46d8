"""What the commands that write a model say about it."""

from pathlib import Path
from typing import TYPE_CHECKING

from textnb.cli.common.console import notify
from textnb.report.summaries import counted, file_size, number, shares

if TYPE_CHECKING:
    from textnb.model import Model

_PRUNED = (
    "a pruned or built-in model keeps no record of its examples: it can't forget, skip mail that "
    "it knows or refit its weights, and learning or merging counts pruned features from zero"
)


def described(model: "Model", path: str) -> list[str]:
    """Its examples by label, its accuracy and where it now is."""
    facts = model.inspect(top=0)
    examples, accuracy = facts["examples"], facts["left_out_accuracy"]
    lines = [f"The model has {counted(sum(examples.values()), 'example')}:", *shares(examples)]
    if accuracy is not None:
        lines.append(f"Accuracy, estimated on left-out examples: {accuracy:.1%}")
    if facts["is_mail"] and (verdicts := facts["verdicts"]):
        lines.append(
            f"Spam cutoff set for {verdicts['max_false_positive_rate'] * 100:.3g}% of ham marked "
            f"spam; {number(verdicts['left_out_ham'])} left-out ham can vouch for "
            f"{verdicts['supported_false_positive_rate'] * 100:.3g}%"
        )
    size = file_size(Path(path).stat().st_size)
    method, features = facts["settings"]["method"], counted(facts["features"], "feature")
    return [*lines, f"Saved {path} ({method}, {features}, {size})"]


def report_pruning(model: "Model") -> None:
    if model.state.history is None and model.state.schema.settings.method != "nbsvm":
        notify(_PRUNED)
