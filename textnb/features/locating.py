"""Where in a text each of its features lies, for explanations."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Indices, Keys
from textnb.features import grams
from textnb.features.folding import fold_character, strip_markup
from textnb.features.lexicon import NEGATED
from textnb.features.tokenizer import Tokens, hash_words
from textnb.features.vectorizer import Vectorizer

_KINDS = ("words", "fragment", "opening", "closing")
_WORDS, _FRAGMENT, _OPENING, _CLOSING = range(4)


@dataclass(frozen=True)
class Located:
    """Every occurrence of a feature in one text."""

    vectorizer: Vectorizer
    text: str
    tokens: Tokens
    opening: str  # the characters that fragments are cut from
    keys: Keys
    kinds: Indices
    starts: Indices  # in tokens, or for fragments in characters of the opening
    stops: Indices

    def describe(self, occurrence: int) -> tuple[str, str]:
        """Its kind and its name."""
        kind, start, stop = self.kinds[occurrence], self.starts[occurrence], self.stops[occurrence]
        if kind == _FRAGMENT:
            return _KINDS[kind], self.opening[start:stop]
        words, is_negated = self._words
        name = NEGATED * is_negated[start] + b" ".join(words[start:stop])
        return _KINDS[kind], name.decode(errors="ignore")

    @cached_property
    def _words(self) -> tuple[list[bytes], list[bool]]:
        """Each token, and whether it follows a negation."""
        words = self.tokens.words(np.arange(len(self.tokens.hashes)))
        return words, ((hash_words(words) != self.tokens.hashes) & self.vectorizer.cues).tolist()

    def token_ranges(self) -> tuple[Indices, Indices]:
        """The first token that each occurrence touches, and the one after its last."""
        ink = np.array(
            [len(character.strip(" \x7f").encode()) for character in self.opening], np.intp
        )
        ink_before = np.append(0, ink.cumsum())
        token_ends = (self.tokens.ends - self.tokens.starts).cumsum()
        firsts, stops, is_fragment = self.starts.copy(), self.stops.copy(), self.kinds == _FRAGMENT
        firsts[is_fragment] = token_ends.searchsorted(ink_before[firsts[is_fragment]], "right")
        stops[is_fragment] = token_ends.searchsorted(ink_before[stops[is_fragment]]) + 1
        return firsts, np.maximum(stops, firsts + 1)  # a fragment of blanks goes to the next token

    def shown(self) -> tuple[str, list[tuple[int, int]]]:
        """The text as a reader sees it, without markup, and each token's span in that."""
        shown = unicodedata.normalize("NFC", strip_markup(self.text))
        folded = {c: unicodedata.normalize("NFC", fold_character(c)).encode() for c in set(shown)}
        ends: Indices = 1 + np.array([len(folded[c]) for c in shown], np.intp).cumsum()
        starts = ends.searchsorted(self.tokens.starts, "right")
        stops = ends.searchsorted(self.tokens.ends) + 1
        # One character may fold to several tokens; the first of them takes it.
        starts[1:] = np.maximum(starts[1:], stops[:-1])
        return shown, list(zip(starts.tolist(), stops.tolist(), strict=True))


def locate(vectorizer: Vectorizer, text: str) -> Located:
    tokens = vectorizer.tokens([text])
    count, opening = len(tokens.hashes), ""
    sizes = range(1, vectorizer.ngrams + 1)
    # Kind, size, first start and last stop, in the order of `Vectorizer.occurrences`.
    runs = [(_WORDS, size, 0, count) for size in sizes]
    if vectorizer.cues and count:
        opening = "".join(map(chr, grams.openings(tokens)[0].tolist()))
        fragment_sizes = grams.FRAGMENT_SIZES[count > grams.SHORT_TOKENS :]
        runs += [(_FRAGMENT, size, 0, len(opening)) for size in fragment_sizes]
        for size in sizes[: min(count, 2)]:
            runs += [(_OPENING, size, 0, size), (_CLOSING, size, count - size, count)]
        if count > grams.CLOSING_TOKENS:
            runs += [(_CLOSING, size, count - grams.CLOSING_TOKENS, count) for size in sizes[:2]]
    starts = [np.arange(first, last - size + 1) for _, size, first, last in runs]
    kinds, lengths = np.array(runs).T[:2].repeat([len(run) for run in starts], axis=1)
    keys, firsts = np.concatenate(vectorizer.occurrences(tokens)), np.concatenate(starts)
    return Located(vectorizer, text, tokens, opening, keys, kinds, firsts, firsts + lengths)
