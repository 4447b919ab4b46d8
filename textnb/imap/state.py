"""What is remembered about an account between runs, in an SQLite file of its own.

It holds facts about the account alone: which message each UID is, and what has been in the junk
folder. Whether a model has learned a message is for that model to say, so the file suits any
model, and a model that is copied or restored misses nothing. It holds no secret and no text of any
mail.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from textnb.errors import TextnbError
from textnb.imap.address import Address
from textnb.imap.connection import Selected

# Keywords on the server, where it keeps any, so that another machine knows what a sweep did.
SWEPT_KEYWORD, UNSURE_KEYWORD = "$TextnbSwept", "$TextnbUnsure"

_TABLES = """
CREATE TABLE IF NOT EXISTS messages (
    folder TEXT, validity INTEGER, uid INTEGER, size INTEGER, id BLOB, fingerprint INTEGER,
    judge TEXT, PRIMARY KEY (folder, validity, uid)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS notes (
    fingerprint INTEGER PRIMARY KEY, status TEXT, to_learn INTEGER,
    folder TEXT, validity INTEGER, uid INTEGER);
CREATE TABLE IF NOT EXISTS watched (folder TEXT PRIMARY KEY);
"""


class Seen(NamedTuple):
    """A message that has been fetched."""

    uid: int
    size: int
    id: int  # as a model's example index has it
    fingerprint: int
    judge: str = ""  # names the model whose verdict on it a sweep has acted on


class Status(StrEnum):
    FLAGGED = "flagged"  # by a sweep, as unsure
    MOVING = "moving"  # a sweep began to move it, and may not have finished
    SWEPT = "swept"  # put in the junk folder by a verdict of ours
    JUNK = "junk"  # put there by the user or the provider
    RESCUED = "rescued"  # taken out of the junk folder, and kept


class Note(NamedTuple):
    status: Status
    to_learn: bool = False  # the user moved it, and no model has been told yet
    # Where the original of one that is MOVING lies:
    folder: str = ""
    validity: int = 0
    uid: int = 0

    def is_half_moved(self, folder: Selected, uid: int) -> bool:
        """Whether this is the original of a move that stopped. What came back has a later UID."""
        is_there = self.status is Status.MOVING and self.folder == folder.name
        return is_there and (self.validity != folder.validity or uid <= self.uid)


def state_path(address: Address) -> Path:
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "textnb", f"{quote(address.account, '@')}.sqlite")


class AccountState:
    """Each change is on disk when its method returns. Unless `saved`, it changes only a copy."""

    def __init__(self, path: Path | None, saved: bool) -> None:
        self._path = path
        with self._explaining_errors():
            if path and saved:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
            place = path if path and saved else ":memory:"
            self._database = sqlite3.connect(place, timeout=60, check_same_thread=False)
            if path and not saved and os.path.exists(path):  # noqa: PTH110 (never raises)
                with closing(sqlite3.connect(path, timeout=60)) as stored:
                    stored.backup(self._database)
            self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def seen(self, folder: Selected, uids: Collection[int]) -> dict[int, Seen]:
        """By UID, given all the UIDs that the folder has now. The others are dropped."""
        with self._transaction() as database:
            database.execute("DELETE FROM messages WHERE folder = ? AND validity != ?", folder[:2])
            rows = database.execute(
                "SELECT uid, size, id, fingerprint, judge FROM messages WHERE folder = ?",
                folder[:1],
            )
            seen = {u: Seen(u, size, int.from_bytes(id), *rest) for u, size, id, *rest in rows}
            gone = [(*folder[:2], seen.pop(uid).uid) for uid in seen.keys() - uids]
            database.executemany(
                "DELETE FROM messages WHERE folder = ? AND validity = ? AND uid = ?", gone
            )
        return seen

    def add_seen(self, messages: Iterable[tuple[Selected, Seen]]) -> None:
        rows = [(*f[:2], m.uid, m.size, m.id.to_bytes(8), *m[3:]) for f, m in messages]
        with self._transaction() as database:
            database.executemany("REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def seen_outside(self, folder: Selected) -> set[int]:
        """The fingerprints of the messages that were last seen in other folders."""
        with self._transaction() as database:
            query = "SELECT fingerprint FROM messages WHERE folder != ?"
            return {fingerprint for (fingerprint,) in database.execute(query, folder[:1])}

    def fingerprints_in(self, folder: Selected) -> dict[int, int]:
        """Those of the messages that were last seen in the folder, each with its size."""
        with self._transaction() as database:
            query = "SELECT fingerprint, size FROM messages WHERE folder = ?"
            return dict(database.execute(query, folder[:1]))

    def notes(self) -> dict[int, Note]:
        """By fingerprint."""
        with self._transaction() as database:
            rows = database.execute("SELECT * FROM notes")
            return {key: Note(Status(status), bool(due), *rest) for key, status, due, *rest in rows}

    def add_notes(self, notes: dict[int, Note | None], overwrite: bool = True) -> None:
        """None removes a note."""
        with self._transaction() as database:
            conflict = "REPLACE" if overwrite else "IGNORE"
            database.executemany(
                f"INSERT OR {conflict} INTO notes VALUES (?,?,?,?,?,?)",
                [(key, *note) for key, note in notes.items() if note],
            )
            removed = [(key,) for key, note in notes.items() if not note]
            database.executemany("DELETE FROM notes WHERE fingerprint = ?", removed)

    def is_watched(self, folder: Selected) -> bool:
        """Whether a sweep has been through the folder, so that anything unseen in it is new."""
        with self._transaction() as database:
            query = "SELECT 1 FROM watched WHERE folder = ?"
            return database.execute(query, folder[:1]).fetchone() is not None

    def set_watched(self, folder: Selected) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO watched VALUES (?)", folder[:1])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explaining_errors(), self._database:
            yield self._database

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise TextnbError(
                f"{self._path}: can't keep the account's state ({cause}); remove the file if it is "
                "damaged, or set XDG_STATE_HOME to a folder that you can write"
            ) from error


def is_swept(note: Note | None, flags: frozenset[str]) -> bool:
    """Whether it was a verdict of ours that last put the message in the junk folder."""
    return note.status in (Status.MOVING, Status.SWEPT) if note else SWEPT_KEYWORD.lower() in flags


def is_flagged_unsure(note: Note | None, flags: frozenset[str]) -> bool:
    """Whether a sweep has ever flagged the message."""
    return UNSURE_KEYWORD.lower() in flags or bool(note and note.status is Status.FLAGGED)
