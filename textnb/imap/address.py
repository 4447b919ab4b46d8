"""An account's address: `imap[s]://USER@HOST[:PORT][/FOLDER]`."""

import re
from typing import NamedTuple

from textnb.errors import OptionError
from textnb.hosts import is_loopback

_FORM = "imaps://USER@HOST[:PORT][/FOLDER]"
_PORTS = {"imap": 143, "imaps": 993}
# A `pathlib.Path` makes one slash of the two, and on Windows turns it round.
_START = re.compile(r"(?:(?P<label>[^/]+?)=)??(?P<scheme>imaps?):[/\\]{1,2}", re.I)
_PLACE = re.compile(r"(\[[0-9a-fA-F:.]+]|[\w.-]+)(?::([0-9]{1,5}))?(?:/([^?]*))?")


class Address(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int
    folder: str = ""  # "" for the whole account

    @property
    def account(self) -> str:
        """USER@HOST, and the port if it isn't the usual one."""
        from urllib.parse import quote

        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return f"{quote(self.user, '@+')}@{host}{port}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.account}" + (f"/{self.folder}" if self.folder else "")


def split_address(argument: str) -> tuple[str, str] | None:
    """The label ("" if none) and the checked address of an INPUT, or None if it is no account."""
    if not (start := _START.match(argument)):
        return None
    address = argument[start.start("scheme") :]
    parse_address(address)
    return start["label"] or "", address


def parse_address(text: str) -> Address:
    """No error repeats the text, since a password may be anywhere in one that is malformed."""
    from urllib.parse import unquote

    start = _START.match(text)
    user, _, rest = text[start.end() if start else 0 :].rpartition("@")
    if start and ":" in user:
        raise OptionError(
            "the IMAP address holds a password, which other users and the shell's history can "
            "see; take it out, and set TEXTNB_IMAP_PASSWORD or use --password-command"
        )
    place = _PLACE.fullmatch(rest)
    if start and not start["label"] and place and user and "/" not in user:
        scheme, folder = start["scheme"].lower(), unquote(place[3] or "").strip("/")
        port = int(place[2] or _PORTS[scheme])
        if 0 < port < 1 << 16 and re.search(r"[\0-\x1f]", unquote(user) + folder) is None:
            return Address(scheme, unquote(user), place[1].strip("[]").lower(), port, folder)
    raise OptionError(
        f"an account's address must be {_FORM}; in a folder's name, write @ as %40 and ? as %3F"
    )
