import pytest


def counts(cli, name):
    facts = cli(f"inspect {name} --format json").json
    return facts["examples"], facts["features"]


@pytest.fixture
def more(cli, model, reviews):
    """more.csv, and both.tnb trained on it and train.csv at once."""
    reviews("more.csv", 50, seed=1)
    cli("train train.csv more.csv -o both.tnb")


def test_learn_then_forget(cli, more):
    before = counts(cli, "m.tnb")
    assert "50 added, 0 moved, 0 skipped" in cli("learn more.csv -m m.tnb").out
    assert counts(cli, "m.tnb") == counts(cli, "both.tnb")
    assert "Forgot 50 examples" in cli("forget more.csv -m m.tnb").out
    assert counts(cli, "m.tnb") == before


def test_output_leaves_the_model_alone(cli, model, more):
    before = model.read_bytes()
    cli("learn more.csv -m m.tnb -o new.tnb")
    assert model.read_bytes() == before
    assert counts(cli, "new.tnb") == counts(cli, "both.tnb")


def test_a_false_forget_changes_nothing(cli, model, more):
    before = model.read_bytes()
    assert "more.csv:1" in cli("forget train.csv more.csv -m m.tnb", status=1).err
    assert model.read_bytes() == before


def test_a_weighted_correction_from_a_string(cli, model):
    cli("learn -m m.tnb --string sick --label slang --weight 20")
    assert counts(cli, "m.tnb")[0]["slang"] == 20


def test_known_mail_is_skipped_or_moved(cli, model, mbox):
    mbox("ham.mbox", ["lunch", "minutes", "prize"])
    mbox("spam.mbox", ["pills", "loans"])
    trained = cli("train ham=ham.mbox spam=spam.mbox -o m.tnb --max-false-positive-rate 0.01")
    assert "1% of ham marked spam" in trained.out
    assert "unchanged" in cli("learn ham=ham.mbox -m m.tnb").out
    mbox("spam.mbox", ["pills", "loans", "prize", "casino"])
    assert "1 added, 1 moved, 2 skipped" in cli("learn spam=spam.mbox -m m.tnb").out
    assert counts(cli, "m.tnb")[0] == {"ham": 2, "spam": 4}


def test_a_pruned_model_says_what_it_cannot_do(cli, more):
    cli("train train.csv -o m.tnb --min-count 2")
    assert "no record of its examples" in cli("learn more.csv -m m.tnb").err
    assert "can't forget" in cli("forget more.csv -m m.tnb", status=1).err


def test_merge_into_one_of_its_models(cli, more):
    cli("train more.csv -o more.tnb")
    cli("merge m.tnb more.tnb -o m.tnb")
    assert counts(cli, "m.tnb") == counts(cli, "both.tnb")


def test_merge_refuses_other_settings(cli, more):
    cli("train more.csv -o more.tnb --ngrams 2")
    assert "--ngrams" in cli("merge m.tnb more.tnb -o x.tnb", status=1).err
