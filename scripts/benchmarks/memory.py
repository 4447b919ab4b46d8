"""Inputs that strain memory: words that never repeat, and very many labels."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from scripts.benchmarks.corpora import Corpus, write_corpus
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import TEXTNB, scratch, time_process

_LABELS, _EXAMPLES_EACH = 10_000, 3


def _random_words(random: np.random.Generator, count: int, letters: int) -> list[str]:
    codes = random.integers(ord("a"), ord("z") + 1, (count, letters), np.uint8)
    words: list[str] = codes.view(f"S{letters}").ravel().astype(str).tolist()
    return words


def _new_words(megabytes: int) -> Corpus:
    """Texts of 100 random words of eight letters, under two labels."""
    random, rows = np.random.default_rng(0), megabytes * 1_000_000 // 900
    texts = [" ".join(_random_words(random, 100, 8)) for _ in range(rows)]
    return Corpus(texts, ["ab"[row % 2] for row in range(rows)])


def _many_labels() -> Corpus:
    """Each text has its label's two words, and four drawn by Zipf's law."""
    random = np.random.default_rng(0)
    words, labels = _random_words(random, 2 * _LABELS, 6), [*range(_LABELS)] * _EXAMPLES_EACH
    rows = ([2 * label, 2 * label + 1, *random.zipf(1.2, 4) % len(words)] for label in labels)
    texts = [" ".join(words[number] for number in row) for row in rows]
    return Corpus(texts, [f"c{label}" for label in labels])


_TRAIN = "train INPUT -o MODEL"
_WITH_MANY_LABELS = (
    "classify INPUT -m MODEL",
    "evaluate INPUT -m MODEL",
    "evaluate INPUT",
    "audit INPUT",
    "inspect MODEL",
    "learn INPUT -m MODEL -o COPY",
)
PARTS: dict[str, tuple[Callable[[], Corpus], tuple[str, ...]]] = {
    "words": (lambda: _new_words(150), (_TRAIN,)),
    "more-words": (lambda: _new_words(300), (_TRAIN,)),
    "labels": (_many_labels, (_TRAIN, *_WITH_MANY_LABELS)),
}


def _rows(name: str, folder: Path) -> Iterator[list[object]]:
    corpus, jobs = PARTS[name]
    files = {"INPUT": folder / "input.csv", "MODEL": folder / "a.tnb", "COPY": folder / "b.tnb"}
    size = write_corpus(files["INPUT"], corpus()).stat().st_size
    for job in jobs:
        cost = time_process([TEXTNB, *(files.get(word, word) for word in job.split())], runs=1)
        yield [name, f"`{job}`", f"{size / 1e6:.1f}", cost]


def main(*parts: str) -> None:
    with scratch() as folder:
        rows = (row for name in parts or PARTS for row in _rows(name, folder))
        print_table("Time and peak memory", ["Case", "Job", "MB", "Command"], rows)
