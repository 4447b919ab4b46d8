"""The page's requests. They are handled one at a time, while the model refits on a thread."""

import asyncio
import json
import secrets
import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from aiohttp import web

from textnb.errors import Notify, TextnbError
from textnb.labelling import views
from textnb.labelling.saving import Outcome
from textnb.labelling.session import Session, Shown
from textnb.serving.addresses import Port
from textnb.serving.limits import ServerLimits
from textnb.serving.server import Server
from textnb.serving.web import Refused, listen_http, local_only, secret_path
from textnb.tables.infer import listed

_FILES = {
    "index.html": "text/html",
    "page.css": "text/css",
    "page.js": "text/javascript",
    "draw.js": "text/javascript",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_LIMITS = ServerLimits(request_bytes=1 << 20)
_EDITS = ("add-label", "remove-label", "rename-label", "give-words", "take-word")
_ACTIONS = ("next", "open", "answer", "skip", "undo", "overview", "finish", *_EDITS)


@dataclass(frozen=True)
class _Fields:
    """A request's body."""

    tab: str = ""
    order: str = "useful"
    query: str = ""
    row: int | None = None  # of the text that the tab is showing, or wants
    was: list[str] | None = None  # that text's answer, as the tab last saw it
    labels: list[str] | None = None
    label: str = ""
    to: str = ""
    word: str = ""
    words: str = ""

    @classmethod
    def of(cls, body: bytes, n_texts: int) -> "_Fields":
        try:
            fields = cls(**json.loads(body or b"{}"))
            strings = [
                v for name, v in vars(fields).items() if name not in ("row", "was", "labels")
            ]
            strings += [] + (fields.was or []) + (fields.labels or [])
        except (ValueError, TypeError, RecursionError):
            strings = [None]
        if not all(isinstance(value, str) for value in strings):
            raise TextnbError("the request is not one that the page sends; reload the page")
        if fields.row is not None and not (type(fields.row) is int and 0 <= fields.row < n_texts):
            raise TextnbError("there is no such text; reload the page")
        return fields


class Routes:
    def __init__(self, session: Session, save: Callable[[], Outcome], notify: Notify) -> None:
        self.outcome: Outcome | None = None  # once the page has finished
        self._session, self._save, self._notify = session, save, notify
        self._stop = threading.Event()
        self._turn = asyncio.Lock()  # held by whatever may change the session
        self._refitting: asyncio.Task[None] | None = None
        self._fitted = session.supervision()

    async def serve(
        self, port: Port, ready: Callable[[str], object], stop: threading.Event
    ) -> None:
        """Call `ready` with the page's address, and serve until it finishes, a signal or `stop`."""
        self._stop, secret = stop, secrets.token_urlsafe(18)

        async def add_slash(request: web.Request) -> web.Response:
            raise web.HTTPFound(f"/{secret}/")

        routes = [
            web.get(f"/{secret}", add_slash),
            web.get(f"/{secret}/", self._file),
            web.get(f"/{secret}/{{name:[a-z]+[.][a-z]+}}", self._file),
            web.post(f"/{secret}/{{action:{'|'.join(_ACTIONS)}}}", self._post),
        ]
        async with Server(_LIMITS) as server:
            guards = [local_only, secret_path(secret)]
            address = await listen_http(server, port, routes, guards, self._notify)
            await server.run(lambda: ready(f"{address}/{secret}/"), stop)

    async def _file(self, request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) not in _FILES:
            raise web.HTTPNotFound
        body = files("textnb.labelling").joinpath("static", name).read_bytes()
        return web.Response(body=body, content_type=_FILES[name], charset="utf-8", headers=_HEADERS)

    async def _post(self, request: web.Request) -> web.Response:
        session, action = self._session, request.match_info["action"]
        fields = _Fields.of(await request.read(), len(session.texts))
        if action == "overview":
            await self._refitted()
            return web.json_response(views.overview(session, fields.tab, fields.query))
        async with self._turn:
            if self.outcome:
                raise Refused(409, "this run has finished; run the command again to go on")
            session.refresh()
            reply = await (self._finish() if action == "finish" else self._act(action, fields))
        return web.json_response(reply)

    async def _act(self, action: str, fields: _Fields) -> dict[str, Any]:
        session, tab, row, notice = self._session, fields.tab, fields.row, None
        shown: Shown | None = None
        if action in _EDITS:
            notice = self._edit(action, fields)
            await self._refitted()  # its effect on the guess is what the person wants to see
            shown = None if row is None else session.show_again(tab, row)
        elif action == "undo":
            shown = session.show(tab, session.undo(tab))
        elif action != "next":
            if row is None:
                raise TextnbError("there is no text to act on; reload the page")
            if action == "skip":
                session.skip(tab, row)
            elif action == "open":
                shown = session.show(tab, row)
            else:
                shown, notice = self._answer(row, fields)
        is_gone = fields.order.removeprefix("likely:") not in session.labels
        order = "useful" if is_gone and fields.order not in ("random", "skipped") else fields.order
        shown = shown or session.next(tab, order, fields.query)
        return {
            "text": shown and views.text_view(session, shown),
            "overview": views.overview(session, tab, fields.query),
            "order": order,
            "notice": notice,
        }

    def _answer(self, row: int, fields: _Fields) -> tuple[Shown | None, str | None]:
        """The same text again, and why, if this tab was out of date."""
        session, labels = self._session, fields.labels or []
        was, now = None if fields.was is None else tuple(fields.was), session.answered.get(row)
        if now != was and (now is None or {*now} != {*labels}):
            notice = "This text's answer was changed elsewhere. Answer again to overrule that."
        elif not set(labels) <= set(session.labels):
            notice = "The labels were changed elsewhere. Please answer again."
        else:
            session.answer(fields.tab, row, labels)
            return None, None
        return session.show(fields.tab, row), notice

    def _edit(self, action: str, fields: _Fields) -> str | None:
        session = self._session
        if action == "add-label":
            session.add_labels([fields.label])
        elif action == "remove-label":
            session.remove_label(fields.label)
        elif action == "rename-label":
            session.rename_label(fields.label, fields.to)
        elif action == "take-word":
            session.take_word(fields.label, fields.word)
        elif absent := session.give_words(fields.label, fields.words.split(",")):
            return f"Not added, since no text has it as a whole word: {listed(absent)}"
        return None

    async def _finish(self) -> dict[str, Any]:
        self.outcome = outcome = await asyncio.to_thread(self._save)
        self._stop.set()
        command = f"textnb classify NEW_TEXTS -m {shlex.quote(str(outcome.model_path))}"
        return {"lines": outcome.lines(), "command": command if outcome.model else None}

    async def _refitted(self) -> None:
        """Wait for a model of all the answers and keywords given before this call."""
        if self._refitting and not self._refitting.done():
            await asyncio.shield(self._refitting)
        if self._refitting is None or self._refitting.done():
            self._refitting = asyncio.create_task(self._refit())
        await asyncio.shield(self._refitting)

    async def _refit(self) -> None:
        session = self._session
        if (supervision := session.supervision()) != self._fitted:
            session.guesses = await asyncio.to_thread(session.learner.fit, supervision)
            self._fitted = supervision
