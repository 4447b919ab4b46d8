"""The model in service, which follows its file."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from textnb.errors import Notify, TextnbError
from textnb.files.write import StrPath
from textnb.model import Model, load, model_path
from textnb.serving.corrections import Correction, Corrector, NotSaved, Outcome

_RELOAD_WAIT = 0.5  # seconds; if loading takes longer, the old model answers meanwhile


class LiveModel:
    """`check` raises a `TextnbError` for a model that can't do the server's job."""

    def __init__(
        self, model: Model | StrPath, check: Callable[[Model], object], notify: Notify
    ) -> None:
        self._check, self._notify = check, notify
        self._path = None
        if not isinstance(model, Model) and model_path(model) == Path(model):
            self._path = Path(model).absolute()
        self._seen = self._version()
        self._model = model if isinstance(model, Model) else load(model)
        check(self._model)
        self.problem = ""  # why the file, as it is now, was refused
        self._reloading: asyncio.Task[None] | None = None
        self._corrector = Corrector(self._path) if self._path else None
        self._corrections = 0  # being applied

    async def current(self) -> Model:
        """The model for a request: that of the file as it is now, if that is sound."""
        # A correction changes the file too, and is put into service before it is acknowledged.
        if (reloading := self._reload()) and not self._corrections:
            await asyncio.wait([reloading], timeout=_RELOAD_WAIT)
        return self._model

    def why_fixed(self) -> str:
        """Why it can take no corrections; "" if it can."""
        if self._corrector is None:
            return "corrections need a model file, not a built-in model; make one with textnb train"
        try:
            self._model.fitted.require_counts("learn")
        except TextnbError as error:
            return str(error)
        return ""

    async def correct(self, correction: Correction) -> Outcome:
        """Returns once the correction is on disk and in service."""
        assert self._corrector is not None
        await self.current()
        if self.problem:
            raise NotSaved(self.problem)
        self._corrections += 1
        try:
            outcome = await self._corrector.apply(correction)
            for _ in range(2):  # a reload that was under way may have read the file from before
                if reloading := self._reload():
                    await asyncio.wait([reloading])
            return outcome
        finally:
            self._corrections -= 1

    async def close(self) -> None:
        if self._corrector:
            await self._corrector.close()

    def _reload(self) -> asyncio.Task[None] | None:
        if self._reloading is None and (version := self._version()) != self._seen:
            self._seen, self._reloading = version, asyncio.create_task(self._load())
        return self._reloading

    async def _load(self) -> None:
        try:
            self._model, self.problem = await asyncio.to_thread(self._checked), ""
        except Exception as error:
            self.problem = str(error) or type(error).__name__
            self._notify(f"still serving the earlier model: {self.problem}")
        finally:
            self._reloading = None

    def _checked(self) -> Model:
        assert self._path is not None
        self._check(model := load(self._path))
        return model

    def _version(self) -> tuple[int, ...] | None:
        if self._path:
            with suppress(OSError):
                status = self._path.stat()
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None
