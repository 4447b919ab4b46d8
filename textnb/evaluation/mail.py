"""What matters of a spam filter: the mail that it loses, misses or leaves to its owner."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.evaluation.dataset import Dataset
from textnb.evaluation.metrics import MailFigures
from textnb.model.cutoffs import is_spam_label
from textnb.model.fitted import FittedModel, fit

TRAIN_FRACTION = 0.7  # of each label, in the split by arrival


class Verdicts:
    """Verdicts on mail, which may come from several models."""

    def __init__(self) -> None:
        self._parts: list[tuple[Flags, Floats, Any]] = []

    def add(self, fitted: FittedModel, scores: Floats, labels: Sequence[str]) -> None:
        if cutoffs := fitted.cutoffs:
            verdicts, odds, _ = cutoffs.decide(scores)
            is_spam = np.array(list(map(is_spam_label, labels)), np.bool_)
            self._parts.append((is_spam, odds, np.array(verdicts)))

    def figures(self) -> MailFigures | None:
        if not self._parts:
            return None
        return MailFigures.of(*map(np.concatenate, zip(*self._parts, strict=True)))


def noting_arrivals(
    pairs: Iterable[tuple[Batch, Batch]], times: list[float | None]
) -> Iterator[tuple[Batch, Batch]]:
    """Pass on `labelled_pairs`, appending to `times` when each labelled message arrived."""
    for batch, examples in pairs:
        if batch.messages:
            from textnb.mail.headers import message_summary

            messages = compress(batch.messages, batch.labels)
            times += [message_summary(m.raw, m.envelope).arrival for m in messages]
        yield batch, examples


def by_arrival(dataset: Dataset, times: Sequence[float | None]) -> MailFigures | None:
    """Each label's newest mail under a model of its older mail, as a filter in use meets it.

    Label by label, because an export has years of ham and weeks of spam.
    """
    names = sorted(set(dataset.labels))
    labels, older = positions_in(names, dataset.labels), []
    order = np.array(times, np.float64).argsort(kind="stable")
    for label in range(len(names)):
        own = order[labels[order] == label]
        older.append(own[: max(int(len(own) * TRAIN_FRACTION), 1)])
    learned: Indices = np.sort(np.concatenate(older))
    tested = np.flatnonzero(~np.isin(dataset.groups, dataset.groups[learned]))
    stats, verdicts = dataset.count(learned), Verdicts()
    if len(tested) and len(stats.joint.labels) > 1:
        fitted = fit(dataset.schema, stats)
        for _, examples, found in dataset.scored(fitted, tested):
            verdicts.add(fitted, found.scores, examples.labels)
    return verdicts.figures()
