"""The INPUT arguments of a command to one stream of batches.

`read` walks each INPUT. Its `InputReader` offers each file to the mail reader, and otherwise to
`formats.read_entry`. `finished` then joins small batches and parses mail into columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

from textnb.batch import BATCH_RECORDS, Batch
from textnb.errors import Notify, TextnbError, ignore
from textnb.files.decode import NotTextError
from textnb.files.patterns import expanded, label_and_path
from textnb.files.walk import STDIN, Entry, stored_size, walk
from textnb.imap.address import split_address
from textnb.inputs.formats import read_entry
from textnb.inputs.options import ReadOptions
from textnb.tables.header import name_key

if TYPE_CHECKING:
    from textnb.mail.labels import Decision
    from textnb.mail.reader import MailReader

_FILES_WITH_NOTICES = 10  # a folder of legacy texts would otherwise give a notice for each

Reader = Callable[[Entry, ReadOptions, Notify], Iterator[Batch]]

# An mbox separator, a header, Apple's byte count, Outlook's signatures, or nothing at all.
_MAIL_START = re.compile(
    rb'(\xef\xbb\xbf)?\s*(From |(?![{["])[!-9;-~]+[ \t]?:|\d+ *\r?\n|!BDN|\xd0\xcf|\Z)'
)
_MAIL_PATH = re.compile(r"\.(eml|emlx|mbox)\b|(^|[/\\])(cur|new)[/\\]", re.IGNORECASE)


def read(
    inputs: Sequence[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008  # frozen
    notify: Notify = ignore,
    progress: Callable[[int, int | None], None] | None = None,
) -> Iterator[Batch]:
    """Yield the records of each INPUT in order, or of standard input if there is none.

    `progress` gets the stored bytes read so far and their total, which is None for a pipe.
    """
    labelled = [split_label(argument) for argument in expanded(inputs) or [STDIN]]
    sizes = [stored_size(path) for _, path in labelled] if progress else [None]
    total = None if None in sizes else sum(filter(None, sizes))
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress and size:
            progress(min(done, total or done), total)

    def batches(files: list[tuple[str, str]]) -> Iterator[Batch]:
        has_records = len(files) < len(labelled)
        for number, (label, path) in enumerate(files, 1):
            reader = InputReader(label, path, options, notify)
            yield from reader.batches(walk(path, notify, advance, options.limits))
            has_records = has_records or not reader.is_empty
            reader.finish(has_others=has_records or number < len(labelled))

    for is_account, run in groupby(labelled, lambda pair: bool(split_address(pair[1]))):
        if is_account:
            from textnb.inputs.accounts import read_account

            for label, address in run:
                yield from read_account(label, address, options, notify, progress)
        else:
            yield from finished(batches(list(run)), joint_origin(labelled), options)


def finished(batches: Iterable[Batch], origin: str, options: ReadOptions) -> Iterator[Batch]:
    """The readers' batches, with small ones joined and mail parsed into columns."""
    joined = _joined(batches, origin, options.limits.batch_characters)
    for kind, run in groupby(joined, lambda batch: batch.kind):
        if kind == "mail":
            from textnb.mail.parsing import with_fields

            yield from with_fields(run, options.whole_messages, options.limits)
        else:
            yield from run


def _joined(batches: Iterable[Batch], origin: str, most_characters: int) -> Iterator[Batch]:
    """Join runs of small batches of texts or mail, so that thousands of files cost few passes."""
    run: list[Batch] = []
    records = characters = 0

    def whole() -> Batch:
        return replace(Batch.join(run), origin=origin) if len(run) > 1 else run[0]

    for batch in batches:
        count, size = len(batch), _size(batch)
        is_full = records + count > BATCH_RECORDS or characters + size > most_characters
        if run and (is_full or batch.kind != run[0].kind):
            yield whole()
            run, records, characters = [], 0, 0
        if batch.kind == "table" or size > most_characters:
            yield batch
        else:
            run.append(batch)
            records, characters = records + count, characters + size
    if run:
        yield whole()


def _size(batch: Batch) -> int:
    if batch.kind == "text":
        return sum(map(len, batch.columns["text"]))
    return sum(len(message.raw) for message in batch.messages)


def joint_origin(labelled: Sequence[tuple[str, str]]) -> str:
    """What to call a batch of texts from several files."""
    return ", ".join(path for _, path in labelled[:3])


def split_label(argument: str) -> tuple[str, str]:
    """Return the label ("" if none) and the path of an INPUT, which must exist."""
    if found := split_address(argument) or label_and_path(argument):
        return found
    raise TextnbError(
        f"{argument}: no such file or folder; check the path, or give text itself with --string"
    )


class InputReader:
    """Reads the entries of one INPUT, and keeps count for the report at its end."""

    def __init__(self, label: str, path: str, options: ReadOptions, notify: Notify) -> None:
        self._label, self._path, self._options = label, path, options
        self.mail, self.notices = LazyMailReader(path, label, options, notify), FileNotices(notify)
        self.is_empty = True

    def batches(self, entries: Iterable[Entry], read: Reader = read_entry) -> Iterator[Batch]:
        for batch in self._batches(entries, read):
            self.is_empty = False
            yield batch

    def finish(self, has_others: bool = True) -> None:
        """Report, and raise if it had no records. A part of a Takeout may have none."""
        may_be_empty = has_others and self.mail.is_takeout_without_mail
        self.mail.finish()
        self.notices.finish(self._path)
        if self.is_empty and not may_be_empty:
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
        batch.labelled_by = "user" if given else "folder"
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


def looks_like_mail(entry: Entry) -> bool:
    """Whether to ask the mail reader. Any file of a folder may be part of an export."""
    return bool(entry.parts or _MAIL_START.match(entry.head) or _MAIL_PATH.search(entry.path))


def _may_be_outlook(table: Batch) -> bool:
    return any(name_key(name) == "subject" or ": (" in name for name in table.columns)


class LazyMailReader:
    """The mail reader of one INPUT, imported only once something could be mail."""

    def __init__(self, path: str, label: str, options: ReadOptions, notify: Notify) -> None:
        self._path, self._label, self._options, self._notify = path, label, options, notify
        self._is_open = False

    @cached_property
    def _reader(self) -> "MailReader":
        from textnb.mail.reader import MailReader

        self._is_open = True
        return MailReader(
            self._path,
            label=self._label or None,
            rule=self._options.label_map.find,
            notify=self._notify,
            show_labels=self._options.uses_labels,
            limits=self._options.limits,
        )

    def offer(self, entry: Entry) -> Iterator[Batch] | None:
        """The batches that an entry completes, or None if it has nothing to do with mail."""
        return self._reader.offer(entry) if looks_like_mail(entry) else None

    def in_order(self, entry: Entry, batch: Batch) -> Iterable[Batch]:
        """Another reader's batch: as mail if it is Outlook's CSV, else after the mail held back."""
        if batch.kind == "table" and _may_be_outlook(batch) and not self._options.keep_tables:
            converted = self._reader.convert(entry, batch)
            if converted is not None:
                return filter(len, converted)
        return [*self.flush(), batch]

    def flush(self) -> Iterable[Batch]:
        return self._reader.flush() if self._is_open else ()

    def finish(self) -> None:
        if self._is_open:
            list(self._reader.finish())  # after `flush`, only its report is left

    @property
    def label_counts(self) -> "Counter[Decision] | None":
        return self._reader.label_counts if self._is_open else None

    @property
    def is_takeout_without_mail(self) -> bool:
        return self._is_open and self._reader.is_takeout_without_mail

    def add(self, label_counts: "Counter[Decision]") -> None:
        self._reader.add_label_counts(label_counts)
