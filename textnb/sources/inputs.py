"""The INPUT arguments of a command to one stream of batches."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from textnb.errors import Notify, TextnbError, ignore
from textnb.sources.batches import TableBatch
from textnb.sources.decoding import NotTextError
from textnb.sources.entries import STDIN, Entry
from textnb.sources.formats import read_entry
from textnb.sources.mail_gate import MailGate
from textnb.sources.options import ReadOptions
from textnb.sources.records import Batch
from textnb.sources.texts import gathered
from textnb.sources.walking import stored_size, walk

_FILES_WITH_NOTICES = 10  # a folder of legacy texts would otherwise give a notice for each

Reader = Callable[[Entry, ReadOptions, Notify], Iterator[Batch]]


def read(
    inputs: Sequence[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008  # frozen
    notify: Notify = ignore,
    progress: Callable[[int, int | None], None] | None = None,
) -> Iterator[Batch]:
    """Yield the records of each INPUT in order, or of standard input if there is none.

    `progress` gets the stored bytes read so far and their total, which is None for a pipe.
    """
    labelled = [split_label(argument) for argument in inputs or [STDIN]]
    sizes = [stored_size(path) for _, path in labelled] if progress else [None]
    total = None if None in sizes else sum(filter(None, sizes))
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress and size:
            progress(min(done, total or done), total)

    batches = (
        batch
        for label, path in labelled
        for batch in _read_input(label, path, options, notify, advance)
    )
    yield from gathered(batches, joint_origin(labelled))


def joint_origin(labelled: Sequence[tuple[str, str]]) -> str:
    """What to call a batch of texts from several files."""
    return ", ".join(path for _, path in labelled[:3])


def split_label(argument: str) -> tuple[str, str]:
    """Return the label ("" if none) and the path of an INPUT, which must exist."""
    splits = [("", argument)] + [
        (argument[:at], os.path.expanduser(argument[at + 1 :]))  # noqa: PTH111
        for at, character in enumerate(argument)
        if character == "=" and at
    ]
    for label, path in splits:
        if path == STDIN or os.path.lexists(path):
            return label, path
    raise TextnbError(
        f"{argument}: no such file or folder; check the path, or give text itself with --string"
    )


def _read_input(
    label: str, path: str, options: ReadOptions, notify: Notify, advance: Callable[[int], None]
) -> Iterator[Batch]:
    reader = InputReader(label, path, options, notify)
    yield from reader.batches(walk(path, notify, advance))
    reader.finish()


class InputReader:
    """Reads the entries of one INPUT, and keeps count for the report at its end."""

    def __init__(self, label: str, path: str, options: ReadOptions, notify: Notify) -> None:
        self._label, self._path, self._options = label, path, options
        self.mail, self.notices = MailGate(path, label, options, notify), FileNotices(notify)
        self.is_empty = True

    def batches(self, entries: Iterable[Entry], read: Reader = read_entry) -> Iterator[Batch]:
        for batch in self._batches(entries, read):
            self.is_empty = False
            yield batch

    def finish(self) -> None:
        list(self.mail.finish())  # only its report is left
        self.notices.finish(self._path)
        if self.is_empty:
            raise TextnbError(
                f"{self._path}: holds no texts, rows or messages; check that it is the right path"
            )

    def _batches(self, entries: Iterable[Entry], read: Reader) -> Iterator[Batch]:
        for entry in entries:
            if (messages := self.mail.offer(entry)) is not None:
                yield from messages
            elif not entry.hidden and (entry.head or entry.path != STDIN):
                for batch in self._entry_batches(entry, read):
                    yield from self.mail.in_order(entry, _labelled(batch, self._label, entry))
        yield from self.mail.flush()

    def _entry_batches(self, entry: Entry, read: Reader) -> Iterator[Batch]:
        notify = partial(self.notices.add, entry.path)
        is_empty = True
        try:
            for batch in read(entry, self._options, notify):
                is_empty = False
                yield batch
        except NotTextError:
            if not entry.parts or not is_empty:
                raise
            notify(f"{entry.path}: skipped, not text, a table or mail")
            self.notices.skipped += 1
        else:
            if is_empty and entry.parts:
                notify(f"{entry.path}: holds no records")


def _labelled(batch: Batch, given: str, entry: Entry) -> Batch:
    if label := given or entry.folder_label():
        batch.labels = [label] * len(batch)
        if isinstance(batch, TableBatch):
            batch.labels_from_folder = not given
    return batch


class FileNotices:
    """Passes on the notices of the first few files, and counts the rest."""

    def __init__(self, notify: Notify) -> None:
        self._notify, self._last, self._files = notify, "", 0
        self.skipped = 0

    def add(self, file: str, notice: str) -> None:
        self._files += file != self._last
        self._last = file
        if self._files <= _FILES_WITH_NOTICES:
            self._notify(notice)

    def finish(self, path: str) -> None:
        if self._files > _FILES_WITH_NOTICES:
            self._notify(
                f"{path}: more files with such notices: {self._files - _FILES_WITH_NOTICES:,}; "
                f"skipped in all as not text: {self.skipped:,}"
            )
