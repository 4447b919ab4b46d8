"""Words and phrases that point to a label: reading them, finding them and scoring them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from textnb.arrays import Flags, Keys
from textnb.bayes.weighted.pooled import FeatureScores
from textnb.errors import OptionError
from textnb.text.ngrams import word_grams
from textnb.text.tokenize import Tokens
from textnb.text.vectorizer import TextVectorizer

# A dict from a label to its keywords, or `LABEL=word,word` once or several times.
KeywordsGiven: TypeAlias = Mapping[object, Iterable[str] | str] | Iterable[str] | str
Keywords: TypeAlias = dict[str, tuple[str, ...]]  # by label

_SHORT_TEXT, _LENGTH_POWER = 20, 0.35
_COMMAS = str.maketrans("\uff0c\u3001\u060c", ",,,")  # those of Chinese, Japanese and Arabic


def parse_keywords(given: KeywordsGiven | None) -> Keywords:
    """Each label's distinct keywords, with the labels sorted."""
    if isinstance(given, Mapping):
        pairs = [(str(label), words) for label, words in given.items()]
    else:
        rules = [given] if isinstance(given, str) else given or ()
        pairs = [rule.partition("=")[::2] for rule in rules]
    found: Keywords = {}
    for label, words in pairs:
        listed = words.translate(_COMMAS).split(",") if isinstance(words, str) else words
        new = [" ".join(word.split()) for word in map(str, listed) if word.strip()]
        if not (label := label.strip()) or not new:
            raise OptionError(
                f"--keywords {label}: give a label and its words, as in sport=goal,world cup"
            )
        if isinstance(words, str) and re.search(r"[,;]\s*\w+=", words):
            raise OptionError(f"--keywords {label}={words}: repeat --keywords for each label")
        found[label] = tuple(dict.fromkeys([*found.get(label, ()), *new]))
    return dict(sorted(found.items()))


def has_keyword(vectorizer: TextVectorizer, parts: Sequence[Tokens], keyword: str) -> Flags:
    """By text, for consecutive batches. Case is ignored, as in any feature."""
    wanted, found = vectorizer.tokens([keyword]).hashes, [np.empty(0, np.bool_)]
    for tokens in parts:
        found.append(has_it := np.zeros(len(tokens.bounds) - 1, np.bool_))
        if not len(wanted):
            continue
        starts = (tokens.hashes == wanted[0]).nonzero()[0]
        for step in range(1, len(wanted)):
            starts = starts[tokens.hashes.take(starts + step, mode="clip") == wanted[step]]
        texts = tokens.bounds.searchsorted(starts, "right") - 1
        has_it[texts[starts + len(wanted) <= tokens.bounds[texts + 1]]] = True
    return np.concatenate(found)


def keyword_scores(
    vectorizer: TextVectorizer, keywords: Keywords, labels: Sequence[str], length: float
) -> FeatureScores:
    """A score for each of a label's keywords. A long phrase shares it among its longest n-grams.

    `length` is the features in a usual text. In a long one, a single word says less.
    """
    score = (_SHORT_TEXT / max(length, _SHORT_TEXT / 2)) ** _LENGTH_POWER
    cells = [
        (key, labels.index(label), score / len(keys))
        for label, words in keywords.items()
        for keys in (_keys(vectorizer, word) for word in words)
        for key in keys
    ]
    keys = np.unique(np.array([key for key, _, _ in cells], np.uint64))
    table = np.zeros((len(keys), len(labels)), np.float16)
    for key, label, value in cells:
        table[keys.searchsorted(key), label] = value
    return FeatureScores(keys, table, np.zeros(len(labels)))


def _keys(vectorizer: TextVectorizer, keyword: str) -> Keys:
    tokens = vectorizer.tokens([keyword])
    return word_grams(tokens, min(vectorizer.ngrams, len(tokens.hashes)))[-1]
