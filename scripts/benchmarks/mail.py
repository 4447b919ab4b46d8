"""Spam filtering beside bogofilter: mistakes on old and new mail, speed and memory."""

import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import textnb
from scripts.benchmarks.mail_models import Ruling, personal_filter, rulings_of, start_without
from scripts.benchmarks.mailboxes import (
    LABELS,
    copies,
    corpus,
    scrambled,
    with_attachments,
    write_maildir,
    write_mbox,
)
from scripts.benchmarks.sizes import GROWTH_HEADER, growth
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import (
    TEXTNB,
    Command,
    Cost,
    run,
    scratch,
    time_call,
    time_in_turns,
    time_process,
)
from scripts.benchmarks.workloads import Workload
from textnb.batch import Message
from textnb.evaluation.metrics import MailFigures
from textnb.filtering import mark_message, sort_mail

IsTested = Callable[[int, int], bool]  # by a message's position, and its label's total

SPLITS: dict[str, list[IsTested]] = {
    "5 folds (position mod 5)": [
        lambda place, _, fold=fold: place % 5 == fold  # type: ignore[misc]
        for fold in range(5)
    ],
    "first 70% learned": [lambda place, total: place >= int(0.7 * total)],
}
SPEED_COPIES = 5  # of the corpus, which makes 160 MB
MEMORY_COPIES = 34  # over 200,000 messages
_BOGOFILTER_VERDICTS = {"S": "spam", "H": "ham", "U": "unsure"}


# These take a folder with the mailboxes ham, spam and test, and one with the models.
def textnb_training(folder: Path) -> Command:
    return [TEXTNB, "train", *(f"{x}={folder / x}" for x in LABELS), "-o", folder / "mail.tnb"]


def textnb_classifying(folder: Path, trained: Path) -> Command:
    return [TEXTNB, "classify", folder / "test", "-m", trained / "mail.tnb"]


def bogofilter(trained: Path, option: str, mail: Path) -> str:
    source = ["-B", mail] if mail.is_dir() else ["-M", "-I", mail]
    return shlex.join(map(str, ["bogofilter", "-C", "-d", trained / "words", option, *source]))


def bogofilter_training(folder: Path) -> Command:
    ham, spam = bogofilter(folder, "-n", folder / "ham"), bogofilter(folder, "-s", folder / "spam")
    return ["sh", "-c", f"{ham} && {spam}"]


def bogofilter_classifying(folder: Path, trained: Path, option: str = "-T") -> Command:
    # Its status is the last message's verdict, and 3 for an error.
    return ["sh", "-c", f"{bogofilter(trained, option, folder / 'test')}; test $? -lt 3"]


def clear_words(folder: Path) -> None:
    shutil.rmtree(folder / "words", ignore_errors=True)
    (folder / "words").mkdir()


def textnb_rulings(folder: Path) -> Iterator[Ruling]:
    labelled = [folder / label for label in LABELS]
    yield from rulings_of(personal_filter(labelled, start_without("SpamAssassin")), folder / "test")


def bogofilter_rulings(folder: Path) -> Iterator[Ruling]:
    clear_words(folder)
    run(bogofilter_training(folder))
    for verdict, score in map(str.split, run(bogofilter_classifying(folder, folder)).splitlines()):
        yield float(score), _BOGOFILTER_VERDICTS[verdict]


def figures(trials: list[IsTested], decisions: Callable[[Path], Iterator[Ruling]]) -> list[float]:
    found: list[tuple[bool, float, str]] = []
    for is_tested in trials:
        with scratch() as folder:
            tested: list[tuple[str, Message]] = []
            for label in LABELS:
                mail = [(is_tested(n, len(corpus(label))), m) for n, m in enumerate(corpus(label))]
                write_mbox(folder / label, (message for is_held, message in mail if not is_held))
                tested += [(label, message) for is_held, message in mail if is_held]
            write_mbox(folder / "test", (message for _, message in tested))
            pairs = zip(tested, decisions(folder), strict=True)
            found += [(label == "spam", *ruling) for (label, _), ruling in pairs]
    result = MailFigures.of(*map(np.array, zip(*found, strict=True)))
    lost_area = 100 * (result.one_minus_auc or 0)
    return [result.ham_marked_spam, result.spam_missed, result.unsure, lost_area]


def accuracy() -> None:
    def shown(values: Iterable[float]) -> str:
        return " / ".join(f"{value:.3g}" for value in values)

    def rows() -> Iterator[list[str]]:
        for name, trials in SPLITS.items():
            theirs, ours = figures(trials, bogofilter_rulings), figures(trials, textnb_rulings)
            yield [name, shown(theirs), shown(ours)]

    title = "Ham marked spam / spam missed / unsure / 1-AUC in %"
    print_table(title, ["Split", "bogofilter", "textnb"], rows())


def speed() -> None:
    with scratch() as folder:
        for label in LABELS:
            write_mbox(folder / label, copies(corpus(label), range(SPEED_COPIES)))
        test = folder / "test"
        test.write_bytes(b"".join((folder / label).read_bytes() for label in LABELS))
        training = [textnb_training(folder), bogofilter_training(folder)]
        jobs = {"train": time_in_turns(training, 3, lambda: clear_words(folder))}
        classifying = [textnb_classifying(folder, folder), bogofilter_classifying(folder, folder)]
        jobs["classify"] = time_in_turns(classifying, 3)
        rows = [
            [job, theirs, ours, f"{theirs.seconds / ours.seconds:.1f}"]
            for job, (ours, theirs) in jobs.items()
        ]
        header = ["Job", "bogofilter", "textnb", "Times as fast"]
        print_table(f"A mailbox of {test.stat().st_size / 1e6:.0f} MB", header, rows)


def memory() -> None:
    """Each copy's bodies have their letters swapped, so that the vocabulary never stops growing."""
    with scratch() as folder:
        for label in LABELS:
            mail = (
                scrambled(m, n) for n in range(MEMORY_COPIES) for m in copies(corpus(label), [n])
            )
            write_mbox(folder / label, mail)
        cost = time_process(textnb_training(folder), runs=1)
    row = [f"{MEMORY_COPIES * sum(map(len, map(corpus, LABELS))):,}", cost]
    print_table("Training on many messages", ["Messages", "textnb"], [row])


class Case(NamedTuple):
    step: int  # the usual mailbox has every so-manyth message of the corpus
    write: Callable[[Path, Iterable[Message]], Path] = write_mbox
    change: Callable[[list[Message]], list[Message]] = list


class Job(NamedTuple):
    name: str
    ours: Command
    theirs: Command
    call: Callable[[], object]
    before: Callable[[], None] | None = None


CASES = {
    "mbox": Case(3),
    "maildir": Case(8, write_maildir),
    "attachments": Case(250, change=with_attachments),
}


def workload(folder: Path, case: Case, times: int) -> Workload:
    """So many times the usual mail; for 0, one message to test, and one of each label to learn."""
    folder.mkdir()
    mail = {x: case.change(corpus(x)[:: case.step][: None if times else 1]) for x in LABELS}
    for label in LABELS:
        case.write(folder / label, copies(mail[label], range(times or 1)))
    unseen = mail["ham"] + mail["spam"] if times else mail["ham"]
    test = case.write(folder / "test", copies(unseen, range(-times or -1, 0)))
    return Workload(test, unseen[0].raw, None, len(unseen) * (times or 1))


def jobs_on(mail: Workload, trained: Path) -> Iterator[Job]:
    folder, model = mail.path.parent, textnb.load(trained / "mail.tnb")
    yield Job(
        "train",
        textnb_training(folder),
        bogofilter_training(folder),
        partial(textnb.train, [folder / label for label in LABELS]),
        partial(clear_words, folder),
    )
    classifying = textnb_classifying(folder, trained), bogofilter_classifying(folder, trained)
    yield Job("classify", *classifying, partial(model.classify, mail.path))
    if mail.path.is_dir():
        return
    ours: Command = [TEXTNB, "filter", "-m", trained / "mail.tnb"]
    theirs = bogofilter_classifying(folder, trained, "-p")  # passes mail on, with a header added
    if mail.records == 1:
        piped: Command = ["sh", "-c", 'exec "$@" < "$0"', mail.path, *ours]
        yield Job("filter", piped, theirs, partial(mark_message, mail.data, model))
    else:
        sort = partial(sort_mail, mail.path, folder / "sorted", model, overwrite=True)
        yield Job(
            "filter", [*ours, mail.path, "-o", folder / "sorted", "--overwrite"], theirs, sort
        )


def size_rows(name: str, growths: list[list[str]]) -> Iterator[list[object]]:
    costs: dict[str, list[Cost]] = {}
    with scratch() as folder:
        workload(trained := folder / "trained", CASES[name], 1)
        clear_words(trained)
        run(bogofilter_training(trained))
        run(textnb_training(trained))
        for times, runs in (0, 3), (1, 2), (10, 1):  # the longer a run, the less it varies
            mail = workload(folder / str(times), CASES[name], times)
            size = f"{mail.records:,}", f"{mail.megabytes:.1f}"
            for job in jobs_on(mail, trained):
                ours, theirs = time_process(job.ours, runs), time_process(job.theirs, 1, job.before)
                costs.setdefault(job.name, []).append(ours)
                library = f"{1000 * time_call(job.call, runs):,.1f} ms"
                ratio = f"{theirs.seconds / ours.seconds:.2f}"
                yield [f"`{job.name}`", *size, library, ours, theirs, ratio]
    for job_name, (_, usual, large) in costs.items():
        growths.append([f"`{job_name}`", *growth(usual, large)])


def sizes(name: str) -> None:
    growths: list[list[str]] = []
    header = ["Job", "Messages", "MB", "Library", "Command", "bogofilter", "Times as fast"]
    print_table(f"Time and peak memory: {name}", header, size_rows(name, growths))
    print("\nThe least that `train` takes is one message of each label.")
    header = ["Job", *GROWTH_HEADER]
    print_table("Ten times the messages: the command's cost over the usual one", header, growths)


def today() -> None:
    from scripts.benchmarks import mail_today  # it builds on this module

    mail_today.main()


PARTS: dict[str, Callable[[], None]] = {
    "accuracy": accuracy,
    "today": today,
    "speed": speed,
    "memory": memory,
}
PARTS |= {name: partial(sizes, name) for name in CASES}


def main(*parts: str) -> None:
    if {*(parts := parts or tuple(PARTS))} != {"memory"} and not shutil.which("bogofilter"):
        sys.exit("bogofilter: not found; install it, as with `apt-get install bogofilter`")
    for part in parts:
        PARTS[part]()
