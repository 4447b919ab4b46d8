"""A batch's features as they occur in its texts, put in order only when and as a job needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Floats, Indices, Keys, run_lengths, run_starts
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Targets
from textnb.bayes.features import (
    CLEAR,
    CLEAR_BITS,
    KIND_BITS,
    MAX_RECORDS,
    NO_KEY,
    Features,
    Matrix,
)

_LOW_BITS = np.uint64(CLEAR_BITS + KIND_BITS)
_HIGH_BITS = np.uint64(64) - _LOW_BITS
_FEW_RECORDS, _FEW_ENTRIES = 512, 1 << 15  # under these, the cost is in the number of steps


@dataclass(slots=True)
class Strands:
    """Each record's distinct features of some kinds: by kind, and within a kind by record."""

    kinds: slice
    keys: Keys
    values: Floats | None  # None for ones
    bounds: Indices  # strand i has the keys from bounds[i] to bounds[i + 1]


class Occurrences(Features):
    """`by_kind` has an array for each kind: keys with their record's number in the clear bits."""

    def __init__(self, by_kind: list[Keys], records: int, strands: int, repeats: bool) -> None:
        assert records <= MAX_RECORDS
        self._by_kind, self._repeats = by_kind, repeats
        self.records, self.strands = records, strands

    def __len__(self) -> int:
        return sum(map(len, self._by_kind))

    @cached_property
    def keys(self) -> Keys:  # type: ignore[override]
        return self._by_feature[0]

    @cached_property
    def matrix(self) -> Matrix:
        return self._by_feature[1]

    def cells(self, targets: Targets) -> tuple[Keys, Floats | None]:
        entries, values = self._distinct(np.concatenate(self._by_kind))
        records = (entries & CLEAR).view(np.int64)
        if targets.weights is not None:
            values = targets.weights.take(records) * (1 if values is None else values)
        entries += (targets.labels - np.arange(self.records)).view(np.uint64).take(records)
        return entries, values

    def by_strand(self) -> Iterator[Strands]:
        """One kind at a time, which is a shorter sort, unless there is little to sort."""
        is_little = self.records < _FEW_RECORDS and len(self) < _FEW_ENTRIES
        step = len(self._by_kind) if is_little else 1
        for first in range(0, len(self._by_kind), step):
            kinds = slice(first, first + step)
            entries = np.concatenate(self._by_kind[kinds]) if step > 1 else self._by_kind[first]
            # Turned round, an entry starts with its kind and its record.
            turned = entries << _HIGH_BITS
            turned |= entries >> _LOW_BITS
            turned, values = self._distinct(turned)
            bounds = turned.searchsorted(_strand_starts(first, step, self.records))
            kind_bits = (turned >> _HIGH_BITS) & ~CLEAR if step > 1 else first << CLEAR_BITS
            turned <<= _LOW_BITS
            turned |= kind_bits
            yield Strands(kinds, turned, values, bounds)

    @cached_property
    def _by_feature(self) -> tuple[Keys, Compressed]:
        entries, values = self._distinct(np.concatenate(self._by_kind))
        low_bits = entries.astype(np.int32)
        rows = low_bits & (MAX_RECORDS - 1)
        if self.strands > 1:
            rows *= self.strands
            rows += (low_bits >> CLEAR_BITS) & ((1 << KIND_BITS) - 1)
        entries &= ~CLEAR
        columns = run_starts(entries)
        pointers = np.empty(len(columns) + 1, np.int32)
        pointers[:-1], pointers[-1] = columns, len(entries)
        values = np.ones(len(entries)) if values is None else values
        shape = self.records * self.strands, len(columns)
        return entries.take(columns), Compressed(values, rows, pointers, shape)

    def _distinct(self, entries: Keys) -> tuple[Keys, Floats | None]:
        """Sorts them in place, which brings together each record's repeats of a feature."""
        entries.sort()
        entries = entries[: entries.searchsorted(NO_KEY)]
        firsts = run_starts(entries)
        repeats = run_lengths(firsts, len(entries)).astype(np.float64) if self._repeats else None
        return entries.take(firsts), repeats


def _strand_starts(first_kind: int, kinds: int, records: int) -> Keys:
    """The least turned entry of each strand, and of the kind that follows."""
    numbers = np.arange(kinds * records + 1, dtype=np.uint64)
    kind, record = np.divmod(numbers, max(records, 1))
    starts: Keys = ((kind + first_kind << CLEAR_BITS) + record) << _HIGH_BITS
    return starts
