"""Listing a folder's messages and fetching them, without the bulk of their attachments."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from textnb.batch import Message
from textnb.imap.connection import MOST_UIDS, Connection, Items, Selected
from textnb.limits import Limits
from textnb.mail.fields import IDENTIFYING_BYTES
from textnb.mail.mbox import header_end
from textnb.mail.mime import MAX_PARTS, header_pattern, reading_problem, root_part
from textnb.mail.reader import BYTES_PER_BATCH_CHARACTER

LARGE_BYTES = 1 << 19  # below this, the further requests would cost more than they save
# What a message's ID takes of an attachment's end, and room for the CRs that it leaves out.
_ATTACHMENT_BYTES = 2 * IDENTIFYING_BYTES + 2
_CONTENT_TYPE = header_pattern(b"content-type")
_OF_ONE_DELIVERY = header_pattern(b"received", b"message-id", b"date", b"from", b"to", b"subject")


class Listed(NamedTuple):
    uid: int
    size: int
    flags: frozenset[str]  # in lower case
    extra: Any = None  # the further item that was asked for

    @property
    def is_deleted(self) -> bool:
        return "\\deleted" in self.flags


class Fetched(NamedTuple):
    listed: Listed
    message: Message
    fingerprint: int


def list_messages(
    connection: Connection, folder: Selected, uids: Sequence[int], extra: str = ""
) -> list[Listed]:
    """The size and flags of each message, and perhaps one `extra` item of FETCH."""
    found = connection.fetch(folder, uids, ["RFC822.SIZE", "FLAGS", *filter(None, [extra])])
    listing = []
    for uid, items in found.items():
        flags = frozenset(_text(flag).lower() for flag in items.get(b"FLAGS", ()))
        more = (v for name, v in items.items() if name.startswith((b"BODY", b"INTERNALDATE")))
        listing.append(Listed(uid, items.get(b"RFC822.SIZE", 0), flags, next(more, None)))
    return listing


def fetch_messages(
    connection: Connection, folder: Selected, listing: Sequence[Listed], whole: bool, limits: Limits
) -> Iterator[list[Fetched]]:
    """The messages in order, a few megabytes at a time. None is marked as read."""
    for run in _runs(listing, BYTES_PER_BATCH_CHARACTER * limits.batch_characters):
        too_large = sorted(m.uid for m in run if m.size > limits.message_bytes)
        raws = _bodies(connection, folder, too_large, "HEADER")
        large = [m.uid for m in run if m.size > LARGE_BYTES and m.uid not in raws and not whole]
        for uid, items in connection.fetch(folder, large, ["BODYSTRUCTURE"]).items():
            if outline := _outline(connection, folder, uid, items.get(b"BODYSTRUCTURE")):
                raws[uid] = outline
        raws |= _bodies(connection, folder, [m.uid for m in run if m.uid not in raws], "")
        fetched = []
        for listed in run:
            if (raw := raws.get(listed.uid)) is not None:
                problem = reading_problem(raw, limits.message_bytes, listed.size)
                message = Message(raw, problem=problem)
                fetched.append(Fetched(listed, message, _fingerprint(raw, listed.size)))
        if fetched:
            yield fetched


def _fingerprint(raw: bytes, size: int) -> int:
    """63 bits that follow one delivery of a message from folder to folder.

    Unlike the ID, it doesn't depend on how a release reads mail, and the Received headers tell a
    message that came back from the same one sent again.
    """
    body = header_end(raw, 0, len(raw))
    headers = _OF_ONE_DELIVERY.findall(b"\n" + raw[:body])
    digest = hashlib.sha256(b"\n".join([value.rstrip() for _, value in headers]))
    if size <= LARGE_BYTES:  # a larger one may have been fetched whole or in part
        digest.update(memoryview(raw)[body:])
    return int.from_bytes(digest.digest()[:8]) >> 1


def _runs(listing: Sequence[Listed], most_bytes: int) -> Iterator[list[Listed]]:
    run: list[Listed] = []
    size = 0
    for listed in listing:
        if run and (size + listed.size > most_bytes or len(run) == MOST_UIDS):
            yield run
            run, size = [], 0
        run.append(listed)
        size += listed.size
    if run:
        yield run


def _bodies(
    connection: Connection, folder: Selected, uids: list[int], section: str
) -> dict[int, bytes]:
    found = connection.fetch(folder, uids, [f"BODY.PEEK[{section}]"]).items()
    name = f"BODY[{section}]".encode()
    return {uid: items[name] for uid, items in found if items.get(name) is not None}


def _outline(connection: Connection, folder: Selected, uid: int, structure: Any) -> bytes | None:
    """The message put together again from its parts, with each attachment cut to its two ends.

    That has the same fields and ID as the whole. None if the server's answers don't add up.
    """
    try:
        requests = list(_requests(structure, ""))
        if len(requests) > MAX_PARTS:
            return None
        items = connection.fetch(folder, [uid], requests)[uid]
        return _assembled(structure, "", items)
    except (AttributeError, LookupError, TypeError):
        return None


def _children(structure: Any, section: str) -> list[tuple[Any, str]]:
    parts = structure[0] if structure.is_multipart else []
    return [(part, f"{section}.{n}".lstrip(".")) for n, part in enumerate(parts, 1)]


def _requests(structure: Any, section: str) -> Iterator[str]:
    yield f"BODY.PEEK[{section}.MIME]" if section else "BODY.PEEK[HEADER]"
    for child in _children(structure, section):
        yield from _requests(*child)
    if not structure.is_multipart:
        for start in _starts(structure):
            span = "" if start is None else f"<{start}.{_ATTACHMENT_BYTES}>"
            yield f"BODY.PEEK[{section or 'TEXT'}]{span}"


def _starts(leaf: Any) -> list[int | None]:
    """Of the pieces of a part to fetch: its two ends, or None for all of it."""
    is_read, size = leaf[0].lower() in (b"text", b"message", b"multipart"), leaf[6]
    return [None] if is_read or size <= 2 * _ATTACHMENT_BYTES else [0, size - _ATTACHMENT_BYTES]


def _assembled(structure: Any, section: str, items: Items) -> bytes:
    head: bytes = items[f"BODY[{section}.MIME]".encode() if section else b"BODY[HEADER]"]
    if not structure.is_multipart:
        name = f"BODY[{section or 'TEXT'}]"
        keys = (name if start is None else f"{name}<{start}>" for start in _starts(structure))
        return head + b"".join(items[key.encode()] for key in keys)
    delimiter = b"\r\n--" + root_part(head, _CONTENT_TYPE).form.parameters[b"boundary"]
    parts = (_assembled(*child, items) for child in _children(structure, section))
    return head + b"".join(b"%b\r\n%b" % (delimiter, part) for part in parts) + delimiter + b"--"


def _text(atom: bytes | int) -> str:
    return atom.decode("latin-1") if isinstance(atom, bytes) else str(atom)
