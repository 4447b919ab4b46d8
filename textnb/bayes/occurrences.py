"""A batch's features as they occur in its texts, put in order only when and as a job needs it."""

import numpy as np

from textnb.arrays import Floats, Keys, run_lengths, run_starts
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Targets
from textnb.bayes.features import (
    CLEAR,
    MAX_RECORDS,
    NO_KEY,
    Features,
    Matrix,
    kinds_of,
)
from textnb.parallel import lazy


class Occurrences(Features):
    """`by_kind` has an array for each kind: keys with their record's number in the clear bits."""

    def __init__(self, by_kind: list[Keys], records: int, strands: int, repeats: bool) -> None:
        assert records <= MAX_RECORDS
        self._by_kind, self._repeats = by_kind, repeats
        self.records, self.strands = records, strands

    @lazy
    def keys(self) -> Keys:
        return self._by_feature[0]

    @lazy
    def matrix(self) -> Matrix:
        return self._by_feature[1]

    def cells(self, targets: Targets) -> tuple[Keys, Floats | None]:
        entries, values = self._distinct()
        records = (entries & CLEAR).view(np.int64)
        if targets.weights is not None:
            values = targets.weights.take(records) * (1 if values is None else values)
        entries += (targets.labels - np.arange(self.records)).view(np.uint64).take(records)
        return entries, values

    @lazy
    def _by_feature(self) -> tuple[Keys, Compressed]:
        entries, values = self._distinct()
        rows = (entries & CLEAR).view(np.int64)
        if self.strands > 1:
            rows *= self.strands
            rows += kinds_of(entries)
        entries &= ~CLEAR
        columns = run_starts(entries)
        pointers = np.concatenate([columns, [len(entries)]])
        values = np.ones(len(entries)) if values is None else values
        shape = self.records * self.strands, len(columns)
        return entries.take(columns), Compressed(values, rows, pointers, shape)

    def _distinct(self) -> tuple[Keys, Floats | None]:
        """Sorting brings together each record's repeats of a feature."""
        entries = np.concatenate(self._by_kind)
        entries.sort()
        entries = entries[: entries.searchsorted(NO_KEY)]
        firsts = run_starts(entries)
        repeats = run_lengths(firsts, len(entries)).astype(np.float64) if self._repeats else None
        return entries.take(firsts), repeats
