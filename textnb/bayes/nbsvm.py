"""NBSVM (Wang and Manning 2012): a linear SVM over features scaled by their Naive Bayes ratios.

For each label against the rest, with p and q the smoothed [feature] counts inside and outside it:

    r = log(p / sum(p)) - log(q / sum(q))
    w = the weights of a linear SVM on the [example, feature] matrix x * r, x's rows of length 1
    score = x . (r * (beta * w + (1 - beta) * mean(|w|))) + beta * intercept

One factor, fitted on held-out examples, turns the scores into log-odds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from textnb.arrays import Flags, Floats, Indices, Keys, run_places, search_keys
from textnb.bayes.count_table import CountTable
from textnb.bayes.counts import BatchCounts, Multinomial
from textnb.bayes.distribution import ColumnWeights, Table
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.pruning import pruned
from textnb.bayes.sparse import Features, Matrix
from textnb.bayes.weighted import logistic
from textnb.parallel import in_threads

_COEFFICIENTS = 8_000_000  # features times problems; the rarest features go to stay within it
_C = 3.0  # rows of length one want more than the usual 1
_SVM_SHARE = 0.25  # of each weight, the rest being the mean weight: the paper's beta
_HELD_OUT = 5  # one example in this many calibrates the scores and estimates the accuracy
_BLOCK = 1000


@dataclass(frozen=True)
class NBSVMText(Multinomial):
    """Its counts only serve to describe the model. Its one shared weight calibrates the scores."""

    coefficients: CountTable = field(default_factory=CountTable.empty)

    def weigh(
        self, data: Features, column_weights: ColumnWeights, held_out: Floats | None = None
    ) -> Floats:
        found = self._coefficients_for(data)
        return found.sum_cells(found.counts) * column_weights.shared * unit_scales(data)[:, None]

    def itemize(
        self,
        data: Features,
        column_weights: ColumnWeights | None,
        held_out: Floats | None = None,
        among: Indices | None = None,
    ) -> tuple[Floats, Floats]:
        assert column_weights is not None
        found, matrix = self._coefficients_for(data), data.matrix
        table = np.zeros((len(data.keys), found.n_labels))
        table[found.owners, found.labels] = found.counts
        parts = data.at_entries(table, matrix.columns, among)
        parts = parts * matrix.data[:, None] * column_weights.shared
        parts *= unit_scales(data)[matrix.indices, None]
        return parts, np.zeros((data.records, found.n_labels))

    def _coefficients_for(self, data: Features) -> BatchCounts:
        return replace(self, count_table=self.coefficients).find(data)


def unit_scales(data: Features) -> Floats:
    """What gives each record's counts a length of one."""
    squares = np.bincount(data.matrix.indices, data.matrix.data**2, data.records)
    return 1 / np.sqrt(np.maximum(squares, 1))


def fit_nbsvm(
    joint: JointModel, features_of: Callable[[Indices], Table], labels: Indices, alpha: float
) -> tuple[JointModel, Weights, float | None]:
    """The joint model with its coefficients, their calibration, and the held-out accuracy.

    `labels` are those of all the examples, in ascending order, and `features_of(rows)` counts some.
    """
    n_labels = len(joint.labels)
    problems = np.arange(n_labels)[n_labels == 2 :]  # of two labels, the first just scores 0
    joint = pruned(joint, max_features=_COEFFICIENTS // len(problems))
    columns = cast(dict[str, NBSVMText], joint.columns)
    vocabularies = {name: column.count_table.by_feature()[0] for name, column in columns.items()}
    matrix = _matrix(features_of, len(labels), vocabularies)

    def solved(rows: Flags) -> Floats:
        """[feature, label] coefficients, with the intercepts in a last row."""
        table, chosen = np.zeros((matrix.shape[1] + 1, len(problems))), matrix[rows]
        for place, label in enumerate(problems):
            table[:, place] = _one_against_rest(chosen, labels[rows] == label, alpha)
        return table

    # Examples are in order of label, so this takes a share of each label, but never its first.
    is_held_out = run_places(labels) % _HELD_OUT == 1
    trial, scores = solved(~is_held_out), np.zeros((is_held_out.sum(), n_labels))
    scores[:, problems] = matrix[is_held_out] @ trial[:-1] + trial[-1]
    scale, accuracy = _calibration(scores, labels[is_held_out])

    table, solved_columns = solved(np.ones(len(labels), np.bool_)), {}
    for name, keys in vocabularies.items():
        mine, table = np.split(table, [len(keys)])
        cells = (keys[:, None] | problems.astype(np.uint64)).ravel()
        coefficients = columns[name].count_table.holding(cells, mine.ravel())
        solved_columns[name] = replace(columns[name], coefficients=coefficients)
    bias = -np.log(joint.examples)  # the intercepts hold the prior already
    bias[problems] += scale * table[0]
    weights_by_column = dict.fromkeys(
        solved_columns, ColumnWeights(np.array([scale]), np.empty((0, n_labels)))
    )
    return replace(joint, columns={**solved_columns}), Weights(bias, weights_by_column), accuracy


def _matrix(
    features_of: Callable[[Indices], Table], examples: int, vocabularies: dict[str, Keys]
) -> Matrix:
    """Every example's features, scaled to a length of one in each column."""
    from scipy import sparse

    def block(rows: Indices) -> Matrix:
        table, parts = features_of(rows), []
        for name, keys in vocabularies.items():
            features = table[name]
            places, is_kept = search_keys(keys, features.keys)
            kept = features.matrix.scipy[:, is_kept].tocsr()
            values = kept.data * unit_scales(features).repeat(np.diff(kept.indptr))
            entries = (values, places[is_kept].astype(np.int32)[kept.indices], kept.indptr)
            parts.append(sparse.csr_array(entries, shape=(len(rows), len(keys))))
        return sparse.hstack(parts, format="csr")

    rows = np.arange(examples)
    return sparse.vstack(
        list(in_threads(block, np.split(rows, rows[_BLOCK::_BLOCK]))), format="csr"
    )


def _one_against_rest(matrix: Matrix, is_label: Flags, alpha: float) -> Floats:
    from scipy import sparse
    from sklearn.svm import LinearSVC

    if not matrix.nnz:
        return np.append(np.zeros(matrix.shape[1]), 2 * is_label.mean() - 1)
    is_inside = is_label.repeat(np.diff(matrix.indptr))
    inside, outside = (
        np.bincount(matrix.indices[side], minlength=matrix.shape[1]) + alpha
        for side in (is_inside, ~is_inside)
    )
    ratios = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
    scaled = sparse.csr_array(
        (matrix.data * ratios[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    )
    svm: Any = LinearSVC(C=_C, dual=True, tol=0.01, random_state=0).fit(scaled, is_label)
    weights = _SVM_SHARE * svm.coef_[0] + (1 - _SVM_SHARE) * np.abs(svm.coef_[0]).mean()
    return np.append(weights * ratios, _SVM_SHARE * svm.intercept_)


def _calibration(scores: Floats, labels: Indices) -> tuple[float, float | None]:
    """The factor that turns held-out scores into log-odds, and their accuracy."""
    usual = 2 / _SVM_SHARE
    if not len(labels):
        return usual, None
    is_wrong = np.arange(scores.shape[1]) != labels[:, None]
    gaps = (scores - scores[~is_wrong][:, None])[is_wrong].reshape(len(labels), -1) * usual
    problem = logistic.Problem(
        gaps[:, :, None].astype(np.float32), gaps, np.ones(len(labels)), np.ones(1)
    )
    factor = max(1 + round(float(logistic.fit(problem)[0][0]), 4), 0.05)
    return usual * factor, float((scores.argmax(axis=1) == labels).mean())
