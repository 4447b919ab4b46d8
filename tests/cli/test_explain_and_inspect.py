import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pytest

CORPORA = Path(__file__).parents[2] / "corpora"
TEXT = "great keta superb but a little dull and lovely lama"


@pytest.mark.parametrize("options", ["", "--method plain", "--distribution bernoulli"])
def test_the_parts_add_up_to_the_score_that_classify_gives(cli, model, options):
    cli(f"train train.csv -o m.tnb {options}")
    score = cli("classify -m m.tnb --format jsonl --string", TEXT).json["log_odds"]
    [found] = cli("explain -m m.tnb --format json --string", TEXT).json
    assert found["base"] + sum(p["evidence"] for p in found["parts"]) == pytest.approx(score)
    rows = cli("explain -m m.tnb --format csv --string", TEXT).rows
    assert sum(float(row["evidence"]) for row in rows) == pytest.approx(score, abs=0.01)
    shown = cli("explain -m m.tnb --top 3 --string", TEXT).out
    *terms, total = map(float, re.findall(r" ([-+]\d+\.\d{3})", shown))
    assert len(terms) == 5
    assert (sum(terms), total) == pytest.approx((score, score), abs=0.003)


def test_evidence_is_readable_without_colour(cli, model):
    shown = cli("explain -m m.tnb --string", TEXT).out
    assert "[+superb+]" in shown
    assert "[-dull-]" in shown


def test_every_record_is_explained(cli, model):
    cli("explain train.csv -m m.tnb -o all.json")
    sources = [record["source"] for record in json.loads(Path("all.json").read_text())]
    assert sources == [f"train.csv:{number}" for number in range(1, 201)]


def test_infinite_evidence_is_null_in_json(cli, table):
    table("t.csv", [("a", "x"), ("a", "y"), ("b", "y")], ("label", "colour"))
    cli("train t.csv -o m.tnb --alpha 0 --type colour=category")
    assert cli("explain -m m.tnb --row colour=x --format json").json[0]["score"] is None
    assert "+inf" in cli("explain -m m.tnb --row colour=x").out


def test_inspect(cli, reviews):
    rows = reviews("train.csv", 400, noise=0.1)
    cli("train train.csv -o m.tnb --method plain")
    facts = cli("inspect m.tnb --format json").json
    assert facts["format_version"] == 1
    assert facts["examples"] == Counter(label for label, _ in rows)
    assert facts["features"] == len({word for _, text in rows for word in text.split()})
    telling = cli("inspect m.tnb --top 6 --format csv").rows
    negative = {row["feature"] for row in telling if row["label"] == "neg"}
    assert negative == {"bad", "awful", "poor", "broken", "dull", "flimsy"}
    assert all(word in cli("inspect m.tnb").out for word in ("plain", "flimsy", "superb"))


def cells(shown, start):
    return next(re.split(r"  +", line)[1:] for line in shown.splitlines() if line.startswith(start))


def test_the_weather_example_is_worked_as_in_a_textbook(cli):
    cli("train -o m.tnb --label Play --alpha 0", str(CORPORA / "weather.csv"))
    shown = cli("explain -m m.tnb --row Outlook=Sunny").out
    assert cells(shown, "prior ") == ["4/14 = 0.2857", "10/14 = 0.7143"]
    assert cells(shown, "likelihood of Outlook") == ["2/4 = 0.5", "3/10 = 0.3"]
    assert cells(shown, "evidence")[0] == "5/14 = 0.3571"
    assert cells(shown, "posterior") == ["0.4", "0.6"]
    assert cells(cli("inspect m.tnb").out, "Overcast") == ["0 (0.000)", "5 (0.500)"]


def test_a_weighted_table_shows_its_weights_and_moments(cli, table):
    table("t.csv", [("a", 1), ("a", 3), ("b", 10), ("b", 16)], ("label", "size"))
    cli("train t.csv -o m.tnb --type size=number")
    shown = cli("explain -m m.tnb --row size=2").out
    assert cells(shown, "likelihood of size")[0] == "0.3989"  # the peak of the standard bell
    assert len(cells(shown, "likelihood of size")) == 3
    assert "--method plain" in " ".join(shown.split())
    assert cells(cli("inspect m.tnb").out, "size") == ["2.00 ± 1.00", "13.00 ± 3.00"]


def test_the_walking_example_is_worked_as_in_a_textbook(cli):
    cli("train -o m.tnb --label Commute --alpha 0 --radius 5", str(CORPORA / "commute.csv"))
    shown = cli("explain -m m.tnb --row Age=30,Salary=40").out
    walks = [cells(shown, step)[1] for step in ("prior ", "likelihood", "evidence", "posterior")]
    assert walks == ["10/30 = 0.3333", "3/10 = 0.3", "4/30 = 0.1333", "0.75"]


@pytest.mark.parametrize(("name", "format"), [("r.json.gz", "json"), ("r.txt.gz", "table")])
def test_a_report_named_gz_is_compressed(cli, model, name, format):
    cli(f"inspect m.tnb -o {name}")
    with gzip.open(name, "rt", encoding="utf-8") as file:
        assert file.read() == cli(f"inspect m.tnb --format {format}").out


def test_inspect_shows_the_commonest_of_many_labels(cli, table):
    rows = [(f"label{n}", f"word{n} thing") for n in [*range(130), 129]]
    table("many.csv", rows * 2)
    cli("train many.csv -o many.tnb")
    shown = cli("inspect many.tnb").out
    assert "word129" in shown and "and 30 rarer labels" in shown
    assert len(cli("inspect many.tnb --format json").json["top_features"]) == 130
