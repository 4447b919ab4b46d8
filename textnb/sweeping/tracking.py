"""Following mail into and out of the junk folder, and teaching the model the user's moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from textnb.batch import Batch
from textnb.imap.connection import Connection, Selected
from textnb.imap.fetching import Listed, fetch_messages, list_messages
from textnb.imap.folders import ALL, list_mailboxes
from textnb.imap.state import AccountState, Note, Seen, Status, is_swept
from textnb.limits import Limits
from textnb.mail.exports import was_delivered_as_spam
from textnb.mail.parsing import parsed_here
from textnb.sweeping.judge import Judge
from textnb.sweeping.moving import already_copied

# How far back to look in a folder for mail that has left the junk folder, beyond its own number.
_LATER_ARRIVALS = 200


class Run(NamedTuple):
    """Messages of one folder that were fetched together."""

    mail: Batch
    seen: list[Seen]
    flags: dict[int, frozenset[str]]  # by UID


@dataclass
class Tracker:
    connection: Connection
    state: AccountState
    judge: Judge
    learns: bool
    limits: Limits
    # As of the latest `look_at_junk`:
    notes: dict[int, Note] = field(default_factory=dict)  # the state's, by fingerprint
    in_junk: dict[int, int] = field(default_factory=dict)  # fingerprints, by UID
    is_first_look: bool = True
    _junk: Selected | None = None

    def look_at_junk(self, junk: Selected | None, inbox: Selected) -> None:
        """Note what has come into the junk folder, and look for what has left it."""
        self._junk, self.notes, self.in_junk = junk, self.state.notes(), {}
        if junk is None:
            return
        self.is_first_look = not self.state.is_watched(junk)
        before = self.state.fingerprints_in(junk)
        uids = self.connection.uids(junk, "UNDELETED")
        seen = self.state.seen(junk, uids)
        new = sorted(uids - seen.keys())
        elsewhere = self.state.seen_outside(junk) if new else set()
        for run in self.fetch(junk, new):
            self._note_arrivals(run, elsewhere)
            self.state.add_seen((junk, message) for message in run.seen)
            seen |= {message.uid: message for message in run.seen}
        self.state.set_watched(junk)
        self.in_junk = {uid: message.fingerprint for uid, message in seen.items()}
        if gone := before.keys() - self.in_junk.values():
            self._look_for({key: before[key] for key in gone}, inbox)
        self.learn(junk, list(seen.values()), Status.JUNK)

    def returned(
        self, folder: Selected, messages: Sequence[Seen], flags: dict[int, frozenset[str]]
    ) -> set[int]:
        """The UIDs of those that the user has brought back from the junk folder."""
        in_junk, uids = set(self.in_junk.values()), set()
        notes: dict[int, Note | None] = {}
        in_both = []
        for message in messages:
            note = self.notes.get(key := message.fingerprint)
            status = note.status if note else None
            if note and note.is_half_moved(folder, message.uid):
                continue
            if status is Status.JUNK and key in in_junk:
                in_both += [message] * (message.uid in flags)
            elif status in (Status.JUNK, Status.RESCUED) or is_swept(
                note, flags.get(message.uid, frozenset())
            ):
                uids.add(message.uid)
                # While a copy is still in the junk folder, the user hasn't said which is right.
                if status is not Status.RESCUED and key not in in_junk:
                    notes[key] = Note(Status.RESCUED, to_learn=True)
        self.add_notes(notes)
        # A mail program may move a message by copying it, and delete the first some time later.
        return uids if self.is_first_look else uids.union(self.with_copies(folder, in_both))

    def with_copies(self, folder: Selected, messages: Sequence[Seen]) -> list[int]:
        """The UIDs of those that have a copy in the junk folder."""
        if not (messages and self._junk):
            return []
        fingerprints = {message.uid: message.fingerprint for message in messages}
        return already_copied(self.connection, folder, fingerprints, self._junk, self.in_junk)

    def learn(self, folder: Selected, messages: Sequence[Seen], status: Status) -> None:
        """Fetch and learn those that the user has given this status, if not yet learned."""
        uids = sorted(message.uid for message in messages if self._is_to_learn(message, status))
        for run in self.fetch(folder, uids):
            self.learn_fetched(run, status)

    def learn_fetched(self, run: Run, status: Status) -> None:
        """The note changes after the model does, as learning twice does no harm."""
        rows = [row for row, message in enumerate(run.seen) if self._is_to_learn(message, status)]
        if readable := [row for row in rows if not run.mail.messages[row].problem]:
            self.judge.learn(run.mail.take(np.array(readable)), is_spam=status is Status.JUNK)
        self.add_notes({run.seen[row].fingerprint: Note(status) for row in rows})

    def add_notes(self, notes: dict[int, Note | None]) -> None:
        self.state.add_notes(notes)
        for key, note in notes.items():
            if note:
                self.notes[key] = note
            else:
                del self.notes[key]

    def fetch(self, folder: Selected, uids: Sequence[int]) -> Iterator[Run]:
        return self._fetch(folder, list_messages(self.connection, folder, uids))

    def _fetch(self, folder: Selected, listing: Sequence[Listed]) -> Iterator[Run]:
        place = str(self.connection.address._replace(folder=folder.name))
        whole = self.judge.needs_whole_messages
        for run in fetch_messages(self.connection, folder, listing, whole, self.limits):
            sources = [f"{place}:{fetched.listed.uid}" for fetched in run]
            unparsed = Batch("mail", place, sources, messages=[fetched.message for fetched in run])
            mail = parsed_here(unparsed)
            assert mail.ids is not None
            seen = [
                Seen(fetched.listed.uid, fetched.listed.size, id, fetched.fingerprint)
                for fetched, id in zip(run, mail.ids.tolist(), strict=True)
            ]
            yield Run(mail, seen, {fetched.listed.uid: fetched.listed.flags for fetched in run})

    def _note_arrivals(self, run: Run, elsewhere: set[int]) -> None:
        """Of mail that is new in the junk folder. `elsewhere` was last seen in other folders."""
        notes: dict[int, Note | None] = {}
        for message, mail in zip(run.seen, run.mail.messages, strict=True):
            note, was_elsewhere = self.notes.get(key := message.fingerprint), key in elsewhere
            if note is None:
                was_delivered = not was_elsewhere and was_delivered_as_spam(mail.raw)
                is_ours = was_delivered or is_swept(None, run.flags[message.uid])
                to_learn = was_elsewhere or not self.is_first_look
                notes[key] = Note(Status.SWEPT) if is_ours else Note(Status.JUNK, to_learn)
            elif note.status in (Status.FLAGGED, Status.RESCUED):
                notes[key] = Note(Status.JUNK, to_learn=True)
        self.add_notes(notes)

    def _look_for(self, sizes: dict[int, int], inbox: Selected) -> None:
        """Find the mail with these fingerprints and sizes in the other folders of good mail."""
        wanted = set(sizes.values())
        for mailbox in list_mailboxes(self.connection):
            if mailbox.usual_label != "ham" or mailbox.is_view or mailbox.name == inbox.name:
                continue
            if ALL in mailbox.flags and not self.connection.can("X-GM-EXT-1"):
                continue  # only Gmail's is known to leave out Trash
            folder = self.connection.select(mailbox.name)
            uids = self.connection.uids(folder, "UNDELETED", newest=len(sizes) + _LATER_ARRIVALS)
            listing = [m for m in list_messages(self.connection, folder, uids) if m.size in wanted]
            for run in self._fetch(folder, listing):
                self.returned(folder, [m for m in run.seen if m.fingerprint in sizes], run.flags)
                self.learn_fetched(run, Status.RESCUED)

    def _is_to_learn(self, message: Seen, status: Status) -> bool:
        return self.learns and self.notes.get(message.fingerprint) == Note(status, to_learn=True)
