"""Complement Naive Bayes (Rennie et al. 2003): how badly a record fits all the other labels."""

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Counts, Found


class Complement(Counts):
    uses_prior = False

    def _log_likelihood(self, found: Found, alpha: float | Floats) -> Floats:
        pseudo, pseudo_total = self._smoothing(found, alpha)
        everywhere = np.log(found.frequencies + pseudo)
        elsewhere = np.maximum(found.frequencies.take(found.owners) - found.counts, 0)
        relief = everywhere.take(found.owners) - np.log(elsewhere + pseudo.take(found.owners))
        totals = self._label_totals(found)
        other_totals = totals.sum(axis=-1, keepdims=True) - totals
        scores: Floats = (
            found.sum_cells(relief)
            - found.sum_features(everywhere * found.is_known)
            + found.sum_features(found.is_known) * np.log(other_totals + pseudo_total)
        )
        return scores
