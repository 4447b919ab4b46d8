"""Under three to eight labels, a matrix lets each label's score depend on the others'."""

from dataclasses import replace
from hashlib import md5

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import textnb
from textnb.bayes.weighted.fitting import fit_weights

GRADES = ("1", "2", "3", "4", "5")
WORDS = np.array([md5(b"%d" % number).hexdigest()[:6] for number in range(2000)])


def graded(count, seed, grades=GRADES, shares=None):
    """Texts whose share of praise rises with the grade: no word belongs to a middle grade."""
    random = np.random.default_rng(seed)
    levels = random.choice(len(grades), count, p=shares)
    is_praise = random.random((count, 14)) < (levels[:, None] + 0.5) / len(grades)
    numbers = random.integers(1000, size=(count, 14)) + 1000 * is_praise
    return [" ".join(row) for row in WORDS[numbers]], [grades[level] for level in levels]


def probabilities(model, texts):
    return np.array([list(record["probabilities"].values()) for record in model.classify(texts)])


def mixing(model):
    return model.fitted.weights.columns["text"].mixing


@pytest.fixture(scope="module")
def model():
    return textnb.train(*graded(3000, 0))


def test_it_predicts_unseen_texts_better_than_the_unscaled_weights(model):
    texts, labels = graded(3000, 1)
    fitted = model.fitted
    unscaled = textnb.Model(
        replace(fitted, weights=fit_weights(fitted.joint, fitted.history.calibration_set)[0])
    )
    losses = [log_loss(labels, probabilities(m, texts)) for m in (model, unscaled)]
    assert losses[0] < 0.9 * losses[1]


def test_the_printed_accuracy_holds_on_unseen_texts(model):
    texts, labels = graded(3000, 1)
    found = np.mean([record["prediction"] for record in model.classify(texts)] == np.array(labels))
    assert model.fitted.accuracy == pytest.approx(found, abs=0.04)  # three deviations


def test_scores_are_the_plain_scores_times_the_matrix(model):
    texts, fitted = graded(20, 2)[0], model.fitted
    data = fitted.schema.vectorizers["text"](texts)
    own = fitted.weights.columns["text"]
    evidence = fitted.joint.columns["text"].evidence(data)
    plain = evidence.sums @ own.shared + evidence.bias_features @ own.by_label
    odds = np.exp(plain @ own.mixing + fitted.weights.bias) * fitted.joint.examples
    assert_allclose(probabilities(model, texts), odds / odds.sum(axis=1, keepdims=True), atol=1e-7)


@pytest.mark.parametrize(("n_labels", "is_scaled"), [(2, False), (3, True), (8, True), (9, False)])
def test_which_models_have_it(n_labels, is_scaled, tmp_path):
    textnb.train(*graded(300, 0, "123456789"[:n_labels])).save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    assert (mixing(model) is not None) == is_scaled
    assert model.inspect()["format_version"] == (3 if is_scaled else 2 if n_labels > 8 else 1)


def test_it_is_refitted_when_a_label_is_forgotten():
    texts, labels = graded(600, 0)
    model = textnb.train(texts, labels)
    gone = [text for text, label in zip(texts, labels, strict=True) if label == "3"]
    model.forget(gone, ["3"] * len(gone))
    assert mixing(model).shape == (4, 4)


def test_a_pruned_model_keeps_it_while_it_learns():
    model = textnb.train(*graded(2000, 0), min_count=2)
    before = mixing(model)
    model.learn(*graded(50, 1))
    assert_allclose(mixing(model), before)
    model.learn([f"parcel late {number % 7}" for number in range(300)], ["25"] * 300)
    new = model.labels.index("25")
    assert_allclose(np.delete(np.delete(mixing(model), new, 0), new, 1), before)
    assert mixing(model)[new].tolist() == mixing(model)[:, new].tolist() == [0, 0, 1, 0, 0, 0]
    assert model.classify("parcel late")[0]["prediction"] == "25"


@pytest.mark.parametrize(("grade", "count"), [("2", 1000), ("5", 4000)])
def test_a_pruned_model_is_no_worse_for_more_examples_of_one_label(grade, count):
    """Its matrix stays, so the label's own weight must be fitted to the mixed scores."""
    shares = [0.1, 0.02, 0.08, 0.2, 0.6]
    model = textnb.train(*graded(4000, 0, shares=shares), min_count=2)
    texts, labels = graded(2000, 1, shares=shares)
    before = log_loss(labels, probabilities(model, texts))
    later = zip(*graded(count, 2, shares=shares), strict=True)
    more = [text for text, label in later if label == grade]
    model.learn(more, [grade] * len(more))
    assert log_loss(labels, probabilities(model, texts)) < 1.15 * before


def test_sample_weights_that_sum_to_one_are_too_little_to_fit_it():
    model = textnb.train(*graded(1000, 0), sample_weight=np.full(1000, 0.001))
    assert_allclose(mixing(model), np.eye(5), atol=0.01)
