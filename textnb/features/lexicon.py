"""The names of n-grams, worked back from their keys and the vocabulary's single words."""

import numpy as np

from textnb.arrays import Floats, Indices, Keys, ranges
from textnb.bayes.features import kinds_of
from textnb.features.grams import HINT, ROLL, ROLLING
from textnb.features.words import word_keys

NEGATED = "(not) "  # begins the name of a feature whose first word follows a negation

_UNROLL = np.uint64(pow(int(ROLL), -1, 1 << 64))
_AT_ONCE = 1 << 15  # keys named together; each has a few dozen candidates


class Namer:
    """Names the n-grams of a vocabulary, which must hold their shorter parts as well."""

    def __init__(self, words: bytes, vocabulary: Keys, frequencies: Floats) -> None:
        """`vocabulary` is sorted, and `frequencies` settle the rare ambiguous key."""
        self._words = words.splitlines()
        self._keys = word_keys(words)
        order = self._keys.argsort()
        ordered = self._keys[order]
        is_used = vocabulary.searchsorted(ordered, "right") > vocabulary.searchsorted(ordered)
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
        """The vocabulary's n-grams of a kind that have these rolling hashes, and whose they are."""
        order = rolling.argsort()
        firsts = self._vocabulary.searchsorted(rolling[order])
        found = self._vocabulary.take(firsts, mode="clip") & ROLLING
        hits = (found == rolling[order]).nonzero()[0]
        stops = self._vocabulary.searchsorted(found[hits] | ~ROLLING, "right")
        places, owners = ranges(firsts[hits], stops - firsts[hits])
        is_of_kind = kinds_of(self._vocabulary[places]) == kind
        return places[is_of_kind], order[hits[owners[is_of_kind]]]
