"""Run a command, and print its seconds and the peak bytes of it and all its descendants.

A child's peak memory starts from its parent's, so this runs in a bare interpreter.
"""

import os
import sys
import time
from contextlib import suppress
from threading import Event, Thread

_SAMPLE_SECONDS = 0.05  # sampling then takes about 1% of a core
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class ProcessTree:
    """A process and its descendants, from Linux's /proc. Elsewhere it has no memory.

    It reads the kernel's counters. Proportional set sizes would need a walk of the page tables,
    which stalls the process that is being timed.
    """

    def __init__(self, root: int) -> None:
        self._members = {root}
        self._seen = {root}

    def resident_bytes(self) -> int:
        """Each process's own pages, and those of files once: all load the same libraries."""
        own_pages = file_pages = 0
        for pid in self._members:
            if counters := _read(f"/proc/{pid}/statm").split():
                resident, from_files = int(counters[1]), int(counters[2])
                own_pages += resident - from_files
                file_pages = max(file_pages, from_files)
        # A new process shows its parent's pages until it runs its own program: count it next time.
        self._add_descendants()
        return (own_pages + file_pages) * os.sysconf("SC_PAGE_SIZE")

    def _add_descendants(self) -> None:
        with suppress(FileNotFoundError):
            running = {int(name) for name in os.listdir("/proc") if name.isdecimal()}  # noqa: PTH208
            for pid in sorted(running - self._seen):
                after_name = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                if after_name and int(after_name[1]) in self._members:
                    self._members.add(pid)
            self._seen = running


def _read(path: str) -> bytes:
    """Empty if the process has ended."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read()
    return b""


def main(command: list[str]) -> bool:
    """Whether the command failed. Its standard output is thrown away."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
    tree, ended, samples = ProcessTree(child), Event(), []

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            samples.append(tree.resident_bytes())

    Thread(target=sample, daemon=True).start()
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    ended.set()
    # The kernel has the exact peak of the largest process, which may fall between two samples.
    print(seconds, max([usage.ru_maxrss * _MAXRSS_BYTES, *samples]))
    return status != 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
