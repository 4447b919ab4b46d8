"""A file as the readers get it, wherever it lies, and how a failure to read it is told."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from textnb.errors import TextnbError
from textnb.sources import limits

STDIN = "-"
HEAD_BYTES = 1 << 16


class Whole(io.BytesIO):
    """The stream of an entry whose head is all of it."""

    def peek(self) -> bytes:
        return self.getvalue()[self.tell() :]


@dataclass(slots=True)
class Entry:
    """A file on disk or in an archive, or standard input. Readable until the walk moves on."""

    path: str  # to show: `reviews/pos/1.txt`, `export.zip/Mail/All.mbox`, `-`
    parts: tuple[str, ...]  # its path below the INPUT, name last; () if it is the INPUT itself
    head: bytes  # the first HEAD_BYTES of `stream`, or all of it if shorter
    stream: io.BufferedReader | Whole  # decompressed, at its start; failures are TextnbErrors
    location: str | None  # of a regular file that holds exactly the bytes of `stream`, if any
    folder_label: Callable[[], str] = str  # the subfolder of the INPUT that it lies in, or ""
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
        """The content for formats that are read from their end."""
        if self.file:
            return self.file.open("rb")
        content = self.stream.read(limits.IN_MEMORY_BYTES + 1)
        if len(content) > limits.IN_MEMORY_BYTES:
            raise TextnbError(
                f"{self.path}: over {limits.IN_MEMORY_BYTES >> 20} MB, too large to read from a "
                "pipe or an archive; save it as a file of its own"
            )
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
