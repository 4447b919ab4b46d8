"""The left-out evidence of a sample of the examples, to which the weights are fitted.

Each example is paired with its own tags, the wrong tags that come closest, and a few of the rest,
drawn at random and weighted to stand for them all. So more tags hardly cost more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Flags, Floats, Indices, Keys
from textnb.bayes.tags.evidence import ColumnEvidence, Pairs, Priors
from textnb.bayes.weighted.calibration import SampleKeys

_CLOSEST, _DRAWN = 6, 2
_PAIR_FIELDS = ("owners", "tags", "is_true", "importance", "rows")


@dataclass(frozen=True)
class TagSample:
    """It holds numbers only, and no text. All but `keys` is by pair."""

    keys: SampleKeys  # by example
    owners: NDArray[np.int32]  # the example
    tags: NDArray[np.int32]
    is_true: Flags
    importance: NDArray[np.float32]  # how many pairs it stands for
    rows: NDArray[np.float16]  # [pair, weight]: the columns' evidence, side by side

    @classmethod
    def of(
        cls, keys: SampleKeys, priors: Priors, evidence: Mapping[str, ColumnEvidence], truth: Flags
    ) -> "TagSample":
        """`truth` is [example, tag]."""
        pairs, importance = sampled_pairs(priors, evidence, truth, keys.draws)
        rows = np.hstack([column.rows(pairs).clip(-6e4, 6e4) for column in evidence.values()])
        owners, tags = (numbers.astype(np.int32) for numbers in pairs)
        return cls(keys, owners, tags, truth[pairs], importance, rows.astype(np.float16))

    @classmethod
    def joined(cls, parts: Sequence["TagSample"]) -> "TagSample":
        arrays = {name: np.concatenate([vars(p)[name] for p in parts]) for name in _PAIR_FIELDS}
        sizes = np.array([len(part.keys.draws) for part in parts])
        before = (sizes.cumsum() - sizes).repeat([len(part.tags) for part in parts])
        arrays["owners"] += before.astype(np.int32)
        return cls(SampleKeys.joined([part.keys for part in parts]), **arrays)

    def only(self, examples: Indices) -> "TagSample":
        numbers = np.full(len(self.keys.draws), -1, np.int32)
        numbers[examples] = np.arange(len(examples))
        renumbered = replace(self, keys=self.keys.only(examples), owners=numbers.take(self.owners))
        return renumbered._pairs(renumbered.owners >= 0)

    def relabelled(self, new: Indices) -> "TagSample":
        """With tag t now `new[t]`, or gone if that is -1."""
        tags = new.astype(np.int32).take(self.tags)
        return replace(self, tags=tags)._pairs(tags >= 0)

    def _pairs(self, is_kept: Flags) -> "TagSample":
        if is_kept.all():
            return self
        return replace(self, **{name: vars(self)[name][is_kept] for name in _PAIR_FIELDS})


def sampled_pairs(
    priors: Priors, evidence: Mapping[str, ColumnEvidence], truth: Flags, draws: Keys
) -> tuple[Pairs, NDArray[np.float32]]:
    """The pairs in order of record, and how many each stands for. `draws` are random numbers."""
    importance, n_tags = np.ones(truth.shape, np.float32), truth.shape[1]
    if (n_others := n_tags - _CLOSEST) > 2 * _DRAWN:
        closeness = sum((column.closeness() for column in evidence.values()), 0.3 * priors.shares)
        closest = np.argpartition(np.where(truth, 1, -closeness), _CLOSEST)[:, :_CLOSEST]
        records, importance[:] = np.arange(len(truth))[:, None], 0
        importance[records, closest] = 1
        others = (importance == 0).nonzero()[1].reshape(-1, n_others)
        firsts = (draws % np.uint64(n_others)).astype(np.intp)[:, None]
        drawn = (firsts + np.arange(_DRAWN) * n_others // _DRAWN) % n_others
        importance[records, others[records, drawn]] = n_others / _DRAWN
        importance[truth] = 1
    pairs = Pairs(*importance.nonzero())
    return pairs, importance[pairs]


def best_of_each(scores: Floats, owners: Indices) -> Indices:
    """The pair with the highest score, for each example."""
    order = np.lexsort((-scores, owners))
    best: Indices = order[np.unique(owners.take(order), return_index=True)[1]]
    return best
