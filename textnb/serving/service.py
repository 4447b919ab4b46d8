"""`textnb.serve`: its options, and putting its parts together."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from textnb.errors import Notify, OptionError, ignore, missing_extra
from textnb.files.write import StrPath
from textnb.filtering.decide import Filter
from textnb.filtering.delivery import delivered
from textnb.hosts import is_loopback
from textnb.model import Model
from textnb.model.unsure import check_min_confidence
from textnb.serving.addresses import Port, parse_address, parse_port
from textnb.serving.limits import ServerLimits
from textnb.serving.live_model import LiveModel
from textnb.serving.server import Server
from textnb.serving.spamd import Spamd

DEFAULT_HTTP = "127.0.0.1:8000"


def serve(
    model: Model | StrPath,
    http: str | int | None = None,
    spamd: StrPath | int | None = None,
    *,
    allow_tell: bool = False,
    token: str | None = None,
    text: str | Sequence[str] = (),
    min_confidence: float = 0.0,
    max_false_positive_rate: float | None = None,
    limits: ServerLimits | None = None,
    notify: Notify = ignore,
    ready: Callable[[dict[str, str]], object] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Answer requests until SIGTERM, Ctrl-C or `stop`, and then finish those in hand.

    Args:
        model: A model's file, which is reloaded when it changes and can take corrections; or else
            a built-in name or a `Model`.
        http: HOST:PORT for the JSON API. With neither this nor `spamd`, it is 127.0.0.1:8000.
        spamd: HOST:PORT, or a Unix socket's path, for the spamd protocol.
        allow_tell: Whether spamd clients may correct the model.
        token: What HTTP clients must send as a bearer token. By default TEXTNB_TOKEN.
        text: For HTTP, the column of rows to read as the model's text.
        min_confidence: For /classify, from 0 to 1. A prediction below it is "unsure".
        max_false_positive_rate: Overrules the model's share of good mail that may be marked spam.
        limits: On sizes, connections and time.
        notify: Gets a line for each problem of the server's own, such as a broken model.
        ready: Called once the server listens, with its addresses under "http" and "spamd".
            For port 0 they have the port that was free.
        stop: Set it to stop the server from another thread.
    """
    token = (os.environ.get("TEXTNB_TOKEN", "") if token is None else token).strip()
    http = DEFAULT_HTTP if http is None and spamd is None else http
    port = None if http is None else _http_port(http, token)
    address = None if spamd is None else parse_address(spamd, "--spamd")
    if allow_tell and address is None:
        raise OptionError("--allow-tell is for --spamd; for /learn over HTTP, set TEXTNB_TOKEN")
    check_min_confidence(min_confidence, "--min-confidence")
    rate, server = max_false_positive_rate, Server(limits or ServerLimits())

    def check(candidate: Model) -> None:
        candidate.fitted.with_false_positive_rate(rate)
        if address is not None:  # which also spares the first client the cost of warming up
            Filter.of(candidate, rate).decide(delivered([b"Subject: a\n\na\n"]))

    live = LiveModel(model, check, notify)
    if allow_tell and (problem := live.why_fixed()):
        raise OptionError(f"--allow-tell: {problem}")
    if isinstance(address, Port) and not is_loopback(address.host):
        powers = "use and correct" if allow_tell else "use"
        notify(f"spamd has no sign-in, so whoever can reach {address} can {powers} the model")

    async def run() -> None:
        addresses = {}
        async with server:
            server.resources.push_async_callback(live.close)
            if port is not None:
                from textnb.serving.api import Api

                columns = [text] if isinstance(text, str) else text
                api = Api(live, server.limits, token, notify, columns, min_confidence, rate)
                addresses["http"] = await api.listen(server, port)
            if address is not None:
                answerer = Spamd(live, rate, allow_tell, notify)
                addresses["spamd"] = str(await answerer.listen(server, address))
            await server.run(lambda: ready and ready(addresses), stop)

    asyncio.run(run())


def _http_port(http: str | int, token: str) -> Port:
    port = parse_port(http, "--http")
    if not token and not is_loopback(port.host):
        raise OptionError(f"--http {http}: other machines could reach it; set TEXTNB_TOKEN first")
    if not (token.isascii() and token.isprintable()):
        raise OptionError("TEXTNB_TOKEN must be printable ASCII, as HTTP headers are")
    if find_spec("aiohttp") is None:
        raise missing_extra("serving HTTP", "serve")
    return port
