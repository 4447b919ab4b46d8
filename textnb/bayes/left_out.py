"""The weighted method's evidence for records that are left out of the counts."""

import numpy as np

from textnb.arrays import Floats, Indices, sums_at
from textnb.bayes.counts import Counts
from textnb.bayes.features import Features, cells_of, kinds_of, label_table
from textnb.bayes.shapes import BANDS, bands, equalized, log_ratios, shape_sums


class LeftOut:
    """Each record sees counts of its own, so the work is by entry of the matrix, not by feature.

    `own` and `factors` are [strand, label]; `usual` are the [kind, label] factors of the whole.
    """

    def __init__(
        self, counts: Counts, data: Features, own: Floats, factors: Floats, usual: Floats
    ) -> None:
        found, matrix, self._width = counts.find(data), data.matrix, own.shape[1]
        self._own, self._factors = own, factors
        frequencies = found.frequencies.take(matrix.columns)
        frequencies -= own.sum(axis=1).take(matrix.indices) * matrix.data
        known = (frequencies >= max(counts.floor, 1e-9)).nonzero()[0]
        self._features, self._values = matrix.columns.take(known), matrix.data.take(known)
        self._strands = matrix.indices.take(known)
        self._groups = self._strands * BANDS + bands(frequencies.take(known))

        narrow = found.counts.astype(counts.tally.counts.dtype)
        self._table = label_table(found.owners, found.labels, narrow, (len(data.keys), self._width))
        wholes = sums_at(found.owners, equalized(usual, found, kinds_of(data.keys)), len(data.keys))
        self._everywhere = self._without_own(wholes, np.tile(usual, (data.records, 1)))
        self._unseen = self._shape_sums(0.0)

    @property
    def known(self) -> Floats:
        """The number of features in each strand that are still known."""
        return sums_at(self._strands, self._values, len(self._own))

    def sums(self, labels: Indices) -> Floats:
        """[strand, band and shape] evidence for a label of each strand."""
        return self._shape_sums(self._left(self._learned(labels), labels)) - self._unseen

    def _shape_sums(self, counts: Floats | float) -> Floats:
        ratios, strands = log_ratios(counts, self._everywhere, self._width), len(self._own)
        return shape_sums(ratios, self._values, self._groups, strands * BANDS).reshape(strands, -1)

    def _without_own(self, wholes: Floats, usual: Floats) -> Floats:
        """Each entry's equalized count over all labels, from its feature's in the whole model."""
        # Leaving a record out rescales all other labels alike, and changes only its own ones.
        drift = (self._factors / usual).min(axis=1)
        everywhere: Floats = wholes.take(self._features) * drift.take(self._strands)
        most_labels = np.count_nonzero(self._own, axis=1).max(initial=0)
        for labels in np.argsort(-self._own, axis=1).T[:most_labels]:
            learned = self._learned(labels)
            everywhere += self._left(learned, labels)
            everywhere -= learned * (_at(usual, labels) * drift).take(self._strands)
        return everywhere

    def _learned(self, labels: Indices) -> Floats:
        return cells_of(self._table, self._features, labels.take(self._strands)).astype(np.float64)

    def _left(self, learned: Floats, labels: Indices) -> Floats:
        """Without each strand's own copies, and equalized."""
        if (copies := _at(self._own, labels)).any():
            learned = np.maximum(learned - copies.take(self._strands) * self._values, 0)
        left: Floats = learned * _at(self._factors, labels).take(self._strands)
        return left


def _at(table: Floats, labels: Indices) -> Floats:
    chosen: Floats = table[np.arange(len(labels)), labels]
    return chosen
