"""The mail reader of one INPUT, imported only once something could be mail."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from textnb.errors import Notify
from textnb.sources.entries import Entry
from textnb.sources.names import name_key
from textnb.sources.options import ReadOptions
from textnb.sources.records import Batch

if TYPE_CHECKING:
    from textnb.sources.mail import MailReader
    from textnb.sources.mail.labelling import Decision

# An mbox separator, a header, Apple's byte count, Outlook's signatures, or nothing at all.
_MAIL_START = re.compile(
    rb'(\xef\xbb\xbf)?\s*(From |(?![{["])[!-9;-~]+[ \t]?:|\d+ *\r?\n|!BDN|\xd0\xcf|\Z)'
)
_MAIL_PATH = re.compile(r"\.(eml|emlx|mbox)\b|(^|[/\\])(cur|new)[/\\]", re.IGNORECASE)


class MailGate:
    def __init__(self, path: str, label: str, options: ReadOptions, notify: Notify) -> None:
        self._path, self._label, self._options, self._notify = path, label, options, notify
        self._is_open = False

    @cached_property
    def _reader(self) -> "MailReader":
        from textnb.sources.mail import MailReader

        self._is_open = True
        return MailReader(
            self._path,
            label=self._label or None,
            rule=self._options.label_rule,
            notify=self._notify,
            show_labels=self._options.show_mail_labels,
        )

    def offer(self, entry: Entry) -> Iterator[Batch] | None:
        """The batches that an entry completes, or None if it has nothing to do with mail."""
        if entry.parts or _MAIL_START.match(entry.head) or _MAIL_PATH.search(entry.path):
            return self._reader.offer(entry)
        return None

    def in_order(self, entry: Entry, batch: Batch) -> Iterable[Batch]:
        """Another reader's batch: as mail if it is Outlook's CSV, else after the mail held back."""
        may_be_outlook = any(name_key(name) == "subject" or ": (" in name for name in batch.columns)
        if may_be_outlook and not self._options.keep_tables:
            converted = self._reader.convert(entry, batch)
            if converted is not None:
                return filter(len, converted)
        return [*self.flush(), batch]

    def flush(self) -> Iterable[Batch]:
        return self._reader.flush() if self._is_open else ()

    def finish(self) -> Iterable[Batch]:
        return self._reader.finish() if self._is_open else ()

    @property
    def tally(self) -> "Counter[Decision] | None":
        return self._reader.tally if self._is_open else None

    def add(self, tally: "Counter[Decision]") -> None:
        self._reader.add_tally(tally)
