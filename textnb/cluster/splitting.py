"""An INPUT read in splits, anywhere and in any order, and reported on as if it were read whole.

First come the spans into which a large mailbox or JSON Lines file is cut, then the splits.
"""

import io
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any

from textnb.batch import Batch, Columns, table_batches
from textnb.errors import Notify, TextnbError, ignore
from textnb.files.decode import as_text, decode, is_utf8
from textnb.files.walk import Entry, Listed, files_below, reading, walk_files
from textnb.inputs.formats import is_json, read_entry
from textnb.inputs.options import ReadOptions
from textnb.inputs.paths import FileNotices, InputReader
from textnb.inputs.sampling import ReadAhead
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.mail.exports import Format, recognise
from textnb.mail.labels import Decision
from textnb.mail.mbox import message_ends
from textnb.tables.json import json_columns
from textnb.tables.totals import without_totals

Advance = Callable[[int], None]


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    is_json: bool = False
    before: int = 0  # records earlier in the file
    keys: tuple[str, ...] = ()  # of those records, if they are JSON


@dataclass(frozen=True, slots=True)
class JsonContents:
    """Of a span of JSON Lines."""

    records: int
    keys: tuple[str, ...]


def find_spans(entry: Entry, options: ReadOptions, size: int) -> list[Span]:
    """Spans of about `size` bytes, a multiple of a batch's; none if the file must stay whole.

    Those of JSON are only proposed: see `json_contents` and `confirmed`.
    """
    if entry.file is None:
        return []
    if (mail_format := recognise(entry, among_mail=False)) is not None:
        return list(_mbox_spans(entry, size)) if mail_format is Format.MBOX else []
    if entry.hidden or not _is_utf8_json(entry, options):
        return []
    starts = _line_starts(entry.file, size, entry.limits.batch_characters)
    cuts = [0, *starts, entry.file.stat().st_size]
    return [Span(start, end, is_json=True) for start, end in pairwise(cuts) if start < end]


def json_contents(entry: Entry, span: Span) -> JsonContents | None:
    """None unless the span is whole records. Then the next one starts between records too."""
    records = 0
    columns: Columns = {}
    try:
        for columns in _json_columns(entry, span):
            records += len(next(iter(columns.values())))
    except TextnbError:  # a whole read will tell a fault from a record of several lines
        return None
    return JsonContents(records, tuple(columns))


def confirmed(spans: Sequence[Span], contents: Sequence[JsonContents | None]) -> list[Span]:
    """Spans of JSON, each told what comes before it; none if any was cut inside a record."""
    told, before = [], 0
    keys: tuple[str, ...] = ()
    for span, found in zip(spans, contents, strict=True):
        if found is None:
            return []
        told.append(replace(span, before=before, keys=keys))
        before, keys = before + found.records, tuple(dict.fromkeys(keys + found.keys))
    # Records that are all in one span may be those of a file's only object.
    return told if sum(bool(found and found.records) for found in contents) > 1 else []


def narrowed(entry: Entry, span: Span, advance: Advance) -> Entry:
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
    first = next(read_entry(whole, options, ignore))
    preview(first)
    for batch in table_batches(entry.path, _json_columns(entry, span), sparse=True):
        yield replace(batch, table=first.table)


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


def _line_starts(file: Path, size: int, block_bytes: int) -> Iterator[int]:
    """Of the lines that hold each multiple of `size`: where a whole read starts a batch."""
    with file.open("rb") as stream:
        for mark in range(size, file.stat().st_size, size):
            stream.seek(first := mark + 1 - block_bytes)
            if after := stream.read(block_bytes).rfind(b"\n") + 1:
                yield first + after


def _json_columns(entry: Entry, span: Span) -> Iterator[Columns]:
    # Blocks end where those of a whole read do, so a late key becomes a column at the same record.
    block_bytes = entry.limits.batch_characters
    first = entry.stream.read(block_bytes + (1 - span.start) % block_bytes - 1)
    blocks = chain([first], iter(partial(entry.stream.read, block_bytes), b""))
    return json_columns(entry.path, as_text(blocks), entry.limits, span.keys)


class _Window(io.RawIOBase):
    def __init__(self, entry: Entry, span: Span, advance: Advance) -> None:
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


@dataclass(frozen=True, slots=True)
class Split:
    """Consecutive files of an INPUT, or a span of one."""

    root: str  # where relative paths start
    label: str
    path: str
    files: dict[Listed, int]  # with their sizes
    span: Span | None = None
    is_first: bool = True
    is_last: bool = True
    limits: Limits = DEFAULT_LIMITS

    @property
    def size(self) -> int:
        return self.span.end - self.span.start if self.span else sum(self.files.values())

    def entries(self, notify: Notify, advance: Advance) -> Iterator[Entry]:
        return walk_files(self._unchanged(), notify, advance, self.limits, self.root)

    def _unchanged(self) -> Iterator[Listed]:
        """Its files, which must be here as they were where it was planned."""
        for (path, parts), size in self.files.items():
            location = os.path.join(self.root, path)  # noqa: PTH118
            if not os.path.isfile(location) or os.path.getsize(location) < size:  # noqa: PTH113, PTH202
                raise TextnbError(
                    f"{path}: is missing on a worker, or shorter there; give every worker the "
                    "same files, and leave them unchanged until the work is done"
                )
            yield path, parts


@dataclass
class ReadStats:
    """What reading a split has to add to its INPUT's report."""

    notices: list[tuple[str, str]] = field(default_factory=list)  # file, or "" for the walk's
    skipped: int = 0
    is_empty: bool = True
    mail: Counter[Decision] | None = None


def read_split(
    split: Split,
    options: ReadOptions,
    read_stats: list[ReadStats],
    preview: Callable[[Batch], object],
    advance: Advance,
) -> Iterator[Batch]:
    """Yield a split's batches, then append its statistics. For `preview`, see `json_batches`."""
    stats = ReadStats()
    reader = InputReader(split.label, _mail_path(split), options, ignore)
    reader.notices = _KeptNotices(stats)
    entries = split.entries(partial(reader.notices.add, ""), advance)
    if split.span:
        batches = _span_batches(reader, next(entries), split.span, preview, advance)
    else:
        batches = reader.batches(entries if split.is_first else _resumed(entries, reader, split))
        batches = _as_source_reads(batches, split, options, stats, preview)
    for batch in batches:
        yield replace(batch, origin=split.path) if batch.kind == "mail" else batch
    skipped, mail = reader.notices.skipped, reader.mail.label_counts
    read_stats.append(replace(stats, skipped=skipped, is_empty=reader.is_empty, mail=mail))


def _as_source_reads(
    batches: Iterable[Batch],
    split: Split,
    options: ReadOptions,
    stats: ReadStats,
    preview: Callable[[Batch], object],
) -> Iterator[Batch]:
    """Whole files less their totals, with a table's columns chosen while all of it can be seen."""

    def say(notice: str) -> None:
        stats.notices.append(("", notice))

    table = None
    for batch in ReadAhead(without_totals(batches, say), [split.path], options, split.root):
        if batch.kind == "table" and batch.table is not table:
            table = batch.table
            preview(batch)
        yield batch


class InputReport:
    """Given every split's statistics in order, says and raises what a whole read does."""

    def __init__(self, options: ReadOptions, notify: Notify) -> None:
        self._options, self._notify = options, notify

    def add(self, split: Split, stats: ReadStats) -> None:
        if split.is_first:
            self._reader = InputReader(split.label, split.path, self._options, self._notify)
        reader = self._reader
        for file, notice in stats.notices:
            if file:
                reader.notices.add(file, notice)
            else:
                self._notify(notice)
        reader.notices.skipped += stats.skipped
        reader.is_empty &= stats.is_empty
        if stats.mail is not None:
            reader.mail.add(stats.mail)
        if split.is_last:
            reader.finish()


class _KeptNotices(FileNotices):
    def __init__(self, stats: ReadStats) -> None:
        super().__init__(ignore)
        self._stats = stats

    def add(self, file: str, notice: str) -> None:
        self._stats.notices.append((file, notice))


def _span_batches(
    reader: InputReader,
    whole: Entry,
    span: Span,
    preview: Callable[[Batch], object],
    advance: Advance,
) -> Iterator[Batch]:
    read = partial(json_batches, whole, span, preview) if span.is_json else read_entry
    for batch in reader.batches([narrowed(whole, span, advance)], read):
        yield renumbered(batch, span)


def _mail_path(split: Split) -> str:
    """The folders above an INPUT may label its mail, but not a message named without them."""
    is_bare = not os.path.dirname(split.path)  # noqa: PTH120
    if is_bare and split.path.lower().endswith((".eml", ".msg")):
        return split.path
    return os.path.join(split.root, split.path)  # noqa: PTH118


def _resumed(entries: Iterable[Entry], reader: InputReader, split: Split) -> Iterator[Entry]:
    """A few files are sidecars only if mail came before them, perhaps in an earlier split."""
    is_settled = False
    for entry in entries:
        is_settled = is_settled or reader.mail.label_counts is not None
        if not is_settled and recognise(entry, True) is not recognise(entry, False):
            is_settled = True
            if _follows_mail(split):
                reader.mail.add(Counter())
        yield entry


def _follows_mail(split: Split) -> bool:
    (_, first_parts), *_ = split.files
    files = files_below(os.path.join(split.root, split.path), ignore)  # noqa: PTH118
    earlier = takewhile(lambda file: file[1] != first_parts, files)
    entries = walk_files(earlier, ignore, lambda size: None, split.limits)
    formats = (recognise(entry, False) for entry in entries)
    return any(found not in (None, Format.SIDECAR, Format.TAKEOUT) for found in formats)
