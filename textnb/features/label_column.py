"""Finding columns by name, and the label column with no name given."""

from collections.abc import Collection, Iterable

from textnb.errors import TextnbError
from textnb.features.column_kinds import filled, is_id, prose_columns, value_kind
from textnb.sources.batches import TableBatch
from textnb.sources.names import LABEL_NAMES, LIKELY_LABEL_NAMES, RATING_NAMES, TEXT_NAMES, name_key
from textnb.sources.records import BATCH_CHARACTERS, BATCH_RECORDS, Batch

_NUMERIC_LABELS = 11  # a scale from 0 to 10; numbers with more values are measurements


def listed(names: Iterable[str]) -> str:
    shown = [
        repr(name) if "," in name or not name.isprintable() else name.strip() for name in names
    ]
    return ", ".join(shown[:30]) + (f" and {len(shown) - 30:,} more" if len(shown) > 30 else "")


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


def has_given_labels(batch: Batch) -> bool:
    """Whether the labels came from LABEL=PATH, which no column overrides."""
    return bool(batch.labels) and not (isinstance(batch, TableBatch) and batch.labels_from_folder)


def choose_label(batch: Batch, features: Collection[str]) -> str | None:
    """The column, apart from `features`, that a person would take for the label.

    None only if the batch has labels from its path.
    """
    taken = set(map(name_key, features))
    names = [name for name in batch.columns if name_key(name) not in taken]
    if (named := find_column(batch, "label")) in names:
        return named
    if batch.labels:  # folders' names yield only to a column that says it is the label
        return next((name for name in names if name_key(name) in LABEL_NAMES), None)
    prose = prose_columns(batch, names)
    candidates = [name for name in names if name not in prose and _could_be_label(batch, name)]
    likely = [name for name in candidates if name_key(name) in LIKELY_LABEL_NAMES]
    if len(likely) == 1 and name_key(likely[0]) in LABEL_NAMES:
        return likely[0]
    # Reviews come with a date, a product and a user, but a person would look for the rating.
    if prose and len(likely) == 1 and name_key(likely[0]) in RATING_NAMES and len(candidates) > 3:
        return likely[0]
    # A large file sorted by label starts with only one; in a small file that is a constant.
    if not _is_full(batch):
        varying = [name for name in candidates if len(set(filled(batch.columns[name]))) > 1]
        candidates = varying or candidates
    if len(candidates) > 1:
        raise TextnbError(
            f"{batch.origin}: the label could be any of {listed(candidates)}; "
            "choose one with --label COLUMN"
        )
    if not candidates:
        raise TextnbError(
            f"{batch.origin}: no label column among {listed(batch.columns)}; "
            "choose one with --label COLUMN, or label the whole file as LABEL=PATH"
        )
    return candidates[0]


def _could_be_label(batch: Batch, name: str) -> bool:
    cells = batch.columns[name]
    values = filled(cells)
    distinct = len(set(values))
    if name_key(name) in LIKELY_LABEL_NAMES and values:
        return name_key(name) in LABEL_NAMES or distinct <= max(_NUMERIC_LABELS, len(values) / 2)
    mostly_blank = sum(map(bool, cells)) < len(cells) / 4
    if not values or mostly_blank or name_key(name) in TEXT_NAMES or is_id(name, cells):
        return False
    if value_kind(cells) == "number" and len(batch.columns) > 2 and distinct > _NUMERIC_LABELS:
        return False
    return distinct <= max(2, len(values) / 2)


def _is_full(batch: Batch) -> bool:
    characters = sum(sum(map(len, cells)) for cells in batch.columns.values())
    return len(batch) >= BATCH_RECORDS or characters > BATCH_CHARACTERS / 8
