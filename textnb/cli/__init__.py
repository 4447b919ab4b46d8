"""The process: signals, errors and the exit status. `group.py` lists the commands.

A command's module imports NumPy and the like only inside its functions, so that help is quick.
"""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

CLOSED_PIPE = getattr(signal, "SIGPIPE", 13)
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class Stopped(BaseException):
    """Unwinds the stack, so that temporary files and locks go. Its argument is the signal."""


@contextmanager
def stopping_quietly() -> Iterator[None]:
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if received:  # the user won't wait for the clean-up
            _die_of(number)
        received.append(number)
        raise Stopped(number)

    handled = [n for n in _SIGNALS if signal.getsignal(n) != signal.SIG_IGN]  # as under nohup
    try:
        for number in handled:
            signal.signal(number, stop)
        yield
    except Stopped as stopped:
        received.append(stopped.args[0])
    finally:
        if received:  # even if a library that was being imported turned it into another error
            _die_of(received[0])
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _die_of(number: int) -> None:
    """End the process by this signal, since a shell stops its loop only for that."""
    if os.name == "posix":
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)


# Python's 700 would collect some fifty times during the imports alone, and find next to nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # textnb has threads of its own; OpenBLAS's would only slow the start and compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    with stopping_quietly():
        status = run(sys.argv[1:])
    gc.freeze()  # spares a last collection over all that was imported
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command, report what went wrong in one line, and return the exit status."""
    first = next((word for word in arguments if word not in ("-q", "--quiet")), "")
    if first == "filter" or (first.startswith("-") and "filter" in arguments):  # misplaced options
        from textnb.cli.filter import guarding_mail

        return guarding_mail(_run, arguments)
    return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    import click

    from textnb.cli.console import notify
    from textnb.cli.group import textnb
    from textnb.errors import OptionError, TextnbError

    try:
        if sys.stdout is None:
            raise TextnbError("standard output is closed; send it to /dev/null instead")
        return int(textnb.main(arguments, "textnb", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "textnb"
        message = " ".join(error.format_message().split()).removesuffix(".")
        status, problem = 2, f"{message} (see {command} --help)"
    except TextnbError as error:
        status, problem = 2 if isinstance(error, OptionError) else 1, str(error)
    except MemoryError:
        status, problem = 1, "out of memory; free some, or use less input or a smaller --ngrams"
    except OSError as error:
        status, problem = 1, f"{error.filename or 'system error'}: {error.strerror or error}"
    notify(f"textnb: error: {problem}")
    return status
