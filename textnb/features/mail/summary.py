"""What a person needs to recognise a message, and when it arrived."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC

from textnb.features.mail import headers
from textnb.mime import structure as mime
from textnb.mime.decoding import header_text

_SUMMARY_HEADER = mime.header_pattern(b"from", b"subject", b"date", b"content-type")
_RECEIVED = mime.header_pattern(b"received")


@dataclass(frozen=True, slots=True)
class Summary:
    """Decoded, but otherwise as the sender wrote them: escape them wherever they are shown."""

    sender: str
    subject: str
    date: str
    arrival: float | None  # seconds since 1970, None if the message holds no readable time


def message_summary(raw: bytes, envelope: bytes = b"") -> Summary:
    """Arrival is the last relay's time, else the mbox separator's, else the sender's Date."""
    root = mime.root_part(raw, _SUMMARY_HEADER)
    sender, subject, date = (
        header_text(root.headers.get(name, b"")[: headers.MAX_SUBJECT_BYTES], root.form.charset)
        for name in (b"from", b"subject", b"date")
    )
    relays = _RECEIVED.findall(root.data, 0, root.start)[: headers.MAX_HOPS]
    times = [value.rpartition(b";")[2] for _, value in relays]
    times += [_envelope_time(envelope), root.headers.get(b"date", b"")]
    arrival = next((time for time in map(_timestamp, times) if time), None)  # 1970 is a stand-in
    return Summary(sender, subject, date, arrival)


def _envelope_time(envelope: bytes) -> bytes:
    words = envelope.split()[2:]
    if len(words) == 6 and words[5].isdigit():  # Gmail puts a zone before the year
        words[4], words[5] = words[5], words[4]
    return b" ".join(words)


def _timestamp(written: bytes) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError, IndexError):
        time = parsedate_to_datetime(written.decode("latin-1"))
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None
