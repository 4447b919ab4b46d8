"""Plain text: whole documents, lines, and fastText's labelled lines."""

import re
from collections.abc import Iterable, Iterator

from textnb.errors import TextnbError
from textnb.sources.batches import cut
from textnb.sources.decoding import check_size, split_lines, with_plain_newlines
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Batch

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def document(path: str, blocks: Iterable[str]) -> Batch:
    text = ""
    for block in blocks:
        text += block
        check_size(len(text), path, "a document", "pass --lines if each line is a text")
    return Batch("text", path, [path], {"text": [with_plain_newlines(text)]})


def line_batches(path: str, blocks: Iterable[str]) -> Iterator[Batch]:
    for sources, columns in cut(path, ({"text": split_lines(block)} for block in blocks)):
        yield Batch("text", path, sources, columns)


def looks_like_fasttext(text: str) -> bool:
    if "__label__" not in text[:4096]:
        return False
    lines = list(filter(str.strip, split_lines(text)[:100]))
    labelled = sum(1 for line in lines if _FASTTEXT_LABEL.search(line))
    return labelled > 0.8 * len(lines)


def fasttext_columns(path: str, blocks: Iterable[str]) -> Iterator[dict[str, list[str]]]:
    number = 0
    for block in blocks:
        labels, texts = [], []
        for line in split_lines(block):
            number += 1
            if not line.strip():
                continue
            pieces = _FASTTEXT_LABEL.split(line)
            if len(set(pieces[1::2])) > 1:
                raise TextnbError(
                    f"{path}, line {number}: several labels ({', '.join(pieces[1::2])}), but an "
                    "example can have only one; keep one per line"
                )
            labels.append(pieces[1] if len(pieces) > 1 else "")
            texts.append("".join(pieces[::2]).strip())
        yield {"label": labels, "text": texts}


def gathered(batches: Iterable[Batch], origin: str) -> Iterator[Batch]:
    """Join runs of small batches of texts or mail, so that thousands of files cost few passes."""
    run: list[Batch] = []
    records = characters = 0
    for batch in batches:
        size = _size(batch)
        is_full = records + len(batch) > BATCH_RECORDS or characters + size > BATCH_CHARACTERS
        if run and (is_full or batch.kind != run[0].kind):
            yield _joined(run, origin)
            run, records, characters = [], 0, 0
        if batch.kind == "table" or size > BATCH_CHARACTERS:
            yield batch
        else:
            run.append(batch)
            records, characters = records + len(batch), characters + size
    if run:
        yield _joined(run, origin)


def _size(batch: Batch) -> int:
    if batch.kind == "text":
        return sum(map(len, batch.columns["text"]))
    return sum(len(message.raw) for message in batch.messages)


def _joined(run: list[Batch], origin: str) -> Batch:
    if len(run) == 1:
        return run[0]
    sources = [source for batch in run for source in batch.sources]
    labels = [label for batch in run for label in batch.labels or [""] * len(batch)]
    if run[0].kind == "mail":
        messages = [message for batch in run for message in batch.messages]
        return Batch("mail", origin, sources, labels=labels, messages=messages)
    texts = [text for batch in run for text in batch.columns["text"]]
    return Batch("text", origin, sources, {"text": texts}, labels if any(labels) else None)
