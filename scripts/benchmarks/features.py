"""Documents, IMAP, the server, summaries, languages, unlabelled texts and tags, at two sizes.

The larger input has ten times the records, and no more repeats than its corpus has.
"""

import http.client
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd

import textnb
from scripts.benchmarks.corpora import CORPORA, corpus_path, write_csv
from scripts.benchmarks.documents import WRITERS
from scripts.benchmarks.dovecot import IS_INSTALLED, PASSWORD, dovecot
from scripts.benchmarks.mailboxes import LABELS, corpus, write_maildir
from scripts.benchmarks.serve import serving
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import TEXTNB, Command, Cost, run, scratch, time_call, time_process

_RUNS = 2
_KEYWORDS = {"fit": "size,tight,runs small", "fabric": "fabric,material", "look": "color,pretty"}


class Timing(NamedTuple):
    job: str
    size: str
    command: Cost
    library: float  # seconds


def _timed(job: str, size: str, command: Command, call: Callable[[], object]) -> Timing:
    return Timing(job, size, time_process(command, _RUNS), time_call(call, _RUNS))


def _table(name: str, rows: int) -> pd.DataFrame:
    table = pd.read_csv(corpus_path(f"{name}.csv.gz"), dtype=str, keep_default_na=False)
    return table.sample(frac=1, random_state=0).head(rows)


def _saved(table: pd.DataFrame, folder: Path) -> Path:
    return write_csv(folder / "input.csv", table.columns.tolist(), table.itertuples(index=False))


def _classifying(job: str, size: str, path: Path, model: str | Path = "sentiment") -> Timing:
    command: Command = [TEXTNB, "classify", path, "-m", model]
    return _timed(job, size, command, partial(textnb.load(model).classify, path))


def _documents(folder: Path, times: int) -> Iterator[Timing]:
    texts = [" ".join(text.split()) for text in _table("reviews/clothing", 1000 * times).text]
    for format, write in WRITERS.items():
        (files := folder / format).mkdir()
        for start in range(0, count := len(texts) // 2, 10):
            (files / f"{start}.{format}").write_bytes(write(texts[start : start + 10]))
        yield _classifying(f"`classify` .{format} files", f"{count // 10:,} of a page", files)
    for format in "pdf", "docx":
        (path := folder / f"long.{format}").write_bytes(WRITERS[format](texts))
        yield _classifying(f"`classify` one .{format}", f"{len(texts):,} paragraphs", path)


def _imap(folder: Path, times: int) -> Iterator[Timing]:
    if not IS_INSTALLED:
        return
    with dovecot() as server:
        ham, spam = (corpus(label)[:: 10 // times] for label in LABELS)
        write_maildir(server.maildir("me"), ham)
        write_maildir(server.maildir("me") / ".Junk", spam)
        server.take_over("me")
        settings = {
            "TEXTNB_IMAP_PASSWORD": PASSWORD,
            "SSL_CERT_FILE": os.fspath(server.certificate),
            "XDG_STATE_HOME": os.fspath(folder),
        }
        program: Command = ["env", *map("=".join, settings.items()), TEXTNB]
        account, model = f"imaps://me@localhost:{server.tls_port}", folder / "mail.tnb"
        run(training := [*program, "train", account, "-o", model])  # Dovecot indexes the mail
        with mock.patch.dict(os.environ, settings):
            size = f"{len(ham) + len(spam):,} messages"
            yield _timed("`train` over IMAP", size, training, lambda: textnb.train(Path(account)))
            sweeping = [*program, "sweep", account, "-m", model]
            size = f"{len(ham):,} messages"
            yield _timed("`sweep`", size, sweeping, lambda: list(textnb.sweep(account, model)))


def _serve(folder: Path, times: int) -> Iterator[Timing]:
    """The server's time leaves out its start. The library's is `classify`, with no server."""
    texts = _table("world-reviews/en-threads-app", 1000 * times).text.tolist()
    singly = [[text] for text in texts[: len(texts) // 4]]
    yield _requests("`serve`, a text each", f"{len(singly):,} requests", singly)
    yield _requests("`serve`, one request", f"{len(texts):,} texts", [texts])


def _requests(job: str, size: str, requests: Sequence[list[str]]) -> Timing:
    def send(port: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
            for texts in requests:
                body = json.dumps({"texts": texts})
                client.request("POST", "/classify", body, {"Content-Type": "application/json"})
                assert len(json.load(client.getresponse())["results"]) == len(texts)

    with serving("sentiment", "http") as (pid, port):  # it has workers only while it learns
        seconds = time_call(partial(send, port), _RUNS)
        [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    model = textnb.load("sentiment")
    library = time_call(lambda: list(map(model.classify, requests)), _RUNS)
    return Timing(job, size, Cost(seconds, int(kibibytes) * 1024 / 1e6), library)


def _summarize(folder: Path, times: int) -> Iterator[Timing]:
    path = _saved(table := _table("world-reviews/en-social-apps", 2800 * times), folder)
    command: Command = [TEXTNB, "summarize", path, "--by", "product"]
    call = partial(textnb.summarize, path, by="product")
    yield _timed("`summarize --by`", f"{len(table):,} reviews", command, call)


def _languages(folder: Path, times: int) -> Iterator[Timing]:
    names = (path.name.split(".")[0] for path in sorted(CORPORA.glob("world-reviews/*.csv.gz")))
    parts = [_table(f"world-reviews/{name}", 1000)[["text"]] for name in names]
    table = pd.concat(parts).sample(3000 * times, random_state=0)
    yield _classifying(
        "`classify` mixed languages", f"{len(table):,} reviews", _saved(table, folder)
    )


def _unlabelled(folder: Path, times: int) -> Iterator[Timing]:
    path = _saved(table := _table("reviews/clothing", 1900 * times), folder)
    options = [f"--keywords={label}={words}" for label, words in _KEYWORDS.items()]
    command: Command = [TEXTNB, "train", "--unlabelled", path, "-o", folder / "model.tnb"]
    size, train = f"{len(table):,} reviews", partial(textnb.train, unlabelled=path)
    call = partial(train, keywords=[f"{label}={words}" for label, words in _KEYWORDS.items()])
    yield _timed("`train --unlabelled --keywords`", size, [*command, *options], call)
    table.tail(100).to_csv(few := folder / "few.csv", index=False)
    yield _timed("`train --unlabelled`, 100 labelled", size, [*command, few], partial(train, few))


def _tags(folder: Path, times: int) -> Iterator[Timing]:
    name = "multilabel/goemotions-train"
    path = _saved(table := _table(name, 4300 * times), folder)
    size, model = f"{len(table):,} texts", folder / "model.tnb"
    command: Command = [TEXTNB, "train", path, "--multi-label", "-o", model]
    call = partial(textnb.train, path, multi_label=True)
    yield _timed("`train --multi-label`", size, command, call)
    textnb.train(corpus_path(f"{name}.csv.gz"), multi_label=True).save(model)  # one for both sizes
    yield _classifying("`classify` with 28 tags", size, path, model)


PARTS: dict[str, Callable[[Path, int], Iterator[Timing]]] = {
    "documents": _documents,
    "imap": _imap,
    "serve": _serve,
    "summarize": _summarize,
    "languages": _languages,
    "unlabelled": _unlabelled,
    "tags": _tags,
}


def _timings(name: str, times: int) -> list[Timing]:
    with scratch() as folder:
        return list(PARTS[name](folder, times))


def _rows(name: str) -> Iterator[list[object]]:
    for small, large in zip(_timings(name, 1), _timings(name, 10), strict=True):
        yield [
            small.job,
            small.size,
            small.command,
            large.command,
            f"{small.library:.2f} s",
            f"{large.library:.2f} s",
            f"{large.command.seconds / small.command.seconds:.1f}, "
            f"{large.library / small.library:.1f}",
        ]


def main(*parts: str) -> None:
    header = ["Job", "Input", "Command", "Ten times that", "Library", "Ten times that"]
    rows = (row for name in parts or PARTS for row in _rows(name))
    print_table("Time and peak memory", [*header, "Growth in time: command, library"], rows)
