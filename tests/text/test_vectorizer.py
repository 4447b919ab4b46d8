import random
from collections import Counter

import numpy as np
import pytest

from textnb.bayes.sparse import kinds_of
from textnb.model.example_index import text_digests
from textnb.text import vectorizer as negation
from textnb.text.spans import Locator
from textnb.text.tokenize import tokenize
from textnb.text.vectorizer import TextVectorizer
from textnb.text.vocabulary import Namer, WordCollector

FULL = TextVectorizer(ngrams=3, splits_groups=True, extra_features=True)


def random_texts(count):
    chance = random.Random(0)
    words = [f"w{n}" for n in range(300)] + ["naïve", "你", "!", "supercalifragilistic"]
    return [
        " ".join(chance.choices(words, k=chance.choice([0, 1, 2, 9, 80]))) for _ in range(count)
    ]


def named_counts(vectorizer, texts):
    tokens, collector = vectorizer.tokens(texts), WordCollector(vectorizer.stem)
    collector.add(tokens)
    features = vectorizer.count(tokens)
    namer = Namer(collector.words, features.keys, features.matrix.scipy.sum(axis=0))
    is_gram = kinds_of(features.keys) < vectorizer.ngrams
    names = np.full(len(is_gram), "", object)
    names[is_gram] = namer.names(features.keys[is_gram])
    return [{names[i]: row[i] for i in row.nonzero()[0]} for row in features.matrix.scipy.toarray()]


def keys_of(vectorizer, texts):
    features = vectorizer(texts)
    rows = (
        features.matrix.scipy.toarray().reshape(len(texts), features.feature_groups, -1).sum(axis=1)
    )
    return [set(features.keys[row > 0].tolist()) for row in rows]


@pytest.mark.parametrize("term_counts", [False, True])
def test_counts_and_names_match_a_slow_version(term_counts):
    texts = random_texts(60)
    expected = [
        Counter(" ".join(words[i : i + n]) for n in (1, 2, 3, 4) for i in range(len(words) - n + 1))
        for words in map(str.split, texts)
    ]
    if not term_counts:
        expected = [dict.fromkeys(counts, 1) for counts in expected]
    assert named_counts(TextVectorizer(4, term_counts), texts) == expected


def test_a_texts_features_do_not_depend_on_its_batch():
    texts = ["", *random_texts(30), "X", " \n", "é" * 3000, ""]
    assert keys_of(FULL, texts) == [keys_of(FULL, [text])[0] for text in texts]


def test_spacing_and_markup_change_no_feature():
    clean, messy = keys_of(
        FULL, ["a fine film. see it", "  A\tFINE\r\n film.<br /><br />see  it\n"]
    )
    assert clean == messy


def test_each_kind_has_its_own_strand():
    features = FULL(random_texts(10))
    rows, columns = features.matrix.scipy.nonzero()
    assert (rows % FULL.kinds == kinds_of(features.keys)[columns]).all()
    assert set(rows % FULL.kinds) == set(range(FULL.kinds))


def test_fragments_are_runs_of_characters():
    locator = Locator(FULL, FULL.tokens(["So  good!"]))
    [(_, keys, spans)] = locator.occurrences()
    described = zip(*locator.describe(spans), keys, strict=True)
    fragments = {name: int(key) for kind, name, key in described if kind == "fragment"}
    padded = " so good! "
    assert set(fragments) == {padded[i : i + n] for n in (3, 5) for i in range(len(padded) - n + 1)}
    assert fragments[" good"] in keys_of(FULL, ["goodness"])[0]


@pytest.mark.parametrize(
    ("sentence", "word"),
    [
        ("这家店的菜很好吃", "好吃"),
        ("とても美味しいです", "美味しい"),
        ("อาหารอร่อยมาก", "อร่อย"),
        ("음식이맛있어요", "맛있"),
    ],
)
def test_a_sentence_shares_features_with_its_words(sentence, word):
    whole, part = keys_of(TextVectorizer(3), [sentence, word])
    assert part
    assert part < whole


def test_a_negation_reaches_three_words_or_to_punctuation():
    texts = ["fine, isn't a very good film", "never. good", "not", "good"]
    names = [set(counts) for counts in named_counts(TextVectorizer(extra_features=True), texts)]
    assert names[0] - {""} == {"fine", ",", "isn't", "(not) a", "(not) very", "(not) good", "film"}
    assert "good" in names[1] & names[3]


def test_every_negation_has_a_slot():
    assert np.count_nonzero(negation._BY_LEADING_BITS) == len(set(negation._NEGATIONS.split()))


def test_stop_words_and_stems():
    vectorizer = TextVectorizer(2, stem="english", stop_words=("The", "were"))
    assert named_counts(vectorizer, ["The dogs were running", "the"]) == [
        {"dog": 1, "run": 1, "dog run": 1},
        {},
    ]


def test_digests_follow_the_tokens_and_their_order():
    texts = ["a b b a", "A  b\nb a", "b a a b", "a, b", "a , b", "", "a"]
    digests = text_digests(tokenize(texts)).tolist()
    assert digests[0] == digests[1]
    assert len(set(digests)) == len(texts) - 1


def test_keys_never_change():
    """Saved models hold these keys. Changing them takes a new feature version and a migration."""
    texts = ["I don’t like it :( 👎 1/5", "Tiếng Việt 很好吃 อร่อย " + "antidisestablishment " * 70]
    keys = FULL(texts).keys
    sums = [int(keys[kinds_of(keys) == kind].sum()) for kind in range(FULL.kinds)]
    assert sums == [
        0x9B133BAE30C0000,
        0xC8837317F7ACC000,
        0x62F192FFB2810000,
        0xA09588B1F9C20000,
        0x7F404B5D39600000,
        0x86DB0C9A40960000,
        0xD8BBF7E9A4ED8000,
        0x4707435624EDC000,
    ]
    assert text_digests(tokenize(texts)).tolist() == [0x63623A1D5D04E137, 0x92FAD739FBA96CB9]
    assert np.all(keys[1:] > keys[:-1])
