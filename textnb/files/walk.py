"""The walk from one INPUT to the files in it, through folders, archives and compression."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, cast

from textnb.errors import Notify, TextnbError, ignore
from textnb.limits import DEFAULT_LIMITS, Limits

STDIN = "-"
HEAD_BYTES = 1 << 16
MAX_NESTING = 5  # layers of archive and compression; a .tgz inside a .zip is three
# Text compresses about 3 to 1 and very repetitive logs 50 to 1; bombs start near 1,000 to 1.
MAX_EXPANSION_RATIO = 200
MAX_IN_MEMORY_BYTES = 1 << 30  # a zip, workbook or Parquet file that is piped or packed

_JUNK = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "icon\r"}
_FILES_AT_ONCE = 128
_BZIP2_BLOCK = b"1AY&SY"
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}

Listed = tuple[str, tuple[str, ...]]  # a file on disk, as an Entry's path and parts


class MemoryStream(io.BytesIO):
    """The stream of an entry whose head is all of it."""

    def peek(self) -> bytes:
        return self.getvalue()[self.tell() :]


Stream = io.BufferedReader | MemoryStream


@dataclass(slots=True)
class Entry:
    """A file on disk or in an archive, or standard input. Readable until the walk moves on."""

    path: str  # to show: `reviews/pos/1.txt`, `export.zip/Mail/All.mbox`, `-`
    parts: tuple[str, ...]  # its path below the INPUT, name last; () if it is the INPUT itself
    head: bytes  # the first HEAD_BYTES of `stream`, or all of it if shorter
    stream: Stream  # decompressed, at its start; failures are TextnbErrors
    location: str | None  # of a regular file that holds exactly the bytes of `stream`, if any
    folder_label: Callable[[], str] = str  # the subfolder of the INPUT that it lies in, or ""
    limits: Limits = DEFAULT_LIMITS  # for whatever reads it
    name: str = field(init=False)  # its own, less any suffix of its compression
    suffix: str = field(init=False)  # of that name, in lower case

    def __post_init__(self) -> None:
        self.name = self.path.replace(os.sep, "/").rpartition("/")[2]
        stem, dot, suffix = self.name.rpartition(".")
        if stem and suffix.lower() in ("gz", "bz2", "xz"):
            self.name = stem
            stem, dot, suffix = stem.rpartition(".")
        self.suffix = dot + suffix.lower() if stem else ""

    @property
    def file(self) -> Path | None:
        return None if self.location is None else Path(self.location)

    @property
    def hidden(self) -> bool:
        """Whether it lies in a dot-directory, where only mail (Maildir++) is looked for."""
        return "/." in "/" + "/".join(self.parts[:-1])

    def seekable(self) -> IO[bytes]:
        """The content as a seekable file, for formats that are read from their end."""
        if self.file:
            return self.file.open("rb")
        if isinstance(self.stream, MemoryStream):
            return io.BytesIO(self.stream.getvalue())
        content = self.stream.read(MAX_IN_MEMORY_BYTES + 1)
        if len(content) > MAX_IN_MEMORY_BYTES:
            raise TextnbError(
                f"{self.path}: over {MAX_IN_MEMORY_BYTES >> 20} MB, too large to read from a "
                "pipe or an archive; save it as a file of its own"
            )
        self.stream = MemoryStream(content)  # for the next who asks
        return io.BytesIO(content)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Report whatever the system or a format's library raises as a fault of the file."""
    try:
        yield
    except TextnbError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            problem = f"{error.strerror.lower()}; check the path and its permissions"
        else:
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            problem = f"damaged, cut short or locked ({cause}); export or download it again"
        raise TextnbError(f"{path}: {problem}") from error


def walk(
    path: str,
    notify: Notify = ignore,
    advance: Callable[[int], None] = lambda done: None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Entry]:
    """Yield the files of a file, folder, archive or `-`, telling `advance` of stored bytes read.

    Folders and zips come in order of name and tars as stored. Dot-files and the junk files of
    operating systems are left out; dot-directories are entered (see `Entry.hidden`).
    """
    if path != STDIN:
        return walk_files(files_below(path, notify), notify, advance, limits)
    if sys.stdin is None:
        raise TextnbError("standard input is closed; name a file to read")
    walker = _Walker(notify, advance, limits)
    # Plain `read` loops in C until it has enough, and would leave a signal waiting meanwhile.
    pipe = SimpleNamespace(read=cast(io.BufferedReader, sys.stdin.buffer).read1)
    return walker.unwrap(walker.open(path, (), walker.stored(pipe, path)), 0)


def walk_files(
    files: Iterable[Listed],
    notify: Notify,
    advance: Callable[[int], None],
    limits: Limits,
    root: str = "",
) -> Iterator[Entry]:
    """As `walk`, for some of an INPUT's files. Relative paths start at `root`."""
    walker = _Walker(notify, advance, limits)
    for file_path, parts, location, content in _read_ahead(files, root):
        label = (parts[0] if len(parts) > 1 else "").__str__
        if content is not None:
            walker.count_stored(len(content))
            entry = Entry(file_path, parts, content, MemoryStream(content), location, label, limits)
            yield from walker.unwrap(entry, 0)
            continue
        with reading(file_path):
            stored = open(location, "rb", buffering=0)  # noqa: PTH123, SIM115
        with stored:
            counted = walker.stored(stored, file_path)
            file = location if stored.seekable() else None
            yield from walker.unwrap(walker.open(file_path, parts, counted, file, label), 0)


def _read_ahead(
    files: Iterable[Listed], root: str
) -> Iterator[tuple[str, tuple[str, ...], str, bytes | None]]:
    """Each file's path, parts and location, and its content if it is a small one in a folder.

    Files are read in runs, as each system call hands the interpreter lock to any waiting thread.
    """
    files = iter(files)
    while run := list(islice(files, _FILES_AT_ONCE)):
        found = []
        for path, parts in run:
            location = os.path.join(root, path) if root else path  # noqa: PTH118
            # What a folder lists is a regular file, so one that proves large can be opened again.
            found.append((path, parts, location, _content_if_small(location) if parts else None))
        yield from found


def _content_if_small(location: str) -> bytes | None:
    """None also for a failure, which the usual way of opening then reports."""
    try:
        descriptor = os.open(location, _READ_BYTES)
        try:
            content = os.read(descriptor, HEAD_BYTES)
            return content if len(content) < HEAD_BYTES and not os.read(descriptor, 1) else None
        finally:
            os.close(descriptor)
    except OSError:
        return None


def stored_size(path: str) -> int | None:
    """How many bytes `walk` will read, or None for a pipe."""
    if path == STDIN or not (Path(path).is_file() or Path(path).is_dir()):
        return None
    with reading(path):
        return sum(os.stat(file_path).st_size for file_path, _ in files_below(path, ignore))  # noqa: PTH116


def _is_junk(parts: tuple[str, ...]) -> bool:
    # `~$name` is the lock file of an open Office document.
    return parts[-1].startswith((".", "~$")) or not _JUNK.isdisjoint(map(str.lower, parts))


def files_below(path: str, notify: Notify) -> Iterator[Listed]:
    """Each file at or below `path`, with its parts. Depth first, without recursion."""
    pending: list[tuple[str, tuple[str, ...], bool, frozenset[tuple[int, int | str]]]]
    pending = [(path, (), os.path.isdir(path), frozenset())]  # noqa: PTH112
    while pending:
        path, parts, is_folder, ancestors = pending.pop()
        if not is_folder:
            yield path, parts
            continue
        with reading(path):
            status = Path(path).stat()
            children = sorted(os.scandir(path), key=attrgetter("name"), reverse=True)
        # Some network and cloud drives give every folder the inode 0.
        identity = (status.st_dev, status.st_ino or os.path.realpath(path))
        if identity in ancestors:
            notify(f"{path}: skipped, a link back to a folder that holds it")
            continue
        ancestors |= {identity}
        for child in children:
            below = (*parts, child.name)
            if os.path.isfile(child) if child.is_symlink() else child.is_file():  # noqa: PTH113
                if not _is_junk(below):
                    pending.append((child.path, below, False, ancestors))
            elif os.path.isdir(child):  # noqa: PTH112
                if child.name != ".git":
                    pending.append((child.path, below, True, ancestors))
            elif not _is_junk(below):
                notify(f"{child.path}: skipped, a broken link or not a regular file")


class _CountingStream(io.RawIOBase):
    """A stream that counts what passes, names its file when it fails, and can be unread."""

    def __init__(self, stream: Any, path: str, count: Callable[[int], None]) -> None:
        self._stream, self._path, self._count = stream, path, count
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def head(self) -> bytes:
        head = b""
        while len(head) < HEAD_BYTES and (more := self._next(HEAD_BYTES - len(head))):
            head += more
        self._unread = memoryview(head)
        return head

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._next(len(buffer))
        self._unread = self._unread[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        with reading(self._path):
            data: bytes = self._stream.read(size)
        self._count(len(data))
        return data


def _decompressor(head: bytes) -> Callable[[Any], Any] | None:
    if head.startswith(b"\x1f\x8b"):
        from isal import igzip

        return igzip.open
    if head.startswith(b"BZh") and head[4:10] == _BZIP2_BLOCK:
        import bz2

        return bz2.open
    if head.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.open
    return None


def _member_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _enclosing_depth(names: Iterable[str]) -> int:
    """How many folders enclose all of an archive: archiving `data/` adds one that is no label."""
    folders = {parts[:-1] for parts in map(_member_parts, names) if parts and not _is_junk(parts)}
    visible = [folder for folder in folders if not any(name.startswith(".") for name in folder)]
    return len(os.path.commonprefix(visible))  # noqa: RUF071  # of tuples, so by whole names


class _Walker:
    """Opens the layers of one INPUT and watches how far they expand."""

    def __init__(self, notify: Notify, advance: Callable[[int], None], limits: Limits) -> None:
        self._notify, self._advance, self._limits = notify, advance, limits
        self._allowance = limits.expansion_allowance

    def open(
        self,
        path: str,
        parts: tuple[str, ...],
        counted: _CountingStream,
        location: str | None = None,
        folder_label: Callable[[], str] = str,
    ) -> Entry:
        head = counted.head()
        is_all = len(head) < HEAD_BYTES
        stream: Stream = MemoryStream(head) if is_all else io.BufferedReader(counted, HEAD_BYTES)
        return Entry(path, parts, head, stream, location, folder_label, self._limits)

    def stored(self, stream: Any, path: str) -> _CountingStream:
        return _CountingStream(stream, path, self.count_stored)

    def count_stored(self, size: int) -> None:
        self._allowance += size * MAX_EXPANSION_RATIO
        self._advance(size)

    def _expanded(self, stream: Any, path: str, stored_fraction: float = 0) -> _CountingStream:
        def count(size: int) -> None:
            self.count_stored(int(size * stored_fraction))
            self._allowance -= size
            if self._allowance < 0:
                raise TextnbError(
                    f"{path}: expands to over {MAX_EXPANSION_RATIO} times its size; "
                    "if that is right, unpack it first"
                )

        return _CountingStream(stream, path, count)

    def unwrap(self, entry: Entry, depth: int, tar_file: Path | None = None) -> Iterator[Entry]:
        if depth > MAX_NESTING:
            raise TextnbError(
                f"{entry.path}: over {MAX_NESTING} layers of archive or compression; "
                "unpack it first"
            )
        if decompress := _decompressor(entry.head):
            counted = self._expanded(decompress(entry.stream), entry.path)
            inner = self.open(entry.path, entry.parts, counted, None, entry.folder_label)
            yield from self.unwrap(inner, depth + 1, entry.file)
        elif entry.head.startswith((b"PK\3\4", b"PK\5\6")):
            yield from self._zip(entry, depth + 1)
        elif entry.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in entry.head[:257]:
            yield from self._tar(entry, depth + 1, entry.file or tar_file)
        else:
            yield entry

    def _zip(self, entry: Entry, depth: int) -> Iterator[Entry]:
        import zipfile

        with reading(entry.path), entry.seekable() as content, zipfile.ZipFile(content) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names or _WORKBOOK_MEMBERS.intersection(names):
                yield entry  # an office document, not a folder
                return
            members = [member for member in archive.infolist() if not member.is_dir()]
            enclosing = _enclosing_depth(member.filename for member in members)
            for member in sorted(members, key=lambda member: _member_parts(member.filename)):
                if member.external_attr >> 28 == 0o12:  # a symbolic link
                    continue
                stored = member.compress_size if entry.file else 0  # else counted as it was read
                fraction = min(1, stored / (member.file_size or 1))
                with archive.open(member) as stream:
                    yield from self._member(
                        entry, member.filename, stream, lambda: enclosing, depth, fraction
                    )

    def _tar(self, entry: Entry, depth: int, file: Path | None) -> Iterator[Entry]:
        import tarfile

        @cache
        def enclosing() -> int | None:
            # A second pass over the tar, so made only if a label is asked for.
            if file is None:
                return None
            with reading(entry.path), tarfile.open(file) as again:
                return _enclosing_depth(member.name for member in again if member.isfile())

        with reading(entry.path), tarfile.open(fileobj=entry.stream, mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps them all
                if member.isfile():
                    stream = archive.extractfile(member)
                    yield from self._member(entry, member.name, stream, enclosing, depth)
                elif member.islnk() or member.issym():
                    self._notify(f"{entry.path}/{member.name}: skipped, a link in an archive")
            while entry.stream.read(HEAD_BYTES):  # the checksum of a .tgz is at its very end
                pass

    def _member(
        self,
        archive: Entry,
        name: str,
        stream: Any,
        enclosing: Callable[[], int | None],
        depth: int,
        stored_fraction: float = 0,
    ) -> Iterator[Entry]:
        parts = _member_parts(name)
        if not parts or _is_junk(parts):
            return

        def folder_label() -> str:
            if outer := archive.folder_label():
                return outer
            # A piped tar can't be listed ahead, so there the nearest folder is the label.
            skipped = enclosing()
            folders = parts[:-1][-1 if skipped is None else skipped :]
            if folders:
                return folders[0]
            return archive.name.partition(".")[0] if archive.parts else ""

        path = "/".join((archive.path, *parts))
        counted = self._expanded(stream, path, stored_fraction)
        yield from self.unwrap(
            self.open(path, archive.parts + parts, counted, None, folder_label), depth
        )
