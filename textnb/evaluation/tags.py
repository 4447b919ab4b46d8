"""Measuring a model of tags. The measures are sums, so no table of all the scores is kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from textnb.arrays import Floats, sums_at
from textnb.batch import Batch
from textnb.bayes.tags.scoring import logistic
from textnb.evaluation.dataset import Dataset, Split, Write, scored_examples
from textnb.evaluation.metrics import confidence_bins
from textnb.inputs.source import Source, as_table
from textnb.inputs.tags import tags_in
from textnb.model import Model
from textnb.model.evidence import for_reading
from textnb.model.explain import Explanation
from textnb.model.fitted import FittedModel, fit
from textnb.model.notebook import escaped, html_block, html_table
from textnb.model.tags.counting import truth_table
from textnb.model.tags.explain import explain_tags
from textnb.model.tags.predict import given_tags, tag_columns
from textnb.model.unsure import Scored
from textnb.output.rows import Tags
from textnb.tables.infer import listed

_CUTOFFS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # the edges of `confidence_bins`
_MISTAKES = 20


class Mistake(NamedTuple):
    """A tag that was wrongly given or withheld."""

    cost: float  # the log-odds of the wrong answer
    true_tags: list[str]
    explanation: Explanation


@dataclass(eq=False)
class TagEvaluation:
    """How the tags that a model gave compare with the true ones."""

    split: dict[str, Any]  # how the examples were kept from training; empty for a given model
    min_confidence: float = 0.0
    keeps: bool = False  # a model and the worst mistakes, as a report page needs
    examples: int = 0
    exact: int = 0  # examples that got all their tags and no other
    first_right: int = 0  # examples whose likeliest tag is one of theirs
    untagged: int = 0  # examples that got no tag
    # By tag: the examples that have it, that got it, and both.
    true: Counter[str] = field(default_factory=Counter, repr=False)
    given: Counter[str] = field(default_factory=Counter, repr=False)
    right: Counter[str] = field(default_factory=Counter, repr=False)
    # For each tenth of probability: the pairs of example and tag, the true ones, their probability.
    bins: Floats = field(default_factory=lambda: np.zeros((3, len(_CUTOFFS) + 1)), repr=False)
    unknown_labels: tuple[str, ...] = ()  # true tags that the model, or a fold's, had never seen
    model: Model | None = field(default=None, repr=False)
    mistakes: list[Mistake] = field(default_factory=list, repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        """The tags that any example has or got, sorted."""
        return tuple(sorted(self.true | self.given))

    @property
    def micro(self) -> dict[str, float]:
        """Precision, recall and F1 over all pairs of an example and a tag."""
        return _measures(self.right.total(), self.given.total(), self.true.total())

    @property
    def micro_f1(self) -> float:
        return self.micro["f1"]

    @property
    def macro_f1(self) -> float:
        return float(np.mean([found["f1"] for found in self.per_label.values()] or 0.0))

    @property
    def precision_at_1(self) -> float:
        return self.first_right / self.examples

    @property
    def exact_match(self) -> float:
        return self.exact / self.examples

    @property
    def per_label(self) -> dict[str, dict[str, float]]:
        return {
            tag: _measures(self.right[tag], self.given[tag], self.true[tag])
            | {"examples": self.true[tag]}
            for tag in self.labels
        }

    @property
    def calibration_error(self) -> float:
        """The mean gap from probability to frequency, among tags with a probability from 0.1."""
        pairs, true, expected = self.bins[:, 1:]
        return float(np.abs(true - expected).sum() / max(pairs.sum(), 1))

    @property
    def cutoffs(self) -> list[dict[str, float]]:
        """The micro measures if every tag were given from each of some probabilities."""
        given, right, _ = self.bins[:, ::-1].cumsum(axis=1)[:, -2::-1].tolist()
        return [
            {"cutoff": cutoff} | _measures(hits, count, self.true.total())
            for cutoff, hits, count in zip(_CUTOFFS, right, given, strict=True)
        ]

    def measures(self) -> list[tuple[str, str, str]]:
        """Each one's name, value and meaning."""
        right, micro = self.right.total(), self.micro
        return [
            ("micro F1", f"{self.micro_f1:.3f}", "precision and recall together"),
            (
                "precision",
                f"{micro['precision']:.2%}",
                f"{right:,} of {self.given.total():,} given",
            ),
            ("recall", f"{micro['recall']:.2%}", f"{right:,} of {self.true.total():,} true tags"),
            ("macro F1", f"{self.macro_f1:.3f}", "the mean over tags, however rare"),
            ("precision at 1", f"{self.precision_at_1:.2%}", "the likeliest tag is a true one"),
            ("exact match", f"{self.exact_match:.2%}", "all the true tags, and no other"),
            ("no tag", f"{self.untagged:,}", "examples that got none"),
            ("calibration error", f"{self.calibration_error:.3f}", "of probabilities from 0.1 up"),
        ]

    def summary(self) -> dict[str, Any]:
        """Every measure, in a form that JSON can hold."""
        return {
            "examples": self.examples,
            "micro_f1": self.micro_f1,
            "macro_f1": self.macro_f1,
            "precision_at_1": self.precision_at_1,
            "micro_precision": self.micro["precision"],
            "micro_recall": self.micro["recall"],
            "exact_match": self.exact_match,
            "calibration_error": self.calibration_error,
            "untagged": self.untagged,
            "labels": list(self.labels),
            "per_label": self.per_label,
            "unknown_labels": list(self.unknown_labels),
            **self.split,
            "min_confidence": self.min_confidence,
            "cutoffs": self.cutoffs,
        }

    def _repr_html_(self) -> str:
        heading = escaped(f"Tested on {self.examples:,} examples")
        return html_block(f"<p><b>{heading}</b></p>", html_table((), self.measures(), "<><"))

    def add(self, fitted: FittedModel, examples: Batch, found: Scored) -> None:
        """Count a batch of examples with their scores."""
        if self.keeps and not self.model:
            self.model = Model(fitted)
        tags, probabilities = fitted.labels, logistic(found.scores)
        by_record = list(map(tags_in, examples.labels))
        truth = truth_table(examples.labels, tags)
        is_given = given_tags(fitted, probabilities, found.has_evidence, self.min_confidence)
        self.true += (met := Counter(tag for own in by_record for tag in own))
        self.unknown_labels = tuple(sorted({*self.unknown_labels, *met.keys() - {*tags}}))
        for counter, flags in (self.given, is_given), (self.right, is_given & truth):
            counter += Counter(dict(zip(tags, flags.sum(axis=0).tolist(), strict=True)))
        is_complete = truth.sum(axis=1) == list(map(len, by_record))
        self.examples += len(examples)
        self.exact += int(((is_given == truth).all(axis=1) & is_complete).sum())
        self.untagged += int((~is_given.any(axis=1)).sum())
        rows = np.arange(len(examples))
        self.first_right += int(truth[rows, found.scores.argmax(axis=1)].sum())
        bins = confidence_bins(probabilities.ravel())
        for sums, values in zip(
            self.bins, (None, truth.ravel(), probabilities.ravel()), strict=True
        ):
            sums += sums_at(bins, values, len(sums))
        if self.keeps:
            costs = np.where(is_given == truth, -np.inf, np.where(truth, -1, 1) * found.scores)
            self._keep_worst(fitted, examples, found.scores, costs)

    def _keep_worst(
        self, fitted: FittedModel, examples: Batch, scores: Floats, costs: Floats
    ) -> None:
        """Half of them wrongly given, since the costliest are nearly all rare tags missed."""
        kept: list[Mistake] = []
        for is_missed in (False, True):
            own = np.where((costs != scores) == is_missed, costs, -np.inf)
            worst = own.max(axis=1)
            rows = np.argsort(-worst, kind="stable")[: min(_MISTAKES // 2, (worst > -np.inf).sum())]
            tags, chosen = own.argmax(axis=1)[rows], examples.take(rows)
            rivals = ["all"] * len(rows)
            why = explain_tags(for_reading(fitted), chosen, tags, scores[rows, tags], rivals)
            new = map(Mistake, worst[rows].tolist(), map(tags_in, chosen.labels), why)
            old = [
                m for m in self.mistakes if (m.explanation.likeliest in m.true_tags) == is_missed
            ]
            kept += sorted([*old, *new], key=lambda mistake: -mistake.cost)[: _MISTAKES // 2]
        self.mistakes = kept


def of_model(
    result: TagEvaluation, fitted: FittedModel, source: Source, write: Write | None
) -> TagEvaluation:
    """`result`, with all the source's examples added."""
    for read, examples, found in scored_examples(fitted, source):
        result.add(fitted, examples, found)
        if write:
            write(_predictions(fitted, examples, found, result.min_confidence), as_table(read))
    if unknown := result.unknown_labels:
        source.notify(f"the model has no tag {listed(unknown)}, so those count as missed")
    return result


def of_splits(
    result: TagEvaluation, dataset: Dataset, splits: Sequence[Split], write: Write | None
) -> TagEvaluation:
    """`result`, with each split's test examples added. Predictions are written a fold at a time."""
    for count_training, tested in splits:
        fitted = fit(dataset.schema, count_training())
        for rows, examples, found in dataset.scored(fitted, tested):
            result.add(fitted, examples, found)
            if write:
                columns = _predictions(fitted, examples, found, result.min_confidence)
                write(columns, dataset.originals.take(rows))
        del fitted  # or it would lie beside the next fold's
    return result


def _predictions(
    fitted: FittedModel, examples: Batch, found: Scored, min_confidence: float
) -> dict[str, Any]:
    truth = [Tags(tags_in(label)) for label in examples.labels]
    columns = {"source": examples.sources, "true_label": truth}
    return columns | tag_columns(fitted, found, min_confidence)


def rarest_tags(labels: Sequence[str]) -> list[str]:
    """Each example's rarest tag, or "". Dealing folds by those spreads every tag among them."""
    by_record = list(map(tags_in, labels))
    uses = Counter(tag for own in by_record for tag in own)
    return [min(own, key=uses.__getitem__, default="") for own in by_record]


def _measures(right: float, given: float, true: float) -> dict[str, float]:
    return {
        "precision": right / max(given, 1),
        "recall": right / max(true, 1),
        "f1": 2 * right / max(given + true, 1),
    }
