"""The model as the library presents it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textnb.errors import Notify, OptionError, TextnbError
from textnb.features.label_column import listed
from textnb.files import StrPath
from textnb.model import state as states
from textnb.model import storage
from textnb.model.aligning import aligned
from textnb.model.lesson import Lesson, count
from textnb.model.options import batches_for, course_for, split_options
from textnb.model.predictions import Predictions
from textnb.model.python_input import is_pandas
from textnb.model.records import Examples
from textnb.model.schema import Schema
from textnb.model.scoring import predicted
from textnb.model.state import State
from textnb.model.teaching import Changes, held, unknown_mail
from textnb.sources.records import Batch

if TYPE_CHECKING:
    from textnb.model.explanation import Explanation

BUILT_IN = ("sentiment", "spam")
_BUILT_IN_FOLDER = Path(__file__).parents[1] / "pretrained"


class Model:
    """A trained classifier. Get one from `textnb.train`, `textnb.load` or `textnb.merge`.

    Wherever a method takes `data`, it is a text, an iterable of texts, a DataFrame, a dict for
    one row, or one or more `pathlib.Path`s, which are read as on the command line.
    """

    def __init__(self, state: State) -> None:
        self.state = state

    def __repr__(self) -> str:
        method, examples = self.state.schema.settings.method, self.state.engine.examples.sum()
        return f"<textnb.Model: {method}, {len(self.labels)} labels, {examples:,.0f} examples>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.state.engine.labels

    def classify(self, data: Any, min_confidence: float = 0.0, **options: Any) -> Any:
        """A dict for each record, or for a DataFrame or Series a DataFrame with the same index."""
        if not 0 <= min_confidence <= 1:
            raise OptionError("min_confidence must be from 0 to 1, such as 0.9")
        batches = batches_for(data, options, self.state.schema)
        results = (found for _, found in self.predict(batches))
        if not (is_pandas(data) or is_pandas(data, "Series")):
            return [record for found in results for record in found.records(min_confidence)]
        import pandas as pd

        names = ("source", "prediction", "confidence", "log_odds", "probabilities")
        columns: dict[str, list[Any]] = {name: [] for name in names}
        for found in results:
            for name, cells in found.fields(min_confidence).items():
                columns[name] += cells
        return pd.DataFrame(columns, data.index)

    def predict(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Predictions]]:
        """Each batch with its results, streaming."""
        return predicted(self.state, batches)

    def explain(self, data: Any, **options: Any) -> "Explanation":
        """Why one record gets its label."""
        from textnb.model.explanation import Explainer

        schema = self.state.schema
        batches = list(islice(filter(len, batches_for(data, options, schema)), 2))
        if list(map(len, batches)) != [1]:
            raise TextnbError("explain takes exactly one record; call it for each")
        return next(Explainer(self.state).explain(schema.records(batches[0]), batches[0].sources))

    def inspect(self, top: int = 20) -> dict[str, Any]:
        """The model's settings and counts, and each label's `top` most telling features."""
        from textnb.model.inspection import describe

        return describe(self.state, top)

    def learn(
        self, data: Any, labels: Iterable[Any] | None = None, weight: float = 1, **options: Any
    ) -> Changes:
        """Add examples, each counting `weight` times. Known mail is skipped or relabelled."""
        self.state.require_counts("learn")
        state, changes = self.state, Changes()
        course = course_for(data, labels, options, state.schema)
        examples = _weighted(course.examples(state.schema), weight)
        moved: list[Examples] = []
        added = count(state.schema, unknown_mail(examples, state.ledger, changes, moved))
        if added:
            self.state = states.changed(state, added, count(state.schema, moved))
            _report_trimming(self.state, state.is_trimmed, course.notify)
            if new := sorted({*self.labels} - {*state.engine.labels}):
                course.notify(
                    f"new labels: {listed(new)}; the model had {listed(state.engine.labels)}"
                )
        return changes

    def forget(
        self, data: Any, labels: Iterable[Any] | None = None, weight: float = 1, **options: Any
    ) -> int:
        """Take out examples that were learned, and say how many. If any wasn't, nothing changes."""
        state = self.state
        state.require_counts("forget")
        if state.history is None:
            raise TextnbError(
                "a pruned or built-in model keeps no record of its examples, so it can't forget; "
                "train again without them"
            )
        course = course_for(data, labels, options, state.schema)
        examples = _weighted(course.examples(state.schema), weight)
        lesson = count(state.schema, held(examples, state.schema, state.ledger))
        assert lesson is not None  # a course with no examples is an error
        if not state.ledger.covers(lesson.ledger):
            raise TextnbError(
                "the input has an example more often than the model learned it, so nothing was "
                "forgotten; remove the repeats, or lower --weight"
            )
        self.state = states.changed(state, None, lesson)
        return lesson.records

    def save(self, path: StrPath) -> None:
        storage.save(self.state, path)


def train(data: Any, labels: Iterable[Any] | None = None, **options: Any) -> Model:
    """Train on texts and their labels, on a DataFrame with `label=COLUMN`, or on paths.

    The options are those of `textnb train`, with underscores.
    """
    settings, rest = split_options(options)
    course = course_for(data, labels, rest)
    schema = course.schema(settings)
    lesson = count(schema, course.examples(schema))
    assert lesson is not None  # a course with no examples is an error
    return from_lesson(schema, lesson, course.notify)


def from_lesson(schema: Schema, lesson: Lesson, notify: Notify) -> Model:
    """A new model of what was counted."""
    state = states.taught(schema, lesson)
    _report_trimming(state, False, notify)
    return Model(state)


def load(model: StrPath) -> Model:
    """Open a model file, or a built-in model by name."""
    return Model(storage.load(model_path(model)))


def model_path(model: StrPath) -> Path:
    """The built-in model of this name, unless a model file has that very name."""
    is_built_in = os.fspath(model) in BUILT_IN and not storage.is_model(model)
    if not is_built_in and not os.path.lexists(model):
        raise TextnbError(
            f"{model}: no such model; give a model file or one of {', '.join(BUILT_IN)}"
        )
    return _BUILT_IN_FOLDER / f"{model}.tnb" if is_built_in else Path(model)


def merge(models: Iterable[Model | StrPath]) -> Model:
    """One model with the examples of all. They need the same settings and columns."""
    if not (parts := [(m if isinstance(m, Model) else load(m)).state for m in models]):
        raise OptionError("merge needs at least one model")
    parts = [aligned(state, parts[0].schema) for state in parts]
    for number, state in enumerate(parts, 1):
        state.require_counts("merge")
        if difference := parts[0].schema.difference(state.schema):
            raise TextnbError(
                f"models 1 and {number} differ in {difference}; train them with the same options"
            )
    return Model(states.merged(parts))


def _weighted(batches: Iterable[Examples], weight: float) -> Iterator[Examples]:
    if not 0 < weight <= 1e9:
        raise OptionError("--weight must be a number above 0, and at most a billion")
    return (replace(examples, weight=float(weight)) for examples in batches)


def _report_trimming(state: State, was_trimmed: bool, notify: Notify) -> None:
    if state.is_trimmed and not was_trimmed:
        notify("the vocabulary outgrew its memory budget, so the rarest n-grams were dropped")
