"""Which reader a file that is not mail gets: by its suffix where that says, else by content."""

from collections.abc import Iterator
from itertools import chain

from textnb.errors import Notify
from textnb.sources import dialects, texts
from textnb.sources.batches import table_batches
from textnb.sources.decoding import NotTextError, as_text, utf8_blocks, whole_lines
from textnb.sources.dialects import Dialect
from textnb.sources.entries import Entry
from textnb.sources.json_records import json_columns, looks_like_json
from textnb.sources.options import ReadOptions
from textnb.sources.records import BATCH_CHARACTERS, Batch

# Web sites often give CSV the suffix of a workbook.
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".xls", ".xlsx", ".parquet")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PROSE_SUFFIXES = (".txt", ".md", ".rst", ".html", ".htm")
_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # the walk has opened every other zip
_MODEL_START = b"\x89TNB"  # a small model is mostly JSON, and would pass for text


def read_entry(entry: Entry, options: ReadOptions, notify: Notify) -> Iterator[Batch]:
    if entry.head.startswith(_MODEL_START):
        raise NotTextError(f"{entry.path}: a model, not input for one; name a model with -m")
    if entry.head.startswith(_WORKBOOK_STARTS):
        from textnb.sources.rows import named_columns
        from textnb.sources.workbooks import sheet_rows

        rows = sheet_rows(entry, options.sheet, notify)
        return table_batches(entry.path, named_columns(entry.path, rows, options.header, notify))
    if entry.head.startswith((b"PAR1\x15", b"PAR1\x19")):
        from textnb.sources.parquet import parquet_columns

        return table_batches(entry.path, parquet_columns(entry))
    if not entry.head and entry.path.endswith((".gz", ".tgz", ".tar", ".zip")):
        return iter(())  # a failed download, not an empty text
    return _read_text(entry, options, notify)


def _read_text(entry: Entry, options: ReadOptions, notify: Notify) -> Iterator[Batch]:
    path = entry.path
    blocks = utf8_blocks(entry, options.encoding, notify)
    first = next(blocks, b"")
    hint, first = (None, first) if options.lines else dialects.take_excel_hint(first)
    start, blocks = first.decode("utf-8", "replace"), chain([first], blocks)
    if is_json(entry, start, options):
        return table_batches(path, json_columns(path, as_text(blocks)), sparse=True)

    lines = whole_lines(blocks, path)
    # Judge by whole lines. A block of UTF-32 holds a quarter as many characters as bytes.
    sample = (
        start if len(start) < BATCH_CHARACTERS // 5 else start[: start.rfind("\n") + 1] or start
    )
    separator = dialects.parse_separator(options.separator) if options.separator else hint
    if not separator and texts.looks_like_fasttext(sample):
        return table_batches(path, texts.fasttext_columns(path, as_text(lines)))
    if dialect := _dialect(entry, sample, separator, options):
        from textnb.sources.delimited import row_chunks
        from textnb.sources.rows import named_columns

        rows = row_chunks(path, lines, dialect)
        is_bare = dialect.separator == "\t" and entry.suffix not in _TABLE_SUFFIXES
        columns = named_columns(path, rows, options.header, notify, is_bare)
        return table_batches(path, columns, dialect.separator)
    if options.lines:
        return texts.line_batches(path, as_text(lines))
    return iter([texts.document(path, as_text(blocks))])


def is_json(entry: Entry, start: str, options: ReadOptions) -> bool:
    is_prose = bool(entry.parts) and entry.suffix in _PROSE_SUFFIXES
    looks_so = entry.suffix in _JSON_SUFFIXES or (looks_like_json(start) and not is_prose)
    return looks_so and not options.separator


def _dialect(
    entry: Entry, sample: str, separator: str | None, options: ReadOptions
) -> Dialect | None:
    has_columns = options.keep_tables and not entry.parts and entry.suffix not in _PROSE_SUFFIXES
    has_columns = has_columns and "\n" in sample.strip()  # one line can't be a header and a row
    is_said = entry.suffix in _TABLE_SUFFIXES or options.header is not None or has_columns
    if separator or (is_said and not options.lines):
        return dialects.choose_dialect(sample, separator)
    if _is_document(entry) and len(entry.parts) > 1:
        return None
    if dialect := dialects.labelled_lines(sample):
        return dialect
    return None if options.lines or _is_document(entry) else dialects.unnamed_table(sample)


def _is_document(entry: Entry) -> bool:
    """Among a folder's thousands of texts, one that happens to look regular is still a text."""
    return (
        bool(entry.parts)
        and (entry.suffix in _PROSE_SUFFIXES or len(entry.parts) > 1)
        and (entry.suffix not in _TABLE_SUFFIXES)
    )
