"""The keys that are a matrix's columns, and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from textnb.arrays import Flags, Floats, Indices, Keys
from textnb.bayes.features import Features, Matrix
from textnb.features.lexicon import Namer
from textnb.parallel import in_threads


@dataclass(frozen=True)
class Block:
    """A batch's counts in CSC form, and where its columns go in the whole matrix."""

    matrix: Matrix
    columns: Indices

    @classmethod
    def of(cls, batch: Features, columns: Indices) -> "Block":
        """Without the features whose column is -1."""
        if (is_known := columns >= 0).all():
            return cls(batch.matrix, columns)
        return cls(batch.matrix[:, is_known], columns[is_known])


@dataclass(frozen=True)
class Vocabulary:
    keys: Keys  # sorted
    words: bytes
    parts: Keys  # sorted: the keys, and the shorter n-grams that naming them passes through
    frequencies: Floats  # of the parts

    @cached_property
    def names(self) -> list[str]:
        return Namer(self.words, self.parts, self.frequencies).names(self.keys)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def only(self, is_kept: Flags) -> "Vocabulary":
        """Narrows a vocabulary whose keys are still all its parts."""
        is_part = self.frequencies >= self.frequencies[is_kept].min()  # as common as its whole
        parts, frequencies = self.keys[is_part], self.frequencies[is_part]
        return Vocabulary(self.keys[is_kept], self.words, parts, frequencies)

    def find(self, keys: Keys) -> Indices:
        """Each key's column; -1 if it has none."""
        columns = self.keys.searchsorted(keys)
        return np.where(self.keys.take(columns, mode="clip") == keys, columns, -1)

    def stacked(self, blocks: Sequence[Block], dtype: type) -> Matrix:
        """The blocks' rows as one CSR matrix. Each thread writes straight into its part."""
        starts = np.cumsum([0, *(block.matrix.nnz for block in blocks)])
        values, indices = np.empty(starts[-1], dtype), np.empty(starts[-1], np.int32)

        def fill(number: int) -> Indices:
            rows, part = blocks[number].matrix.tocsr(), slice(*starts[number : number + 2])
            values[part] = rows.data
            blocks[number].columns.astype(np.int32).take(
                rows.indices, out=indices[part], mode="clip"
            )
            ends: Indices = rows.indptr[1:].astype(np.intp) + part.start
            return ends

        pointers = np.concatenate([[0], *in_threads(fill, range(len(blocks)))])
        return sparse.csr_matrix((values, indices, pointers), (len(pointers) - 1, len(self.keys)))
