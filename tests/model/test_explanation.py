import math

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import textnb

TINY = textnb.train(["a b. a\x7fb", "b a 你 é"], ["x", "y"])
TEXT = "Posish1… word3 POSISH1 <br />word7 &amp; unheard-of ﬁn " + "word9 negish2 " * 20


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "nbsvm"},
        {"method": "plain", "term_counts": True, "ngrams": 2},
        {"distribution": "bernoulli"},
        {"distribution": "complement"},
        {"stem": "english", "stop_words": ["word3"]},
    ],
)
@pytest.mark.parametrize("labels", [("neg", "pos"), ("neg", "neu", "pos")])
def test_the_parts_add_up_to_the_score(make_reviews, options, labels):
    model = textnb.train(*make_reviews(120, labels), **options)
    explanation, [record] = model.explain(TEXT), model.classify(TEXT)
    odds = (
        record["probabilities"][explanation.prediction] / record["probabilities"][explanation.rival]
    )
    assert explanation.prediction == record["prediction"]
    assert explanation.score == pytest.approx(math.log(odds))
    for shares in (
        [p.evidence for p in explanation.parts],
        [e for _, e in explanation.highlights["text"]],
    ):
        assert explanation.base + sum(shares) == pytest.approx(explanation.score)


def test_evidence_falls_on_the_words_as_they_were_written(make_reviews):
    model = textnb.train(*make_reviews(300), method="plain")
    pieces = model.explain("Ünseen… ＰＯＳＩＳＨ1,<br />ﬁne").highlights["text"]
    assert "".join(text for text, _ in pieces) == "Ünseen… ＰＯＳＩＳＨ1, ﬁne"
    assert [text for text, evidence in pieces if evidence] == ["ＰＯＳＩＳＨ1"]


def test_inspect_finds_the_planted_words_and_phrases(make_reviews):
    texts, labels = make_reviews(300)
    phrases = {"pos": "far from being bad", "neg": "bad being from far"}
    model = textnb.train([f"{t} {phrases[x]}" for t, x in zip(texts, labels, strict=True)], labels)
    summary = model.inspect(top=5)
    assert summary["examples"] == {"neg": 150, "pos": 150}
    assert {entry["feature"] for entry in summary["top_features"]["pos"]} == {
        "far from", "from being", "being bad", "far from being", "from being bad",
    }  # fmt: skip


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("ab \x7f\0'.é\u0301\u200b你…ß\ud800"), max_size=12))
@example("a\x7f\x7f\x7f\x7f\x7fb")
def test_any_text_can_be_explained(text):
    explanation = TINY.explain(f"a {text}")
    shares = [evidence for _, evidence in explanation.highlights["text"]]
    assert explanation.base + sum(shares) == pytest.approx(explanation.score)
