"""Writing files so that nothing is lost: whole or not at all, and never over an input."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textnb.errors import TextnbError
from textnb.files.patterns import expanded, label_and_path

StrPath = str | os.PathLike[str]

_STANDARD_STREAMS = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}
_OPEN_FILES = Path("/proc/self/fd")
_FIXES = {
    errno.ENOENT: "create its folder first",
    errno.ENOSPC: "free some space or write elsewhere",
    errno.EACCES: "check the permissions of the file and its folder",
    errno.EISDIR: "give a file's name",
}


@contextmanager
def replacing(path: StrPath, private: bool = False) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path`, whole, if the block ends without error.

    A `private` file is readable by its owner alone; any other keeps the permissions of the file
    that it replaces. Devices, pipes and /dev/stdout are written directly.
    """
    with explaining_write_errors(path), _open_stream(path) or _replacement(path, private) as file:
        yield file


@contextmanager
def explaining_write_errors(name: StrPath) -> Iterator[None]:
    """Turn an OS error into one line about `name`. A closed pipe is no error to report."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "write it somewhere else")
        raise TextnbError(f"{name}: cannot write: {error.strerror or error}; {fix}") from error


def refuse_overwriting_inputs(output: StrPath | None, inputs: Iterable[StrPath]) -> None:
    """Raise if writing `output` would destroy or feed one of a command's INPUT arguments.

    As on the command line, no inputs or `-` is standard input; None or `-` is standard output.
    """
    path = None if output is None or output == "-" else Path(output)
    written = _status(path or 1)
    if written is None or not stat.S_ISREG(written.st_mode):
        return
    name = path or "standard output"
    for argument in expanded(os.fspath(argument) for argument in inputs) or ["-"]:
        _, source = label_and_path(argument) or ("", argument)
        read = _status(0 if source == "-" else Path(source))
        if read and _is_same((source, read), (name, written)):
            described = "standard input" if source == "-" else f"the input {source}"
            raise TextnbError(f"{name}: is also {described}; write to another file")
        if path and source != "-" and _folder_holds(Path(source), path):
            raise TextnbError(
                f"{name}: is a file in the input folder {source}; write outside that folder"
            )


@contextmanager
def locked(path: StrPath, busy: str | None = None) -> Iterator[None]:
    """Wait until no other process is updating `path`, and keep them out during the block.

    Given a `busy` message, raise it instead of waiting.
    """
    from filelock import FileLock, Timeout

    # The file itself is replaced by each update, so it cannot carry the lock.
    target = Path(os.path.realpath(path))
    lock = target.with_name(f".{target.name}.lock")
    with ExitStack() as stack:
        with explaining_write_errors(path):
            target.parent.stat()  # filelock would create a mistyped folder
            try:
                stack.enter_context(FileLock(lock, timeout=0 if busy else -1))
            except Timeout:
                raise TextnbError(busy) from None
        try:
            yield
        finally:
            # While it is still held: a waiter then sees that it is gone, and makes another.
            with suppress(OSError):
                lock.unlink()


def _open_stream(path: StrPath) -> BinaryIO | None:
    """Open `path` if it is something other than a file to replace."""
    name = os.fspath(path)
    if descriptor := re.fullmatch(
        r"/(?:dev|proc/self)/fd/([0-9]{1,9})", _STANDARD_STREAMS.get(name, name)
    ):
        # Opening it by name would empty a file that the shell is appending to.
        return os.fdopen(os.dup(int(descriptor[1])), "wb")
    if name.endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    try:
        is_file = stat.S_ISREG(Path(name).stat().st_mode)
    except FileNotFoundError:
        return None
    return None if is_file else Path(name).open("wb")


@contextmanager
def _replacement(path: StrPath, private: bool) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    old = _status(target)
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    mode = 0o600 if private or old else 0o666
    temporary = target.with_name(f".textnb-{os.urandom(8).hex()}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        unnamed = _open_unnamed(target.parent, mode)
        descriptor = os.open(temporary, flags, mode) if unnamed is None else unnamed
        try:
            # Closing this object, as a wrapper round it may, leaves the descriptor to us.
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                yield file
            if old:
                _inherit_access(descriptor, old, mode if private else stat.S_IMODE(old.st_mode))
            os.fsync(descriptor)
            if unnamed is not None:
                # Python follows the link in /proc only when given a descriptor, which is unused.
                os.link(_OPEN_FILES / str(descriptor), temporary, src_dir_fd=descriptor)
        finally:
            os.close(descriptor)
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()
    _sync_folder(target.parent)


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """Open a file that has no name yet, and so vanishes even on kill -9, where Linux offers it."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _inherit_access(descriptor: int, old: os.stat_result, mode: int) -> None:
    """Keep the owner, so that an update by root locks nobody out of their own file."""
    if hasattr(os, "fchown"):
        with suppress(OSError):
            os.fchown(descriptor, old.st_uid, old.st_gid)
        with suppress(OSError):  # FAT and some network drives have no modes
            os.fchmod(descriptor, mode)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, on systems where a folder can be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _status(file: Path | int) -> os.stat_result | None:
    try:
        return os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        return None


def _folder_holds(folder: Path, path: Path) -> bool:
    """Whether `path` lies under `folder`, or is reached from there by a link."""
    if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        return False
    real = Path(os.path.realpath(path))
    ancestry = [(place, status) for place in (real, *real.parents) if (status := _status(place))]
    entrances = ((at, status) for at in (folder, *_links_under(folder)) if (status := _status(at)))
    return any(_is_same(entrance, place) for entrance in entrances for place in ancestry)


def _is_same(one: tuple[StrPath, os.stat_result], other: tuple[StrPath, os.stat_result]) -> bool:
    if one[1].st_ino or other[1].st_ino:
        return os.path.samestat(one[1], other[1])
    # Some network and cloud drives give every file the inode 0.
    return os.path.realpath(one[0]) == os.path.realpath(other[0])


def _links_under(folder: StrPath) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(entry)
            elif entry.is_dir():
                yield from _links_under(entry)
