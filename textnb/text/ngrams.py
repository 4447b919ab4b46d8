"""Keys for runs of tokens and of characters. Saved models depend on every bit of them.

An n-gram's key has 34 bits of a rolling hash over its tokens, then 12 bits of its last token's
hash alone. The rolling step can be undone, and the 12 bits narrow the last token to a few
candidates, which is how `vocabulary` names n-grams without storing their text.

Every function here gives keys with the number of their text in the clear bits.
"""

from functools import cache

import numpy as np

from textnb.arrays import Flags, Indices, Keys
from textnb.bayes.sparse import CLEAR_BITS, KIND_BITS, NO_KEY
from textnb.text.normalize import CodePoints, code_points
from textnb.text.tokenize import Tokens

ROLLING = np.uint64((1 << 64) - (1 << 30))
IDENTITY = np.uint64((1 << 64) - (1 << (CLEAR_BITS + KIND_BITS)))
HINT = IDENTITY & ~ROLLING
ROLL = np.uint64(0x9FB21C651E98DF23)  # odd, so that it can be undone

FRAGMENT_SIZES = (3, 5)
SHORT_TOKENS = 64  # a text of up to this many is its own opening
OPENING_TOKENS = 32
CLOSING_TOKENS = 32
_OPENING_BYTES = 2048
_NOT_A_PAIR = ~np.uint64(1 << CLEAR_BITS)
_SPACE, _DIVIDER = code_points(" X")
_CLOSING_PLACES = np.arange(-CLOSING_TOKENS, 0)


@cache
def kind_bits(kind: int) -> np.uint64:
    return np.uint64(kind << CLEAR_BITS)


def word_grams(tokens: Tokens, longest: int) -> list[Keys]:
    """For each n, the keys of the n-grams that start at each token. Their kind is n - 1."""
    texts = _text_numbers(tokens.bounds)
    heads = tokens.hashes & ROLLING
    tails = (tokens.hashes & HINT) | texts
    grams, rolling = [heads | tails], heads
    for kind in range(1, longest):
        rolling = rolling[:-1] * ROLL
        rolling += heads[kind:]
        grams.append(_with_kind(rolling | tails[kind:], kind, tokens.bounds, kind + 1))
    return grams


def openings(tokens: Tokens) -> tuple[CodePoints, Indices]:
    """The characters of each text's first tokens, with single spaces round them, and the bounds."""
    firsts = tokens.bounds[:-1]
    lasts = np.where(_is_short(tokens), tokens.bounds[1:], firsts + OPENING_TOKENS) - 1
    starts = tokens.starts.take(firsts, mode="clip")
    ends = np.minimum(tokens.ends.take(lasts, mode="clip"), starts + _OPENING_BYTES)
    spans = zip(starts.tolist(), (ends * (lasts >= firsts)).tolist(), strict=True)
    # The buffer is lower-cased, so a capital can divide the texts.
    joined = b" X ".join([b"", *(tokens.buffer[start:end] for start, end in spans), b""])
    characters = np.maximum(code_points(joined.decode(errors="ignore")), _SPACE)
    is_visible = characters > _SPACE
    characters = characters[1:][is_visible[1:] | is_visible[:-1]][:-1]
    is_divider = characters == _DIVIDER
    dividers = is_divider.nonzero()[0]
    return characters[~is_divider], dividers - np.arange(len(dividers))


def fragments(tokens: Tokens, first_kind: int) -> list[Keys]:
    """The keys of the short and the long fragments that start at each character of the openings.

    A text longer than its opening has no short ones: they would add time and no accuracy.
    """
    characters, bounds = openings(tokens)
    texts, values = _text_numbers(bounds), characters.astype(np.uint64)
    grams: list[Keys] = []
    rolling = values * ROLL
    for size in range(2, max(FRAGMENT_SIZES) + 1):
        rolling = rolling[:-1] + values[size - 1 :]
        rolling *= ROLL
        if size in FRAGMENT_SIZES:
            keys = (rolling & IDENTITY) | texts[: len(rolling)]
            grams.append(_with_kind(keys, first_kind + len(grams), bounds, size))
    if len(tokens.hashes) > SHORT_TOKENS:
        grams[0] = grams[0][_is_short(tokens).repeat(bounds[1:] - bounds[:-1])[: len(grams[0])]]
    return grams


def edges(tokens: Tokens, grams: list[Keys], kind: int) -> Keys:
    """The keys of each text's first and last word, then of its first and last pair of words."""
    firsts, stops = tokens.bounds[:-1], tokens.bounds[1:]
    keys = []
    for size, gram in enumerate(grams[:2], 1):
        lasts = stops - size
        has_one = lasts >= firsts
        keys += [gram.take(firsts[has_one]), gram.take(lasts[has_one]) ^ ROLLING]
    return (np.concatenate(keys) & _NOT_A_PAIR) | kind_bits(kind)


def closings(tokens: Tokens, grams: list[Keys], first_kind: int) -> list[Keys]:
    """The keys of the words and pairs in the last `CLOSING_TOKENS` of each longer text."""
    stops = tokens.bounds[1:]
    if len(tokens.hashes) <= CLOSING_TOKENS:
        return []
    places = stops[stops - tokens.bounds[:-1] > CLOSING_TOKENS, None] + _CLOSING_PLACES
    return [
        gram[places[:, : CLOSING_TOKENS - kind].ravel()] ^ kind_bits(kind ^ (first_kind + kind))
        for kind, gram in enumerate(grams[:2])
    ]


def _is_short(tokens: Tokens) -> Flags:
    return tokens.bounds[1:] - tokens.bounds[:-1] <= SHORT_TOKENS


def _text_numbers(bounds: Indices) -> Keys:
    return np.arange(len(bounds) - 1, dtype=np.uint64).repeat(bounds[1:] - bounds[:-1])


def _with_kind(keys: Keys, kind: int, bounds: Indices, size: int) -> Keys:
    """Mark n-grams of `size` with their kind, and set those that span two texts to NO_KEY."""
    keys |= kind_bits(kind)
    if len(bounds) > 2:  # there is a next text
        spanning = (bounds[1:-1] - np.arange(1, size)[:, None]).ravel()
        keys[spanning[(spanning >= 0) & (spanning < len(keys))]] = NO_KEY
    return keys
