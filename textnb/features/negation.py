"""Words just after a negation get hashes of their own: `good` in `not very good` is no praise."""

import numpy as np

from textnb.arrays import Keys
from textnb.features.tokenizer import Tokens, hash_words

_CONTRACTED = "ain aren can couldn didn doesn don hadn hasn haven isn shouldn wasn weren won wouldn"
_NEGATIONS = (
    "not no never cannot nor neither nothing without hardly "
    + " ".join(f"{verb}'t {verb}t" for verb in _CONTRACTED.split())
    + " nicht kein keine keinen nie niet geen pas jamais nunca não не нет 不 没 沒"
)
_HASHES = hash_words(_NEGATIONS.encode().split())
_SHIFT = np.uint64(48)
_BY_LEADING_BITS = np.zeros(1 << 16, np.uint64)  # a table in which each has a slot to itself
_BY_LEADING_BITS[_HASHES >> _SHIFT] = _HASHES

_REACH = np.arange(1, 4)  # words; punctuation or a number ends it sooner
MARK = np.uint64(0xA5C3965AC0000000)


def marked(tokens: Tokens) -> Tokens:
    slots = (tokens.hashes >> _SHIFT).view(np.int64)
    negations = (_BY_LEADING_BITS.take(slots) == tokens.hashes).nonzero()[0]
    if not len(negations):
        return tokens
    after = negations[:, None] + _REACH
    text_ends = tokens.bounds[tokens.bounds.searchsorted(negations, "right"), None]
    initials = np.frombuffer(tokens.buffer, np.uint8)[tokens.starts.take(after, mode="clip")]
    is_reached = np.logical_and.accumulate((after < text_ends) & (initials >= ord("a")), axis=1)
    hashes: Keys = tokens.hashes.copy()
    hashes[after[is_reached]] ^= MARK
    return Tokens(tokens.buffer, tokens.starts, tokens.ends, hashes, tokens.bounds)
