"""Counted features scored by coefficients that were fitted, as NBSVM's are."""

from dataclasses import dataclass, field, replace

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Found
from textnb.bayes.distribution import Trust
from textnb.bayes.features import Features
from textnb.bayes.multinomial import Multinomial
from textnb.bayes.tally import Tally


@dataclass(frozen=True)
class Linear(Multinomial):
    """Its counts only serve to describe the model. Its one shared weight calibrates the scores."""

    coefficients: Tally = field(default_factory=Tally.empty)

    def weigh(self, data: Features, trust: Trust, own: Floats | None = None) -> Floats:
        found = self._coefficients_for(data)
        return found.sum_cells(found.counts) * trust.shared * unit_scales(data)[:, None]

    def itemize(
        self, data: Features, trust: Trust | None, own: Floats | None = None
    ) -> tuple[Floats, Floats]:
        assert trust is not None
        found, matrix = self._coefficients_for(data), data.matrix
        table = np.zeros((len(data.keys), found.n_labels))
        table[found.owners, found.labels] = found.counts
        parts = table[matrix.columns] * matrix.data[:, None] * trust.shared
        parts *= unit_scales(data)[matrix.indices, None]
        return parts, np.zeros((data.records, found.n_labels))

    def _coefficients_for(self, data: Features) -> Found:
        return replace(self, tally=self.coefficients).find(data)


def unit_scales(data: Features) -> Floats:
    """What gives each record's counts a length of one."""
    squares = np.bincount(data.matrix.indices, data.matrix.data**2, data.records)
    return 1 / np.sqrt(np.maximum(squares, 1))
