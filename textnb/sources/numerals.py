"""Numerals such as `-12.5` to floats, a whole table at a time and exactly as `float` reads them."""

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Bytes, Flags, Floats

Offsets = NDArray[np.int32]

_MINUS, _POINT, _ZERO = b"-.0"
_LONGEST = 22  # bytes after the sign; a float holds the powers of ten up to this one exactly
_POWERS = np.array([float(10**exponent) for exponent in range(_LONGEST + 1)])
_CACHED_CELLS = 1 << 16


def read_numerals(codes: Bytes, starts: Offsets, ends: Offsets) -> tuple[Floats, Flags]:
    """Each cell's value, NaN if it is anything else, and whether it is a numeral with no point."""
    values, is_whole = np.full(len(starts), np.nan), np.zeros(len(starts), np.bool_)
    for first in range(0, len(starts), _CACHED_CELLS):
        part = slice(first, first + _CACHED_CELLS)
        is_negative = codes.take(starts[part]) == _MINUS
        lengths = ends[part] - starts[part] - is_negative
        ends_in_digit = codes.take(ends[part] - 1) - np.uint8(_ZERO) < 10
        lengths *= ends_in_digit & (lengths <= _LONGEST)
        magnitudes, is_whole[part] = _unsigned(_aligned(codes, ends[part], lengths))
        values[part] = np.where(lengths > 0, magnitudes * (1 - 2 * is_negative), np.nan)
    return values, is_whole & ~np.isnan(values)


def _aligned(codes: Bytes, ends: Offsets, lengths: Offsets) -> Bytes:
    """[place, cell]: the cells' bytes, with zeros in front to make them equally long."""
    distances = np.arange(lengths.max(), 0, -1)
    places = np.empty((len(distances), len(ends)), np.uint8)
    for place, distance in zip(places, distances, strict=True):
        codes.take(ends - distance, out=place, mode="clip")
    is_inside = distances.astype(np.uint8)[:, None] <= lengths.astype(np.uint8)
    aligned: Bytes = (places - _ZERO) * is_inside + _ZERO
    return aligned


def _unsigned(places: Bytes) -> tuple[Floats, Flags]:
    count = places.shape[1]
    is_point = places == _POINT
    digits = (places - _ZERO) * ~is_point
    integers, (points, decimals) = np.zeros(count, np.uint64), np.zeros((2, count), np.uint8)
    significant, has_begun = np.zeros(count, np.uint8), np.zeros(count, np.bool_)
    for digit, at_point in zip(digits, is_point, strict=True):
        integers *= 10 - np.uint8(9) * at_point
        integers += digit
        decimals += points
        points += at_point
        has_begun |= digit > 0
        significant += has_begun
    # Twenty digits may overflow.
    is_numeral = (digits.max(axis=0, initial=0) < 10) & (points < 2) & (significant < 20)
    values = _quotients(integers * is_numeral, _POWERS.take(decimals, mode="clip"))
    values[~is_numeral] = np.nan
    return values, points == 0


def _quotients(integers: NDArray[np.uint64], powers: Floats) -> Floats:
    """Correctly rounded, or else NaN. One division of two exact floats always is."""
    quotients: Floats = integers.view(np.int64) / powers
    long = np.flatnonzero(integers >= 1 << 53)
    # A wider quotient rounds twice, which matters only if it is all but halfway between floats.
    wide = integers[long].astype(np.longdouble) / powers[long]
    margin = wide * (2 * np.finfo(np.longdouble).eps)
    low, high = (wide - margin).astype(np.float64), (wide + margin).astype(np.float64)
    quotients[long] = np.where(low == high, low, np.nan)
    return quotients
