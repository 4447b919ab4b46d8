"""Parsing mail in another process, since it is all Python and holds the GIL."""

import marshal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from textnb.mail.fields import digest_and_columns
from textnb.parallel import thread_count
from textnb.processes import end_process, start_python

Parsed = tuple[int, tuple[str, ...]]  # a digest and fields

_PIPE_BYTES = 1 << 20  # with the usual 64 KB, a reply would wait for the lock many times over
_SIZE_BYTES = 8
_PIECES = 4  # of a batch; each then takes about 25 ms


def parse(messages: list[bytes]) -> list[Parsed]:
    return list(map(digest_and_columns, messages))


class Worker:
    """It ends when its input does, so it can't outlive this process, however that dies.

    If it can't be started or is lost, its work is done here instead.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        # In a frozen or embedding program, the executable is that program.
        if Path(sys.executable or "").name.lower().startswith(("python", "pypy")):
            with suppress(OSError):
                self._process = start_python(
                    __name__, "serve", stderr=subprocess.DEVNULL, pipesize=_PIPE_BYTES
                )

    def parse(self, messages: list[bytes]) -> list[Parsed]:
        if (process := self._process) and process.stdin and process.stdout:
            try:
                _send(process.stdin, messages)
                reply: list[Parsed] = _receive(process.stdout)
                return reply
            except (OSError, EOFError, ValueError):
                self.close()
        return parse(messages)

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            end_process(process)


class Workers:
    """One for each core, started when it is first needed.

    They share each batch in pieces, so that none is idle while another parses the last batch.
    """

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._threads = ThreadPoolExecutor(thread_count())  # each waits for a worker

    def parse(self, messages: list[bytes]) -> list[Parsed]:
        size = len(messages) // _PIECES + 1
        pieces = [messages[start : start + size] for start in range(0, len(messages), size)]
        return list(chain.from_iterable(self._threads.map(self._parse_piece, pieces)))

    def _parse_piece(self, messages: list[bytes]) -> list[Parsed]:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker()
        try:
            return worker.parse(messages)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().close()


def serve() -> None:
    with suppress(EOFError):
        while True:
            _send(sys.stdout.buffer, parse(_receive(sys.stdin.buffer)))


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    pipe.write(b"\0" + len(data).to_bytes(_SIZE_BYTES))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    if pipe.read(1) != b"\0":  # the end, or something that a start-up hook printed
        raise EOFError
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(_SIZE_BYTES))))
