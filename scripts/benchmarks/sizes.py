"""Every job on the least input that it takes, on a usual one, and on ten times that."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import textnb
from scripts.benchmarks import peers
from scripts.benchmarks.corpora import Corpus, read_corpus
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import TEXTNB, Cost, run, scratch, time_call, time_process
from scripts.benchmarks.workloads import (
    Saver,
    Workload,
    accented,
    as_csv,
    as_files,
    as_table,
    long_reviews,
    measurements,
    news,
    resized,
)

GROWTH_HEADER = ("Time", "Memory")
_FEW = 20  # enough to hold two labels, and each of them in five folds


@dataclass(frozen=True)
class Job:
    """In a command, MODEL is trained on the usual input, and COPY is a copy that may change."""

    name: str
    arguments: tuple[str, ...]
    call: Callable[[textnb.Model, Workload], object]
    peer: Callable[..., None] | None = None
    least: int = 1
    usual: int | None = None  # if not all the records


@dataclass(frozen=True)
class Case:
    records: Callable[[], Any]
    jobs: tuple[Job, ...]
    save: Saver = as_csv


def _basics(train: Callable[..., None], classify: Callable[..., None]) -> tuple[Job, Job]:
    return (
        Job("train", ("-o", "COPY"), lambda _, w: textnb.train(w.data, w.labels), train, _FEW),
        Job("classify", ("-m", "MODEL"), lambda model, w: model.classify(w.data), classify),
    )


def _on_reviews(*jobs: Job) -> Case:
    return Case(long_reviews, jobs)


def _shuffled(name: str) -> Callable[[], Corpus]:
    return lambda: read_corpus(name).shuffled()


_TEXT = _basics(peers.train, peers.classify)
_TABLE = _basics(peers.train_table, peers.classify_table)
PARTS = {
    "reviews": Case(long_reviews, _TEXT),
    "messages": Case(_shuffled("reviews/android-apps"), _TEXT),
    "chinese": Case(_shuffled("text/zh-waimai-train"), _TEXT),
    "thai": Case(_shuffled("text/th-wisesight-train"), _TEXT),
    "accents": Case(lambda: accented(long_reviews()), _TEXT),
    "20-labels": Case(partial(news, 20), _TEXT),
    "1000-labels": Case(lambda: news(1000).first(3000), _TEXT),
    "files": Case(lambda: long_reviews().first(3000), _TEXT, as_files),
    "long-table": Case(partial(measurements, 50_000, 8), _TABLE, as_table),
    "wide-table": Case(partial(measurements, 1000, 400), _TABLE, as_table),
    "evaluate": _on_reviews(
        Job(
            "evaluate",
            ("-m", "MODEL"),
            lambda model, w: textnb.evaluate(w.data, w.labels, model=model),
            peers.evaluate,
        )
    ),
    "folds": _on_reviews(
        Job(
            "evaluate",
            ("--folds", "5"),
            lambda _, w: textnb.evaluate(w.data, w.labels, folds=5),
            peers.cross_validate,
            least=_FEW,
            usual=2000,
        )
    ),
    "explain": _on_reviews(
        Job("explain", ("-m", "MODEL"), lambda m, w: list(map(m.explain, w.data)), usual=100)
    ),
    "learn": _on_reviews(
        Job(
            "learn",
            ("-m", "COPY"),
            lambda model, w: textnb.Model(model.fitted).learn(w.data, w.labels),
        )
    ),
    "audit": _on_reviews(Job("audit", (), lambda _, w: textnb.audit(w.data, w.labels), least=_FEW)),
}


@dataclass(frozen=True)
class Bench:
    """A case's records, and a folder with the models trained on them."""

    case: Case
    records: Any
    folder: Path

    @property
    def usual(self) -> int:
        return len(self.records.texts if isinstance(self.records, Corpus) else self.records)

    def workloads(self, job: Job) -> Iterator[Workload]:
        usual = job.usual or self.usual
        same_words = replace(self, records=resized(self.records, usual))
        for count in job.least, usual, 10 * usual:
            yield same_words.workload(count)

    def workload(self, count: int) -> Workload:
        stem = self.folder / str(count)
        shutil.rmtree(stem, ignore_errors=True)
        return self.case.save(stem, resized(self.records, count))

    def train(self) -> textnb.Model:
        path = self.workload(self.usual).path
        run([TEXTNB, "train", path, "-o", self.folder / "MODEL"])
        if any(job.peer for job in self.case.jobs):
            trainer = peers.train_table if self.case.save is as_table else peers.train
            run(peers.command(trainer, path, self.folder / "MODEL.pickle"))
        return textnb.load(self.folder / "MODEL")

    def time_textnb(self, job: Job, workload: Workload, runs: int) -> Cost:
        arguments = [self.folder / word if word.isupper() else word for word in job.arguments]
        restore = partial(shutil.copy, self.folder / "MODEL", self.folder / "COPY")
        return time_process([TEXTNB, job.name, workload.path, *arguments], runs, restore)

    def time_peer(self, job: Job, workload: Workload) -> Cost | None:
        models = [self.folder / f"{word}.pickle" for word in job.arguments if word.isupper()]
        return (
            time_process(peers.command(job.peer, workload.path, *models), 1) if job.peer else None
        )


def growth(usual: Cost, tenfold: Cost) -> list[str]:
    time, memory = tenfold.seconds / usual.seconds, tenfold.megabytes / usual.megabytes
    return [f"{time:.1f}", f"{memory:.2f}"]


def _rows(name: str, growths: list[list[str]]) -> Iterator[list[object]]:
    with scratch() as folder:
        bench = Bench(PARTS[name], PARTS[name].records(), folder)
        model = bench.train()
        for job in bench.case.jobs:
            costs = []
            # The longer a run, the less it varies.
            for workload, runs in zip(bench.workloads(job), (3, 2, 1), strict=True):
                costs.append(ours := bench.time_textnb(job, workload, runs))
                library = time_call(partial(job.call, model, workload), runs)
                theirs = bench.time_peer(job, workload)
                beside = [theirs, f"{theirs.seconds / ours.seconds:.1f}"] if theirs else ["", ""]
                size = [f"{workload.records:,}", f"{workload.megabytes:.1f}"]
                yield [name, f"`{job.name}`", *size, f"{1000 * library:,.1f} ms", ours, *beside]
            growths.append([name, f"`{job.name}`", *growth(*costs[1:])])


def main(*parts: str) -> None:
    growths: list[list[str]] = []
    header = ["Case", "Job", "Records", "MB", "Library", "Command", "scikit-learn", "Times as fast"]
    rows = (row for name in parts or PARTS for row in _rows(name, growths))
    print_table("Time and peak memory", header, rows)
    print("\nThe command and the scikit-learn script are whole processes; the library is one call.")
    header = ["Case", "Job", *GROWTH_HEADER]
    print_table("Ten times the records: the command's cost over the usual input's", header, growths)
