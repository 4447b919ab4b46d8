"""Inputs of a usual size to time, each of which can be made smaller or ten times as large."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scripts.benchmarks.corpora import Corpus, read_corpus, write_corpus


@dataclass(frozen=True)
class Workload:
    """The same records as the command line and the library take them."""

    path: Path
    data: Any
    labels: list[str] | None  # if they are not in `data`
    records: int

    @property
    def megabytes(self) -> float:
        files = self.path.glob("*/*") if self.path.is_dir() else [self.path]
        return sum(file.stat().st_size for file in files) / 1e6


Saver = Callable[[Path, Any], Workload]


def megabytes(corpus: Corpus) -> float:
    return sum(len(text.encode()) for text in corpus.texts) / 1e6


@cache
def long_reviews() -> Corpus:
    names = ("blitzer-baby", "blitzer-books", "blitzer-electronics", "blitzer-kitchen", "airline")
    rows = [row for name in names for row in zip(*read_corpus(f"reviews/{name}"), strict=True)]
    return Corpus.of(rows).shuffled()


def accented(corpus: Corpus) -> Corpus:
    """With an accent in about a third of the words, and an emoji after each sentence."""
    marks = str.maketrans({"u": "ü", "c": "ç", "y": "ý", ".": ". 🙂", "'": "’"})
    return Corpus([text.translate(marks) for text in corpus.texts], corpus.labels)


def news(labels: int) -> Corpus:
    """The ends of posts to 20 groups, with each group dealt out among its share of the labels."""
    texts, groups = read_corpus("text/20news-test").shuffled()
    dealt = [f"{group}-{number % (labels // 20)}" for number, group in enumerate(groups)]
    return Corpus([text[-600:] for text in texts], dealt)


def measurements(rows: int, columns: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    labels = random.integers(3, size=rows)
    numbers = random.normal(labels[:, None] * random.normal(0, 0.3, columns), 1).round(3)
    table = pd.DataFrame(numbers, columns=[f"x{number}" for number in range(columns)])
    return table.assign(label=np.array(["low", "middle", "high"])[labels])


def as_csv(stem: Path, corpus: Corpus) -> Workload:
    return Workload(write_corpus(stem.with_suffix(".csv"), corpus), *corpus, len(corpus.texts))


def as_files(folder: Path, corpus: Corpus) -> Workload:
    for label in set(corpus.labels):
        (folder / label).mkdir(parents=True)
    for number, (text, label) in enumerate(zip(*corpus, strict=True)):
        (folder / label / f"{number}.txt").write_text(text, "utf-8")
    return Workload(folder, folder, None, len(corpus.texts))


def as_table(stem: Path, table: pd.DataFrame) -> Workload:
    table.to_csv(path := stem.with_suffix(".csv"), index=False)
    return Workload(path, table, None, len(table))


def resized(records: Corpus | pd.DataFrame, count: int) -> Corpus | pd.DataFrame:
    """The first records, starting over when they run out, so the vocabulary stays the same."""
    if isinstance(records, Corpus):
        return records.take(place % len(records.texts) for place in range(count))
    return records.iloc[np.arange(count) % len(records)].reset_index(drop=True)
