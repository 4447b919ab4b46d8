"""With many labels, nothing is held for every example under every label."""

import random
import tracemalloc

import pytest
from sklearn import metrics

import textnb
from textnb.limits import Limits


def examples(labels, each, seed=0):
    """Each text has two of its label's three words, and two that many labels share."""
    chance, names = random.Random(seed), [f"label{n}" for n in range(labels)] * each
    words = (
        [*chance.sample([f"{name}a", f"b{name}", f"c{name}c"], 2), *chance.sample("vwxyz", 2)]
        for name in names
    )
    return [f"{' '.join(own)} n{number}" for number, own in enumerate(words)], names


@pytest.mark.parametrize("has_model", [True, False])
def test_evaluate_holds_no_table_of_all_examples_and_labels(monkeypatch, has_model):
    monkeypatch.setenv("TEXTNB_THREADS", "1")
    texts, labels = examples(2000, 4)
    options = {"method": "plain", "limits": Limits(scores_at_once=100_000)}
    if has_model:
        options = {"model": textnb.train(texts, labels, **options), "limits": options["limits"]}
    else:
        options["test_size"] = 0.99
    tracemalloc.start()
    try:
        textnb.evaluate(texts, labels, **options).macro_f1  # noqa: B018
        assert tracemalloc.get_traced_memory()[1] < 8 * len(texts) * 2000 / 4
    finally:
        tracemalloc.stop()


def test_measures_taken_in_parts_are_those_of_all_the_probabilities():
    model, (texts, labels) = textnb.train(*examples(40, 3)), examples(40, 5, seed=1)
    labels[:30] = labels[30:60]
    result = textnb.evaluate(texts, labels, model=model, limits=Limits(scores_at_once=400))
    found = model.classify(texts)
    table = [[record["probabilities"][label] for label in model.labels] for record in found]
    confusion = metrics.confusion_matrix(labels, [record["prediction"] for record in found])
    assert result.log_loss == pytest.approx(metrics.log_loss(labels, table, labels=model.labels))
    assert result.summary()["confusion"] == confusion.tolist()


def test_audit_finds_the_wrong_labels_among_many():
    texts, labels = examples(150, 4)
    wrong = {row: labels[row] for row in range(0, 150, 10)}
    for row in wrong:
        labels[row] = labels[row + 5]
    found = {s.source: s.suggested_label for s in textnb.audit(texts, labels).suspects}
    assert found == {f"texts:{row + 1}": label for row, label in wrong.items()}
