"""Where in a batch of texts each feature lies, and what it is called, for explanations."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Bytes, Indices, Keys, as_lines, ranges, run_places
from textnb.bayes.sparse import CLEAR, NO_KEY
from textnb.text import ngrams
from textnb.text.normalize import fold, fold_character, strip_markup
from textnb.text.tokenize import MAX_TOKEN_BYTES, Tokens, hash_spans
from textnb.text.vectorizer import TextVectorizer
from textnb.text.vocabulary import NEGATED

_TYPES = np.array(["words", "fragment", "opening", "closing"], object)
_WORDS, _FRAGMENT, _OPENING, _CLOSING = range(4)
_MANY_TOKENS = 100_000
_UTF8_STEPS = np.array([0, 0x80, 0x800, 0x10000])  # from each, a character takes a byte more

# A feature's place: its type in `_TYPES`, and its first token and their number, or for a fragment
# its first character in the openings and their number.
SPAN = np.dtype([("type", np.uint8), ("size", np.uint8), ("start", np.int32)])
Spans = NDArray[np.void]


class Locator:
    """Finds the features that a vectorizer makes of a batch's tokens, and names them."""

    def __init__(self, vectorizer: TextVectorizer, tokens: Tokens) -> None:
        self._vectorizer, self._tokens = vectorizer, tokens
        # The characters that fragments are cut from, text after text.
        self._openings, self._opening_bounds = np.empty(0, np.uint32), np.zeros_like(tokens.bounds)
        if vectorizer.extra_features and len(tokens.hashes):
            self._openings, self._opening_bounds = ngrams.openings(tokens)

    def occurrences(self) -> Iterator[tuple[range, Keys, Spans]]:
        """Some kinds of feature at a time: the kinds, and each occurrence's key and span.

        All kinds come together, or to save memory in long texts, each n-gram size by itself.
        """
        vectorizer, tokens = self._vectorizer, self._tokens
        by_kind = vectorizer.occurrences(tokens)
        cuts = range(vectorizer.ngrams + 1) if len(tokens.hashes) > _MANY_TOKENS else [0]
        for first, stop in pairwise(sorted({*cuts, len(by_kind)})):
            found = (self._spans(kind, by_kind.pop(0)) for kind in range(first, stop))
            yield range(first, stop), *_joined(found)

    def _spans(self, kind: int, keys: Keys) -> tuple[Keys, Spans]:
        """The keys of one kind in `TextVectorizer.occurrences`, by text, and their spans."""
        is_real, bounds = keys != NO_KEY, self._tokens.bounds
        keys, extra_kind = keys[is_real], kind - self._vectorizer.ngrams
        if extra_kind < 0:
            return keys, _spans(_WORDS, kind + 1, is_real.nonzero()[0])
        keys = keys[(keys & CLEAR).argsort(kind="stable")]
        texts = (keys & CLEAR).view(np.int64)
        ranks, edges_kind = run_places(texts), len(ngrams.FRAGMENT_SIZES)
        if extra_kind < edges_kind:
            starts = self._opening_bounds[texts] + ranks
            return keys, _spans(_FRAGMENT, ngrams.FRAGMENT_SIZES[extra_kind], starts)
        if extra_kind == edges_kind:  # a text's first word, last word, first pair and last pair
            is_last, sizes = ranks % 2, ranks // 2 + 1
            starts = bounds[texts + is_last] - sizes * is_last
            return keys, _spans(np.where(is_last, _CLOSING, _OPENING), sizes, starts)
        starts = bounds[texts + 1] - ngrams.CLOSING_TOKENS + ranks
        return keys, _spans(_CLOSING, extra_kind - edges_kind, starts)

    def describe(self, spans: Spans) -> tuple[list[str], list[str]]:
        """The type and the name of each."""
        is_fragment, names = spans["type"] == _FRAGMENT, np.empty(len(spans), object)
        names[is_fragment] = self._fragments(*_ends(spans[is_fragment]))
        names[~is_fragment] = self._phrases(*_ends(spans[~is_fragment]))
        return _TYPES[spans["type"]].tolist(), names.tolist()

    def token_ranges(self, spans: Spans) -> tuple[Indices, Bytes]:
        """The first token that each touches, and how many it touches."""
        firsts, sizes = spans["start"].astype(np.intp), spans["size"].copy()
        if not len(fragments := np.flatnonzero(spans["type"] == _FRAGMENT)):
            return firsts, sizes
        tokens, openings, bounds = self._tokens, self._openings, self._opening_bounds
        # Tokens and openings have the same non-blank bytes, so counting those lines them up.
        is_visible = (openings != ord(" ")) & (openings != 0x7F)
        before_character = _sums_before(_UTF8_STEPS.searchsorted(openings, "right") * is_visible)
        before_token = _sums_before(tokens.ends - tokens.starts)
        shifts = before_token[tokens.bounds] - before_character[bounds]
        offsets = before_character + np.append(shifts[:-1].repeat(np.diff(bounds)), 0)
        starts, stops = _ends(spans[fragments])
        end_offsets = offsets[:-1] + np.diff(before_character)
        firsts[fragments] = before_token.searchsorted(offsets, "right")[starts] - 1
        touched = before_token.searchsorted(end_offsets)[stops - 1] - firsts[fragments]
        sizes[fragments] = np.maximum(touched, 1)  # a fragment of blanks goes to the next token
        return firsts, sizes

    def _fragments(self, starts: Indices, stops: Indices) -> list[str]:
        text = self._openings.tobytes().decode("utf-32-le")
        return [
            text[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]

    def _phrases(self, starts: Indices, stops: Indices) -> list[str]:
        """Each range's tokens joined by spaces. All are decoded at once, as lines of one text."""
        tokens, chosen = self._tokens, ranges(starts, stops - starts)[0]
        offsets = tokens.starts[chosen]
        lengths = np.minimum(tokens.ends[chosen] - offsets, MAX_TOKEN_BYTES)
        lines, bounds = as_lines(tokens.buffer, offsets, lengths), _sums_before(stops - starts)
        gaps = (lengths + 1).cumsum() - 1
        lines[np.delete(gaps, bounds[1:] - 1)] = ord(" ")  # all but those after a last token
        names = lines.tobytes().decode(errors="ignore").split("\n")[:-1]
        if self._vectorizer.extra_features:
            unmarked = hash_spans(tokens.buffer, offsets[bounds[:-1]], lengths[bounds[:-1]])
            for place in np.flatnonzero(unmarked != tokens.hashes[starts]).tolist():
                names[place] = NEGATED + names[place]
        return names


def _spans(types: Indices | int, sizes: Indices | int, starts: Indices) -> Spans:
    spans = np.empty(len(starts), SPAN)
    spans["type"], spans["size"], spans["start"] = types, sizes, starts
    return spans


def _joined(found: Iterable[tuple[Keys, Spans]]) -> tuple[Keys, Spans]:
    keys, spans = zip(*found, strict=True)
    return np.concatenate(keys), np.concatenate(spans)


def _ends(spans: Spans) -> tuple[Indices, Indices]:
    """Where each starts and stops."""
    starts = spans["start"].astype(np.intp)
    return starts, starts + spans["size"]


def shown(tokens: Tokens, texts: Sequence[str]) -> Iterator[tuple[str, Indices, Indices]]:
    """Each text as a reader sees it, without markup, and where its tokens start and stop."""
    stripped = list(map(strip_markup, texts))
    # In the tokens' buffer, a space comes before each text.
    offsets = accumulate((len(folded) + 1 for folded in fold(stripped[:-1])), initial=1)
    for text, offset, span in zip(stripped, offsets, pairwise(tokens.bounds), strict=False):
        seen, own = unicodedata.normalize("NFC", text), slice(*span)
        yield seen, *_in_characters(seen, offset, tokens.starts[own], tokens.ends[own])


def _in_characters(
    text: str, offset: int, starts: Indices, ends: Indices
) -> tuple[Indices, Indices]:
    """Tokens' places in a text, from those in a buffer that has it folded from `offset` on."""
    character_ends = np.fromiter(map(_folded_size, text), np.uint32, len(text))
    np.cumsum(character_ends, out=character_ends)
    character_ends += offset
    starts = character_ends.searchsorted(starts.astype(np.uint32), "right")
    stops = character_ends.searchsorted(ends.astype(np.uint32))
    stops += 1
    # One character may fold to several tokens; the first of them takes it.
    np.maximum(starts[1:], stops[:-1], out=starts[1:])
    return starts, stops


def _sums_before(sizes: Indices) -> Indices:
    """The cumulative sums, starting from 0."""
    return np.append(0, sizes.cumsum())


@cache
def _folded_size(character: str) -> int:
    return len(unicodedata.normalize("NFC", fold_character(character)).encode())
