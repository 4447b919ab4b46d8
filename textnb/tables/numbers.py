"""Cells to numbers, as people and spreadsheets write them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from unicodedata import normalize

import numpy as np

from textnb.arrays import Floats
from textnb.batch import Batch
from textnb.cells import NumberCells
from textnb.errors import TextnbError
from textnb.tables.fast_csv import RawCells

# Missing in any column but text, in any case. "None" is missing only among numbers.
MISSING = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n"})
_NO_NUMBER = MISSING | {"none", "n.a.", "nil", "missing", "unknown", "-", "--", "–", "—", "."}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_CURRENCY = r"(?:(?:US|R|C|A)?[$€£¥₹₩₽₺฿元円]|USD|EUR|GBP|CHF|kr\.?|zł)"
_FORMATTED_NUMBER = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[-+−–])?\s*(?P<before>{_CURRENCY})?\s*(?P<late_sign>[-−])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?"
    rf"\s*(?:(?P<percent>%)|(?P<after>{_CURRENCY}))?(?(open)\)|(?P<last_sign>-)?)"
)
# Thousands go in threes, or in India in twos before the last three.
_DIGITS = {
    ".": re.compile(r"(?:\d*|(?!0)\d{1,3}(?:(?:[,'’\s]\d{3})+|(?:,\d\d)+,\d{3}))(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|(?!0)\d{1,3}(?:[.'’\s]\d{3})+)(?:,\d+)?"),
}
_PLAIN = re.compile(r"-?\d{1,40}(?:\.\d{1,40})?(?:e-?\d{1,3})?")
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")  # spares the slower tests
_RATING = re.compile(
    r"(?:rated |[★⭐] ?)?(\d{1,3}(?:[.,]\d+)?) ?"
    r"(?:(?:/|out of|of|von|sur|de|su|из) ?(?:5|10)(?:[.,]0)? ?)?"
    r"(?:stars?|sterne?n?|étoiles?|estrel{1,2}as?|stell[ae]|звезд\w*|yıldız|bintang|sao|[星分점★⭐])?"
)
_STARS = re.compile(r"([★⭐]{1,10})☆*")
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE_CELLS, _FEW_CELLS = 200, 8


def is_missing_number(cell: str) -> bool:
    return cell.strip().lower() in _NO_NUMBER or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or _possible_marks(cell))


def rating_value(cell: str) -> float | None:
    """The 4 of `4`, `4,0`, `4/5`, `4 stars`, `4.0 out of 5 stars` or `★★★★☆`; else None."""
    if len(cell) > 40:
        return None
    cell = normalize("NFKC", cell).replace("\ufe0f", "").strip().lower()
    if stars := _STARS.fullmatch(cell):
        return float(len(stars[1]))
    return float(rating[1].replace(",", ".")) if (rating := _RATING.fullmatch(cell)) else None


def are_plain(cells: Iterable[str]) -> bool:
    """Whether all are numbers as programs write them, which spares slower tests."""
    return all(map(_PLAIN.fullmatch, cells))


def parse_numbers(batch: Batch, name: str) -> Floats:
    """A column as floats, NaN where missing."""
    if (numbers := _quick_numbers(batch, name)) is not None:
        return numbers
    cells = batch.columns[name]
    # Real columns repeat their values, so the careful way runs once per distinct cell.
    values = dict.fromkeys(cells, np.nan)
    written = [cell for cell in values if not is_missing_number(cell)]
    mark = _decimal_mark(batch, name, written)
    if mark == "." and (numbers := _decimal_point_numbers(cells)) is not None:
        return numbers
    for cell in written:
        values[cell] = _value(cell, mark)
        if not np.isfinite(values[cell]):
            problem = f"is not a number{' like the others' if is_number(cell) else ''}"
            fix = f"correct or blank it, or train with --type '{name}=category'"
            raise _error(batch, name, cell, f"{problem}; {fix}")
    return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))


def _quick_numbers(batch: Batch, name: str) -> Floats | None:
    """A column of numbers as programs write them; None if it needs parsing cell by cell."""
    cells, marks = batch.columns[name], batch.table.decimal_marks
    if isinstance(cells, NumberCells) and not np.isinf(numbers := cells.floats()).any():
        return numbers
    if marks.get(name) == "," and "." not in "".join(cells):
        return _plain_numbers([cell.replace(",", ".") for cell in cells])
    if marks.get(name) == ".":
        return _decimal_point_numbers(cells)
    # `1.234` might be over a thousand, unless some point has other than three digits after it.
    are_ambiguous = (
        len(_possible_marks(cell)) == 2 for cell in _maybe_decimals(cells) if "." in cell
    )
    if (is_first_ambiguous := next(are_ambiguous, None)) and all(are_ambiguous):
        return None
    parsed = _decimal_point_numbers(cells)
    if parsed is not None and is_first_ambiguous is not None:
        marks[name] = "."
    return parsed


def _decimal_point_numbers(cells: Sequence[str]) -> Floats | None:
    if not isinstance(cells, RawCells):
        return _plain_numbers(cells)
    numbers = cells.floats()
    if len(unread := np.flatnonzero(np.isnan(numbers))):
        if (others := _plain_numbers(cells.take(unread))) is None:
            return None
        numbers[unread] = others
    return numbers


def _plain_numbers(cells: Sequence[str]) -> Floats | None:
    for written in cells, map({"": "nan", "NA": "nan"}.get, cells, cells):
        with suppress(ValueError):
            numbers = np.fromiter(map(float, written), np.float64, len(cells))
            return None if np.isinf(numbers).any() or "_" in "".join(cells) else numbers
    return None


def _maybe_decimals(cells: Sequence[str]) -> Iterator[str]:
    """The cells that may hold a point, of which the first few are usually all that is read."""
    if isinstance(cells, RawCells):
        places = np.flatnonzero(~cells.is_whole())
        yield from cells.take(places[:_FEW_CELLS])
        cells = cells.take(places[_FEW_CELLS:])
    yield from cells


def _parts(cell: str) -> re.Match[str] | None:
    # NFKC undoes full-width digits and no-break spaces.
    return _FORMATTED_NUMBER.fullmatch(normalize("NFKC", cell).strip()) if len(cell) < 100 else None


def _possible_marks(cell: str) -> list[str]:
    if _AMBIGUOUS_NUMBER.fullmatch(cell):
        return list(_DIGITS)
    parts = _parts(cell)
    return [mark for mark, digits in _DIGITS.items() if parts and digits.fullmatch(parts["digits"])]


def _proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, among those that can be read only one way."""
    proofs = [marks[0] for marks in map(_possible_marks, cells) if len(marks) == 1]
    return max(".,", key=proofs.count) if proofs else None


def _decimal_mark(batch: Batch, name: str, written: Collection[str]) -> str:
    table = batch.table
    with_marks = [cell for cell in written if ("." in cell or "," in cell) and is_number(cell)]
    if not with_marks:
        return "."
    seen = "," if "," in with_marks[0] else "."
    mark = _proven_mark(with_marks) or table.decimal_marks.get(name)
    if mark is None:
        guess = (
            _neighbours_mark(batch)
            or _mark_by_convention(seen, with_marks, written, table.separator)
            # Spreadsheets separate by semicolons where the comma is the decimal mark.
            or (seen if seen == "," and table.separator == ";" else None)
        )
        mark = batch.decide(
            lambda rows: _proven_mark(set(rows.columns.get(name, ()))) or guess,
            f"name the file as an INPUT, or train with --type '{name}=category'",
        )
    if mark is None:
        cell = with_marks[0]
        readings = f"{_value(cell, seen):g} or {_value(cell, _OTHER_MARK[seen]):g}"
        fix = "save the column with no thousands separators and with a decimal point"
        raise _error(batch, name, cell, f"could be {readings}; {fix}")
    table.decimal_marks[name] = mark
    return mark


def _neighbours_mark(batch: Batch) -> str:
    """The decimal mark that the first cells of all columns prove, if any; cached by batch."""
    marks = batch.table.usual_marks
    if (first := batch.sources[0]) not in marks:
        neighbours = (cell for cells in batch.columns.values() for cell in cells[:_SAMPLE_CELLS])
        marks[first] = _proven_mark(neighbours) or ""
    return marks[first]


def _mark_by_convention(
    seen: str, with_marks: Collection[str], written: Collection[str], separator: str
) -> str | None:
    """The decimal mark of cells such as `19,000`, by how spreadsheets format numbers."""
    if seen == "." and separator != ";":
        return "."
    whole = [cell.strip() for cell in written if cell.strip().isdigit()]
    if any(len(cell) > 3 for cell in whole):
        return seen  # thousands are not grouped here
    # A format with three fixed decimals would give the whole numbers theirs too.
    zeros = [cell.rstrip().endswith("0") for cell in with_marks]
    is_round = all(cell.rstrip().endswith("00") for cell in with_marks)
    is_money = any(re.search(_CURRENCY, cell) for cell in with_marks)
    return _OTHER_MARK[seen] if is_round or is_money or (whole and any(zeros)) else None


def _value(cell: str, mark: str) -> float:
    parts = _parts(cell)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return np.nan
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    value = float(digits + (parts["exponent"] or ""))
    is_negative = any(
        parts[sign] not in (None, "+") for sign in ("open", "sign", "late_sign", "last_sign")
    )
    return (-value if is_negative else value) / (100 if parts["percent"] else 1)


def _error(batch: Batch, name: str, cell: str, problem: str) -> TextnbError:
    source = batch.sources[batch.columns[name].index(cell)]
    row = source.removeprefix(f"{batch.origin}:")
    place = f"{batch.origin}, data row {row}" if row != source else batch.origin
    return TextnbError(f"{place}: {cell[:40]!r} in the column {name!r} {problem}")
