import pickle
from dataclasses import replace

import numpy as np

from textnb.batch import Batch, Message, TableFormat

MAIL = Batch(
    "mail",
    "box",
    ["box:1", "box:2", "box:3"],
    {"text": ["a", "b", "c"]},
    labels=["ham", "", "spam"],
    weights=np.array([1.0, 2.0, 3.0]),
    ids=np.array([7, 8, 9], np.uint64),
    messages=[Message(b"A"), Message(b"B"), Message(b"C")],
)


def records(batch):
    fields = batch.sources, batch.columns["text"], batch.labels, batch.weights, batch.ids
    return list(zip(*fields, batch.messages, strict=True))


def test_take_keeps_each_record_together():
    assert records(MAIL.take(np.array([2, 0, 2]))) == [records(MAIL)[row] for row in (2, 0, 2)]
    assert len(MAIL.take(np.empty(0, np.intp))) == 0


def test_take_adds_nothing_that_a_batch_lacks():
    taken = Batch.of({"a": ["x", "y"]}).take(np.array([1]))
    assert taken == Batch.of({"a": ["y"]})


def test_join_undoes_take():
    parts = [MAIL.take(np.array(rows)) for rows in ([0], [1, 2])]
    assert records(Batch.join(parts)) == records(MAIL)


def test_join_fills_in_what_only_some_parts_have():
    first = replace(
        Batch.of({"a": ["x"]}), labels=["ham"], weights=np.array([2.0]), ids=MAIL.ids[:1]
    )
    joined = Batch.join([first, Batch.of({"b": ["y", "z"]})])
    assert joined.columns == {"a": ["x", "", ""], "b": ["", "y", "z"]}
    assert joined.labels == ["ham", "", ""]
    assert joined.weights.tolist() == [2, 1, 1]
    assert joined.ids is None


def test_a_pickled_table_keeps_how_it_is_read():
    table = TableFormat(";", False, False, {"price": ","}, {"a.csv:1": "."}, ("review",))
    assert pickle.loads(pickle.dumps(table)) == table
    assert pickle.loads(pickle.dumps(padded := TableFormat(",", padded=True))) == padded
