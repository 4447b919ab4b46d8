"""Dividing the input into shares, each the reading of one task."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from textnb.cluster.connection import Connection, stop_if_cancelled
from textnb.errors import Notify, OptionError, ignore
from textnb.sources import Batch, ReadOptions, ranges
from textnb.sources.entries import STDIN, reading
from textnb.sources.inputs import joint_origin, split_label
from textnb.sources.pieces import Account, Piece, Report, read_piece
from textnb.sources.texts import gathered
from textnb.sources.walking import Listed, files_below

_SHARES_PER_THREAD = 4  # so that threads finish at about the same time
_FILE_BYTES = 2048  # opening a file costs about as much as counting this many bytes


@dataclass
class Reading:
    """The arguments of `sources.read`, for workers to carry out."""

    inputs: Sequence[str]
    options: ReadOptions = field(default_factory=ReadOptions)
    notify: Notify = ignore
    progress: Callable[[int, int | None], None] | None = None
    records: Counter[str] = field(default_factory=Counter)  # read so far, by kind

    def __post_init__(self) -> None:
        self.labelled = [split_label(argument) for argument in self.inputs or [STDIN]]
        for _, path in self.labelled:
            if path == STDIN or not (Path(path).is_file() or Path(path).is_dir()):
                raise OptionError(
                    f"{'standard input' if path == STDIN else path}: workers can read only files "
                    "and folders; save it where they all see it, or leave out --scheduler"
                )


@dataclass(frozen=True)
class Share:
    pieces: list[Piece]
    options: ReadOptions
    origin: str

    def read(self, accounts: list[Account], preview: Callable[[Batch], object]) -> Iterator[Batch]:
        """On a worker. Each piece's account is appended as it ends."""
        batches = (
            batch
            for piece in self.pieces
            for batch in read_piece(piece, self.options, accounts, preview, stop_if_cancelled)
        )
        return gathered(batches, self.origin)


class Plan:
    """The shares of a reading, in order, and its notices and progress as their accounts come in."""

    def __init__(self, connection: Connection, source: Reading, largest: int) -> None:
        labelled, root = source.labelled, os.getcwd()  # noqa: PTH109
        connection.check(str(Path(root, path)) for _, path in labelled)
        inputs = [Piece(root, *pair, _sizes(pair[1], source.notify)) for pair in labelled]
        even = sum(map(_cost, inputs)) // (_SHARES_PER_THREAD * connection.threads())
        size = max(min(even, largest) // ranges.BLOCK_BYTES, 1) * ranges.BLOCK_BYTES
        spans = _spans(connection, inputs, source.options, size)
        pieces = [piece for whole in inputs for piece in _pieces(whole, spans, size)]
        origin = joint_origin(labelled)
        self.shares = [Share(run, source.options, origin) for run in _runs(pieces, size)]
        self._source, self._report = source, Report(source.options, source.notify)
        self._pieces, self._done, self._total = iter(pieces), 0, sum(p.size for p in pieces)

    def settle(self, accounts: Iterable[Account]) -> None:
        """Take the accounts of the next pieces."""
        for account, piece in zip(accounts, self._pieces, strict=False):
            self._report.add(piece, account)
            self._done += piece.size
        if self._source.progress:
            self._source.progress(self._done, self._total)


def _sizes(path: str, notify: Notify) -> dict[Listed, int]:
    with reading(path):
        return {file: os.path.getsize(file[0]) for file in files_below(path, notify)}  # noqa: PTH202


def _cost(piece: Piece) -> int:
    return piece.size + _FILE_BYTES * len(piece.files)


def _spans(
    connection: Connection, inputs: list[Piece], options: ReadOptions, size: int
) -> dict[Listed, list[ranges.Span]]:
    """Where workers find that the large files can be cut."""
    large = {
        file: replace(whole, files={file: length})
        for whole in inputs
        for file, length in whole.files.items()
        if length >= 2 * size
    }
    finding = {f: connection.submit(partial(_find, large[f], options, size)) for f in large}
    spans = {file: connection.result(future) for file, future in finding.items()}
    checking = {
        file: [connection.submit(partial(_check, large[file], span)) for span in found]
        for file, found in spans.items()
        if found and found[0].is_json
    }
    for file, futures in checking.items():
        spans[file] = ranges.confirmed(spans[file], list(map(connection.result, futures)))
    return spans


def _find(piece: Piece, options: ReadOptions, size: int) -> list[ranges.Span]:
    for entry in piece.entries(ignore, stop_if_cancelled):
        return ranges.find_spans(entry, options, size)
    return []  # an empty archive


def _check(piece: Piece, span: ranges.Span) -> ranges.Contents | None:
    entry = next(piece.entries(ignore, stop_if_cancelled))
    return ranges.json_contents(ranges.narrowed(entry, span, stop_if_cancelled), span)


def _pieces(whole: Piece, spans: dict[Listed, list[ranges.Span]], size: int) -> list[Piece]:
    pieces: list[Piece] = []
    room = 0
    for file, length in whole.files.items():
        if found := spans.get(file):
            pieces += [replace(whole, files={file: length}, span=span) for span in found]
            room = 0
            continue
        # Proton's labels for a message are in the file after it.
        if room < length + _FILE_BYTES and not (room and file[0].endswith(".metadata.json")):
            pieces.append(replace(whole, files={}))
            room = size
        pieces[-1].files[file] = length
        room = max(room - length - _FILE_BYTES, 1)
    pieces = pieces or [whole]
    return [
        replace(piece, is_first=piece is pieces[0], is_last=piece is pieces[-1]) for piece in pieces
    ]


def _runs(pieces: list[Piece], size: int) -> Iterator[list[Piece]]:
    """Small INPUTs go together."""
    run: list[Piece] = []
    cost = 0
    for piece in pieces:
        if run and cost + _cost(piece) > size:
            yield run
            run, cost = [], 0
        run.append(piece)
        cost += _cost(piece)
    yield run
