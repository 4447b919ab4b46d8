"""Messages as a mail system hands them over: reading them, and adding a verdict's headers."""

import re
from collections.abc import Mapping, Sequence

from textnb.batch import Batch, Message
from textnb.limits import DEFAULT_LIMITS
from textnb.mail.mime import reading_problem
from textnb.mail.parsing import parsed_here

_ENVELOPE = re.compile(rb"(?:From (?![ \t]*:).*\n)?")


def delivered(messages: Sequence[bytes]) -> Batch:
    """One batch of the messages, each perhaps after an mbox separator line."""
    raws = [_split_envelope(message)[1] for message in messages]
    mail = [Message(r, problem=reading_problem(r, DEFAULT_LIMITS.message_bytes)) for r in raws]
    return parsed_here(Batch("mail", "-", ["-"] * len(mail), messages=mail))


def marked(
    message: bytes, verdict: str, odds: float, more: Mapping[str, str] | None = None
) -> bytes:
    """The message with X-Textnb and `more` as its first headers, and no others of those names."""
    headers = {"X-Textnb": f"{verdict}, score={odds:.2f}", **(more or {})}
    envelope, raw = _split_envelope(message)
    line_end = b"\r\n" if raw[: raw.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
    added = b"".join(f"{name}: {value}".encode() + line_end for name, value in headers.items())
    # In a message of bare line feeds, delivery agents don't take a lone CR for the blank line.
    blank_line = re.search(rb"^\r?\n" if line_end == b"\r\n" else rb"^\n", raw, re.M)
    body = blank_line.start() if blank_line else len(raw)
    forged = rb"(?im)^(?:%b)[ \t]*:.*(?:\n[ \t].*)*\n?" % "|".join(headers).encode()
    return envelope + added + re.sub(forged, b"", raw[:body]) + raw[body:]


def _split_envelope(message: bytes) -> tuple[bytes, bytes]:
    envelope = next(_ENVELOPE.finditer(message))[0]
    return envelope, message[len(envelope) :]
