"""The mail folder that a file stands for, from those parts of its path that can be trusted.

Directories above the INPUT say nothing (`~/spam-project/Inbox`), and nor does the name of a file
that holds one message, which is often its subject.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from textnb.sources.entries import STDIN, Entry
from textnb.sources.mail.names import from_imap, hinted_role, role_of

_SUFFIXES = re.compile(
    r"(?:\.(?:mbox|mbx|mbs|imapmbox|sbd|txt|csv|pst|ost|zip|tar|tgz|gz|bz2|xz))+$", re.I
)
_APPLE_PLUMBING = re.compile(r"Messages|Data|\d|[0-9A-F]{8}-[0-9A-F-]{27}")
_MAILDIR_NAME = re.compile(r"\d{9,}\.[^.]+\..+|.+[:;!]2,[A-Za-z]*")


class Folder(NamedTuple):
    given: str  # the INPUT's own name
    below: tuple[str, ...] = ()  # the folders under it, outermost first
    topic: str = ""  # its label, where the INPUT is sorted by topic and is no export

    @property
    def names(self) -> tuple[str, ...]:
        return (self.given, *self.below) if self.given else self.below

    @property
    def own_name(self) -> str:
        return self.below[-1] if self.below else self.given

    def __str__(self) -> str:
        return "/".join(self.below) or self.given or "(no folder)"


def maildir_subfolder(entry: Entry) -> str:
    """`cur`, `new` or `tmp` for a file that is named and placed as in a Maildir, else ""."""
    if not _MAILDIR_NAME.fullmatch(entry.name):
        return ""
    parent = entry.path.replace(os.sep, "/").rpartition("/")[0].rpartition("/")[2]
    if parent in ("", "."):
        parent = Path(entry.path).absolute().parent.name
    return parent if parent in ("cur", "new", "tmp") else ""


def folder_of(path: str, entry: Entry, is_mailbox: bool) -> Folder:
    """Where the mail in `entry`, found under the INPUT `path`, lies."""
    above = [] if path == STDIN else list(Path(path).absolute().parts[1:])
    parts = [*above, *entry.parts]
    if not is_mailbox or entry.name == "mbox":  # Apple exports `Name.mbox/mbox`
        del parts[-1:]
    in_maildir = not is_mailbox and (parts[-1:] == ["cur"] or bool(maildir_subfolder(entry)))
    in_apple_mail = entry.suffix == ".emlx" and any(part.endswith("mbox") for part in parts)
    if in_maildir:
        del parts[-1:]
    while in_apple_mail and _APPLE_PLUMBING.fullmatch(parts[-1]):
        parts.pop()
    given_count = min(len(above), len(parts))
    given = names_in(parts[given_count - 1]) if given_count else []
    below = [name for part in parts[given_count:] for name in names_in(part)]
    is_loose_file = not (entry.parts or is_mailbox or in_maildir or in_apple_mail)
    if is_loose_file and not (given and role_of(given[-1]) and Path(path).parent.name):
        given = []  # `spam/*.eml` says spam, but the folder that one works in says nothing
    folder = Folder(given[0] if given else "", (*given[1:], *below))
    if in_maildir and not (folder.below or role_of(folder.given) or hinted_role(folder.given)):
        return Folder(folder.given, ("Inbox",))
    return folder


def names_in(part: str) -> list[str]:
    """Maildir++ spells the folder Work/2024 as `.Work.2024`."""
    names = part.split(".") if part.startswith(".") else [_SUFFIXES.sub("", part) or part]
    return [from_imap(name) for name in names if name]
