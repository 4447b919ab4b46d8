"""ROC, precision-recall and reliability curves, as points in the unit square."""

from dataclasses import dataclass

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.bayes.joint import log_odds
from textnb.evaluation import Evaluation
from textnb.evaluation.answers import CURVES
from textnb.evaluation.figures import telling_labels
from textnb.evaluation.metrics import confidence_bins, roc_auc

_RESOLUTION = 500  # steps along an axis; finer detail would only make the page larger


@dataclass(frozen=True)
class Curves:
    """One label against all the others."""

    label: str
    roc: Floats  # [point, (false positive rate, recall)]
    area: float
    precision_recall: Floats  # [point, (recall, precision)]
    average_precision: float


def curves(result: Evaluation) -> list[Curves]:
    """For the commonest labels; of two, for the one that is usually sought, or else the rarer."""
    return [_against_rest(result, place) for place in sorted(telling_labels(result)[:CURVES])]


def reliability(result: Evaluation) -> list[tuple[float, float, int]]:
    """The mean confidence, accuracy and size of each bin of confidence that isn't empty."""
    confidence, is_right = result.answers.confidence, result.predicted == result.truth
    bins = confidence_bins(confidence)
    members = (bins == number for number in np.unique(bins))
    return [(confidence[m].mean(), is_right[m].mean(), int(m.sum())) for m in members]


def _against_rest(result: Evaluation, place: int) -> Curves:
    # Log-odds still rank the examples whose probabilities all round to 1.
    column = np.full(result.examples, result.curve_labels.index(result.labels[place]))
    odds = log_odds(result.answers.curve_scores, column).clip(-1e300, 1e300)
    found, flagged = _by_threshold(odds, result.truth == place)
    precisions, recalls = found / flagged, np.append(0, found / found[-1])
    false_rates = np.append(0, (flagged - found) / (flagged - found)[-1])
    return Curves(
        result.labels[place],
        _thinned(false_rates, recalls),
        roc_auc(odds, result.truth == place),
        # Each precision holds down to the next recall, which is the area that is averaged.
        _thinned(recalls.repeat(2)[1:-1], precisions.repeat(2))[::-1],
        float(np.diff(recalls) @ precisions),
    )


def _by_threshold(odds: Floats, is_label: Flags) -> tuple[Indices, Indices]:
    """From the highest odds down: how many of the label reach them, and how many of all."""
    ranks = np.unique(-odds, return_inverse=True)[1]
    flagged = np.bincount(ranks).cumsum()
    return np.bincount(ranks[is_label], minlength=len(flagged)).cumsum(), flagged


def _thinned(across: Floats, up: Floats) -> Floats:
    points = (np.column_stack([across, up]) * _RESOLUTION).round() / _RESOLUTION
    kept: Floats = points[np.diff(points, axis=0, prepend=-1).any(axis=1)]
    return kept
