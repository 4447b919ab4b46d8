import csv
import gzip
import random

import pytest


@pytest.fixture(scope="session")
def make_reviews():
    """Texts in which each label favours some words, among many that say nothing."""

    def make(count, labels=("neg", "pos"), seed=0):
        chance = random.Random(seed)
        filler = [f"word{n}" for n in range(200)]
        given = [labels[n % len(labels)] for n in range(count)]
        texts = []
        for label in given:
            cues = [label if chance.random() < 0.7 else chance.choice(labels) for _ in range(3)]
            words = [f"{cue}ish{chance.randrange(5)}" for cue in cues]
            words += chance.choices(filler, k=chance.choice([2, 8, 40]))
            chance.shuffle(words)
            texts.append(" ".join(words))
        return texts, given

    return make


@pytest.fixture(scope="session")
def corpus(shared):
    def read(name):
        path = shared / "corpora" / "text" / f"{name}.csv.gz"
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        return [row["text"] for row in rows], [row["label"] for row in rows]

    return read
