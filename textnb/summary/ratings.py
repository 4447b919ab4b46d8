"""Setting a model's labels against the reviewers' own ratings."""

from collections.abc import Sequence

import numpy as np

from textnb.arrays import Floats
from textnb.summary.polarity import Polarity
from textnb.summary.result import Contradiction, Rating, Ratings
from textnb.summary.shares import ShareEstimator
from textnb.summary.tally import Outcomes, Tally
from textnb.tables.numbers import rating_value

_BEST = 10
_LOW_AND_HIGH = {5: (2, 4), 10: (4, 7)}  # by scale, the highest low rating and the lowest high one
_CONFIDENT = 0.9
_LISTED = 10  # contradictions in each direction
_SHOWN_CHARACTERS = 1000


class RatingTally:
    """Labels by rating, and for each rating the surest negative and positive records."""

    def __init__(self, labels: Sequence[str], poles: Polarity | None) -> None:
        self.column = ""
        self._labels, self._poles = labels, poles
        self._tally = Tally(2 * _BEST + 2)
        # The scale, and so which ratings are low, is known only at the end.
        self._surest: dict[tuple[str, int], list[Contradiction]] = {}

    def add(
        self,
        cells: Sequence[str],
        outcomes: Outcomes,
        sums: Floats,
        sources: Sequence[str],
        texts: Sequence[str],
    ) -> None:
        keys = {cell: _to_halves(cell) for cell in set(cells)}
        rows = self._tally.add(list(map(keys.__getitem__, cells)), sums)
        for label in self._poles or ():
            confidence = outcomes.probabilities[:, label] * outcomes.has_label[:, label]
            for row, key in enumerate(self._tally.values):
                kept = self._surest.setdefault((key, label), [])
                least = kept[-1]["confidence"] if len(kept) == _LISTED else _CONFIDENT
                found = np.flatnonzero((rows == row) & (confidence > least) & bool(key))
                for record in found[np.argsort(-confidence[found])[:_LISTED]].tolist():
                    text = texts[record][:_SHOWN_CHARACTERS]
                    if all(text != other["text"] for other in kept):
                        kept.append(
                            Contradiction(
                                source=sources[record] if sources else "",
                                rating=float(key),
                                prediction=self._labels[label],
                                confidence=float(confidence[record]),
                                text=text,
                            )
                        )
                kept[:] = _surest(kept)

    def result(self, estimator: ShareEstimator) -> Ratings | None:
        counts = self._tally.pooled(float(key) if key else None for key in self._tally.values)
        if not counts or set(counts) == {0, 1}:  # a yes or no, of which either may be the good one
            return None
        # A few typing errors don't make a scale of ten.
        above_five = sum(found.records for rating, found in counts.items() if rating > 5)
        scale = 10 if above_five > 0.02 * sum(found.records for found in counts.values()) else 5
        low, high = _LOW_AND_HIGH[scale]
        sides = [[r for r in counts if r <= low], [r for r in counts if high <= r <= scale]]
        rated = [sum(counts[rating].records for rating in side) for side in sides]
        table = np.zeros((2, 2))  # [low or high, negative or positive]
        contradictions = []
        for side, ratings in enumerate(sides if self._poles else ()):
            assert self._poles
            table[side] += sum(counts[rating].by_label[list(self._poles)] for rating in ratings)
            opposite = self._poles[1 - side]
            found = [c for rating in ratings for c in self._surest.get((str(rating), opposite), ())]
            contradictions += _surest(found)
        return Ratings(
            column=self.column,
            scale=scale,
            compared=int(table.sum()),
            agreement=float(table.trace() / table.sum()) if table.any() else None,
            low_share=rated[0] / sum(rated) if any(rated) else None,
            by_rating=[
                Rating(rating=rating, records=found.records, shares=estimator.shares(found))
                for rating, found in sorted(counts.items())
            ],
            contradictions=contradictions,
        )


def _surest(found: list[Contradiction]) -> list[Contradiction]:
    return sorted(found, key=lambda record: -record["confidence"])[:_LISTED]


def _to_halves(cell: str) -> str:
    value = rating_value(cell)
    return "" if value is None or value > _BEST else str(round(2 * value) / 2)
