"""Finding each text's language, by multinomial Naive Bayes on the start of the text.

Every language was counted to the same total, so the usual denominators cancel:

    score[text, language] = log prior + the sum over its features of log(1 + n[feature, language])

Words settle most texts. The rest are scored again on more words and their runs of three characters.
The same sum from `Multinomial` would import SciPy, as there are many labels.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices, Keys, ranges, sums_at
from textnb.bayes.count_table import CountTable, labels_of
from textnb.bayes.sparse import CLEAR, NO_KEY
from textnb.model.unsure import is_word
from textnb.text.ngrams import IDENTITY, OPENING_TOKENS, fragments, word_grams
from textnb.text.tokenize import Tokens

_FIRST_TOKENS = 12
_FRAGMENT_WEIGHT = 0.3  # a character is in three fragments, and they repeat what the words say
_SETTLED = 12.0  # a lead in log-odds that more of the text would seldom overturn
_VOTING = 4.0  # with this lead, a text helps to choose the batch's main language
_MAIN_PRIOR = 10.0


@dataclass(frozen=True)
class Identifier:
    codes: tuple[str, ...]  # ISO 639-1
    log_priors: Floats  # by language
    count_table: CountTable

    def identify(self, tokens: Tokens) -> Indices:
        """Each text's place in `codes`, or -1 if it is blank or in letters that no language has.

        A language that most of the texts are clearly in gets a higher prior, which decides the
        very short ones and those of only emoji and numbers.
        """
        lengths = np.diff(tokens.bounds)
        best, leads = _best(self._first_scores(tokens, lengths))
        votes, priors = np.bincount(best[leads >= _VOTING], minlength=1), self.log_priors.copy()
        if 2 * votes.max() > votes.sum() > 1:
            priors[votes.argmax()] += _MAIN_PRIOR
            leads += np.where(best == votes.argmax(), _MAIN_PRIOR, -_MAIN_PRIOR)
        if len(rows := np.flatnonzero(leads < _SETTLED)):
            opening = tokens.of_texts(rows, OPENING_TOKENS)
            words, runs = (self._sums(keys, len(rows)) for keys in language_features(opening))
            evidence = words + _FRAGMENT_WEIGHT * runs
            best[rows] = (evidence + priors).argmax(axis=1)
            unknown = np.flatnonzero(~evidence.any(axis=1))
            best[rows[unknown[_has_letters(opening, unknown)]]] = -1
        return np.where(lengths > 0, best, -1)

    def check(self) -> None:
        if not len(self.codes) == len(self.log_priors) == self.count_table.totals.shape[1]:
            raise ValueError("its languages don't match their counts")

    def _first_scores(self, tokens: Tokens, lengths: Indices) -> NDArray[np.float32]:
        """[text, language], from the first words. Common words are in many languages, so a dense
        row for each distinct word is several times as quick as `_sums`."""
        places = np.arange(_FIRST_TOKENS)[:, None]
        is_there = places < lengths
        keys = tokens.hashes[(tokens.bounds[:-1] + places)[is_there]] & IDENTITY
        keys, which = np.unique(keys, return_inverse=True)
        cells = self.count_table.cells_of(keys)
        table = np.zeros((len(keys) + 1, len(self.codes)), np.float32)  # the last row is padding
        table[cells.owners, cells.labels] = np.log1p(cells.counts)
        rows = np.full(is_there.shape, len(keys))
        rows[is_there] = which
        scores = np.tile(self.log_priors.astype(np.float32), (len(lengths), 1))
        for row in rows:
            scores += table.take(row, axis=0)
        return scores

    def _sums(self, keys: Keys, texts: int) -> Floats:
        """[text, language], from keys with their text's number in the clear bits."""
        keys, width = keys[keys != NO_KEY], len(self.codes)
        cells, owners = self.count_table.find(keys & ~CLEAR)
        places = (labels_of(keys) * width).take(owners)
        places += labels_of(self.count_table.cells.take(cells))
        terms = np.log1p(self.count_table.counts.take(cells), dtype=np.float64)
        return sums_at(places, terms, texts * width).reshape(texts, width)


def language_features(tokens: Tokens) -> tuple[Keys, Keys]:
    """The keys of the words and of the runs of three characters, as `ngrams` gives keys."""
    runs = fragments(tokens, 1)[0] if len(tokens.hashes) else tokens.hashes
    return word_grams(tokens, 1)[0], runs


def _best(scores: NDArray[np.float32]) -> tuple[Indices, Floats]:
    """Each row's best column, and its lead over the next. It overwrites `scores`."""
    rows, best = np.arange(len(scores)), scores.argmax(axis=1)
    highest = scores[rows, best]
    scores[rows, best] = -np.inf
    return best, highest - scores[rows, scores.argmax(axis=1)]


def _has_letters(tokens: Tokens, texts: Indices) -> Indices:
    """Which of these texts have a letter, as positions in `texts`."""
    places, owners = ranges(tokens.bounds[texts], np.diff(tokens.bounds)[texts])
    words = is_word(tokens, places)
    starts = (word.decode(errors="ignore")[:1] for word in tokens.words(places[words]))
    return np.unique(owners[words][np.fromiter(map(str.isalpha, starts), np.bool_)])
