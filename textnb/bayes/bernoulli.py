"""Each feature as a coin: a record's absent features count as well as its present ones."""

from functools import cached_property

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Counts, Found
from textnb.bayes.tally import labels_of


class Bernoulli(Counts):
    def _log_likelihood(self, found: Found, alpha: float | Floats) -> Floats:
        if isinstance(alpha, np.ndarray):
            raise ValueError("the Bernoulli distribution takes one alpha for all features")
        own = np.zeros(len(self.records)) if found.own is None else found.own
        records = self.records - own
        # Start from every feature being absent, and swap the terms of those that are present.
        absent = found.sum_cells(_absence(found.counts, found.at_cells(records), alpha))
        if found.own is not None:  # `_all_absent` has the record's own features as learned
            learned = _absence(found.counts + found.at_cells(own), found.at_cells(records), alpha)
            absent += found.by_record(found.sum_cells(learned) - absent)
        present = found.sum_cells(np.log1p(found.counts / alpha))
        length, vocabulary = found.sum_features(found.is_known), self._vocabulary(found)
        swapped = present - absent + length * np.log(alpha / (records + alpha))
        never_seen = vocabulary * np.log((records + alpha) / (records + 2 * alpha))
        scores: Floats = never_seen + self._all_absent(own, alpha) + swapped
        return scores

    def _all_absent(self, own: Floats, alpha: float) -> Floats:
        labels, counts, repeats = self._spectrum
        left_out, which = np.unique(own, return_inverse=True)
        records = self.records[labels]
        terms = (repeats * _absence(counts, (records - n).clip(0), alpha) for n in left_out)
        sums = np.array([np.bincount(labels, term, len(self.records)) for term in terms], float)
        return sums[which.reshape(own.shape), np.arange(len(self.records))]

    @cached_property
    def _spectrum(self) -> tuple[np.typing.NDArray[np.intp], Floats, Floats]:
        """The distinct pairs of label and count, and how many cells have each."""
        counts, ranks = np.unique(self.tally.counts, return_inverse=True)
        width = len(self.records)
        pairs, repeats = np.unique(ranks * width + labels_of(self.tally.cells), return_counts=True)
        return pairs % width, counts[pairs // width].astype(np.float64), repeats.astype(np.float64)


def _absence(counts: Floats, records: Floats, alpha: float) -> Floats:
    """The log-likelihood of a feature's absence, less that of one which the label never had."""
    return np.log((np.maximum(records - counts, 0) + alpha) / (records + alpha))
