"""Which separator and quoting a file uses, and whether it is a table at all."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from textnb.errors import TextnbError
from textnb.files.decode import split_lines
from textnb.limits import DEFAULT_LIMITS
from textnb.tables.header import (
    NUMBER,
    SAMPLE_ROWS,
    TEXT_NAMES,
    TITLE_ROWS,
    is_blank,
    is_familiar,
    label_and_text,
    looks_like_names,
)

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = "\t;|,"  # ties go to the first, since commas also turn up in prose and in numbers
ONE_COLUMN = "\x1f"  # a separator that text doesn't hold
_SAMPLE_CHARACTERS = 1 << 15
_EXCEL_HINT = re.compile(rb'"?sep=([^"\r\n][\x80-\xbf]*)"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), 2 * DEFAULT_LIMITS.record_characters))


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    quoted: bool = True  # False where a quote is just a character
    padded: bool = False  # a space follows each separator

    def reader(self, text: str, strict: bool = False, escape: str | None = None) -> "Reader":
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            escapechar=escape,
            strict=strict,
        )

    def sample(self, text: str) -> list[list[str]]:
        """The first rows that are not blank, less one that the sample may cut through."""
        end = max(_SAMPLE_CHARACTERS, 8 * text.find("\n"))
        rows = list(islice(self.reader(text[:end]), SAMPLE_ROWS))
        if len(text) > end and len(rows) > 1:
            rows.pop()
        return [row for row in rows if not is_blank(row)]


def parse_separator(option: str) -> str:
    separator = "\t" if option.lower() in ("tab", "\\t") else option
    if len(separator) != 1 or separator in '"\r\n\\':
        raise TextnbError(f"--separator {option!r}: give one character, such as ';', or 'tab'")
    return separator


def take_excel_hint(data: bytes) -> tuple[str | None, bytes]:
    """Split off a first line of `sep=;`, leaving it blank so that line numbers hold."""
    if not (hint := _EXCEL_HINT.match(data)):
        return None, data
    return parse_separator(hint[1].decode("utf-8", "replace")), b"\n" + data[hint.end() :]


def choose_dialect(text: str, separator: str | None = None) -> Dialect:
    """The dialect under which the start of a table is most consistent."""
    if separator:
        return _dialect(text, separator)
    start = text[:_SAMPLE_CHARACTERS]
    candidates = [_dialect(text, separator) for separator in SEPARATORS if separator in start]
    candidates = [dialect for dialect in candidates if not _is_prose(dialect, start)]
    return max(
        [*candidates, Dialect(ONE_COLUMN)],
        key=lambda dialect: _consistency(dialect, dialect.sample(text)),
    )


def labelled_lines(text: str) -> Dialect | None:
    """The dialect of a file whose every line is a label and a text with a tab between."""
    if "\t" not in text.lstrip("\r\n")[:_SAMPLE_CHARACTERS].partition("\n")[0]:
        return None
    dialect = _dialect(text, "\t")
    rows = [row for row in dialect.reader(text) if not is_blank(row)]
    # A text may hold a tab now and then. That is an error to name, not a reason to see prose.
    pairs = [row for row in rows if len(row) == 2]
    is_table = len(pairs) > max(1, 0.99 * len(rows)) and label_and_text(pairs)
    return dialect if is_table else None


def unnamed_table(text: str) -> Dialect | None:
    """The dialect of a table that has no suffix to say it is one. Prose with commas has none."""
    dialect = choose_dialect(text)
    rows = dialect.sample(text)
    if len(rows) < 2:
        return None
    if dialect.separator == ONE_COLUMN:
        return dialect if rows[0][0] in TEXT_NAMES else None
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < 2:
        return None
    start = next(index for index, row in enumerate(rows) if len(row) == width)
    if any(len(row) == width and _is_plain_header(dialect, row) for row in rows[:TITLE_ROWS]):
        return dialect
    rows = rows[start:]
    has_header = width > 3 and looks_like_names(rows[0]) and _is_unspaced(dialect, rows[0])
    if count < max(2 if has_header else 3, 0.95 * len(rows)) or start > min(TITLE_ROWS, count // 2):
        return None
    # People put a space after a comma, and programs don't.
    spaced = sum(not _is_unspaced(dialect, row) for row in rows)
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    repeats = any(1 < len(set(cells)) <= count / 2 for cells in columns)
    has_numbers = any(all(map(NUMBER.fullmatch, cells[1:])) for cells in columns)
    if spaced * 2 > len(rows):
        return dialect if width > 2 and repeats and has_numbers else None
    is_indented = not any(columns[0])
    is_regular = repeats or has_numbers or (width > 2 and looks_like_names(rows[0]))
    return dialect if is_regular and not is_indented else None


def _is_unspaced(dialect: Dialect, row: list[str]) -> bool:
    return not dialect.padded and not any(cell.startswith(" ") for cell in row)


def _is_plain_header(dialect: Dialect, row: list[str]) -> bool:
    evidence = sum(map(is_familiar, row)) + (all(row[1:2]) and _is_unspaced(dialect, row))
    return len(row) > 1 and looks_like_names(row) and evidence >= 2


def _dialect(text: str, separator: str) -> Dialect:
    if separator == "\t":
        return Dialect(separator, quoted=_quotes_tabs(text))
    first = text.lstrip()[:_SAMPLE_CHARACTERS].partition("\n")[0]
    return Dialect(separator, padded=0 < first.count(separator) == first.count(separator + " "))


def _quotes_tabs(text: str) -> bool:
    """Whether a TSV file quotes its cells. If not, parsing a stray quote would join rows."""
    if not (text.startswith('"') or any(start + '"' in text for start in "\t\n\r")):
        return True  # until a row shows otherwise
    tab_counts = [line.count("\t") for line in split_lines(text) if "\t" in line]
    rows = 0
    try:
        for row in Dialect("\t").reader(text, strict=True):
            rows += len(row) > 1
    except csv.Error as error:
        if "end of data" not in str(error):  # the block may stop inside a cell
            return False
    lines = sum(1 for line in split_lines(text) if line.strip())
    every_line_is_a_row = len(tab_counts) == lines and len(set(tab_counts)) == 1
    return rows == lines or not every_line_is_a_row


def _is_prose(dialect: Dialect, text: str) -> bool:
    """Whether the separators are punctuation, even if each line happens to have as many."""
    if dialect.separator not in ",;" or text.startswith('"') or '\n"' in text:
        return False
    rows = dialect.sample(text)
    is_spaced = dialect.padded or all(cell.startswith(" ") for row in rows for cell in row[1:])
    if not is_spaced or any(_is_plain_header(dialect, row) for row in rows[:TITLE_ROWS]):
        return False
    for cells in zip(*(row for row in rows if len(row) > 1), strict=False):
        is_words = all(len(cell.split()) < 2 and not cell.endswith((".", "!")) for cell in cells)
        if is_words or len(set(cells)) * 2 <= len(cells):
            return False  # labels, codes or numbers
    lines = [" ".join(row) for row in rows]
    return 2 * sum(len(line.split()) > 3 or line.endswith((".", "!")) for line in lines) > len(rows)


def _consistency(dialect: Dialect, rows: list[list[str]]) -> float:
    """The fraction of rows of the usual width, and more where a familiar header appears."""
    if not rows:
        return 0
    if dialect.separator == ONE_COLUMN:
        if is_familiar(rows[0][0]) and rows[0][0].islower():
            return 1.5
        # `Reviews` may be a wider table's title, but not if every comma is punctuation.
        is_prose = not any("," in row[0].replace(", ", "") for row in rows)
        return 1.05 if is_familiar(rows[0][0]) and is_prose else 0.7
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    fraction = widths.most_common(1)[0][1] / len(rows)
    is_titled = len(rows[0]) == 1 and not is_familiar(rows[0][0])
    if is_titled and len(widths) == 1 and widths.total() == len(rows) - 1 > 1:
        # However few the rows, a title doesn't count against them.
        is_figure = NUMBER.fullmatch(dialect.separator.join(rows[1]))  # with a decimal comma
        if not is_figure and all(_is_unspaced(dialect, row) for row in rows):
            fraction = 1
    is_named = any(_is_plain_header(dialect, row) for row in rows[:TITLE_ROWS])
    is_unspaced = len(rows[0]) > 1 and _is_unspaced(dialect, rows[0])
    # Separators in nearly every row, or in the first with no spaces, are not punctuation.
    is_structure = widths.total() >= len(rows) - 1 > 0 and dialect.separator != ","
    return fraction + is_named + 0.5 * (is_structure or (is_unspaced and looks_like_names(rows[0])))
