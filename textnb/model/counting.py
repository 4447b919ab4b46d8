"""Counting a stream of examples into statistics, which add up wherever they were counted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.batch import Batch, blocks
from textnb.bayes.categorical import Histogram
from textnb.bayes.count_table import CountTable
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import Targets
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel, positions_in
from textnb.bayes.pruning import within_budget
from textnb.bayes.sparse import MAX_LABELS
from textnb.bayes.tags import EVERY
from textnb.bayes.weighted.calibration import CalibrationSet, SampleKeys, left_out
from textnb.errors import TextnbError
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.model.example_index import ExampleIndex
from textnb.model.learned_mail import unwrapped
from textnb.model.presets import MANY_LABELS
from textnb.model.schema import Schema
from textnb.model.sharing import Support
from textnb.model.tags import counting as tags
from textnb.parallel import in_threads
from textnb.text.tokenize import Tokens, mix
from textnb.text.vocabulary import WordCollector, counted_words, distinct_words

_LEAST_COST, _MOST_COST = 250, 10_000  # of one example in the sample, in tokens
BLOCK_COST = 150_000  # scored together by one thread

# Batches wait to be merged until they hold as many counts as the total so far, and at least this
# many, so that each count is merged only a few times. They never hold over half the budget.
_PENDING_COUNTS = 4_000_000
_PENDING_TEXT_BATCHES, _PENDING_TABLE_BATCHES = 256, 8
_LEAST_ROWS, _MOST_CELLS = 2000, 1 << 20  # of a table's batch: each column has a fixed cost
_RESERVOIR_BATCHES = 8  # whose records wait for a place in the reservoir

# Equal rows are duplicates if so many are distinct, and chance would repeat under this share.
_LEAST_DISTINCT, _CHANCE_REPEATS = 50, 0.05


@dataclass(frozen=True)
class Reservoir:
    """A bounded random sample of the examples, kept to be scored once everything is counted."""

    labels: tuple[str, ...]
    keys: SampleKeys
    records: Batch

    @classmethod
    def pooled(cls, parts: Sequence["Reservoir"], schema: Schema) -> "Reservoir":
        labels = tuple(sorted({label for part in parts for label in part.labels}))
        keys = SampleKeys.joined([part.relabelled(labels).keys for part in parts])
        whole = cls(labels, keys, Batch.join([part.records for part in parts]))
        return whole.take(keys.winners(schema.sample_budget(len(labels))))

    def take(self, rows: Indices) -> "Reservoir":
        return Reservoir(self.labels, self.keys.only(rows), self.records.take(rows))

    def relabelled(self, labels: tuple[str, ...]) -> "Reservoir":
        numbers = positions_in(labels, self.labels)[self.keys.labels]
        return Reservoir(labels, replace(self.keys, labels=numbers), self.records)


@dataclass(frozen=True)
class TrainingStats:
    """The sufficient statistics of some examples."""

    joint: JointModel
    example_index: ExampleIndex
    words: bytes = b""  # the vocabulary's single words, one a line
    is_trimmed: bool = False  # rare n-grams were dropped to stay within the memory budget
    reservoirs: tuple[Reservoir, ...] = ()  # one, or none for the statistics of a saved model
    records: int = 0  # those that were just counted
    support: Support | None = None  # for --min-count, if they were all just counted

    def merge(
        self, others: Sequence["TrainingStats"], schema: Schema, limits: Limits = DEFAULT_LIMITS
    ) -> "TrainingStats":
        parts = [self, *others]
        check_labels({label for part in parts for label in part.joint.labels})
        whole = self.joint.merge([other.joint for other in others])
        joint = within_budget(whole, limits.stored_counts)
        words = [part.words for part in parts]
        if joint is not whole:
            words = [counted_words(listed, _count_tables(joint)) for listed in words]
        return TrainingStats(
            joint,
            self.example_index.merge([other.example_index for other in others]),
            distinct_words(words),
            joint is not whole or any(part.is_trimmed for part in parts),
            _one_reservoir(parts, schema),
            sum(part.records for part in parts),
            Support.joined([part.support for part in parts], None if joint is whole else joint),
        )

    def subtract(self, other: "TrainingStats") -> "TrainingStats":
        index = self.example_index.subtract(other.example_index)
        return replace(self, joint=self.joint.subtract(other.joint), example_index=index)

    def counted_words(self) -> bytes:
        """The words that still have counts, after some were subtracted or pruned."""
        return counted_words(self.words, _count_tables(self.joint))

    def has_duplicates(self, schema: Schema) -> bool:
        """Whether equal examples are one observation made several times, and not several.

        Equal texts always are. So are a table's rows, if many are distinct and its columns have too
        many values for rows to be equal by chance.
        """
        if schema.groups_repeats:
            return True
        examples, distinct = self.joint.examples.sum(), self.example_index.count_table.size
        if distinct == examples or distinct < max(_LEAST_DISTINCT, np.sqrt(10 * examples)):
            return False
        columns = self.joint.columns.values()
        histograms = [c.histogram if isinstance(c, Gaussian) else c for c in columns]
        chance = np.prod([h.chance_of_equal() for h in histograms if isinstance(h, Histogram)])
        return bool(chance * distinct < _CHANCE_REPEATS)

    def usual_copies(self, schema: Schema) -> Floats:
        """[label]: how many copies go when one of its examples is left out, on average."""
        if not self.example_index.labels or not self.has_duplicates(schema):
            return np.ones(len(self.joint.labels))
        return self.example_index.mean_copies(self.joint.labels)

    def calibration_set(self, schema: Schema) -> CalibrationSet:
        """The reservoir's examples, each scored with its own counts left out."""
        joint, is_weighted = self.joint, schema.method.weighs_groups
        has_duplicates = self.has_duplicates(schema)
        reservoir = self.scored_reservoir(schema)

        def score(rows: Indices) -> CalibrationSet:
            keys, records = reservoir.keys.only(rows), reservoir.records.take(rows)
            copies = self.example_index.copies(keys.digests, joint.labels)
            held_out = copies
            if not has_duplicates:
                held_out = held_out_copies(schema, copies, keys.labels, records.weights)
            return left_out(joint, is_weighted, schema.features(records), held_out, keys)

        share = 1 if schema.scores_few_labels else min(MANY_LABELS / len(joint.labels), 1)
        most_records = DEFAULT_LIMITS.scores_at_once / len(joint.labels)
        rows = blocks(reservoir.keys.costs, BLOCK_COST * share, most_records)
        return CalibrationSet.joined(list(in_threads(score, rows)))

    @property
    def reservoir(self) -> Reservoir:
        """With its labels numbered as the joint model's are."""
        return self.reservoirs[0].relabelled(self.joint.labels)

    def scored_reservoir(self, schema: Schema) -> Reservoir:
        """As much of the reservoir as there is time to score."""
        reservoir = self.reservoir
        if (budget := schema.preset.scoring_budget(self.joint.examples.sum())) < np.inf:
            reservoir = reservoir.take(reservoir.keys.winners(budget))
        return reservoir


def count(
    schema: Schema, batches: Iterable[Batch], limits: Limits = DEFAULT_LIMITS
) -> TrainingStats:
    """The statistics of labelled batches from `Schema.select`. They have no labels if empty."""
    collector, blank = WordCollector(schema.settings.stem), schema.blank_joint()
    most_pending = _PENDING_TEXT_BATCHES if schema.vectorizers else _PENDING_TABLE_BATCHES
    batches = (replace(unwrapped(batch), sources=()) for batch in batches if len(batch))
    if not schema.vectorizers:
        batches = _lengthened(batches, min(_LEAST_ROWS, _MOST_CELLS // len(schema.layout.columns)))
    parts: list[TrainingStats] = []  # the total so far, and then the batches that wait
    count_batch = partial(_count_batch, schema, blank, collector)
    for stats, tokens in in_threads(count_batch, _numbered(batches)):
        parts.append(stats)
        if parts[0].is_trimmed:  # perhaps since the batch's words were collected, and so lost them
            for column in tokens:
                collector.add(column)
        pending = sum(part.joint.n_stored for part in parts[1:])
        enough = min(max(_PENDING_COUNTS, parts[0].joint.n_stored), limits.stored_counts // 2)
        if pending > enough or len(parts) > most_pending:
            parts = [parts[0].merge(parts[1:], schema, limits)]
            if parts[0].is_trimmed:
                collector.keep_counted(_count_tables(parts[0].joint))
        elif len(parts) % _RESERVOIR_BATCHES == 0:  # let go of records that can't be in the sample
            first = replace(parts[0], reservoirs=_one_reservoir(parts, schema))
            parts = [first, *(replace(part, reservoirs=()) for part in parts[1:])]
    if not parts:
        return TrainingStats(blank, ExampleIndex())
    parts = [parts[0].merge(parts[1:], schema, limits)]
    return replace(parts[0], words=collector.words)


def held_out_copies(
    schema: Schema, copies: Floats, labels: Indices, weights: Floats | None = None
) -> Floats:
    """[example, label]: what to leave out of the counts, for examples learned `copies` times."""
    if schema.groups_repeats:
        return copies
    once = np.minimum(copies, 1 if weights is None else weights[:, None])
    held_out: Floats = once * (labels[:, None] == np.arange(copies.shape[1]))
    return held_out


def check_labels(labels: set[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise TextnbError(
            f"there are over {MAX_LABELS:,} different labels, more than a model can hold; "
            "check that --label names the right column"
        )


def _count_tables(joint: JointModel) -> list[CountTable]:
    return [column.count_table for column in joint.columns.values() if isinstance(column, Counts)]


def _one_reservoir(parts: Sequence[TrainingStats], schema: Schema) -> tuple[Reservoir, ...]:
    reservoirs = [reservoir for part in parts for reservoir in part.reservoirs]
    return (Reservoir.pooled(reservoirs, schema),) if reservoirs else ()


def _lengthened(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """Neighbours, joined until they have so many rows."""
    run: list[Batch] = []
    for batch in batches:
        run.append(batch)
        if sum(map(len, run)) >= rows:
            yield Batch.join(run)
            run = []
    if run:
        yield Batch.join(run)


def _numbered(batches: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
    """Each batch, with the number of examples before it."""
    before = 0
    for batch in batches:
        yield before, batch
        before += len(batch)


def _count_batch(
    schema: Schema, blank: JointModel, collector: WordCollector, numbered: tuple[int, Batch]
) -> tuple[TrainingStats, list[Tokens]]:
    before, examples = numbered
    if schema.settings.multi_label:  # sampled as if of one label, and kept with their tags
        labels: tuple[str, ...] = (EVERY,)
        numbers, records = np.zeros(len(examples), np.intp), examples
    else:
        labels = tuple(sorted(set(examples.labels)))
        numbers, records = positions_in(labels, examples.labels), replace(examples, labels=())
    if schema.vectorizers and len(labels) > 1:
        # In order of label, texts' features come out in the order of a count table.
        order = numbers.argsort(kind="stable")
        records, numbers = records.take(order), numbers.take(order)
    targets = Targets(numbers, len(labels), records.weights)
    tokens, costs = schema.tokens(records), np.zeros(len(records))
    for name, column in tokens.items():
        collector.add(column)
        costs += np.diff(column.bounds) * (2 if schema.vectorizers[name].extra_features else 1)
    digests = draws = schema.digests(records, tokens)
    if not schema.groups_repeats:
        draws = mix((digests.view(np.int64) + before + np.arange(len(records))).view(np.uint64))
    keys = SampleKeys(digests, draws, numbers, costs.clip(_LEAST_COST, _MOST_COST))
    table, least = schema.features(records, tokens), schema.settings.min_count
    if schema.settings.multi_label:
        joint, index = tags.counted(blank, table, records, digests)
    else:
        joint = blank.count(table, labels, targets)
        index = ExampleIndex.of(digests, labels, targets)
    stats = TrainingStats(
        joint,
        index,
        reservoirs=(Reservoir(labels, keys, records),),
        records=len(records),
        support=Support.of(blank, table, digests, least) if least > 1 else None,
    )
    return stats, list(tokens.values())
