"""Giving batches of messages their columns, on several cores."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.batch import Batch, columns_of
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.mail.fields import COLUMNS, digest_and_columns
from textnb.mail.mime import MAX_HEADER_BYTES
from textnb.mail.workers import Parsed, Workers, parse
from textnb.mail.wrappers import may_be_wrapper
from textnb.parallel import in_threads, thread_count

# A larger message is mostly attachments, which take longer to send to a worker than to hash here.
LARGE_BYTES = MAX_HEADER_BYTES


class _Started(NamedTuple):
    batch: Batch
    small: list[bytes]  # still to be parsed
    large: dict[int, Parsed]  # by their places in the batch


def with_fields(
    batches: Iterable[Batch], whole_messages: bool = False, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Batch]:
    """Each batch with columns and IDs. Large messages are cut to their start, unless kept whole."""
    small_bytes = 0  # in the batches started so far, which run ahead of those being finished

    def start(batch: Batch) -> _Started:
        nonlocal small_bytes
        started = _parse_large(batch, whole_messages)
        small_bytes += sum(map(len, started.small))
        return started

    def finish(started: _Started) -> Batch:
        is_much = small_bytes > limits.parallel_mail_bytes and thread_count() > 1
        messages = (workers.parse if is_much else parse)(started.small)
        for place, message in started.large.items():
            messages.insert(place, message)
        return _with_columns(started.batch, messages)

    with closing(Workers()) as workers:
        yield from in_threads(finish, map(start, batches))


def parsed_here(batch: Batch) -> Batch:
    """One batch with columns and IDs, for which starting workers wouldn't pay."""
    return _with_columns(batch, parse([message.raw for message in batch.messages]))


def _with_columns(batch: Batch, messages: list[Parsed]) -> Batch:
    ids, rows = zip(*messages, strict=True)
    columns = columns_of(COLUMNS, rows)
    columns["text"] = list(map("{}\n{}".format, columns["subject"], columns["body"]))
    return replace(batch, columns=columns, ids=np.array(ids, np.uint64))


def _parse_large(batch: Batch, whole_messages: bool) -> _Started:
    """Parse the large messages at once, so that no queue needs to hold them."""
    messages = list(batch.messages)
    started = _Started(replace(batch, messages=messages), [], {})
    for place, message in enumerate(batch.messages):
        if len(message.raw) <= LARGE_BYTES:
            started.small.append(message.raw)
            continue
        started.large[place] = digest_and_columns(message.raw)
        if not (whole_messages or may_be_wrapper(message.raw)):
            messages[place] = replace(message, raw=message.raw[:LARGE_BYTES], former=None)
    return started
