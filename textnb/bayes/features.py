"""A batch of counted features, and the layout of the keys that name them.

A key is 64 bits: 46 that identify the feature, 4 for its kind, and 14 left clear. Putting a
record's number or a label in the clear bits makes one integer that a plain sort groups by feature.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from textnb.arrays import Floats, Indices, Keys
from textnb.bayes.distribution import Targets

CLEAR_BITS = 14
KIND_BITS = 4
MAX_LABELS = MAX_RECORDS = 1 << CLEAR_BITS
CLEAR = np.uint64(MAX_LABELS - 1)
NO_KEY = np.uint64((1 << 64) - 1)  # fills a place where nothing occurs, and sorts last

DENSE_LABELS = 24  # up to here, filling in the zeros is faster than a sparse product

Matrix = Any  # a `Compressed`, a SciPy sparse array or a NumPy one


class Features:
    """Counts over the batch's own sorted keys.

    A record has `strands` consecutive rows of the matrix: one, or one for each kind of feature.
    """

    def __init__(self, keys: Keys, matrix: Matrix, strands: int = 1) -> None:
        self.keys, self.matrix, self.strands = keys, matrix, strands
        self.records = int(matrix.shape[0]) // strands

    @property
    def entries(self) -> int:
        """Roughly how many the matrix has."""
        return int(self.matrix.data.size)

    def pieces(self) -> Iterator["Features"]:
        """The same records, with each of the features in just one piece."""
        yield self

    def cells(self, targets: Targets) -> tuple[Keys, Floats | None]:
        """Keys with labels in their clear bits, perhaps repeated, and their counts if not ones."""
        weights = np.ones(self.records) if targets.weights is None else targets.weights
        rows, width = self.records * self.strands, targets.n_labels
        labels, weights = targets.labels.repeat(self.strands), weights.repeat(self.strands)
        sums = self.matrix.T @ label_table(np.arange(rows), labels, weights, (rows, width))
        if isinstance(sums, np.ndarray):
            columns, labels = sums.nonzero()
            counts = sums[columns, labels]
        else:
            sums = sums.tocsr().sorted_indices().tocoo()
            counts, columns, labels = sums.data, sums.row, sums.col
        return self.keys.take(columns) | labels.astype(np.uint64), counts


def numbered_keys(count: int) -> Keys:
    """Keys for the columns of a matrix that has no others."""
    return np.arange(count, dtype=np.uint64) << np.uint64(CLEAR_BITS + KIND_BITS)


def kinds_of(keys: Keys) -> Indices:
    kinds = keys.view(np.int64) >> CLEAR_BITS
    kinds &= (1 << KIND_BITS) - 1
    return kinds


def length_norms(lengths: Floats | Indices) -> Floats:
    """What the weighted method divides the evidence of strands of so many features by."""
    norms: Floats = np.sqrt(np.maximum(lengths, 1))
    return norms


def label_table(
    rows: Indices,
    labels: Indices,
    values: Floats,
    shape: tuple[int, int],
    most_dense: int = DENSE_LABELS,
) -> Matrix:
    """A [row, label] matrix from cells sorted by row: sparse if there are many labels."""
    if shape[1] > most_dense:
        from scipy import sparse

        starts = np.bincount(rows + 1, minlength=shape[0] + 1).cumsum(dtype=np.int32)
        return sparse.csr_array((values, labels.astype(np.int32), starts), shape=shape)
    table = np.zeros(shape, values.dtype)
    table.ravel()[rows * shape[1] + labels] = values
    return table


def cells_of(table: Matrix, rows: Indices, labels: Indices) -> Floats:
    """Single entries of a `label_table`."""
    if isinstance(table, np.ndarray):
        return np.asarray(table.take(rows * table.shape[1] + labels))
    return np.asarray(table[rows, labels]) if len(rows) else np.empty(0)
