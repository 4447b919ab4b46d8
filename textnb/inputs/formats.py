"""Which reader a file that is not mail gets, and the readers of plain text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from textnb.batch import Batch, Columns, cut, table_batches
from textnb.cells import ListCell
from textnb.errors import Notify, TextnbError
from textnb.files.decode import (
    NotTextError,
    as_text,
    check_size,
    split_lines,
    utf8_blocks,
    whole_lines,
    with_plain_newlines,
)
from textnb.files.mojibake import repaired, repaired_cells
from textnb.files.walk import HEAD_BYTES, Entry, reading
from textnb.inputs.options import ReadOptions
from textnb.limits import Limits
from textnb.tables.dialect import (
    Dialect,
    choose_dialect,
    labelled_lines,
    parse_separator,
    take_excel_hint,
    unnamed_table,
)
from textnb.tables.json import json_columns, looks_like_json
from textnb.tables.spaced import arff_columns, looks_like_arff, looks_spaced, spaced_rows

# Web sites often give CSV the suffix of a workbook.
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".xls", ".xlsx", ".parquet")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SPACED_SUFFIXES = (".data", ".dat", ".prn")
_PROSE_SUFFIXES = (".txt", ".md", ".rst")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+|<!--(?:[^-]++|-(?!->))*+-->\s*+)*+<(?:!doctype html|html|head)[\s>]",
    re.IGNORECASE,
)
_PDF_START = re.compile(rb"\s*%PDF-\d")
_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # the walk has opened every other zip
_MODEL_START = b"\x89TNB"  # a small model is mostly JSON, and would pass for text

_WORD_START = re.compile(rb"[A-Za-z]++[ ,.:'!?-]")
_TAB = ord("\t")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def read_entry(entry: Entry, options: ReadOptions, notify: Notify) -> Iterator[Batch]:
    if _is_plainly_prose(entry, options):
        content = b"".join(utf8_blocks(entry, options.encoding, notify))
        return iter([document(entry.path, [content.decode("utf-8", "replace")], entry.limits)])
    if entry.head.startswith(_MODEL_START):
        raise NotTextError(f"{entry.path}: a model, not input for one; name a model with -m")
    if extract := _document_reader(entry):
        return _read_document(entry, extract, options, notify)
    if entry.head.startswith(_WORKBOOK_STARTS):
        from textnb.tables.csv import named_columns
        from textnb.tables.typed import sheet_rows

        rows = sheet_rows(entry, options.sheet, notify)
        columns = named_columns(entry.path, rows, options.header, notify)
        return table_batches(entry.path, _repaired(columns))
    if entry.head.startswith((b"PAR1\x15", b"PAR1\x19")):
        from textnb.tables.typed import parquet_columns

        return table_batches(entry.path, _repaired(parquet_columns(entry)))
    if not entry.head and entry.path.endswith((".gz", ".tgz", ".tar", ".zip")):
        return iter(())  # a failed download, not an empty text
    return _read_text(entry, options, notify)


def _is_plainly_prose(entry: Entry, options: ReadOptions) -> bool:
    """Whether it is a folder's short text that no other reader would claim, as thousands may be.

    Each other format that a .txt file may hold starts with a mark, or has tabs or fastText labels.
    """
    head, asks_for_rows = (
        entry.head,
        options.lines or options.separator or options.header is not None,
    )
    if asks_for_rows or entry.suffix != ".txt" or not entry.parts or len(head) == HEAD_BYTES:
        return False
    return bool(_WORD_START.match(head)) and _TAB not in head and head.find(b"__label__") < 0


def _repaired(chunks: Iterable[Columns]) -> Iterator[Columns]:
    return ({name: repaired_cells(cells) for name, cells in chunk.items()} for chunk in chunks)


def _document_reader(entry: Entry) -> Callable[[Entry], str] | None:
    """The function that extracts the text of a PDF, Word or OpenDocument file; else None."""
    if not (is_zip := entry.head.startswith(b"PK\3\4")) and not _PDF_START.match(entry.head):
        return None
    from textnb.files.documents import pdf_text, zipped_reader

    return zipped_reader(entry) if is_zip else pdf_text


def _read_document(
    entry: Entry, extract: Callable[[Entry], str], options: ReadOptions, notify: Notify
) -> Iterator[Batch]:
    try:
        with reading(entry.path):
            text = repaired(extract(entry))
    except TextnbError as error:
        if not entry.parts:
            raise
        notify(f"{error} (skipped)")  # one locked PDF shouldn't stop a folder of thousands
        return
    if not text:
        notify(f"{entry.path}: holds no text; if it is a scan, run it through OCR first")
    if options.lines:
        yield from line_batches(entry.path, [text])
    else:
        yield document(entry.path, [text], entry.limits)


def _markup_text(blocks: Iterable[str], is_rtf: bool, entry: Entry) -> str:
    from textnb.files.documents import html_text, rtf_text

    if entry.suffix in _TABLE_SUFFIXES + _JSON_SUFFIXES and not is_rtf:
        raise NotTextError(
            f"{entry.path}: a web page, despite its name; if it shows your table, open it in a "
            "spreadsheet and save it as CSV, or else download it again"
        )
    markup = _whole(entry.path, blocks, "save it as plain text", entry.limits)
    return rtf_text(markup) if is_rtf else html_text(markup)


def _read_text(entry: Entry, options: ReadOptions, notify: Notify) -> Iterator[Batch]:
    path, limits = entry.path, entry.limits
    blocks = utf8_blocks(entry, options.encoding, notify)
    first = next(blocks, b"")
    hint, first = (None, first) if options.lines else take_excel_hint(first)
    start, blocks = first.decode("utf-8", "replace"), chain([first], blocks)
    if is_json(entry, start, options):
        records = json_columns(path, as_text(blocks), limits, notify=notify)
        return table_batches(path, records, sparse=True)
    is_rtf = start.lstrip().startswith("{\\rtf")
    if is_rtf or entry.suffix in _HTML_SUFFIXES or (_HTML_START.match(start) and not options.lines):
        extract = partial(_markup_text, as_text(blocks), is_rtf)
        return _read_document(entry, extract, options, notify)

    lines = whole_lines(blocks, path, limits)
    if looks_like_arff(start):
        return table_batches(path, arff_columns(path, as_text(lines)))
    # Decide by whole lines. A block of UTF-32 holds a quarter as many characters as bytes.
    is_whole = len(start) < limits.batch_characters // 5
    sample = start if is_whole else start[: start.rfind("\n") + 1] or start
    separator = parse_separator(options.separator) if options.separator else hint
    if not separator and looks_like_fasttext(sample):
        return table_batches(path, fasttext_columns(path, as_text(lines)))
    if _is_spaced(entry, sample, separator, options):
        from textnb.tables.csv import named_columns

        spaced = spaced_rows(as_text(lines))
        return table_batches(path, named_columns(path, spaced, options.header, notify))
    if dialect := _dialect(entry, sample, separator, options):
        from textnb.tables.csv import named_columns, row_chunks

        rows = row_chunks(path, lines, dialect, limits)
        is_bare = dialect.separator == "\t" and entry.suffix not in _TABLE_SUFFIXES
        columns = named_columns(path, rows, options.header, notify, is_bare)
        return table_batches(path, columns, dialect.separator, padded=dialect.padded)
    if options.lines:
        return line_batches(path, as_text(lines))
    return iter([document(path, as_text(blocks), limits)])


def is_json(entry: Entry, start: str, options: ReadOptions) -> bool:
    is_prose = bool(entry.parts) and entry.suffix in _PROSE_SUFFIXES
    looks_so = entry.suffix in _JSON_SUFFIXES or (not is_prose and looks_like_json(start))
    return looks_so and not options.separator


def _is_spaced(entry: Entry, sample: str, separator: str | None, options: ReadOptions) -> bool:
    if separator:
        return separator == " " and looks_spaced(sample, is_table=True)
    if options.lines or _is_document(entry) or entry.suffix in _TABLE_SUFFIXES:
        return False
    return looks_spaced(sample, entry.suffix in _SPACED_SUFFIXES)


def _dialect(
    entry: Entry, sample: str, separator: str | None, options: ReadOptions
) -> Dialect | None:
    has_columns = options.keep_tables and not entry.parts and entry.suffix not in _PROSE_SUFFIXES
    has_columns = has_columns and "\n" in sample.strip()  # one line can't be a header and a row
    is_said = entry.suffix in _TABLE_SUFFIXES or options.header is not None or has_columns
    if separator or (is_said and not options.lines):
        return choose_dialect(sample, separator)
    if _is_document(entry) and len(entry.parts) > 1:
        return None
    if dialect := labelled_lines(sample):
        return dialect
    return None if options.lines or _is_document(entry) else unnamed_table(sample)


def _is_document(entry: Entry) -> bool:
    """Whether its place in a folder makes it a text, even if it looks like a table."""
    return (
        bool(entry.parts)
        and (entry.suffix in _PROSE_SUFFIXES or len(entry.parts) > 1)
        and (entry.suffix not in _TABLE_SUFFIXES)
    )


def document(path: str, blocks: Iterable[str], limits: Limits) -> Batch:
    text = _whole(path, blocks, "pass --lines if each line is a text", limits)
    return Batch("text", path, [path], {"text": [repaired(with_plain_newlines(text))]})


def _whole(path: str, blocks: Iterable[str], fix: str, limits: Limits) -> str:
    text = ""
    for block in blocks:
        text += block
        check_size(len(text), path, "a document", fix, limits)
    return text


def line_batches(path: str, blocks: Iterable[str]) -> Iterator[Batch]:
    for sources, columns in cut(path, ({"text": split_lines(block)} for block in blocks)):
        yield Batch("text", path, sources, columns)


def looks_like_fasttext(text: str) -> bool:
    if "__label__" not in text[:4096]:
        return False
    lines = list(filter(str.strip, split_lines(text)[:100]))
    labelled = sum(1 for line in lines if _FASTTEXT_LABEL.search(line))
    opening = sum(line.startswith("__label__") for line in lines)  # the others may have no tag
    return labelled > 0.8 * len(lines) or opening > max(5, len(lines) / 5)


def fasttext_columns(path: str, blocks: Iterable[str]) -> Iterator[dict[str, list[str]]]:
    number = 0
    for block in blocks:
        labels: list[str] = []
        texts = []
        for line in split_lines(block):
            number += 1
            if not line.strip():
                continue
            parts = _FASTTEXT_LABEL.split(line)
            problem = ""
            if len(own := dict.fromkeys(parts[1::2])) > 1:
                problem = (
                    f"{path}, line {number}: several labels ({', '.join(own)}), but an example "
                    "can have only one; keep one per line, or train with --multi-label"
                )
            labels.append(ListCell.of(own, problem) if problem else "".join(own))
            texts.append("".join(parts[::2]).strip())
        yield {"label": labels, "text": texts}
