"""Wilson's score interval for a proportion p of n trials:

(p + z²/2n ± z * sqrt(p * (1 - p) / n + z²/4n²)) / (1 + z²/n)
"""

from typing import TypeVar

from textnb.arrays import Floats

Share = TypeVar("Share", float, Floats)


def wilson_interval(share: Share, trials: int, z: float) -> tuple[Share, Share]:
    """The low and high ends. `z` is the normal quantile, such as 1.96 for 95%."""
    pull = z**2 / trials
    centre, margin = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
