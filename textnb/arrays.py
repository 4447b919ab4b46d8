"""Array types and the few index tricks that several modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Keys = NDArray[np.uint64]


def sums_at(places: NDArray[np.integer[Any]], values: NDArray[Any] | None, size: int = 0) -> Floats:
    """The sum of the values (ones if None) at each place, for at least `size` places."""
    return np.bincount(places, values, size).astype(np.float64, copy=False)


def run_starts(ordered: Keys) -> Indices:
    """Where each run of equal values begins."""
    is_start = np.empty(len(ordered), np.bool_)
    is_start[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def run_lengths(starts: Indices, total: int) -> Indices:
    """The lengths of back-to-back runs that begin at `starts` and end at `total`."""
    lengths = np.empty(len(starts), np.intp)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = total - starts[-1:]
    return lengths


def run_numbers(starts: NDArray[np.integer[Any]], total: int) -> Indices:
    """The number of the run at each position, for runs as above, of which some may be empty.

    With short runs, this is several times as fast as `repeat`.
    """
    numbers = np.bincount(starts[1:], minlength=total + 1)[:total]
    return numbers.cumsum()  # in place, it would hold the interpreter lock


def ranges(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """Every position in the given ranges, and the number of the range that each belongs to."""
    ends = lengths.cumsum()
    firsts = ends - lengths
    owners = run_numbers(firsts, ends[-1] if len(ends) else 0)
    positions = (starts - firsts).take(owners)
    positions += np.arange(len(owners))
    return positions, owners
