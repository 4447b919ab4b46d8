"""What each feature adds to each label's score, worked out ahead so that scoring only adds up."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from textnb.arrays import Floats, Indices, Keys
from textnb.bayes.compressed import Compressed
from textnb.bayes.features import CLEAR, CLEAR_BITS, Matrix, kinds_of, label_table
from textnb.bayes.key_index import KeyIndex
from textnb.bayes.occurrences import Strands
from textnb.bayes.tally import Cells, Tally, labels_of
from textnb.parallel import in_threads

Weigh = Callable[[Cells], Floats]

_FEW_LABELS = 5  # up to here, a sum for each label is faster than one sparse product
# A card of the whole model costs about as much as cards for a third as many features as it has.
# A job that has got to an eighth will probably go on.
_WORTHWHILE_SHARE = 1 / 8


@dataclass(slots=True)
class Scorecard:
    """A row of points for each feature, and a last row of none for those that aren't known."""

    points: (
        Matrix  # [row, label]; with few labels, each one's lead over the first, which is left out
    )
    n_labels: int

    @classmethod
    def of(cls, cells: Cells, values: Floats, rows: int) -> "Scorecard":
        return cls(_points(cells, values, rows + 1), cells.n_labels)

    @property
    def unknown(self) -> int:
        return int(self.points.shape[0]) - 1

    def sums(self, strands: Strands, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """Each strand's [label] points, its count of known features, and its count of all."""
        values, bounds = strands.values, strands.bounds
        if values is None:
            lengths = (bounds[1:] - bounds[:-1]).astype(np.float64)
            unknown_before = (rows == self.unknown).nonzero()[0].searchsorted(bounds)
            known = lengths - (unknown_before[1:] - unknown_before[:-1])
        else:
            lengths = _run_sums(values, bounds)
            known = _run_sums(values * (rows != self.unknown), bounds)
        if self.n_labels > _FEW_LABELS:
            values = np.ones(len(rows)) if values is None else values
            matrix = Compressed(values, rows, bounds, (self.unknown + 1, len(lengths)))
            sums = matrix.transposed_times(self.points)
            return sums if isinstance(sums, np.ndarray) else sums.toarray(), known, lengths
        sums, leads = (
            np.zeros((len(lengths), self.n_labels)),
            self.points.take(rows, 0, mode="wrap"),
        )
        for label, lead in enumerate(leads.T, 1):
            sums[:, label] = _run_sums(lead if values is None else lead * values, bounds)
        return sums, known, lengths


class Scorecards:
    """Gives a card for just the features at hand, until a job has grown enough for a whole one.

    Both have the same points to the last bit, so a record's score doesn't depend on its company.
    """

    def __init__(self, tally: Tally, weigh: Weigh) -> None:
        self._tally, self._weigh = tally, weigh
        self._asked, self._lock = 0, Lock()
        self._whole: tuple[Scorecard, KeyIndex] | None = None

    def __reduce__(self) -> Any:
        return type(self), (self._tally, self._weigh)

    def sums(self, strands: Strands, records: int) -> tuple[Floats, Floats, Floats]:
        with self._lock:
            self._asked += len(strands.keys)
            if not self._whole and self._asked > _WORTHWHILE_SHARE * len(self._tally.cells):
                self._whole = _whole_card(self._tally, self._weigh)
        if self._whole:
            card, index = self._whole
            return card.sums(strands, index.find(strands.keys, card.unknown))
        if records == 1:
            keys, rows = strands.keys, np.arange(len(strands.keys))
        else:
            keys, rows = np.unique(strands.keys, return_inverse=True)
        cells = self._tally.cells_of(keys)
        card = Scorecard.of(cells, self._weigh(cells), len(keys))
        known_rows = np.full(len(keys), card.unknown)
        known_rows[cells.owners] = cells.owners
        return card.sums(strands, known_rows.take(rows))


def _whole_card(tally: Tally, weigh: Weigh) -> tuple[Scorecard, KeyIndex]:
    """Most features were seen just once. Those share a row for each kind and label."""
    n_kinds, n_labels = tally.totals.shape
    shared = np.arange(n_kinds * n_labels)
    kind_keys = (shared // n_labels << CLEAR_BITS).astype(np.uint64)
    once = Cells(kind_keys, shared, shared % n_labels, np.ones(len(shared)), n_labels)

    def listed(span: slice) -> tuple[Keys, Indices, Matrix]:
        """The keys seen once and then the others, the former's rows, and the latter's points."""
        cells, counts = tally.cells[span], tally.counts[span]
        keys = cells & ~CLEAR
        is_edge = np.ones(len(keys) + 1, np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        is_once = is_edge[1:] & is_edge[:-1] & (counts == 1)
        singles, others = cells.compress(is_once), (~is_once).nonzero()[0]
        is_first = is_edge.take(others)
        keys = keys.take(others.compress(is_first))
        labels, counts = labels_of(cells.take(others)), counts.take(others).astype(np.float64)
        rest = Cells(keys, is_first.cumsum() - 1, labels, counts, n_labels)
        rows = kinds_of(singles) * n_labels + labels_of(singles)
        return np.concatenate([singles & ~CLEAR, keys]), rows, _points(rest, weigh(rest), len(keys))

    index = KeyIndex(tally.size, len(shared) + tally.size + 1)
    tables, count = [_points(once, weigh(once), len(shared))], len(shared)
    for keys, rows, points in in_threads(listed, tally.spans()):
        index.add(keys, np.concatenate([rows, np.arange(count, count + points.shape[0])]))
        tables.append(points)
        count += points.shape[0]
    index.close()
    nothing = Cells(kind_keys[:0], shared[:0], shared[:0], np.empty(0), n_labels)
    return Scorecard(_stacked([*tables, _points(nothing, np.empty(0), 1)]), n_labels), index


def _points(cells: Cells, values: Floats, rows: int) -> Matrix:
    table = label_table(cells.owners, cells.labels, values, (rows, cells.n_labels))
    return table if cells.n_labels > _FEW_LABELS else table[:, 1:] - table[:, :1]


def _stacked(tables: list[Matrix]) -> Matrix:
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    from scipy import sparse

    return sparse.vstack(tables, format="csr")


def _run_sums(values: Floats, bounds: Indices) -> Floats:
    """The sum of each run. `reduceat` alone would give an empty one the value that follows it."""
    sums, filled = np.zeros(len(bounds) - 1), (bounds[1:] > bounds[:-1]).nonzero()[0]
    sums[filled] = np.add.reduceat(values, bounds.take(filled))
    return sums
