"""Words to their stems, with NLTK's Snowball stemmers."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from textnb.errors import OptionError
from textnb.features.tokenizer import Tokens, hash_words


@cache
def stemmer(language: str) -> Callable[[bytes], bytes]:
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        known = ", ".join(SnowballStemmer.languages)
        raise OptionError(f"there is no stemmer for {language!r}; choose from {known}")

    @lru_cache(maxsize=1 << 18)
    def stem(word: bytes) -> bytes:
        # A stemmer each: the Arabic one keeps state from word to word, and threads share this.
        text: str = SnowballStemmer(language).stem(word.decode(errors="ignore"))
        return text.encode() or word

    return stem


def stemmed(tokens: Tokens, language: str) -> Tokens:
    """The same tokens in the same places, with their stems' hashes."""
    _, examples, which = np.unique(tokens.hashes, return_index=True, return_inverse=True)
    hashes = hash_words(list(map(stemmer(language), tokens.words(examples))))
    return Tokens(tokens.buffer, tokens.starts, tokens.ends, hashes[which], tokens.bounds)
