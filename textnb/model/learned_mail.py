"""Mail whose counted fields differ from those that it is parsed into.

There are two kinds. A report or a forward that is learned as spam is counted as the message inside
it. Mail that was learned by a release that saved format 1 was read in another way, and has another
ID. `forget`, moving mail to another label and leaving it out must all find the very same counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from textnb.batch import Batch, Message
from textnb.model.example_index import ExampleIndex
from textnb.model.schema import Schema

_AS_IT_IS = Message(b"")  # stands for a record that has nothing to unwrap


def may_hold_format1_mail(schema: Schema, index: ExampleIndex) -> bool:
    """If so, messages must be read whole, for their IDs to be worked out as they were then."""
    if schema.has_only_new_ids or not (schema.preset.is_mail and index.labels):
        return False
    from textnb.mail import format1

    return set(schema.layout.columns) == set(format1.FIELDS)


def with_messages(
    records: Batch, messages: Sequence[Message], schema: Schema, index: ExampleIndex
) -> Batch:
    """Records from `Schema.select` with their messages, for `unwrapped`.

    Those that the index has under an ID of format 1 get that ID, and the fields that go with it.
    """
    if not schema.preset.is_mail:
        return records
    if not messages or records.ids is None:
        return replace(records, messages=[_AS_IT_IS] * len(records))
    if not may_hold_format1_mail(schema, index):
        return replace(records, messages=messages)
    from textnb.mail import format1

    former_ids = np.array([format1.digest(m.as_in_format1()) for m in messages], np.uint64)
    is_former = index.knows(former_ids)
    fields = {
        row: format1.fields(messages[row].as_in_format1())
        for row in np.flatnonzero(is_former).tolist()
    }
    return replace(
        _replacing_fields(records, format1.FIELDS, fields),
        ids=np.where(is_former, former_ids, records.ids),
        messages=[_AS_IT_IS if row in fields else m for row, m in enumerate(messages)],
    )


def unwrapped(examples: Batch) -> Batch:
    """Examples from `with_messages` as they are counted under their labels, without messages."""
    if not examples.messages:
        return examples
    from textnb.mail.fields import COLUMNS, digest_and_columns
    from textnb.mail.wrappers import original_of

    fields = {
        row: digest_and_columns(original)[1]
        for row, (label, message) in enumerate(zip(examples.labels, examples.messages, strict=True))
        if label == "spam" and (original := original_of(message.raw))
    }
    return replace(_replacing_fields(examples, COLUMNS, fields), messages=())


def as_counted(mail: Batch, schema: Schema, index: ExampleIndex) -> Batch:
    """As `Schema.select`, but mail that was learned has the ID and fields that were counted."""
    records = schema.select(mail)
    if records.ids is None or not index.labels:
        return records
    records = with_messages(records, mail.messages, schema, index)
    assert records.ids is not None
    is_spam = index.copies(records.ids, ["spam"])[:, 0] > 0
    labels = np.where(is_spam, "spam", "").tolist()
    return replace(unwrapped(replace(records, labels=labels)), labels=records.labels)


def _replacing_fields(
    records: Batch, names: Sequence[str], rows: Mapping[int, Sequence[str]]
) -> Batch:
    if not rows:
        return records
    columns = {name: list(cells) for name, cells in records.columns.items()}
    for row, fields in rows.items():
        for name, text in zip(names, fields, strict=True):
            if name in columns:
                columns[name][row] = text
    return replace(records, columns=columns)
