"""A bounded sample of examples, each scored as if it had never been learned."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys
from textnb.bayes.distribution import Evidence, Table, Trust
from textnb.bayes.engine import Engine, Weights

RIVALS = 7  # the wrong labels kept for each example


@dataclass(frozen=True)
class Tickets:
    """What decides which examples a sample holds."""

    digests: Keys
    draws: Keys  # a label keeps its lowest, so the order of the input doesn't matter
    labels: Indices
    costs: Floats

    def only(self, kept: Indices | Flags) -> Self:
        return type(self)(**{name: values[kept] for name, values in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = vars(parts[0])
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in names})

    def winners(self, budget: float) -> Indices:
        """Each label's lowest draws, up to one level of cost at which all fit the budget."""
        order = np.lexsort((self.draws, self.labels))
        labels, draws = self.labels[order], self.draws[order]
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = (labels[1:] != labels[:-1]) | (draws[1:] != draws[:-1])
        order, labels = order[is_new], labels[is_new]
        costs = self.costs[order]
        before = costs.cumsum() - costs
        before -= before[labels.searchsorted(labels)]
        by_level = before.argsort(kind="stable")
        is_over = costs[by_level].cumsum() > budget
        level = before[by_level][is_over].min(initial=np.inf)
        winners: Indices = order[before <= level]
        return winners


@dataclass(frozen=True)
class Sample(Tickets):
    """Rows of numbers, and no text."""

    rivals: Indices  # [example, rival]; -1 where there is none
    stand_ins: NDArray[np.uint16]  # [example, rival]: how many wrong labels each stands for
    margins: NDArray[np.float16]  # [example, rival, evidence]: the rival's less the true label's
    amounts: NDArray[np.float32]  # [example, amount]
    model_sizes: Floats  # how many examples the model held when each was scored
    scores: Floats  # [example, rival]: the rival's log posterior less the true label's

    def gaps(self, by_label: Floats) -> Floats:
        """[example, rival]: the rival's value less the true label's; -inf where there is none."""
        gaps = by_label[self.rivals] - by_label[self.labels][:, None]
        return np.where(self.rivals < 0, -np.inf, gaps)

    def accuracy(self, examples: Floats) -> float:
        """The share of examples that beat all their rivals, with labels in their true shares."""
        wins_tie = self.labels[:, None] < self.rivals
        is_right = ((self.scores < 0) | ((self.scores == 0) & wins_tie)).all(axis=1)
        importance = (examples / np.bincount(self.labels, None, len(examples)).clip(1))[self.labels]
        return float(np.average(is_right, weights=importance))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rivals = max(part.rivals.shape[1] for part in parts)
        return super().joined([part._widened(rivals) for part in parts])

    def relabelled(self, new: Indices) -> "Sample":
        """With label i becoming `new[i]`, or gone if that is -1."""
        new = np.append(new, -1)
        rivals = new[self.rivals]
        scores = np.where(rivals < 0, -np.inf, self.scores)
        renamed = replace(self, labels=new[self.labels], rivals=rivals, scores=scores)
        return renamed.only(renamed.labels >= 0)

    def _widened(self, rivals: int) -> Self:
        extra = ((0, 0), (0, rivals - self.rivals.shape[1]))
        return replace(
            self,
            rivals=np.pad(self.rivals, extra, constant_values=-1),
            stand_ins=np.pad(self.stand_ins, extra, constant_values=1),
            margins=np.pad(self.margins, (*extra, (0, 0))),
            scores=np.pad(self.scores, extra, constant_values=-np.inf),
        )


def left_out(engine: Engine, weighted: bool, table: Table, own: Floats, tickets: Tickets) -> Sample:
    """Score learned examples without their own counts."""
    count, truth = len(own), tickets.labels[:, None]
    scores = _rough_scores(engine, table, count) if weighted else engine.scores(table, None, own)
    scores = scores.clip(-1e30)
    scores -= np.take_along_axis(scores, truth, axis=1)
    np.put_along_axis(scores, truth, np.inf, axis=1)
    firsts, sizes = _strata(len(engine.labels) - 1)
    ranks = 1 + firsts + (tickets.draws % np.uint64(1 << 30)).astype(np.intp)[:, None] % sizes
    rivals = np.take_along_axis(np.argsort(-scores, axis=1, kind="stable"), ranks, axis=1)
    among = np.hstack([truth, rivals])
    found = [Evidence(np.empty((*among.shape, 0)), np.empty((count, 0)))]
    if weighted:
        by_name = ChainMap(*(panel.evidence_among(table, own, among) for panel in engine.panels))
        found = [by_name[name] for name in engine.columns]
    sums = np.concatenate([evidence.sums for evidence in found], axis=2, dtype=np.float32)
    return Sample(
        **vars(tickets),
        rivals=rivals,
        stand_ins=np.tile(sizes.astype(np.uint16), (count, 1)),
        margins=(sums[:, 1:] - sums[:, :1]).clip(-6e4, 6e4).astype(np.float16),
        amounts=np.concatenate([evidence.amounts for evidence in found], axis=1, dtype=np.float32),
        model_sizes=np.full(count, engine.examples.sum()),
        scores=np.take_along_axis(scores, rivals, axis=1),
    )


def _rough_scores(engine: Engine, table: Table, count: int) -> Floats:
    """Under the usual weights: enough to rank the wrong labels, if there are too many to keep."""
    n_labels = len(engine.labels)
    if n_labels <= RIVALS + 1:
        return np.zeros((count, n_labels))
    trusts = {
        name: Trust(column.usual_trust().ravel(), np.zeros((column.amounts, n_labels)))
        for name, column in engine.columns.items()
    }
    return engine.scores(table, Weights(np.zeros(n_labels), trusts))


def _strata(wrong_labels: int) -> tuple[Indices, Indices]:
    """Runs of ranks to draw one rival from: single at the top, and ever longer further down.

    With only the likeliest as rivals, a true label that ranks below them would teach that scoring
    low is a good sign.
    """
    count = min(wrong_labels, RIVALS)
    skipped = (wrong_labels - count + 1) ** np.linspace(0, 1, count + 1) ** 2 - 1
    edges = np.arange(count + 1) + skipped.round().astype(np.intp)
    return edges[:-1], np.diff(edges)
