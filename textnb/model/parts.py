"""Evidence as named parts: by feature, by word and by cell, and as highlights on a text."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Bytes, Floats, Indices, grouped, run_lengths, sums_at
from textnb.cells import LazyList, lazy_list
from textnb.text.phrases import phrase_sums, word_of
from textnb.text.spans import SPAN, Locator, shown
from textnb.text.tokenize import Tokens
from textnb.text.vectorizer import TextVectorizer

Highlights = Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Part:
    """One term of the evidence, in log-odds for the prediction against its rival."""

    column: str
    kind: str  # "words", "fragment", "opening", "closing"; "value" for a cell; "fact" for mail
    feature: str
    evidence: float


class Texts:
    """One text column's evidence, by entry of its matrix. An entry is a feature in a text.

    `owners` has each entry's text, and `evidence` its log-odds.
    """

    def __init__(
        self,
        vectorizer: TextVectorizer,
        tokens: Tokens,
        owners: NDArray[np.uint16],
        evidence: Floats,
    ) -> None:
        self._vectorizer, self._tokens = vectorizer, tokens
        self._owners, self._evidence, self._count = owners, evidence, len(tokens.bounds) - 1

    def strongest(self, most: int | None) -> list[Indices]:
        """Each text's entries that have evidence, strongest first."""
        if most == 0:
            return [np.empty(0, np.intp)] * self._count
        nonzero = np.flatnonzero(self._evidence)
        owners, weakness = self._owners[nonzero], -np.abs(self._evidence)
        by_text = nonzero[owners.argsort(kind="stable")]
        ends = np.bincount(owners, minlength=self._count).cumsum().tolist()
        texts = (by_text[start:end] for start, end in pairwise([0, *ends]))
        return [mine[weakness[mine].argsort(kind="stable")[:most]] for mine in texts]

    def traced(
        self, column: str, listed: list[Indices], kinds: Bytes, to_tokens: bool
    ) -> tuple[list[Sequence[Part]], Floats]:
        """Each text's `listed` entries as parts, and if `to_tokens` the evidence on each token.

        `kinds` has each entry's kind of feature.
        """
        named, tokens = np.concatenate(listed), self._tokens
        locator = Locator(self._vectorizer, tokens)
        first_spans, by_token = np.empty(len(kinds), SPAN), np.zeros(len(tokens.hashes))
        for wanted, keys, spans in locator.occurrences():
            is_wanted = (kinds >= wanted.start) & (kinds < wanted.stop)
            order, runs, firsts = grouped(keys)  # a run for each of the wanted entries
            first_spans[is_wanted] = spans[firsts]
            del keys, firsts  # each array of a long text takes tens of megabytes
            if to_tokens:
                shares, repeats = np.empty(len(order)), run_lengths(runs, len(order))
                shares[order] = (self._evidence[is_wanted] / repeats).repeat(repeats)
                del order, runs, repeats
                by_token += _spread(shares, *locator.token_ranges(spans), len(by_token))
                del shares
        first_spans, evidence = first_spans[named], self._evidence[named]

        def make(start: int, stop: int) -> Iterator[Part]:
            descriptions = locator.describe(first_spans[start:stop])
            return map(Part, repeat(column), *descriptions, evidence[start:stop].tolist())

        parts, ends = lazy_list(len(named), make), accumulate(map(len, listed), initial=0)
        by_token = sums_at(word_of(tokens), by_token, len(by_token)) if to_tokens else by_token
        return [parts[start:stop] for start, stop in pairwise(ends)], by_token

    def unlisted(self, listed: list[Indices]) -> Floats:
        """How many more features each text has, and their evidence."""
        rest = self._evidence.copy()
        rest[np.concatenate(listed)] = 0
        return np.array([sums_at(self._owners, of, self._count) for of in (rest != 0, rest)])

    def words(self, column: str, by_token: Floats) -> list[list[Part]]:
        """Each text's words and phrases that have evidence, strongest first."""
        found: list[list[Part]] = [[] for _ in range(self._count)]
        for text, name, evidence in phrase_sums(self._vectorizer, self._tokens, by_token):
            found[text].append(Part(column, "words", name, evidence))
        return found

    def highlights(
        self, texts: Sequence[str], by_token: Floats, most: int | None
    ) -> list[Highlights]:
        """Each text in segments with their evidence. After `most` tokens, the rest is one."""
        pairs = zip(shown(self._tokens, texts), pairwise(self._tokens.bounds), strict=True)
        return [
            _highlights(text, starts[:most], stops[:most], by_token[first:stop][:most])
            for (text, starts, stops), (first, stop) in pairs
        ]


def _spread(evidence: Floats, firsts: Indices, sizes: Bytes, n_tokens: int) -> Floats:
    """By token: each occurrence's evidence, shared evenly among the tokens that it touches."""
    by_token = np.zeros(n_tokens)
    evidence /= sizes
    for step in range(sizes.max(initial=0)):
        evidence[sizes == step] = 0
        by_token[step:] += sums_at(firsts, evidence, n_tokens)[: n_tokens - step]
    return by_token


def _highlights(text: str, starts: Indices, stops: Indices, by_token: Floats) -> Highlights:
    """The tokens with their evidence, and what lies between them with none."""
    cuts = np.zeros(2 * len(starts) + 2, np.int32)  # segment 2i + 1 is token i
    cuts[1:-1:2], cuts[2:-1:2], cuts[-1] = starts, stops, len(text)
    has_content = cuts[:-1] < np.minimum(cuts[1:], len(text))
    has_content[1::2] |= by_token != 0
    kept = has_content.nonzero()[0].astype(np.int32)

    def make(first: int, last: int) -> Highlights:
        segments = kept[first:last]
        is_token, evidence = segments % 2 == 1, np.zeros(len(segments))
        evidence[is_token] = by_token[segments[is_token] // 2]
        spans = cuts[segments].tolist(), cuts[segments + 1].tolist(), evidence.tolist()
        return [(text[start:stop], share) for start, stop, share in zip(*spans, strict=True)]

    return lazy_list(len(kept), make)


def cell_parts(column: str, cells: Any, evidence: Floats) -> list[list[Part]]:
    """One part for each record, from a column of categories or numbers."""
    if not isinstance(cells, list):
        numbers = map(_numbers, cells.reshape(len(evidence), -1).T.tolist())
        cells = map(", ".join, zip(*numbers, strict=True))
    pairs = zip(cells, evidence.tolist(), strict=True)
    return [[Part(column, "value", cell, contribution)] for cell, contribution in pairs]


def _numbers(values: list[float]) -> list[str]:
    return ["" if math.isnan(value) else f"{value:.10g}" for value in values]


def strongest_first(by_column: Sequence[Sequence[Part]]) -> Sequence[Part]:
    """The parts of all columns. One that is alone or is a `LazyList` must be in order already."""
    if len(by_column) == 1:
        return by_column[0]
    if not any(isinstance(parts, LazyList) for parts in by_column):
        return sorted(chain(*by_column), key=_weakness)
    columns = [p if isinstance(p, LazyList) else sorted(p, key=_weakness) for p in by_column]
    order = np.fromiter(map(_weakness, chain(*columns)), np.float64).argsort(kind="stable")
    owners = np.arange(len(columns)).repeat(list(map(len, columns)))[order]

    def make(start: int, stop: int) -> list[Part]:
        starts, stops = (np.bincount(owners[:end], minlength=len(columns)) for end in (start, stop))
        runs = (parts[a:b] for parts, a, b in zip(columns, starts, stops, strict=True))
        return sorted(chain(*runs), key=_weakness)

    return lazy_list(len(owners), make)


def _weakness(part: Part) -> float:
    return -abs(part.evidence)
