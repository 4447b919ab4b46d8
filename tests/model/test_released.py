"""Models saved in a released format. Never regenerate them: every later version must pass."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
from numpy.testing import assert_equal

import textnb

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_scores_and_learns_as_when_it_was_saved(name, tmp_path):
    case, model = EXPECTED[name], textnb.load(RELEASED / name)
    data = case["input"]
    if "-mail" in name:
        (path := tmp_path / "new.eml").write_text(data, encoding="utf-8")
        data = path
    [record] = model.classify(data)
    assert record["probabilities"] == pytest.approx(case["probabilities"], rel=1e-9)
    assert record.get("verdict") == case["verdict"]
    summary = model.inspect()
    assert (summary["examples"], summary["features"]) == (case["examples"], case["features"])
    if case["learned_as"]:
        # The input is one of its examples, so the ledger must still know it.
        assert model.forget(data, [case["learned_as"]]) == 1
        assert model.learn(data, [case["learned_as"]]).added == 1
        assert model.inspect()["features"] == case["features"]


def test_a_compressed_one_saves_to_the_same_arrays(tmp_path):
    """Not the same bytes: how ISA-L compresses may depend on the processor."""
    (released := textnb.load(RELEASED / "3-compact.tnb")).save(tmp_path / "m.tnb")
    first, second = (
        (vars(fitted.history.calibration_set), asdict(fitted.joint.columns["text"]))
        for fitted in (released.fitted, textnb.load(tmp_path / "m.tnb").fitted)
    )
    assert_equal(first, second)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "3-compact.tnb"])
def test_it_saves_to_the_same_bytes(name, tmp_path):
    textnb.load(RELEASED / name).save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (RELEASED / name).read_bytes()
