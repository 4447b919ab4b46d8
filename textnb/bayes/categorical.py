"""A column of categories, as a frequency table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Self

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.bayes.distribution import Distribution, Evidence, Targets
from textnb.bayes.histogram import UNIT, Histogram, lift, without
from textnb.parallel import lazy

_STRENGTHS = (2.0, 16.0)  # of the belief that a category says nothing, in examples
_USUAL_WEIGHT = 0.8  # of all strengths together


@dataclass(frozen=True)
class Categorical(Histogram, Distribution[Sequence[str]]):
    """A missing value is "". It gives no evidence, and nor does a category never seen."""

    alpha: float = 1.0
    categories: tuple[str, ...] = ()  # sorted; their positions are the bins

    def gather(self, data: Sequence[str], targets: Targets) -> Self:
        batch = replace(self, categories=tuple(sorted(set(data) - {""})))
        return batch.counting(batch._numbers(data), targets)._without_unused()

    def plus(self, others: Sequence[Self]) -> Self:
        categories = tuple(sorted({name for part in (self, *others) for name in part.categories}))
        both = replace(self, categories=categories)
        return both.summing([both._renumbered(part) for part in (self, *others)])

    def minus(self, other: Self) -> Self:
        return self.less(self._renumbered(other))._without_unused()

    @property
    def size(self) -> int:
        return len(self.categories)

    @property
    def load(self) -> int:
        return len(self.counts)

    def frequencies(self, data: Sequence[str]) -> Floats:
        """[record, label]: how often each label had the record's category."""
        return self.at(self._numbers(data))

    def log_likelihood(self, data: Sequence[str], own: Floats | None = None) -> Floats:
        counts, totals = self._counts(data, own)
        is_known = counts.any(axis=1, keepdims=True)
        size = max(self.size, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = (counts + self.alpha) / (totals + self.alpha * size)
            # A label with no value at all has the limit of that: every category alike.
            return np.where(is_known, np.log(np.where(totals > 0, shares, 1 / size)), 0.0)

    def usual_trust(self) -> Floats:
        return np.full((1, len(_STRENGTHS), 1), _USUAL_WEIGHT / len(_STRENGTHS) / UNIT)

    def evidence(self, data: Sequence[str], own: Floats | None = None) -> Evidence:
        counts, totals = self._counts(data, own)
        sums = [lift(counts, totals, strength * self.alpha) for strength in _STRENGTHS]
        return Evidence(UNIT * np.stack(sums, axis=-1), np.empty((len(counts), 0)))

    def _counts(self, data: Sequence[str], own: Floats | None) -> tuple[Floats, Floats]:
        """How often each label had each record's category, and how often it had any."""
        counts = self.frequencies(data)
        if own is None:
            return counts, self.totals
        own = own * counts.any(axis=1, keepdims=True)
        return without(counts, own), without(self.totals, own)

    @lazy
    def _positions(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.categories)}

    def _numbers(self, data: Sequence[str]) -> Indices:
        return np.fromiter(map(self._positions.get, data, repeat(-1)), np.intp, len(data))

    def _renumbered(self, other: Self) -> Self:
        return replace(other, bins=self._numbers(other.categories)[other.bins])

    def _without_unused(self) -> Self:
        used, bins = np.unique(self.bins, return_inverse=True)
        return replace(self, categories=tuple(self.categories[i] for i in used.tolist()), bins=bins)
