"""From five labels on, the weighted method also weighs a feature by how few labels have it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import textnb
from textnb.bayes.count_table import CountTable
from textnb.bayes.distribution import Targets
from textnb.bayes.weighted.text import WeightedText
from textnb.text.vectorizer import TextVectorizer

LABELS = ("billing", "delivery", "login", "refund", "returns", "stock", "warranty", "website")


def uses_icf(model):
    return model.fitted.joint.columns["text"].uses_icf


def accuracy(model, texts, labels):
    return np.mean([record["prediction"] for record in model.classify(texts)] == np.array(labels))


def test_the_third_sum_is_the_first_times_the_inverse_class_frequency():
    vectorizer = TextVectorizer(splits_groups=True)
    texts = ["one two all", "two x all", "x y all", "x y all", "x y all"]
    column = WeightedText(count_table=CountTable.empty(1))
    column = column.count(vectorizer(texts), Targets(np.arange(5), 5)).with_best_basis()
    sums = column.evidence(vectorizer(["one", "two", "all"])).sums.reshape(3, 5, -1, 3).sum(axis=2)
    assert sums[0, 0, 0] == pytest.approx(np.log(2 * 4 / 1) - np.log(1 * 4 / 2))
    assert_allclose(sums[:, :, 2], sums[:, :, 0] * np.log([[5 / 1], [5 / 2], [5 / 5]]))


@pytest.mark.parametrize("n_labels", [4, 5])
def test_a_model_keeps_its_basis_when_saved_and_when_labels_change(
    make_reviews, tmp_path, n_labels
):
    texts, labels = make_reviews(200, LABELS[:n_labels])
    trained = textnb.train(texts, labels)
    trained.save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    assert model.classify(texts[:9]) == trained.classify(texts[:9])
    model.forget(texts[::n_labels], labels[::n_labels])
    assert uses_icf(model) == (n_labels == 5)
    model.learn(*make_reviews(120, LABELS[5:]))
    assert uses_icf(model) == (n_labels == 5)


@pytest.mark.parametrize("sizes", [(900, 200), (300, 500)])
@pytest.mark.parametrize("order", [1, -1])
def test_models_with_different_bases_merge(make_reviews, sizes, order):
    many, few = make_reviews(sizes[0], LABELS[:6]), make_reviews(sizes[1], LABELS[6:])
    merged = textnb.merge([textnb.train(*many), textnb.train(*few)][::order])
    whole = textnb.train(many[0] + few[0], many[1] + few[1])
    assert uses_icf(merged) == (sizes[0] > sizes[1])
    unseen = make_reviews(800, LABELS, seed=1)
    # With one basis too, merging whole labels costs up to 9 points on these texts.
    assert accuracy(merged, *unseen) > accuracy(whole, *unseen) - 0.1


def test_a_pruned_model_keeps_the_basis_of_its_weights_in_a_merge(make_reviews):
    pruned = textnb.train(*make_reviews(900, LABELS[:6]), min_count=2)
    merged = textnb.merge([textnb.train(*make_reviews(20, LABELS[:2], seed=1)), pruned])
    assert uses_icf(merged)


def test_a_model_with_a_pool_keeps_its_basis_when_saved(make_reviews, tmp_path):
    pool, _ = make_reviews(300, LABELS, seed=1)
    trained = textnb.train(*make_reviews(80, LABELS), unlabelled=pool)
    trained.save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    assert uses_icf(model)
    assert model.classify(pool[:9]) == trained.classify(pool[:9])


def test_labels_that_are_noise_get_chance_confidence(make_reviews):
    texts, _ = make_reviews(1600, LABELS)
    shares = [0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.05, 0.05]
    labels = np.random.default_rng(0).choice(LABELS, 1200, p=shares).tolist()
    model = textnb.train(texts[:1200], labels)
    confidence = np.mean([record["confidence"] for record in model.classify(texts[1200:])])
    assert (model.fitted.accuracy, confidence) == pytest.approx((0.3, 0.3), abs=0.05)


def test_each_of_many_labels_gets_a_bias_of_its_own():
    """Only one label has texts with no telling word, which no sum of evidence can show."""
    random, names = np.random.default_rng(0), [f"topic{number}" for number in range(30)]
    labels = random.choice(names, 3000).tolist()
    texts = [
        f"about {label} {random.random()}" if label != "topic7" else str(random.integers(1 << 40))
        for label in labels
    ]
    [record] = textnb.train(texts, labels).classify("nothing known")
    assert record["prediction"] == "topic7"
    assert record["confidence"] > 0.3


def test_the_printed_accuracy_allows_for_labels_that_are_not_negatives(shared):
    def read(part):
        table = pd.read_csv(shared / f"corpora/multilabel/goemotions-{part}.csv.gz")
        table = table[~table["labels"].str.contains(r"\||neutral")][:6000]
        return table["text"].tolist(), table["labels"].tolist()

    model = textnb.train(*read("train"))
    assert model.fitted.accuracy == pytest.approx(accuracy(model, *read("test")), abs=0.025)
