"""Counts as the weighted method reads them: log ratios, summed by kind and frequency."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from textnb.arrays import Flags, Floats, Indices, sums_at
from textnb.bayes.compressed import Compressed
from textnb.bayes.distribution import Evidence, Trust
from textnb.bayes.features import (
    Features,
    Matrix,
    cells_of,
    kinds_of,
    label_table,
    length_norms,
)
from textnb.bayes.multinomial import Multinomial
from textnb.bayes.scorecard import Scorecard
from textnb.bayes.tally import Cells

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
        weights = np.zeros((self.amounts, _BANDS, _SHAPES))
        weights[:, :, 0] = _USUAL_WEIGHT
        return weights

    def evidence(self, data: Features, own: Floats | None = None) -> Evidence:
        own = np.zeros((data.records, len(self.records))) if own is None else own
        return self.evidence_among(data, own, _every_label(own))

    def evidence_among(self, data: Features, own: Floats, among: Indices) -> Evidence:
        amounts, sums = self._left_out(data, own, among)
        return Evidence(np.stack(list(sums), axis=1), amounts)

    def weigh(self, data: Features, trust: Trust, own: Floats | None = None) -> Floats:
        if own is not None:
            amounts, by_label = self._left_out(data, own, _every_label(own))
            weighed = np.column_stack([sums @ trust.shared for sums in by_label])
            return weighed + amounts @ trust.by_label
        points, is_known = self._scorecard(trust.shared).points(data.keys)
        scales, amounts = _scales(data, *_known_and_all(data, is_known))
        # Not `@`, whose last digits would depend on what else is in the batch.
        scores: Floats = np.einsum("ra,al->rl", amounts, trust.by_label)
        scores[:, len(self.records) - points.shape[1] :] += _scaled_sums(data, scales, points)
        return scores

    def _scorecard(self, shared: Floats) -> Scorecard:
        """Kept for as long as the weights stay the same."""
        if (card := self._cards.get(name := shared.tobytes())) is None:
            by_group = shared.reshape(self.amounts * _BANDS, _SHAPES)
            weigh = partial(_weighed_cells, self._usual_factors, by_group)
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
        found, matrix, lengths = self.find(data, own), data.matrix, _lengths(data)
        factors, rows = self._usual_factors, None
        if found.own is not None:
            factors, rows = self._factors_without(found.own, lengths), matrix.indices
        table = trust.by_label.take(kinds_of(found.keys), axis=0) * found.is_known[:, None]
        cells = found.owners * found.n_labels + found.labels
        table.ravel()[cells] += _weighed_cells(factors, trust.shared, found, rows)
        scales = _scales(data, found.sum_features(found.is_known), lengths)[0]
        shares = matrix.data * scales.take(matrix.indices)
        parts = table.take(found.matrix.columns, axis=0) * shares[:, None]
        return parts, np.zeros((data.records, found.n_labels))

    def _left_out(
        self, data: Features, own: Floats, among: Indices
    ) -> tuple[Floats, Iterator[Floats]]:
        """The amounts, and for each column of `among` the [record, evidence] sums of its labels.

        Each record sees counts of its own, so the work is by entry of the matrix, not by feature.
        """
        found, matrix, width = self.find(data), data.matrix, len(self.records)
        own, among = own.repeat(data.strands, axis=0), among.repeat(data.strands, axis=0)
        frequencies = found.frequencies.take(matrix.columns)
        frequencies -= own.sum(axis=1).take(matrix.indices) * matrix.data
        known = (frequencies >= max(self.floor, 1e-9)).nonzero()[0]
        features, values = matrix.columns.take(known), matrix.data.take(known)
        strands = matrix.indices.take(known).astype(np.intp)
        lengths = _lengths(data)
        scales, amounts = _scales(data, sums_at(strands, values, len(own)), lengths)

        table = label_table(found.owners, found.labels, found.counts, (len(data.keys), width))
        factors = self._factors_without(own, lengths)
        usual = np.tile(self._usual_factors, (data.records, 1))

        def counts_of(labels: Indices) -> tuple[Floats, Floats]:
            """Under each strand's label: the entries' counts as learned, and as left out."""
            places = np.arange(len(labels)) * width + labels
            learned = cells_of(table, features, labels.take(strands))
            left = np.maximum(learned - own.take(places).take(strands) * values, 0)
            return learned * usual.take(places).take(strands), left * factors.take(places).take(
                strands
            )

        # Leaving a record out rescales all other labels alike, and changes only its own ones.
        drift = (factors / usual).min(axis=1).take(strands)
        everywhere = sums_at(
            found.owners, _equalized(self._usual_factors, found)[1], len(data.keys)
        ).take(features)
        everywhere *= drift
        for labels in np.argsort(-own, axis=1).T[: np.count_nonzero(own, axis=1).max(initial=0)]:
            learned, left = counts_of(labels)
            everywhere += left - learned * drift
        groups = strands * _BANDS + _bands(frequencies.take(known))
        shares = values * scales.take(strands)

        def sums_of(labels: Indices) -> Floats:
            counts = counts_of(labels)[1]
            shapes = _shapes(counts, np.maximum(everywhere, counts), width)
            sums = [sums_at(groups, shape * shares, len(own) * _BANDS) for shape in shapes]
            return np.column_stack(sums).reshape(data.records, -1)

        return amounts, map(sums_of, among.T)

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


def _equalized(
    factors: Floats, cells: Cells, rows: Indices | None = None
) -> tuple[Indices, Floats]:
    """Each cell's kind, and its count had all labels the same size.

    A feature's row of `factors` is its kind, unless `rows` are given.
    """
    kinds = kinds_of(cells.keys.take(cells.owners))
    rows = kinds if rows is None else rows.take(cells.owners)
    return kinds, cells.counts * factors.take(rows * cells.n_labels + cells.labels)


def _weighed_cells(
    factors: Floats, shared: Floats, cells: Cells, rows: Indices | None = None
) -> Floats:
    kinds, counts = _equalized(factors, cells, rows)
    everywhere = sums_at(cells.owners, counts).take(cells.owners)
    groups = kinds * _BANDS + _bands(sums_at(cells.owners, cells.counts).take(cells.owners))
    weights = shared.reshape(-1, _SHAPES).T.take(groups, axis=1)
    ratio, for_label, against_label = _shapes(counts, everywhere, cells.n_labels)
    values: Floats = ratio * weights[0] + for_label * weights[1] + against_label * weights[2]
    return values


def _shapes(counts: Floats, everywhere: Floats, n_labels: int) -> tuple[Floats, Floats, Floats]:
    """A feature's evidence for a label, less that for a label which never had it.

    What is taken off is the same for all labels, so it changes no posterior, and it makes the
    evidence zero wherever the count is.
    """
    smoothed, others = everywhere + 1, n_labels - 1
    ratio = np.log((counts + 1) / (smoothed - counts) * others)
    unseen = np.log(others / smoothed)
    return (
        ratio - unseen,
        np.maximum(ratio, 0) ** 2 - np.maximum(unseen, 0) ** 2,
        np.minimum(unseen, 0) ** 2 - np.minimum(ratio, 0) ** 2,
    )


def _scales(data: Features, known: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """[record, kind]: what each sum is multiplied by, and the known features so multiplied."""
    known = known.reshape(-1, data.strands)
    # With no known word, fragments that happen to match are no evidence.
    scales = (known[:, :1] > 0) / length_norms(lengths).reshape(known.shape)
    return scales, known * scales


def _scaled_sums(data: Features, scales: Floats, points: Matrix) -> Floats:
    """[record, label]: the sum of each strand's points times its scale."""
    matrix = data.matrix
    if isinstance(points, np.ndarray):
        by_strand = (matrix @ points).reshape(*scales.shape, points.shape[1])
        return np.asarray((scales[:, :, None] * by_strand).sum(axis=1))
    # Strands are scaled and joined first: a row of labels for each would be too much.
    values, records = matrix.data * scales.take(matrix.indices), matrix.indices // data.strands
    joined = Compressed(values, records, matrix.indptr, (data.records, len(data.keys)))
    return np.asarray(joined @ points)


def _known_and_all(data: Features, is_known: Flags) -> tuple[Floats, Floats]:
    """The number of known features in each strand, and of all."""
    places = data.matrix.indices * 2
    places += is_known.take(data.matrix.columns)
    unknown, known = sums_at(places, data.matrix.data, 2 * data.matrix.shape[0]).reshape(-1, 2).T
    return known, known + unknown


def _lengths(data: Features) -> Floats:
    """The number of features in each strand."""
    return sums_at(data.matrix.indices, data.matrix.data, data.matrix.shape[0])


def _bands(frequencies: Floats) -> Indices:
    bands: Indices = _BAND_OF.take(frequencies.astype(np.intp), mode="clip")
    return bands


def _every_label(own: Floats) -> Indices:
    return np.broadcast_to(np.arange(own.shape[1]), own.shape)
