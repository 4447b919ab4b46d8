"""Which examples a model has learned, under which labels, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from textnb.arrays import Floats, Keys
from textnb.bayes.distribution import Targets
from textnb.bayes.engine import positions_in
from textnb.bayes.features import CLEAR, KIND_BITS
from textnb.bayes.tally import Tally, labels_of, summed


@dataclass(frozen=True)
class Ledger:
    """A tally whose features are digests, cut to the 50 bits that a key has."""

    labels: tuple[str, ...] = ()
    tally: Tally = field(default_factory=lambda: Tally.empty(1 << KIND_BITS))

    @classmethod
    def of(cls, digests: Keys, labels: Sequence[str], targets: Targets) -> "Ledger":
        cells = (digests & ~CLEAR) | targets.labels.astype(np.uint64)
        copies = targets.weights
        return cls(
            tuple(labels), cls().tally.holding(*summed(cells, copies, len(labels)), len(labels))
        )

    def plus(self, others: Sequence["Ledger"]) -> "Ledger":
        labels = sorted({label for ledger in (self, *others) for label in ledger.labels})
        first, *rest = (ledger._tally_for(labels) for ledger in (self, *others))
        return Ledger(tuple(labels), first.plus(rest))

    def minus(self, other: "Ledger") -> "Ledger":
        return Ledger(self.labels, self.tally.minus(other._tally_for(self.labels)))

    def covers(self, other: "Ledger") -> bool:
        """Whether it holds each of the other's examples at least as often. It has them all."""
        cells = other._tally_for(self.labels).cells
        held = self.tally.counts[self.tally.cells.searchsorted(cells)]
        return bool((held >= other.tally.counts - 1e-9).all())

    def copies(self, digests: Keys, labels: Sequence[str]) -> Floats:
        """[digest, label]: how often each was learned under each of these labels."""
        keys, which = np.unique(digests & ~CLEAR, return_inverse=True)
        positions, owners = self.tally.find(keys)
        copies = np.zeros((len(keys), len(labels) + 1))  # the last takes labels not asked for
        columns = positions_in(labels, self.labels)[labels_of(self.tally.cells[positions])]
        copies[owners, columns] = self.tally.counts[positions]
        return copies[which, :-1]

    def _tally_for(self, labels: Sequence[str]) -> Tally:
        return self.tally.relabelled(positions_in(self.labels, labels))
