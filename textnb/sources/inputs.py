"""The INPUT arguments of a command to one stream of batches."""

import os
from collections.abc import Callable, Iterator, Sequence

from textnb.errors import Notify, TextnbError, ignore
from textnb.sources.batches import TableBatch
from textnb.sources.decoding import NotTextError
from textnb.sources.entries import STDIN, Entry, stored_size, walk
from textnb.sources.formats import read_entry
from textnb.sources.mail_gate import MailGate
from textnb.sources.options import ReadOptions
from textnb.sources.records import Batch
from textnb.sources.texts import gathered

_FILES_WITH_NOTICES = 10  # a folder of legacy texts would otherwise give a notice for each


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
    yield from gathered(batches, ", ".join(path for _, path in labelled[:3]))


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
    mail, notices = MailGate(path, label, options, notify), _FileNotices(notify)

    def batches() -> Iterator[Batch]:
        for entry in walk(path, notify, advance):
            if (messages := mail.offer(entry)) is not None:
                yield from messages
            elif not entry.hidden and (entry.head or entry.path != STDIN):
                for batch in _entry_batches(entry, options, notices):
                    yield from mail.in_order(entry, _labelled(batch, label, entry))
        yield from mail.finish()

    is_empty = True
    for batch in batches():
        is_empty = False
        yield batch
    notices.finish(path)
    if is_empty:
        raise TextnbError(
            f"{path}: holds no texts, rows or messages; check that it is the right path"
        )


def _labelled(batch: Batch, given: str, entry: Entry) -> Batch:
    if label := given or entry.folder_label():
        batch.labels = [label] * len(batch)
        if isinstance(batch, TableBatch):
            batch.labels_from_folder = not given
    return batch


def _entry_batches(entry: Entry, options: ReadOptions, notices: "_FileNotices") -> Iterator[Batch]:
    notify = notices.of(entry)
    is_empty = True
    try:
        for batch in read_entry(entry, options, notify):
            is_empty = False
            yield batch
    except NotTextError:
        if not entry.parts or not is_empty:
            raise
        notify(f"{entry.path}: skipped, not text, a table or mail")
        notices.skipped += 1
    else:
        if is_empty and entry.parts:
            notify(f"{entry.path}: holds no records")


class _FileNotices:
    """Passes on the notices of the first few files, and counts the rest."""

    def __init__(self, notify: Notify) -> None:
        self._notify, self._last, self._files = notify, "", 0
        self.skipped = 0

    def of(self, entry: Entry) -> Notify:
        def notify(notice: str) -> None:
            self._files += entry.path != self._last
            self._last = entry.path
            if self._files <= _FILES_WITH_NOTICES:
                self._notify(notice)

        return notify

    def finish(self, path: str) -> None:
        if self._files > _FILES_WITH_NOTICES:
            self._notify(
                f"{path}: more files with such notices: {self._files - _FILES_WITH_NOTICES:,}; "
                f"skipped in all as not text: {self.skipped:,}"
            )
