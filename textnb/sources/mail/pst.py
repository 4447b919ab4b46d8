"""Outlook's .pst and .ost stores, through libpff."""

from collections.abc import Iterator
from typing import Any

from textnb.errors import missing_extra
from textnb.sources.entries import Entry, reading
from textnb.sources.mail import mapi
from textnb.sources.mail.compose import Attachment, Item, to_mime
from textnb.sources.records import Message

_MAIL_CLASSES = ("IPM.NOTE", "IPM.POST", "IPM.SCHEDULE.MEETING", "REPORT.")
_TAGS = frozenset(mapi.Tag) - {mapi.Tag.ATTACHMENT_DATA}
_MAX_FOLDER_DEPTH = 100


def read_pst(entry: Entry) -> Iterator[tuple[tuple[str, ...], Message | None]]:
    """Each item with its folder's path; None stands for a contact, an appointment or the like."""
    try:
        import pypff
    except ImportError:
        raise missing_extra(f"{entry.path}: a .pst", "pst") from None
    with reading(entry.path), entry.seekable() as content:
        store = pypff.file()
        store.open_file_object(content)
        # The folders at the very top are Outlook's own, such as "Top of Personal Folders".
        for top in store.root_folder.sub_folders:
            yield from _walk(top, ())


def _walk(folder: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Message | None]]:
    if len(path) > _MAX_FOLDER_DEPTH:
        raise RecursionError("folders inside themselves")
    for index in range(folder.number_of_sub_messages):
        yield path, _message(folder, index)
    for child in folder.sub_folders:
        yield from _walk(child, (*path, child.name or ""))


def _message(folder: Any, index: int) -> Message | None:
    problems: list[str] = []
    try:
        item = folder.get_sub_message(index)
        kind = _records(item)[0].text(mapi.Tag.MESSAGE_CLASS).upper()
        if kind not in ("", "IPM") and not kind.startswith(_MAIL_CLASSES):
            return None
        return Message(_to_mime(item, problems), problem="; ".join(problems))
    except Exception as error:  # a damaged item doesn't stop the store
        problem = f"a damaged item ({type(error).__name__}); open it in Outlook"
        return Message(to_mime(Item({"Subject": "Unreadable Outlook item"})), problem=problem)


def _records(item: Any) -> list[mapi.Properties]:
    return [
        mapi.Properties(
            {
                entry.entry_type: (entry.value_type, entry.data or b"")
                for entry in record.entries
                if entry.entry_type in _TAGS
            }
        )
        for record in item.record_sets
    ]


def _to_mime(item: Any, problems: list[str]) -> bytes:
    recipients = _records(item.recipients) if item.recipients else []
    files = [_attachment(attached, problems) for attached in item.attachments]
    return to_mime(mapi.to_item(_records(item)[0], recipients, files))


def _attachment(attached: Any, problems: list[str]) -> Attachment:
    properties = _records(attached)[0]
    try:
        return mapi.to_attachment(properties, attached.read_buffer(attached.size or 0))
    except OSError:  # libpff's Python binding can't open an item that is attached to another
        problems.append("an attached item could not be read; it remains in the .pst")
        return mapi.to_attachment(properties, b"")
