import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

CORPORA = Path(__file__).parents[2] / "corpora"
HOSTILE = [
    "<script>document.title='ran'</script>",
    '"><img src=x onerror="document.title=1">',
    "</svg></style></title><!--{{7*7}}",
]
BROWSER_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Appended to a copy of the page, to report what the browser laid out.
MEASURING = """<script>document.body.dataset.found = JSON.stringify({
  overflow: document.documentElement.scrollWidth - innerWidth,
  charts: [...document.querySelectorAll("polyline")].map(p => p.getBoundingClientRect().width),
  shade: getComputedStyle(document.querySelector("article mark")).backgroundColor,
  requests: performance.getEntriesByType("resource").length})</script>"""


def read(path="r.html"):
    return LexborHTMLParser(Path(path).read_text(encoding="utf-8"))


def texts(node, selector):
    return [" ".join(found.text().split()) for found in node.css(selector)]


def curve(page, name):
    """In the units of the chart's axes."""
    pairs = page.css_first(f"#{name} polyline").attributes["points"].split()
    return (np.array([pair.split(",") for pair in pairs], float) - (48, 270)) / (260, -260)


@pytest.fixture
def browse(tmp_path):
    """Give a file's document as Chromium has it after loading."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags = [*BROWSER_FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]

    def load(name):
        command = [program, *flags, (tmp_path / name).as_uri()]
        done = subprocess.run(command, capture_output=True, check=True, timeout=120)
        return LexborHTMLParser(done.stdout.decode())

    return load


@pytest.mark.parametrize("how", ["-m m.tnb", "--folds 3", "--test-size 0.4", "--method nbsvm"])
def test_the_page_agrees_with_the_predictions(cli, model, reviews, how):
    rows = reviews("t.csv", 300, seed=1)
    result = cli(f"evaluate t.csv {how} --report r.html --predictions p.json --format json").json
    page, tested = read(), json.loads(Path("p.json").read_text())
    assert texts(page, "#confusion td") == [str(n) for row in result["confusion"] for n in row]
    assert {"great", "superb", "awful", "poor"} & set(texts(page, "#features li bdi"))

    is_pos = np.array([p["true_label"] == "pos" for p in tested])
    chances = np.array([p["probabilities"]["pos"] for p in tested])
    area = (np.sign(chances[is_pos, None] - chances[~is_pos]).mean() + 1) / 2
    average = np.mean([is_pos[chances >= cutoff].mean() for cutoff in chances[is_pos]])
    for name, wanted in (("roc", area), ("precision_recall", average)):
        across, up = curve(page, name).T
        assert abs(np.trapezoid(up, across)) == pytest.approx(wanted, abs=0.004)
        assert texts(page, f"#{name} li")[0].endswith(f"{wanted:.3f}")
    tenth = int(max(p["confidence"] for p in tested) * 10) / 10
    surest = [p for p in tested if p["confidence"] >= min(tenth, 0.9)]
    point = np.mean([(p["confidence"], p["prediction"] == p["true_label"]) for p in surest], axis=0)
    assert curve(page, "reliability")[-1] == pytest.approx(point, abs=0.001)

    wrong = [p for p in tested if p["prediction"] != p["true_label"]]
    worst = sorted(wrong, key=lambda p: -p["log_odds"])[:20]
    assert texts(page, ".source") == [p["source"] for p in worst]
    for article, mistake in zip(page.css("article"), worst, strict=True):
        assert texts(article, ".text") == [rows[int(mistake["source"][6:]) - 1][1]]
        total = sum(map(float, texts(article, "li mark")))
        assert total == pytest.approx(mistake["log_odds"], abs=0.06)


def test_evidence_is_marked_for_its_side_and_repeats_are_one_mistake(cli, model, table):
    table("t.csv", [("angry", "awful poor"), *[("neg", "great superb lovely but dull")] * 3])
    cli("evaluate t.csv -m m.tnb --report r.html")
    known, unknown = read().css("article")
    assert "superb" in texts(known, ".text .for")
    assert "dull" in texts(known, ".text .against")
    assert "lacks the true label" in unknown.text()


def test_a_table(cli):
    cli("evaluate --label Purchased --report r.html", str(CORPORA / "purchases.csv"))
    assert texts(read(), "#columns tbody th") == ["Age", "EstimatedSalary"]
    assert any(re.fullmatch(r"Age = \d+", term) for term in texts(read(), "article li bdi"))


def test_mail(cli, mbox):
    mbox("ham.mbox", [*(f"meeting {n}" for n in range(20)), "prize raffle"])
    mbox("spam.mbox", [f"prize {n}" for n in range(20)])
    cli("evaluate ham=ham.mbox spam=spam.mbox --report r.html")
    assert texts(read(), "article .text")[0] == "prize raffle"
    assert "ham marked spam" in texts(read(), "th")


def test_a_thousand_labels(cli, table):
    rows = [(f"c{n % 1000}", f"topic{n % 1000 // 2} item{n}") for n in range(2000)]
    table("t.csv", rows)
    cli("evaluate t.csv --folds 2 --method plain --report r.html")
    page = read()
    assert len(page.css("#labels tbody tr")) == 1000
    for row in page.css("#confusion tbody tr"):
        assert sum(map(int, texts(row, "td"))) == 2
    assert Path("r.html").stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        ([("pos", "great superb")], "-m m.tnb", "need test examples of two labels"),
        ([("a", "one thing"), ("b", "alone")], "", "only one label to learn"),
        ([("a", "x"), ("a", "x y"), ("b", "y"), ("b", "z"), ("b", "x x")], "--alpha 0", "+inf"),
    ],
)
def test_tiny_inputs(cli, model, table, rows, options, said):
    table("t.csv", rows)
    cli(f"evaluate t.csv {options} --report r.html")
    assert said in read().body.text()
    assert not re.search(r"\bnan\b", read().html)


def test_the_page_is_private_and_replaces_nothing_that_matters(cli, model):
    Path("r.html").write_text("old")
    cli("evaluate train.csv --report r.html")
    assert os.name == "nt" or Path("r.html").stat().st_mode & 0o777 == 0o600
    cli("evaluate train.csv --report train.csv", status=1)
    cli("evaluate train.csv --report m.tnb", status=1)
    cli("evaluate train.csv --report r.html -o r.html", status=2)


def test_in_a_browser_hostile_text_stays_text(cli, table, browse):
    column = "<b>kind"
    rows = [
        (HOSTILE[n % 3], f"{HOSTILE[n % 3 if n > 5 else (n + 1) % 3]} \x1b w{n}", HOSTILE[n % 2])
        for n in range(60)
    ]
    table("<i>.csv", [*rows, (HOSTILE[0], HOSTILE[1] + "x" * 500, "")], ("label", "text", column))
    cli(f"evaluate <i>.csv --columns text,{column} --report r.html")
    page = browse("r.html")
    assert texts(page, "title")[0] == "Evaluation of <i>.csv"
    assert not page.css("script, img, i, a, link, iframe, [src], [href], [onerror]")
    assert texts(page, "#confusion tbody th") == sorted(HOSTILE)
    assert f"{HOSTILE[0]} \ufffd w2" in texts(page, "article .text")
    assert f"{column} = {HOSTILE[0]}" in texts(page, "article li bdi")

    # With its policy gone the page must still be harmless, and can be measured.
    bare, removed = re.subn("<meta http-equiv.*>", "", Path("r.html").read_text(encoding="utf-8"))
    Path("bare.html").write_text(bare + MEASURING, encoding="utf-8")
    page = browse("bare.html")
    found = json.loads(page.body.attributes["data-found"])
    assert (removed, texts(page, "title")[0]) == (1, "Evaluation of <i>.csv")
    assert (found["requests"], found["overflow"] <= 0) == (0, True)
    assert len(found["charts"]) == 7
    assert min(found["charts"][:6]) > 200
    assert found["shade"].startswith(("rgba(230, 159, 0", "rgba(86, 180, 233"))


def test_of_many_labels_the_most_confident_mistakes_come_first(cli, reviews, table):
    table("t.csv", [("mixed" if "keta" in text else x, text) for x, text in reviews("t.csv", 300)])
    cli("evaluate t.csv --folds 2 --report r.html --predictions p.json")
    tested = json.loads(Path("p.json").read_text())
    wrong = [p for p in tested if p["prediction"] != p["true_label"]]
    worst = sorted(wrong, key=lambda p: -p["confidence"])[:20]
    assert texts(read(), ".source") == [p["source"] for p in worst]


@pytest.mark.parametrize("names", [("t37", "t38", "t39"), ("t0", "t1", "never learned")])
def test_curves_are_for_the_tested_labels_however_rare_in_training(cli, table, names):
    table("train.csv", [(f"t{n}", f"word{n} x{copy}") for n in range(40) for copy in range(43 - n)])
    table("test.csv", [(name, f"word{name[1:]}") for name in names])
    cli("train train.csv -o m.tnb")
    cli("evaluate test.csv -m m.tnb --report r.html")
    areas = dict(zip(texts(read(), "#roc bdi"), texts(read(), "#roc small"), strict=True))
    assert areas == {name: "area 0.500" if " " in name else "area 1.000" for name in names}
