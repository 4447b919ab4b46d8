"""A CSC matrix that leaves SciPy unimported until a job is large enough to gain by it.

Importing `scipy.sparse` takes longer than all the rest of classifying one file.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Indices, run_numbers, sums_at
from textnb.parallel import lazy

_SMALL = 400_000  # multiplications
_NARROW = 2  # columns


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

    def __matmul__(self, table: Any) -> Any:
        if not isinstance(table, np.ndarray):
            # By rows, SciPy needn't transpose a sparse table, and each sum stays in cache.
            return self.scipy.tocsr() @ table
        if (width := table[:1].size) > _NARROW and len(self.data) * width > _SMALL:
            return self.scipy @ table
        products = table.T.take(self.columns, axis=-1).astype(np.float64, copy=False)
        products *= self.data
        if products.ndim == 1:
            return sums_at(self.indices, products, self.shape[0])
        return np.array([sums_at(self.indices, row, self.shape[0]) for row in products]).T.copy()
