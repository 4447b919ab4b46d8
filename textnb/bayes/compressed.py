"""A CSC matrix that leaves SciPy unimported until a job is large enough to gain by it.

Importing `scipy.sparse` takes longer than all the rest of classifying one file.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices, sums_at

_SMALL = 400_000  # multiplications


@dataclass
class Compressed:
    """The arrays of a `scipy.sparse.csc_array`, to which it hands all but small products."""

    data: NDArray[Any]
    indices: NDArray[np.integer[Any]]
    indptr: NDArray[np.integer[Any]]
    shape: tuple[int, int]

    @cached_property
    def scipy(self) -> Any:
        from scipy import sparse

        return sparse.csc_array((self.data, self.indices, self.indptr), shape=self.shape)

    @cached_property
    def columns(self) -> Indices:
        """The column of each entry."""
        return np.arange(self.shape[1]).repeat(self.indptr[1:] - self.indptr[:-1])

    def __matmul__(self, table: Any) -> Any:
        if not self._is_small(table):
            # By rows, SciPy needn't transpose a sparse table, and each sum stays in cache.
            return (self.scipy if isinstance(table, np.ndarray) else self.scipy.tocsr()) @ table
        return self._sums(table.T.take(self.columns, axis=-1), self.indices, self.shape[0])

    def transposed_times(self, table: Any) -> Any:
        if not self._is_small(table):
            return self.scipy.T @ table
        return self._sums(table.T.take(self.indices, axis=-1), self.columns, self.shape[1])

    def _is_small(self, table: Any) -> bool:
        return isinstance(table, np.ndarray) and len(self.data) * table[:1].size <= _SMALL

    def _sums(self, factors: Floats, places: NDArray[np.integer[Any]], size: int) -> Floats:
        products = factors * self.data
        if products.ndim == 1:
            return sums_at(places, products, size)
        return np.array([sums_at(places, row, size) for row in products]).T.copy()
