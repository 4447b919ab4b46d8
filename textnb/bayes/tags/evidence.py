"""What one column says for a tag: a row of numbers, with weights that all tags share.

With a[f, t] the count of feature f under tag t, n[f] its count in all examples, p[t] the tag's
share of the examples, N[t] their number, and k = sqrt(p * (1 - p)) / alpha:

    ratio = log((k * a / p + 1) / (k * (n - a) / (1 - p) + 1))      Naive Bayes, tag against rest
    precision = max(a / (n + 1) - p, 0) / (1 - p)
    recall = min(a / (N + 2), 1)

A text's row has these parts, each for every kind of feature:

    sums    in each frequency bin, and over the square root of the length: the sums of the ratio
            (less its value for a = 0), max(ratio, 0)**2, precision**2 and recall * max(ratio, 0)
    pools   log(1 + sum of precision**power / floor), a soft form of max pooling. It follows the
            best few features, so one telling word is enough for a tag, however long the text.
    known   the number of known features in each bin, scaled as the sums are; and their total
            times the tag's prior log-odds
    name    the share of the features of the tag's own name that the text has, and its square

`rows` makes them for chosen pairs of a record and a tag, with the record left out if need be.
`weigh` gives rows @ weights for all pairs, by sparse products that never make the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textnb.arrays import Floats, Indices, ranges, sums_at
from textnb.bayes.count_table import Cells, CountTable
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import Distribution
from textnb.bayes.sparse import CSCMatrix, Features, cells_of, kinds_of, label_table, length_norms

_KINDS = 5  # of feature; any further kinds share the weights of the last
_BINS = 4  # of a feature's count in all examples: 1-3, 4-15, 16-63 and the rest
_TERMS = 4  # in the sums
_POOLS = ((2, 0.01), (6, 0.01), (16, 0.03))  # each power, with its floor
_NEGLIGIBLE = 1e-10  # as a term of a pool, which is computed in single precision
_NAME_SCALE = 3.0  # one ridge serves all weights, so each part is scaled to need a similar one
_ODDS_SCALE = 0.25
_ENTRIES_AT_ONCE = 1 << 18
_SUREST = 1e-4  # a number or category alone moves no tag's probability nearer to 0 or 1


class Pairs(NamedTuple):
    """Some of a batch's records, each with a tag."""

    records: Indices
    tags: Indices


@dataclass(frozen=True)
class Priors:
    examples: Floats  # by label: all, and then each tag's

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = (self.examples[1:] + 0.5) / (self.examples[0] + 1)
        return shares

    @cached_property
    def log_odds(self) -> Floats:
        return _logit(self.shares)


class _Parts(NamedTuple):
    """Views of the parts of a text's weights, or of its rows, which have one more axis in front."""

    sums: Floats  # [kind * bin, term]
    pools: Floats  # [kind, pool]
    known: Floats  # [kind * bin]
    known_by_odds: Floats  # [kind]
    name: Floats  # [power]

    @staticmethod
    def shapes(kinds: int) -> list[tuple[int, ...]]:
        return [(kinds * _BINS, _TERMS), (kinds, len(_POOLS)), (kinds * _BINS,), (kinds,), (2,)]

    @classmethod
    def of(cls, numbers: Floats, kinds: int) -> "_Parts":
        shapes = cls.shapes(kinds)
        cuts = np.cumsum([np.prod(shape) for shape in shapes])[:-1]
        parts = zip(np.split(numbers, cuts, axis=-1), shapes, strict=True)
        return cls(*(part.reshape(*numbers.shape[:-1], *shape) for part, shape in parts))


def prior_weights(column: Distribution[Any]) -> Floats:
    """A column's weights before fitting, and the centre of their ridge."""
    if not isinstance(column, Counts):
        return np.array([0.7, 0.0])
    kinds = min(len(column.count_table.totals), _KINDS)
    weights = np.zeros(sum(int(np.prod(shape)) for shape in _Parts.shapes(kinds)))
    parts = _Parts.of(weights, kinds)
    parts.pools[:, 0] = 0.1
    parts.pools[0, 0] = 0.5
    parts.name[1] = 0.5
    return weights


class CellEvidence:
    """Of numbers or categories: the shift in the tag's log-odds, and its positive part."""

    def __init__(
        self, column: Distribution[Any], cells: Any, priors: Priors, held_out: Floats | None
    ) -> None:
        logs = column.log_likelihood(cells, held_out)
        lifted = np.exp(np.minimum(logs[:, 1:] - logs[:, :1] + np.log(priors.shares), 0))
        least = np.minimum(priors.shares, 1 - priors.shares) * _SUREST**0.5
        self._shifts = _logit(lifted.clip(least, 1 - least)) - priors.log_odds

    def rows(self, pairs: Pairs) -> Floats:
        return np.column_stack([self._shifts[pairs], np.maximum(self._shifts[pairs], 0)])

    def weigh(self, weights: Floats) -> Floats:
        scores: Floats = weights[0] * self._shifts + weights[1] * np.maximum(self._shifts, 0)
        return scores

    def closeness(self) -> Floats:
        return np.maximum(self._shifts, 0) / 10


class _Terms(NamedTuple):
    """The terms of the sums, for some cells or for some entries under a tag."""

    ratio: Floats  # less its value for a count of 0
    ratio_squared: Floats
    precision_squared: Floats
    recall_by_ratio: Floats


class TextEvidence:
    """Of a batch's texts. `names` counts each tag's own name, in shares of its features.

    `held_out` is [record, label], as in `Distribution`. `weigh` and `closeness` take none out.
    """

    def __init__(
        self,
        column: Counts,
        data: Features,
        priors: Priors,
        held_out: Floats | None,
        names: CountTable,
    ) -> None:
        self._priors, self._alpha, self._held_out = priors, column.alpha, held_out
        self._data, self._n_tags = data, len(priors.shares)
        self._n_kinds = min(data.feature_groups, _KINDS)
        self._kinds = kinds_of(data.keys).clip(max=_KINDS - 1)  # by feature
        self._names = names.cells_of(data.keys)
        found = column.count_table.cells_of(data.keys)
        is_total = found.labels == 0
        self._totals = sums_at(found.owners[is_total], found.counts[is_total], len(data.keys))
        owners, labels, counts = (x[~is_total] for x in (found.owners, found.labels, found.counts))
        self._cells = Cells(data.keys, owners, labels - 1, counts, self._n_tags)

        # From here on, arrays are by entry of the matrix: a feature in a text.
        matrix = data.matrix
        self.owners = data.entry_records
        kinds, frequencies = self._kinds.take(matrix.columns), self._totals.take(matrix.columns)
        if held_out is not None:
            frequencies -= held_out[:, 0].take(self.owners) * matrix.data
        is_known = frequencies >= max(column.floor if held_out is not None else 0, 1e-9)
        # With no known word, fragments that happen to match are no evidence.
        has_word = sums_at(self.owners, is_known & (kinds == 0), data.records) > 0
        self._values = matrix.data * (is_known & has_word.take(self.owners))
        self._groups = self.owners * self._n_kinds + kinds
        lengths = sums_at(self._groups, matrix.data, data.records * self._n_kinds)
        self._scaled = self._values / length_norms(lengths).take(self._groups)
        self._frequencies, self._bins = frequencies, kinds * _BINS + _frequency_bins(frequencies)

    def weigh(self, weights: Floats) -> Floats:
        """[record, tag]"""
        parts, cells, records = _Parts.of(weights, self._n_kinds), self._cells, self._data.records
        tags = cells.labels
        terms = self._terms(cells.counts, self._totals.take(cells.owners), tags, 0.0)
        bins = (self._kinds * _BINS + _frequency_bins(self._totals)).take(cells.owners)
        linear = sum(t * w.take(bins) for t, w in zip(terms, parts.sums.T, strict=True))
        scores: Floats = self._by_record(self._scaled) @ self._table(cells, linear)
        by_group = self._matrix(self._values, self._groups, records * self._n_kinds)
        for (power, floor), pool_weights in zip(_POOLS, parts.pools.T, strict=True):
            # Most cells are of common features, and a high power leaves nothing of their precision.
            kept = np.flatnonzero(terms.precision_squared > (_NEGLIGIBLE * floor) ** (2 / power))
            pooled = _power(terms.precision_squared.take(kept), power // 2) / floor
            sums = by_group @ self._table(_only(cells, kept), pooled)
            pools = np.log1p(sums.astype(np.float32))
            for kind, weight in enumerate(pool_weights):
                scores += weight * pools[kind :: self._n_kinds]
        scores += np.einsum("rb,b->r", self._known, parts.known)[:, None]
        by_odds = np.einsum("rk,k->r", self._known_by_kind, parts.known_by_odds)
        scores += by_odds[:, None] * self._priors.log_odds
        scores += _NAME_SCALE * self._named * (parts.name[0] + parts.name[1] * self._named)
        return scores

    def closeness(self) -> Floats:
        """[record, tag]: a cheap score, by which to find the hard negatives among the tags."""
        is_short = self._kinds.take(self._cells.owners) < 2  # words and pairs will do
        cells = _only(self._cells, np.flatnonzero(is_short))
        precision = cells.counts / (self._totals.take(cells.owners) + 2)
        squares = np.maximum(precision - self._priors.shares.take(cells.labels), 0) ** 2
        sums: Floats = self._by_record(self._values) @ self._table(cells, squares)
        return sums + 0.3 * self._named**2

    def rows(self, pairs: Pairs) -> Floats:
        """[pair, weight]"""
        width = self._n_kinds * _BINS
        sums = np.zeros((len(pairs.tags), width, _TERMS))
        pools = np.zeros((len(pairs.tags), self._n_kinds, len(_POOLS)))
        for span, owners, entries, terms in self._entries(pairs):
            size, scaled = span.stop - span.start, self._scaled.take(entries)
            places, values = owners * width + self._bins.take(entries), self._values.take(entries)
            for number, term in enumerate(terms):
                totals = sums_at(places, term * scaled, size * width)
                sums[span, :, number] = totals.reshape(size, -1)
            places //= _BINS
            for number, term in enumerate(_pool_terms(terms.precision_squared)):
                totals = sums_at(places, term * values, size * self._n_kinds)
                pools[span, :, number] = np.log1p(totals).reshape(size, -1)
        by_odds = self._known_by_kind[pairs.records] * self._priors.log_odds[pairs.tags, None]
        name = _NAME_SCALE * self._named[pairs][:, None] ** [1, 2]
        parts = _Parts(sums, pools, self._known[pairs.records], by_odds, name)
        return np.hstack([part.reshape(len(part), -1) for part in parts])

    def itemize(self, tags: Indices, weights: Floats) -> Floats:
        """[entry]: its part in its record's score, given a tag for each record.

        A pool, like the name, is shared among its features in proportion to what each put in.
        """
        parts, pairs = _Parts.of(weights, self._n_kinds), Pairs(np.arange(len(tags)), tags)
        odds = self._priors.log_odds.take(tags).take(self.owners) * _ODDS_SCALE
        by_odds = parts.known_by_odds.take(self._bins // _BINS) * odds
        found: Floats = self._scaled * (parts.known.take(self._bins) + by_odds)
        for _, _, entries, terms in self._entries(pairs):
            bins, groups = self._bins.take(entries), self._groups.take(entries)
            for term, term_weights in zip(terms, parts.sums.T, strict=True):
                found[entries] += term * term_weights.take(bins) * self._scaled.take(entries)
            for term, pool_weights in zip(
                _pool_terms(terms.precision_squared), parts.pools.T, strict=True
            ):
                own = term * self._values.take(entries)
                whole = sums_at(groups, own).take(groups).clip(1e-300)
                found[entries] += pool_weights.take(bins // _BINS) * np.log1p(whole) * own / whole
        table = self._table(self._names, self._names.counts)
        shares = cells_of(table, self._data.matrix.columns, tags.take(self.owners))
        whole = self._named[pairs].take(self.owners)
        found += _NAME_SCALE * shares * (parts.name[0] + parts.name[1] * whole)
        return found

    def _entries(self, pairs: Pairs) -> Iterator[tuple[slice, Indices, Indices, _Terms]]:
        """Runs of the pairs, each with the entries that have a count under the pair's tag.

        Gives the run, each such entry's pair within it, the entries, and their terms.
        """
        known = np.flatnonzero(self._values)
        known = known.take(self.owners.take(known).astype(np.uint16).argsort(kind="stable"))
        sizes = np.bincount(self.owners.take(known), minlength=self._data.records)
        starts, sizes = (sizes.cumsum() - sizes).take(pairs.records), sizes.take(pairs.records)
        table, matrix = self._table(self._cells, self._cells.counts), self._data.matrix
        copies, others = np.zeros(len(sizes)), np.ones(len(sizes))
        if self._held_out is not None:
            copies = self._held_out[pairs.records, pairs.tags + 1]
            others = (self._priors.examples[0] - self._held_out[pairs.records, 0]).clip(1e-9)
        cuts = np.diff(sizes.cumsum() // _ENTRIES_AT_ONCE, prepend=-1, append=-2).nonzero()[0]
        for span in map(slice, cuts[:-1].tolist(), cuts[1:].tolist()):
            places, owners = ranges(starts[span], sizes[span])
            entries, tags = known.take(places), pairs.tags[span].take(owners)
            counts = cells_of(table, matrix.columns.take(entries), tags)
            counts -= copies[span].take(owners) * matrix.data.take(entries)
            met = np.flatnonzero(counts > 1e-9)
            owners, entries = owners.take(met), entries.take(met)
            totals, own = self._frequencies.take(entries), copies[span].take(owners)
            # Leaving a record out lowers its own tags' counts of even the commonest features, and
            # the weights would read its tags off that. So an average record takes its place.
            refill = own * totals / others[span].take(owners)
            terms = self._terms(counts.take(met) + refill, totals, tags.take(met), own - refill)
            yield span, owners, entries, terms

    def _terms(self, counts: Floats, totals: Floats, tags: Indices, held: Floats | float) -> _Terms:
        shares = self._priors.shares
        odds = np.sqrt(shares / (1 - shares))
        inside, outside = ((k / self._alpha).take(tags) for k in (1 / odds, odds))
        ratios = np.log((inside * counts + 1) / (outside * np.maximum(totals - counts, 0) + 1))
        favour, shares = np.maximum(ratios, 0), shares.take(tags)
        recall = np.minimum(counts / (self._priors.examples[1:].take(tags) - held + 2).clip(1), 1)
        precision = np.maximum(np.minimum(counts, totals) / (totals + 1) - shares, 0) / (1 - shares)
        return _Terms(ratios + np.log1p(outside * totals), favour**2, precision**2, recall * favour)

    @cached_property
    def _known(self) -> Floats:
        """[record, kind * bin]"""
        records, width = self._data.records, self._n_kinds * _BINS
        places = self.owners * width + self._bins
        return sums_at(places, self._scaled, records * width).reshape(records, width)

    @cached_property
    def _known_by_kind(self) -> Floats:
        totals: Floats = self._known.reshape(-1, self._n_kinds, _BINS).sum(axis=2)
        return totals * _ODDS_SCALE

    @cached_property
    def _named(self) -> Floats:
        """[record, tag]"""
        table = self._table(self._names, self._names.counts)
        shares: Floats = self._by_record(np.ones(len(self.owners))) @ table
        return shares

    def _table(self, cells: Cells, values: Any) -> Any:
        return label_table(cells.owners, cells.labels, values, (len(cells.keys), self._n_tags))

    def _by_record(self, values: Floats) -> CSCMatrix:
        return self._matrix(values, self.owners, self._data.records)

    def _matrix(self, values: Floats, rows: Indices, height: int) -> CSCMatrix:
        return CSCMatrix(values, rows, self._data.matrix.indptr, (height, len(self._data.keys)))


ColumnEvidence = CellEvidence | TextEvidence


def _frequency_bins(frequencies: Floats) -> Indices:
    bins: Indices = np.log2(frequencies.clip(1) + 1e-6).astype(np.intp) // 2
    return np.minimum(bins, _BINS - 1)


def _only(cells: Cells, kept: Indices) -> Cells:
    owners, labels = cells.owners.take(kept), cells.labels.take(kept)
    return replace(cells, owners=owners, labels=labels, counts=cells.counts.take(kept))


def _pool_terms(precision_squared: Floats) -> Iterator[Floats]:
    """For each pool, precision**power / floor."""
    return (_power(precision_squared, power // 2) / floor for power, floor in _POOLS)


def _power(values: Floats, exponent: int) -> Floats:
    """Quicker than `**`, which calls `pow` for any exponent above 2."""
    if exponent == 1:
        return values
    half = _power(values * values, exponent // 2)
    return half * values if exponent % 2 else half


def _logit(shares: Floats) -> Floats:
    odds: Floats = np.log(shares / (1 - shares))
    return odds
