"""Counts as the weighted method reads them: log ratios, summed by kind and frequency."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from textnb.arrays import Flags, Floats, Indices, sums_at
from textnb.bayes.compressed import Compressed
from textnb.bayes.counts import Found
from textnb.bayes.distribution import Evidence, Trust
from textnb.bayes.features import DENSE_LABELS, Features, kinds_of, length_norms
from textnb.bayes.left_out import LeftOut
from textnb.bayes.multinomial import Multinomial
from textnb.bayes.scorecard import Scorecard
from textnb.bayes.shapes import BANDS, SHAPES, weighed_cells

_FEW_LABELS = 4  # up to here, leaving out label by label is quicker than cell by cell
_USUAL_WEIGHT = 0.5


@dataclass(frozen=True)
class Ratios(Multinomial):
    """Takes features with a strand for each kind. Kind 0 are the words that the rest build on."""

    @property
    def amounts(self) -> int:
        return len(self.tally.totals)

    def usual_trust(self) -> Floats:
        weights = np.zeros((self.amounts, BANDS, SHAPES))
        weights[:, :, 0] = _USUAL_WEIGHT
        return weights

    def evidence(self, data: Features, own: Floats | None = None) -> Evidence:
        own = np.zeros((data.records, len(self.records))) if own is None else own
        return self.evidence_among(data, own, _every_label(own))

    def evidence_among(self, data: Features, own: Floats, among: Indices) -> Evidence:
        own, among = own.repeat(data.strands, axis=0), among.repeat(data.strands, axis=0)
        lengths = _lengths(data)
        left = LeftOut(self, data, own, self._factors_without(own, lengths), self._usual_factors)
        scales, amounts = _scales(data, left.known, lengths)
        sums = [left.sums(labels) * scales.reshape(-1, 1) for labels in among.T]
        return Evidence(np.stack([part.reshape(data.records, -1) for part in sums], 1), amounts)

    def weigh(self, data: Features, trust: Trust, own: Floats | None = None) -> Floats:
        if own is not None:
            return self._weigh_left_out(data, trust, own)
        card, width = self._scorecard(trust.shared), len(self.records)
        card.expect(data.entries)
        sums, amounts = (_dense_sums if width <= DENSE_LABELS else _sparse_sums)(data, card)
        # Not `@`, whose last digits would depend on what else is in the batch.
        scores: Floats = np.einsum("ra,al->rl", amounts, trust.by_label)
        scores[:, width - sums.shape[1] :] += sums
        return scores

    def _weigh_left_out(self, data: Features, trust: Trust, own: Floats) -> Floats:
        if len(self.records) <= _FEW_LABELS:
            return self.evidence(data, own).weighed(trust)
        found, values, scales, amounts = self._weighed_cells(data, trust, own)
        shares = data.matrix.data * scales.take(data.matrix.indices)
        places = (data.matrix.indices // data.strands * found.n_labels).take(found.owners)
        sums = sums_at(places + found.labels, values * shares.take(found.owners), own.size)
        return sums.reshape(own.shape) + amounts @ trust.by_label

    def _scorecard(self, shared: Floats) -> Scorecard:
        """Kept for as long as the weights stay the same."""
        if (card := self._cards.get(name := shared.tobytes())) is None:
            by_group = shared.reshape(self.amounts * BANDS, SHAPES)  # fails in a damaged model
            weigh = partial(weighed_cells, self._usual_factors, by_group)
            self._cards.clear()
            card = self._cards.setdefault(name, Scorecard(self.tally, weigh))
        return card

    @cached_property
    def _cards(self) -> dict[bytes, Scorecard]:
        return {}

    def itemize(
        self, data: Features, trust: Trust | None, own: Floats | None = None
    ) -> tuple[Floats, Floats]:
        assert trust is not None
        (found, values, scales, _), matrix = self._weighed_cells(data, trust, own), data.matrix
        table = trust.by_label.take(kinds_of(found.keys), axis=0) * found.is_known[:, None]
        table.ravel()[found.owners * found.n_labels + found.labels] += values
        shares = matrix.data * scales.take(matrix.indices)
        parts = table.take(found.matrix.columns, axis=0) * shares[:, None]
        return parts, np.zeros((data.records, found.n_labels))

    def _weighed_cells(
        self, data: Features, trust: Trust, own: Floats | None
    ) -> tuple[Found, Floats, Floats, Floats]:
        """The batch's cells with their evidence, and the strands' scales and amounts."""
        found, lengths = self.find(data, own), _lengths(data)
        factors, rows = self._usual_factors, None
        if found.own is not None:
            factors, rows = self._factors_without(found.own, lengths), data.matrix.indices
        values = weighed_cells(factors, trust.shared, found, rows)
        return found, values, *_scales(data, found.sum_features(found.is_known), lengths)

    def _factors_without(self, own: Floats, lengths: Floats) -> Floats:
        """[strand, label] factors, with each strand's share left out of the totals."""
        totals = np.tile(self.tally.totals, (len(own) // self.amounts, 1))
        return self._factors(totals - own * lengths[:, None])

    @cached_property
    def _usual_factors(self) -> Floats:
        return self._factors(self.tally.totals)

    def _factors(self, totals: Floats) -> Floats:
        """What brings each label's total to their geometric mean, in units of alpha."""
        totals = np.maximum(totals, 0) + 1
        factors: Floats = np.exp(np.log(totals).mean(axis=1, keepdims=True)) / totals / self.alpha
        return factors


def _scales(data: Features, known: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """[record, kind]: what each sum is multiplied by, and the known features so multiplied."""
    known = known.reshape(-1, data.strands)
    # With no known word, fragments that happen to match are no evidence.
    scales = (known[:, :1] > 0) / length_norms(lengths).reshape(known.shape)
    return scales, known * scales


def _dense_sums(data: Features, card: Scorecard) -> tuple[Floats, Floats]:
    """The [record, label] sums of each strand's points times its scale, and the amounts."""
    by_strand: Any = 0
    counts: Any = 0
    for piece in data.pieces():
        points, is_known = card.points(piece.keys)
        by_strand += piece.matrix @ points
        counts += _known_and_all(piece, is_known)
    scales, amounts = _scales(data, *counts)
    by_strand = by_strand.reshape(*scales.shape, by_strand.shape[1])
    return (scales[:, :, None] * by_strand).sum(axis=1), amounts


def _sparse_sums(data: Features, card: Scorecard) -> tuple[Floats, Floats]:
    """Strands are scaled and joined first: a row of labels for each would be too much."""
    (points, is_known), matrix = card.points(data.keys), data.matrix
    scales, amounts = _scales(data, *_known_and_all(data, is_known))
    values, records = matrix.data * scales.take(matrix.indices), matrix.indices // data.strands
    joined = Compressed(values, records, matrix.indptr, (data.records, len(data.keys)))
    return joined @ points, amounts


def _known_and_all(data: Features, is_known: Flags) -> Floats:
    """[2, strand]: the number of known features, and of all."""
    places = data.matrix.indices * 2
    places += is_known.take(data.matrix.columns)
    counts = sums_at(places, data.matrix.data, 2 * data.matrix.shape[0])
    counts[::2] += counts[1::2]
    return counts.reshape(-1, 2).T[::-1]


def _lengths(data: Features) -> Floats:
    """The number of features in each strand."""
    return sums_at(data.matrix.indices, data.matrix.data, data.matrix.shape[0])


def _every_label(own: Floats) -> Indices:
    return np.broadcast_to(np.arange(own.shape[1]), own.shape)
