"""Choosing the model that a command applies, and describing the one that it writes."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.console import notify
from textnb.cli.options import model_option
from textnb.report.pool import pool_lines
from textnb.report.summaries import breakdown, counted, file_size, number

if TYPE_CHECKING:
    from textnb.inputs.source import Source
    from textnb.model import Model

optional_model = model_option(
    "A model file, or the built-in sentiment or spam. By default mail gets spam, and anything "
    "else sentiment."
)
min_confidence_option = click.option(
    "--min-confidence", default=0.0, metavar="P", help="Call predictions below P (0 to 1) unsure."
)
language_option = click.option(
    "--language",
    metavar="CODE",
    help="For the sentiment model: the language of every text, such as es. By default each "
    "text's own is found.",
)
_DEFAULT_NOTICES = {
    "sentiment": "using the built-in sentiment model; choose another with -m",
    "spam": "using the built-in spam model; one trained on your own mail is far better",
}

_PRUNED = (
    "a pruned or built-in model keeps no record of its examples: it can't forget, skip mail that "
    "it knows or refit its weights, and learning or merging counts pruned features from zero"
)


def default_model(name: str) -> str:
    """Say that a built-in model stands in for -m."""
    notify(_DEFAULT_NOTICES[name])
    return name


class BuiltInModels(dict[str, "Model"]):
    """The default model for each kind of batch, loaded on whichever machine first asks for it."""

    def __init__(self, language: str | None = None, neutral: bool = False) -> None:
        self._language, self._neutral = language, neutral

    def __missing__(self, kind: str) -> "Model":
        from textnb.model import load

        if kind == "table":
            return self["text"]
        if kind == "mail":
            return self.setdefault(kind, load(default_model("spam")))
        model = load(default_model("sentiment"))
        return self.setdefault(kind, model.using(self._language, self._neutral))


def with_models(
    name: str | None, source: "Source", language: str | None = None, neutral: bool = False
) -> Iterator[tuple["Model", "Source"]]:
    """The source in runs, each with the named model or else the built-in one for its kind."""
    from textnb.inputs.source import Source
    from textnb.model import load

    if name is not None:
        yield load(name).using(language, neutral), source
        return
    models = BuiltInModels(language, neutral)
    for model, run in groupby(source.batches(), lambda batch: models[batch.kind]):
        yield model, Source(given=run, options=source.options, notify=source.notify)


def described(model: "Model", path: str) -> list[str]:
    """Its examples by label, its accuracy beside a guess's, and where it now is."""
    facts = model.inspect(top=0)
    size = file_size(Path(path).stat().st_size)
    method, features = facts["settings"]["method"], counted(facts["features"], "feature")
    lines = _of_tags(facts) if facts["settings"]["multi_label"] else _of_labels(facts)
    return [*lines, f"Saved {path} ({method}, {features}, {size})"]


def _of_tags(facts: dict[str, Any]) -> list[str]:
    tags, records = facts["examples"], facts["records"]
    heading = f"The model has {counted(records, 'example')} and {counted(len(tags), 'tag')}:"
    lines = [heading, *breakdown(tags, records)]
    if (micro_f1 := facts["left_out_micro_f1"]) is not None:
        lines.append(
            f"Estimated on left-out examples: micro F1 {micro_f1:.3f}, "
            f"likeliest tag right {facts['left_out_precision_at_1']:.1%}"
        )
    return [*lines, f"A tag is given from a probability of {facts['cutoff']:.2f}"]


def _of_labels(facts: dict[str, Any]) -> list[str]:
    examples, accuracy = facts["examples"], facts["left_out_accuracy"]
    total, commonest = sum(examples.values()), max(examples, key=examples.__getitem__)
    lines = [f"The model has {counted(total, 'example')}:", *breakdown(examples)] if total else []
    lines += pool_lines(facts)
    if accuracy is not None:
        lines.append(f"Accuracy, estimated on left-out examples: {accuracy:.1%}")
    if all(examples.values()):
        share = examples[commonest] / total
        lines.append(f"Always guessing the commonest label scores {share:.1%} ({commonest})")
    if facts["is_mail"] and (verdicts := facts["verdicts"]):
        lines.append(
            f"The cutoff aims at {verdicts['max_false_positive_rate'] * 100:.3g}% of ham marked "
            f"spam; the lowest rate that {number(verdicts['left_out_ham'])} test messages can "
            f"confirm is {verdicts['supported_false_positive_rate'] * 100:.3g}%"
        )
    return lines


def report_pruning(model: "Model") -> None:
    if model.schema.method.can_update and not model.can_forget:
        notify(_PRUNED)
