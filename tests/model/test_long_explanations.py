"""A long text's explanation is made on demand, and reads like a short one's."""

import csv
import json
import math
import pickle
import tracemalloc

import numpy as np
import pytest

import textnb
from textnb.cells import LazyList
from textnb.cli import run

N_TOKENS = 90_000


@pytest.fixture(scope="module")
def words():
    return [f"w{number}" for number in np.random.default_rng(0).integers(5000, size=N_TOKENS)]


@pytest.fixture(scope="module")
def model(words):
    """It knows nearly all the text's n-grams, and has a second column."""
    texts = [" ".join(words[start : start + 300]) for start in range(0, N_TOKENS, 300)]
    rows = [{"text": text, "size": "SL"[n % 2]} for n, text in enumerate(texts)]
    kinds = {"text": "text", "size": "category"}
    labels = ["a", "b", "c"] * 100
    return textnb.train(rows, labels, method="plain", ngrams=3, columns=list(kinds), type=kinds)


@pytest.fixture(scope="module")
def why(model, words):
    return model.explain({"text": " ".join(words), "size": "S"})


def test_its_parts_and_highlights_read_like_lists(why, words):
    parts, segments = list(why.parts), why.highlights["text"]
    assert isinstance(why.parts, LazyList) and isinstance(segments, LazyList)
    assert why.base + math.fsum(part.evidence for part in parts) == pytest.approx(why.score)
    assert parts == sorted(parts, key=lambda part: -abs(part.evidence))
    assert len({(part.column, part.feature) for part in parts}) == len(parts) == len(why.parts)
    assert [part.feature for part in parts if part.column == "size"] == ["S"]
    for index in 0, -1, 70_000, slice(3), slice(-5, None), slice(9, 2), slice(20_000, 99, -9999):
        assert why.parts[index] == parts[index]
    assert why.parts[5:][2:4] == parts[7:9]
    with pytest.raises(IndexError):
        why.parts[len(parts)]
    assert "".join(text for text, _ in segments) == " ".join(words)
    assert pickle.loads(pickle.dumps(segments)) == list(segments)


def test_items_read_one_by_one_are_made_in_runs():
    runs = []
    items = LazyList(200_001, lambda start, stop: runs.append(start) or range(start, stop))
    assert list(reversed(items)) == list(range(200_000, -1, -1))
    assert items.index(150_000) == 150_000
    assert len(runs) < len(items) / 100


def test_it_is_written_whole(model, why, words, tmp_path):
    model.save(saved := tmp_path / "m.tnb")
    (row := tmp_path / "row.csv").write_text(f"text,size\n{' '.join(words)},S\n")
    for name in "out.json", "out.csv":
        assert run(["explain", str(row), "-m", str(saved), "-o", str(tmp_path / name)]) == 0
    [record], parts = json.loads((tmp_path / "out.json").read_text()), list(map(vars, why.parts))
    assert record["parts"] == parts
    assert record["highlights"]["text"] == list(map(list, why.highlights["text"]))
    with (tmp_path / "out.csv").open(newline="") as file:
        base, *rows = csv.DictReader(file)
    assert float(base["evidence"]) == why.base
    assert [(r["feature"], float(r["evidence"])) for r in rows] == [
        (part["feature"], part["evidence"]) for part in parts
    ]


def test_it_keeps_no_object_for_each_part(model, words):
    row = {"text": " ".join(words), "size": "S"}
    explainer = model.explainer(by_word=False)
    [batch] = model.predict(row)
    tracemalloc.start()
    try:
        [why] = explainer.explain(batch.selected)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 40 * (len(why.parts) + len(why.highlights["text"]))  # a tuple alone takes 56


@pytest.mark.parametrize("method", ["weighted", "plain"])
def test_it_holds_no_table_of_all_features_and_labels(words, method):
    texts = [" ".join(words[start : start + 300]) for start in range(0, N_TOKENS, 300)]
    model = textnb.train(texts, [f"c{n}" for n in range(100)] * 3, method=method, ngrams=3)
    text = " ".join(words)
    tracemalloc.start()
    try:
        why = model.explain(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert why.base + math.fsum(part.evidence for part in why.words) == pytest.approx(why.score)
    assert peak < 8 * 100 * 2 * N_TOKENS  # it has over twice as many features as tokens
