"""Accuracy, estimated from random texts whose labels were guessed before they were answered.

This is prequential evaluation. Texts that were chosen for being hard, or found by searching, would
bias it, so they don't count.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from textnb.bayes.intervals import wilson_interval

FIRST_ESTIMATE = 5  # checks
_LEAST_WINDOW = 10
_Z = 1.645  # for a 90% interval


class Estimate(NamedTuple):
    answers: int  # how many there were by then
    checks: int  # how many it rests on
    accuracy: float
    low: float
    high: float


def curve(checks: Sequence[tuple[int, bool]]) -> list[Estimate]:
    """An estimate after each check, given its place among the answers and whether it was right.

    Each uses the later half of the checks so far, since the model has improved since the others.
    """
    right_before = [0, *accumulate(int(is_right) for _, is_right in checks)]
    estimates = []
    for end in range(FIRST_ESTIMATE, len(checks) + 1):
        size = min(end, max(end // 2, _LEAST_WINDOW))
        share = (right_before[end] - right_before[end - size]) / size
        interval = wilson_interval(share, size, _Z)
        estimates.append(Estimate(checks[end - 1][0], size, share, *interval))
    return estimates
