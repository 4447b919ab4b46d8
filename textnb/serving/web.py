"""HTTP on a `Server`, with aiohttp: errors as JSON, the limits, and guards on who may ask."""

import hmac
import json
import logging
from collections.abc import Container, Iterable
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from textnb.errors import Notify, TextnbError
from textnb.hosts import is_loopback
from textnb.serving.addresses import Port
from textnb.serving.limits import too_large
from textnb.serving.server import Connection, Reason, Server

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "X-Frame-Options": "DENY",
}
# aiohttp would log a traceback for each malformed request, which its client is told of anyway.
_SILENT_LOG = logging.Logger(__name__, logging.CRITICAL)


class Refused(Exception):
    """Raise it in a handler to answer with a status and {"error": problem}."""

    def __init__(self, status: int, problem: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(problem)
        self.status, self.headers = status, headers


async def listen_http(
    server: Server,
    port: Port,
    routes: Iterable[web.AbstractRouteDef],
    guards: Iterable[Middleware],
    notify: Notify,
) -> str:
    """Serve the routes behind the guards, and return the URL.

    A handler starts once the whole body has come. A `TextnbError` from it is a 400 for the client,
    and any other failure a 500, which `notify` hears of too.
    """
    app = web.Application(
        middlewares=[_answering(server, notify), *guards, _whole_request(server)],
        client_max_size=server.limits.request_bytes,
    )
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, logger=_SILENT_LOG)
    await runner.setup()
    server.resources.push_async_callback(runner.cleanup)
    assert runner.server is not None
    return f"http://{await server.listen(port, runner.server, _refusal)}"


@web.middleware
async def local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Keeps other sites' pages, open in the user's browser, away from a server on loopback.

    Such a page either names itself in Origin, or has pointed its own name at this machine
    (DNS rebinding), and then that name is the Host.
    """
    host = request.headers.get("Host", "localhost")
    name = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    if not is_loopback(name.removeprefix("[").removesuffix("]")):
        raise Refused(403, "the Host header must be localhost or a loopback address")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise Refused(403, "pages of other sites may not use this server")
    return await handler(request)


def bearer_token(token: str, open_paths: Container[str] = ()) -> Middleware:
    """A guard that wants `Authorization: Bearer TOKEN`, which no other site's page can know."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
        if not (is_right and scheme.lower() == "bearer") and request.path not in open_paths:
            problem = "the token is missing or wrong; send it as Authorization: Bearer TOKEN"
            raise Refused(401, problem, {"WWW-Authenticate": "Bearer"})
        return await handler(request)

    return guard


def secret_path(secret: str) -> Middleware:
    """A guard that wants every path to start with /SECRET, for a page that a browser opens."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.path.removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            raise Refused(403, "open the whole address that the command printed")
        return await handler(request)

    return guard


def _whole_request(server: Server) -> Middleware:
    @web.middleware
    async def read_first(request: web.Request, handler: Handler) -> web.StreamResponse:
        if (request.content_length or 0) > server.limits.request_bytes:
            raise Refused(413, too_large(server.limits.request_bytes))
        try:
            await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise Refused(413, too_large(server.limits.request_bytes)) from None
        except (OSError, web.RequestPayloadError, HttpProcessingError):
            raise Refused(400, "the body is cut short or wrongly encoded; send it again") from None
        if request.transport is None:
            raise Refused(400, "the client has gone")
        with Connection.of(request.transport).working():
            return await handler(request)

    return read_first


def _answering(server: Server, notify: Notify) -> Middleware:
    @web.middleware
    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            response = await handler(request)
        except Refused as error:
            response = _error(error.status, str(error), error.headers)
            response.force_close()  # its body may be unread
        except web.HTTPClientError as error:
            allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
            problem = f"{request.method} {request.path}: {error.reason.lower()}"
            response = _error(error.status, problem, allowed)
        except web.HTTPException:  # a redirect
            raise
        except TextnbError as error:
            response = _error(400, str(error))
        except Exception as error:
            notify(f"{request.path}: failed: {type(error).__name__}: {error}")
            response = _error(500, "the server failed; see its log")
        if server.is_stopping:
            response.force_close()
        response.headers.update(_HEADERS)
        return response

    return answer


def _error(status: int, problem: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": problem}, status=status, headers=headers)


def _refusal(reason: Reason, problem: str) -> bytes:
    """For a client whose request hasn't reached aiohttp."""
    status, body = HTTPStatus(503 if reason == "busy" else 408), json.dumps({"error": problem})
    return (
        f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
    ).encode()
