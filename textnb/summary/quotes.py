"""Choosing the quotes that stand for a theme. Each is a part of a record, as it was written."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import numpy as np

from textnb.arrays import Floats, Indices, ranges, sums_at
from textnb.summary.clauses import Clauses
from textnb.summary.sample import Sample
from textnb.summary.words import VAGUE, Words

_QUOTES = 3
_BEST_BYTES, _LONGEST = 70, 220  # bytes, since a Chinese character says about three letters' worth
_CONSIDERED = 12  # different clauses of each wording


class QuoteChooser:
    """For the themes of one label, which share a quote only if there is no other."""

    def __init__(self, sample: Sample, clauses: Clauses, words: Words, label: int) -> None:
        self._sample, self._clauses, self._words, self._label = sample, clauses, words, label
        self._used: set[str] = set()
        # A clause is less likely to have been misjudged if the rest of its record agrees.
        totals = sums_at(clauses.record, clauses.confidence[:, label])
        self._agreement = totals / sums_at(clauses.record, None).clip(1)

    def quotes(self, wordings: list[Indices]) -> list[str]:
        """From different records, taking in turn the clauses with each of a theme's wordings.

        The last of `wordings` has all the theme's clauses.
        """
        clauses = np.unique(wordings[-1])
        best = clauses[np.argsort(-self._scores(clauses), kind="stable")]
        ranked = [islice(self._different(best[np.isin(best, w)]), _CONSIDERED) for w in wordings]
        in_turn = list(filter(None, chain.from_iterable(zip_longest(*ranked))))
        in_turn.sort(key=lambda found: found[1] in self._used)
        # Where everyone wrote the same few words, whole records can still differ.
        wholes = ((r, self._sample.texts[r].strip()) for r in self._clauses.record[best].tolist())
        quotes: dict[int, str] = {}
        for record, quote in chain(in_turn, wholes):
            if record not in quotes and quote not in quotes.values() and len(quote) <= _LONGEST:
                quotes[record] = quote
            if len(quotes) == _QUOTES:
                break
        self._used.update(quotes.values())
        return list(quotes.values())

    def _different(self, clauses: Indices) -> Iterator[tuple[int, str]]:
        """The record and the text of each clause that doesn't repeat an earlier one."""
        seen = set()
        for clause in clauses.tolist():
            if len(text := self._clauses.texts[clause]) > _LONGEST:
                text = text[:_LONGEST].rsplit(" ", 1)[0]
            if (text := text.strip(" ,，；")).casefold() not in seen:
                seen.add(text.casefold())
                yield int(self._clauses.record[clause]), text

    def _scores(self, clauses: Indices) -> Floats:
        """Higher for a clause that is clear, typical, of a readable length and a whole sentence."""
        words, texts = self._words, [self._clauses.texts[clause] for clause in clauses.tolist()]
        starts, ends = words.clause.searchsorted([clauses, clauses + 1])
        places, owners = ranges(starts, ends - starts)
        is_content = words.role[places] >= VAGUE
        stems, owners = words.stem[places[is_content]], owners[is_content]
        # A typical clause is made of words that the theme's other clauses have too.
        commonness = np.log(np.bincount(stems)[stems]) / np.log(len(clauses) + 1)
        typical = sums_at(owners, commonness, len(texts)) / (sums_at(owners, None, len(texts)) + 1)
        lengths = np.array([len(text.encode(errors="replace")) for text in texts])
        scores: Floats = self._clauses.confidence[clauses, self._label].clip(0, 0.95) + typical
        scores += self._agreement[self._clauses.record[clauses]]
        scores -= 0.15 * np.array([text[0].islower() for text in texts])
        scores -= 0.4 * abs(np.log(lengths / _BEST_BYTES))
        return scores
