import random
from pathlib import Path

import pytest

KEYWORDS = "--keywords ham=ham0,ham1 --keywords spam=spam0,spam1"


def text(label, seed):
    rng = random.Random(seed)
    return " ".join(f"{label}{rng.randrange(40)}" for _ in range(8))


def write_table(name, seeds, shown=str):
    labels = {seed: ("ham", "spam")[seed % 2] for seed in seeds}
    rows = [f"{seed},{shown(label)},{text(label, seed)}\n" for seed, label in labels.items()]
    Path(name).write_text("id,label,message\n" + "".join(rows))


def write_mailbox(name, label, seeds):
    message = "From a@example.org Mon Jan  1 00:00:00 2024\nFrom: a@example.org\nSubject: Hi\n"
    Path(name).write_text(
        "".join(f"{message}Message-ID: <{n}@example.org>\n\n{text(label, n)}\n\n" for n in seeds)
    )


@pytest.fixture(autouse=True)
def _tables(_in_scratch_folder):
    write_table("few.csv", range(6))
    write_table("pool.csv", range(100, 400))
    write_table("test.csv", range(500, 600))


def test_labels_in_the_pool_are_ignored(cli):
    write_table("wrong.csv", range(100, 400), lambda label: "other")
    outcome = cli("train few.csv --unlabelled pool.csv -o a.tnb")
    cli("train few.csv --unlabeled wrong.csv -o b.tnb")
    assert Path("a.tnb").read_bytes() == Path("b.tnb").read_bytes()
    assert "The model has 6 examples" in outcome.out
    assert "300 distinct unlabelled texts" in outcome.out


def test_keywords_with_several_pools(cli):
    Path("notes").mkdir()
    Path("notes/one.txt").write_text(text("ham", 1000))
    outcome = cli(f"train --unlabelled pool.csv --unlabelled notes {KEYWORDS},zebra -o m.tnb")
    assert "301 distinct" in outcome.out
    assert "Accuracy is unknown" in outcome.out
    assert "match no text: spam=zebra" in outcome.err
    assert cli("evaluate test.csv -m m.tnb --format json").json["accuracy"] > 0.97
    assert "Keywords of ham: ham0, ham1" in cli("inspect m.tnb").out
    assert "Accuracy, estimated" in cli("learn few.csv -m m.tnb").out


@pytest.mark.parametrize("labels", [KEYWORDS, "ham=ham.mbox spam=spam.mbox"])
def test_a_pool_of_mail(cli, labels):
    for label, first in ("ham", 0), ("spam", 1000):
        write_mailbox(f"{label}.mbox", label, range(first, first + 6))
        write_mailbox(f"{label}-pool.mbox", label, range(first + 100, first + 250))
        write_mailbox(f"{label}-new.mbox", label, range(first + 300, first + 320))
    cli(f"train {labels} --unlabelled ham-pool.mbox --unlabelled spam-pool.mbox -o m.tnb")
    for _ in range(2):
        rows = cli("classify ham-new.mbox spam-new.mbox -m m.tnb").rows
        assert [row["prediction"] for row in rows] == ["ham"] * 20 + ["spam"] * 20
        cli("learn ham=ham.mbox spam=spam.mbox -m m.tnb")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("--unlabelled pool.csv -o m.tnb", 2, "no labels to learn"),
        ("- --unlabelled - -o m.tnb", 2, "only once"),
        (f"{KEYWORDS} --scheduler local -o m.tnb", 2, "one machine"),
        ("few.csv --unlabelled absent.csv -o m.tnb", 1, "absent.csv: no such file"),
    ],
)
def test_refusals(cli, command, status, message):
    assert message in cli(f"train {command}", status=status).err


def test_the_pool_is_not_overwritten(cli):
    before = Path("pool.csv").read_bytes()
    cli("train few.csv --unlabelled pool.csv -o pool.csv", status=1)
    assert Path("pool.csv").read_bytes() == before


@pytest.mark.parametrize("given", ["few.csv", KEYWORDS])
def test_words_from_the_pool_count_as_known(cli, given):
    cli(f"train {given} --unlabelled pool.csv -o m.tnb")
    assert "doesn't know" not in cli("classify test.csv -m m.tnb").err
    assert "doesn't know 100%" in cli("classify -m m.tnb --string", "quite other words").err


@pytest.mark.parametrize(
    ("keywords", "status", "fix"),
    [
        ("ham=ham0, ham1 --keywords spam=spam0", 1, "leave out the spaces"),
        ("ham=ham0,ham1 spam=spam0", 1, "leave out the spaces"),
        ("ham=ham0;spam=spam0", 2, "repeat --keywords"),
    ],
)
def test_keywords_that_were_typed_wrongly(cli, keywords, status, fix):
    assert fix in cli(f"train --unlabelled pool.csv --keywords {keywords} -o m", status=status).err


def test_a_label_whose_keywords_hardly_match_is_pointed_out(cli):
    Path("rare.txt").write_text("a zebra")
    command = f"train --unlabelled pool.csv --unlabelled rare.txt {KEYWORDS} -o m.tnb"
    assert "few of the" not in cli(command).err
    assert "texts have a keyword of zoo (1)" in cli(f"{command} --keywords zoo=zebra").err
