"""All that a model knows, and how that changes: fitting, updating and merging."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.batch import Batch
from textnb.bayes.distribution import Table
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.pruning import pruned
from textnb.bayes.radius import RadiusNeighbours
from textnb.bayes.weighted.calibration import CalibrationSet, is_bulky
from textnb.bayes.weighted.imputation import carried_over
from textnb.bayes.weighted.new_labels import extended
from textnb.bayes.weighted.pooled import PoolFacts
from textnb.bayes.weighted.text import WeightedText
from textnb.cells import NumberCells
from textnb.errors import TextnbError
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.model.counting import TrainingStats
from textnb.model.cutoffs import CutoffStats, SpamCutoffs, is_spam_label
from textnb.model.example_index import ExampleIndex
from textnb.model.history import TrainingHistory
from textnb.model.methods import Fit
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.sharing import with_common_values, with_pooled_numbers
from textnb.model.spam.cutoffs import filter_cutoffs
from textnb.model.spam.fitting import (
    reviewed,
    scored_mail,
    starting_knowledge,
    with_settled_cutoff,
    with_spam_label,
    without_empty_label,
)
from textnb.model.spam.knowledge import MailKnowledge
from textnb.model.spam.stacking import stacked

if TYPE_CHECKING:
    from textnb.model.languages import Languages


@dataclass(frozen=True)
class FittedModel:
    """What a model file holds. It never changes: an update gives a new one."""

    schema: Schema
    joint: JointModel
    weights: Weights | None  # of any method but plain
    words: bytes  # the vocabulary's single words, one a line
    history: TrainingHistory | None
    accuracy: float | None  # estimated from examples that were left out
    is_trimmed: bool = False  # rare n-grams were dropped to stay within the memory budget
    cutoff_stats: CutoffStats | None = None  # if it had a label `spam` and a calibration set
    knowledge: MailKnowledge | None = None  # of a spam filter, besides its counts
    is_built_in: bool = False  # not stored: `file.load` knows by where the file lies
    pool: PoolFacts | None = None  # if it had unlabelled texts or keywords: see `model.pooled`
    languages: "Languages | None" = None  # the models of other languages, if it has any
    predicts_neutral: bool = False  # by --neutral; it is not saved

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", self.schema.knowing(self.joint))

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that have scores."""
        return self.joint.labels

    @property
    def can_forget(self) -> bool:
        return self.history is not None

    @property
    def example_index(self) -> ExampleIndex:
        return self.history.example_index if self.history else ExampleIndex()

    @property
    def stats(self) -> TrainingStats:
        joint = without_empty_label(self.joint)
        return TrainingStats(joint, self.example_index, self.words, self.is_trimmed)

    def scores(self, records: Batch, held_out: Floats | None = None) -> Floats:
        """[record, label] log posteriors, but for a constant for each record.

        `records` come from `Schema.select`. For `held_out`, see `Distribution`.
        """
        if held_out is not None:
            self.require_counts("leave examples out")
        if self.languages:
            return self.languages.scored(self, records)[0].scores
        return self.scores_of(records, self.schema.features(records), held_out)

    def scores_of(self, records: Batch, table: Table, held_out: Floats | None = None) -> Floats:
        """The same, given the records' `Schema.features`."""
        scores = self.joint.scores(table, self.weights, held_out)
        if self.knowledge is None:
            return scores
        return self.knowledge.added_to(scores, self.joint, records, table, held_out).scores

    @property
    def cutoffs(self) -> SpamCutoffs | None:
        """What turns scores into verdicts; None if no label is `spam`."""
        rate = self.schema.settings.max_false_positive_rate
        return SpamCutoffs.of(self.joint, self.cutoff_stats, rate)

    def with_false_positive_rate(self, rate: float | None) -> "FittedModel":
        """The same model with its spam cutoff set for another rate, if one is given."""
        if rate is None:
            return self
        Settings.of(max_false_positive_rate=rate)
        settings = replace(self.schema.settings, max_false_positive_rate=rate)
        return replace(self, schema=replace(self.schema, settings=settings))

    def with_correspondents(self, addresses: Collection[str]) -> "FittedModel":
        """A personal filter that knows these people; itself if they are no news to it."""
        if not (addresses and self.knowledge and self.history):
            return self
        knowledge = self.knowledge.with_correspondents(addresses)
        is_news = len(knowledge.correspondents) > len(self.knowledge.correspondents)
        return replace(self, knowledge=knowledge) if is_news else self

    def require_counts(self, action: str) -> None:
        if not self.schema.method.can_update:
            raise TextnbError(
                f"can't {action} with an {self.schema.settings.method} model: it is fitted to all "
                "its examples at once, not added up from counts; train it again, or use the "
                "default method"
            )

    def check(self) -> None:
        """Raise a built-in error if the parts don't fit together, as in a file that was edited."""
        if self.languages:
            self.languages.check(self)
            return
        Settings.of(**vars(replace(self.schema.settings, stem=None)))  # a stemmer imports slowly
        probe = {
            name: NumberCells(np.zeros(1)) if kind == "number" else ["a"]
            for name, kind in self.schema.layout.columns.items()
        }
        n_labels = len(set(map(str.strip, self.labels)))
        if self.scores(Batch.of(probe)).shape != (1, n_labels) or len(self.joint.labels) < 2:
            raise ValueError("its labels don't match its counts")
        if (cutoffs := self.cutoffs) and not cutoffs.ham_cutoff < cutoffs.spam_cutoff:
            raise ValueError("its cutoffs are out of order")


def fit(schema: Schema, stats: TrainingStats, start: FittedModel | None = None) -> FittedModel:
    """A new model. A spam filter starts from the built-in one, or from another such `start`."""
    settings = schema.settings
    if settings.multi_label:
        from textnb.model.tags import fitted as tags

        return tags.fit(schema, stats)
    if knowledge := starting_knowledge(schema, stats.joint, start):
        stats = with_spam_label(stats)
    _require_two_labels(stats.joint, "the input has")
    stats = replace(stats, joint=schema.method.prepared(schema, stats.joint))
    if not settings.prunes:
        return _first_fit(schema, stats, knowledge, lost_words=False)
    joint = with_common_values(schema, stats)
    stats = replace(stats, joint=pruned(joint, settings.min_count, settings.max_features))
    fitted = _first_fit(schema, stats, knowledge, lost_words=True)
    # Numbers are pooled last, since an example can only be left out of its own bin.
    joint = with_pooled_numbers(fitted.joint, settings.min_count)
    knowledge = fitted.knowledge and fitted.knowledge.anonymous()
    return replace(fitted, joint=joint, history=None, knowledge=knowledge)


def _first_fit(
    schema: Schema, stats: TrainingStats, knowledge: MailKnowledge | None, lost_words: bool
) -> FittedModel:
    if not (schema.preset.is_mail and schema.method.can_update):
        return _assembled(schema, stats, schema.method.fit(schema, stats), lost_words)
    return _calibrated(schema, stats, *scored_mail(schema, stats, knowledge), lost_words)


def update(
    fitted: FittedModel,
    added: TrainingStats | None,
    removed: TrainingStats | None,
    limits: Limits = DEFAULT_LIMITS,
) -> FittedModel:
    """After learning some examples and forgetting others, which it must have learned."""
    if fitted.pool:
        from textnb.model import pooled

        return pooled.updated(fitted, added, removed, limits)
    schema = fitted.schema
    stats = fitted.stats.merge([added], schema, limits) if added else fitted.stats
    if removed:
        stats = stats.subtract(removed)
    if schema.settings.multi_label:
        from textnb.model.tags import fitted as tags

        return tags.updated(fitted, stats, bool(removed))
    stats = with_spam_label(stats) if fitted.knowledge else stats
    _require_two_labels(stats.joint, "that would leave the model with")
    if fitted.history is None:
        return _with_old_weights(fitted, stats)
    older = _calibration_set_for(fitted, stats)
    labels = [stats.joint.labels[number] for number in older.labels]
    older = older.only(np.flatnonzero(stats.example_index.has(older.digests, labels)))
    parts, knowledge = [older], fitted.knowledge
    if added:
        newer, knowledge = reviewed(*scored_mail(schema, stats, knowledge), stats, fitted)
        parts = [newer, older]
    return _recalibrated(schema, stats, parts, knowledge, fitted, lost_words=bool(removed))


def merge_models(models: Sequence[FittedModel]) -> FittedModel:
    """One model with the examples of all. They need the same settings and columns."""
    first = models[0]
    models = [_aligned(model, first.schema) for model in models]
    for number, model in enumerate(models, 1):
        model.require_counts("merge")
        if model.pool:
            raise TextnbError(
                f"model {number} was trained with --unlabelled or --keywords, whose evidence can't "
                "be added up; have it learn the other examples, or train again on all of them"
            )
        if difference := first.schema.difference(model.schema):
            raise TextnbError(
                f"models 1 and {number} differ in {difference}; train them with the same options"
            )
    if first.schema.settings.multi_label:
        from textnb.model.tags import fitted as tags

        stats = first.stats.merge([model.stats for model in models[1:]], first.schema)
        return tags.merged(models, stats)
    largest = max(models, key=lambda model: model.joint.examples.sum())
    models = [_with_basis_of(largest, model) for model in models]
    stats = models[0].stats.merge([model.stats for model in models[1:]], first.schema)
    # A filter of format 1 has no built-in evidence for its examples, so then the result has none.
    known = [model.knowledge for model in models if model.knowledge]
    knowledge = known[0].merge(known[1:]) if len(known) == len(models) else None
    stats = with_spam_label(stats) if knowledge else stats
    if not all(model.history for model in models):
        return _with_old_weights(largest, stats)
    parts = [_calibration_set_for(model, stats) for model in models]
    only_new_ids = all(model.schema.has_only_new_ids for model in models)
    schema = replace(first.schema, has_only_new_ids=only_new_ids)
    return _recalibrated(schema, stats, parts, knowledge)


def _with_basis_of(like: FittedModel, fitted: FittedModel) -> FittedModel:
    """For merging. The margins of a basis function that the other model lacks become zeros."""
    columns, is_kept = dict(fitted.joint.columns), []
    for name, column in fitted.joint.columns.items():
        theirs = like.joint.columns[name]
        is_kept.append(np.ones(column.prior_weights().shape, np.bool_))
        if isinstance(column, WeightedText) and isinstance(theirs, WeightedText):
            columns[name] = replace(column, uses_icf=theirs.uses_icf)
            is_kept[-1][:, :, -1] = column.uses_icf == theirs.uses_icf
    if (kept := np.concatenate(is_kept, axis=None)).all():
        return fitted
    if history := fitted.history:
        sample = history.calibration_set
        history = replace(history, sample=replace(sample, margins=sample.margins * kept))
    return replace(fitted, joint=replace(fitted.joint, columns=columns), history=history)


def _recalibrated(
    schema: Schema,
    stats: TrainingStats,
    parts: Sequence[CalibrationSet],
    knowledge: MailKnowledge | None,
    before: FittedModel | None = None,
    lost_words: bool = False,
) -> FittedModel:
    """Of an example that is in two of the parts, the earlier's scores are kept."""
    examples = CalibrationSet.joined(parts)
    examples = examples.only(examples.winners(schema.sample_budget(len(stats.joint.labels))))
    return _calibrated(schema, stats, examples, knowledge, lost_words, before)


def _calibrated(
    schema: Schema,
    stats: TrainingStats,
    examples: CalibrationSet,
    knowledge: MailKnowledge | None,
    lost_words: bool,
    before: FittedModel | None = None,
) -> FittedModel:
    if knowledge is None:
        return _assembled(schema, stats, schema.method.calibrate(stats.joint, examples), lost_words)
    result, knowledge = stacked(stats.joint, examples, knowledge)
    return with_settled_cutoff(_assembled(schema, stats, result, lost_words, knowledge), before)


def _assembled(
    schema: Schema,
    stats: TrainingStats,
    result: Fit,
    lost_words: bool,
    knowledge: MailKnowledge | None = None,
) -> FittedModel:
    joint, weights, examples, accuracy = result
    lost_words |= stats.is_trimmed or joint is not stats.joint
    words = replace(stats, joint=joint).counted_words() if lost_words else stats.words
    history = cutoff_stats = None
    if examples is not None:
        is_compact = not knowledge and is_bulky(joint, examples)
        history = TrainingHistory(stats.example_index, examples, is_compact)
        cutoffs_of = filter_cutoffs if knowledge else _measured_cutoffs
        cutoff_stats = cutoffs_of(joint, examples, schema.settings.max_false_positive_rate)
    return FittedModel(
        schema, joint, weights, words, history, accuracy, stats.is_trimmed, cutoff_stats, knowledge
    )


def _measured_cutoffs(
    joint: JointModel, examples: CalibrationSet, rate: float
) -> CutoffStats | None:
    # The spam cutoff is read off the highest scores of ham, which imputed rows can't show.
    is_spam = np.array([is_spam_label(label) for label in joint.labels])[examples.labels]
    if examples.is_imputed is not None:
        examples = examples.only(examples.is_measured | is_spam)
    return CutoffStats.fitted(joint, examples, rate)


def _with_old_weights(fitted: FittedModel, stats: TrainingStats) -> FittedModel:
    """For a model with no calibration set to refit them on."""
    joint, weights = stats.joint, fitted.weights
    if weights:
        fresh = partial(_fresh_rows, fitted.schema, stats) if stats.reservoirs else None
        joint, weights = extended(weights, fitted.joint, joint, fresh)
    lost_words = stats.is_trimmed or joint is not stats.joint
    return replace(
        fitted,
        joint=joint,
        weights=weights,
        words=replace(stats, joint=joint).counted_words() if lost_words else stats.words,
        history=None,
        accuracy=None,
        is_trimmed=stats.is_trimmed,
    )


def _fresh_rows(schema: Schema, stats: TrainingStats, joint: JointModel) -> CalibrationSet:
    return replace(stats, joint=joint).calibration_set(schema)


def _calibration_set_for(fitted: FittedModel, stats: TrainingStats) -> CalibrationSet:
    """The model's own, brought up to date with the labels and counts of `stats`."""
    assert fitted.history is not None
    copies = stats.usual_copies(fitted.schema)
    return carried_over(fitted.history.calibration_set, fitted.joint, stats.joint, copies)


def _require_two_labels(joint: JointModel, subject: str) -> None:
    if len(joint.labels) < 2:
        held = f"only the label {joint.labels[0]!r}" if joint.labels else "no examples"
        raise TextnbError(f"{subject} {held}; a model needs examples of two labels or more")


def _aligned(fitted: FittedModel, like: Schema) -> FittedModel:
    """The same model with its columns in the order of `like`'s, and a lone text column under that
    name. It is left alone if its columns differ in more than that."""
    old, mine, theirs = fitted.schema, fitted.schema.layout.columns, like.layout.columns
    is_lone_text = list(mine.values()) == list(theirs.values()) == ["text"]
    own = old.layout.namesakes(like.layout)
    if list(mine) == list(theirs) or not (is_lone_text or own):
        return fitted
    schema = replace(old, layout=replace(old.layout, columns=theirs))
    if is_lone_text:
        was = dict(zip(theirs, mine, strict=True))
    else:
        was = {name: own.get(name, name) for name in schema.blank_joint().columns}
        if old.neighbourhood:
            was[schema.neighbourhood] = old.neighbourhood
    columns = {name: fitted.joint.columns[before] for name, before in was.items()}
    if isinstance(near := columns.get(schema.neighbourhood), RadiusNeighbours):
        numbers = [own[name] for name in schema.names("number")]
        axes = block_places(dict.fromkeys(old.names("number"), 1), numbers)
        columns[schema.neighbourhood] = replace(near, points=near.points[:, axes])
    weights, history = fitted.weights, fitted.history
    if weights:
        weights = replace(weights, columns={name: weights.columns[was[name]] for name in was})
    if weights and history:
        parts, order, sample = (
            fitted.joint.columns.items(),
            list(was.values()),
            history.calibration_set,
        )
        evidence = block_places(
            {name: column.prior_weights().size for name, column in parts}, order
        )
        bias_features = block_places(
            {name: column.n_bias_features for name, column in parts}, order
        )
        sample = replace(
            sample,
            margins=sample.margins[:, :, evidence],
            bias_features=sample.bias_features[:, bias_features],
        )
        history = replace(history, sample=sample)
    joint = replace(fitted.joint, columns=columns)
    if schema.settings.multi_label:
        from textnb.model.tags import fitted as tags

        fitted = tags.with_columns(fitted, was)
    return replace(fitted, schema=schema, joint=joint, weights=weights, history=history)


def block_places(widths: Mapping[str, int], order: Sequence[str]) -> Indices:
    """The indices that put consecutive blocks of these widths into another order."""
    ends = dict(zip(widths, np.cumsum(list(widths.values())), strict=True))
    return np.concatenate([np.arange(ends[name] - widths[name], ends[name]) for name in order])
