"""Texts to sparse counts, a whole batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Keys, run_lengths, run_starts
from textnb.bayes.compressed import Compressed
from textnb.bayes.features import CLEAR, CLEAR_BITS, KIND_BITS, MAX_RECORDS, Features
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

    @property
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

    def count(self, tokens: Tokens) -> Features:
        texts = len(tokens.bounds) - 1
        assert texts <= MAX_RECORDS
        # One sort brings together each feature's texts, and each text's repeats of a feature.
        entries = np.concatenate(self.occurrences(tokens))
        entries.sort()
        entries = entries[: entries.searchsorted(grams.NO_KEY)]
        distinct = run_starts(entries)
        if self.term_counts:
            values = run_lengths(distinct, len(entries)).astype(np.float64)
        else:
            values = np.ones(len(distinct))
        entries = entries.take(distinct)
        low_bits = entries.astype(np.int32)
        rows, strands = low_bits & (MAX_RECORDS - 1), self.kinds if self.stranded else 1
        if self.stranded:
            rows *= strands
            rows += (low_bits >> CLEAR_BITS) & ((1 << KIND_BITS) - 1)
        entries &= ~CLEAR
        columns = run_starts(entries)
        pointers = np.empty(len(columns) + 1, np.int32)
        pointers[:-1], pointers[-1] = columns, len(entries)
        matrix = Compressed(values, rows, pointers, (texts * strands, len(columns)))
        return Features(entries.take(columns), matrix, strands)

    def __call__(self, texts: Sequence[str]) -> Features:
        return self.count(self.tokens(texts))

    @cached_property
    def _stops(self) -> Keys:
        return tokenize(self.stop_words).hashes
