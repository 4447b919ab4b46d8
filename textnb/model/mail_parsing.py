"""Batches of mail to records of its fields, on several cores."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from queue import SimpleQueue

import numpy as np

from textnb.features.mail import FIELDS
from textnb.features.mail.worker import Parsed, Worker, parse
from textnb.model.records import Records
from textnb.parallel import in_threads, thread_count
from textnb.sources.records import Batch

FEW_MESSAGES = 1000  # these are parsed in about the time that a worker takes to start


def parsed(batches: Iterable[Batch]) -> Iterator[tuple[Batch, Records]]:
    batches, messages = iter(batches), 0
    for batch in batches:
        messages += len(batch)
        if messages > FEW_MESSAGES and thread_count() > 1:
            yield from _in_workers(chain([batch], batches))
        else:
            yield batch, _records(parse([message.raw for message in batch.messages]))


def _in_workers(batches: Iterable[Batch]) -> Iterator[tuple[Batch, Records]]:
    idle: SimpleQueue[Worker] = SimpleQueue()

    def work(batch: Batch) -> tuple[Batch, Records]:
        worker = idle.get()
        try:
            return batch, _records(worker.parse([message.raw for message in batch.messages]))
        finally:
            idle.put(worker)

    with ExitStack() as workers:
        for _ in range(thread_count()):
            idle.put(workers.enter_context(closing(Worker())))
        yield from in_threads(work, batches)


def _records(messages: Parsed) -> Records:
    identities, rows = zip(*messages, strict=True)
    columns = zip(FIELDS, zip(*rows, strict=True), strict=True)
    return Records({name: list(texts) for name, texts in columns}, np.array(identities, np.uint64))
