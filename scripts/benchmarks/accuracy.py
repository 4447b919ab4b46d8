"""Accuracy and calibration on eleven sets of text, with one configuration for all."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

import textnb
from scripts.benchmarks import peers
from scripts.benchmarks.corpora import Corpus, read_corpus, read_split, write_corpus
from scripts.benchmarks.scoring import score
from scripts.benchmarks.tables import percent, print_table
from scripts.benchmarks.timing import TEXTNB, run, scratch
from scripts.benchmarks.tokens import FASTTEXT_PREFIX, tokenized, write_for_fasttext
from textnb.arrays import Flags

SETS = (
    *("imdb", "20news", "sst2", "rt-s", "subj"),
    *("sms-spam", "enron-spam", "de-umsab", "zh-waimai", "th-wisesight"),
    "banking77",
)
PEERS = ("scikit-learn NB", "SVM, words", "SVM, words and characters", "fastText")
DRAWS = 10  # of a small training set
TESTED = 2000  # texts that each of those is scored on
REPEATED = 2000  # training texts, before each is repeated ten times
FIRST_EXAMPLES = 40
FLIPPED = 200


def accuracy_of(train: Corpus, test: Corpus, **options: Any) -> float:
    return score(textnb.train(*train, **options), test).accuracy


def defaults() -> None:
    """textnb alone, which is quick."""
    results = {}
    for name in SETS:
        train, test = read_split(name)
        results[name] = score(textnb.train(*train), test)
    rows = [[n, percent(r.accuracy), f"{r.calibration_error:.3f}"] for n, r in results.items()]
    print_table("Default settings", ["Set", "Accuracy, %", "Calibration error"], rows)
    error = np.mean([result.calibration_error for result in results.values()])
    print(f"\nThe mean calibration error is {error:.3f}.")


def against_peers() -> None:
    margins: list[float] = []
    header = ["Set", *PEERS, "textnb", "Margin over the best"]
    print_table("Beside the peers, %", header, (_beside_peers(name, margins) for name in SETS))
    print(f"\nMargins are ± one paired standard error. Their mean is {100 * np.mean(margins):.2f}.")


def _beside_peers(name: str, margins: list[float]) -> list[str]:
    train, test = read_split(name)
    ours = score(textnb.train(*train), test).is_right
    theirs: list[Flags] = [np.array(test.labels) == found for found in _peer_guesses(train, test)]
    gains = ours.astype(float) - max(theirs, key=np.sum)
    margin, error = gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains))
    margins.append(margin)
    accuracies = [percent(float(is_right.mean())) for is_right in (*theirs, ours)]
    shown = f"{100 * margin:+.2f} ± {percent(error)}"
    return [name, *accuracies, shown]


def _peer_guesses(train: Corpus, test: Corpus) -> Iterator[Sequence[str]]:
    yield peers.naive_bayes().fit(*train).predict(test.texts)
    learned, asked = (
        np.array([tokenized(corpus).texts, corpus.texts], object).T for corpus in (train, test)
    )
    train, test = Corpus(list(learned[:, 0]), train.labels), Corpus(list(asked[:, 0]), test.labels)
    yield peers.linear_svm().fit(*train).predict(test.texts)
    yield peers.character_svm().fit(learned, train.labels).predict(asked)
    with scratch() as folder:
        model = peers.fasttext_model(write_for_fasttext(folder / "train.txt", train))
    yield [labels[0].removeprefix(FASTTEXT_PREFIX) for labels in model.predict(test.texts)[0]]


def published() -> None:
    """Wang and Manning's (2012) figures on IMDB."""
    train, test = read_split("imdb")
    rows = (
        [ngrams, percent(accuracy_of(train, test, method="plain", ngrams=ngrams)), theirs]
        for ngrams, theirs in ((1, 83.55), (2, 86.59))
    )
    print_table("`--method plain` on imdb, %", ["N-grams", "textnb", "Wang and Manning"], rows)


def nbsvm() -> None:
    ours = accuracy_of(*read_split("imdb"), method="nbsvm")
    print(f"\n`--method nbsvm` gets {percent(ours)}% of imdb right.")


def few_examples() -> None:
    header = ["Set", "20 examples", "200 examples", f"{REPEATED:,} ten times over"]
    print_table("Default less plain, in points", header, map(_gains_over_plain, SETS))
    print(f"\nSmall sets give the mean of {DRAWS} draws, then the worst.")


def _gains_over_plain(name: str) -> list[str]:
    train, test = read_split(name)
    test = test.shuffled().first(TESTED)

    def gain(examples: Corpus) -> float:
        return 100 * (accuracy_of(examples, test) - accuracy_of(examples, test, method="plain"))

    small = [[gain(examples) for examples in _draws(train, size)] for size in (20, 200)]
    repeated = gain(train.shuffled().first(REPEATED).repeated(10))
    cells = [f"{np.mean(gains):+.2f} ({min(gains):+.2f})" for gains in small]
    return [name, *cells, f"{repeated:+.2f}"]


def _draws(corpus: Corpus, size: int) -> Iterator[Corpus]:
    samples = (corpus.shuffled(seed).first(size) for seed in count())
    usable = (sample for sample in samples if len(set(sample.labels)) > 1)
    return (next(usable) for _ in range(DRAWS))


def growth() -> None:
    header = ["Set", "Trained afresh", "Grown at once", "Grown by doubling"]
    rows = map(_grown_beside_fresh, ("sms-spam", "imdb"))
    print_table(f"Grown by `learn` from {FIRST_EXAMPLES} examples, %", header, rows)


def _grown_beside_fresh(name: str) -> list[str]:
    train, test = read_split(name)
    train = train.shuffled()
    fresh = accuracy_of(train, test)
    grown = [score(_grown(train, factor), test).accuracy for factor in (len(train.texts), 2)]
    return [name, *map(percent, (fresh, *grown))]


def _grown(corpus: Corpus, factor: int) -> textnb.Model:
    """Each lesson makes the model `factor` times as large, until it has the whole corpus."""
    model, known = textnb.train(*corpus.first(FIRST_EXAMPLES)), FIRST_EXAMPLES
    while known < len(corpus.texts):
        model.learn(corpus.texts[known : known * factor], corpus.labels[known : known * factor])
        known *= factor
    return model


def audit() -> None:
    texts, labels = read_corpus("text/subj-train")
    first, second = sorted(set(labels))
    flipped = np.random.default_rng(0).choice(len(labels), FLIPPED, replace=False).tolist()
    for place in flipped:
        labels[place] = first if labels[place] == second else second
    with scratch() as folder:
        data = write_corpus(folder / "subj.csv", Corpus(texts, labels))
        suspects = list(
            csv.DictReader(io.StringIO(run([TEXTNB, "audit", data, "--format", "csv"])))
        )
    wrong = {texts[place] for place in flipped}
    found = sum(suspect["text"] in wrong for suspect in suspects[:FLIPPED])
    print(
        f"\nWith {FLIPPED} labels of subj flipped, {found} of `audit`'s first {FLIPPED} are those."
    )


PARTS: dict[str, Callable[[], None]] = {
    "defaults": defaults,
    "peers": against_peers,
    "published": published,
    "nbsvm": nbsvm,
    "few": few_examples,
    "growth": growth,
    "audit": audit,
}


def main(*parts: str) -> None:
    for part in parts or PARTS:
        PARTS[part]()
