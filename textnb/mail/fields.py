"""A message as a few texts to count, and the digest that identifies it."""

import hashlib

from textnb.mail import headers, mime
from textnb.mail.characters import without_look_alikes
from textnb.mail.fact_finding import facts_of
from textnb.mail.view import MessageView, view_of

FIELDS = ("subject", "sender", "headers", "order", "body", "links", "parts")
# These are weighed or looked up, but never counted, so they can change without harm to a model.
UNCOUNTED = ("facts", "address")
COLUMNS = FIELDS + UNCOUNTED

MAX_NAMES = 40  # distinct link hosts, tags and part descriptions
MAX_NAME_CHARACTERS = 200
# The ID takes only so much of each end of an attachment, so IMAP needn't fetch the rest.
IDENTIFYING_BYTES = 4096

_IDENTIFYING_HEADERS = (b"message-id", b"date", *mime.CONTENT_HEADERS)


def digest_and_columns(raw: bytes) -> tuple[int, tuple[str, ...]]:
    """A message's ID, and one text for each name in COLUMNS. Any bytes will do.

    The ID is 64 bits that are the same for the same mail, whatever folder or export it lies in. It
    covers the fields themselves, so a model never takes out other counts than it put in.
    """
    fields = _fields(view := view_of(raw))
    return _digest(view, fields), (*fields, facts_of(view), view.sender.address)


def _digest(view: MessageView, fields: tuple[str, ...]) -> int:
    digest = hashlib.sha256("\0".join(fields).encode())
    digest.update(b"\0".join([view.root.headers.get(name, b"") for name in _IDENTIFYING_HEADERS]))
    for part in (*view.parts, *view.unshown):
        if not part.form.media_type.startswith(b"multipart/"):
            content = part.data[part.start : part.end].rstrip()
            if not part.form.media_type.startswith((b"text/", b"message/")):
                content = content[:IDENTIFYING_BYTES] + content[-IDENTIFYING_BYTES:]
            digest.update(content + b"\0")
    return int.from_bytes(digest.digest()[:8])


def _fields(view: MessageView) -> tuple[str, ...]:
    """One text for each name in FIELDS."""
    checks = [f"{check.method}={check.result}".encode() for check in view.authentication]
    parts = _distinct([_describe(part.form) for part in view.parts[:MAX_NAMES]])
    return (
        view.subject,
        headers.sender_words(view.sender.address),
        without_look_alikes(headers.values(view.root, checks)),
        headers.order(view.root.headers),
        view.text,
        headers.address_words(_distinct(view.hosts)),
        f"{parts} {_distinct(view.tags)}".rstrip(),
    )


def _describe(form: mime.Form) -> str:
    kind = b" ".join((form.media_type, form.charset, form.transfer_encoding)).decode("latin-1")
    return f"{kind} {form.file_name()}"[:MAX_NAME_CHARACTERS].rstrip()


def _distinct(names: list[str]) -> str:
    return " ".join(list(dict.fromkeys(names))[:MAX_NAMES]) if names else ""
