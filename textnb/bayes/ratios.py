"""Counts as the weighted method reads them: log ratios, summed by kind and frequency."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Floats, Indices, sums_at
from textnb.bayes.counts import Found
from textnb.bayes.distribution import Evidence, Trust
from textnb.bayes.features import Features, kinds_of
from textnb.bayes.multinomial import Multinomial

_BANDS = 7  # of frequency, at powers of 4
_BAND_OF = np.log2(np.arange(4 ** (_BANDS - 1) + 1).clip(1)).astype(np.intp) // 2
_SHAPES = 3  # a ratio, and its square when for and when against
_USUAL_WEIGHT = 0.5


@dataclass(frozen=True)
class Ratios(Multinomial):
    """Takes features with a strand for each kind. Kind 0 are the words that the rest build on."""

    @property
    def amounts(self) -> int:
        return len(self.tally.totals)

    def usual_trust(self) -> Floats:
        weights = np.zeros((len(self.tally.totals), _BANDS, _SHAPES))
        weights[:, :, 0] = _USUAL_WEIGHT
        return weights

    def evidence(self, data: Features, own: Floats | None = None) -> Evidence:
        found = self.find(data, np.zeros((data.records, len(self.records))) if own is None else own)
        scales, known = self._scales(found, data.strands)
        rows = found.matrix.indices.take(found.owners).astype(np.intp)
        places = (rows * _BANDS + _bands(found)) * found.n_labels + found.labels
        values = found.matrix.data.take(found.owners) * scales.take(rows)
        size = scales.size * _BANDS * found.n_labels
        sums = np.stack(
            [sums_at(places, values * shape, size) for shape in self._shapes(found)], -1
        )
        sums = sums.reshape(len(scales), -1, found.n_labels, _SHAPES).swapaxes(1, 2)
        return Evidence(sums.reshape(len(scales), found.n_labels, -1), known * scales)

    def weigh(self, data: Features, trust: Trust, own: Floats | None = None) -> Floats:
        found = self.find(data, own)
        scales, known = self._scales(found, data.strands)
        sums = found.sum_cells(self._weighed_cells(found, trust)).reshape(*scales.shape, -1)
        scores: Floats = (scales[:, None, :] @ sums)[:, 0] + (known * scales) @ trust.by_label
        return scores

    def itemize(self, record: Features, trust: Trust | None) -> tuple[Floats, Floats]:
        assert trust is not None
        found, kinds = self.find(record), kinds_of(record.keys)
        parts = trust.by_label[kinds] * found.is_known[:, None]
        parts[found.owners, found.labels] += self._weighed_cells(found, trust)
        scales = self._scales(found, record.strands)[0][0]
        return parts * (record.matrix.data * scales[kinds])[:, None], np.zeros(found.n_labels)

    def _weighed_cells(self, found: Found, trust: Trust) -> Floats:
        groups = kinds_of(found.keys.take(found.owners)) * _BANDS + _bands(found)
        weights = trust.shared.reshape(self.amounts * _BANDS, _SHAPES).T.take(groups, axis=1)
        ratio, for_label, against_label = self._shapes(found)
        values: Floats = ratio * weights[0] + for_label * weights[1] + against_label * weights[2]
        return values

    def _shapes(self, found: Found) -> tuple[Floats, Floats, Floats]:
        """Each cell's evidence, less that of a label which never had the feature.

        What is taken off is the same for all labels, so it changes no posterior, and it makes
        the evidence zero wherever the count is.
        """
        counts = found.counts * self._to_equal_size(found)
        everywhere = sums_at(found.owners, counts).take(found.owners) + 1
        per_other_label = np.log(found.n_labels - 1)
        ratio = np.log((counts + 1) / (everywhere - counts)) + per_other_label
        unseen = per_other_label - np.log(everywhere)
        return (
            ratio - unseen,
            np.maximum(ratio, 0) ** 2 - np.maximum(unseen, 0) ** 2,
            np.minimum(unseen, 0) ** 2 - np.minimum(ratio, 0) ** 2,
        )

    def _to_equal_size(self, found: Found) -> Floats:
        """For each cell, the factor that gives all labels as many counts, in units of alpha."""
        if found.own is None:
            return self._usual_factors.take(
                kinds_of(found.keys.take(found.owners)) * found.n_labels + found.labels
            )
        totals = np.tile(self.tally.totals, (len(found.own) // self.amounts, 1))
        return found.at_cells(self._factors(totals - found.own * _lengths(found)[:, None]))

    @cached_property
    def _usual_factors(self) -> Floats:
        return self._factors(self.tally.totals)

    def _factors(self, totals: Floats) -> Floats:
        totals = np.maximum(totals, 0) + 1
        factors: Floats = np.exp(np.log(totals).mean(axis=1, keepdims=True)) / totals / self.alpha
        return factors

    def _scales(self, found: Found, strands: int) -> tuple[Floats, Floats]:
        """[record, kind]: what each sum is multiplied by, and the number of known features."""
        lengths = _lengths(found).reshape(-1, strands)
        known = found.sum_features(found.is_known).reshape(-1, strands)
        # With no known word, fragments that happen to match are no evidence.
        return (known[:, :1] > 0) / np.sqrt(np.maximum(lengths, 1)), known


def _bands(found: Found) -> Indices:
    """Of each cell's feature."""
    frequencies = found.frequencies.take(found.owners)
    bands: Indices = _BAND_OF.take(frequencies.astype(np.intp), mode="clip")
    return bands


def _lengths(found: Found) -> Floats:
    """The number of features in each strand."""
    return sums_at(found.matrix.indices, found.matrix.data, found.matrix.shape[0])
