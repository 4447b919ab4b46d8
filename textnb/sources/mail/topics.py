"""Telling a folder of messages sorted by topic, like work/ and family/, from a mail export."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from textnb.sources.mail.folders import names_in
from textnb.sources.mail.names import hinted_role, is_archive, role_of

_ONE_MESSAGE = re.compile(r"\.(eml|msg|txt)$", re.I)  # its name is often its subject
_OF_A_MAIL_PROGRAM = re.compile(r"cur|labels\.json|.*\.(\w*mbox|mbx|sbd|msf|emlx|pst|ost)", re.I)


def has_only_topics(path: str) -> bool:
    """Whether it has several subfolders, and no name in it is one like Inbox, Spam or Sent.

    A tar can't be listed ahead of reading it, so is always taken for an export.
    """
    folders: set[tuple[str, ...]] = set()
    for *parents, name in _files(path):
        if name.startswith("."):
            continue
        unchecked = [] if tuple(parents) in folders else parents
        if any(map(_says_mail, unchecked if _ONE_MESSAGE.search(name) else [*unchecked, name])):
            return False
        folders.add(tuple(parents))
    return len(folders - {()}) > 1 and not _says_mail(Path(path).absolute().name)


def _files(path: str) -> Iterator[list[str]]:
    for folder, _, names in os.walk(path):
        parents = Path(folder).relative_to(path).parts
        yield from ([*parents, name] for name in names)
    if Path(path).is_file():
        import zipfile

        with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            yield from (name.split("/") for name in archive.namelist() if not name.endswith("/"))


def _says_mail(part: str) -> bool:
    return bool(_OF_A_MAIL_PROGRAM.fullmatch(part)) or any(
        role_of(name) or hinted_role(name) or is_archive(name) for name in names_in(part)
    )
