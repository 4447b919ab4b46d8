"""The model that a sweep judges by and teaches."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from textnb.batch import Batch
from textnb.errors import Notify, TextnbError
from textnb.files.write import StrPath, locked
from textnb.filtering.decide import Filter
from textnb.inputs.source import Source
from textnb.model import Model, load, model_path
from textnb.model.cutoffs import HAM
from textnb.model.learned_mail import may_hold_format1_mail


class Judge:
    """A model's file is read again when it is replaced, and saved when the model learns."""

    def __init__(self, model: Model | StrPath, rate: float | None, notify: Notify) -> None:
        self._model, self._rate, self._notify = model, rate, notify
        self._version = self._current_version()
        self.filter = Filter.of(model, rate)
        # It stays as the model learns, so that a correction doesn't have the inbox judged anew.
        fitted = self.filter.fitted
        facts = fitted.joint.labels, fitted.joint.examples, fitted.joint.n_stored, fitted.cutoffs
        self.name = hashlib.sha256(repr((facts, fitted.accuracy)).encode()).hexdigest()[:16]

    @property
    def why_it_cannot_learn(self) -> str:
        """The reason, or "" if it can learn."""
        fitted = self.filter.fitted
        if not (
            fitted.history and fitted.schema.method.can_update and fitted.schema.preset.is_mail
        ):
            return "the model is built in, pruned, nbsvm or not trained on mail"
        return "" if self._labels else "the model has several labels beside spam, and none is ham"

    @property
    def needs_whole_messages(self) -> bool:
        return may_hold_format1_mail(self.filter.fitted.schema, self.filter.fitted.example_index)

    def refresh(self) -> None:
        """A replacement that can't be used is reported, and the old model goes on."""
        try:
            if (version := self._current_version()) != self._version:
                self._version = version
                self.filter = Filter.of(self._model, self._rate)
        except TextnbError as error:
            self._notify(f"{error}; going on with the model as it was")

    def learn(self, mail: Batch, is_spam: bool) -> None:
        """Mail that the model has under that label already changes nothing."""
        labelled = replace(mail, labels=[self._labels[is_spam]] * len(mail), labelled_by="export")
        if isinstance(self._model, Model):
            changes = self._model.learn(Source(given=[labelled]))
        else:
            with locked(self._model):
                model = load(self._model)
                changes = model.learn(Source(given=[labelled]))
                if changes.added or changes.moved:
                    model.save(self._model)
        if count := changes.added + changes.moved:
            way = "into" if is_spam else "out of"
            self._notify(f"learned as {labelled.labels[0]}: {count:,} moved {way} the junk folder")
        self.refresh()

    @property
    def _labels(self) -> tuple[str, ...]:
        """The model's labels for good mail and for spam; empty if the first is ambiguous."""
        others = list(self.filter.fitted.joint.labels)
        spam = others.pop(self.filter.cutoffs.spam)
        return (others[0], spam) if len(others) == 1 else (HAM, spam) * (HAM in others)

    def _current_version(self) -> object:
        if isinstance(self._model, Model):
            return id(self._model.fitted)
        if not os.path.exists(self._model):  # noqa: PTH110 (never raises)
            return None
        status = Path(model_path(self._model)).stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
