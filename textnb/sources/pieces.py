"""An INPUT read in pieces, anywhere and in any order, and reported on as if it were read whole."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

from textnb.errors import Notify, TextnbError, ignore
from textnb.sources.entries import Entry
from textnb.sources.formats import read_entry
from textnb.sources.inputs import FileNotices, InputReader
from textnb.sources.mail.labelling import Decision
from textnb.sources.mail.recognise import Format, recognise
from textnb.sources.options import ReadOptions
from textnb.sources.ranges import Span, json_batches, narrowed, renumbered
from textnb.sources.records import Batch
from textnb.sources.walking import Listed, files_below, walk_files

Advance = Callable[[int], None]


@dataclass(frozen=True, slots=True)
class Piece:
    """Consecutive files of an INPUT, or a span of one."""

    root: str  # where relative paths start
    label: str
    path: str
    files: dict[Listed, int]  # with their sizes
    span: Span | None = None
    is_first: bool = True
    is_last: bool = True

    @property
    def size(self) -> int:
        return self.span.end - self.span.start if self.span else sum(self.files.values())

    def entries(self, notify: Notify, advance: Advance) -> Iterator[Entry]:
        return walk_files(self._unchanged(), notify, advance, self.root)

    def _unchanged(self) -> Iterator[Listed]:
        """Its files, which must be here as they were where it was planned."""
        for (path, parts), size in self.files.items():
            location = os.path.join(self.root, path)  # noqa: PTH118
            if not os.path.isfile(location) or os.path.getsize(location) < size:  # noqa: PTH113, PTH202
                raise TextnbError(
                    f"{path}: is missing on a worker, or shorter there; give every worker the "
                    "same files, and leave them unchanged until the work is done"
                )
            yield path, parts


@dataclass
class Account:
    """What reading a piece has to add to its INPUT's report."""

    notices: list[tuple[str, str]] = field(default_factory=list)  # file, or "" for the walk's
    skipped: int = 0
    is_empty: bool = True
    mail: Counter[Decision] | None = None


def read_piece(
    piece: Piece,
    options: ReadOptions,
    accounts: list[Account],
    preview: Callable[[Batch], object],
    advance: Advance,
) -> Iterator[Batch]:
    """Yield a piece's batches, and then append its account. For `preview`, see `json_batches`."""
    account = Account()
    reader = InputReader(piece.label, _mail_path(piece), options, ignore)
    reader.notices = _KeptNotices(account)
    entries = piece.entries(partial(reader.notices.add, ""), advance)
    if piece.span:
        batches = _span_batches(reader, next(entries), piece.span, preview, advance)
    else:
        batches = reader.batches(entries if piece.is_first else _resumed(entries, reader, piece))
    for batch in batches:
        yield replace(batch, origin=piece.path) if batch.kind == "mail" else batch
    skipped, mail = reader.notices.skipped, reader.mail.tally
    accounts.append(replace(account, skipped=skipped, is_empty=reader.is_empty, mail=mail))


class Report:
    """Given every piece's account in order, says and raises what a whole read does."""

    def __init__(self, options: ReadOptions, notify: Notify) -> None:
        self._options, self._notify = options, notify

    def add(self, piece: Piece, account: Account) -> None:
        if piece.is_first:
            self._reader = InputReader(piece.label, piece.path, self._options, self._notify)
        reader = self._reader
        for file, notice in account.notices:
            reader.notices.add(file, notice) if file else self._notify(notice)
        reader.notices.skipped += account.skipped
        reader.is_empty &= account.is_empty
        if account.mail is not None:
            reader.mail.add(account.mail)
        if piece.is_last:
            reader.finish()


class _KeptNotices(FileNotices):
    def __init__(self, account: Account) -> None:
        super().__init__(ignore)
        self._account = account

    def add(self, file: str, notice: str) -> None:
        self._account.notices.append((file, notice))


def _span_batches(
    reader: InputReader,
    whole: Entry,
    span: Span,
    preview: Callable[[Batch], object],
    advance: Advance,
) -> Iterator[Batch]:
    read = partial(json_batches, whole, span, preview) if span.is_json else read_entry
    for batch in reader.batches([narrowed(whole, span, advance)], read):
        yield renumbered(batch, span)


def _mail_path(piece: Piece) -> str:
    """The folders above an INPUT may label its mail, but not a message named without them."""
    is_bare = not os.path.dirname(piece.path)  # noqa: PTH120
    if is_bare and piece.path.lower().endswith((".eml", ".msg")):
        return piece.path
    return os.path.join(piece.root, piece.path)  # noqa: PTH118


def _resumed(entries: Iterable[Entry], reader: InputReader, piece: Piece) -> Iterator[Entry]:
    """A few files are litter only if mail came before them, perhaps in an earlier piece."""
    is_settled = False
    for entry in entries:
        is_settled = is_settled or reader.mail.tally is not None
        if not is_settled and recognise(entry, True) is not recognise(entry, False):
            is_settled = True
            if _follows_mail(piece):
                reader.mail.add(Counter())
        yield entry


def _follows_mail(piece: Piece) -> bool:
    (_, first_parts), *_ = piece.files
    files = files_below(os.path.join(piece.root, piece.path), ignore)  # noqa: PTH118
    earlier = takewhile(lambda file: file[1] != first_parts, files)
    formats = (recognise(entry, False) for entry in walk_files(earlier, ignore, lambda size: None))
    return any(found not in (None, Format.SIDECAR) for found in formats)
