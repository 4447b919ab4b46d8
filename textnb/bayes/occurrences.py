"""A batch's features as they occur in its texts, put in order only when and as a job needs it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from textnb.arrays import Floats, Keys, run_lengths, run_starts
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Targets
from textnb.bayes.features import CLEAR, MAX_RECORDS, NO_KEY, Features, Matrix, kinds_of
from textnb.parallel import lazy

_PIECE = 1 << 16  # entries; a piece's arrays stay in a core's cache from step to step
_PIECE_PER_ROW = 4  # entries at least, since each piece has sums for every row


class Occurrences(Features):
    """`keys` have their record's number in the clear bits. They are sorted where they lie."""

    def __init__(self, keys: Keys, records: int, strands: int, repeats: bool) -> None:
        assert records <= MAX_RECORDS
        self._entries, self._repeats = keys, repeats
        self.records, self.strands = records, strands

    @lazy
    def keys(self) -> Keys:
        return self._whole.keys

    @lazy
    def matrix(self) -> Matrix:
        return self._whole.matrix

    @property
    def entries(self) -> int:
        return len(self._entries)

    def cells(self, targets: Targets) -> tuple[Keys, Floats | None]:
        entries, values = self._distinct(self._sorted)
        records = (entries & CLEAR).view(np.int64)
        if targets.weights is not None:
            values = targets.weights.take(records) * (1 if values is None else values)
        entries += (targets.labels - np.arange(self.records)).view(np.uint64).take(records)
        return entries, values

    def pieces(self) -> Iterator[Features]:
        size = max(_PIECE, _PIECE_PER_ROW * self.records * self.strands)
        if self.entries <= size:
            yield self._whole
            return
        entries = self._sorted
        cuts = entries.searchsorted(entries[size::size] & ~CLEAR)
        for start, stop in pairwise([0, *cuts, None]):
            yield self._features(entries[start:stop])

    @lazy
    def _whole(self) -> Features:
        return self._features(self._sorted)

    @lazy
    def _sorted(self) -> Keys:
        """By feature, and so with each record's repeats of a feature together."""
        self._entries.sort()
        return self._entries[: self._entries.searchsorted(NO_KEY)]

    def _distinct(self, entries: Keys) -> tuple[Keys, Floats | None]:
        firsts = run_starts(entries)
        repeats = run_lengths(firsts, len(entries)).astype(np.float64) if self._repeats else None
        return entries.take(firsts), repeats

    def _features(self, ordered: Keys) -> Features:
        entries, values = self._distinct(ordered)
        rows = (entries & CLEAR).view(np.int64)
        if self.strands > 1:
            rows *= self.strands
            rows += kinds_of(entries)
        entries &= ~CLEAR
        columns = run_starts(entries)
        pointers = np.concatenate([columns, [len(entries)]])
        values = np.ones(len(entries)) if values is None else values
        matrix = Compressed(values, rows, pointers, (self.records * self.strands, len(columns)))
        return Features(entries.take(columns), matrix, self.strands)
