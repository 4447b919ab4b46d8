"""Proton Mail's export: `ID.eml` beside `ID.metadata.json`, and one `labels.json`."""

import re
from contextlib import suppress

from textnb.errors import TextnbError
from textnb.sources.entries import Entry

_SYSTEM_LABELS = {
    "0": "Inbox", "1": "Drafts", "2": "Sent", "3": "Trash", "4": "Spam", "5": "All Mail",
    "6": "Archive", "7": "Sent", "8": "Drafts", "9": "Outbox", "10": "Starred", "12": "Scheduled",
}  # fmt: skip
_MESSAGE_NAME = re.compile(r"[\w-]{86}==\.eml")


class ProtonLabels:
    """The labels met so far; an archive may give a message's before it or after it."""

    def __init__(self) -> None:
        self.expected = False  # whether this looks like a Proton export
        self._names = dict(_SYSTEM_LABELS)
        self._label_ids: dict[str, list[str]] = {}
        self._has_names = False

    def add(self, entry: Entry) -> None:
        self.expected = True
        if not self._has_names and entry.file:  # on disk, the names needn't wait their turn
            self._has_names = True
            with suppress(OSError):
                self._parse("labels.json", entry.file.with_name("labels.json").read_bytes())
        self._parse(entry.path, entry.stream.read())

    def _parse(self, path: str, content: bytes) -> None:
        import json

        try:
            document = json.loads(content)
            payload = document.get("Payload", document)
            if path.endswith("labels.json"):
                names = {str(label["ID"]): str(label["Name"]) for label in payload}
                self._names = names | _SYSTEM_LABELS
            else:
                message_path = path.removesuffix(".metadata.json") + ".eml"
                self._label_ids[message_path] = [str(label) for label in payload["LabelIDs"] or ()]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise TextnbError(f"{path}: damaged Proton labels; export the mail again") from error

    def notice(self, name: str) -> None:
        """Take note of a message file's name, which may be the first sign of such an export."""
        self.expected = self.expected or _MESSAGE_NAME.fullmatch(name) is not None

    def knows(self, path: str) -> bool:
        return path in self._label_ids

    def take(self, path: str) -> tuple[str, ...]:
        return tuple(self._names.get(label, label) for label in self._label_ids.pop(path))
