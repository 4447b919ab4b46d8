"""Where in a text each of its features lies, for explanations."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from textnb.arrays import Indices
from textnb.features import grams
from textnb.features.folding import fold_character, strip_markup
from textnb.features.tokenizer import Tokens
from textnb.features.vectorizer import Vectorizer


@dataclass(frozen=True, slots=True)
class Occurrence:
    key: int
    kind: str  # "words", "fragment", "opening" or "closing"
    name: str
    tokens: range


@dataclass(frozen=True, slots=True)
class Located:
    text: str  # as a reader sees it: without markup
    spans: list[tuple[int, int]]  # of each token in `text`
    occurrences: list[Occurrence]


def locate(vectorizer: Vectorizer, text: str) -> Located:
    tokens = vectorizer.tokens([text])
    words = [word.decode(errors="ignore") for word in tokens.words(np.arange(len(tokens.starts)))]
    runs = _runs(vectorizer, tokens, words)
    occurrences = [
        Occurrence(key, *run)
        for keys, kind_runs in zip(vectorizer.occurrences(tokens), runs, strict=False)
        for key, run in zip(keys.tolist(), kind_runs, strict=True)
    ]
    shown = unicodedata.normalize("NFC", strip_markup(text))
    return Located(shown, _spans(shown, tokens), occurrences)


def _runs(
    vectorizer: Vectorizer, tokens: Tokens, words: list[str]
) -> list[list[tuple[str, str, range]]]:
    """What `Vectorizer.occurrences` gives keys for, in the same order."""
    count = len(words)

    def phrases(kind: str, size: int, starts: range) -> list[tuple[str, str, range]]:
        return [(kind, " ".join(words[s : s + size]), range(s, s + size)) for s in starts]

    sizes = range(1, vectorizer.ngrams + 1)
    runs = [phrases("words", size, range(count - size + 1)) for size in sizes]
    if not vectorizer.cues or not count:
        return runs
    runs += [_fragments(tokens, size) for size in grams.FRAGMENT_SIZES]
    edges = [
        run
        for size in sizes[: min(count, 2)]
        for kind, start in (("opening", 0), ("closing", count - size))
        for run in phrases(kind, size, range(start, start + 1))
    ]
    first = count - grams.CLOSING_TOKENS if count > grams.CLOSING_TOKENS else count
    return [*runs, edges, *(phrases("closing", n, range(first, count - n + 1)) for n in sizes[:2])]


def _fragments(tokens: Tokens, size: int) -> list[tuple[str, str, range]]:
    opening = "".join(map(chr, grams.openings(tokens)[0].tolist()))
    ink = np.array([len(character.strip(" ").encode()) for character in opening], np.intp)
    token_ends = (tokens.ends - tokens.starts).cumsum()
    firsts = token_ends.searchsorted(ink.cumsum() - ink, "right").tolist()
    lasts = token_ends.searchsorted(ink.cumsum()).tolist()
    return [
        (
            "fragment",
            opening[start : start + size],
            range(firsts[start], lasts[start + size - 1] + 1),
        )
        for start in range(len(opening) - size + 1)
    ]


def _spans(shown: str, tokens: Tokens) -> list[tuple[int, int]]:
    folded = {c: unicodedata.normalize("NFC", fold_character(c)).encode() for c in set(shown)}
    ends: Indices = 1 + np.array([len(folded[c]) for c in shown], np.intp).cumsum()
    starts, stops = ends.searchsorted(tokens.starts, "right"), ends.searchsorted(tokens.ends) + 1
    # One character may fold to several tokens; the first of them takes it.
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return list(zip(starts.tolist(), stops.tolist(), strict=True))
