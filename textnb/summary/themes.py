"""What each label's records are about.

A term is a content word, or two words close together in either order, so that "late delivery" and
"the delivery was late" are one. A term scores by how many of a label's records have it, and by how
much commoner it is there than under the other labels. The best becomes a theme, its clauses are set
aside, and the rest are scored again, which keeps near-duplicates out.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textnb.arrays import Flags, Floats, Indices, run_starts, sums_at
from textnb.summary.clauses import Clauses
from textnb.summary.quotes import QuoteChooser
from textnb.summary.sample import Sample
from textnb.summary.words import ACTION, BREAK, CONTENT, NEGATION, Words, read_words

_WINDOW = 3  # the two words of a term are at most this far apart
_LEAST_RECORDS, _LEAST_SHARE = 2, 0.004  # of a theme, and of its label's records
_FEW_RECORDS = 50  # among more, two that share a word are a coincidence
_LEAST_LIFT = 1.4
_LEAST_LIFT_OF_NAMES = 5  # the brand itself is no theme, but a courier that is only ever blamed is
_PAIR_BONUS = 1.3  # two words say more than one
_WORD_FOR_PAIR = 0.6  # a word with this much of a pair's weight stands for the pair
_CANDIDATES = 40  # for each theme wanted
_LEAST_NEW = 0.5  # of a theme's clauses, those that no earlier theme has
_NAMING_SHARE = 0.4  # of a word's records; a phrase that has as many names the theme
_RELATED = 3
_RELATED_SHARE, _NEGATED_SHARE = 0.03, 0.12  # some records negate any word: "doesn't crash"
_SPELLINGS_READ = 300


@dataclass(frozen=True)
class FoundTheme:
    phrase: str
    related: list[str]
    quotes: list[str]
    records: Indices  # in the sample


@dataclass(frozen=True)
class _Terms:
    """Every occurrence of a term, sorted by term and then by place."""

    stems: Indices  # [term, 2]; a single word has its stem twice
    term: Indices  # these three are by occurrence
    first: Indices  # the place of its first word
    last: Indices


def _terms(words: Words) -> _Terms:
    usable = np.flatnonzero(words.role >= NEGATION)
    breaks = (words.role == BREAK).cumsum()
    singles = np.flatnonzero(words.role == CONTENT)
    firsts, lasts = [singles], [singles]
    for step in range(1, _WINDOW):
        a, b = usable[:-step], usable[step:]
        is_pair = (b - a <= _WINDOW) & (breaks[a] == breaks[b]) & (words.stem[a] != words.stem[b])
        is_failure = (words.role[a] == NEGATION) & (words.role[b] == ACTION)
        is_pair &= is_failure | (np.maximum(words.role[a], words.role[b]) == CONTENT)
        is_pair &= words.role[b] != NEGATION
        firsts.append(a[is_pair])
        lasts.append(b[is_pair])
    first, last = np.concatenate(firsts), np.concatenate(lasts)
    one, other, size = words.stem[first], words.stem[last], words.stem.max() + 1
    keys = np.minimum(one, other) * size + np.maximum(one, other)
    order = np.lexsort((first, keys))
    keys, term = np.unique(keys[order], return_inverse=True)
    return _Terms(np.column_stack(divmod(keys, size)), term, first[order], last[order])


class ThemeFinder:
    def __init__(self, sample: Sample, clauses: Clauses) -> None:
        self._sample, self._clauses = sample, clauses
        self._words = read_words(clauses.texts, clauses.record)
        self._terms = _terms(self._words)
        self._clause = self._words.clause[self._terms.first]  # by occurrence, as is the next
        self._record = clauses.record[self._clause]
        self._bounds = self._terms.term.searchsorted(np.arange(len(self._terms.stems) + 1))
        self._is_pair = self._terms.stems[:, 0] != self._terms.stems[:, 1]
        words, ends = self._words, (self._terms.first, self._terms.last)
        is_plain = (words.role == CONTENT) & ~words.is_name
        has_name = words.is_name[ends[0]] | words.is_name[ends[1]]
        is_bare_name = has_name & ~is_plain[ends[0]] & ~is_plain[ends[1]]
        self._is_name = sums_at(self._terms.term, is_bare_name) > np.diff(self._bounds) / 2

    def themes(self, label: int, most: int) -> list[FoundTheme]:
        """The `most` best, in the order in which they were chosen."""
        if not (is_own := self._clauses.has_label[self._clause, label]).any():
            return []
        sizes = self._sizes(is_own)
        weights = self._term_weights(sizes, self._sizes(~is_own))
        owners = len(np.unique(self._record[is_own]))
        weights[sizes < max(_LEAST_RECORDS + (owners > _FEW_RECORDS), _LEAST_SHARE * owners)] = 0
        found: dict[int, FoundTheme] = {}  # by the term that names it
        chooser = QuoteChooser(self._sample, self._clauses, self._words, label)
        for term in self._chosen(is_own, self._sizes(is_own, True) * weights, _CANDIDATES * most):
            phrases = self._phrases(term, sizes)
            is_dominated = phrases and sizes[phrases[0]] >= _NAMING_SHARE * sizes[term]
            if (name := phrases.pop(0) if is_dominated else term) in found:
                continue
            places = self._occurrences(term, is_own)
            wordings = [self._occurrences(t, is_own) for t in (name, *phrases[:_RELATED])]
            phrase, *related = map(self._wording, wordings)
            quotes = chooser.quotes([self._clause[each] for each in (*wordings, places)])
            found[name] = FoundTheme(phrase, related, quotes, np.unique(self._record[places]))
            if len(found) == most:
                break
        return list(found.values())

    def _sizes(self, is_counted: Flags, is_weighted: bool = False) -> Floats:
        """By term, the records that have it among these occurrences."""
        term, record = self._terms.term[is_counted], self._record[is_counted]
        once = run_starts(term * len(self._sample.texts) + record)
        weights = self._sample.weights[record[once]] if is_weighted else None
        return sums_at(term[once], weights, len(self._is_pair))

    def _term_weights(self, own: Floats, others: Floats) -> Floats:
        """By term, (1 - 1 / lift)², which each record with it adds to its score; 0 for a low lift.

        `own` and `others` are the `_sizes` under the label and elsewhere. Lift compares rates for
        each word, not each record, since complaints run longer than praise.
        """
        expected = own * others[~self._is_pair].sum() / max(own[~self._is_pair].sum(), 1)
        lift = (expected + 1.5) / (others + 0.5)  # with nothing to compare to, every lift is 3
        least = np.where(self._is_name, _LEAST_LIFT_OF_NAMES, _LEAST_LIFT)
        weights = np.where(lift >= least, (1 - 1 / lift) ** 2, 0)
        # "flight delayed" and "hour delay" are one theme, since "delay" is as telling as either.
        stems, is_single = self._terms.stems, ~self._is_pair
        by_stem = sums_at(stems[is_single, 0], weights[is_single], stems.max() + 1)
        adds_little = by_stem[stems].max(axis=1) >= _WORD_FOR_PAIR * weights
        return np.where(is_single, weights, _PAIR_BONUS * weights * ~adds_little)

    def _occurrences(self, term: int, is_own: Flags) -> Indices:
        start, end = self._bounds[term : term + 2]
        places: Indices = start + np.flatnonzero(is_own[start:end])
        return places

    def _chosen(self, is_own: Flags, scores: Floats, candidates: int) -> Iterator[int]:
        best = np.argsort(-scores, kind="stable")[:candidates]
        clauses = {t: self._clause[self._occurrences(t, is_own)] for t in best[scores[best] > 0]}
        is_new = np.ones(len(self._clauses.texts), np.bool_)
        while True:
            new = {term: is_new[found].mean() for term, found in clauses.items()}
            if not (left := [term for term in clauses if new[term] >= _LEAST_NEW]):
                return
            yield (term := max(left, key=lambda term: scores[term] * new[term]))
            is_new[clauses[term]] = False
            # "delivery" would repeat "late delivery", though "free delivery" would not.
            stems = set(self._terms.stems[term])
            clauses = {t: clauses[t] for t in left if not set(self._terms.stems[t]) <= stems}

    def _phrases(self, term: int, sizes: Floats) -> list[int]:
        """The common pairs that a single word is in, commonest first."""
        if self._is_pair[term]:
            return []
        stems = self._terms.stems
        is_found = self._is_pair & (stems == stems[term, 0]).any(axis=1)
        least = np.where(stems[:, 0], _RELATED_SHARE, _NEGATED_SHARE) * sizes[term]
        pairs = np.flatnonzero(is_found & (sizes >= least.clip(_LEAST_RECORDS)))
        return [int(pair) for pair in pairs[np.argsort(-sizes[pairs], kind="stable")]]

    def _wording(self, places: Indices) -> str:
        """The way that a term is most often written, with a preference for short ones."""
        places = places[:: len(places) // _SPELLINGS_READ + 1]
        votes: dict[str, float] = defaultdict(float)
        for first, last in zip(self._terms.first[places], self._terms.last[places], strict=True):
            votes[self._words.phrase(first, last)] += 1 / max(last - first, 1)
        return max(votes, key=votes.__getitem__)
