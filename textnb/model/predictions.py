"""Scores as the fields that users see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.engine import log_odds, posterior

UNSURE = "unsure"


@dataclass(frozen=True, slots=True)
class Predictions:
    """A batch's results."""

    sources: Sequence[str]
    labels: tuple[str, ...]
    scores: Floats  # [record, label] log posteriors, but for a constant for each record

    def columns(self, min_confidence: float = 0.0) -> dict[str, Any]:
        """As `output.Results.write` takes them."""
        best, probabilities = self.scores.argmax(axis=1), posterior(self.scores)
        confidence = probabilities.max(axis=1)
        names = np.array([*self.labels, UNSURE], object)
        return {
            "source": self.sources,
            "prediction": names[np.where(confidence < min_confidence, -1, best)].tolist(),
            "confidence": confidence.tolist(),
            "log_odds": log_odds(self.scores, best).tolist(),
            "probabilities": (self.labels, probabilities),
        }

    def records(self, min_confidence: float = 0.0) -> list[dict[str, Any]]:
        columns = self.columns(min_confidence)
        rows = columns["probabilities"][1].tolist()
        columns["probabilities"] = [dict(zip(self.labels, row, strict=True)) for row in rows]
        columns["log_odds"] = [x if math.isfinite(x) else None for x in columns["log_odds"]]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
