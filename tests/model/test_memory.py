"""Memory stays bounded for words that never repeat, and for many labels."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import textnb
from textnb.limits import Limits


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def new_words(path, rows):
    """Each text has 200 words that no other has."""
    texts = (" ".join(f"unrepeated{row:05}x{n:03}" for n in range(200)) for row in range(rows))
    lines = (f"{'ab'[row % 2]},{text}\n" for row, text in enumerate(texts))
    path.write_text("label,text\n" + "".join(lines))
    return path


def many_labels(count):
    labels = [f"label{number}" for number in range(count)] * 2
    return [f"about {label} and {label}s" for label in labels], labels


def test_memory_stops_growing_at_the_budget(monkeypatch, tmp_path):
    monkeypatch.setenv("TEXTNB_THREADS", "1")  # the peak of several depends on their timing
    limits = Limits(stored_counts=20_000, batch_characters=50_000)

    def peak(rows):
        path = new_words(tmp_path / f"{rows}.csv", rows)
        return peak_bytes(lambda: textnb.train(path, method="plain", ngrams=1, limits=limits))

    peak(20)  # imports take memory too
    assert peak(4000) < 1.1 * peak(2000)  # the sample of examples is full at 2,000


@pytest.mark.parametrize("threads", ["1", "4"])
def test_a_word_that_was_dropped_and_comes_back_has_its_name(monkeypatch, tmp_path, threads):
    monkeypatch.setenv("TEXTNB_THREADS", threads)
    words = np.random.default_rng(0).integers(3000, size=(2000, 20))
    lines = [f"{'ab'[row[0] % 2]},{' '.join(f'w{n}' for n in row)}\n" for row in words]
    path, limits = tmp_path / "words.csv", Limits(stored_counts=2000, batch_characters=3000)
    for rows in 2000, 1950, 1900:  # the input ends at different times after the last trimming
        path.write_text("label,text\n" + "".join(lines[:rows]))
        model = textnb.train(path, method="plain", ngrams=1, limits=limits)
        assert model.fitted.is_trimmed
        assert len(set(model.fitted.words.split())) == model.inspect()["features"]


def test_training_holds_no_table_of_all_examples_and_labels(monkeypatch):
    monkeypatch.setenv("TEXTNB_THREADS", "1")
    texts, labels = many_labels(3000)
    assert peak_bytes(lambda: textnb.train(texts, labels)) < 8 * len(texts) * 3000


def test_many_labels_are_scored_a_few_records_at_a_time():
    texts, labels = many_labels(50)
    model, limits = textnb.train(texts, labels), Limits(scores_at_once=400)
    assert max(found.scores.size for found in model.predict(texts, limits=limits)) == 400
    assert model.classify(texts, limits=limits) == model.classify(texts)


def test_a_repeated_word_is_known_at_a_cost_that_ignores_the_labels():
    texts, labels = many_labels(200)
    model = textnb.train(texts, labels, method="plain")
    [found] = model.predict("about " * 20_000 + "zebra")
    assert peak_bytes(lambda: found.unknown_words) < 20_000 * 200
    assert (found.words, found.unknown_words) == (20_001, 1)


def test_explaining_a_tag_takes_little_more_than_scoring():
    words = [f"w{number}" for number in np.random.default_rng(0).integers(5000, size=90_000)]
    texts = [" ".join(words[start : start + 300]) for start in range(0, len(words), 300)]
    model = textnb.train(texts, [["a"], ["b"], ["a", "c"]] * 100, multi_label=True)
    [found] = model.predict(text := " ".join(words))
    explainer = replace(model.explainer(by_word=False), tags=["a"])
    scoring = peak_bytes(lambda: model.classify(text))
    assert peak_bytes(lambda: list(explainer.explain(found.selected))) < 1.55 * scoring
