"""A model's columns and settings: everything needed to turn input into arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from textnb.arrays import Keys
from textnb.batch import Batch
from textnb.bayes.categorical import Categorical
from textnb.bayes.count_table import CountTable
from textnb.bayes.distribution import Distribution, Table
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel
from textnb.bayes.radius import RadiusNeighbours
from textnb.errors import TextnbError
from textnb.inputs.source import Source
from textnb.inputs.tags import tags_hint, with_tag_columns
from textnb.model.example_index import record_digests
from textnb.model.methods import METHODS, Method
from textnb.model.presets import Preset, preset_for
from textnb.model.settings import Settings
from textnb.tables.categories import KnownCategories
from textnb.tables.columns import Layout
from textnb.text.tokenize import Tokens
from textnb.text.vectorizer import TextVectorizer

_MAY_DIFFER = ("min_count", "max_features", "max_false_positive_rate")  # they change no count
_TAGS_AS_LABELS = 66  # so the sample holds 3,000 short examples
_LABELS_AS_ONE = 4  # in their cost, where they are only ranked


@dataclass(frozen=True)
class Schema:
    settings: Settings
    layout: Layout
    preset: Preset = field(default_factory=Preset)
    # By column, once the model is fitted. They come from its counts, so they aren't stored.
    categories: Mapping[str, KnownCategories] = field(default_factory=dict, compare=False)
    # Of a mail model that never had any mail under the IDs of format 1.
    has_only_new_ids: bool = field(default=False, compare=False)

    @classmethod
    def choose(cls, source: Source, settings: Settings) -> "Schema":
        """For a new model, by the source's first batch, which isn't used up."""
        preset = preset_for(first := source.first())
        options = replace(source.options.columns, is_mapped=source.options.label_map.matcher)
        if settings.multi_label:
            options = with_tag_columns(first, options)
        try:
            layout = preset.layout(first, options, source.notify)
        except TextnbError as error:
            is_about_labels = "--label COLUMN" in str(error) and not settings.multi_label
            if is_about_labels and (hint := tags_hint(first)):
                raise TextnbError(f"{error}; {hint}") from None
            raise
        return cls(preset.settings(settings), layout, preset, has_only_new_ids=preset.is_mail)

    def knowing(self, joint: JointModel) -> "Schema":
        """The same schema, whose `select` matches cells to the categories that were counted."""
        categories = {
            name: KnownCategories(name, column.categories)
            for name, column in joint.columns.items()
            if isinstance(column, Categorical)
        }
        return replace(self, categories=categories) if categories else self

    @property
    def method(self) -> Method:
        return METHODS[self.settings.method]

    @property
    def scores_few_labels(self) -> bool:
        """Whether a left-out example is scored for its negatives alone, as weighted text is."""
        return self.method.weighs_groups and len(self.vectorizers) == len(self.layout.columns)

    def sample_budget(self, n_labels: int) -> float:
        """How many tokens' worth of examples to keep for the calibration set."""
        if self.settings.multi_label:  # an example has about ten rows, however many tags there are
            n_labels = _TAGS_AS_LABELS
        elif self.scores_few_labels:
            n_labels = math.ceil(n_labels / _LABELS_AS_ONE)
        return self.preset.sample_budget(self.method, n_labels, len(self.layout.columns))

    def names(self, kind: str) -> list[str]:
        return [name for name in self.layout.columns if self.layout.columns[name] == kind]

    @cached_property
    def vectorizers(self) -> dict[str, TextVectorizer]:
        """One for each text column."""
        settings = self.settings
        # Fragments would bring back the endings and the words that the user asked to be rid of.
        adds_extras = self.method.weighs_groups and not settings.stem and not settings.stop_words
        fixed = {} if self.method.is_textbook else self.preset.fixed_ngrams()
        return {
            name: TextVectorizer(
                fixed.get(name, settings.ngrams),
                settings.term_counts,
                settings.stem,
                settings.stop_words,
                splits_groups=self.method.weighs_groups,
                extra_features=adds_extras and self.preset.has_extra_features(name),
            )
            for name in self.names("text")
        }

    @property
    def groups_repeats(self) -> bool:
        """Equal texts are one observation made twice; equal rows of a table are two."""
        return bool(self.vectorizers)

    @property
    def neighbourhood(self) -> str:
        """The name of the joint model's column that stands for all the numbers, given a radius."""
        return ", ".join(self.names("number")) if self.settings.radius else ""

    def difference(self, other: "Schema") -> str:
        """What keeps two models from being merged; "" if nothing does."""
        if self.layout.columns != other.layout.columns or self.preset != other.preset:
            mine, theirs = (
                ", ".join(f"{name}={kind}" for name, kind in schema.layout.columns.items())
                for schema in (self, other)
            )
            return f"their columns ({mine} and {theirs})"
        for name, value in vars(self.settings).items():
            if name not in _MAY_DIFFER and value != (theirs := getattr(other.settings, name)):
                values = "" if name == "stop_words" else f" ({value} and {theirs})"
                return f"--{name.replace('_', '-')}{values}"
        return ""

    def blank_joint(self) -> JointModel:
        settings = self.settings
        if settings.radius and not self.neighbourhood:
            raise TextnbError("--radius needs a table with columns of numbers, and there are none")
        if not self.method.takes_tables and len(self.vectorizers) < len(self.layout.columns):
            raise TextnbError(
                f"--method {settings.method} takes text only; name the text columns with --text"
            )
        counts = self.method.distribution(settings.distribution)
        columns: dict[str, Distribution[Any]] = {}
        for name, kind in self.layout.columns.items():
            if kind == "text":
                count_table = CountTable.empty(self.vectorizers[name].kinds)
                columns[name] = counts(settings.alpha, count_table=count_table)
            elif kind == "category":
                columns[name] = Categorical(alpha=settings.alpha)
            elif settings.radius:
                columns[self.neighbourhood] = RadiusNeighbours(
                    radius=settings.radius, alpha=settings.alpha
                )
            else:
                columns[name] = Gaussian()
        return JointModel(columns)

    def select(self, batch: Batch, text: Sequence[str] = ()) -> Batch:
        """The same records with just the model's columns, under its names. `text` is --text."""
        records = self.preset.select(self.layout, batch, text)
        matched = {
            name: known.matched(records.columns[name], batch.table.notices)
            for name, known in self.categories.items()
        }
        return replace(records, columns={**records.columns, **matched}) if matched else records

    def repeat_notices(self, batch: Batch, records: Batch, text: Sequence[str] = ()) -> None:
        """Give the notices of a `select` that made `records` of `batch` on another machine."""
        if not self.preset.is_mail:
            self.layout.announce(batch, self.layout.locate(batch, text), text)
        for name, known in self.categories.items():
            known.matched(records.columns[name], batch.table.notices)

    def tokens(self, records: Batch) -> dict[str, Tokens]:
        """By text column. Here and below, `records` are a batch from `select`."""
        return {name: v.tokens(records.columns[name]) for name, v in self.vectorizers.items()}

    def features(self, records: Batch, tokens: dict[str, Tokens] | None = None) -> Table:
        """Each column as its distribution takes it. Pass the tokens if they are at hand."""
        table: dict[str, Any] = dict(records.columns)
        numbers = {name: records.floats(name) for name in self.names("number")}
        for name, column in (tokens or self.tokens(records)).items():
            table[name] = self.vectorizers[name].count(column)
        if self.settings.radius:
            numbers[self.neighbourhood] = np.column_stack(list(numbers.values()))
        return table | numbers

    def digests(self, records: Batch, tokens: dict[str, Tokens] | None = None) -> Keys:
        """Equal for records that are the same example, however they were saved."""
        if records.ids is not None:
            return records.ids
        return record_digests(records, tokens or self.tokens(records))
