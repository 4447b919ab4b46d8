"""A vocabulary's single words, kept as one `bytes` with a newline after each.

A set of a hundred thousand small objects would take longer to gather and sort than to count.
"""

from collections.abc import Iterable
from threading import Lock

import numpy as np

from textnb.arrays import Indices, Keys, as_lines, run_starts
from textnb.bayes.tally import Tally
from textnb.features import negation
from textnb.features.grams import IDENTITY
from textnb.features.stemming import stemmer
from textnb.features.tokenizer import MAX_TOKEN_BYTES, Tokens, hash_spans

_CACHE_BITS = 20
_PENDING_BYTES = 1 << 24  # of words that may be repeats, at least, before they are weeded


class WordCollector:
    """Gathers the distinct words of many batches. Threads may share one."""

    def __init__(self, stem: str | None = None) -> None:
        self._stem, self._lock = stem, Lock()
        self._lists = [b""]
        # A slot remembers its latest word, which dismisses most tokens at once.
        self._recent = np.zeros(1 << _CACHE_BITS, np.uint64)

    @property
    def words(self) -> bytes:
        return distinct_words(self._lists)

    def add(self, tokens: Tokens) -> None:
        slots = (tokens.hashes >> np.uint64(64 - _CACHE_BITS)).view(np.int64)
        new = (self._recent.take(slots) != tokens.hashes).nonzero()[0]
        new = new[_one_of_each(tokens.hashes[new])]
        starts = tokens.starts[new]
        words = _lines(
            tokens.buffer, starts, np.minimum(tokens.ends[new] - starts, MAX_TOKEN_BYTES)
        )
        if self._stem:
            words = b"".join(
                [stem + b"\n" for stem in map(stemmer(self._stem), words.splitlines())]
            )
        with self._lock:
            self._lists.append(words)
            if sum(map(len, self._lists)) > 2 * len(self._lists[0]) + _PENDING_BYTES:
                self._lists = [self.words]
        self._recent[slots[new]] = tokens.hashes[new]


def distinct_words(lists: Iterable[bytes]) -> bytes:
    """Each word once, in the order of their hashes."""
    words = b"".join(lists)
    starts, lengths, hashes = _hashed(words)
    chosen = _one_of_each(hashes)
    return _lines(words, starts[chosen], lengths[chosen])


def word_keys(words: bytes) -> Keys:
    """The words' keys, and then those that they have after a negation."""
    return _keys(_hashed(words)[2])


def counted_words(words: bytes, tallies: Iterable[Tally]) -> bytes:
    """Those of the words that any of the tallies holds."""
    starts, lengths, hashes = _hashed(words)
    keys = _keys(hashes)
    order, is_counted = keys.argsort(), np.zeros(len(starts), np.bool_)
    for tally in tallies:
        is_counted[order[tally.find(keys[order])[1]] % max(len(starts), 1)] = True
    return _lines(words, starts[is_counted], lengths[is_counted])


def _hashed(words: bytes) -> tuple[Indices, Indices, Keys]:
    ends = (np.frombuffer(words, np.uint8) == ord("\n")).nonzero()[0]
    lengths = np.diff(ends, prepend=-1) - 1
    return ends - lengths, lengths, hash_spans(words + bytes(8), ends - lengths, lengths)


def _keys(hashes: Keys) -> Keys:
    keys = hashes & IDENTITY
    return np.concatenate([keys, keys ^ negation.MARK])


def _one_of_each(hashes: Keys) -> Indices:
    order = hashes.argsort()
    return order[run_starts(hashes[order])]


def _lines(buffer: bytes, starts: Indices, lengths: Indices) -> bytes:
    return as_lines(buffer, starts, lengths).tobytes()
