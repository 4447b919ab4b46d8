"""A language's reviews and written examples as sparse matrices over one vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

import textnb
from scripts.sentiment.sources import LABELS, NEUTRAL, at_most, corpora_of, read_reviews
from scripts.sentiment.written import Written, star_runs, written
from textnb.arrays import Floats, Keys, search_keys
from textnb.bayes.count_table import summed
from textnb.bayes.sparse import CLEAR, NO_KEY, kinds_of, length_norms
from textnb.text.ngrams import IDENTITY, word_grams
from textnb.text.tokenize import hash_words
from textnb.text.vectorizer import NEGATION_MARK
from textnb.text.vocabulary import WordCollector

BLANK = textnb.train(LABELS, LABELS).fitted  # for the default settings and columns
[(COLUMN, VECTORIZER)] = BLANK.schema.vectorizers.items()
LEAST_REVIEWS = 10  # a feature this widespread is a turn of phrase, and points to no author

_MOST_REVIEWS = 8000  # of each label in each corpus
_MOST_CHARACTERS = 5_000_000  # likewise
_AT_ONCE = 2000
_SIDES = {LABELS[0]: -1.0, NEUTRAL: 0.0, LABELS[1]: 1.0}


@dataclass(frozen=True)
class Counted:
    """Some texts. A feature's value is what the weighted method multiplies its score by."""

    matrix: Any  # [text, feature], CSR
    sides: Floats  # by text: from -1 for negative to 1 for positive


@dataclass(frozen=True)
class Library:
    """All that there is to learn one language from."""

    language: str
    vocabulary: Keys
    words: bytes
    corpora: dict[str, Counted]
    examples: Counted  # the written phrases and sentences
    ratings: Counted  # with emoji
    subjects: Counted  # nouns that should take no side
    lexicon: Floats  # by feature: the side that the written lists give it, or 0


def read_library(language: str) -> Library:
    lists, words = written(language), WordCollector()
    sides = {name: _reviews(name) for name in corpora_of(language)}
    if language == "zh":  # the corpora have only simplified characters
        sides, lists = _with_traditional(sides, lists)
    made_up = [
        lists.sentences | lists.negated | lists.phrases,
        lists.ratings | star_runs(),
        lists.subjects,
    ]
    parts = [_count(list(texts), words) for texts in [*sides.values(), *made_up]]
    keys, reviews = summed(
        np.concatenate([keys for part in parts[: len(sides)] for keys, _ in part]),
        np.concatenate(
            [np.diff(matrix.indptr) for part in parts[: len(sides)] for _, matrix in part]
        ),
    )
    lexicon = _lexicon(lists, _after_negation(lists) if language == "en" else {})
    listed = np.array(list(lexicon), np.uint64)
    wanted = [keys[reviews >= LEAST_REVIEWS], listed]
    wanted += [keys[kinds_of(keys) == 0] for keys, _ in parts[-3] + parts[-1]]
    wanted += [keys for keys, _ in parts[-2]]
    vocabulary = np.unique(np.concatenate(wanted))
    *corpora, examples, ratings, subjects = (
        Counted(_over(vocabulary, part), np.array(list(texts.values())))
        for part, texts in zip(parts, [*sides.values(), *made_up], strict=True)
    )
    by_feature = np.zeros(len(vocabulary))
    by_feature[vocabulary.searchsorted(listed)] = list(lexicon.values())
    by_name = dict(zip(sides, corpora, strict=True))
    return Library(
        language, vocabulary, words.words, by_name, examples, ratings, subjects, by_feature
    )


def _reviews(name: str) -> dict[str, float]:
    corpus = read_reviews(name)
    most = min(_MOST_REVIEWS, _MOST_CHARACTERS * len(corpus.texts) // sum(map(len, corpus.texts)))
    texts, labels = at_most(corpus, most, tuple(_SIDES))
    return {text: _SIDES[label] for text, label in zip(texts, labels, strict=True)}


def _with_traditional(
    corpora: dict[str, dict[str, float]], lists: Written
) -> tuple[dict[str, dict[str, float]], Written]:
    """Every fourth review in traditional characters, and the lists in both kinds."""
    from opencc import OpenCC

    convert = OpenCC("s2tw").convert
    mixed = {
        name: {text if n % 4 else convert(text): side for n, (text, side) in enumerate(own.items())}
        for name, own in corpora.items()
    }
    return mixed, Written(*(own | {convert(text): own[text] for text in own} for own in lists))


def _count(texts: Sequence[str], words: WordCollector) -> list[tuple[Keys, Any]]:
    """For each run of texts, its features' keys and its [text, feature] matrix."""
    parts = []
    for start in range(0, len(texts), _AT_ONCE):
        words.add(tokens := VECTORIZER.tokens(texts[start : start + _AT_ONCE]))
        features = VECTORIZER.count(tokens)
        groups, starts = features.matrix.indices, features.matrix.indptr.astype(np.int32)
        values = (1 / length_norms(np.bincount(groups)))[groups].astype(np.float32)
        entries = values, (groups // VECTORIZER.kinds).astype(np.int32), starts
        shape = features.records, len(features.keys)
        parts.append((features.keys, sparse.csc_array(entries, shape=shape)))
    return parts


def _over(vocabulary: Keys, parts: list[tuple[Keys, Any]]) -> Any:
    """One matrix of all the parts, with the vocabulary's features as its columns."""
    rows = []
    for keys, matrix in parts:
        places, is_kept = search_keys(vocabulary, keys)
        kept = matrix[:, is_kept].tocsr()
        entries = kept.data, places[is_kept].astype(np.int32)[kept.indices], kept.indptr
        rows.append(sparse.csr_array(entries, shape=(kept.shape[0], len(vocabulary))))
    return sparse.vstack(rows, format="csr")


def _after_negation(lists: Written) -> dict[int, float]:
    """The opposite side for the key that each word has shortly after a negation.

    That suits English, whose negations the vectorizer knows well. In Portuguese, "no" is "in the".
    """
    words = {word: side for word, side in lists.phrases.items() if f"not {word}" in lists.negated}
    keys = (hash_words([word.encode() for word in words]) ^ NEGATION_MARK) & IDENTITY
    return {key: -side for key, side in zip(keys.tolist(), words.values(), strict=True)}


def _lexicon(lists: Written, given: dict[int, float]) -> dict[int, float]:
    """Sides for n-grams' keys, such that those of each phrase add up to the phrase's side.

    Shorter phrases go first. The longest n-grams of each then make up what its parts leave.
    """
    sides = dict(given)
    wanted = lists.negated | lists.phrases | lists.ratings | star_runs()
    tokens = VECTORIZER.tokens(list(wanted))
    grams: list[dict[int, list[int]]] = [{} for _ in wanted]  # by phrase and kind
    for kind, keys in enumerate(word_grams(tokens, VECTORIZER.ngrams)):
        keys = keys[keys != NO_KEY]
        for phrase, key in zip((keys & CLEAR).tolist(), (keys & ~CLEAR).tolist(), strict=True):
            grams[phrase].setdefault(kind, []).append(key)
    phrases = sorted(zip(np.diff(tokens.bounds).tolist(), range(len(wanted)), wanted, strict=True))
    for _, phrase, text in phrases:
        own = grams[phrase]
        if longest := [key for key in dict.fromkeys(own[max(own)]) if key not in sides]:
            parts = {key for keys in own.values() for key in keys}
            rest = wanted[text] - sum(sides.get(key, 0.0) for key in parts)
            sides |= dict.fromkeys(longest, rest / len(longest))
    return sides
