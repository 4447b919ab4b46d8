import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

import textnb
from textnb import Classifier

TEXTS = [f"{mood} film number {n}" for n in range(12) for mood in ("a lovely", "a dreadful")]


@pytest.mark.parametrize(
    "pair", [("good", "bad"), (10, 9), (True, False), (1.0, -1.0), ("x", " x"), ("", "unsure")]
)
def test_labels_keep_their_type(pair):
    model = pickle.loads(pickle.dumps(Classifier().fit(TEXTS, pair * 12)))
    assert_array_equal(model.predict(["lovely", "dreadful"]), np.array(pair), strict=True)
    assert model.classes_[model.predict_proba(["lovely"]).argmax()] == pair[0]


def test_probabilities_are_the_default_models():
    labels = ["good", "bad"] * 12
    expected = textnb.train(TEXTS, labels).classify(["lovely film"])[0]["probabilities"]
    found = Classifier().fit(pd.Series(TEXTS), labels).predict_proba(np.array(["lovely film"]))
    assert_allclose(found, [[expected["bad"], expected["good"]]])


def test_a_frames_columns_are_found_by_name_and_an_arrays_by_place():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = Classifier().fit(X, y)
    assert model.score(X, y) > 0.94
    assert_allclose(model.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
    assert_allclose(Classifier().fit(X.values, y).predict_proba(X.values), model.predict_proba(X))


def test_a_grid_search_finds_that_word_order_matters():
    texts = [f"{n} {text}" for n in range(8) for text in ("dog bites man", "man bites dog")]
    search = GridSearchCV(Classifier(method="plain"), {"ngrams": [1, 2]}, cv=2)
    assert search.fit(texts, [0, 1] * 8).cv_results_["mean_test_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("name", "label", "least"), [("penguins", "species", 0.96), ("titanic", "Survived", 0.78)]
)
def test_tables_as_they_come(shared, name, label, least):
    table = pd.read_csv(shared / "corpora" / "tables" / f"{name}.csv")
    folds = StratifiedKFold(shuffle=True, random_state=0)
    scores = cross_val_score(Classifier(), table.drop(columns=label), table[label], cv=folds)
    assert scores.mean() >= least
