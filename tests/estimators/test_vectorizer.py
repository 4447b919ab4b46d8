import pickle
import random

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from textnb import MultinomialNB, TextnbError, Vectorizer

WORDS = ["the", "of", "Café", "хорошо", "don't", "!", "😀", *(f"w{n}" for n in range(300))]
SPLIT_AT_SPACES = {"token_pattern": r"\S+"}


def texts(count, seed):
    chance, odds = random.Random(seed), [1 / rank for rank in range(1, len(WORDS) + 1)]
    return [" ".join(chance.choices(WORDS, odds, k=chance.randrange(9))) for _ in range(count)]


@pytest.mark.parametrize(
    ("count", "parameters"),
    [
        (200, {}),
        (200, {"ngram_range": (1, 3), "binary": True}),
        (200, {"ngram_range": (2, 3), "min_df": 2}),
        (200, {"ngram_range": (1, 2), "min_df": 0.01, "max_df": 0.2}),
        (200, {"ngram_range": (1, 2), "stop_words": "english"}),
        (200, {"stop_words": ["w1", "café"], "max_df": 30}),
        (20_000, {"ngram_range": (1, 2), "max_features": 8}),
        (20_000, {"ngram_range": (1, 2)}),
    ],
)
def test_names_and_counts_are_those_of_splitting_at_spaces(count, parameters):
    train, test = texts(count, 0), texts(50, 1)
    ours, peer = Vectorizer(**parameters), CountVectorizer(**parameters, **SPLIT_AT_SPACES)
    found, expected = ours.fit_transform(iter(train)), peer.fit_transform(train)
    ours = pickle.loads(pickle.dumps(ours))
    assert sorted(ours.get_feature_names_out()) == peer.get_feature_names_out().tolist()
    order = [ours.vocabulary_[name] for name in peer.get_feature_names_out()]
    assert (found.format, found.dtype, found.has_canonical_format) == ("csr", expected.dtype, True)
    assert (found[:, order] != expected).nnz == 0
    assert (ours.transform(test)[:, order] != peer.transform(test)).nnz == 0


def test_stems_are_the_names():
    vectorizer = Vectorizer(stem="english", ngram_range=(1, 2)).fit(["running dogs", "runs"])
    assert sorted(vectorizer.vocabulary_) == ["dog", "run", "run dog"]


def test_missing_and_unknown_texts_are_empty_rows():
    vectorizer = Vectorizer().fit(["a b"])
    assert_array_equal(vectorizer.transform(pd.Series([None, "c", "a"])).sum(axis=1).A1, [0, 0, 1])
    assert vectorizer.transform([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({}, "one text", "pass a list"),
        ({}, pd.DataFrame({"text": ["a"]}), "one column"),
        ({}, [], "empty vocabulary"),
        ({"min_df": 2}, ["a"], "empty vocabulary"),
        ({"ngram_range": (2, 1)}, ["a"], "ngram_range"),
        ({"max_features": 0}, ["a"], "max_features"),
        ({"stop_words": "klingon"}, ["a"], "stop_words"),
        ({"stem": "klingon"}, ["a"], "klingon"),
    ],
)
def test_bad_input_is_refused(parameters, data, message):
    with pytest.raises(TextnbError, match=message):
        Vectorizer(**parameters).fit(data)


def test_a_grid_search_finds_that_word_order_matters():
    grid = {"vectorizer__ngram_range": [(1, 1), (1, 2)]}
    search = GridSearchCV(make_pipeline(Vectorizer(), MultinomialNB()), grid, cv=2)
    search.fit(["dog bites man", "man bites dog"] * 4, ["dull", "news"] * 4)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]
