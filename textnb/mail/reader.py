"""Turn the mail among one INPUT's files into labelled batches."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from textnb.batch import BATCH_RECORDS, Batch, Message
from textnb.errors import Notify, TextnbError, ignore
from textnb.files.walk import Entry
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.mail import exports
from textnb.mail.exports import Format, Marks, ProtonLabels, read_emlx, read_marks, recognise
from textnb.mail.folders import Folder, folder_of, has_only_topics, maildir_subfolder
from textnb.mail.labels import (
    DELETED,
    NOT_MAIL,
    OTHER_FILE,
    TAKEOUT_FILE,
    Decision,
    FolderLabeller,
    Rule,
    Tags,
)
from textnb.mail.mbox import lone_message, read_mbox
from textnb.mail.mime import reading_problem
from textnb.mail.neighbours import DovecotKeywords, Strays

# Under half of a mail's bytes are counted, so a batch holds more than one of text does.
BYTES_PER_BATCH_CHARACTER = 3
# Past its first bytes a message is mostly attachments, which take memory but hardly any work.
_WORKED_BYTES, _REST_DISCOUNT = 1 << 14, 2
# How much .eml is held back for labels that come later in a tar, which is in no order: in a
# Proton export, and in what may yet turn out to be one.
PROTON_WAIT_BYTES, OTHER_WAIT_BYTES = 512 << 20, 16 << 20
_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")


class FoundMessage(NamedTuple):
    """A message and where it was found, before it has a label."""

    source: str  # to show: `Inbox.mbox:3`
    message: Message
    folder: Folder
    tags: Tags = None  # the export's own labels for it, if it has any
    is_junk: bool = False  # marked so by a mail program, whatever its folder


class MailReader:
    """Reads the mail of one INPUT. `InputReader` offers it every entry, and then finishes it.

    Batches always have labels, and they are final: "spam", "ham", a topic, what the user asked
    for, or "" for mail that is classified but not learned, as unreadable mail is. Deleted mail and
    Trash are left out and counted.

    `label` is that of LABEL=PATH. `rule(name)` is `--map`: the new label for a folder's or a
    label's name ("" to leave it unlearned), or None if no rule names it. With `show_labels` off,
    `finish` reports only how much was skipped, rather than what each folder became.
    """

    def __init__(
        self,
        path: str,
        *,
        label: str | None = None,
        rule: Rule = lambda name: None,
        notify: Notify = ignore,
        show_labels: bool = True,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.found_mail = False
        self._path, self._notify, self._show_labels = path, notify, show_labels
        self._limits = limits
        self._labeller = FolderLabeller(label, rule)
        self._proton, self._keywords = ProtonLabels(), DovecotKeywords(path)
        self._strays = Strays(path)
        self._folders: dict[Hashable, Folder] = {}
        self._waiting: deque[FoundMessage] = deque()
        self._waiting_bytes = 0
        self._ready: list[tuple[str, str, Message]] = []
        self._ready_bytes = 0

    @property
    def label_counts(self) -> Counter[Decision] | None:
        """What became of the messages; None if no mailbox or message was met."""
        return self._labeller.counts if self.found_mail or self._labeller.counts else None

    @property
    def is_takeout_without_mail(self) -> bool:
        """Google splits a large export, and only some of its parts have mail."""
        return set(self._labeller.counts) == {TAKEOUT_FILE}

    def add_label_counts(self, label_counts: Counter[Decision]) -> None:
        """Take in the label counts of a reader of another part of the same INPUT."""
        self.found_mail = self.found_mail or set(label_counts) != {TAKEOUT_FILE}
        self._labeller.counts.update(label_counts)

    def offer(self, entry: Entry) -> Iterator[Batch] | None:
        """None, with the entry unread, if it is neither mail nor part of a mail export.

        Otherwise the batches that it completes, to be consumed before the next entry.
        """
        found = recognise(entry, self.found_mail)
        if found is None and not self._is_stray(entry):
            return None
        if found is None or found is Format.TAKEOUT:
            self._labeller.counts[TAKEOUT_FILE if found else OTHER_FILE] += 1
        elif found is Format.SIDECAR:
            self._keywords.notice(entry)
        else:
            self.found_mail = True
            self._strays.add_mail(entry)
            return self._take(self._read(entry, found))
        return iter(())

    def _is_stray(self, entry: Entry) -> bool:
        if not entry.parts or entry.hidden or exports.may_be_outlook_table(entry):
            return False
        return exports.is_proton_part(entry) or self._strays.is_stray(entry, self._show_labels)

    def convert(self, entry: Entry, table: Batch) -> list[Batch] | None:
        """A batch of an Outlook CSV export as mail, or None for any other table.

        Don't ask when the user has named columns, since then they want a table.
        """
        names = exports.english_names(list(table.columns))
        if names is None:
            return None
        folder = folder_of(self._path, entry, is_mailbox=True)
        # Subject and Body alone could be any table's, unless its name or label says that it's mail.
        if not exports.has_addresses(names) and not self._labeller.says_mail(folder):
            return None
        self.found_mail = True
        messages = exports.to_messages(dict(zip(names, table.columns.values(), strict=True)))
        found = (FoundMessage(*pair, folder) for pair in zip(table.sources, messages, strict=True))
        return [*self._take(found), *self.flush()]

    def flush(self) -> Iterator[Batch]:
        """The messages held so far, for a caller that must yield something else after them."""
        yield from self._release(0)
        if self._ready:
            yield self._batch()

    def finish(self) -> Iterator[Batch]:
        """The last batches and then the report. Raises if there was mail, but all was skipped."""
        yield from self.flush()
        if files := sum(self._labeller.counts.pop(key, 0) for key in (OTHER_FILE, TAKEOUT_FILE)):
            are = "files that are" if files > 1 else "file that is"
            self._notify(f"{self._path}: skipped {files:,} {are} not mail")
        total, skipped = self._labeller.counts.total(), self._labeller.skipped()
        if self.found_mail and total == skipped:
            cause = f"all {total:,} items are deleted, in Trash or not mail" if total else "empty"
            raise TextnbError(f"{self._path}: no messages to read ({cause}); check the export")
        if total and self._show_labels:
            plural = "s" if total > 1 else ""
            self._notify(f"{self._path}: {total:,} message{plural}, by folder or label:")
            for line in self._labeller.table():
                self._notify(line)
        elif skipped:
            self._notify(f"{self._path}: skipped {skipped:,} deleted, in Trash or not mail")

    def _read(self, entry: Entry, kind: Format) -> Iterator[FoundMessage]:
        if kind is Format.PROTON:
            self._proton.add(entry)
        elif kind is Format.MBOX:
            folder = folder_of(self._path, entry, is_mailbox=True)
            messages = read_mbox(entry.stream, self._limits.batch_characters)
            for number, message in enumerate(messages, 1):
                yield FoundMessage(f"{entry.path}:{number}", message, folder)
        elif kind is Format.PST:
            yield from self._read_pst(entry)
        else:
            yield from self._read_single(entry, kind)

    def _read_pst(self, entry: Entry) -> Iterator[FoundMessage]:
        from textnb.mail.outlook import read_pst

        store = folder_of(self._path, entry, is_mailbox=True)
        for number, (names, message) in enumerate(read_pst(entry), 1):
            if message is None:
                self._labeller.counts[NOT_MAIL] += 1
            else:
                folder = Folder(store.given, store.below + names)
                yield FoundMessage(f"{entry.path}:{number}", message, folder)

    def _read_single(self, entry: Entry, kind: Format) -> Iterator[FoundMessage]:
        content = entry.stream.read()
        subfolder = maildir_subfolder(entry)
        marked = _MAILDIR_FLAGS.search(entry.name) if subfolder else None
        flags = marked[1] if marked else ""
        is_junk = exports.says_junk(self._keywords.of(entry, flags))
        marks = Marks(("Drafts",) if "D" in flags else None, "T" in flags, is_junk)
        message = lone_message(content)
        if kind is Format.EMLX:
            message, marks = read_emlx(content)
        elif kind is Format.MSG:
            from textnb.mail.outlook import read_msg

            message = read_msg(entry.name, content)
        self._proton.notice(entry.name)
        if marks.is_deleted:
            self._labeller.counts[DELETED] += 1
        else:
            folder = self._folder_of_single(entry, subfolder)
            yield FoundMessage(entry.path, message, folder, marks.tags, marks.is_junk)

    def _folder_of_single(self, entry: Entry, subfolder: str) -> Folder:
        """Worked out once for all the like files in a directory."""
        place = entry.parts[:-1], subfolder, entry.suffix == ".emlx"
        if place not in self._folders:
            folder = folder_of(self._path, entry, is_mailbox=False)
            is_topic = folder.below and self._has_only_topics
            self._folders[place] = folder._replace(topic=entry.folder_label() if is_topic else "")
        return self._folders[place]

    @cached_property
    def _has_only_topics(self) -> bool:
        return has_only_topics(self._path)

    def _take(self, messages: Iterable[FoundMessage]) -> Iterator[Batch]:
        for found in messages:
            if self._waiting or found.source.endswith(".eml"):
                self._waiting.append(found)
                self._waiting_bytes += len(found.message.raw)
                yield from self._release(self._wait_limit())
            elif self._add(found):
                yield self._batch()
        yield from self._release(self._wait_limit())

    def _wait_limit(self) -> int:
        """How many bytes may wait; the newest message always may, as its labels come next."""
        newest = len(self._waiting[-1].message.raw) if self._waiting else 0
        return newest + (PROTON_WAIT_BYTES if self._proton.expected else OTHER_WAIT_BYTES)

    def _release(self, wait_limit: int) -> Iterator[Batch]:
        """Pass on, in order, the waiting messages whose labels have come or are overdue."""
        while self._waiting:
            found = self._waiting[0]
            if self._proton.knows(found.source):
                found = found._replace(tags=self._proton.take(found.source))
            elif found.source.endswith(".eml"):
                if self._waiting_bytes < wait_limit:
                    return
                if self._proton.expected:
                    found = found._replace(folder=Folder("(no Proton labels)"))
            self._waiting.popleft()
            self._waiting_bytes -= len(found.message.raw)
            if self._add(found):
                yield self._batch()

    def _add(self, found: FoundMessage) -> bool:
        """Label a message and put it in the open batch; say whether that is now full."""
        source, message, folder, tags, is_junk = found
        marks = read_marks(message)
        decision = self._labeller.decide(folder, tags or marks.tags, is_junk or marks.is_junk)
        decision = DELETED if marks.is_deleted else decision
        message.is_sent, message.is_presumed_ham = decision.is_sent, decision.is_presumed_ham
        self._labeller.counts[decision] += 1
        if decision.label is None:
            return False
        max_bytes = self._limits.message_bytes
        message.problem = message.problem or reading_problem(message.raw, max_bytes)
        self._ready.append((source, "" if message.problem else decision.label, message))
        size = len(message.raw)
        self._ready_bytes += min(size, _WORKED_BYTES + size // _REST_DISCOUNT)
        full = BYTES_PER_BATCH_CHARACTER * self._limits.batch_characters
        return self._ready_bytes >= full or len(self._ready) >= BATCH_RECORDS

    def _batch(self) -> Batch:
        sources, labels, messages = map(list, zip(*self._ready, strict=True))
        self._ready, self._ready_bytes = [], 0
        return Batch(
            "mail", self._path, sources, labels=labels, labelled_by="export", messages=messages
        )
