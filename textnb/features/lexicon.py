"""The words behind the keys, and the n-grams that can be worked back from them."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from textnb.arrays import Floats, Indices, Keys, ranges, run_starts
from textnb.bayes.features import kinds_of
from textnb.bayes.tally import Tally
from textnb.features import negation
from textnb.features.grams import HINT, IDENTITY, ROLL, ROLLING
from textnb.features.stemming import stemmer
from textnb.features.tokenizer import Tokens, hash_words

NEGATED = b"(not) "  # begins the name of a feature whose first word follows a negation

_UNROLL = np.uint64(pow(int(ROLL), -1, 1 << 64))
_CACHE_BITS = 20
_AT_ONCE = 1 << 15  # keys named together; each has a few dozen candidates


class WordCollector:
    """Gathers the distinct words of many batches. Threads may share one."""

    def __init__(self, stem: str | None = None) -> None:
        self.words: set[bytes] = set()
        self._stem = stem
        # A slot remembers its latest word, so most tokens are dismissed with no Python step.
        self._recent = np.zeros(1 << _CACHE_BITS, np.uint64)

    def add(self, tokens: Tokens) -> None:
        slots = (tokens.hashes >> np.uint64(64 - _CACHE_BITS)).view(np.int64)
        new = (self._recent.take(slots) != tokens.hashes).nonzero()[0]
        new = new[tokens.hashes[new].argsort()]
        new = new[run_starts(tokens.hashes[new])]
        words = tokens.words(new)
        self.words.update(map(stemmer(self._stem), words) if self._stem else words)
        self._recent[slots[new]] = tokens.hashes[new]


def word_keys(words: list[bytes]) -> Keys:
    """The words' keys, and then those that they have after a negation."""
    keys = hash_words(words) & IDENTITY
    return np.concatenate([keys, keys ^ negation.MARK])


def counted_words(words: list[bytes], tallies: Iterable[Tally]) -> list[bytes]:
    """Those of the words that any of the tallies holds."""
    keys = word_keys(words)
    order, is_counted = keys.argsort(), np.zeros(len(keys), np.bool_)
    for tally in tallies:
        is_counted[order[tally.find(keys[order])[1]]] = True
    return list(compress(words, is_counted[: len(words)] | is_counted[len(words) :]))


class Namer:
    """Names the n-grams of a vocabulary, which must hold their shorter parts as well."""

    def __init__(self, words: Iterable[bytes], vocabulary: Keys, frequencies: Floats) -> None:
        """`vocabulary` is sorted, and `frequencies` settle the rare ambiguous key."""
        self._words = sorted(words)
        self._keys = word_keys(self._words)
        in_use = np.isin(self._keys, vocabulary[kinds_of(vocabulary) == 0]).nonzero()[0]
        self._by_hint = in_use[np.argsort(self._keys[in_use] & HINT)]
        self._hints = (self._keys & HINT)[self._by_hint]
        self._vocabulary, self._frequencies = vocabulary, frequencies
        self._rolling = vocabulary & ROLLING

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
        return (NEGATED * (spelling[0] >= count) + words).decode(errors="ignore")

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
        prefixes, owners, lasts = (
            prefixes[spelled],
            owners[matches[spelled]],
            lasts[matches[spelled]],
        )
        # A chance match seldom ends in a pair that was ever seen, or is made of common parts.
        pairs = (self._keys[heads[:, -1]] & ROLLING) * ROLL + (self._keys[lasts] & ROLLING)
        is_real = np.isin(np.arange(len(pairs)), self._matches(pairs, 1)[1])
        last_words = self._vocabulary.searchsorted(self._keys[lasts])
        likelihood = self._frequencies[prefixes] * self._frequencies.take(last_words, mode="clip")
        order = np.lexsort((-likelihood, ~is_real, owners))
        best = order[np.unique(owners[order], return_index=True)[1]]
        return owners[best], np.column_stack([heads, lasts])[best]

    def _matches(self, rolling: Keys, kind: int) -> tuple[Indices, Indices]:
        """The vocabulary's n-grams of a kind that have these rolling hashes, and whose they are."""
        order = rolling.argsort()
        firsts = self._rolling.searchsorted(rolling[order])
        hits = (self._rolling.take(firsts, mode="clip") == rolling[order]).nonzero()[0]
        stops = self._rolling.searchsorted(rolling[order[hits]], "right")
        places, owners = ranges(firsts[hits], stops - firsts[hits])
        is_of_kind = kinds_of(self._vocabulary[places]) == kind
        return places[is_of_kind], order[hits[owners[is_of_kind]]]
