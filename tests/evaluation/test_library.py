import gc
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import textnb
from textnb.batch import Batch
from textnb.evaluation import dataset
from textnb.evaluation.validation import fold_numbers
from textnb.limits import Limits

MESSAGES = Path(__file__).parents[2] / "corpora" / "messages.csv"


def test_folds_are_stratified_and_keep_groups_whole():
    labels = np.repeat([0, 1, 2], [100, 50, 3])
    groups = np.append(np.arange(100) // 2, np.arange(50, 103))
    folds = fold_numbers(labels, groups, 5, seed=0)
    assert (folds[:100:2] == folds[1:100:2]).all()
    assert np.bincount(folds[labels == 0]).tolist() == [20] * 5
    assert np.bincount(folds[labels == 1]).tolist() == [10] * 5
    assert len(set(folds[labels == 2])) == 3


@pytest.mark.parametrize("method", ["weighted", "plain", "nbsvm"])
def test_adding_up_folds_equals_training_on_the_rest(method):
    frame = pd.read_csv(MESSAGES)
    result = textnb.evaluate(frame.text, frame.label, folds=3, method=method, keep=True)
    is_tested = result.scored_by == 0
    model = textnb.train(frame.text[~is_tested], frame.label[~is_tested], method=method)
    wanted = model.classify(frame.text[is_tested]).confidence
    assert result.answers.confidence[is_tested] == pytest.approx(wanted, abs=1e-4)
    assert (len(result.models), result.records.columns["text"]) == (3, frame.text.tolist())


def test_paths_frames_and_models_are_taken_alike():
    frame = pd.read_csv(MESSAGES).rename(columns={"label": "mood"})
    assert textnb.evaluate(MESSAGES).summary() == textnb.evaluate(frame, label="mood").summary()
    assert textnb.evaluate(MESSAGES, model=textnb.train(MESSAGES)).accuracy > 0.9


def test_audit():
    texts = [f"{word} thing {n}" for word in ("good", "bad") for n in range(20)]
    found = textnb.audit(texts, ["neg"] + ["pos"] * 19 + ["neg"] * 20)
    assert [(s.source, s.suggested_label) for s in found.suspects] == [("texts:1", "pos")]
    assert found.originals.columns == {"text": ["good thing 0"]}


def test_input_that_waits_on_disk_gives_the_same_results(tmp_path):
    frame = pd.read_csv(MESSAGES)
    frame = pd.concat([frame, frame[:3].assign(label="other")], ignore_index=True)
    paths = [tmp_path / f"{number}.csv" for number in range(5)]
    for number, path in enumerate(paths):
        frame[number::5].assign(**{f"note{number}": "x"}).to_csv(path, index=False)

    def outcome(**options):
        written, options = [], {"text": "text", **options}
        result = textnb.evaluate(paths, write=lambda _, rows: written.append(rows), **options)
        return textnb.audit(paths, **options), result.summary(), result.sources, written

    held = outcome()
    assert outcome(limits=Limits(held_batches=1)) == held
    found = held[0]
    assert len(found.conflicts) == 3
    assert found.originals.sources == [suspect.source for suspect in found.suspects]
    assert found.originals.columns["label"] == [suspect.given_label for suspect in found.suspects]


@pytest.mark.parametrize("rows", [[], [0], [2, 3, 4, 8], [49, 0, 5, 5, 41, 1]])
def test_stored_rows_come_back_as_from_a_list(rows):
    stored, parts = dataset.StoredRows(held_batches=2), ["abc", "d", "efgh", "ij"] * 16
    for part in parts:
        stored.append(Batch.of({"letter": list(part)}))
    found = stored.take(np.array(rows, np.intp)).columns["letter"]
    assert found == ["".join(parts)[row] for row in rows]


def test_input_on_disk_is_private_and_has_no_name(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    create, files, seen = tempfile.TemporaryFile, [], []
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **options: files.append(create(**options)) or files[-1]
    )

    def look(*predictions):
        seen.extend((os.fstat(f.fileno()).st_mode & 0o077, list(tmp_path.iterdir())) for f in files)

    textnb.evaluate(MESSAGES, write=look, limits=Limits(held_batches=0))
    assert seen and all(found == (0, []) for found in seen)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_clear_error(monkeypatch):
    full, unraisable = Path("/dev/full").open("wb"), []  # noqa: SIM115
    monkeypatch.setattr("tempfile.TemporaryFile", lambda prefix: full)
    monkeypatch.setattr("sys.unraisablehook", unraisable.append)
    with pytest.raises(textnb.TextnbError, match=r"TMPDIR.*free some space"):
        textnb.evaluate(MESSAGES, limits=Limits(held_batches=0))
    gc.collect()
    assert full.closed
    assert not unraisable
