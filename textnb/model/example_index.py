"""Which examples a model has learned, under which labels, and how often."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from textnb.arrays import Flags, Floats, Keys, sums_at
from textnb.batch import Batch
from textnb.bayes.count_table import CountTable, labels_of, summed
from textnb.bayes.distribution import Targets
from textnb.bayes.joint import positions_in
from textnb.bayes.sparse import CLEAR, KIND_BITS
from textnb.cells import NumberCells
from textnb.text.tokenize import Tokens, mix


@dataclass(frozen=True)
class ExampleIndex:
    """A count table whose features are digests, cut to the 50 bits that a key has."""

    labels: tuple[str, ...] = ()
    count_table: CountTable = field(default_factory=lambda: CountTable.empty(1 << KIND_BITS))

    @classmethod
    def of(cls, digests: Keys, labels: Sequence[str], targets: Targets) -> "ExampleIndex":
        cells = (digests & ~CLEAR) | targets.labels.astype(np.uint64)
        copies = targets.weights
        return cls(tuple(labels), cls().count_table.holding(*summed(cells, copies), len(labels)))

    def merge(self, others: Sequence["ExampleIndex"]) -> "ExampleIndex":
        labels = sorted({label for part in (self, *others) for label in part.labels})
        first, *rest = (part._count_table_for(labels) for part in (self, *others))
        return ExampleIndex(tuple(labels), first.merge(rest))

    def subtract(self, other: "ExampleIndex") -> "ExampleIndex":
        return ExampleIndex(
            self.labels, self.count_table.subtract(other._count_table_for(self.labels))
        )

    def covers(self, other: "ExampleIndex") -> bool:
        """Whether it holds each of the other's examples at least as often. It has them all."""
        cells = other._count_table_for(self.labels).cells
        held = self.count_table.counts[self.count_table.cells.searchsorted(cells)]
        return bool((held >= other.count_table.counts - 1e-9).all())

    def copies(self, digests: Keys, labels: Sequence[str]) -> Floats:
        """[digest, label]: how often each was learned under each of these labels."""
        keys, which = np.unique(digests & ~CLEAR, return_inverse=True)
        positions, owners = self.count_table.find(keys)
        copies = np.zeros((len(keys), len(labels) + 1))  # the last takes labels not asked for
        columns = positions_in(labels, self.labels)[labels_of(self.count_table.cells[positions])]
        copies[owners, columns] = self.count_table.counts[positions]
        return copies[which, :-1]

    def mean_copies(self, labels: Sequence[str]) -> Floats:
        """[label]: how often its distinct examples were learned, on average; 1 if it has none."""
        owners = labels_of(self.count_table.cells)
        distinct = np.bincount(owners, minlength=len(self.labels))
        means = np.append(self.count_table.totals.sum(axis=0) / distinct.clip(1), 0)
        chosen = means[positions_in(self.labels, labels)]
        return np.where(chosen > 0, chosen, 1.0)

    def knows(self, digests: Keys) -> Flags:
        """Whether each was learned, under any label."""
        return np.asarray(self.copies(digests, self.labels).any(axis=1))

    def has(self, digests: Sequence[int] | Keys, labels: Sequence[str]) -> list[bool]:
        """Whether each was learned under its label."""
        found = self.count_table.cells_of(np.array(digests, np.uint64) & ~CLEAR)
        is_own = found.labels == positions_in(self.labels, labels)[found.owners]
        return [bool(n) for n in sums_at(found.owners, found.counts * is_own, len(labels))]

    def _count_table_for(self, labels: Sequence[str]) -> CountTable:
        return self.count_table.relabelled(positions_in(self.labels, labels))


def record_digests(records: Batch, tokens: Mapping[str, Tokens]) -> Keys:
    """64 bits for each record, equal for those that differ only in how they were saved."""

    def digests(name: str) -> Keys:
        if name in tokens:
            return text_digests(tokens[name])
        if isinstance(cells := records.columns[name], NumberCells):
            return _number_digests(cells.floats())
        return category_digests(cells)

    first, *rest = map(digests, sorted(records.columns))
    for column in rest:
        first = mix(first + np.uint64(1)) ^ column
    return mix(first + np.uint64(1))


def text_digests(tokens: Tokens) -> Keys:
    """Of each text's tokens, their order, and which of them touch."""
    firsts = tokens.bounds[:-1]
    places = np.arange(len(tokens.hashes)) - firsts.repeat(np.diff(tokens.bounds))
    places *= 2
    places[1:] += tokens.starts[1:] == tokens.ends[:-1]
    sums = np.zeros(len(places) + 1, np.uint64)
    np.cumsum(mix(tokens.hashes + places.view(np.uint64)), out=sums[1:])
    return np.diff(sums[tokens.bounds])


def _number_digests(values: Floats) -> Keys:
    # Adding zero turns -0.0 into 0.0, and NaN has many bit patterns.
    return mix(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))


def category_digests(cells: Sequence[str]) -> Keys:
    from hashlib import blake2b

    digests = {
        cell: int.from_bytes(blake2b(cell.encode(errors="surrogatepass"), digest_size=8).digest())
        for cell in set(cells)
    }
    return np.fromiter(map(digests.__getitem__, cells), np.uint64, len(cells))
