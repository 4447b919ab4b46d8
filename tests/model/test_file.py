import json
import os
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import textnb
from textnb.batch import BATCH_RECORDS

PREFIX = struct.Struct("<8sIIQQ")


@pytest.fixture
def saved(make_reviews, tmp_path):
    path = tmp_path / "m.tnb"
    textnb.train(*make_reviews(12)).save(path)
    return path


def rewritten(content, edit):
    """A file with an edited header, and a checksum that agrees with it."""
    magic, version, _, header_size, _ = PREFIX.unpack_from(content)
    end = PREFIX.size + header_size
    header = json.loads(content[PREFIX.size : end])
    edit(header)
    text = json.dumps(header).encode()
    body = text + b" " * ((header_size - len(text)) % 64) + content[end:]
    size = len(body) - len(content[end:])
    return PREFIX.pack(magic, version, zlib.crc32(body), size, PREFIX.size + len(body)) + body


def places(value):
    """Every container in a header, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("method", ["weighted", "plain", "nbsvm"])
def test_a_loaded_model_scores_and_saves_the_same(make_reviews, tmp_path, method):
    texts, labels = make_reviews(400, ("a", "b", "ç"))
    model = textnb.train(texts, labels, method=method)
    model.save(tmp_path / "1.tnb")
    loaded = textnb.load(tmp_path / "1.tnb")
    loaded.save(tmp_path / "2.tnb")
    assert loaded.classify(texts) == model.classify(texts)
    assert loaded.inspect() == model.inspect()
    assert (tmp_path / "1.tnb").read_bytes() == (tmp_path / "2.tnb").read_bytes()


def test_counts_stored_in_one_byte_grow_past_it(tmp_path):
    textnb.train(["a"] * 200 + ["b"], ["x"] * 200 + ["y"]).save(tmp_path / "m.tnb")
    model = textnb.merge([textnb.load(tmp_path / "m.tnb")] * 2)
    assert model.inspect()["top_features"]["x"][0]["count"] == 400


def test_the_bytes_do_not_depend_on_the_threads(make_reviews, tmp_path, monkeypatch):
    for threads in "14":
        monkeypatch.setenv("TEXTNB_THREADS", threads)
        textnb.train(*make_reviews(4 * BATCH_RECORDS)).save(tmp_path / threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_only_the_owner_can_read_it(saved):
    assert saved.stat().st_mode & 0o777 == 0o600


def test_it_replaces_nothing_but_a_model(saved, tmp_path):
    (tmp_path / "notes.txt").write_text("precious")
    with pytest.raises(textnb.TextnbError, match="not a textnb model"):
        textnb.load(saved).save(tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "precious"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "not a textnb model"),
        (lambda content: b"\x80\x04cos\nsystem\n.", "not a textnb model"),
        (lambda content: content[:10], "cut short"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content[:8] + b"\x04" + content[9:], "upgrade"),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "checksum"),
        (lambda c: rewritten(c, lambda h: h["arrays"].insert(0, ["<f8", [1 << 40]])), "shape"),
        (lambda c: rewritten(c, lambda h: h["arrays"].insert(0, ["|O", [1]])), "type"),
        (lambda c: rewritten(c, lambda h: h.update(model={"system": {}})), "damaged"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(saved, damage, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(textnb.TextnbError, match=cause) as refusal:
        textnb.load(saved)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("edit", [{"shape": [7, 7, 168]}, {"dtype": 3}, {"zlib": None}])
def test_damage_in_a_compressed_calibration_set_is_refused_when_it_is_needed(saved, edit):
    def damage(header):
        [sample] = (found for found, key in places(header) if key == "margins")
        sample["margins"]["Deflated"].update(edit)

    compact = Path(__file__).parent / "released/3-compact.tnb"
    saved.write_bytes(rewritten(compact.read_bytes(), damage))
    model = textnb.load(saved)
    assert model.inspect() == textnb.load(compact).inspect()
    with pytest.raises(textnb.TextnbError, match=r"m\.tnb: the model is damaged"):
        model.learn(["ash elm"], ["ash"])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # edited counts can be nonsense
@settings(
    max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.integers(0, 10_000), st.sampled_from([None, -1, 0, 1, 3, 2**40, 0.5, "", "x", [], {}, True])
)
def test_an_edited_header_is_refused_or_harmless(saved, place, value):
    def edit(header):
        found = list(places(header))
        container, key = found[place % len(found)]
        container[key] = value

    edited = saved.with_name("edited.tnb")
    edited.unlink(missing_ok=True)
    edited.write_bytes(rewritten(saved.read_bytes(), edit))
    try:
        model = textnb.load(edited)
    except textnb.TextnbError as error:
        assert "damaged" in str(error)
    else:
        assert model.classify("posish1 word2")[0]["prediction"] in model.labels
