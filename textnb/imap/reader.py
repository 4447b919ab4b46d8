"""An account as an INPUT: its messages as batches, labelled as an export's are."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from textnb.batch import Batch, Message
from textnb.errors import TextnbError
from textnb.imap.address import Address
from textnb.imap.connection import Connection, Selected
from textnb.imap.fetching import Listed, fetch_messages, list_messages
from textnb.imap.folders import ALL, Mailbox, list_mailboxes, named
from textnb.imap.known import KnownMail
from textnb.imap.secrets import SignIn
from textnb.imap.state import (
    AccountState,
    Note,
    Seen,
    Status,
    is_flagged_unsure,
    is_swept,
    state_path,
)
from textnb.mail.exports import Marks, says_junk
from textnb.mail.folders import Folder
from textnb.mail.labels import DELETED, Decision
from textnb.mail.parsing import with_fields
from textnb.mail.reader import FoundMessage, MailReader

# With its size, enough to tell that a message in one folder is the one in another.
_COPY_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT)]"
_ADDRESS_HEADERS = "BODY.PEEK[HEADER.FIELDS (FROM TO CC BCC)]"
_PRECEDENCE = {"spam": 0, "": 1, "ham": 2, None: 3}  # as among a message's labels in Takeout
_SWEPT = Decision("(moved or flagged by a sweep)", None)


class _Found(NamedTuple):
    """A message that is listed, and not yet fetched."""

    order: int
    mailbox: Mailbox
    selected: Selected
    listed: Listed
    marks: Marks
    decision: Decision


class AccountReader(MailReader):
    """Lists the whole account first, and then fetches only the messages that are needed."""

    def __init__(self, address: Address, known: KnownMail | None, **options: Any) -> None:
        """What is `known` is counted there, and left out. The options are `MailReader`'s."""
        super().__init__(str(address), **options)
        self._address = address
        self.found_mail, self._known, self._is_labelled = True, known, bool(options.get("label"))
        self._notes: dict[int, Note] = {}
        self._first_known: dict[int, int] = {}  # by ID, the order of the first copy left out
        self._being_parsed: dict[str, tuple[_Found, int]] = {}  # by source, with the fingerprint

    def read(
        self,
        sign_in: SignIn,
        whole_messages: bool,
        progress: Callable[[int, int | None], None] | None,
    ) -> Iterator[Batch]:
        """Parsed batches, and then the report."""
        address, known = self._address, self._known
        with (
            closing(Connection(address, sign_in, self._notify)) as connection,
            closing(self._open_state(address)) as state,
        ):
            self._notes = state.notes()
            wanted = self._wanted(connection, state)
            batches = self._fetched(connection, wanted, whole_messages, progress)
            for batch in with_fields(batches, whole_messages, self._limits):
                if len(batch := self._recorded(batch, state)):
                    yield batch
        if known:
            known.has_read_account = True
        if self._labeller.counts.total() > self._labeller.skipped():
            yield from self.finish()
        elif not known:
            raise TextnbError(f"{address}: holds no messages outside Trash; check the address")

    def _open_state(self, address: Address) -> AccountState:
        try:
            return AccountState(state_path(address), saved=self._show_labels)
        except TextnbError as error:  # reading is as right without it, only slower next time
            self._notify(str(error))
            return AccountState(None, saved=False)

    def _wanted(self, connection: Connection, state: AccountState) -> list[list[_Found]]:
        """For each folder, the messages to fetch. The others are counted here."""
        mailboxes = _chosen(connection)
        # On Gmail a message is in All Mail, and in a folder for each of its labels.
        has_copies = len(mailboxes) > 1 and ALL in mailboxes[-1].flags
        met: dict[tuple[int, bytes], str] = {}
        folders, order = [], 0
        for mailbox in mailboxes:
            selected = connection.select(mailbox.name)
            uids = connection.uids(selected)
            found = []
            for listed in list_messages(connection, selected, uids, _COPY_HEADERS * has_copies):
                tags = ("Drafts",) if "\\draft" in listed.flags else None
                marks = Marks(tags, listed.is_deleted, says_junk(map(str.encode, listed.flags)))
                decision = self._labeller.decide(mailbox.folder, tags, marks.is_junk)
                if marks.is_deleted:
                    decision = DELETED
                elif (headers := (listed.extra or b"").strip()) and (
                    met.setdefault((listed.size, headers), mailbox.name) != mailbox.name
                ):
                    continue
                order += 1
                found.append(_Found(order, mailbox, selected, listed, marks, decision))
            folders.append((found, state.seen(selected, uids)))
        for folder in folders:
            self._note_correspondents(connection, folder[0])
        return [self._needed(*folder) for folder in folders]

    def _note_correspondents(self, connection: Connection, found: list[_Found]) -> None:
        """A model doesn't record which sent mail it has read, so all is read each time."""
        if self._known and (uids := [m.listed.uid for m in found if m.decision.is_sent]):
            sent = list_messages(connection, found[0].selected, uids, _ADDRESS_HEADERS)
            self._known.correspondents.note(Message(m.extra or b"", is_sent=True) for m in sent)

    def _learned(self, found: list[_Found], seen: dict[int, Seen]) -> dict[int, bool]:
        """By UID, for the messages that were fetched before: has the model each under its label?"""
        if not self._known:
            return {}
        old = [(m, s) for m in found if (s := seen.get(m.listed.uid)) and s.size == m.listed.size]
        learned = self._known.has([s.id for _, s in old], [m.decision.label or "" for m, _ in old])
        return dict(zip((s.uid for _, s in old), learned, strict=True))

    def _needed(self, found: list[_Found], seen: dict[int, Seen]) -> list[_Found]:
        needed, learned = [], self._learned(found, seen)
        for message in found:
            decision, uid = message.decision, message.listed.uid
            if decision.label is None or (not decision.label and uid in learned):
                self._labeller.counts[decision] += 1
            elif not (self._known and decision.label and uid in learned):
                needed.append(message)
            elif self._is_own_verdict(message, seen[uid].fingerprint):
                self._labeller.counts[_SWEPT] += 1
                self._known.skipped += 1
            elif learned[uid] or seen[uid].id in self._first_known:
                self._first_known.setdefault(seen[uid].id, message.order)
                self._labeller.counts[decision] += 1
                self._known.skipped += 1
            elif seen[uid].id in self._known.held_back and self._is_presumed_ham(
                message, seen[uid].fingerprint
            ):
                self._labeller.counts[decision] += 1
                self._known.skipped += 1
            else:
                needed.append(message)
        return needed

    def _is_presumed_ham(self, message: _Found, fingerprint: int) -> bool:
        """Not if the user has answered it, taken a sweep's flag off, or brought it out of Junk."""
        flags = message.listed.flags
        is_marked = "\\answered" in flags or is_swept(None, flags) or is_flagged_unsure(None, flags)
        return message.decision.is_presumed_ham and not (is_marked or fingerprint in self._notes)

    def _is_own_verdict(self, message: _Found, fingerprint: int) -> bool:
        """Whether only a sweep's verdict gave it its label, so that `learn` must skip it."""
        if self._known is None or self._is_labelled:
            return False
        note, flags = self._notes.get(fingerprint), message.listed.flags
        if message.decision.label == "spam":
            return is_swept(note, flags)
        if note and note.is_half_moved(message.selected, message.listed.uid):
            return True
        return "\\flagged" in flags and is_flagged_unsure(note, flags)

    def _fetched(
        self,
        connection: Connection,
        wanted: list[list[_Found]],
        whole: bool,
        progress: Callable[[int, int | None], None] | None,
    ) -> Iterator[Batch]:
        done, total = 0, sum(message.listed.size for found in wanted for message in found)
        for found in filter(None, wanted):
            by_uid, folder = {message.listed.uid: message for message in found}, found[0].selected
            place = connection.address._replace(folder=folder.name)
            listing, prefix = [message.listed for message in found], f"{place}:"
            for run in fetch_messages(connection, folder, listing, whole, self._limits):
                for listed, message, fingerprint in run:
                    source, this = f"{prefix}{listed.uid}", by_uid[listed.uid]
                    self._being_parsed[source] = this, fingerprint
                    filed = this.mailbox.folder, this.marks.tags, this.marks.is_junk
                    yield from self._take([FoundMessage(source, message, *filed)])
                if progress:
                    progress(done := done + sum(fetched.listed.size for fetched in run), total)
        yield from self.flush()

    def _recorded(self, batch: Batch, state: AccountState) -> Batch:
        """Remember which message each UID is. Only now can the last few be left out."""
        assert batch.ids is not None
        seen, kept = [], []
        junk: dict[int, Note | None] = {}
        for row, (source, id) in enumerate(zip(batch.sources, batch.ids.tolist(), strict=True)):
            message, fingerprint = self._being_parsed.pop(source)
            listed, mail = message.listed, batch.messages[row]
            mail.is_presumed_ham = self._is_presumed_ham(message, fingerprint)
            mail.has_known_moves = True
            seen.append((message.selected, Seen(listed.uid, listed.size, id, fingerprint)))
            if message.mailbox.is_junk:
                junk[fingerprint] = Note(
                    Status.SWEPT if is_swept(None, listed.flags) else Status.JUNK
                )
            is_repeat = self._first_known.get(id, message.order) < message.order
            if self._known and (is_repeat or self._is_own_verdict(message, fingerprint)):
                self._known.skipped += 1
            else:
                kept.append(row)
        state.add_seen(seen)
        state.add_notes(junk, overwrite=False)
        return batch if len(kept) == len(batch) else batch.take(np.array(kept, np.intp))


def _chosen(connection: Connection) -> list[Mailbox]:
    """The folders to read, in order."""
    mailboxes = list_mailboxes(connection)
    if name := connection.address.folder:
        mailbox = named(connection, mailboxes, name)
        is_trash = mailbox.usual_label is None  # which is read only when it is asked for
        return [mailbox._replace(folder=Folder("Trash")) if is_trash else mailbox]
    mailboxes = [mailbox for mailbox in mailboxes if not mailbox.is_view]
    if any(ALL in mailbox.flags for mailbox in mailboxes):
        mailboxes.sort(key=lambda m: (ALL in m.flags, _PRECEDENCE.get(m.usual_label, 2)))
    return mailboxes
