"""Finding labels that look wrong, by scoring each example as if it had never been learned."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.bayes.weighted.calibration import margins_of
from textnb.errors import OptionError
from textnb.evaluation.dataset import Dataset, labelled_pairs
from textnb.inputs.source import Data, Source
from textnb.inputs.tags import shown_label
from textnb.model.counting import held_out_copies
from textnb.model.example_index import ExampleIndex
from textnb.model.explain import Explainer, Explanation, HeldOutScores
from textnb.model.fitted import FittedModel, fit
from textnb.model.methods import METHODS
from textnb.model.schema import Schema
from textnb.model.settings import TrainingOptions, split_options
from textnb.parallel import in_threads

_EVIDENCE = 5
CANDIDATES = 40  # the strongest parts, of which some speak against and some are mere fragments
_NAMED_REPEATS = 3
# Left out, each feature of each record has its own count for each label, so blocks are small.
BLOCK_CHARACTERS, BLOCK_CELLS = 150_000, 1_000_000  # a cell is a character under a label
# With more labels, an example is scored for all only if one of its closest rivals beats its own.
_MANY_LABELS, _RIVALS = 100, 3
_SLACK = 1e-3  # in log-odds: margins are single precision


@dataclass(frozen=True)
class Suspect:
    source: str
    given_label: str | list[str]
    suggested_label: str | list[str]
    confidence: float  # in the suggested label
    log_odds: float  # of the suggested label against the given one
    evidence: list[str]  # the features that speak most for that
    conflicts: list[str]  # `LABEL at SOURCE` for some of its repeats that have another label


@dataclass(frozen=True)
class Audit:
    examples: int
    suspects: list[Suspect]  # most suspect first
    conflicts: list[dict[str, str]]  # for each text that has several labels, label by source
    originals: Batch = field(repr=False)  # the suspects' records, as a table in the same order


def audit(
    data: Data, labels: Iterable[Any] | None = None, **options: Unpack[TrainingOptions]
) -> Audit:
    """Find the examples that a model of all the others labels differently.

    The arguments are those of `textnb.train`.
    """
    settings, rest = split_options(options)
    if not METHODS[settings.method].can_update:
        raise OptionError(
            f"audit leaves examples out of counts, which {settings.method} can't; drop --method"
        )
    source = Source.of(data, labels, rest)
    schema = Schema.choose(source, settings)
    pairs = labelled_pairs(source, schema)
    dataset = Dataset(schema, pairs, source.options.limits, keep_originals=True)
    kind = Auditor
    if settings.multi_label:
        from textnb.evaluation.tag_auditing import TagAuditor

        kind = TagAuditor
    auditor = kind.of(dataset)
    taken = ((rows, dataset.examples.take(rows)) for rows in auditor.blocks())
    found = list(chain.from_iterable(in_threads(auditor.suspects, taken)))
    found.sort(key=lambda item: -item[1].log_odds)
    return Audit(
        len(dataset),
        [suspect for _, suspect in found],
        list(auditor.conflicts.values()),
        dataset.originals.take(np.array([row for row, _ in found], np.intp)),
    )


@dataclass(frozen=True)
class Auditor:
    dataset: Dataset
    fitted: FittedModel
    example_index: ExampleIndex  # which a pruned model lacks
    conflicts: dict[int, dict[str, str]]

    @classmethod
    def of(cls, dataset: Dataset) -> "Auditor":
        stats = dataset.count(np.arange(len(dataset)))
        return cls(dataset, fit(dataset.schema, stats), stats.example_index, _conflicts(dataset))

    def blocks(self) -> list[Indices]:
        """The rows that may be suspects, in runs that `suspects` can take at once."""
        dataset, n_labels = self.dataset, len(self.fitted.labels)
        rows = np.arange(len(dataset))
        if n_labels > _MANY_LABELS and dataset.schema.method.weighs_groups:
            runs = dataset.blocks(rows, BLOCK_CELLS // n_labels, BLOCK_CHARACTERS)
            taken = ((run, dataset.examples.take(run)) for run in runs)
            rows = rows[np.concatenate(list(in_threads(self._loses_to_a_rival, taken)))]
        return dataset.blocks(rows, characters=min(BLOCK_CHARACTERS, BLOCK_CELLS // n_labels))

    def suspects(self, block: tuple[Indices, Batch]) -> list[tuple[int, Suspect]]:
        """Those among the examples, each beside its row."""
        (rows, examples), (given, held_out) = block, self._labels_and_copies(block)
        scores = self.fitted.scores(examples, held_out)
        # A label that only a repeated mail had was never learned, and so is impossible.
        as_given = np.where(given < 0, -np.inf, scores[np.arange(len(rows)), given])
        margins = scores.max(axis=1) - as_given
        places = np.flatnonzero(margins > 0)
        doubted, left_out = examples.take(places), HeldOutScores(held_out, scores).take(places)
        explainer = Explainer(self.fitted, CANDIDATES, highlights=False)
        explained = explainer.explain(doubted, doubted.labels, left_out)
        found = zip(rows[places].tolist(), margins[places].tolist(), explained, strict=True)
        return [(row, self._suspect(row, margin, why)) for row, margin, why in found]

    def other_repeats(self, row: int) -> list[str]:
        """`LABEL at SOURCE` for some of the example's repeats that have another label."""
        label = shown_label(self.dataset.labels[row])
        repeats = self.conflicts.get(int(self.dataset.groups[row]), {})
        others = (f"{other} at {source}" for source, other in repeats.items() if other != label)
        return list(islice(others, _NAMED_REPEATS))

    def _labels_and_copies(self, block: tuple[Indices, Batch]) -> tuple[Indices, Floats]:
        """Each example's label, and the [example, label] copies of it to leave out."""
        (rows, examples), labels = block, self.fitted.labels
        given = positions_in(labels, examples.labels)
        copies = self.example_index.copies(self.dataset.digests[rows], labels)
        return given, held_out_copies(self.fitted.schema, copies, given)

    def _loses_to_a_rival(self, block: tuple[Indices, Batch]) -> Flags:
        """By example: whether, left out, it scores higher under one of a few likely wrong labels.

        Those are ranked with the example left in, which takes a small part of the time.
        """
        joint, weights = self.fitted.joint, self.fitted.weights
        given, held_out = self._labels_and_copies(block)
        assert weights is not None
        table, examples = self.fitted.schema.features(block[1]), np.arange(len(given))
        scores, among = joint.scores(table, weights), [given]
        for _ in range(_RIVALS):
            scores[examples, among[-1]] = -np.inf
            among.append(scores.argmax(axis=1))
        labels = np.column_stack(among)  # [example, its label and then its rivals]
        margins, bias_features = margins_of(joint, table, held_out, labels)
        columns = [weights.columns[name] for name in joint.columns]
        shared = np.concatenate([column.shared for column in columns])
        by_label = np.vstack([column.by_label for column in columns])
        biases = (np.log(joint.examples) + weights.bias)[labels]
        biases += np.einsum("eb,bel->el", bias_features, by_label[:, labels])
        leads = margins @ shared + biases[:, 1:] - biases[:, :1]
        return np.asarray((leads > -_SLACK).any(axis=1) | (given < 0))

    def _suspect(self, row: int, margin: float, explanation: Explanation) -> Suspect:
        return Suspect(
            explanation.source,
            self.dataset.labels[row],
            explanation.likeliest,
            explanation.probabilities[explanation.likeliest],
            margin,
            features_for(self.fitted, explanation),
            self.other_repeats(row),
        )


def _conflicts(dataset: Dataset) -> dict[int, dict[str, str]]:
    """Label by source, for each group of repeats whose labels differ."""
    groups, labels = dataset.groups, np.array(dataset.labels, object)
    firsts = np.unique(groups, return_index=True)[1]
    conflicting = np.flatnonzero(np.isin(groups, groups[labels != labels[firsts[groups]]]))
    repeats: dict[int, dict[str, str]] = {}
    for rows in dataset.blocks(conflicting):
        for row, source in zip(rows.tolist(), dataset.examples.take(rows).sources, strict=True):
            repeats.setdefault(int(groups[row]), {})[source] = shown_label(labels[row])
    return repeats


def features_for(fitted: FittedModel, explanation: Explanation, side: int = 1) -> list[str]:
    """Those that speak most for the likeliest label, or with a `side` of -1, against it."""
    is_one_text = list(fitted.schema.layout.columns.values()) == ["text"]
    names = (
        part.feature if is_one_text else f"{part.column}={part.feature}"
        for part in explanation.parts[:CANDIDATES]
        if part.evidence * side > 0
        and part.column in fitted.joint.columns
        and part.kind in ("words", "value")
    )
    return list(dict.fromkeys(names))[:_EVIDENCE]
