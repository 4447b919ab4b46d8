"""Sorting an export into three mailboxes, with a table of the reasons."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Unpack

from textnb.batch import Batch, Message
from textnb.errors import Notify, TextnbError
from textnb.files.write import (
    StrPath,
    explaining_write_errors,
    refuse_overwriting_inputs,
    replacing,
)
from textnb.filtering.decide import Filter
from textnb.filtering.evidence import evidence_lines
from textnb.inputs.source import RecordOptions, Source
from textnb.mail.headers import summary_columns
from textnb.mail.mbox import write_message
from textnb.model import Model
from textnb.model.cutoffs import HAM, SPAM, UNSURE
from textnb.output.csv_json import DelimitedWriter
from textnb.output.rows import Rows
from textnb.parallel import in_threads

TABLE = "verdicts.csv"
FILES = (f"{HAM}.mbox", f"{SPAM}.mbox", f"{UNSURE}.mbox", TABLE)
_NAMED_PROBLEMS = 20  # the table has them all


def sort_mail(
    inputs: StrPath | Sequence[StrPath] | Source,
    folder: StrPath,
    model: Model | StrPath = "spam",
    *,
    overwrite: bool = False,
    max_false_positive_rate: float | None = None,
    **options: Unpack[RecordOptions],
) -> dict[str, int]:
    """Sort a mail export into ham.mbox, spam.mbox and unsure.mbox, with verdicts.csv.

    The files appear when all the mail is sorted, and only their owner can read them.

    Args:
        inputs: One INPUT or a list of them.
        folder: Where to write the files.
        model: A model with the label spam, or its path.
        overwrite: Whether to replace those files if they are there.
        max_false_positive_rate: Overrules the model's share of good mail that may be marked spam.
        **options: `notify`, and `encoding` for Outlook's CSV.

    Returns:
        How many messages got each verdict.
    """
    source = Source.of_inputs(inputs, options, uses_labels=False)
    source.options, notify = replace(source.options, whole_messages=True), source.notify
    mail_filter = Filter.of(model, max_false_positive_rate)
    _check_outputs(Path(folder), source.paths, overwrite)
    mail = _only_mail(source.batches(), notify)
    totals, problems = Counter(dict.fromkeys((HAM, SPAM, UNSURE), 0)), 0
    with _outputs(Path(folder)) as files:
        table = DelimitedWriter(files[TABLE], ",", several_inputs=False)
        for messages, columns in in_threads(partial(decided, mail_filter), mail):
            verdicts = columns["verdict"]
            for place, message, verdict in zip(columns["source"], messages, verdicts, strict=True):
                write_message(files[f"{verdict}.mbox"], message)
                if message.problem and (problems := problems + 1) <= _NAMED_PROBLEMS:
                    notify(f"{place}: goes to unsure, unread: {message.problem}")
            table.write(Rows.of(columns, None, None))
            totals.update(verdicts)
    if problems > _NAMED_PROBLEMS:
        notify(f"unreadable messages in all: {problems:,}; {TABLE} lists them")
    return dict(totals)


def _check_outputs(folder: Path, inputs: list[str], overwrite: bool) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise TextnbError(f"{folder}: is not a folder; name one for the sorted mail")
    for path in (folder / name for name in FILES):
        refuse_overwriting_inputs(path, inputs)
        if os.path.lexists(path) and not overwrite:
            raise TextnbError(f"{path}: already exists; choose another folder, or add --overwrite")


@contextmanager
def _outputs(folder: Path) -> Iterator[dict[str, BinaryIO]]:
    with ExitStack() as stack:
        if not os.path.lexists(folder):
            with explaining_write_errors(folder):
                folder.mkdir(0o700, parents=True)
            stack.callback(_remove_if_empty, folder)
        files = {n: stack.enter_context(replacing(folder / n, private=True)) for n in FILES}
        with explaining_write_errors(folder):
            yield files
            for file in files.values():  # a full disk must show before any file is replaced
                file.flush()
                os.fsync(file.fileno())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _only_mail(batches: Iterable[Batch], notify: Notify) -> Iterator[Batch]:
    has_mail, others, first = False, 0, ""
    for batch in batches:
        if batch.kind == "mail":
            has_mail = True
            yield batch
        else:
            others, first = others + len(batch), first or batch.origin
    if not has_mail:
        raise TextnbError(f"{first}: holds no mail; for texts and tables, use `textnb classify`")
    if others:
        notify(f"skipped as not mail: {others:,} texts or rows, the first in {first}")


def decided(mail_filter: Filter, mail: Batch) -> tuple[Sequence[Message], dict[str, Any]]:
    """The messages, beside their rows of the table."""
    decisions = mail_filter.decide(mail)
    headers = summary_columns([message.raw for message in mail.messages], "message_id")
    message_ids = headers.pop("message_id")
    return mail.messages, {
        "source": mail.sources,
        **headers,
        "verdict": decisions.verdicts,
        "score": decisions.odds.round(2),
        "evidence": evidence_lines(mail_filter, mail, decisions.odds),
        "note": decisions.notes,
        "message_id": message_ids,
    }
