"""Weighing a filter's own counts against the built-in knowledge (stacking; Wolpert 1992).

The own weights are fitted as in any model. A logistic regression over the left-out mail then gives

    log-odds of spam = [own log-odds, built-in wording, facts, 1] @ coefficients

with a ridge that pulls towards the built-in model alone while there is little to learn from. Both
steps are done again without the ham that turns out to look like spam.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from textnb.arrays import Flags, Floats
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.weighted import logistic
from textnb.bayes.weighted.calibration import CalibrationSet, flat_prior_weights
from textnb.bayes.weighted.fitting import fit_weights
from textnb.model.cutoffs import left_out_odds, spam_place
from textnb.model.methods import Fit
from textnb.model.spam.cutoffs import slipped_spam, suspected_spam
from textnb.model.spam.knowledge import MailKnowledge

_ROUNDS = 3
_BUILT_IN_ALONE = np.array([0.0, 1.0, 1.0, 0.0])
_PRIOR_SHARE = 0.8  # of each kind of evidence, since they overlap
_RIDGES = np.array([10.0, 20.0, 20.0, 1.0])
_FEW = 10  # with so many of the rarer label, `_own_share` is a half
# Own log-odds are scaled to put the median spam at most this far above the median ham. A wider gap
# shows that the labels came from different places, such as list posts and phishing, and would
# drown what the built-in model knows of the mail that lies between.
_WIDEST_GAP = 24.0
_HIGHEST_BIAS = 0.5
# Junk folders are emptied and inboxes are not, so their sizes say little of the mail that arrives.
_PRIOR_ODDS = (0.1, 1.0)


def stacked(
    joint: JointModel, sample: CalibrationSet, knowledge: MailKnowledge
) -> tuple[Fit, MailKnowledge]:
    """As `Method.calibrate`. `knowledge` has the evidence of every example in `sample`."""
    spam = cast(int, spam_place(joint))
    is_spam, knowledge = sample.labels == spam, knowledge.only(sample.digests)
    evidence = knowledge.evidence[knowledge.digests.searchsorted(sample.digests)]
    counts = joint.examples.sum() - joint.examples[spam], joint.examples[spam]
    # The first search needs no fit, which even a few wrong labels could distort.
    unfitted = left_out_odds(
        replace(sample, scores=sample.margins @ flat_prior_weights(joint)), spam
    )
    unfitted *= min(_largest_scale(unfitted, is_spam), 1) * _own_share(*counts)
    known_odds = evidence.sum(axis=1)
    is_suspect = suspected_spam(known_odds, is_spam)
    unfitted_odds = _PRIOR_SHARE * (unfitted + known_odds)
    is_slipped = slipped_spam(unfitted_odds, is_spam) | is_suspect
    for _ in range(_ROUNDS):
        # A model size of 0 gives an example no weight in the fit.
        sizes = sample.model_sizes * ~is_slipped
        weights, scored = fit_weights(joint, replace(sample, model_sizes=sizes))
        inputs = np.column_stack([left_out_odds(scored, spam), evidence, np.ones(len(evidence))])
        coefficients = _coefficients(inputs[~is_slipped], is_spam[~is_slipped], *counts)
        before, is_slipped = is_slipped, slipped_spam(inputs @ coefficients, is_spam) | is_suspect
        if (is_slipped == before).all():
            break
    scale, added = coefficients[0], inputs[:, 1:] @ coefficients[1:]
    signs = (sample.negatives == spam).astype(np.float64) - is_spam[:, None]
    scores = scale * np.nan_to_num(scored.scores, neginf=0) + added[:, None] * signs
    sample = replace(sample, scores=np.where(sample.negatives < 0, -np.inf, scores.round(2)))
    shift = coefficients[3] * (np.arange(len(joint.labels)) == spam)
    accuracy = sample.accuracy(joint.examples) if is_spam.any() else None
    result = Fit(joint, rescaled(weights, joint, scale, shift), sample, accuracy)
    return result, replace(knowledge, shares=coefficients[1:3])


def _coefficients(inputs: Floats, is_spam: Flags, n_ham: float, n_spam: float) -> Floats:
    """For [example, input]. No evidence gets a negative coefficient."""
    if is_spam.all() or not is_spam.any():
        return _BUILT_IN_ALONE
    largest, own_share = _largest_scale(inputs[:, 0], is_spam), _own_share(n_ham, n_spam)
    units = np.array([own_share * min(largest, 1), 1, 1, 1])
    built_in_share = 1 + own_share * (_PRIOR_SHARE - 1)
    prior = np.array([_PRIOR_SHARE, built_in_share, built_in_share, 0])
    sampled_odds = is_spam.sum() / (~is_spam).sum()
    offset = np.log(sampled_odds / np.clip(n_spam / n_ham, *_PRIOR_ODDS))
    signs = np.where(is_spam, -1.0, 1.0)[:, None]
    margins = (inputs * units * signs)[:, None]
    problem = logistic.Problem(
        margins.astype(np.float32), margins @ prior + signs * offset, np.ones(len(signs)), _RIDGES
    )
    fitted: Floats = (prior + logistic.fit(problem)[0]) * units
    return fitted.clip([0, 0, 0, -np.inf], [largest, np.inf, np.inf, _HIGHEST_BIAS]).round(4)


def _largest_scale(odds: Floats, is_spam: Flags) -> float:
    if is_spam.all() or not is_spam.any():
        return 0.0
    gap = float(np.median(odds[is_spam]) - np.median(odds[~is_spam]))
    return _WIDEST_GAP / max(gap, _WIDEST_GAP / 2)


def _own_share(n_ham: float, n_spam: float) -> float:
    """From 0 to 1: the factor on the own log-odds, which grows with the rarer label's examples."""
    return 1 / (1 + (_FEW / min(n_ham, n_spam)) ** 2)


def rescaled(weights: Weights, joint: JointModel, scale: float, shift: Floats) -> Weights:
    """Under which the scores, with the prior, are `scale` times what they were, plus `shift`."""
    log_prior = np.log(joint.examples)
    columns = {name: column.times(scale) for name, column in weights.columns.items()}
    return Weights(scale * (log_prior + weights.bias) + shift - log_prior, columns)
