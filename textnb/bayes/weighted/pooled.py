"""Adding the evidence of a pool and of keywords to that of the examples, by stacking.

    score[record, label] = trust @ (the examples' score, the pool's score, keyword matches)

The first is the weighted method's, the second comes from `bayes.em`. `trust` is fitted to examples
that all three had left out, so a pool that doesn't help gets none.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys, search_keys, sums_at
from textnb.bayes.distribution import ColumnWeights, renumbered, take_labels
from textnb.bayes.joint import Weights, log_sum_exp, posterior
from textnb.bayes.sparse import Features
from textnb.bayes.weighted.text import WeightedText
from textnb.parallel import lazy

EXAMPLES, POOL, KEYWORDS = range(3)  # the sources of evidence
# The prior's standard deviations for two labels. With more, a pool is less sure to help.
_DEVIATIONS, _GROWTH = np.array([0.2, 0.2, 0.7]), 0.2


@dataclass(frozen=True)
class FeatureScores:
    """A linear model of one text column: `x @ table + offset`, with x the features that it has.

    With `idf`, x is weighted by that and has unit length.
    """

    keys: Keys  # sorted
    table: NDArray[np.float16]  # [feature, label]
    offset: Floats  # [label]
    idf: NDArray[np.float32] | None = None

    def relabelled(self, old: Indices) -> Self:
        table = take_labels(self.table, old)  # type: ignore[arg-type]
        return replace(self, table=table.astype(np.float16), offset=take_labels(self.offset, old))

    def scores(self, data: Features) -> Floats:
        """[record, label]"""
        _, records, places, values = known_entries(self.keys, self.idf, data)
        sums = [sums_at(records, values * of.take(places), data.records) for of in self._by_label]
        return np.column_stack(sums) + self.offset

    @lazy
    def _by_label(self) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.table.T, np.float32)


def known_entries(
    keys: Keys, idf: NDArray[np.float32] | None, data: Features
) -> tuple[Indices, Indices, Indices, Floats]:
    """The entries of the matrix that are among sorted `keys`, and their records, places and x."""
    places, is_known = search_keys(keys, data.keys)
    known = is_known.take(data.matrix.columns).nonzero()[0]
    records = data.matrix.indices.take(known) // data.feature_groups
    places = places.take(data.matrix.columns.take(known))
    if idf is None:
        return known, records, places, np.ones(len(known))
    values = idf.take(places).astype(np.float64)
    return known, records, places, values / np.sqrt(sums_at(records, values**2))[records]


@dataclass(frozen=True)
class PooledText(WeightedText):
    """A text column with more evidence than its counts. It only scores: updates take it apart."""

    extras: tuple[FeatureScores, ...] = ()  # the pool's, then the keywords'
    trust: tuple[float, ...] = ()  # in each

    @property
    def size(self) -> int:
        keys = np.unique(np.concatenate([extra.keys for extra in self.extras]))
        return super().size + len(keys) - len(np.unique(self.count_table.find(keys)[1]))

    def knows(self, keys: Keys) -> Flags:
        known = super().knows(keys)
        for extra in self.extras:
            known |= search_keys(extra.keys, keys)[1]
        return known

    def weigh(
        self, data: Features, column_weights: ColumnWeights, held_out: Floats | None = None
    ) -> Floats:
        scores = super().weigh(data, column_weights, held_out)
        for extra, trust in zip(self.extras, self.trust, strict=True):
            scores = scores + trust * extra.scores(data) if trust else scores
        return scores

    def itemize(
        self,
        data: Features,
        column_weights: ColumnWeights | None,
        held_out: Floats | None = None,
        among: Indices | None = None,
    ) -> tuple[Floats, Floats]:
        parts, rest = super().itemize(data, column_weights, held_out, among)
        for extra, trust in zip(self.extras, self.trust, strict=True):
            known, records, places, values = known_entries(extra.keys, extra.idf, data)
            chosen = places if among is None else (places[:, None], among[records])
            parts[known] += (trust * values)[:, None] * extra.table[chosen]
            rest += trust * extra.offset
        return parts, rest


@dataclass(frozen=True)
class LeftOutScores:
    """Some examples' scores from each source of evidence, none of which had seen them."""

    digests: Keys
    labels: Indices
    scores: NDArray[np.float32]  # [example, label, source]; NaN for a label that came later
    model_sizes: Floats  # how many examples the model held when each was scored

    def only(self, kept: Indices | Flags) -> "LeftOutScores":
        return LeftOutScores(*(values[kept] for values in vars(self).values()))

    def followed_by(self, other: "LeftOutScores") -> "LeftOutScores":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return LeftOutScores(*map(np.concatenate, pairs))

    def relabelled(self, old: Indices) -> "LeftOutScores":
        scores = np.where(old[:, None] < 0, np.nan, self.scores[:, old])
        labels = renumbered(self.labels, old, self.scores.shape[1])
        return replace(self, labels=labels, scores=scores).only(labels >= 0)

    def combined(self, trust: Floats) -> Floats:
        """[example, label]"""
        return np.nan_to_num(self.scores @ trust, nan=-np.inf)

    def fit_trust(
        self, expected: Floats, is_free: Flags, log_priors: Floats, examples: Floats
    ) -> Floats:
        """[source]: the most probable trust, none below 0, under a normal prior about `expected`.

        `log_priors` are [label, source]: what each source's scores hold besides the evidence. The
        fit puts the sample's own shares in their place, since those may be anything.
        """
        from scipy.optimize import minimize

        if not len(self.labels):
            return expected
        # A label's only example can't be recognised without itself, and a score from a much smaller
        # model says little about today's.
        importance = (1 - 1 / examples.clip(1))[self.labels]
        importance *= np.minimum(self.model_sizes / examples.sum(), 1)
        offsets = np.log(np.bincount(self.labels, importance, len(examples)).clip(1e-9))
        offsets = np.where(np.isnan(self.scores[:, :, 0]), -np.inf, offsets)
        evidence = np.nan_to_num(self.scores - log_priors)
        evidence -= evidence[np.arange(len(evidence)), self.labels][:, None]

        deviations = _DEVIATIONS * (len(examples) / 2) ** _GROWTH

        def loss(trust: Floats) -> tuple[float, Floats]:
            scores, gaps = evidence @ trust + offsets, (trust - expected) / deviations
            slopes = np.einsum("el,els->s", importance[:, None] * posterior(scores), evidence)
            value = importance @ log_sum_exp(scores)[:, 0] + gaps @ gaps / 2
            return value, slopes + gaps / deviations

        bounds = [
            (0, None) if free else (at, at) for free, at in zip(is_free, expected, strict=True)
        ]
        return np.asarray(minimize(loss, expected, jac=True, bounds=bounds).x.round(3))


@dataclass(frozen=True)
class PoolFacts:
    """What a model with `PooledText` columns needs to refit their trust."""

    texts: int  # of the pool that were used
    keywords: dict[str, tuple[str, ...]]  # by label
    log_shares: Floats  # [label]: of the pool, against even ones; 0 for a label that came later
    left_out: LeftOutScores | None  # a pruned model has none
    weights: Weights  # of the examples' evidence when it stands alone
    trust: Floats  # [source]
    words: bytes  # those of the pool that have scores, one a line
