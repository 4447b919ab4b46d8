"""A vocabulary's words as text, and the names of its n-grams.

A list of words is one `bytes`, a word to a line: a Python set of them would take longer to build
than the counting does. Long lists are worked on in pieces, as indexing takes 8 bytes for each one.
"""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from threading import Lock

import numpy as np

from textnb.arrays import Floats, Indices, Keys, as_lines, ranges, run_starts, search_keys
from textnb.bayes.count_table import CountTable
from textnb.bayes.sparse import kinds_of
from textnb.text.ngrams import HINT, IDENTITY, ROLL, ROLLING
from textnb.text.tokenize import MAX_TOKEN_BYTES, Tokens, hash_spans
from textnb.text.vectorizer import NEGATION_MARK, stemmer

_CACHE_BITS = 20
_PENDING_BYTES = 1 << 24  # of collected words, at least, before repeats are removed
_PIECE_BYTES, _PIECE_WORDS = 1 << 20, 1 << 15

NEGATED = "(not) "  # begins the name of a feature whose first word follows a negation

_UNROLL = np.uint64(pow(int(ROLL), -1, 1 << 64))
_AT_ONCE = 1 << 15  # keys named together; each has a few dozen candidates


class WordCollector:
    """Gathers the distinct words of many batches. Threads may share one."""

    def __init__(self, stem: str | None = None) -> None:
        self._stem, self._lock = stem, Lock()
        self._lists = [b""]
        # A direct-mapped cache of hashes, so that most tokens are skipped as already seen.
        self._recent = np.zeros(1 << _CACHE_BITS, np.uint64)

    @property
    def words(self) -> bytes:
        with self._lock:
            self._remove_repeats()
            return self._lists[0]

    def add(self, tokens: Tokens) -> None:
        slots = (tokens.hashes >> np.uint64(64 - _CACHE_BITS)).view(np.int64)
        new = (self._recent.take(slots) != tokens.hashes).nonzero()[0]
        new = new[_unique_indices(tokens.hashes[new])]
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
            self._recent[slots[new]] = tokens.hashes[new]
            if sum(map(len, self._lists)) > 2 * len(self._lists[0]) + _PENDING_BYTES:
                self._remove_repeats()

    def keep_counted(self, count_tables: Sequence[CountTable]) -> None:
        """Forget the words that none of the count tables holds, until they are added again."""
        with self._lock:
            self._lists = [counted_words(words, count_tables) for words in self._lists]
            self._remove_repeats()
            self._recent.fill(0)

    def _remove_repeats(self) -> None:
        self._lists = [b"".join(self._lists)]  # first, so that there are never three copies
        self._lists = [distinct_words(self._lists)]


def distinct_words(lists: Iterable[bytes]) -> bytes:
    """Each word once, in the order of their hashes."""
    words, distinct = b"".join(lists), BytesIO()
    chosen, bounds = _unique_indices(_hashes(words)), _bounds(words)
    for first in range(0, len(chosen), _PIECE_WORDS):
        distinct.write(_chosen_lines(words, bounds, chosen[first : first + _PIECE_WORDS]))
    return distinct.getvalue()


def word_keys(words: bytes) -> Keys:
    """The words' keys, and then those that they have after a negation."""
    return _keys(_hashes(words))


def counted_words(words: bytes, count_tables: Sequence[CountTable]) -> bytes:
    """Those of the words that any of the count tables holds."""
    counted = BytesIO()
    for piece in _pieces(words):
        keys = word_keys(piece)
        order, is_counted = keys.argsort(), np.zeros(len(keys) // 2, np.bool_)
        for count_table in count_tables:
            is_counted[order[count_table.find(keys[order])[1]] % len(is_counted)] = True
        counted.write(_chosen_lines(piece, _bounds(piece), is_counted.nonzero()[0]))
    return counted.getvalue()


def _pieces(words: bytes) -> Iterator[bytes]:
    """Shorter lists, none of them empty, that make up this one."""
    start = 0
    while start < len(words):
        stop = words.find(b"\n", start + _PIECE_BYTES) + 1 or len(words)
        yield words[start:stop]
        start = stop


def _bounds(words: bytes) -> Indices:
    """Where each word starts, and then the end of the list."""
    is_start = np.ones(len(words) + 1, np.bool_)
    np.equal(np.frombuffer(words, np.uint8), ord("\n"), out=is_start[1:])
    return is_start.nonzero()[0]


def _hashes(words: bytes) -> Keys:
    hashes = [np.empty(0, np.uint64)]
    for piece in _pieces(words):
        bounds = _bounds(piece)
        hashes.append(hash_spans(piece + bytes(8), bounds[:-1], np.diff(bounds) - 1))
    return np.concatenate(hashes)


def _chosen_lines(words: bytes, bounds: Indices, chosen: Indices) -> bytes:
    starts = bounds[chosen]
    return _lines(words, starts, bounds[chosen + 1] - starts - 1)


def _keys(hashes: Keys) -> Keys:
    keys = hashes & IDENTITY
    return np.concatenate([keys, keys ^ NEGATION_MARK])


def _unique_indices(hashes: Keys) -> Indices:
    order = hashes.argsort()
    hashes = hashes[order]
    return order[run_starts(hashes)]


def _lines(buffer: bytes, starts: Indices, lengths: Indices) -> bytes:
    return as_lines(buffer, starts, lengths).tobytes()


class Namer:
    """Recovers n-grams' text from their keys, by undoing the rolling hash a word at a time.

    The vocabulary must hold each n-gram's prefixes as well.
    """

    def __init__(self, words: bytes, vocabulary: Keys, frequencies: Floats) -> None:
        """`vocabulary` is sorted, and `frequencies` settle the rare ambiguous key."""
        self._words = words.splitlines()
        self._keys = word_keys(words)
        order = self._keys.argsort()
        _, is_used = search_keys(vocabulary, self._keys[order])
        in_use = np.sort(order[is_used])
        self._by_hint = in_use[np.argsort(self._keys[in_use] & HINT)]
        self._hints = (self._keys & HINT)[self._by_hint]
        self._vocabulary, self._frequencies = vocabulary, frequencies

    def names(self, keys: Keys) -> list[str]:
        """Each n-gram's tokens, with spaces between; "" if its parts are gone."""
        names, kinds = [""] * len(keys), kinds_of(keys)
        for kind in np.unique(kinds).tolist():
            places = (kinds == kind).nonzero()[0]
            for chosen in np.split(places, range(_AT_ONCE, len(places), _AT_ONCE)):
                owners, spellings = self._spell(keys[chosen], kind)
                for place, words in zip(chosen[owners].tolist(), spellings.tolist(), strict=True):
                    names[place] = self._written(words)
        return names

    def _written(self, spelling: list[int]) -> str:
        count = len(self._words)
        words = b" ".join([self._words[word % count] for word in spelling])
        return NEGATED * (spelling[0] >= count) + words.decode(errors="ignore")

    def _spell(self, keys: Keys, kind: int) -> tuple[Indices, Indices]:
        """Which of the keys could be spelled, and their [key, position] words."""
        firsts = self._hints.searchsorted(keys & HINT)
        slots, owners = ranges(firsts, self._hints.searchsorted(keys & HINT, "right") - firsts)
        lasts = self._by_hint[slots]
        before = ((keys[owners] & ROLLING) - (self._keys[lasts] & ROLLING)) * _UNROLL
        if not kind:
            return owners[before == 0], lasts[before == 0, None]
        prefixes, matches = self._matches(before, kind - 1)
        spelled, heads = self._spell(self._vocabulary[prefixes], kind - 1)
        prefixes, matches = prefixes[spelled], matches[spelled]
        owners, lasts = owners[matches], lasts[matches]
        # A chance match seldom ends in a pair that was ever seen, or is made of common parts.
        pairs = (self._keys[heads[:, -1]] & ROLLING) * ROLL + (self._keys[lasts] & ROLLING)
        is_real = np.isin(np.arange(len(pairs)), self._matches(pairs, 1)[1])
        last_words = self._vocabulary.searchsorted(self._keys[lasts])
        likelihood = self._frequencies[prefixes] * self._frequencies.take(last_words, mode="clip")
        order = np.lexsort((-likelihood, ~is_real, owners))
        best = order[np.unique(owners[order], return_index=True)[1]]
        return owners[best], np.column_stack([heads, lasts])[best]

    def _matches(self, rolling: Keys, kind: int) -> tuple[Indices, Indices]:
        """The positions of the n-grams of a kind with these rolling hashes, and which each has."""
        order = rolling.argsort()
        firsts = self._vocabulary.searchsorted(rolling[order])
        found = self._vocabulary.take(firsts, mode="clip") & ROLLING
        hits = (found == rolling[order]).nonzero()[0]
        stops = self._vocabulary.searchsorted(found[hits] | ~ROLLING, "right")
        places, owners = ranges(firsts[hits], stops - firsts[hits])
        is_of_kind = kinds_of(self._vocabulary[places]) == kind
        return places[is_of_kind], order[hits[owners[is_of_kind]]]
