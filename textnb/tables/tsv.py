"""Quotes in TSV: spreadsheets put them round cells, while scripts write them as mere text."""

import csv
import io
import re
from collections.abc import Iterator

from textnb.tables.header import Row

_OPENING_QUOTE = re.compile(rb'"(?<![^\t\n\r]")')
_FEW_LINES = 3  # so few lines of a real cell may each hold a row's tabs by chance


def has_opening_quote(data: bytes) -> bool:
    return b'"' in data and bool(_OPENING_QUOTE.search(data))


def joins_rows(written: list[bytes], width: int) -> bool:
    """Whether any of these rows, each as it was written, may be several that a quote has joined."""
    suspects = (row for row in written if b"\n" in row and row.count(b"\t") >= 2 * (width - 1))
    return any(_are_rows(row.decode("utf-8", "replace").split("\n"), width) for row in suspects)


def careful_rows(text: str, width: int, is_last: bool) -> tuple[list[Row], int]:
    """The finished rows, and how many lines they take. `width` is that of the row before, or 0.

    A quote opens a cell unless that would swallow lines that are whole rows themselves.
    """
    lines = io.StringIO(text, newline="").readlines()
    are_all_rows = len({line.count("\t") for line in lines if line.strip()}) == 1
    rows: list[Row] = []
    done = 0
    while done < len(lines):
        row, count = lines[done].rstrip("\r\n").split("\t"), 1
        if '"' in lines[done] and any(cell.startswith('"') for cell in row):
            reader = csv.reader(_lines_from(lines, done), delimiter="\t", strict=True)
            try:
                quoted, is_open = next(reader), False
            except csv.Error as error:
                quoted, is_open = None, "end of data" in str(error)
            spanned = lines[done : done + reader.line_num]
            is_sure = len(spanned) > _FEW_LINES or (are_all_rows and (is_last or not is_open))
            if len(spanned) == 1 and not is_open:
                row = quoted or row
            elif not (is_sure and _are_rows(spanned, width or len(row))):
                if quoted:
                    row, count = quoted, len(spanned)
                elif (is_open and not is_last) or not _are_rows(spanned, width or len(row)):
                    break
        rows.append(row)
        done += count
        width = len(row) if len(row) > 1 else width
    return rows, done


def _lines_from(lines: list[str], start: int) -> Iterator[str]:
    return map(lines.__getitem__, range(start, len(lines)))


def _are_rows(lines: list[str], width: int) -> bool:
    """Whether nearly all the lines have `width` cells and no indent. A text may hold a tab."""
    if width < 2 or lines[0].count("\t") != width - 1:
        return False
    filled = list(filter(str.strip, lines[1:]))
    tabbed = [line for line in filled if "\t" in line and line[0] != "\t"]
    return sum(line.count("\t") == width - 1 for line in tabbed) >= 0.9 * len(filled)
