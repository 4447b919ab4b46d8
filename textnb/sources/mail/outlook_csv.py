"""Outlook's CSV export of a folder."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from textnb.sources.records import Columns, Message

_PARTY = re.compile(r".+: ?\(.+\)")  # `From: (Name)`, `Von: (Adresse)`
# Every language's export has these columns in this order.
_COLUMNS = [
    "subject",
    "body",
    *(
        f"{party}: ({detail})"
        for party in ("from", "to", "cc", "bcc")
        for detail in ("name", "address", "type")
    ),
    *("billing information", "categories", "importance", "mileage", "sensitivity"),
]


def english_names(columns: Sequence[str]) -> list[str] | None:
    """The columns as English Outlook names them, or None if this is some other table."""
    names = [column.strip().lower() for column in columns]
    if {"subject", "body"} <= set(names) <= set(_COLUMNS):  # any other column may be a label
        return names
    return _COLUMNS if _parties(names) == _parties(_COLUMNS) else None


def has_addresses(names: Sequence[str]) -> bool:
    return any(_parties(names))


def _parties(names: Sequence[str]) -> list[bool]:
    return [_PARTY.fullmatch(name) is not None for name in names]


def to_messages(columns: Columns) -> Iterator[Message]:
    """A message for each row, given the columns by their English names."""
    from textnb.sources.mail.compose import Item, address, to_mime

    for cells in zip(*columns.values(), strict=True):
        row = dict(zip(columns, cells, strict=True))
        headers = {"Subject": row["subject"]}
        for party in ("from", "to", "cc", "bcc"):
            names, emails = (row.get(f"{party}: ({detail})", "") for detail in ("name", "address"))
            people = zip_longest(names.split(";"), emails.split(";"), fillvalue="")
            addresses = (address(name, email.strip()) for name, email in people)
            headers[party.title()] = ", ".join(filter(None, addresses))
        yield Message(to_mime(Item(headers, plain=row["body"])))
