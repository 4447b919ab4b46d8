"""A cache of what each feature adds to each label's score: a [feature, label] table.

With it, scoring a batch is one sparse product, `counts @ table`, and takes no logarithm.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Keys, run_numbers, run_starts
from textnb.bayes.count_table import Cells, CountTable, labels_of
from textnb.bayes.sparse import CLEAR, CLEAR_BITS, DENSE_LABELS, Matrix, kinds_of, label_table
from textnb.parallel import in_threads

ScoreCells = Callable[[Cells], Floats]

_FEW_LABELS = 5  # up to here, a dense table is no larger than a sparse one
# The full table is built once earlier batches' entries exceed this share of the model's cells. It
# pays for itself only at about 2/5, but a job that has come this far will probably go on.
_WORTHWHILE_SHARE = 1 / 12
_CALL_COST = 1000  # the fixed cost of a call, in entries
# Adding this rounds to multiples of 2**-36, whose sums are exact, and so the same in any order.
_ROUNDER = 1.5 * 2**16


class ScoreTable:
    """Computes only the rows that a batch needs, until a job is long enough to compute all.

    Both ways agree to the last bit, so a record's score doesn't depend on the records before it.
    """

    def __init__(self, count_table: CountTable, score_cells: ScoreCells) -> None:
        self._count_table, self._score_cells = count_table, score_cells
        self._entries_seen, self._lock = 0, Lock()
        self._full: tuple[NDArray[np.uint32], Matrix] | None = None

    def __reduce__(self) -> Any:
        return type(self), (self._count_table, self._score_cells)

    def expect(self, entries: int) -> None:
        """Before a batch: build the full table if that is now worthwhile, and count its entries."""
        with self._lock:
            if (
                not self._full
                and 0 < _WORTHWHILE_SHARE * len(self._count_table.cells) < self._entries_seen
            ):
                self._full = _full_table(self._count_table, self._score_cells)
            self._entries_seen += entries + _CALL_COST

    def look_up(self, keys: Keys) -> tuple[Matrix, Flags]:
        """The [key, label] scores as a `label_table`, and which of the keys are known.

        With few labels, scores are relative to the first label's, whose column is omitted.
        """
        if not self._full:
            found, is_known = self._count_table.cells_of(keys), np.zeros(len(keys), np.bool_)
            is_known[found.owners] = True
            return _score_rows(found, self._score_cells, DENSE_LABELS), is_known
        rows_of_cells, scores = self._full
        firsts, is_known = self._count_table.key_index.locate(keys)
        rows = rows_of_cells.take(firsts, mode="clip")
        rows *= is_known
        if isinstance(scores, np.ndarray):
            return scores.take(rows, axis=0), is_known
        chosen = scores[rows]
        return chosen if chosen.shape[1] > DENSE_LABELS else chosen.toarray(), is_known


def _full_table(
    count_table: CountTable, score_cells: ScoreCells
) -> tuple[NDArray[np.uint32], Matrix]:
    """The table's row for each cell that starts a feature, and the [row, label] scores.

    Row 0 is zeros, for unknown features. Most features were seen just once, so their scores depend
    only on their kind and label, and they share one row for each such pair.
    """
    n_kinds, n_labels = count_table.totals.shape
    shared = np.arange(n_kinds * n_labels)
    kind_keys = (np.append(0, shared) // n_labels << CLEAR_BITS).astype(np.uint64)
    singletons = Cells(kind_keys, shared + 1, shared % n_labels, np.ones(len(shared)), n_labels)
    rows = np.empty(len(count_table.cells), np.uint32)

    def score_span(span: slice) -> tuple[NDArray[np.uint32], Any, Matrix]:
        """Set the span's shared rows. Gives them, and other features' starts and scores."""
        cells, counts = count_table.cells[span], count_table.counts[span]
        rows[span] = kinds_of(cells) * n_labels + labels_of(cells) + 1
        is_repeated, shares_feature = counts != 1, (cells[1:] ^ cells[:-1]) <= CLEAR
        is_repeated[1:] |= shares_feature
        is_repeated[:-1] |= shares_feature
        places = is_repeated.nonzero()[0]
        cells, counts = cells.take(places), counts.take(places).astype(np.float64)
        keys = cells & ~CLEAR
        firsts = run_starts(keys)
        repeated = Cells(
            keys.take(firsts), run_numbers(firsts, len(keys)), labels_of(cells), counts, n_labels
        )
        return rows[span], places.take(firsts), _score_rows(repeated, score_cells, _FEW_LABELS)

    tables, count = [_score_rows(singletons, score_cells, _FEW_LABELS)], len(kind_keys)
    for span_rows, firsts, scores in in_threads(score_span, count_table.spans()):
        span_rows[firsts] = np.arange(count, count + len(firsts))
        tables.append(scores)
        count += len(firsts)
    if n_labels <= _FEW_LABELS:
        return rows, np.concatenate(tables)
    from scipy import sparse

    return rows, sparse.vstack(tables, format="csr")


def _score_rows(cells: Cells, score_cells: ScoreCells, most_dense: int) -> Matrix:
    shape = len(cells.keys), cells.n_labels
    values = score_cells(cells)
    values += _ROUNDER
    values -= _ROUNDER
    table = label_table(cells.owners, cells.labels, values, shape, most_dense)
    return table if cells.n_labels > _FEW_LABELS else table[:, 1:] - table[:, :1]
