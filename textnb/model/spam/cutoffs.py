"""A personal filter's cutoffs, which withstand wrong labels and good mail of a new kind.

They start from the tail of the left-out ham, as in `textnb.model.cutoffs`. The scores are
calibrated log-odds, which allows three corrections: ham that looks like spam is set aside, the tail
is no longer than calibration permits, and the spam cutoff has a least value.
"""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from textnb.arrays import Flags, Floats
from textnb.bayes.joint import JointModel
from textnb.bayes.weighted.calibration import CalibrationSet
from textnb.model.cutoffs import CutoffStats, left_out_odds, spam_place
from textnb.model.spam.knowledge import KNOWN_SENDER_ODDS

LEAST_SPAM = 10  # with fewer, a filter is the built-in model in all but its senders
_LOWEST_CUTOFF, _HIGHEST_LEAST = 4.2, 9.0  # the first is about the built-in model's own
_ENOUGH_HAM, _MOST_RISE = 200, 2.0  # with less ham, the lowest cutoff rises
_BUILT_IN_HAM = 300  # about as much stands behind the built-in cutoff
_SURELY_SPAM, _LEAST_SLIPPED = 6.0, 3.0  # log-odds
_MOST_SUSPECTS = 0.1  # of the ham; more show that the built-in model misjudges this mailbox
_HAM_CALLED_UNSURE = 0.04
# The share of spam to leave under the cutoff, where the ham's tail alone would put that at each of
# these scores. Ham that is far from all spam says little of the receipts and offers yet to come.
_TAIL_CUTOFFS, _SPAM_GIVEN_UP = (1.0, 4.0), (0.11, 0.03)


def filter_cutoffs(joint: JointModel, sample: CalibrationSet, rate: float) -> CutoffStats | None:
    spam_label = cast(int, spam_place(joint))
    odds, is_spam = left_out_odds(sample, spam_label), sample.labels == spam_label
    is_slipped = slipped_spam(odds, is_spam)
    ham, spam = odds[~is_spam & ~is_slipped], odds[is_spam]
    if (stats := CutoffStats.of(ham, spam if len(spam) else np.zeros(1), rate)) is None:
        return None
    # Among scores of x, there is e**x times as much spam as ham, so the ham's scale is at most 1.
    stats = replace(stats, scale=min(stats.scale, round(1 + 25 / len(ham), 3)))
    least = _LOWEST_CUTOFF
    if len(spam) >= LEAST_SPAM:
        given_up = np.interp(stats.spam_cutoff(0.001), _TAIL_CUTOFFS, _SPAM_GIVEN_UP)
        # Imputed rows can't show how high ham may score.
        n_measured = max((sample.is_measured & ~is_spam).sum(), 1)
        least += np.clip(math.log(_ENOUGH_HAM / n_measured), 0, _MOST_RISE)
        least = max(least, min(np.quantile(spam, given_up), _HIGHEST_LEAST))
    elif len(ham) < _BUILT_IN_HAM:
        least, stats = max(least, ham.max() + 0.5), replace(stats, scale=0.0)
    usual_ham = min(np.quantile(ham, 1 - _HAM_CALLED_UNSURE), KNOWN_SENDER_ODDS - 0.1)
    in_sample = (~is_spam).sum() / (joint.examples.sum() - joint.examples[spam_label])
    return replace(
        stats,
        ham_cutoff=round(float(max(stats.ham_cutoff, usual_ham)), 3),
        least=round(float(least), 3),
        slipped=round((is_slipped & sample.is_measured).sum() / in_sample),
    )


def slipped_spam(odds: Floats, is_spam: Flags) -> Flags:
    """Which examples labelled ham are likelier to be spam, given their left-out log-odds.

    Good mail hardly ever outscores a quarter of the spam. So the ham above that score, over the
    spam above it, gives the odds that a spam has the wrong label.
    """
    ham, spam, bar = odds[~is_spam], odds[is_spam], _SURELY_SPAM
    if len(spam) >= LEAST_SPAM:
        bar = max(float(np.quantile(spam, 0.25)), _LOWEST_CUTOFF)
        if (ham > bar).any():
            wrong_label = (ham > bar).sum() / max((spam > bar).sum(), 1)
            bar = min(max(-math.log(wrong_label), _LEAST_SLIPPED), bar)
    return ~is_spam & (odds > bar)


def suspected_spam(built_in_odds: Floats, is_spam: Flags) -> Flags:
    """Which examples labelled ham the built-in model alone takes for spam.

    Spam of a kind that only ever reached the inbox looks like ham to a filter's own counts, so
    `slipped_spam` misses it. Fitted as ham, it would teach the filter to ignore the built-in model.
    """
    is_suspect = ~is_spam & (built_in_odds > _LEAST_SLIPPED)
    is_suspect &= is_suspect.sum() <= _MOST_SUSPECTS * (~is_spam).sum()
    return is_suspect
