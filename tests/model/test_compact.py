"""A large calibration set of text is rounded and saved compressed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from numpy.testing import assert_array_equal

import textnb
from textnb.model.stored_arrays import DTYPES, deflated, inflated

LABELS = tuple("abcdefgh")


@pytest.fixture
def examples(make_reviews):
    return make_reviews(1500, LABELS)


@pytest.fixture
def saved(examples, tmp_path):
    textnb.train(*examples).save(tmp_path / "m.tnb")
    return tmp_path / "m.tnb"


def test_the_file_is_smaller_than_its_margins_alone_would_be(saved):
    margins = textnb.load(saved).fitted.history.calibration_set.margins
    assert margins.shape == (1500, 7, 168)
    assert saved.stat().st_size < margins.nbytes / 3


def test_it_learns_and_forgets_as_if_it_had_not_been_saved(examples, saved, make_reviews):
    kept, loaded = textnb.train(*examples), textnb.load(saved)
    loaded.fitted = pickle.loads(pickle.dumps(loaded.fitted))  # as it goes to a Dask worker
    texts, labels = make_reviews(100, LABELS, seed=1)
    for model in kept, loaded:
        model.learn(texts[:50], labels[:50])
        model.forget(examples[0][:20], examples[1][:20])
    assert loaded.classify(texts) == kept.classify(texts)


def test_it_saves_to_the_same_bytes_again(saved, tmp_path):
    textnb.load(saved).save(tmp_path / "again.tnb")
    assert (tmp_path / "again.tnb").read_bytes() == saved.read_bytes()


def test_eight_labels_of_short_texts_take_under_ten_times_their_size(shared, tmp_path):
    table = pd.read_csv(shared / "corpora/intents/banking77-train.csv.gz")
    labels = (table["label"].factorize()[0] % 8).astype(str)
    textnb.train(table["text"].tolist(), labels.tolist()).save(tmp_path / "m.tnb")
    assert (tmp_path / "m.tnb").stat().st_size < 10 * table["text"].str.len().sum()


@given(arrays(sampled_from(sorted(DTYPES)).map(np.dtype), array_shapes()))
def test_an_array_comes_back_as_it_was(array):
    assert_array_equal(inflated(*deflated(array)), array, strict=True)


@pytest.mark.parametrize(
    "edit",
    [{"dtype": "|O"}, {"zlib": b"nonsense"}, *({"shape": (n,)} for n in (0, 99, 101, 1 << 40))],
)
def test_a_damaged_array_is_refused(edit):
    with pytest.raises(ValueError, match="array"):
        inflated(*deflated(np.arange(100))._replace(**edit))
