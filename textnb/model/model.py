"""The model as the library presents it."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast, overload

from textnb.batch import Batch
from textnb.errors import Notify, OptionError, TextnbError
from textnb.files.write import StrPath
from textnb.imap.known import KnownMail
from textnb.inputs.direct import is_pandas
from textnb.inputs.source import Data, ExampleOptions, RecordOptions, Source
from textnb.model import file
from textnb.model.counting import TrainingStats, count
from textnb.model.examples import Changes, as_learned, not_yet_learned, read_examples
from textnb.model.fitted import FittedModel, fit, update
from textnb.model.keywords import KeywordsGiven
from textnb.model.language_updates import learn_by_language, merge_by_language
from textnb.model.languages import with_language
from textnb.model.learned_mail import may_hold_format1_mail
from textnb.model.neutral import with_neutral
from textnb.model.pooled import real_examples
from textnb.model.predict import Prediction, Predictions, predict
from textnb.model.schema import Schema
from textnb.model.settings import TrainingOptions, split_options
from textnb.model.spam.fitting import filter_notices
from textnb.model.spam.holding import Holder, held_back, with_held_back, without_held_back
from textnb.model.unsure import check_min_confidence
from textnb.model.weighting import weighted
from textnb.tables.infer import listed
from textnb.tables.typed import frame_like, is_arrow_frame

if TYPE_CHECKING:
    import pandas as pd

    from textnb.model.explain import Explainer, Explanation

BUILT_IN = ("sentiment", "spam")


class Model:
    """A trained classifier. Get one from `textnb.train`, `textnb.load` or `textnb.merge`.

    Wherever a method takes `data`, it is a text, an iterable of texts, a DataFrame, a dict for one
    row, or one or more `pathlib.Path`s, which are read as on the command line. The `options` are
    those of the command of the same name, with underscores; docs/library.md lists them.

    Threads may share a model. Updates take turns, and a call that classifies uses the model as it
    was when the call began.
    """

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted
        self._updating = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_updating"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _updating=threading.RLock())

    def __repr__(self) -> str:
        method, examples = self.schema.settings.method, real_examples(self.fitted).sum()
        noun = "labels"
        if self.schema.settings.multi_label:
            noun, examples = "tags", self.fitted.joint.examples[0]
        return f"<textnb.Model: {method}, {len(self.labels)} {noun}, {examples:,.0f} examples>"

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, sorted."""
        return self.fitted.labels

    @property
    def schema(self) -> Schema:
        """The model's columns and settings."""
        return self.fitted.schema

    @property
    def can_forget(self) -> bool:
        """Whether it keeps a record of its examples, which pruned and built-in models don't."""
        return self.fitted.can_forget

    def using(self, language: str | None = None, neutral: bool = False) -> "Model":
        """A copy that always classifies with these options of `classify`."""
        return Model(with_neutral(with_language(self.fitted, language), neutral))

    @overload
    def classify(  # type: ignore[overload-overlap]
        self,
        data: "pd.DataFrame | pd.Series[Any]",
        min_confidence: float = ...,
        *,
        language: str | None = ...,
        neutral: bool = ...,
        **options: Unpack[RecordOptions],
    ) -> "pd.DataFrame": ...

    @overload
    def classify(
        self,
        data: Data,
        min_confidence: float = ...,
        *,
        language: str | None = ...,
        neutral: bool = ...,
        **options: Unpack[RecordOptions],
    ) -> list[Prediction]: ...

    def classify(
        self,
        data: Data,
        min_confidence: float = 0.0,
        *,
        language: str | None = None,
        neutral: bool = False,
        **options: Unpack[RecordOptions],
    ) -> "list[Prediction] | pd.DataFrame":
        """Predict a label for each record.

        Args:
            data: The records.
            min_confidence: From 0 to 1. A prediction below it is "unsure", as a blank record
                or a tie always is.
            language: For the sentiment model, the code of every record's language, such as "es".
                By default each record's own is found.
            neutral: Whether a record that is neither clearly positive nor clearly negative is
                "neutral".

        Returns:
            A dict for each record, or for a DataFrame or Series a DataFrame with the same index.
            A table of polars or Arrow gives one of that library.
        """
        check_min_confidence(min_confidence)
        results = self.predict(data, language=language, neutral=neutral, **options)
        if not (is_pandas(data) or is_pandas(data, "Series") or is_arrow_frame(data)):
            return [record for found in results for record in found.records(min_confidence)]
        names = ("source", "prediction", "confidence", "log_odds", "probabilities")
        columns: dict[str, list[Any]] = {name: [] for name in names}
        columns |= {"language": []} if self.fitted.languages else {}
        for found in results:
            for name, cells in found.fields(min_confidence).items():
                columns[name] += cells
        if is_arrow_frame(data):
            return cast("pd.DataFrame", frame_like(data, columns))
        import pandas as pd

        return pd.DataFrame(columns, cast("pd.DataFrame", data).index)

    def predict(
        self,
        data: Data,
        *,
        language: str | None = None,
        neutral: bool = False,
        **options: Unpack[RecordOptions],
    ) -> Iterator[Predictions]:
        """As `classify`, but streaming: the results a batch at a time, with their scores."""
        source = Source.of(data, None, options, uses_labels=False)
        fitted, chosen = self.using(language, neutral).fitted, source.options
        return predict(fitted, source.batches(), chosen.columns.text, chosen.limits)

    def explain(
        self,
        data: Data,
        *,
        language: str | None = None,
        tags: str | Iterable[str] = (),
        **options: Unpack[RecordOptions],
    ) -> "Explanation":
        """The evidence behind the prediction for `data`, which must be one record.

        From a model of tags, its `tags` has that for each tag given, or for these `tags`.
        """
        source = Source.of(data, None, options, uses_labels=False)
        batches = list(islice(filter(len, source.batches()), 2))
        if list(map(len, batches)) != [1]:
            raise TextnbError("explain takes exactly one record; call it for each")
        records = self.schema.select(batches[0], source.options.columns.text)
        chosen = (tags,) if isinstance(tags, str) else tuple(tags)
        return next(replace(self.using(language).explainer(), tags=chosen).explain(records))

    def explainer(
        self,
        most: int | None = None,
        highlights: bool = True,
        bayes_rule: bool = False,
        by_word: bool = True,
    ) -> "Explainer":
        """What explains many records at a time. The arguments are those of `Explainer`."""
        from textnb.model.explain import Explainer

        return Explainer(self.fitted, most, highlights, bayes_rule, by_word)

    def inspect(self, top: int = 20, language: str | None = None) -> dict[str, Any]:
        """The model's settings and counts, as the command's JSON has them.

        Args:
            top: How many features to list for a label, and categories for a column.
            language: For the sentiment model, the one whose counts to give; English by default.
        """
        from textnb.model.inspect import describe

        return describe(with_language(self.fitted, language), top)

    def learn(
        self,
        data: Data,
        labels: Iterable[Any] | None = None,
        weight: float = 1,
        *,
        max_false_positive_rate: float | None = None,
        sample_weight: Iterable[float] | None = None,
        language: str | None = None,
        **options: Unpack[ExampleOptions],
    ) -> Changes:
        """Add examples. Mail that the model knows is skipped, or moved to its new label.

        A spam filter also skips new mail that looks like spam and only lies in the inbox.

        Args:
            data: The examples.
            labels: One for each, unless `data` holds them.
            weight: How many times each example counts.
            max_false_positive_rate: A new share of good mail that may get the verdict spam.
            sample_weight: How many times each record counts, as for `train`; times `weight`.
            language: As for `classify`.

        Returns:
            How many examples were added, moved and skipped.
        """
        source = self._source(data, labels, options)
        known = KnownMail(lambda ids, names: self.fitted.example_index.has(ids, names))
        known.held_back, known.correspondents = held_back(self.fitted), source.correspondents
        if source.labels is None and sample_weight is None:  # which go by a record's place
            source.options = replace(source.options, known_mail=known)
        is_labelled = source.labels is not None
        source, changes = weighted(source, sample_weight, weight), Changes()
        with self._updating:
            before = self.fitted.with_false_positive_rate(max_false_positive_rate)
            before.require_counts("learn")
            schema, limits = before.schema, source.options.limits
            moved: list[Batch] = []
            text, index = source.options.columns.text, before.example_index
            holder = Holder(before, known.correspondents)
            examples = read_examples(source, schema, text, index, None if is_labelled else holder)
            if with_language(before, language).languages:
                after = learn_by_language(before, examples, language, source, changes)
            else:
                new_examples = not_yet_learned(examples, index, changes, moved)
                added = count(schema, new_examples, limits)
                removed = count(schema, moved, limits) if changes.moved else None
                after = update(before, added, removed, limits) if added.records else before
            after = after.with_correspondents(known.correspondents.addresses)
            after = holder.noted_in(after, source.notify)
            self.fitted = before if after is before else _as_users(after)
        changes.skipped += known.skipped + len(holder)
        _report_trimming(after, before.is_trimmed, source.notify)
        for notice in filter_notices(after, before):
            source.notify(notice)
        if new := sorted({*after.labels} - {*before.labels}):
            source.notify(f"new labels: {listed(new)}; the model had {listed(before.labels)}")
        return changes

    def forget(
        self,
        data: Data,
        labels: Iterable[Any] | None = None,
        weight: float = 1,
        *,
        sample_weight: Iterable[float] | None = None,
        **options: Unpack[ExampleOptions],
    ) -> int:
        """Take out examples that were learned. If any wasn't, nothing changes.

        The arguments are those of `learn`.

        Returns:
            How many examples were taken out.
        """
        self.fitted.require_counts("forget")
        if not self.can_forget:
            raise TextnbError(
                "a pruned or built-in model keeps no record of its examples, so it can't forget; "
                "train again without them"
            )
        source = weighted(self._source(data, labels, options), sample_weight, weight)
        with self._updating:
            before, schema = self.fitted, self.schema
            text, index = source.options.columns.text, before.example_index
            examples = read_examples(source, schema, text, index)
            examples = without_held_back(examples, held := held_back(before), index)
            examples = as_learned(examples, schema, index)
            removed = count(schema, examples, source.options.limits)
            if not before.example_index.covers(removed.example_index):
                raise TextnbError(
                    "the input has an example more often than the model learned it, so nothing "
                    "was forgotten; remove the repeats, or lower --weight"
                )
            after = update(before, None, removed) if removed.records else before
            self.fitted = with_held_back(after, held)
        return removed.records

    def _source(self, data: Data, labels: Iterable[Any] | None, options: ExampleOptions) -> Source:
        """Of examples to learn or forget."""
        source = Source.of(data, labels, options)
        if may_hold_format1_mail(self.schema, self.fitted.example_index):
            source.options = replace(source.options, whole_messages=True)
        return source

    def save(self, path: StrPath) -> None:
        """Write the model to `path` in one step, readable by its owner alone."""
        file.save(self.fitted, path)


def train(
    data: "Data | None" = None,
    labels: Iterable[Any] | None = None,
    *,
    unlabelled: "Data | None" = None,
    keywords: KeywordsGiven | None = None,
    sample_weight: Iterable[float] | None = None,
    **options: Unpack[TrainingOptions],
) -> Model:
    """Train a new model.

    Args:
        data: Texts, a DataFrame, dicts for rows, or one or more `pathlib.Path`s.
        labels: One for each record, unless `data` holds them: in a column, which `label=` can
            name, or in the names of folders.
        unlabelled: More records to learn from, in any form that `data` has. Labels are ignored.
        keywords: For each label, some words or phrases that point to it. With these, `data` may
            be left out.
        sample_weight: How many times each record counts, labelled or not. 0 leaves it out.
        **options: Those of `textnb train`, with underscores.
    """
    settings, rest = split_options(options)
    if settings.multi_label and (unlabelled is not None or keywords):
        raise OptionError("--unlabelled and --keywords need one label a text; drop --multi-label")
    if data is None or unlabelled is not None or keywords:
        from textnb.model.semisupervised import train_with_pool

        return Model(
            train_with_pool(data, labels, unlabelled, keywords, sample_weight, settings, rest)
        )
    source = Source.of(data, labels, rest)
    schema = Schema.choose(source, settings)
    if sample_weight is not None and not schema.method.can_update:
        raise OptionError(f"the method {settings.method} takes no sample_weight; use the default")
    examples = read_examples(weighted(source, sample_weight), schema)
    stats = count(schema, examples, source.options.limits)
    return from_stats(schema, stats, source)


def from_stats(schema: Schema, stats: TrainingStats, source: Source | None = None) -> Model:
    """A new model of what was counted in the source."""
    source = source or Source()
    fitted = fit(schema, stats).with_correspondents(source.correspondents.addresses)
    _report_trimming(fitted, False, source.notify)
    for notice in filter_notices(fitted):
        source.notify(notice)
    return Model(fitted)


def load(model: StrPath) -> Model:
    """Open a model file, or a built-in model by its name: "sentiment" or "spam"."""
    return Model(file.load(model_path(model)))


def model_path(model: StrPath) -> Path:
    """The built-in model of this name, unless a model file has that very name."""
    is_built_in = os.fspath(model) in BUILT_IN and not file.is_model(model)
    if not is_built_in and not os.path.lexists(model):
        raise TextnbError(
            f"{model}: no such model; give a model file or one of {', '.join(BUILT_IN)}"
        )
    return file.BUILT_IN_FOLDER / f"{model}.tnb" if is_built_in else Path(model)


def as_model(model: Model | StrPath) -> Model:
    return model if isinstance(model, Model) else load(model)


def merge(models: Iterable[Model | StrPath]) -> Model:
    """A new model with the examples of all.

    Args:
        models: Models, or their paths. They need the same settings and columns.
    """
    if not (parts := [as_model(model).fitted for model in models]):
        raise OptionError("merge needs at least one model")
    return Model(_as_users(merge_by_language(parts)))


def _as_users(fitted: FittedModel) -> FittedModel:
    """A built-in model that has changed is the user's own, as it would be once saved and loaded."""
    return replace(fitted, is_built_in=False) if fitted.is_built_in else fitted


def _report_trimming(fitted: FittedModel, was_trimmed: bool, notify: Notify) -> None:
    if fitted.is_trimmed and not was_trimmed:
        notify("the vocabulary outgrew its memory budget, so the rarest n-grams were dropped")
