"""A batch of texts to tokens and their hashes, with no loop over tokens.

A token is a word (letters, digits, marks, `_` and inner apostrophes), an emoticon, a run of one
ASCII punctuation mark, or any other single character: an emoji, an ideograph, a Thai letter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textnb.arrays import Bytes, Indices, Keys, ranges
from textnb.text.normalize import code_points, fold, stands_alone, strip_markup

MAX_TOKEN_BYTES = 64  # longer tokens are told apart by this much only

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)

# Bytes that UTF-8 never uses stand in for the first and last byte of a stand-alone character.
_ALONE_FIRST, _ALONE_LAST = 0xFE, 0xFF
_IS_WORD = np.zeros(256, np.bool_)
_IS_WORD[list(b"0123456789_abcdefghijklmnopqrstuvwxyz")] = _IS_WORD[0x80:_ALONE_FIRST] = True
_STARTS, _ENDS = 1, 2


def _edge_table() -> Bytes:
    """Whether a token starts or ends between two bytes, indexed by the pair as one integer."""
    byte = np.arange(256)
    is_visible = (byte > 32) & (byte != 127)
    joined = np.outer(_IS_WORD, _IS_WORD)  # [second, first]
    joined[0x80:0xC0] = joined[_ALONE_LAST] = True
    joined[byte[:127], byte[:127]] = True
    for first, second in (b":)", b":(", b";)", b";(", b":-", b";-", b"-)", b"-("):
        joined[second, first] = True
    edges: Bytes = (_STARTS * is_visible[:, None] + _ENDS * is_visible).astype(np.uint8)
    edges[joined] = 0
    return edges.ravel()


_EDGES = _edge_table()


@dataclass(slots=True)
class Tokens:
    """The tokens of a batch of texts, in reading order."""

    buffer: bytes  # the folded texts, joined by spaces
    starts: Indices
    ends: Indices
    hashes: Keys
    bounds: Indices  # text i has the tokens bounds[i] to bounds[i + 1]

    def words(self, chosen: Indices) -> list[bytes]:
        starts = self.starts[chosen]
        ends = np.minimum(self.ends[chosen], starts + MAX_TOKEN_BYTES)
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [self.buffer[start:end] for start, end in spans]

    def only(self, kept: Indices) -> "Tokens":
        bounds = kept.searchsorted(self.bounds)
        return Tokens(self.buffer, self.starts[kept], self.ends[kept], self.hashes[kept], bounds)

    def of_texts(self, texts: Indices, most: int | None = None) -> "Tokens":
        """Those of some texts, as a batch of their own, with at most `most` of each."""
        lengths = np.diff(self.bounds)[texts].clip(0, most)
        kept, bounds = ranges(self.bounds[texts], lengths)[0], np.append(0, lengths.cumsum())
        return Tokens(self.buffer, self.starts[kept], self.ends[kept], self.hashes[kept], bounds)


def tokenize(texts: Sequence[str]) -> Tokens:
    """Strip markup, fold, and cut all the texts into hashed tokens."""
    folded = fold(list(map(strip_markup, texts)))
    # Padding lets every token be read eight bytes at a time.
    buffer = b" ".join([b"", *folded, b" " * 8]).lower()
    classes = _byte_classes(buffer)
    pairs = np.ndarray(len(buffer) - 1, "<u2", classes, strides=(1,))
    edges = _EDGES.take(pairs, mode="wrap")  # all are in range; this mode checks that fastest
    starts, ends = (edges & _STARTS).view(np.bool_).nonzero()[0], (edges >= _ENDS).nonzero()[0]
    starts += 1
    ends += 1
    offsets = np.array([0, *map(len, folded)]).cumsum() + np.arange(len(folded) + 1)
    hashes = hash_spans(buffer, starts, ends - starts)
    return Tokens(buffer, starts, ends, hashes, starts.searchsorted(offsets))


def hash_words(words: Sequence[bytes]) -> Keys:
    """The hashes that these words have as tokens."""
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    return hash_spans(b"".join([*words, b" " * 8]), lengths.cumsum() - lengths, lengths)


def mix(values: Keys) -> Keys:
    """Spread every bit of each value over the others, in place."""
    values *= _SCRAMBLE
    values ^= values >> _HALF
    values *= _STIR
    return values


def _byte_classes(buffer: bytes) -> Bytes:
    """The bytes, rewritten so that any two neighbours tell whether a token edge lies between."""
    classes = np.frombuffer(buffer, np.uint8).copy()
    if not buffer.isascii():
        places = (classes > 127).nonzero()[0]
        encoded = classes.take(places)
        wide = code_points(encoded.tobytes().decode())
        is_alone = stands_alone(wide)
        firsts = places.compress(encoded >= 0xC0).compress(is_alone)
        alone = wide.compress(is_alone)
        classes[firsts] = _ALONE_FIRST
        classes[firsts + 1 + (alone > 0x7FF) + (alone > 0xFFFF)] = _ALONE_LAST
    if b"'" in buffer:
        marks = (classes == ord("'")).nonzero()[0]
        classes[marks[_IS_WORD[classes[marks - 1]] & _IS_WORD[classes[marks + 1]]]] = ord("a")
    return classes


def hash_spans(buffer: bytes, starts: Indices, lengths: Indices) -> Keys:
    """A 64-bit hash of each span. The buffer must go on for eight bytes after the last."""
    # Overlapping 64-bit words, one at every byte, fetch eight bytes of all tokens in one gather.
    octets: Keys = np.ndarray(len(buffer) - 7, "<u8", buffer, strides=(1,))
    hashes = mix(octets[starts] & _LOW_BYTES.take(lengths, mode="clip"))
    longer = (lengths > 8).nonzero()[0]
    for done in range(8, MAX_TOKEN_BYTES, 8):
        if not len(longer):
            break
        left = lengths[longer] - done
        octet = octets[starts[longer] + done] & _LOW_BYTES.take(left, mode="clip")
        hashes[longer] = mix(hashes[longer] ^ octet)
        longer = longer[left > 8]
    return hashes
