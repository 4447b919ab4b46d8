"""Stacking the scores of unlabelled texts (the pool) and keywords on a supervised model.

    score[text, label] = trust @ (the supervised model's score, the pool's, the keywords')

`trust` is the three stacking weights, fitted to left-out examples. An update takes the pool's and
the keywords' scores off, updates the supervised model, and stacks them on it again.

Each label that has keywords holds one blank example, so that it exists without any real ones.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices
from textnb.batch import blocks
from textnb.bayes.distribution import take_labels
from textnb.bayes.joint import JointModel, log_odds, positions_in
from textnb.bayes.weighted.calibration import CalibrationSet, SampleKeys, reweighted_accuracy
from textnb.bayes.weighted.fitting import fit_weights
from textnb.bayes.weighted.pooled import (
    EXAMPLES,
    KEYWORDS,
    POOL,
    FeatureScores,
    LeftOutScores,
    PooledText,
    PoolFacts,
)
from textnb.bayes.weighted.text import WeightedText
from textnb.limits import Limits
from textnb.model.counting import Reservoir, TrainingStats
from textnb.model.cutoffs import CutoffStats
from textnb.model.fitted import FittedModel, update
from textnb.model.spam.cutoffs import slipped_spam
from textnb.model.spam.stacking import rescaled

Extras = Mapping[str, tuple[FeatureScores, ...]]  # by column: the pool's, then the keywords'

_MOST_SCORES = 100_000  # left-out examples times labels
_SMALL_POOL = 100  # texts, at which the prior mean of the pool's weight is halved
# The prior means of the stacking weights.
_EXAMPLES_PRIOR, _POOL_PRIOR, _KEYWORDS_PRIOR = 0.2, 0.8, 2.0


def real_examples(fitted: FittedModel) -> Floats:
    """[label]: how many examples it has learned."""
    keywords = fitted.pool.keywords if fitted.pool else {}
    blanks = np.array([label in keywords for label in fitted.joint.labels], np.float64)
    return np.maximum(fitted.joint.examples - blanks, 0)


def sampled_examples(stats: TrainingStats, labels: tuple[str, ...]) -> Reservoir:
    """A sample of the examples just counted, to fit the stacking weights to."""
    reservoir = stats.reservoirs[0].relabelled(labels)
    keys = replace(reservoir.keys, costs=np.ones(len(reservoir.records)))
    return reservoir.take(keys.winners(_MOST_SCORES / len(labels)))


def left_out_scores(
    supervised: FittedModel, stats: TrainingStats, sample: Reservoir, extras: Extras
) -> LeftOutScores:
    """The sample's [example, label, source] scores, each with its own counts left out."""
    labels, keys = supervised.joint.labels, sample.keys
    scores = np.zeros((len(keys.labels), len(labels), 3), np.float32)
    for rows in blocks(sample.records.sizes(), 2_000_000 / len(labels)):
        records = sample.records.take(rows)
        held_out = stats.example_index.copies(keys.digests[rows], labels)
        table = supervised.schema.features(records)
        scores[rows, :, EXAMPLES] = supervised.scores_of(records, table, held_out)
        for name, own in extras.items():
            scores[rows, :, POOL:] += np.stack([e.scores(table[name]) for e in own], axis=2)
    # Where it has them, the calibration set's scores are better: they allow for the dip in a
    # label's counts that leaving an example out makes, from which weights could read the label.
    if supervised.history:
        calibrated = supervised.history.calibration_set
    else:
        sampled = replace(stats, joint=supervised.joint).calibration_set(supervised.schema)
        _, calibrated = fit_weights(supervised.joint, sampled)
    _overwrite(scores[:, :, EXAMPLES], keys, calibrated)
    sizes = np.full(len(scores), supervised.joint.examples.sum())
    return LeftOutScores(keys.digests, keys.labels, scores, sizes)


def _overwrite(scores: NDArray[np.float32], keys: SampleKeys, calibrated: CalibrationSet) -> None:
    """Put in the [example, label] scores of those examples and labels that the set has."""
    examples = zip(calibrated.digests.tolist(), calibrated.labels.tolist(), strict=True)
    places = {example: place for place, example in enumerate(examples)}
    for row, example in enumerate(zip(keys.digests.tolist(), keys.labels.tolist(), strict=True)):
        if (place := places.get(example)) is not None:
            is_real = (negatives := calibrated.negatives[place]) >= 0
            scores[row, negatives[is_real]] = (
                scores[row, example[1]] + calibrated.scores[place, is_real]
            )


def stack(supervised: FittedModel, extras: Extras, facts: PoolFacts) -> FittedModel:
    """The stacked model, with its three weights fitted to `facts.left_out`."""
    assert supervised.weights is not None
    joint, left_out = supervised.joint, facts.left_out
    examples = real_examples(replace(supervised, pool=facts))
    trust = facts.trust if left_out is None else _trust(supervised, facts, left_out, examples)
    columns = {
        name: PooledText(**_counts(joint, name), extras=own, trust=tuple(trust[POOL:].tolist()))
        for name, own in extras.items()
    }
    # Where the pool counts, its shares of the labels take the place of the examples'.
    replaced = min(2 * trust[POOL] / max(trust[:KEYWORDS].sum(), 1e-9), 1)
    shift = -replaced * trust[EXAMPLES] * joint.log_prior()
    accuracy, cutoff_stats = None, supervised.cutoff_stats
    if left_out and len(left_out.labels):
        scores = left_out.combined(trust) + shift
        accuracy = _accuracy(scores, left_out.labels, examples) if examples.all() else None
        cutoff_stats = _cutoff_stats(supervised, scores, left_out.labels)
    kept = left_out if supervised.history else None
    return replace(
        supervised,
        joint=replace(joint, columns=joint.columns | columns),
        weights=rescaled(supervised.weights, joint, trust[EXAMPLES], shift),
        accuracy=accuracy,
        cutoff_stats=cutoff_stats,
        pool=replace(facts, left_out=kept, weights=supervised.weights, trust=trust),
    )


def updated(
    fitted: FittedModel, added: TrainingStats | None, removed: TrainingStats | None, limits: Limits
) -> FittedModel:
    """What `update` does for a model with a pool or keywords, whose scores stay as they are."""
    facts = fitted.pool
    assert facts is not None
    joint = fitted.joint
    pooled = {name: c for name, c in joint.columns.items() if isinstance(c, PooledText)}
    columns = joint.columns | {name: WeightedText(**_counts(joint, name)) for name in pooled}
    supervised = replace(
        fitted, joint=replace(joint, columns=columns), weights=facts.weights, pool=None
    )
    supervised = update(supervised, added, removed, limits)
    labels = supervised.joint.labels
    old = positions_in(joint.labels, labels)
    extras = {name: tuple(e.relabelled(old) for e in c.extras) for name, c in pooled.items()}
    if left_out := facts.left_out:
        left_out = left_out.relabelled(old)
        if added:
            newer = left_out_scores(
                supervised, supervised.stats, sampled_examples(added, labels), extras
            )
            left_out = newer.followed_by(left_out)
        left_out = _still_learned(left_out, supervised)
    facts = replace(facts, log_shares=take_labels(facts.log_shares, old), left_out=left_out)
    return stack(supervised, extras, facts)


def _counts(joint: JointModel, name: str) -> dict[str, Any]:
    return {field.name: getattr(joint.columns[name], field.name) for field in fields(WeightedText)}


def _still_learned(left_out: LeftOutScores, fitted: FittedModel) -> LeftOutScores:
    """Without forgotten examples, repeats, and any for which there is no room."""
    labels = [fitted.joint.labels[label] for label in left_out.labels]
    left_out = left_out.only(np.flatnonzero(fitted.example_index.has(left_out.digests, labels)))
    digests = left_out.digests
    keys = SampleKeys(digests, digests, left_out.labels, np.ones(len(digests)))
    return left_out.only(keys.winners(_MOST_SCORES / len(fitted.joint.labels)))


def _trust(
    supervised: FittedModel, facts: PoolFacts, left_out: LeftOutScores, examples: Floats
) -> Floats:
    pool_share = facts.texts / (facts.texts + _SMALL_POOL + examples.sum())
    # While some labels have no examples, whatever the others' examples say favours those.
    of_examples = (1 - (1 - _EXAMPLES_PRIOR) * pool_share) * np.mean(examples > 0) ** 2
    # Mail's weights and cutoffs are fitted with more care than these scores could repeat.
    is_mail = supervised.schema.preset.is_mail
    expected = [
        1 if is_mail else of_examples,
        _POOL_PRIOR * pool_share,
        _KEYWORDS_PRIOR * bool(facts.keywords),
    ]
    is_free = np.array([not is_mail, facts.texts > 0, bool(facts.keywords)])
    log_priors = np.zeros((len(examples), KEYWORDS + 1))
    log_priors[:, EXAMPLES], log_priors[:, POOL] = supervised.joint.log_prior(), facts.log_shares
    return left_out.fit_trust(np.array(expected, np.float64), is_free, log_priors, examples)


def _accuracy(scores: Floats, labels: Indices, examples: Floats) -> float:
    """Of left-out examples, reweighted to the model's number of each label. A tie is shared."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    guesses = is_best / is_best.sum(axis=1, keepdims=True)
    credit = guesses[np.arange(len(labels)), labels]
    return reweighted_accuracy(credit, guesses @ examples / examples.sum(), labels, examples)


def _cutoff_stats(supervised: FittedModel, scores: Floats, labels: Indices) -> CutoffStats | None:
    """For the combined scores. Mail's spam cutoff is never below that of its examples alone."""
    if not (supervised.cutoff_stats and (cutoffs := supervised.cutoffs)):
        return None
    odds = log_odds(scores.clip(-1e6), np.full(len(scores), cutoffs.spam))
    is_spam, floor = labels == cutoffs.spam, supervised.cutoff_stats.floor
    if not supervised.schema.preset.is_mail:
        return CutoffStats.of(odds[~is_spam], odds[is_spam], cutoffs.rate, floor)
    own, is_ham = supervised.cutoff_stats, ~is_spam & ~slipped_spam(odds, is_spam)
    if (found := CutoffStats.of(odds[is_ham], odds[is_spam], cutoffs.rate, floor)) is None:
        return own
    found = replace(own, start=found.start, tail=found.tail, ham=found.ham)
    return max(found, own, key=lambda stats: stats.spam_cutoff(cutoffs.rate))
