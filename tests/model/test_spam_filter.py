"""A personal filter: the built-in knowledge, senders, wrong labels and cutoffs."""

import gzip
import json
import random
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import textnb
from tests.mail_examples import FILLER, WORDS, mail, write_mbox
from textnb.filtering import sort_mail
from textnb.mail.mbox import read_mbox
from textnb.model.spam.senders import sender_folds
from textnb.report.explanation import record

LOTTERY = (
    "Dear winner, your email won $1,000,000 in our lottery. To claim your prize, send your full "
    "name and bank details to our claims agent immediately."
)
FORGED = "Authentication-Results: mx.example.org; dmarc=fail\n"
_numbers = count(1000)


def letter(label, sender=None, headers="", words=None):
    """Invented mail, from a sender of its own unless one is given."""
    number = next(_numbers)
    raw = mail(label, number, headers, words)
    sender = sender or f"a@sender{number}.example"
    return raw.replace(f"user{number % 7}@example.com".encode(), sender.encode())


def letters(label, count, **options):
    return [letter(label, **options) for _ in range(count)]


HAM, SPAM = letters("ham", 200), letters("spam", 60)


def spammy(sender=None, headers=""):
    return letter("spam", sender, headers, WORDS["spam"])


@pytest.fixture
def export(tmp_path):
    def export(ham=HAM, spam=SPAM, sent=()):
        folder = tmp_path / f"export{next(_numbers)}"
        for name, messages in ("Inbox", ham), ("Junk", spam), ("Sent", sent):
            if messages:
                write_mbox(folder / name, messages)
        return folder

    return export


@pytest.fixture
def judge(tmp_path):
    def judge(model, *messages):
        """The messages' verdicts and their log-odds of spam."""
        records = model.classify(write_mbox(tmp_path / "new.mbox", messages))
        odds = [r["log_odds"] * (1 if r["prediction"] == "spam" else -1) for r in records]
        return [r["verdict"] for r in records], np.array(odds)

    return judge


def test_an_export_with_no_spam_gives_a_filter_that_goes_on_learning(export, judge, tmp_path):
    notices = []
    textnb.train(export(spam=()), notify=notices.append).save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    assert model.inspect()["examples"] == {"ham": 200, "spam": 0}
    assert "no spam to learn from" in "".join(notices)
    verdicts, before = judge(model, letter("spam", words=LOTTERY.split()), *letters("ham", 30))
    assert verdicts[0] == "spam" and verdicts.count("ham") >= 27
    junk = export(ham=())
    assert model.learn(junk).added == 60
    assert model.inspect()["examples"] == {"ham": 200, "spam": 60}
    assert judge(model, spammy(), letter("ham"))[0] == ["spam", "ham"]
    model.forget(junk)
    assert model.inspect()["examples"] == {"ham": 200, "spam": 0}
    assert judge(model, letter("spam", words=LOTTERY.split()))[1][0] == pytest.approx(before[0])


def test_filters_with_no_spam_merge(export):
    merged = textnb.merge([textnb.train(export(half, ())) for half in (HAM[:100], HAM[100:])])
    assert merged.inspect()["examples"] == {"ham": 200, "spam": 0}


def test_a_filter_keeps_the_built_in_knowledge_that_it_started_from(export, judge, tmp_path):
    from textnb.inputs.source import Source
    from textnb.model.counting import count as count_examples
    from textnb.model.examples import read_examples
    from textnb.model.fitted import fit

    folder, built_in = export(spam=()), textnb.load("spam").fitted
    usual = textnb.train(folder)
    older = replace(built_in, knowledge=replace(built_in.knowledge, fact_weights={"forged": 0.125}))
    stats = count_examples(usual.schema, read_examples(Source.of(folder, None, {}), usual.schema))
    textnb.Model(fit(usual.schema, stats, older)).save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    model.learn(export(letters("ham", 3), ()))
    honest, forged = judge(model, spammy(), spammy(headers=FORGED))[1]
    assert forged - honest == pytest.approx(0.125)


def test_a_senders_other_mail_does_not_help_its_left_out_score(export):
    """Each sender has a word of its own, and nothing else tells the labels apart."""
    chance = random.Random(0)

    def from_senders(label):
        return [
            letter(label, f"a@{name}.example", words=[name, *chance.sample(FILLER, 5)])
            for name in ("".join(chance.sample("aeiouklmnpt", 7)) for _ in range(20))
            for _ in range(5)
        ]

    model = textnb.train(export(from_senders("ham"), from_senders("spam")))
    assert model.inspect()["left_out_accuracy"] < 0.7


def test_folds_keep_domains_whole_unless_one_is_most_of_a_label():
    addresses = [f"u{n % 6}@work.example" for n in range(30)]
    addresses += [f"u{n}@mail{n % 2}.shop{n % 5}.example" for n in range(20)]
    folds = sender_folds(addresses, np.zeros(50, np.intp), np.array([50.0]))
    assert (folds[:24] == folds[6:30]).all() and len(set(folds[:30])) > 1
    assert (folds[30:45] == folds[35:]).all()


def test_spam_in_the_inbox_is_reported_and_surfaced_and_leaves_the_catch(export, judge, tmp_path):
    slipped, notices, new = letters("spam", 4), [], letters("spam", 50)
    model = textnb.train(folder := export(HAM + slipped), notify=notices.append)
    assert "seems to hold spam, about 4 in all" in "".join(notices)
    assert sort_mail(folder, tmp_path / "out", model) == {"ham": 200, "spam": 60, "unsure": 4}
    clean = textnb.train(export(), notify=(notices := []).append)
    assert "seems to hold" not in "".join(notices)
    caught = judge(clean, *new)[0].count("spam")
    assert judge(model, *new)[0].count("spam") >= 0.85 * caught > 30


def test_spam_of_a_kind_that_only_reached_the_inbox_is_surfaced(export, shared, tmp_path):
    ham = corpus(shared, "modern-ham-lists")[:150] + corpus(shared, "household-ham")
    junk = corpus(shared, "modern-spam-scams")[:95] + corpus(shared, "modern-spam-cwl")[:95]
    slipped = corpus(shared, "household-spam")[:12]
    model = textnb.train(export(ham + slipped, junk))
    assert sort_mail(export(slipped, ()), tmp_path / "spam", model)["unsure"] >= 6
    assert sort_mail(export(ham, ()), tmp_path / "ham", model)["ham"] == len(ham)


def test_the_built_in_model_loses_its_say_where_it_misjudges_much_good_mail(export, judge):
    model = textnb.train(export(HAM + letters("ham", 60, words=LOTTERY.split())))
    assert judge(model, letter("ham", words=LOTTERY.split()))[0] == ["ham"]


def sent_to(address):
    return f"From: me@example.org\nTo: {address}, me@example.org\nSubject: hi\n\nhi\n".encode()


def test_people_written_to_are_evidence_of_ham_unless_forged(export, judge):
    model = textnb.train(export(sent=[sent_to("Pat <Pat@friend.example>")]))
    plain, friend = textnb.train(export()), "pat@friend.example"
    mail = [letter("ham", friend), spammy(friend), spammy(friend, FORGED), spammy("me@example.org")]
    verdicts, odds = judge(model, *mail)
    assert verdicts == ["ham", "unsure", "spam", "spam"]
    assert np.sign(odds - judge(plain, *mail)[1]).tolist() == [-1, -1, 0, 0]
    plain.learn(export((), (), [sent_to(friend)]))
    assert judge(plain, *mail)[1] == pytest.approx(odds)


def test_a_model_to_share_holds_no_correspondents(export, judge):
    model = textnb.train(export(sent=[sent_to("pat@friend.example")]), min_count=2)
    assert judge(model, spammy("pat@friend.example"))[0] == ["spam"]


@pytest.mark.parametrize("headers", ["", FORGED])
@pytest.mark.parametrize("was_learned", [False, True])
def test_one_correction_clears_a_sender(export, judge, was_learned, headers):
    offers = [spammy("deals@shop.example", headers) for _ in range(9)]
    model = textnb.train(export(spam=SPAM + offers[:8] * was_learned))
    assert judge(model, offers[8])[0] == ["spam"]
    model.learn(export(offers[:1], ()))
    assert judge(model, offers[8], spammy("other@shop.example"))[0] == ["unsure", "spam"]
    model.forget(export(offers[:1], ()))
    assert judge(model, offers[8])[0] == ["spam"]


def doubtful(model, judge, sender=None, headers=""):
    """A message that is unsure, and nearer to the spam cutoff than to the other."""
    cutoff, chance = model.fitted.cutoffs.spam_cutoff, random.Random(0)
    drafts = [
        letter("spam", sender, headers, chance.choices(WORDS["spam"], k=n % 9) + others)
        for n in range(180)
        for others in [chance.choices(WORDS["ham"] + FILLER, k=n % 10)]
    ]
    odds = judge(model, *drafts)[1]
    is_near = (odds > cutoff - 1.5) & (odds < cutoff - 0.1)
    return drafts[np.flatnonzero(is_near)[0]]


def test_learn_holds_back_inbox_mail_that_looks_like_spam(export, judge, tmp_path):
    model, notices = textnb.train(export()), []
    missed = doubtful(model, judge)
    week = export([*letters("ham", 2), missed, missed], letters("spam", 1))
    changes = model.learn(week, notify=notices.append)
    assert vars(changes) == {"added": 3, "moved": 0, "skipped": 1}
    assert f"looks like spam: 1 ({week / 'Inbox'}:3)" in "".join(notices)
    assert "repeats of mail already read: 1" in "".join(notices)
    assert model.inspect()["examples"] == {"ham": 202, "spam": 61}
    # It is not taken for a rescue once the filter calls it spam.
    lesson = export((), [missed.replace(b"Message-ID: <", b"Message-ID: <x") + b" again\n"])
    model.learn(lesson, weight=20)
    model.save(tmp_path / "m.tnb")
    model = textnb.load(tmp_path / "m.tnb")
    assert judge(model, missed)[0] == ["spam"]
    assert vars(model.learn(week)) == {"added": 0, "moved": 0, "skipped": 4}
    assert model.forget(week) == 3
    assert model.inspect()["examples"] == {"ham": 200, "spam": 80}


@pytest.mark.parametrize("was_held", [False, True])
@pytest.mark.parametrize("way", ["ham=", "labels", "filed", "copied", "answered", "second", "junk"])
def test_the_users_word_on_doubtful_mail_counts(export, judge, tmp_path, way, was_held):
    model = textnb.train(export())
    message = doubtful(model, judge, "news@club.example")
    inbox = export([message], ())
    if was_held:
        assert (model.learn(inbox).skipped, model.forget(inbox)) == (1, 0)
        assert model.learn(inbox).skipped == 1
    second = message.replace(b"Message-ID: <", b"Message-ID: <x") + b"\n" + FILLER[0].encode()
    filed = write_mbox(tmp_path / "filed/Clubs", [message]).parent
    arguments = {
        "ham=": [Path(f"ham={inbox}")],
        "labels": [inbox, ["ham"]],
        "filed": [filed],
        "copied": [[inbox, filed]],
        "answered": [export([message], (), [sent_to("news@club.example")])],
        "second": [export([message, second], ())],
        "junk": [export((), [message])],
    }
    changes = model.learn(*arguments[way])
    assert vars(changes) == {"added": 1 + (way == "second"), "moved": 0, "skipped": 0}
    assert model.forget(inbox) == 1
    assert model.inspect()["examples"] == {"ham": 200 + (way == "second"), "spam": 60}


def test_inbox_mail_that_was_delivered_as_spam_has_been_rescued(export, judge):
    model = textnb.train(export())
    message = doubtful(model, judge, headers="X-Textnb: spam, score=9.00\n")
    assert model.learn(export([message], ())).added == 1


def test_spam_that_was_all_caught_is_counted_but_sets_no_cutoff(export, judge):
    model, caught = textnb.train(export()), [spammy() for _ in range(20)]
    assert set(judge(model, *caught)[0]) == {"spam"}
    for junk, scored in (caught[:10], 260), ([*caught[10:], doubtful(model, judge)], 271):
        assert model.learn(export((), junk)).added == len(junk)
        assert len(model.fitted.history.calibration_set.labels) == scored


@pytest.mark.parametrize("spam", [SPAM, ()], ids=["spam in the inbox", "no spam"])
def test_unlabelled_mail_costs_a_filter_nothing(export, judge, spam):
    slipped = [spammy() for _ in range(3)] if spam else []
    folder = export(HAM + slipped, spam, [sent_to("pat@friend.example")])
    pool, notices = export(letters("ham", 150), letters("spam", 100)), []
    model = textnb.train(folder, unlabelled=pool, notify=notices.append)
    assert ("seems to hold spam" if spam else "--unlabelled is not used") in "".join(notices)
    ham, new_spam = letters("ham", 40), letters("spam", 40)
    alone = judge(textnb.train(folder), *new_spam)[0].count("spam")
    assert judge(model, *new_spam)[0].count("spam") >= 0.9 * alone >= 20 * bool(spam)
    assert "spam" not in judge(model, *ham, spammy("pat@friend.example"))[0]


def test_a_kept_sender_does_not_vouch_for_forged_mail(export, judge):
    model = textnb.train(export(HAM + letters("ham", 3, sender="a@bank.example")))
    mail = spammy("a@bank.example"), spammy("a@bank.example", FORGED)
    assert judge(model, *mail)[0] == ["unsure", "spam"]


def test_one_misclick_does_not_condemn_a_sender(export, judge):
    words = ["quarterly", "statement", "enclosed", "bonus", "loan"]
    bills = letters("ham", 4, sender="bills@bank.example", words=words)
    model = textnb.train(export(HAM + bills[:3]))
    assert model.learn(export((), bills[:1]), weight=1).moved == 1
    assert judge(model, bills[3])[0] != ["spam"]


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_explain_gives_the_verdict_and_the_filters_score_in_parts(export, judge, tmp_path, label):
    model = textnb.train(export(sent=[sent_to("pat@friend.example")]))
    for message in letter(label, "a@deals.top", FORGED), letter(label, "pat@friend.example"):
        [verdict], [odds] = judge(model, message)
        found = record(model.explain(write_mbox(tmp_path / "one.mbox", [message])))
        assert (found["verdict"], found["score"]) == (verdict, pytest.approx(odds))
        assert found["base"] + sum(p["evidence"] for p in found["parts"]) == pytest.approx(odds)
    assert "you have written to this sender" in json.dumps(found)
    assert "verdict" not in record(model.explain("agenda"))


def corpus(shared, name):
    with gzip.open(shared / f"corpora/mail/{name}.mbox.gz") as stream:
        return [message.raw for message in read_mbox(stream)]


@pytest.mark.parametrize("spam", ["modern-spam-cwl", "household-spam"])
def test_list_posts_as_the_only_ham_do_not_make_receipts_spam(shared, export, judge, spam):
    model = textnb.train(export(corpus(shared, "modern-ham-lists"), corpus(shared, spam)[:200]))
    good = corpus(shared, "modern-ham-bulk") + corpus(shared, "household-ham")
    assert judge(model, *good)[0].count("spam") <= 0.02 * len(good)


def test_learning_its_own_verdicts_does_not_lose_the_catch(shared, export, judge):
    chance = random.Random(0)
    ham = chance.sample(corpus(shared, "spamassassin-ham"), 600)
    spam = chance.sample(corpus(shared, "spamassassin-spam"), 800)
    model, tested = textnb.train(export(ham[:300], spam[:200])), spam[600:]
    before = judge(model, *tested)[0].count("spam")
    for week in range(4):
        arrived = spam[200 + week : 600 : 4]
        verdicts = judge(model, *arrived)[0]
        missed = [raw for raw, verdict in zip(arrived, verdicts, strict=True) if verdict != "spam"]
        model.learn(export(ham[300 + week :: 4] + missed, [m for m in arrived if m not in missed]))
    assert judge(model, *tested)[0].count("spam") >= 0.9 * before > 100
