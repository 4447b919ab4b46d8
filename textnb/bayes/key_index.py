"""A hash table from keys to numbers, read and filled a whole array at a time.

A slot holds one key. Keys that lose their slot to another go to a smaller table behind this one,
and the slot is flagged, so a search for an absent key nearly always ends at its first read.
"""

import numpy as np

from textnb.arrays import Indices, Keys
from textnb.bayes.features import CLEAR_BITS

# A slot is the part of a key that its position doesn't tell, then a number, then the flag.
_FLAG = np.uint64(1)
_EMPTY = ~_FLAG  # its number is beyond all others
_STIR = np.uint64(0xD6E8FEB86659FD93)  # odd, so different keys stay different


class KeyIndex:
    """Fill it with `add`, then `close` it, and only then `find`."""

    def __init__(self, keys: int, numbers: int, is_first: bool = True) -> None:
        """Room for so many keys, whose numbers are below `numbers`."""
        slots = keys * (1.5 if is_first else 4)
        self._bits = max(int(slots).bit_length(), numbers.bit_length() + 2 - CLEAR_BITS, 10)
        self._slots = np.full(1 << self._bits, _EMPTY)
        self._numbers, self._is_first = numbers, is_first
        self._losers: list[tuple[Keys, Indices]] = []
        self._behind: KeyIndex | None = None

    def add(self, keys: Keys, numbers: Indices) -> None:
        """Distinct keys. Those that come last, in the earliest call, are the quickest to find."""
        keys, places, entries = self._hashed(keys)
        entries |= numbers.view(np.uint64) << _FLAG
        held = self._slots.take(places)
        self._slots[places] = np.where(held == _EMPTY, entries, held)
        lost = (self._slots.take(places) != entries).nonzero()[0]
        self._slots[places.take(lost)] |= _FLAG
        self._losers.append((keys.take(lost), numbers.take(lost)))

    def close(self) -> None:
        losers, self._losers = self._losers, []
        if count := sum(len(keys) for keys, _ in losers):
            self._behind = KeyIndex(count, self._numbers, is_first=False)
            self._behind.add(*map(np.concatenate, zip(*losers, strict=True)))
            self._behind.close()

    def find(self, keys: Keys, absent: int) -> Indices:
        """Each key's number, or `absent`, which is above them all and at most `numbers`."""
        keys, places, rests = self._hashed(keys)
        # Where the slot holds the key, all but its number and flag cancel.
        rests ^= self._slots.take(places, mode="wrap")
        numbers: Indices = np.minimum(rests >> _FLAG, absent).view(np.int64)
        if self._behind:
            missed = (numbers == absent).nonzero()[0]
            further = missed.compress((rests.take(missed) & _FLAG) != 0)
            if len(further):
                numbers[further] = self._behind.find(keys.take(further), absent)
        return numbers

    def _hashed(self, keys: Keys) -> tuple[Keys, Indices, Keys]:
        """The keys as this table has them, their slots' positions, and what is left of them."""
        # Keys are hashes already. The first table keeps their order, so it is filled in order.
        keys = keys if self._is_first else keys * _STIR
        places = (keys >> np.uint64(64 - self._bits)).view(np.int64)
        return keys, places, keys << np.uint64(self._bits)
