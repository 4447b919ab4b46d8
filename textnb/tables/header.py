"""Where a table starts and what its columns are called, inferred from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from textnb.tables.names import REVIEW, TEXT, is_unspaced_sentence, words_of

# Names that can hardly be anything but the label, and names that often are.
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "outcome", "sentiment", "polarity"})
RATING_NAMES = frozenset({"rating", "stars", "score", "overall"})
LIKELY_LABEL_NAMES = (
    LABEL_NAMES
    | RATING_NAMES
    | {
        *("category", "topic", "tag", "type", "intent", "emotion", "spam", "is_spam", "survived"),
        *("feedback", "liked", "recommended"),
    }
)
TEXT_NAMES = frozenset({
    "text", "review", "reviews", "reviewtext", "review_text", "review text", "message", "body",
    "comment", "comments", "content", "sentence", "tweet", "document", "description", "sms",
})  # fmt: skip

Row = Sequence[str]

SAMPLE_ROWS = 200
TITLE_ROWS = 20  # how far down a header is looked for
_LABEL_CHARACTERS = 60
NUMBER = re.compile(r"\s*+[-+$€£]?[.,]?\d[\d.,]*+(e[-+]?\d++)?\s*+%?\s*+", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b")
_EXTRA_HEADER_ROWS = 3
_SURVEY_SUBHEADINGS = frozenset({"Response", "Open-Ended Response"})  # SurveyMonkey's
_TYPE_NAMES = frozenset({
    "string", "str", "text", "int", "integer", "float", "double", "real", "number", "numeric",
    "bool", "boolean", "date", "datetime", "continuous", "discrete", "nominal", "categorical",
})  # fmt: skip
_DIGITS = re.compile(r"\d+")
_MISSING = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "unknown", "missing"})
_NAME_WORDS = frozenset({"name", "id", "date", "title", "answer", "response", "question", "notes"})
_FEW_ROWS = 20  # among which the first row's label may well not come again
_SENTENCE_END = tuple(".!。！")


class TableStart(NamedTuple):
    titles: int  # rows above the table, blank ones included
    has_header: bool
    names: list[str]  # as written


def name_key(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(name.split()).casefold()


def is_familiar(name: str) -> bool:
    """Whether a cell is surely a column's name. `spam` is as often a value."""
    key = name_key(name)
    return key in TEXT_NAMES or (key in LIKELY_LABEL_NAMES and key != "spam")


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def looks_like_names(row: Row) -> bool:
    return not any(map(_is_sentence, row))


def find_header(rows: Sequence[Row], header: bool | None, is_bare: bool = False) -> TableStart:
    """Where the table starts, and what its columns are called.

    `is_bare` is for a text file of labels and texts, which by default has no header.
    """
    start = 0
    if header is not False:
        start = _after_titles(rows)
        body = [row for row in rows[start + 1 :] if not is_blank(row) and row != rows[start]]
        if header or _is_header(rows[start], body, is_bare) or extra_header_rows(rows[start], body):
            return TableStart(start, True, list(rows[start]))
        start = start if _are_titles(rows[:start], [rows[start], *body]) else 0
    filled = [row for row in rows[start:] if not is_blank(row)]
    width = Counter(map(len, filled)).most_common(1)[0][0]
    names = label_and_text([row for row in filled if len(row) == width])
    return TableStart(start, False, names or [""] * width)


def _are_titles(above: Sequence[Row], table: Sequence[Row]) -> bool:
    """Whether the rows above a table with no header are titles, and not records with blanks."""
    column = [row[0].strip() for row in table if row[0].strip()]
    most_words = max((len(cell.split()) for cell in column), default=0)
    are_figures = all(map(_is_figure, column))

    def is_title(row: Row) -> bool:
        cell = row[0].strip()
        if _filled(row[1:]) or cell in column or name_key(cell) in _MISSING:
            return False
        is_unlike = not _is_figure(cell) if are_figures else most_words < min(3, len(cell.split()))
        return is_unlike or cell.startswith("#") or is_blank(above[-1])

    return all(is_blank(row) or is_title(row) for row in above)


def extra_header_rows(header: Row, rows: Sequence[Row]) -> int:
    """How many of the rows below the header describe the columns too, as in a survey's export."""
    top = [rows[at] for at in range(min(len(rows), _EXTRA_HEADER_ROWS))]
    for count, row in enumerate(top, 1):
        if any(cell.startswith('{"ImportId"') for cell in row):  # the last of Qualtrics'
            return count
    return next(
        (at for at, row in enumerate(top) if not _describes_columns(row, header, rows[at + 1 :])), 0
    )


def _describes_columns(row: Row, header: Row, below: Sequence[Row]) -> bool:
    """Whether it has types, longer names, a question above answers, or words above figures."""
    if len(header) < 2 or is_blank(row) or list(row) == header or any(map(_is_figure, row)):
        return False
    if not row[0].strip() and _SURVEY_SUBHEADINGS.intersection(row):
        return True
    body = [cells for cells in below if len(cells) == len(row)]
    if len(body) > 1 and (_names_types(row, body) or _repeats_names(row, header, body)):
        return True
    # A second such row may follow.
    body = body[next((at for at, cells in enumerate(body[:2]) if any(map(_is_figure, cells))), 0) :]
    words = set()
    for cell, cells in zip(row, zip(*body, strict=True), strict=False):
        filled = list(filter(str.strip, cells))
        are_figures = len(filled) > 1 and all(map(_is_figure, filled))
        if cell.rstrip().endswith("?") and " " in cell and (are_figures or _are_choices(filled)):
            return True
        if are_figures and any(map(str.isalpha, cell)):
            words.add(name_key(cell))
    return len(words - _MISSING) > 1


def _names_types(row: Row, body: Sequence[Row]) -> bool:
    def are_types(cells: Row) -> bool:
        return _TYPE_NAMES.issuperset(map(name_key, cells))

    return are_types(row) and not any(map(are_types, body))


def _repeats_names(row: Row, header: Row, body: Sequence[Row]) -> bool:
    """Whether, unlike the rows below, most of its cells hold their column's name: `Your rating`."""

    def n_repeated_names(cells: Row) -> int:
        pairs = zip(map(words_of, header), map(words_of, cells), strict=False)
        return sum(bool(name) and set(name) <= set(words) for name, words in pairs)

    return n_repeated_names(row) * 2 > len(header) and not any(
        map(n_repeated_names, body[1:_FEW_ROWS])
    )


def _are_choices(cells: Sequence[str]) -> bool:
    """Whether they are a few short answers, each given many times."""
    answers = set(cells)
    is_short = all(len(cell.split()) <= 3 and "?" not in cell for cell in answers)
    return is_short and 1 < len(answers) <= min(7, len(cells) / 3)


def _is_figure(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DATE.match(cell))


def label_and_text(rows: Sequence[Row]) -> list[str] | None:
    """Names for a lone column of text, or for a label and a text in either order."""
    columns = list(zip(*rows, strict=True))
    lengths = [sum(map(len, cells)) for cells in columns]
    text = lengths.index(max(lengths))
    if len(columns) > 2 or all(map(NUMBER.fullmatch, columns[text])):
        return None
    if len(columns) == 1:
        return ["text"]
    labels = columns[1 - text]
    if max(map(len, labels)) > _LABEL_CHARACTERS or not any(map(str.strip, labels)):
        return None
    distinct = len(set(labels))
    if distinct > len(set(columns[text])):  # a measurement beside a word for its class
        return None
    other = "id" if distinct == len(labels) >= 20 else "label"
    return ["text", other] if text == 0 else [other, "text"]


def distinct_names(names: Row) -> list[str]:
    """Name blank and repeated columns by position: `column3`, `text_4`."""
    reserved = set(map(name_key, names))
    used: set[str] = set()
    distinct = []
    for position, written in enumerate(names, 1):
        name = written
        if not written.strip() or name_key(written) in used:
            name = f"{written.strip()}_{position}" if written.strip() else f"column{position}"
            while name_key(name) in reserved:
                name += "_"
        reserved.add(name_key(name))
        used.add(name_key(name))
        distinct.append(name)
    return distinct


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_sentence(cell: str) -> bool:
    words = len(cell.split())
    return len(cell) > 120 or (words > 2 and cell.rstrip().endswith(_SENTENCE_END))


def _after_titles(rows: Sequence[Row]) -> int:
    """The index of the table's first row. Titles and notes above it fill few of its columns."""
    counts = [_filled(row) for row in rows]
    filled = sorted(filter(None, counts))
    usual = filled[len(filled) // 2]
    for index, (row, count) in enumerate(zip(rows[:TITLE_ROWS], counts, strict=False)):
        if count and any(map(is_familiar, row)) and count >= min(usual, 2):
            # `Rating,all` above a wider table is a note.
            if count >= usual - 1 or index + 1 == len(rows) or counts[index + 1] >= usual:
                return index
        elif count * 2 > usual and not row[0].startswith("# "):
            is_set_apart = index + 2 < len(rows) and not counts[index + 1]
            if not (is_set_apart and count < usual) and not _is_above_header(rows, index):
                return index
        elif count and not row[0].strip() and count >= usual - 1:
            return index  # pandas leaves its index column unnamed
    return next(index for index, count in enumerate(counts) if count)


def _is_above_header(rows: Sequence[Row], index: int) -> bool:
    """Whether the next filled row is plainly the header, so that this one is a note."""
    following = next((row for row in rows[index + 1 :] if not is_blank(row)), ())
    return sum(map(is_familiar, following)) >= 2


def _starts_with_text(first: Row, body: Sequence[Row]) -> bool:
    """Whether the longest column starts with a phrase that is much like those below it."""
    columns = list(zip(*(row for row in body if len(row) == len(first)), strict=True))
    if not columns or len(columns[0]) < 2:
        return False
    sizes = [(len(" ".join(cells).split()), len("".join(cells))) for cells in columns]
    at = sizes.index(max(sizes))
    if is_unspaced_sentence(first[at]):
        return not any(first[at] in terms for terms in (REVIEW, TEXT)) and "？" not in first[at]
    words = first[at].split()
    if "?" in first[at] or any(is_familiar(w) or w.casefold() in _NAME_WORDS for w in words):
        return False
    usual = sorted(len(cell.split()) for cell in columns[at])[len(columns[at]) // 2]
    is_alike = len(words) > 1 and (usual > 1 or len(first) == 1) and usual < 3 * len(words)
    return is_alike or first[at].endswith(_SENTENCE_END)


def _is_header(first: Row, body: Sequence[Row], is_bare: bool) -> bool:
    # `feedback` or `comment` is a label, not a name, if it comes again below.
    names = [
        cell for at, cell in enumerate(first) if not any(cell in row[at : at + 1] for row in body)
    ]
    if any(map(is_familiar, names if len(first) > 1 else first)) and looks_like_names(first):
        return True
    fits_as_data = False
    for position, cell in enumerate(first):
        cells = [row[position].strip() for row in body if position < len(row)]
        cells = list(filter(None, cells))
        if not cell.strip() or not cells:
            continue
        is_number = bool(NUMBER.fullmatch(cell))
        numbers = sum(1 for below in cells if NUMBER.fullmatch(below))
        if numbers > 0.9 * len(cells) and not is_number and cell.strip() not in ("NA", "?"):
            return True
        fits_as_data |= cell.strip() in cells or (is_number and numbers > 0)
        if _DIGITS.search(cell) and not is_number:  # a date or a code, like all those below it
            fits_as_data |= len({_DIGITS.sub("0", code) for code in [cell.strip(), *cells]}) == 1
    if len(first) > 1 and list(first) == list(map(str, range(len(first)))):
        return True  # pandas numbers columns that have no names
    if fits_as_data:
        return False
    is_small = len(first) == 1 or (_filled(first) == 2 and len(body) < _FEW_ROWS)
    if is_small and _starts_with_text(first, body):
        return False
    # Beside a label that is never seen again, a phrase is a survey's question or a long name.
    labels_repeat = len(first) > 1 and len({row[0] for row in body}) * 3 < len(body)
    if is_bare and len(first) == 2:
        return labels_repeat or len({row[-1] for row in body}) * 3 < len(body)
    is_phrase = len(first) <= 2 and any(len(cell.split()) > 3 and "?" not in cell for cell in first)
    return labels_repeat or (looks_like_names(first) and not is_phrase)
