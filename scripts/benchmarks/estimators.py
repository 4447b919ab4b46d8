"""The estimators beside scikit-learn's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from scripts.benchmarks.corpora import read_split
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import time_call
from textnb import estimators

ROWS = 1_000_000
COLUMNS = 20  # and the entries in a sparse row
SPARSE_COLUMNS = 50_000
COUNTING = ["MultinomialNB", "BernoulliNB", "ComplementNB"]
FIGURES = ["scikit-learn, s", "textnb, s", "Times as fast"]


def main() -> None:
    print_table(
        f"Classifiers on {ROWS:,} rows",
        ["Estimator", "Data", "Classes", "Call", *FIGURES],
        classifier_rows(),
    )
    print_table(
        "Vectorizer and CountVectorizer on IMDB",
        ["N-grams", "Call", *FIGURES],
        vectorizer_rows(),
    )


def classifier_rows() -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    for data, X, names in _matrices(random):
        for n_classes in (2, 10):
            y = random.integers(n_classes, size=ROWS)
            for name in names:
                pair = getattr(naive_bayes, name)(), getattr(estimators, name)()
                for call, arguments in (("fit", (X, y)), ("predict_proba", (X,))):
                    calls = [partial(getattr(model, call), *arguments) for model in pair]
                    yield [name, data, n_classes, call, *_compared(calls)]


def vectorizer_rows() -> Iterator[list[object]]:
    train, test = read_split("imdb")
    for longest in (1, 2):
        pair = [kind(ngram_range=(1, longest)) for kind in (CountVectorizer, estimators.Vectorizer)]
        for call, texts in (("fit_transform", train.texts), ("transform", test.texts)):
            calls = [partial(getattr(vectorizer, call), texts) for vectorizer in pair]
            yield [f"1 to {longest}", call, *_compared(calls)]


def _matrices(random: np.random.Generator) -> Iterator[tuple[str, Any, list[str]]]:
    shape = ROWS, COLUMNS
    yield f"{COLUMNS} numbers", random.normal(size=shape), ["GaussianNB"]
    yield f"{COLUMNS} codes", random.integers(8, size=shape), ["CategoricalNB"]
    counts = random.integers(4, size=shape).astype(np.float64)
    yield f"{COLUMNS} counts", counts, COUNTING
    columns = random.integers(1, SPARSE_COLUMNS // COLUMNS, shape).cumsum(axis=1)
    arrays = counts.ravel() + 1, columns.ravel(), np.arange(0, counts.size + 1, COLUMNS)
    yield (
        f"sparse, {SPARSE_COLUMNS:,} wide",
        sparse.csr_matrix(arrays, (ROWS, SPARSE_COLUMNS)),
        COUNTING,
    )


def _compared(calls: list[partial[Any]]) -> list[str]:
    theirs, ours = (time_call(call, runs=2) for call in calls)
    return [f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}"]
