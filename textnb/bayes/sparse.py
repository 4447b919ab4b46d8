"""A batch of counted features as a sparse matrix, and the keys that name its columns.

A key is 64 bits: 46 that identify the feature, 4 for its kind, and 14 left clear. Putting a
record's number or a label in the clear bits makes one integer that a plain sort groups by feature.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices, Keys, run_lengths, run_numbers, run_starts, sums_at
from textnb.bayes.distribution import Targets
from textnb.parallel import lazy

_SMALL_PRODUCT = 400_000  # multiplications
_NARROW_TABLE = 4  # columns
_LONG_ROW = 2000  # labels
_FULL_ENOUGH = 1 / 12  # a sparse row with this share of its cells is quicker with its zeros
_CELLS_AT_ONCE = 1 << 17  # they stay in cache
_PIECE, _PIECE_NUMBERS = 1 << 16, 1 << 20  # entries, and numbers made from them

CLEAR_BITS = 14
KIND_BITS = 4
MAX_LABELS = MAX_RECORDS = 1 << CLEAR_BITS
CLEAR = np.uint64(MAX_LABELS - 1)
NO_KEY = np.uint64((1 << 64) - 1)  # fills a place where nothing occurs, and sorts last

DENSE_LABELS = 24  # up to here, filling in the zeros is faster than a sparse product

Matrix = Any  # a `CSCMatrix`, a SciPy sparse array or a NumPy one


@dataclass
class CSCMatrix:
    """The arrays of a `scipy.sparse.csc_array`. Small or narrow products are done in NumPy.

    That is because importing `scipy.sparse` takes longer than all the rest of classifying one file.
    """

    data: NDArray[Any]
    indices: NDArray[np.integer[Any]]
    indptr: NDArray[np.integer[Any]]
    shape: tuple[int, int]

    @lazy
    def scipy(self) -> Any:
        from scipy import sparse

        kind = np.int32 if max(len(self.data), *self.shape) < 2**31 else np.int64
        indices, indptr = (part.astype(kind, copy=False) for part in (self.indices, self.indptr))
        return sparse.csc_array((self.data, indices, indptr), shape=self.shape)

    @lazy
    def columns(self) -> Indices:
        """The column of each entry."""
        return run_numbers(self.indptr[:-1], len(self.data))

    def __matmul__(self, table: Any) -> Floats:
        if not isinstance(table, np.ndarray):
            return _times_sparse(self.scipy, table)
        if (width := table[:1].size) > _NARROW_TABLE and len(self.data) * width > _SMALL_PRODUCT:
            return np.asarray(self.scipy @ table)
        products = table.T.take(self.columns, axis=-1).astype(np.float64, copy=False)
        products *= self.data
        if products.ndim == 1:
            return sums_at(self.indices, products, self.shape[0])
        sums = np.empty((self.shape[0], len(products)))
        for column, row in enumerate(products):
            sums[:, column] = sums_at(self.indices, row, self.shape[0])
        return sums


def _times_sparse(matrix: Any, table: Any) -> Floats:
    """CSC times CSR. SciPy's own product is slow when, as here, the result is dense."""
    sizes = np.diff(table.indptr)
    is_full = sizes > _FULL_ENOUGH * table.shape[1]
    full, thin = is_full.nonzero()[0], (~is_full & (sizes > 0)).nonzero()[0]
    sums: Floats = matrix[:, full].tocsr() @ table[full].toarray()
    matrix, table = matrix[:, thin].tocsr(), table[thin]
    sizes = sizes.take(thin).take(matrix.indices)
    bounds = np.concatenate([[0], sizes.cumsum()]).take(matrix.indptr)
    cuts = np.diff(bounds[:-1] // _CELLS_AT_ONCE, prepend=-1, append=-2).nonzero()[0]
    for first, stop in pairwise(cuts):
        entries = slice(matrix.indptr[first], matrix.indptr[stop])
        picked = table[matrix.indices[entries]]
        picked.data *= matrix.data[entries].repeat(sizes[entries])
        # A row's picks, end to end, are one sparse row with repeats, which `toarray` adds up.
        starts = (bounds[first : stop + 1] - bounds[first]).astype(picked.indices.dtype)
        rows = type(table)((picked.data, picked.indices, starts), shape=sums[first:stop].shape)
        sums[first:stop] += rows.toarray()
    return sums


class Features:
    """A batch's [row, feature] matrix of counts, and the sorted keys of its columns.

    A record has `feature_groups` consecutive rows: one, or one for each kind of feature.
    """

    def __init__(self, keys: Keys, matrix: Matrix, feature_groups: int = 1) -> None:
        self.keys, self.matrix, self.feature_groups = keys, matrix, feature_groups
        self.records = int(matrix.shape[0]) // feature_groups

    @property
    def entries(self) -> int:
        """Roughly how many the matrix has."""
        return int(self.matrix.data.size)

    @property
    def entry_records(self) -> Indices:
        """The record of each entry of the matrix."""
        records: Indices = self.matrix.indices // self.feature_groups
        return records

    def pieces(self, width: int = 1) -> Iterator["Features"]:
        """The same rows, with the columns split among one or more pieces.

        `width` is how many numbers the caller will make for each entry of a piece.
        """
        yield self

    def at_entries(self, table: Floats, rows: Indices, among: Indices | None) -> Floats:
        """Each entry's row of a [row, label] table, or only the labels `among[its record]`."""
        chosen = rows if among is None else (rows[:, None], among[self.entry_records])
        found: Floats = table[chosen]
        return found

    def cells(self, targets: Targets) -> tuple[Keys, Floats | None]:
        """Keys with labels in their clear bits, perhaps repeated, and their counts if not ones."""
        weights = np.ones(self.records) if targets.weights is None else targets.weights
        rows, width = self.records * self.feature_groups, targets.n_labels
        labels, weights = (
            targets.labels.repeat(self.feature_groups),
            weights.repeat(self.feature_groups),
        )
        sums = self.matrix.T @ label_table(np.arange(rows), labels, weights, (rows, width))
        if isinstance(sums, np.ndarray):
            columns, labels = sums.nonzero()
            counts = sums[columns, labels]
        else:
            sums = sums.tocsr().sorted_indices().tocoo()
            counts, columns, labels = sums.data, sums.row, sums.col
        return self.keys.take(columns) | labels.astype(np.uint64), counts


class Occurrences(Features):
    """`Features` from one key for each occurrence, with its record's number in the clear bits.

    The keys are sorted in place. The matrix is built on first use, since counting doesn't need it.
    Unless `repeats`, a feature counts once in a record.
    """

    def __init__(self, keys: Keys, records: int, feature_groups: int, repeats: bool) -> None:
        assert records <= MAX_RECORDS
        self._entries, self._repeats = keys, repeats
        self.records, self.feature_groups = records, feature_groups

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

    @lazy
    def _sorted(self) -> Keys:
        """By feature, and so with each record's repeats of a feature together."""
        self._entries.sort()
        return self._entries[: self._entries.searchsorted(NO_KEY)]

    def _distinct(self, entries: Keys) -> tuple[Keys, Floats | None]:
        """Each pair of feature and record once, and its count if repeats count."""
        firsts = run_starts(entries)
        repeats = run_lengths(firsts, len(entries)).astype(np.float64) if self._repeats else None
        return entries.take(firsts), repeats

    def pieces(self, width: int = 1) -> Iterator[Features]:
        """Pieces whose arrays stay in cache, which saves over 10% in classifying long texts."""
        size = min(_PIECE, _PIECE_NUMBERS // width)
        size = max(size, 4 * self.records * self.feature_groups)  # each has sums for every row
        if self.entries <= size:
            yield self
            return
        cuts = self._sorted.searchsorted(self._sorted[size::size] & ~CLEAR)
        yield from map(self._features, np.split(self._sorted, cuts))

    @lazy
    def _whole(self) -> Features:
        return self._features(self._sorted)

    def _features(self, ordered: Keys) -> Features:
        entries, values = self._distinct(ordered)
        rows = (entries & CLEAR).view(np.int64)
        if self.feature_groups > 1:
            rows *= self.feature_groups
            rows += kinds_of(entries)
        entries &= ~CLEAR
        columns = run_starts(entries)
        pointers = np.concatenate([columns, [len(entries)]])
        values = np.ones(len(entries)) if values is None else values
        matrix = CSCMatrix(
            values, rows, pointers, (self.records * self.feature_groups, len(columns))
        )
        return Features(entries.take(columns), matrix, self.feature_groups)


def numbered_keys(count: int) -> Keys:
    """Keys for the columns of a matrix that has no others."""
    return np.arange(count, dtype=np.uint64) << np.uint64(CLEAR_BITS + KIND_BITS)


def kinds_of(keys: Keys) -> Indices:
    kinds = keys.view(np.int64) >> CLEAR_BITS
    kinds &= (1 << KIND_BITS) - 1
    return kinds


def length_norms(lengths: Floats | Indices) -> Floats:
    """The square roots of feature groups' lengths, by which their evidence is divided."""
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
    if not len(rows) or not table.nnz:
        return np.zeros(len(rows))
    if table.shape[1] <= _LONG_ROW:
        return np.asarray(table[rows, labels])
    # SciPy would scan each row from its start. This is a binary search in all of them at once.
    places, last = table.indptr.take(rows) - 1, table.indptr.take(rows + 1) - 1
    first = places + 1
    for power in reversed(range(table.shape[1].bit_length())):
        ahead = np.minimum(places + (1 << power), last)
        places = np.where(table.indices.take(ahead) <= labels, ahead, places)
    is_there = (places >= first) & (table.indices.take(places) == labels)
    return np.where(is_there, table.data.take(places), 0)
