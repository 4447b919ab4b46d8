"""SpamAssassin's spamd protocol, version 1.5, as spamc and Exim speak it.

A request is `COMMAND SPAMC/VERSION`, headers, a blank line and a message. The answer is
`SPAMD/VERSION CODE WORDS`, with a code from sysexits.h, and if that is 0, headers and a body.
"""

import asyncio
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from textnb.errors import Notify, TextnbError
from textnb.filtering.decide import Filter
from textnb.filtering.delivery import delivered, marked
from textnb.model import Model
from textnb.model.cutoffs import HAM, SPAM, is_spam_label
from textnb.output.escaping import printable
from textnb.serving.addresses import Address
from textnb.serving.corrections import Correction, NotSaved
from textnb.serving.limits import ServerLimits, too_large
from textnb.serving.live_model import LiveModel
from textnb.serving.server import Connection, Reason, Server

EX_DATAERR, EX_UNAVAILABLE, EX_SOFTWARE, EX_TEMPFAIL, EX_PROTOCOL = 65, 69, 70, 75, 76

_COMMANDS = "CHECK SYMBOLS REPORT REPORT_IFSPAM PROCESS HEADERS TELL PING SKIP".split()  # noqa: SIM905
_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/([0-9]\.[0-9]+)\s*")
_HEAD_BYTES = 8192
_SMALL_BYTES = 64 << 10  # a larger message is judged on a thread, so that it holds up no others
_MAX_SCORE = 999.9  # clients can't read an infinite one


class _Refused(Exception):
    def __init__(self, code: int, problem: str) -> None:
        super().__init__(problem)
        self.code = code


class _Request(NamedTuple):
    command: str
    version: float
    headers: dict[str, str]  # by their names in lower case
    message: bytes


@dataclass(frozen=True)
class _Result:
    verdict: str
    odds: float
    cutoff: float
    note: str

    @property
    def figures(self) -> tuple[str, str]:
        """The score and the threshold, as clients get them.

        Exim takes score >= threshold for spam and ignores our verdict, so where rounding or an
        overruled score would put the two at odds, the score moves to the verdict's side.
        """
        threshold = round(min(self.cutoff, _MAX_SCORE), 1)
        score = round(max(-_MAX_SCORE, min(self.odds, _MAX_SCORE)), 1)
        score = max(score, threshold) if self.verdict == SPAM else min(score, threshold - 0.1)
        return f"{score:.1f}", f"{threshold:.1f}"

    @property
    def symbol(self) -> str:
        return f"TEXTNB_{self.verdict.upper()}"

    @property
    def report(self) -> str:
        summary = f"textnb: {self.verdict}, score={self.odds:.2f}, spam cutoff={self.cutoff:.2f}"
        return "".join(f"{line}\n" for line in (summary, self.note) if line)

    def mark(self, message: bytes) -> bytes:
        answer, (score, threshold) = "Yes" if self.verdict == SPAM else "No", self.figures
        status = f"{answer}, score={score} required={threshold} tests={self.symbol}"
        headers = {"X-Spam-Flag": answer.upper(), "X-Spam-Status": status}
        return marked(message, self.verdict, self.odds, headers)


class Spamd:
    """Answers for one model. `rate` overrules its rate of false positives."""

    def __init__(
        self, live: LiveModel, rate: float | None, allow_tell: bool, notify: Notify
    ) -> None:
        self._live, self._rate, self._allow_tell, self._notify = live, rate, allow_tell, notify
        self._waiting: list[tuple[bytes, asyncio.Future[_Result | None]]] = []
        self._filter: tuple[object, Filter] | None = None  # beside what it was made of

    async def listen(self, server: Server, address: Address) -> Address:
        async def client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(OSError):  # it has gone
                await self._serve(reader, writer, server.limits)

        def protocol() -> asyncio.Protocol:
            return asyncio.StreamReaderProtocol(asyncio.StreamReader(_HEAD_BYTES), client)

        return await server.listen(address, protocol, _refusal)

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, limits: ServerLimits
    ) -> None:
        if writer.is_closing():
            return
        connection = Connection.of(writer.transport)
        try:
            request = await _read(reader, limits)
            if writer.is_closing():  # it was cut off, which is not the end of a message
                return
            with connection.working():
                writer.write(await self._answer(request))
            writer.close()
        except _Refused as error:
            connection.end(_status(error.code, str(error)))
            if reader.at_eof():
                writer.close()
            await writer.wait_closed()

    async def _answer(self, request: _Request) -> bytes:
        if request.command in ("PING", "SKIP"):
            return b"SPAMD/1.5 0 PONG\r\n" if request.command == "PING" else b""
        try:
            if request.command == "TELL":
                return await self._tell(request)
            return _verdict_answer(request, await self._judge(request.message))
        except _Refused:
            raise
        except TextnbError as error:
            raise _Refused(EX_DATAERR, str(error)) from error
        except NotSaved as error:
            self._notify(f"a correction was not saved: {error}")
            raise _Refused(EX_TEMPFAIL, "the correction was not saved; see the log") from error
        except Exception as error:
            self._notify(f"spamd {request.command}: failed: {type(error).__name__}: {error}")
            raise _Refused(EX_SOFTWARE, "the server failed; see its log") from error

    async def _judge(self, message: bytes) -> _Result:
        """Small messages that come together are scored as one batch, which costs far less."""
        model, loop = await self._live.current(), asyncio.get_running_loop()
        if self._filter is None or self._filter[0] is not model.fitted:
            self._filter = model.fitted, Filter.of(model, self._rate)
        mail_filter = self._filter[1]
        if len(message) <= _SMALL_BYTES:
            if not self._waiting:
                loop.call_soon(self._judge_waiting, mail_filter)
            done: asyncio.Future[_Result | None] = loop.create_future()
            self._waiting.append((message, done))
            if result := await done:
                return result
        return (await asyncio.to_thread(_results, mail_filter, [message]))[0]

    def _judge_waiting(self, mail_filter: Filter) -> None:
        waiting, self._waiting = self._waiting, []
        results: Sequence[_Result | None] = [None] * len(waiting)
        with suppress(Exception):  # each is then tried alone, and only the one at fault fails
            results = _results(mail_filter, [message for message, _ in waiting])
        for (_, done), result in zip(waiting, results, strict=True):
            if not done.cancelled():
                done.set_result(result)

    async def _tell(self, request: _Request) -> bytes:
        """`local` is the model. There is no `remote` service to report to."""
        if not self._allow_tell:
            raise _Refused(EX_UNAVAILABLE, "learning is off; start the server with --allow-tell")
        learns, forgets = ("local" in request.headers.get(n, "").lower() for n in ("set", "remove"))
        if learns == forgets:
            raise _Refused(EX_PROTOCOL, "TELL needs either Set: local or Remove: local")
        labels = None
        if learns:
            labels = [_label(await self._live.current(), request.headers.get("message-class", ""))]
        mail = await asyncio.to_thread(delivered, [request.message])
        if problem := mail.messages[0].problem:
            raise _Refused(EX_DATAERR, f"the message is unreadable: {problem}")
        outcome = await self._live.correct(Correction([mail], labels))
        done = f"{'DidSet' if learns else 'DidRemove'}: local"
        return _ok([done] if outcome.is_change else [])


async def _read(reader: asyncio.StreamReader, limits: ServerLimits) -> _Request:
    try:
        found = _REQUEST_LINE.fullmatch((await reader.readuntil()).decode("latin-1"))
        if not found or found[1] not in _COMMANDS:
            raise _Refused(EX_PROTOCOL, "not a spamd request; start with CHECK SPAMC/1.5")
        command, version = found[1], float(found[2])
        has_message = command not in ("PING", "SKIP")
        headers = await _read_headers(reader) if has_message or version >= 1.5 else {}
        message = await _read_message(reader, headers, limits) if has_message else b""
    except asyncio.LimitOverrunError:
        raise _Refused(EX_PROTOCOL, "a line of the request is too long") from None
    except asyncio.IncompleteReadError:
        raise _Refused(EX_PROTOCOL, "the request is cut short; send all of it") from None
    return _Request(command, version, headers, message)


async def _read_headers(reader: asyncio.StreamReader) -> dict[str, str]:
    headers, size = {}, 0
    while line := (await reader.readuntil()).decode("latin-1").rstrip("\r\n"):
        name, colon, value = line.partition(":")
        if not colon or (size := size + len(line)) > _HEAD_BYTES:
            raise _Refused(EX_PROTOCOL, "the request's headers are malformed or too long")
        headers[name.lower()] = value.strip()
    return headers


async def _read_message(
    reader: asyncio.StreamReader, headers: dict[str, str], limits: ServerLimits
) -> bytes:
    most, length = limits.request_bytes, headers.get("content-length")
    if length is None:  # before version 1.2, a message ends where the input does
        try:
            message = await reader.readexactly(most + 1)
        except asyncio.IncompleteReadError as end:
            message = end.partial
    elif not re.fullmatch(r"[0-9]{1,20}", length):
        raise _Refused(EX_PROTOCOL, "Content-length must be a number of bytes")
    elif int(length) > most:
        raise _Refused(EX_DATAERR, too_large(most))
    else:
        message = await reader.readexactly(int(length))
    if "compress" in headers and len(message) <= most:
        message = await asyncio.to_thread(_unpacked, message, most + 1)
    if len(message) > most:
        raise _Refused(EX_DATAERR, too_large(most))
    if not message or message.isspace():
        raise _Refused(EX_DATAERR, "the message is empty")
    return message


def _unpacked(data: bytes, most: int) -> bytes:
    """At most so many bytes."""
    with suppress(zlib.error):
        message = (stream := zlib.decompressobj()).decompress(data, most)
        if stream.eof or len(message) == most:
            return message
    raise _Refused(EX_DATAERR, "the message is not whole zlib data")


def _results(mail_filter: Filter, messages: Sequence[bytes]) -> list[_Result]:
    found, cutoff = mail_filter.decide(delivered(messages)), mail_filter.cutoffs.spam_cutoff
    parts = zip(found.verdicts, found.odds.tolist(), found.notes, strict=True)
    return [_Result(verdict, odds, cutoff, note) for verdict, odds, note in parts]


def _verdict_answer(request: _Request, result: _Result) -> bytes:
    command, message, is_spam = request.command, request.message, result.verdict == SPAM
    headers = ["Spam: {} ; {} / {}".format(is_spam, *result.figures)]
    if command == "CHECK":
        return _ok(headers)
    if command == "PROCESS":
        body = result.mark(message)
    elif command == "HEADERS":
        body = _headers_of(result.mark(message), message)
    elif command == "SYMBOLS":
        body = result.symbol.encode() + b"\r\n" * (request.version < 1.3)
    else:
        body = result.report.encode() if command == "REPORT" or is_spam else b""
    # Exim sends 1.2, and would take any further header for the start of the report.
    if request.version >= 1.3:
        headers.append(f"Content-length: {len(body)}")
    elif command in ("PROCESS", "HEADERS"):
        headers = [f"Content-length: {len(body)}"]
    return _ok(headers, body)


def _headers_of(marked_message: bytes, original: bytes) -> bytes:
    """All but what spamc will append: the original after its first blank line."""
    blank_line = re.search(rb"\r\n\r\n|\n\n", original)
    return marked_message.removesuffix(original[blank_line.end() :] if blank_line else b"")


def _label(model: Model, message_class: str) -> str:
    """The model's own name for spam or ham."""
    if (wanted := message_class.lower()) not in (SPAM, HAM):
        raise _Refused(EX_PROTOCOL, "TELL needs Message-class: spam or ham")
    labels = [label for label in model.labels if is_spam_label(label) == (wanted == SPAM)]
    labels = [label for label in labels if label.casefold() == wanted] or labels
    if len(labels) != 1:
        raise _Refused(EX_DATAERR, "several of the model's labels are ham; use textnb learn")
    return labels[0]


def _ok(headers: Sequence[str], body: bytes = b"") -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def _status(code: int, problem: str) -> bytes:
    return f"SPAMD/1.1 {code} {printable(problem)[:200]}\r\n".encode()


def _refusal(reason: Reason, problem: str) -> bytes:
    return _status(EX_TEMPFAIL, problem)
