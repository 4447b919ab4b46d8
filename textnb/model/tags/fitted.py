"""All that a model of tags knows, and how that changes: fitting, updating and merging."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from textnb.arrays import Floats, Indices, sums_at
from textnb.batch import Batch, blocks
from textnb.bayes.categorical import Categorical
from textnb.bayes.count_table import CountTable, labels_of
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import Table, Targets, take_labels
from textnb.bayes.joint import JointModel, positions_in
from textnb.bayes.pruning import pruned
from textnb.bayes.sparse import CLEAR, kinds_of
from textnb.bayes.tags import EVERY
from textnb.bayes.tags.evidence import CellEvidence, ColumnEvidence, Priors, TextEvidence
from textnb.bayes.tags.fitting import fit_tags
from textnb.bayes.tags.sample import TagSample
from textnb.bayes.tags.scoring import TagWeights
from textnb.errors import TextnbError
from textnb.model.counting import TrainingStats
from textnb.model.example_index import ExampleIndex, category_digests
from textnb.model.fitted import FittedModel, block_places
from textnb.model.schema import Schema
from textnb.model.sharing import with_pooled_numbers
from textnb.model.tags.counting import left_out, truth_table
from textnb.parallel import in_threads
from textnb.text.vectorizer import TextVectorizer

_BLOCK_PAIRS = 500_000  # records times tags, scored at a time
_BLOCK_RECORDS, _BLOCK_CHARACTERS = 2000, 200_000
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class TagHistory:
    """What lets a model forget, and refit its weights."""

    example_index: ExampleIndex
    sample: TagSample


@dataclass(frozen=True, kw_only=True)
class TagModel(FittedModel):
    """Its joint model's labels are `EVERY` and the tags. Its scores are each tag's log-odds.

    It has no `weights`, `history` or `accuracy`, but the fields below in their place.
    """

    tag_weights: TagWeights
    tag_history: TagHistory | None
    micro_f1: float | None  # estimated from examples that were left out
    precision_at_1: float | None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.joint.labels[1:]

    @property
    def can_forget(self) -> bool:
        return self.tag_history is not None

    @property
    def example_index(self) -> ExampleIndex:
        return self.tag_history.example_index if self.tag_history else ExampleIndex()

    @property
    def cutoffs(self) -> None:
        """A tag `spam` is one among others, and gives no verdict."""

    @cached_property
    def reader(self) -> "EvidenceReader":
        return EvidenceReader(self.schema, self.joint)

    def scores_of(self, records: Batch, table: Table, held_out: Floats | None = None) -> Floats:
        assert held_out is None, "`TagWeights.scores_among` leaves examples out"
        reader, scores = self.reader, np.empty((len(records), len(self.labels)))
        for rows in reader.blocks(records):
            if len(rows) < len(records):
                table = self.schema.features(records.take(rows))
            scores[rows] = self.tag_weights.scores(reader.priors, reader.evidence(table))
        return scores

    def check(self) -> None:
        super().check()
        if self.joint.labels[0] != EVERY or not 0 < self.tag_weights.cutoff < 1:
            raise ValueError("its tags don't match its counts")


class EvidenceReader:
    """Turns records into evidence, by a joint model's counts."""

    def __init__(self, schema: Schema, joint: JointModel) -> None:
        self._joint, self.priors = joint, Priors(joint.examples)
        vectorizers = schema.vectorizers.items()
        self._names = {name: _name_table(v, joint.labels[1:]) for name, v in vectorizers}

    def blocks(self, records: Batch) -> list[Indices]:
        """Runs of the records whose evidence takes a bounded amount of memory."""
        most = min(_BLOCK_PAIRS / len(self.priors.shares), _BLOCK_RECORDS)
        return blocks(records.sizes(), _BLOCK_CHARACTERS, most)

    def evidence(self, table: Table, held_out: Floats | None = None) -> dict[str, ColumnEvidence]:
        return {
            name: TextEvidence(column, table[name], self.priors, held_out, self._names[name])
            if isinstance(column, Counts)
            else CellEvidence(column, table[name], self.priors, held_out)
            for name, column in self._joint.columns.items()
        }


def _name_table(vectorizer: TextVectorizer, tags: Sequence[str]) -> CountTable:
    """The words and long fragments of each tag's name, each with its share of them."""
    data = vectorizer([_WORD_BREAK.sub(" ", tag) for tag in tags])
    table = CountTable.empty(vectorizer.kinds).count(data, Targets(np.arange(len(tags)), len(tags)))
    kinds = [0, vectorizer.ngrams + 1] if vectorizer.extra_features else [0]
    cells = table.cells[np.isin(kinds_of(table.cells), kinds)]
    owners = labels_of(cells)
    return table.holding(cells, 1 / sums_at(owners, None).take(owners))


def fit(schema: Schema, stats: TrainingStats) -> TagModel:
    """A new model."""
    _require_tags(stats.joint, "the input has")
    if not schema.settings.prunes:
        return _fitted(schema, stats, [_sample(schema, stats)], stats.is_trimmed)
    stats = replace(stats, joint=_pruned(schema, stats))
    fitted = _fitted(schema, stats, [_sample(schema, stats)], lost_words=True)
    joint = with_pooled_numbers(fitted.joint, schema.settings.min_count)
    return replace(fitted, joint=joint, tag_history=None)


def updated(fitted: FittedModel, stats: TrainingStats, has_forgotten: bool) -> TagModel:
    """The model refitted to `stats`, whose reservoir, if any, samples the new examples."""
    assert isinstance(fitted, TagModel)
    _require_tags(stats.joint, "that would leave the model with")
    if fitted.tag_history is None:
        return _with_old_weights(fitted, stats)
    older = _sample_for(fitted, stats)
    is_kept = stats.example_index.copies(older.keys.digests, [EVERY])[:, 0] > 0
    newer = [_sample(fitted.schema, stats)] if stats.reservoirs else []
    parts = [*newer, older.only(np.flatnonzero(is_kept))]
    return _fitted(fitted.schema, stats, parts, has_forgotten or stats.is_trimmed)


def merged(fitted: Sequence[FittedModel], stats: TrainingStats) -> TagModel:
    """`stats` is the sum of the models'."""
    models = [model for model in fitted if isinstance(model, TagModel)]
    if not all(model.tag_history for model in models):
        return _with_old_weights(max(models, key=lambda model: model.joint.examples[0]), stats)
    parts = [_sample_for(model, stats) for model in models]
    return _fitted(models[0].schema, stats, parts, stats.is_trimmed)


def with_columns(fitted: FittedModel, was: Mapping[str, str]) -> TagModel:
    """With its weights and sample for columns in this order, each given with its former name."""
    assert isinstance(fitted, TagModel)
    old, history = fitted.tag_weights.columns, fitted.tag_history
    if history:
        places = block_places({name: len(old[name]) for name in old}, list(was.values()))
        sample = replace(history.sample, rows=history.sample.rows[:, places])
        history = replace(history, sample=sample)
    weights = replace(fitted.tag_weights, columns={name: old[was[name]] for name in was})
    return replace(fitted, tag_weights=weights, tag_history=history)


def _sample(schema: Schema, stats: TrainingStats) -> TagSample:
    """The evidence of the reservoir's examples, each with its own counts left out."""
    [reservoir], labels = stats.reservoirs, stats.joint.labels
    reader = EvidenceReader(schema, stats.joint)

    def of_block(rows: Indices) -> TagSample:
        keys, examples = reservoir.keys.only(rows), reservoir.records.take(rows)
        held_out = left_out(schema, stats.example_index, labels, examples, keys.digests)
        evidence = reader.evidence(schema.features(examples), held_out)
        return TagSample.of(keys, reader.priors, evidence, truth_table(examples.labels, labels[1:]))

    return TagSample.joined(list(in_threads(of_block, reader.blocks(reservoir.records))))


def _sample_for(fitted: TagModel, stats: TrainingStats) -> TagSample:
    assert fitted.tag_history is not None
    return fitted.tag_history.sample.relabelled(positions_in(stats.joint.labels[1:], fitted.labels))


def _fitted(
    schema: Schema, stats: TrainingStats, parts: Sequence[TagSample], lost_words: bool
) -> TagModel:
    """The model with weights fitted to the joined samples. A repeat keeps its first evidence."""
    sample = TagSample.joined(parts)
    sample = sample.only(sample.keys.winners(schema.sample_budget(1)))
    weights, micro_f1, precision_at_1 = fit_tags(stats.joint, sample)
    return TagModel(
        schema,
        stats.joint,
        weights=None,
        words=stats.counted_words() if lost_words else stats.words,
        history=None,
        accuracy=None,
        is_trimmed=stats.is_trimmed,
        tag_weights=weights,
        tag_history=TagHistory(stats.example_index, sample),
        micro_f1=micro_f1,
        precision_at_1=precision_at_1,
    )


def _with_old_weights(fitted: TagModel, stats: TrainingStats) -> TagModel:
    """For a model with no sample to refit them on. They are shared, so they suit new tags too."""
    weights, old = fitted.tag_weights, positions_in(fitted.labels, stats.joint.labels[1:])
    biases, slopes = take_labels(weights.biases, old), take_labels(weights.slopes, old)
    return replace(
        fitted,
        joint=stats.joint,
        words=stats.counted_words() if stats.is_trimmed else stats.words,
        is_trimmed=stats.is_trimmed,
        tag_weights=replace(weights, biases=biases, slopes=slopes),
        tag_history=None,
        micro_f1=None,
        precision_at_1=None,
    )


def _pruned(schema: Schema, stats: TrainingStats) -> JointModel:
    """By the counts under `EVERY`, since an example counts once more for each of its tags."""
    least, support, columns = schema.settings.min_count, stats.support, dict(stats.joint.columns)
    totals = {}
    for name, column in columns.items():
        if isinstance(column, Counts):
            is_kept = labels_of(column.count_table.cells) == 0
            if support:
                is_kept &= support.is_enough(name, column.count_table.cells)
            totals[name] = replace(column, count_table=column.count_table.only(is_kept))
        elif isinstance(column, Categorical) and support:
            columns[name] = column.only(
                support.is_enough(name, category_digests(column.categories))
            )
    kept_totals = pruned(JointModel({**totals}), least, schema.settings.max_features)
    for name, kept in kept_totals.columns.items():
        column = columns[name]
        assert isinstance(kept, Counts) and isinstance(column, Counts)
        is_kept = np.isin(column.count_table.cells & ~CLEAR, kept.count_table.cells)
        columns[name] = replace(kept, count_table=column.count_table.only(is_kept))
    return replace(stats.joint, columns=columns)


def _require_tags(joint: JointModel, subject: str) -> None:
    if len(joint.labels) < 2 or (len(joint.labels) == 2 and joint.examples[1] >= joint.examples[0]):
        held = (
            f"only the tag {joint.labels[1]!r}, on every example" if joint.labels[1:] else "no tags"
        )
        raise TextnbError(f"{subject} {held}; a model needs examples with and without a tag")
