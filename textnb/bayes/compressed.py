"""A CSC matrix that leaves SciPy unimported until a job is large enough to gain by it.

Importing `scipy.sparse` takes longer than all the rest of classifying one file.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices, run_numbers, sums_at
from textnb.parallel import lazy

_SMALL = 400_000  # multiplications
_NARROW = 4  # columns
_FULL_ENOUGH = 1 / 12  # a sparse row with this share of its cells is quicker with its zeros
_CELLS_AT_ONCE = 1 << 17  # they stay in cache


@dataclass
class Compressed:
    """The arrays of a `scipy.sparse.csc_array`, which gets all but small or narrow products."""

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
        if (width := table[:1].size) > _NARROW and len(self.data) * width > _SMALL:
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
