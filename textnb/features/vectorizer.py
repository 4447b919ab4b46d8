"""Texts to sparse counts, a whole batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Keys
from textnb.bayes.occurrences import Occurrences
from textnb.features import grams, negation
from textnb.features.stemming import stemmed
from textnb.features.tokenizer import Tokens, tokenize

# Raise this whenever any text would get other keys; older models then need a migration.
FEATURE_VERSION = 1
MAX_NGRAMS = 8


@dataclass(frozen=True)
class Vectorizer:
    """The settings that decide a text's features. It learns nothing: keys are hashes."""

    ngrams: int = 1
    term_counts: bool = False
    stem: str | None = None
    stop_words: tuple[str, ...] = ()
    stranded: bool = False  # a row of the matrix for each kind of feature, for the weighted method
    cues: bool = False  # also fragments, and a text's edges and closing words, as further kinds

    @cached_property
    def kinds(self) -> int:
        return self.ngrams + self.cues * (len(grams.FRAGMENT_SIZES) + 1 + min(self.ngrams, 2))

    def tokens(self, texts: Sequence[str]) -> Tokens:
        tokens = tokenize(texts)
        if self.stop_words:
            tokens = tokens.only(np.isin(tokens.hashes, self._stops, invert=True).nonzero()[0])
        tokens = stemmed(tokens, self.stem) if self.stem else tokens
        return negation.marked(tokens) if self.cues else tokens

    def occurrences(self, tokens: Tokens) -> list[Keys]:
        """The features' keys, kind after kind and in reading order."""
        keys = grams.word_grams(tokens, self.ngrams)
        if self.cues and len(tokens.hashes):
            words = keys[:]
            keys += grams.fragments(tokens, len(keys))
            keys += [grams.edges(tokens, words, len(keys))]
            keys += grams.closings(tokens, words, len(keys))
        return keys

    def count(self, tokens: Tokens) -> Occurrences:
        texts, strands = len(tokens.bounds) - 1, self.kinds if self.stranded else 1
        keys = np.concatenate(self.occurrences(tokens))
        return Occurrences(keys, texts, strands, self.term_counts)

    def __call__(self, texts: Sequence[str]) -> Occurrences:
        return self.count(self.tokens(texts))

    @cached_property
    def _stops(self) -> Keys:
        return tokenize(self.stop_words).hashes
