"""A column's numbers in bins fine enough to rank them, counted by label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.distribution import Targets
from textnb.bayes.histogram import Histogram

# Bins are equal steps of the logarithm, so they need no knowledge of the column, and a change of
# unit moves them all alike. The phase keeps round numbers away from their edges.
_BINS_A_DECADE = 4096
_PHASE = 0.381966
_DECADES = 330  # on either side of 1: beyond any float
ZERO_BIN = 2 * _DECADES * _BINS_A_DECADE
COLUMN_BINS = 2 * ZERO_BIN
_MOST_BINS = 1024  # in use; this bounds a column's size, and is finer than any window of neighbours


def bins_of(values: Floats) -> Indices:
    """Bins in the order of the values; -1 for a missing one."""
    with np.errstate(divide="ignore"):
        decades = np.maximum(np.log10(np.abs(values)), -_DECADES)
    steps = np.floor(decades * _BINS_A_DECADE + _PHASE) + _DECADES * _BINS_A_DECADE
    return np.where(np.isfinite(values), ZERO_BIN + np.copysign(steps, values), -1).astype(np.intp)


@dataclass(frozen=True, kw_only=True)
class Ranks(Histogram):
    doublings: int = 0  # of the bins' width: they are those of `bins_of`, shifted right so far

    @classmethod
    def of(cls, values: Floats, targets: Targets) -> list[Self]:
        """Of each column of [column, record] values, all counted in one pass."""
        firsts, bins = np.arange(len(values) + 1) * COLUMN_BINS, bins_of(values)
        bins = np.where(bins < 0, -1, bins + firsts[:-1, None])
        weights = None if targets.weights is None else np.tile(targets.weights, len(values))
        labels = np.tile(targets.labels, len(values))
        whole = cls().counting(bins.ravel(), Targets(labels, targets.n_labels, weights))
        cuts = whole.bins.searchsorted(firsts[1:-1])
        parts = (np.split(a, cuts) for a in (whole.bins % COLUMN_BINS, whole.labels, whole.counts))
        return [
            cls(bins=bins, labels=labels, counts=counts, n_labels=targets.n_labels)
            for bins, labels, counts in zip(*parts, strict=True)
        ]

    def summing(self, parts: Sequence[Self]) -> Self:
        """In the narrowest bins of which few enough are used, so the order doesn't matter."""
        doublings = max(part.doublings for part in parts)
        bins = np.concatenate([part.bins >> (doublings - part.doublings) for part in parts])
        bins.sort()
        # Neighbours stay apart until the highest bit in which they differ is shifted out.
        differences = bins[1:] ^ bins[:-1]
        if len(differences) >= _MOST_BINS:
            doublings += int(np.sort(differences)[-_MOST_BINS]).bit_length()
        widened = [replace(part, bins=part.bins >> (doublings - part.doublings)) for part in parts]
        return replace(super().summing(widened), doublings=doublings)
