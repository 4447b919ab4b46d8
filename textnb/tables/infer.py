"""What a column holds, inferred from its name and a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, islice, pairwise
from operator import eq
from typing import Literal

import numpy as np

from textnb.arrays import Floats
from textnb.batch import Batch
from textnb.cells import LazyCells
from textnb.errors import TextnbError
from textnb.tables.header import TEXT_NAMES, name_key
from textnb.tables.names import REVIEW, TEXT, is_unspaced_sentence
from textnb.tables.numbers import MISSING, are_plain, is_missing_number, is_number

ColumnKind = Literal["text", "number", "category"]

SAMPLE_CELLS = 1000
OPENING_ROWS = 20  # a sample of a whole table starts with these, which show a column of row numbers
# Sentences are categories if they are this few, and fewer than this fraction of the rows.
_FEW_VALUES, _REPEATING_FRACTION = 50, 0.3
_ORDER_CELLS = 50  # enough to tell that a column is sorted
_ID_NAME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|guid)|id[\s_.-].*|index|idx|row[\s_]?(number|num|names?)?|no\.?|#"
    r"|unnamed: \d+|(user|customer|passenger)id|(serial|sl|sr|s)\.?[\s_]?no\.?)|.*[a-z](Id|ID)"
)
_DATE = re.compile(
    r"(?:[A-Za-z]{3,9},? )?(?:\d{1,4}([-/.])(?:\d\d?|[A-Za-z]{3})\1\d{1,4}"
    r"|\d\d?\.? (?:de )?[^\W\d]{3,10}\.?,? (?:de )?\d{4}|[A-Za-z]{3,9}\.? \d\d?, \d{4}"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일])(?:(?:T|,? (?:at )?)\d\d?:\d\d.{0,30})?"
)
_ZERO_PADDED = re.compile(r"0\d+")


def filled(cells: Sequence[str]) -> list[str]:
    """An even sample of the cells that are not missing, trimmed."""
    sample = map(str.strip, cells[:: len(cells) // SAMPLE_CELLS + 1])
    return [cell for cell in sample if len(cell) > 4 or cell.lower() not in MISSING]


def _finite_numbers(cells: Sequence[str]) -> Floats | None:
    """The column as numbers if all plainly are, which spares reading the strings."""
    if isinstance(cells, LazyCells) and np.isfinite(numbers := cells.floats()).all():
        return numbers
    return None


def _are_measurements(cells: Sequence[str]) -> bool:
    """Whether all are plainly numbers, and some are fractions."""
    numbers = _finite_numbers(cells)
    return numbers is not None and bool((numbers != numbers.round()).any())


def value_kind(cells: Sequence[str]) -> ColumnKind:
    """Number or category. A few words among numbers are typing errors, reported when read."""
    if _are_measurements(cells):
        return "number"
    counts = Counter(filled(cells))
    numbers = list(counts)
    if not are_plain(numbers):
        counts = Counter({cell: n for cell, n in counts.items() if not is_missing_number(cell)})
        numbers = [cell for cell in counts if is_number(cell)]
    fraction = sum(map(counts.__getitem__, numbers)) / max(1, counts.total())
    is_numeric = fraction == 1 or (fraction >= 0.9 and len(numbers) > 5)  # not `1, 2, 3, 4+`
    is_flag = 1 < len(counts) <= 4 and {cell.removesuffix(".0") for cell in counts} == {"0", "1"}
    is_code = len(set(map(len, numbers))) == 1 and any(map(_ZERO_PADDED.fullmatch, numbers))
    return "number" if is_numeric and not is_flag and not is_code else "category"


def may_change_kind(name: str, cells: Sequence[str]) -> bool:
    """Whether these could be the misleading first cells of a sorted column."""
    if _are_measurements(cells):
        return False
    values = filled(cells[:: len(cells) // _ORDER_CELLS + 1])
    numbers = _finite_numbers(cells)
    if numbers is None and values and are_plain(set(values)):
        numbers = np.array(values, np.float64)
    is_sorted = sorted(values) in (values, values[::-1])
    if numbers is not None:
        if numbers.min() >= 0 and numbers.max() <= 1:
            return True
        steps = np.diff(numbers)
        is_sorted |= bool((steps >= 0).all() or (steps <= 0).all())
    return is_sorted and not is_id(name, cells)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def prose_columns(batch: Batch, names: Sequence[str]) -> list[str]:
    """The columns of sentences, as opposed to names and wordy categories, longest first."""
    rows = _distinct_rows(batch, enough=_FEW_VALUES / _REPEATING_FRACTION) if names else 0
    prose = [name for name in names if _is_prose(name, batch.columns[name], rows)]
    return sorted(prose, key=lambda name: -sum(map(len, batch.columns[name])))


def _is_prose(name: str, cells: Sequence[str], distinct_rows: int) -> bool:
    if _finite_numbers(cells) is not None:
        return False
    texts = filled(cells)
    distinct = set(texts)
    if are_plain(distinct):
        return False
    is_named = name_key(name) in TEXT_NAMES or name in REVIEW or name in TEXT
    if len(distinct) <= _FEW_VALUES and len(distinct) < _REPEATING_FRACTION * distinct_rows:
        return is_named and any(len(text) > 60 for text in distinct)
    # Occasional notes beside full columns of data are not what the table is about.
    if len(texts) < 0.2 * min(len(cells), SAMPLE_CELLS / 2) and not is_named:
        return False
    return sum(map(is_sentence, distinct)) >= (0.1 if is_named else 0.4) * len(distinct)


def _distinct_rows(batch: Batch, enough: float) -> int:
    """The number of distinct rows, exact up to `enough`, which a few columns usually reach."""
    rows: list[int] = [0] * len(batch)
    numbers: dict[tuple[int, str], int] = {}
    for cells in batch.columns.values():
        numbers = {}
        rows = [numbers.setdefault(pair, len(numbers)) for pair in zip(rows, cells, strict=True)]
        if len(numbers) > enough:
            break
    return len(numbers)


def is_sentence(text: str) -> bool:
    words = [word for word in text[:200].split() if any(map(str.isalpha, word))]
    capitalised = sum(word.istitle() for word in words)
    is_wordy = len(words) > 8 or (len(words) > 2 and capitalised * 2 <= len(words))
    return is_wordy or is_unspaced_sentence(text)


def is_varied(cells: Sequence[str]) -> bool:
    """Whether values repeat too seldom to be categories."""
    values = filled(cells)
    distinct = len(set(values))
    return distinct > max(20, len(values) / 2) or distinct == len(values) >= 8


def is_id(name: str, cells: Sequence[str]) -> bool:
    if _ID_NAME.fullmatch(name.strip()):
        values = filled(cells)
        if len(set(values)) > min(50, len(values) / 2):
            return True
    return are_row_numbers(cells)


def are_row_numbers(cells: Sequence[str]) -> bool:
    return len(cells) >= 8 and any(_counts_rows(cells, first) for first in (0, 1))


def _counts_rows(cells: Sequence[str], first: int) -> bool:
    """Whether the cells count up from `first`, and go on rising."""
    if not all(map(eq, map(str.strip, cells[:OPENING_ROWS]), map(str, count(first)))):
        return False
    start = [cell.strip() for cell in islice(cells, SAMPLE_CELLS)]
    return all(b.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(start))


def why_unusable(name: str, cells: Sequence[str]) -> str | None:
    """Why a column that is not prose would tell nothing about new rows, if so."""
    if _are_measurements(cells) and not _ID_NAME.fullmatch(name.strip()):
        return None
    values = filled(cells)
    if not values:
        return "empty"
    if is_id(name, cells):
        return "an ID"
    if all(map(is_date, values)):
        return "dates"
    is_names = name_key(name) == "name" and len(set(values)) == len(values)
    if value_kind(cells) == "category" and (is_names or is_varied(cells)):
        return "names or codes that seldom repeat"
    return None


def listed(names: Iterable[str]) -> str:
    shown = [
        repr(name) if "," in name or not name.isprintable() else name.strip() for name in names
    ]
    return ", ".join(shown[:30]) + (f" and {len(shown) - 30:,} more" if len(shown) > 30 else "")


def with_samples(batch: Batch, names: Sequence[str]) -> str:
    """Columns to choose from, each with its first values."""

    def shown(name: str) -> str:
        values = list(dict.fromkeys(filled(batch.columns[name])))[:2]
        samples = [repr(value if len(value) <= 40 else f"{value[:37]}...") for value in values]
        return f"{listed([name])} ({', '.join(samples) or 'blank'})"

    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(shown, names[:12])) + more


def find_column(batch: Batch, name: str) -> str | None:
    """The batch's own spelling of a column's name."""
    if name in batch.columns:
        return name
    key = name_key(name)
    return next((column for column in batch.columns if name_key(column) == key), None)


def require_column(batch: Batch, name: str, option: str) -> str:
    if (column := find_column(batch, name)) is None:
        raise TextnbError(
            f"{batch.origin}: no column {name!r}; pass {option} with one of {listed(batch.columns)}"
        )
    return column
