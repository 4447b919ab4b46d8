"""Spam filtering beside bogofilter: mistakes on the SpamAssassin corpus, speed and memory."""

import gzip
import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from scripts.benchmarks.corpora import corpus_path
from scripts.benchmarks.tables import met, print_table
from scripts.benchmarks.timing import TEXTNB, Command, run, scratch, time_process
from textnb.evaluation.mail import MailFigures
from textnb.sources.mail.mbox import read_mbox, write_message
from textnb.sources.records import Message

LABELS = ("ham", "spam")
IsTested = Callable[[int, int], bool]  # by a message's position, and its label's total
Ruling = tuple[float, str]  # a score that rises with spam, and the verdict

# Each split's trials, and textnb's limits: ham marked spam, spam missed, unsure, 1-AUC in %.
SPLITS: dict[str, tuple[list[IsTested], tuple[float, ...]]] = {
    "5 folds (position mod 5)": (
        [lambda place, _, fold=fold: place % 5 == fold for fold in range(5)],  # type: ignore[misc]
        (4, 149, 342, 0.011),
    ),
    "first 70% learned": ([lambda place, total: place >= int(0.7 * total)], (1, 232, 507, 0.91)),
}
SPEED_COPIES = 5  # of the corpus, which makes 160 MB
MEMORY_COPIES = 34  # over 200,000 messages
_BOGOFILTER_VERDICTS = {"S": "spam", "H": "ham", "U": "unsure"}


@cache
def corpus(label: str) -> list[Message]:
    with gzip.open(corpus_path(f"mail/spamassassin-{label}.mbox.gz")) as stream:
        return list(read_mbox(stream))  # type: ignore[arg-type]


def write_mbox(path: Path, messages: Iterable[Message]) -> Path:
    with path.open("wb") as file:
        for message in messages:
            write_message(file, message)
    return path


def textnb_training(folder: Path) -> Command:
    return [TEXTNB, "train", *(f"{x}={folder / x}" for x in LABELS), "-o", folder / "mail.tnb"]


def bogofilter_training(folder: Path) -> Command:
    script = 'bogofilter -C -d "$0/words" -M -n -I "$0/ham" && '
    return ["sh", "-c", script + 'bogofilter -C -d "$0/words" -M -s -I "$0/spam"', folder]


def bogofilter_classifying(folder: Path) -> Command:
    # Its status is the last message's verdict, and 3 for an error.
    script = 'bogofilter -C -d "$0/words" -M -T -I "$0/test"; test $? -lt 3'
    return ["sh", "-c", script, folder]


def clear_words(folder: Path) -> None:
    shutil.rmtree(folder / "words", ignore_errors=True)
    (folder / "words").mkdir()


def textnb_rulings(folder: Path) -> Iterator[Ruling]:
    run(textnb_training(folder))
    command = [TEXTNB, "classify", folder / "test", "-m", folder / "mail.tnb", "--format", "jsonl"]
    for record in map(json.loads, run([*map(str, command)]).splitlines()):
        yield record["log_odds"] * (1 if record["prediction"] == "spam" else -1), record["verdict"]


def bogofilter_rulings(folder: Path) -> Iterator[Ruling]:
    clear_words(folder)
    run(bogofilter_training(folder))
    for verdict, score in map(str.split, run(bogofilter_classifying(folder)).splitlines()):
        yield float(score), _BOGOFILTER_VERDICTS[verdict]


def figures(trials: list[IsTested], rulings: Callable[[Path], Iterator[Ruling]]) -> list[float]:
    found: list[tuple[bool, float, str]] = []
    for is_tested in trials:
        with scratch() as folder:
            tested: list[tuple[str, Message]] = []
            for label in LABELS:
                mail = [(is_tested(n, len(corpus(label))), m) for n, m in enumerate(corpus(label))]
                write_mbox(folder / label, (message for is_held, message in mail if not is_held))
                tested += [(label, message) for is_held, message in mail if is_held]
            write_mbox(folder / "test", (message for _, message in tested))
            pairs = zip(tested, rulings(folder), strict=True)
            found += [(label == "spam", *ruling) for (label, _), ruling in pairs]
    result = MailFigures.of(*map(np.array, zip(*found, strict=True)))
    lost_area = 100 * (result.one_minus_auc or 0)
    return [result.ham_marked_spam, result.spam_missed, result.unsure, lost_area]


def accuracy() -> None:
    def shown(values: Iterable[float]) -> str:
        return " / ".join(f"{value:.3g}" for value in values)

    def rows() -> Iterator[list[str]]:
        for name, (trials, limits) in SPLITS.items():
            theirs, ours = figures(trials, bogofilter_rulings), figures(trials, textnb_rulings)
            is_met = all(value <= limit for value, limit in zip(ours, limits, strict=True))
            yield [name, shown(theirs), shown(ours), shown(limits), met(is_met)]

    title = "Ham marked spam / spam missed / unsure / 1-AUC in %"
    print_table(title, ["Split", "bogofilter", "textnb", "At most", "Met"], rows())


def copies(label: str, count: int) -> Iterator[Message]:
    """The corpus over again, with other Message-IDs so that no copy is skipped as a repeat."""
    for copy in range(count):
        for message in corpus(label):
            yield replace(message, raw=b"Message-ID: <%d@copy>\n" % copy + message.raw)


def speed() -> None:
    with scratch() as folder:
        for label in LABELS:
            write_mbox(folder / label, copies(label, SPEED_COPIES))
        test = write_mbox(folder / "test", (m for x in LABELS for m in copies(x, SPEED_COPIES)))
        classifying: Command = [TEXTNB, "classify", test, "-m", folder / "mail.tnb"]
        jobs = {
            "train": (
                time_process(bogofilter_training(folder), before=lambda: clear_words(folder)),
                time_process(textnb_training(folder)),
            ),
            "classify": (time_process(bogofilter_classifying(folder)), time_process(classifying)),
        }
        rows = [
            [job, theirs, ours, f"{(ratio := theirs.seconds / ours.seconds):.1f}", met(ratio >= 2)]
            for job, (theirs, ours) in jobs.items()
        ]
        header = ["Job", "bogofilter", "textnb", "Times as fast", "At least 2"]
        print_table(f"A mailbox of {test.stat().st_size / 1e6:.0f} MB", header, rows)


def memory() -> None:
    """Each copy's bodies have their letters swapped, so that the vocabulary never stops growing."""

    def scrambled(label: str) -> Iterator[Message]:
        letters = b"abcdefghijklmnopqrstuvwxyz"
        for copy in range(MEMORY_COPIES):
            table = bytes.maketrans(letters, bytes(Random(copy).sample(letters, len(letters))))
            for message in corpus(label):
                head, body = re.split(rb"(?<=\n)\r?\n|\Z", message.raw, maxsplit=1)
                raw = b"Message-ID: <%d@copy>\n%b\n%b" % (copy, head, body.translate(table))
                yield Message(raw)

    with scratch() as folder:
        for label in LABELS:
            write_mbox(folder / label, scrambled(label))
        cost = time_process(textnb_training(folder), runs=1)
    row = [
        f"{MEMORY_COPIES * sum(map(len, map(corpus, LABELS))):,}",
        cost,
        met(cost.megabytes < 2000),
    ]
    print_table("Training on many messages", ["Messages", "textnb", "Within 2 GB"], [row])


PARTS = {"accuracy": accuracy, "speed": speed, "memory": memory}


def main(*parts: str) -> None:
    if {*(parts := parts or tuple(PARTS))} != {"memory"} and not shutil.which("bogofilter"):
        sys.exit("bogofilter: not found; install it, as with `apt-get install bogofilter`")
    for part in parts:
        PARTS[part]()
