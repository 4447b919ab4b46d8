"""Where a server listens: a host and port, or a Unix socket."""

import errno
import os
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from textnb.errors import OptionError, TextnbError

_HOST_AND_PORT = re.compile(r"(?:(?:\[([^\]/]+)\]|([^:/]*)):)?([0-9]{1,5})")
_FIXES = {
    errno.EADDRINUSE: "stop the server that is there, or choose another address",
    errno.EACCES: "choose a port from 1024 up, or a socket in a folder of your own",
    errno.ENOENT: "create its folder first",
}


@dataclass(frozen=True)
class Port:
    host: str
    number: int  # 0 takes any that is free

    def __str__(self) -> str:
        return f"[{self.host}]:{self.number}" if ":" in self.host else f"{self.host}:{self.number}"


Address = Port | Path


def parse_port(text: str | int, option: str) -> Port:
    """From HOST:PORT or [IPV6]:PORT. With no host, it is on loopback."""
    if not (found := _HOST_AND_PORT.fullmatch(str(text))) or int(found[3]) > 65535:
        raise OptionError(f"{option} {text}: write HOST:PORT, as in 127.0.0.1:8000")
    return Port(found[1] or found[2] or "127.0.0.1", int(found[3]))


def parse_address(text: str | int | os.PathLike[str], option: str) -> Address:
    """As `parse_port`, or else a Unix socket's path."""
    if isinstance(text, int):
        return parse_port(text, option)
    if isinstance(text, os.PathLike) or "/" in text:
        return Path(text)
    # A bare host is a mistake, and would make a socket of that name.
    is_port = ":" in text or text == "localhost" or not text.strip("0123456789.")
    return parse_port(text, option) if is_port else Path(text)


@contextmanager
def listening(address: Address) -> Iterator[tuple[socket.socket, Address]]:
    """A bound socket, with the address that it got."""
    with ExitStack() as stack:
        try:
            if isinstance(address, Path):
                listener = stack.enter_context(_unix_socket(address))
            else:
                family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
                place = address.host, address.number
                listener = stack.enter_context(socket.create_server(place, family=family))
                # Accepted sockets inherit this. Without it, an answer in two parts can wait 40 ms.
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                address = Port(address.host, listener.getsockname()[1])
        except OSError as error:
            cause = str(error.strerror or error).partition(" (while")[0]
            fix = _FIXES.get(error.errno or 0, "choose another address")
            raise TextnbError(f"{address}: cannot listen: {cause}; {fix}") from error
        yield listener, address


@contextmanager
def _unix_socket(path: Path) -> Iterator[socket.socket]:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(str(path)) == errno.ECONNREFUSED:  # its server was killed
                path.unlink()
    elif os.path.lexists(path):
        raise TextnbError(f"{path}: exists and is not a socket; choose another name")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        path.chmod(0o666)  # as open as a loopback port; its folder says who gets in
        ours = path.stat()
        try:
            yield listener
        finally:
            with suppress(OSError):  # a new server may have taken the name while this one finished
                now = path.stat()
                if os.path.samestat(now, ours) and now.st_ctime_ns == ours.st_ctime_ns:
                    path.unlink()
