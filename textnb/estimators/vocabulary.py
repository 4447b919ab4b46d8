"""The keys that are a matrix's columns, and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from textnb.arrays import Floats, Indices, Keys
from textnb.bayes.features import Features, Matrix
from textnb.features.lexicon import Namer


@dataclass(frozen=True)
class Vocabulary:
    keys: Keys  # sorted
    words: Sequence[bytes]
    parts: Keys  # sorted: the keys, and the shorter n-grams that naming them passes through
    frequencies: Floats  # of the parts

    @cached_property
    def names(self) -> list[str]:
        return Namer(self.words, self.parts, self.frequencies).names(self.keys)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def find(self, keys: Keys) -> Indices:
        """Each key's column; -1 if it has none."""
        columns = self.keys.searchsorted(keys)
        return np.where(self.keys.take(columns, mode="clip") == keys, columns, -1)

    def rows(self, batch: Features, columns: Indices, dtype: type) -> Matrix:
        """The batch as a CSR matrix, given the column of each of its keys."""
        matrix, is_known = batch.matrix, columns >= 0
        if not is_known.all():
            matrix, columns = matrix[:, is_known], columns[is_known]
        rows = matrix.tocsr()
        arrays = rows.data.astype(dtype), columns.astype(np.int32).take(rows.indices), rows.indptr
        return sparse.csr_matrix(arrays, shape=(batch.records, len(self.keys)))
