"""The weighted method's evidence: a feature's log ratio in three shapes, by kind and frequency."""

import numpy as np

from textnb.arrays import Floats, Indices, sums_at
from textnb.bayes.features import kinds_of
from textnb.bayes.tally import Cells

BANDS = 7  # of frequency, at powers of 4
SHAPES = 3  # a ratio, and its square when for and when against
_BAND_OF = np.log2(np.arange(4 ** (BANDS - 1) + 1).clip(1)).astype(np.intp) // 2


def bands(frequencies: Floats) -> Indices:
    numbers: Indices = _BAND_OF.take(frequencies.astype(np.intp), mode="clip")
    return numbers


def log_ratios(counts: Floats | float, everywhere: Floats, n_labels: int) -> Floats:
    """Of a feature's smoothed count under one label to its mean count under the others."""
    others = np.maximum(everywhere - counts, 0)
    others += 1
    ratios: Floats = (counts + 1) * (n_labels - 1) / others
    return np.log(ratios, out=ratios)


def equalized(factors: Floats, cells: Cells, rows: Indices) -> Floats:
    """Each cell's count had all labels the same size. `rows` are the features' in `factors`."""
    return cells.counts * factors.take((rows * cells.n_labels).take(cells.owners) + cells.labels)


def weighed_cells(
    factors: Floats, shared: Floats, cells: Cells, rows: Indices | None = None
) -> Floats:
    """Each cell's evidence for its label, less that for a label which never had its feature.

    What is taken off is the same for all labels, so it changes no posterior, and it makes the
    evidence zero wherever the count is. A feature's row of `factors` is by default its kind.
    """
    kinds, features = kinds_of(cells.keys), len(cells.keys)
    counts = equalized(factors, cells, kinds if rows is None else rows)
    everywhere = sums_at(cells.owners, counts, features)
    groups = kinds * BANDS + bands(sums_at(cells.owners, cells.counts, features))
    ratios = log_ratios(counts, everywhere.take(cells.owners), cells.n_labels)
    unseen = _weighed(log_ratios(0.0, everywhere, cells.n_labels), groups, shared)
    return _weighed(ratios, groups.take(cells.owners), shared) - unseen.take(cells.owners)


def _weighed(ratios: Floats, groups: Indices, weights: Floats) -> Floats:
    places = groups * SHAPES
    plain = weights.take(places)
    places += 1 + (ratios < 0)
    values: Floats = (weights.take(places) * np.abs(ratios) + plain) * ratios
    return values


def shape_sums(ratios: Floats, shares: Floats, groups: Indices, n_groups: int) -> Floats:
    """[group, shape]: the sums that the weights multiply."""
    places, terms = 2 * groups + (ratios < 0), ratios * shares
    plain = sums_at(places, terms, 2 * n_groups).reshape(-1, 2).sum(axis=1)
    terms *= np.abs(ratios)
    return np.column_stack([plain, sums_at(places, terms, 2 * n_groups).reshape(-1, 2)])
