"""Byte ranges of a large mbox or JSON Lines file that read just as the whole file does."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, cast

from textnb.errors import Notify, TextnbError, ignore
from textnb.sources.batches import TableBatch, table_batches
from textnb.sources.decoding import as_text, decode, is_utf8
from textnb.sources.entries import Entry, reading
from textnb.sources.formats import is_json, read_entry
from textnb.sources.json_records import json_columns
from textnb.sources.mail.mbox import message_ends
from textnb.sources.mail.recognise import Format, recognise
from textnb.sources.options import ReadOptions
from textnb.sources.records import BATCH_CHARACTERS, Batch

BLOCK_BYTES = BATCH_CHARACTERS  # as `decode` reads them


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    is_json: bool = False
    before: int = 0  # records earlier in the file
    keys: tuple[str, ...] = ()  # of those records, if they are JSON


@dataclass(frozen=True, slots=True)
class Contents:
    """Of a span of JSON Lines."""

    records: int
    keys: tuple[str, ...]


def find_spans(entry: Entry, options: ReadOptions, size: int) -> list[Span]:
    """Spans of about `size` bytes, a multiple of BLOCK_BYTES; none if the file must stay whole.

    Those of JSON are only proposed: see `json_contents` and `confirmed`.
    """
    if entry.file is None:
        return []
    if (mail_format := recognise(entry, among_mail=False)) is not None:
        return list(_mbox_spans(entry, size)) if mail_format is Format.MBOX else []
    if entry.hidden or not _is_utf8_json(entry, options):
        return []
    cuts = [0, *_line_starts(entry.file, size), entry.file.stat().st_size]
    return [Span(start, end, is_json=True) for start, end in pairwise(cuts) if start < end]


def json_contents(entry: Entry, span: Span) -> Contents | None:
    """None unless the span is whole records. Then the next one starts between records too."""
    records = 0
    columns: dict[str, list[str]] = {}
    try:
        for columns in _json_columns(entry, span):
            records += len(next(iter(columns.values())))
    except TextnbError:  # a whole read will tell a fault from a record of several lines
        return None
    return Contents(records, tuple(columns))


def confirmed(spans: Sequence[Span], contents: Sequence[Contents | None]) -> list[Span]:
    """Spans of JSON, each told what comes before it; none if any was cut inside a record."""
    told, before = [], 0
    keys: tuple[str, ...] = ()
    for span, found in zip(spans, contents, strict=True):
        if found is None:
            return []
        told.append(replace(span, before=before, keys=keys))
        before, keys = before + found.records, tuple(dict.fromkeys(keys + found.keys))
    return told if before > 1 else []  # a file's only object may itself be a table


def narrowed(entry: Entry, span: Span, advance: Callable[[int], None]) -> Entry:
    """The entry with a stream of just this span. Its head stays that of the file."""
    return replace(entry, stream=io.BufferedReader(_Window(entry, span, advance)))


def json_batches(
    whole: Entry,
    span: Span,
    preview: Callable[[Batch], object],
    entry: Entry,
    options: ReadOptions,
    notify: Notify,
) -> Iterator[Batch]:
    """A span's batches. Columns are chosen by a file's first batch, so `preview` is shown that."""
    first = cast(TableBatch, next(read_entry(whole, options, ignore)))
    preview(first)
    for batch in table_batches(entry.path, _json_columns(entry, span), sparse=True):
        yield replace(cast(TableBatch, batch), findings=first.findings)


def renumbered(batch: Batch, span: Span) -> Batch:
    places = (source.rpartition(":") for source in batch.sources)
    batch.sources = [f"{path}:{int(number) + span.before}" for path, _, number in places]
    return batch


def _mbox_spans(entry: Entry, size: int) -> Iterator[Span]:
    """Only a scan from the start is sure: a body may hold a separator under a Content-Length."""
    start = offset = before = 0
    for earlier, end in enumerate(message_ends(entry.stream)):
        if offset - start >= size:
            yield Span(start, offset, before=before)
            start, before = offset, earlier
        offset = end
    yield Span(start, offset, before=before)


def _is_utf8_json(entry: Entry, options: ReadOptions) -> bool:
    """Whether a whole read takes it for JSON objects in UTF-8, in which any line end is one."""
    notices: list[str] = []  # any other encoding is announced
    blocks = decode(entry, options.encoding, notices.append)
    try:
        start = next(blocks, "")
        if not start.lstrip().startswith("{") or not is_json(entry, start, options):
            return False
        if options.encoding:
            return is_utf8(options.encoding)
        while start and start.isascii() and not notices:  # until an accent settles the encoding
            start = next(blocks, "")
    except TextnbError:
        return False
    return not notices


def _line_starts(file: Path, size: int) -> Iterator[int]:
    """Of the lines that hold each multiple of `size`: where a whole read starts a batch."""
    with file.open("rb") as stream:
        for mark in range(size, file.stat().st_size, size):
            stream.seek(first := mark + 1 - BLOCK_BYTES)
            if after := stream.read(BLOCK_BYTES).rfind(b"\n") + 1:
                yield first + after


def _json_columns(entry: Entry, span: Span) -> Iterator[dict[str, list[str]]]:
    # Blocks end where those of a whole read do, so a late key becomes a column at the same record.
    first = entry.stream.read(BLOCK_BYTES + (1 - span.start) % BLOCK_BYTES - 1)
    blocks = chain([first], iter(partial(entry.stream.read, BLOCK_BYTES), b""))
    return json_columns(entry.path, as_text(blocks), span.keys)


class _Window(io.RawIOBase):
    def __init__(self, entry: Entry, span: Span, advance: Callable[[int], None]) -> None:
        self._entry, self._advance = entry, advance
        self._position, self._end = span.start, span.end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reading(self._entry.path), self._entry.seekable() as stream:
            stream.seek(self._position)
            data = stream.read(min(len(buffer), self._end - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        self._advance(len(data))
        return len(data)
