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

    _root: mime.Part
    _envelope: bytes

    @property
    def sender(self) -> str:
        return self._header(b"from")

    @property
    def subject(self) -> str:
        return self._header(b"subject")

    @property
    def date(self) -> str:
        return self._header(b"date")

    @property
    def arrival(self) -> float | None:
        """Seconds since 1970: the last relay's, else the mbox separator's, else the sender's."""
        root = self._root
        relays = _RECEIVED.findall(root.data, 0, root.start)[: headers.MAX_HOPS]
        times = [value.rpartition(b";")[2] for _, value in relays]
        times += [_envelope_time(self._envelope), root.headers.get(b"date", b"")]
        return next((time for time in map(_timestamp, times) if time), None)  # 1970 is a stand-in

    def _header(self, name: bytes) -> str:
        value = self._root.headers.get(name, b"")[: headers.MAX_SUBJECT_BYTES]
        return header_text(value, self._root.form.charset)


def message_summary(raw: bytes, envelope: bytes = b"") -> Summary:
    return Summary(mime.root_part(raw[: mime.MAX_HEADER_BYTES], _SUMMARY_HEADER), envelope)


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
