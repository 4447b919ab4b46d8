"""A record as draws from its label's bag of features."""

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Counts, Found


class Multinomial(Counts):
    def _log_likelihood(self, found: Found, alpha: float | Floats) -> Floats:
        pseudo, pseudo_total = self._smoothing(found, alpha)
        as_if_unseen = found.sum_features(np.log(pseudo) * found.is_known)
        seen = found.sum_cells(np.log1p(found.counts / pseudo.take(found.owners)))
        length = found.sum_features(found.is_known)
        return as_if_unseen + seen - length * np.log(self._label_totals(found) + pseudo_total)
