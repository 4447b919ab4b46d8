"""Tokens gathered into the words and phrases that a person reads, for explanations."""

from collections.abc import Iterator

import numpy as np

from textnb.arrays import Flags, Floats, Indices, sums_at
from textnb.text.tokenize import Tokens, hash_spans, mix
from textnb.text.vectorizer import TextVectorizer

_PHRASE_BYTES = 120  # a longer one's name is cut short
_IS_PUNCTUATION = np.isin(np.arange(256), list(b".,;:'\"()[]-"))  # shown with the word before


def word_of(tokens: Tokens) -> Indices:
    """The token that shows each token's evidence: itself, or for a mark such as a comma, the word
    before it. Most of a comma's evidence comes from the pairs and fragments that it ends."""
    content, places = np.frombuffer(tokens.buffer, np.uint8), np.arange(len(tokens.starts))
    first, last = content[tokens.starts], content[tokens.ends - 1]
    places[_IS_PUNCTUATION[first] & (first == last)] = 0  # an emoticon's ends differ
    openers = tokens.bounds[:-1][np.diff(tokens.bounds) > 0]
    places[openers] = openers
    return np.maximum.accumulate(places)


def phrase_sums(
    vectorizer: TextVectorizer, tokens: Tokens, by_token: Floats
) -> Iterator[tuple[int, str, float]]:
    """Sum the tokens' values over each distinct word or phrase of each text.

    Gives the text's number, the phrase and its sum, for sums that aren't 0, the largest first.
    """
    if not len(by_token):
        return
    is_first = ~_continues_phrase(vectorizer, tokens, by_token)
    firsts, phrases = np.flatnonzero(is_first), is_first.cumsum() - 1
    texts = tokens.bounds.searchsorted(firsts, "right") - 1
    places = (np.arange(len(phrases)) - firsts[phrases]).astype(np.uint64)
    keys = np.add.reduceat(mix(tokens.hashes + places), firsts) + texts.astype(np.uint64)
    _, examples, which = np.unique(keys, return_index=True, return_inverse=True)
    sums = sums_at(which[phrases], by_token, len(examples))
    order = np.lexsort((examples, -np.abs(sums)))[: np.count_nonzero(sums)]
    examples, lasts = examples[order], np.append(firsts[1:], len(phrases)) - 1
    starts = tokens.starts[firsts[examples]]
    ends = np.minimum(tokens.ends[lasts[examples]], starts + _PHRASE_BYTES)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    names = (b" ".join(tokens.buffer[a:b].split()).decode(errors="ignore") for a, b in spans)
    yield from zip(texts[examples].tolist(), names, sums[order].tolist(), strict=True)


def _continues_phrase(vectorizer: TextVectorizer, tokens: Tokens, by_token: Floats) -> Flags:
    """Which tokens make one phrase with the token before.

    They are the words that a negation governs, and, in scripts without spaces, letters that lean
    the same way as their neighbour.
    """
    is_wide = np.frombuffer(tokens.buffer, np.uint8)[tokens.starts] >= 0xE0  # from U+0800
    continues: Flags = np.append(False, tokens.starts[1:] == tokens.ends[:-1])
    continues[1:] &= is_wide[1:] & is_wide[:-1] & (np.diff(np.sign(by_token)) == 0)
    if vectorizer.extra_features:
        unmarked = hash_spans(tokens.buffer, tokens.starts, tokens.ends - tokens.starts)
        continues |= unmarked != tokens.hashes
    return continues
