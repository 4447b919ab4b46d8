import csv
import io
import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from textnb.cli import run

WORDS = {
    "pos": ["good", "great", "lovely", "superb", "fine", "solid"],
    "neg": ["bad", "awful", "poor", "broken", "dull", "flimsy"],
}
FILLER = [f"{stem}{end}" for stem in ("ket", "lam", "sof", "rug", "pan") for end in "aeiouy"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Run a command in this process and check its status. A string is split at spaces."""

    def invoke(command, *more, status=0):
        outcome = Outcome(run([*command.split(), *more]), *capfd.readouterr())
        assert outcome.status == status, outcome.err
        if status:
            assert outcome.err.splitlines()[-1].startswith("textnb: error: ")
            assert not outcome.out
        return outcome

    return invoke


@pytest.fixture
def spawn():
    """Start a command as a process of its own, with pipes for its streams."""
    started = []

    def start(command, python=(), **streams):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        arguments = [sys.executable, *python, "-m", "textnb", *command.split()]
        started.append(subprocess.Popen(arguments, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def table():
    def write(name, rows, header=("label", "text")):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return rows

    return write


@pytest.fixture
def reviews(table):
    """Write distinct labelled texts, of whose telling words a share `noise` mislead."""

    def write(name, count, seed=0, noise=0.25):
        chance, rows = random.Random(seed), []
        for number in range(count):
            label, other = chance.sample(list(WORDS), 2)
            words = [
                chance.choice(WORDS[other if chance.random() < noise else label]) for _ in "123"
            ]
            words += [*chance.sample(FILLER, 4), f"item{seed}x{number}"]
            chance.shuffle(words)
            rows.append((label, " ".join(words)))
        return table(name, rows)

    return write


@pytest.fixture
def model(cli, reviews):
    """m.tnb, trained on the 200 rows of train.csv."""
    reviews("train.csv", 200)
    cli("train train.csv -o m.tnb")
    return Path("m.tnb")


@pytest.fixture
def mbox():
    def write(name, subjects):
        Path(name).write_text(
            "".join(
                "From a@example.com Mon Jan  1 00:00:00 2024\nFrom: a@example.com\n"
                f"To: b@example.com\nSubject: {subject}\n\nAbout {subject}.\n\n"
                for subject in subjects
            )
        )

    return write
