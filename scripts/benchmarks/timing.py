"""Timing whole processes, and calls within this one."""

import os
import shlex
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scripts.benchmarks.corpora import ROOT

Command = Sequence[str | Path]

PYTHON = sys.executable
TEXTNB = Path(sys.executable).with_name("textnb")

_LAUNCHER: Command = [PYTHON, "-I", "-S", Path(__file__).with_name("launcher.py")]
_WARM_UP = """
import compileall, pandas, rich.progress, click, chardet, isal.igzip
import sklearn.feature_extraction.text, sklearn.model_selection, sklearn.naive_bayes
import sklearn.compose, sklearn.pipeline, sklearn.preprocessing
for folder in "textnb", "scripts":
    compileall.compile_dir(folder, quiet=1)
"""


class Cost(NamedTuple):
    seconds: float  # by the wall clock
    megabytes: float  # resident at the peak, with any worker processes

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def time_process(
    command: Command, runs: int = 3, before: Callable[[], object] | None = None
) -> Cost:
    """The fastest of some runs, start-up included. `before` prepares each, off the clock.

    Standard output is thrown away, and a command that fails ends the benchmark.
    """
    costs = []
    for _ in range(runs):
        if before:
            before()
        seconds, peak = _output(_LAUNCHER, command, _environment()).split()
        costs.append(Cost(float(seconds), int(peak) / 1e6))
    return min(costs)


def time_in_turns(
    commands: Sequence[Command], runs: int = 5, before: Callable[[], object] | None = None
) -> list[Cost]:
    """As `time_process`, but taking turns, so that a busy spell slows all the commands alike."""
    rounds = [[time_process(command, 1, before) for command in commands] for _ in range(runs)]
    return list(map(min, zip(*rounds, strict=True)))


def run(command: Command) -> str:
    """A command's standard output, untimed."""
    return _output([], command, _environment())


def time_call(call: Callable[[], object], runs: int = 3, calls: int = 1) -> float:
    """Seconds for one call, in the fastest of some runs of `calls` each."""
    return min(timeit.repeat(call, repeat=runs, number=calls)) / calls


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="textnb-benchmark-") as folder:
        yield Path(folder)


@cache
def _environment() -> dict[str, str]:
    """One in which every program runs from compiled bytecode, as after `pip install`."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    _output([], [PYTHON, "-c", _WARM_UP], environment)
    return environment


def _output(launcher: Command, command: Command, environment: dict[str, str]) -> str:
    done = subprocess.run(
        [*launcher, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=ROOT,
        env=environment,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout
