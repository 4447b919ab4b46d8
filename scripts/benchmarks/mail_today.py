"""Mistakes on today's mail, from senders and sources never seen, beside bogofilter's."""

from collections.abc import Iterator, Sequence
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np

import textnb
from scripts.benchmarks.disguises import DISGUISES, disguised
from scripts.benchmarks.mail import bogofilter_rulings
from scripts.benchmarks.mail_models import Ruling, parts, personal_filter, rulings_of, start_without
from scripts.benchmarks.mailboxes import LABELS, read_mailbox, write_mbox
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import scratch
from scripts.spam_sources import HOUSEHOLD, PHISHING, SCAMS, TEMPLATES, domain_in
from textnb.arrays import Flags
from textnb.batch import Message
from textnb.evaluation.metrics import MailFigures
from textnb.mail.view import view_of

Mail = list[Message]
LEARNED_SPAM, FEW_SPAM, SLIPPED, WEEKS, SEEDS = 200, 36, 12, 6, 3


class Trial(NamedTuple):
    start: textnb.Model
    ham: Mail  # to learn; with none, `start` itself is tested
    spam: Mail
    new_ham: Mail
    new_spam: Mail


def shuffled(name: str, seed: int = 0) -> Mail:
    return Random(seed).sample(read_mailbox(name), len(read_mailbox(name)))


def household_trials() -> Iterator[Trial]:
    """Each quarter of the household's senders in turn is new, to the built-in model too."""
    ham, spam = (shuffled(f"household-{label}") for label in LABELS)
    for number, part in enumerate(parts()):
        if part.source == HOUSEHOLD:
            senders = {example.sender for example in part.examples}
            (old_ham, new_ham), (old_spam, new_spam) = _split(ham, senders), _split(spam, senders)
            yield Trial(start_without(part=number), old_ham, old_spam, new_ham, new_spam)


def _split(mail: Mail, senders: set[str]) -> tuple[Mail, Mail]:
    is_new = np.array([domain_in(view_of(m.raw).sender.address) in senders for m in mail])
    return list(compress(mail, ~is_new)), list(compress(mail, is_new))


def phishing_trial() -> Trial:
    """List posts and the older phishing; then receipts, newsletters and the newer phishing."""
    phishing, half = read_mailbox("modern-spam-cwl"), len(read_mailbox("modern-spam-cwl")) // 2
    return Trial(
        start_without(HOUSEHOLD, PHISHING, SCAMS, TEMPLATES),
        read_mailbox("modern-ham-lists"),
        Random(0).sample(phishing[:half], LEARNED_SPAM),
        read_mailbox("modern-ham-bulk") + read_mailbox("household-ham"),
        phishing[half:],
    )


def cases() -> Iterator[tuple[str, list[Trial]]]:
    household, clean = list(household_trials()), phishing_trial()
    yield "Built-in model; a household's mail", [t._replace(ham=[], spam=[]) for t in household]
    yield "List posts and phishing; receipts, newsletters and new phishing", [clean]
    unused = [m for m in shuffled("modern-spam-cwl") if m not in clean.spam + clean.new_spam]
    slipped = clean.ham + unused[: len(clean.ham) // 100]
    yield "The same, with 1% of the inbox being spam", [clean._replace(ham=slipped)]
    innocent = [" ".join(view_of(m.raw).text.split()[:300]) for m in clean.ham[:LEARNED_SPAM]]
    views = [view_of(message.raw) for message in clean.new_spam[:LEARNED_SPAM]]
    for name in "none", "`display:none`", "A decoy plain part", "A faked report":
        spam = list(map(Message, disguised(views, innocent, DISGUISES[name])))
        yield (
            f"Phishing's text alone; disguise: {name}",
            [clean._replace(new_ham=[], new_spam=spam)],
        )
    kinds = shuffled("household-spam") + shuffled("modern-spam-scams")
    mixed = clean._replace(spam=kinds[::2], new_spam=kinds[1::2])
    yield "List posts, scams and a household's spam; receipts, newsletters, more spam", [mixed]
    yield "A household's own mail; its other senders", household
    for count in 0, FEW_SPAM:
        yield f"The same, with {count} spam", [t._replace(spam=t.spam[:count]) for t in household]
    others = shuffled("modern-spam-scams")[:95] + shuffled("modern-spam-cwl")[:95]
    posts = shuffled("modern-ham-lists")[:150]
    yield (
        f"The same with list posts, {SLIPPED} of its spam in the inbox, and other spam in Junk",
        [t._replace(ham=posts + t.ham + t.spam[:SLIPPED], spam=others) for t in household],
    )


def _rulings(trial: Trial) -> tuple[list[Ruling], list[Ruling]]:
    """bogofilter's, which needs mail of both kinds, and textnb's."""
    with scratch() as folder:
        learned = [write_mbox(folder / "ham", trial.ham), write_mbox(folder / "spam", trial.spam)]
        test = write_mbox(folder / "test", trial.new_ham + trial.new_spam)
        model = personal_filter(learned, trial.start) if trial.ham else trial.start
        return list(bogofilter_rulings(folder)) if trial.spam else [], list(rulings_of(model, test))


def _shown(is_spam: Sequence[bool], rulings: Sequence[Ruling]) -> str:
    if not rulings:
        return "-"
    labels, (scores, verdicts) = np.array(is_spam), map(np.array, zip(*rulings, strict=True))
    caught = f"{100 * np.mean(verdicts[labels] == 'spam'):.0f}"
    if (area := MailFigures.of(labels, scores, verdicts).one_minus_auc) is None:
        return f"- / - / {caught} / -"
    lost, unsure = (100 * np.mean(verdicts[~labels] == verdict) for verdict in ("spam", "unsure"))
    return f"{lost:.1f} / {unsure:.0f} / {caught} / {100 * area:.1f}"


def mistakes() -> Iterator[list[object]]:
    for name, trials in cases():
        is_spam = [x for t in trials for x in [False] * len(t.new_ham) + [True] * len(t.new_spam)]
        by_filter = zip(*map(_rulings, trials), strict=True)
        figures = [_shown(is_spam, [r for part in own for r in part]) for own in by_filter]
        yield [name, is_spam.count(False), sum(is_spam), *figures]


def unattended(seed: int, with_receipts: bool) -> list[object]:
    """Each week the filter learns its own verdicts: what it didn't catch stays in the inbox.

    So do list posts, and perhaps receipts and newsletters, a kind of good mail that is new to it.
    """
    ham, spam = shuffled("modern-ham-lists", seed), shuffled("modern-spam-cwl", seed)
    spam = Random(seed).sample(spam + shuffled("modern-spam-scams", seed), len(spam))
    bulk = shuffled("modern-ham-bulk", seed) + shuffled("household-ham", seed)
    (ham, coming_ham), (spam, coming_spam, tested) = (
        (ham[:300], ham[300:] + bulk[::2] * with_receipts),
        (spam[:LEARNED_SPAM], spam[LEARNED_SPAM:-300], spam[-300:]),
    )
    with scratch() as folder:

        def got(verdict: str, mail: Mail) -> Flags:
            rulings = rulings_of(model, write_mbox(folder / "test", mail))
            return np.array([given == verdict for _, given in rulings])

        def figures() -> str:
            shares = got("spam", tested), got("unsure", bulk[1::2]), got("spam", bulk[1::2])
            return " / ".join(f"{100 * share.mean():.0f}" for share in shares)

        boxes = [write_mbox(folder / "Inbox", ham), write_mbox(folder / "Junk", spam)]
        model = personal_filter(boxes, phishing_trial().start)
        row: list[object] = ["list posts" + ", receipts" * with_receipts, seed, figures()]
        for week in range(WEEKS):
            caught = got("spam", arrived := coming_spam[week::WEEKS])
            write_mbox(boxes[0], [*coming_ham[week::WEEKS], *compress(arrived, ~caught)])
            write_mbox(boxes[1], compress(arrived, caught))
            model.learn(boxes)
            row += [figures()] * (week % 2)
    return row


def main() -> None:
    title = "Ham marked spam / ham unsure / spam caught / 1-AUC, all in %"
    print_table(title, ["Learned; tested", "Ham", "Spam", "bogofilter", "textnb"], mistakes())
    title = (
        "A filter that learns its own verdicts: spam caught / ham unsure / ham marked spam, in %"
    )
    weeks = [
        "Good mail arriving",
        "Seed",
        "At first",
        *(f"Week {n}" for n in range(2, WEEKS + 1, 2)),
    ]
    print_table(title, weeks, (unattended(s, r) for r in (False, True) for s in range(SEEDS)))
