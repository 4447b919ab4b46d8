"""Standard error and output: notices, summaries, and a progress bar that keeps out of their way."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from textnb.files.write import explaining_write_errors

_BAR_DELAY = 1.0  # seconds; quicker work shows no bar
_BAR_WIDTH = 24
_USUAL_COLUMNS = 80
_SPINNER = "|/-\\"


class _Bar:
    """One line at the foot of the terminal."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.done, self.is_drawn = 0, False
        self.total: int | None = None

    def draw_until(self, finished: threading.Event, activity: str) -> None:
        start = time.monotonic()
        finished.wait(_BAR_DELAY)
        while not finished.wait(0.1):
            with self.lock:
                width = _columns(sys.stderr)
                self.is_drawn = True
                _write(f"\r{self._line(activity, time.monotonic() - start)[: width - 1]}\x1b[K")

    def clear(self) -> None:
        if self.is_drawn:
            self.is_drawn = False
            _write("\r\x1b[K")

    def _line(self, activity: str, seconds: float) -> str:
        line = f"{_SPINNER[int(seconds * 10) % len(_SPINNER)]} {activity} {seconds:.0f} s"
        if not self.total or self.done >= self.total:
            return line + (f", {self.done / 1e6:,.1f} MB read" if self.done else "")
        fraction = self.done / self.total
        bar = ("━" * int(fraction * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")
        return f"{line} {bar} {fraction:.0%} of {self.total / 1e6:,.1f} MB"


_bar = _Bar()
_quiet = threading.Event()


@contextmanager
def quietly() -> Iterator[None]:
    """No notices and no progress during the block."""
    _quiet.set()
    try:
        yield
    finally:
        _quiet.clear()


def shows_progress() -> bool:
    is_watched = bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return is_watched and not _quiet.is_set()


def advance(done: int, total: int | None) -> None:
    """Tell the bar how many of the input's bytes have been read."""
    _bar.done, _bar.total = done, total


@contextmanager
def working(activity: str, show: bool = True) -> Iterator[None]:
    """Show progress during the block, if it takes long and someone is watching."""
    if not (show and shows_progress()):
        yield
        return
    finished = threading.Event()
    painter = threading.Thread(target=_bar.draw_until, args=(finished, activity), daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
        _bar.clear()


def notify(notice: str) -> None:
    """A message on standard error, unless there is --quiet."""
    if not _quiet.is_set():
        warn(notice)


def warn(notice: str) -> None:
    """A message on standard error, even with --quiet."""
    from textnb.output.escaping import printable

    with _bar.lock:
        _bar.clear()
        _write(f"{_wrapped(printable(notice), sys.stderr)}\n")


def say(*lines: str) -> None:
    """Lines on standard output."""
    from textnb.output.escaping import printable

    put("".join(f"{_wrapped(printable(line), sys.stdout)}\n" for line in lines))


def put(text: str) -> None:
    """Text that is safe for a terminal, on standard output."""
    with explaining_write_errors("standard output"):
        print(text, end="", flush=True)


def _wrapped(line: str, stream: TextIO | None) -> str:
    """Broken at spaces if it is for a terminal, which would break it inside a word."""
    if not (stream and stream.isatty() and len(line) > (width := _columns(stream))):
        return line
    from textwrap import fill

    return fill(line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _columns(terminal: TextIO) -> int:
    with suppress(OSError):
        return os.get_terminal_size(terminal.fileno()).columns or _USUAL_COLUMNS
    return _USUAL_COLUMNS


def _write(text: str) -> None:
    if sys.stderr:
        with suppress(OSError):  # with nobody to tell, the work itself is still worth doing
            sys.stderr.write(text)
            sys.stderr.flush()
