import csv
import gzip
import math
import random

import pytest

import textnb


def test_suspects_are_those_that_retraining_without_them_gets_wrong(cli, reviews):
    rows, wanted = reviews("t.csv", 60), {}
    for place, (label, text) in enumerate(rows):
        labels, texts = zip(*rows[:place], *rows[place + 1 :], strict=True)
        [found] = textnb.train(list(texts), labels, method="plain").classify(text)
        if found["prediction"] != label:
            wanted[f"t.csv:{place + 1}"] = found["log_odds"]
    suspects = cli("audit t.csv --method plain").rows
    odds = {row["source"]: float(row["log_odds"]) for row in suspects}
    assert odds == pytest.approx(wanted, abs=0.01)
    assert list(odds.values()) == sorted(odds.values(), reverse=True)
    assert len(odds) > 3


def test_a_suspect_comes_with_its_row_and_left_out_evidence(cli, reviews, table):
    rows = [(*row, "") for row in reviews("t.csv", 200, noise=0)]
    table("t.csv", [*rows, ("pos", "awful dull unique", "Ann")], ("label", "text", "author"))
    first = cli("audit t.csv").rows[0]
    assert (first["source"], first["author"]) == ("t.csv:201", "Ann")
    assert (first["given_label"], first["suggested_label"]) == ("pos", "neg")
    assert {"awful", "dull"} <= set(first["evidence"].split(", "))
    assert "unique" not in first["evidence"]
    assert float(first["confidence"]) == pytest.approx(
        1 / (1 + math.exp(-float(first["log_odds"]))), abs=0.001
    )


def test_conflicting_repeats_are_reported(cli, reviews, table):
    table(
        "t.csv", [("pos", "great superb"), ("neg", "great superb"), *reviews("t.csv", 99, noise=0)]
    )
    outcome = cli("audit t.csv")
    assert "neg at t.csv:2, pos at t.csv:1" in outcome.err
    assert (outcome.rows[0]["source"], outcome.rows[0]["conflicts"]) == (
        "t.csv:2",
        "pos at t.csv:1",
    )


def test_no_suspects(cli, reviews):
    reviews("t.csv", 200, noise=0)
    outcome = cli("audit t.csv")
    assert "suggested_label" in outcome.out
    assert (outcome.rows, outcome.err.splitlines()[-1]) == ([], "0 suspects among 200 examples")


def test_flipped_labels_come_first(cli, shared, table):
    with gzip.open(shared / "corpora/text/subj-train.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    first, second = {label for label, _ in rows}
    flipped = random.Random(0).sample(range(len(rows)), 200)
    for place in flipped:
        rows[place][0] = first if rows[place][0] == second else second
    table("t.csv", rows)
    leaders = {row["source"] for row in cli("audit t.csv").rows[:200]}
    assert len(leaders & {f"t.csv:{place + 1}" for place in flipped}) >= 130
