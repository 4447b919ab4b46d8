"""Tags as people store them: several in a cell, or a column of 0 and 1 for each.

A batch has one string for each record's label, so a record's tags travel as one: see `as_label`.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from unicodedata import normalize

from textnb.batch import Batch
from textnb.cells import ListCell, as_cell
from textnb.errors import TextnbError
from textnb.tables.columns import ColumnOptions
from textnb.tables.header import LABEL_NAMES, TEXT_NAMES, name_key
from textnb.tables.infer import filled, find_column, listed, require_column
from textnb.tables.label_column import choose_label, has_given_labels

_MARK = "\0"
_SEPARATOR = re.compile(r"[,;|\n]")
_PREFIXED = re.compile(r"(?<![^\s,;|])__label__([^\s,;|]+)")
_ANGLED = re.compile(r"(?:<[^<>]+>\s*)+")  # as Stack Exchange exports them
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,][^,]*)""")
_NUMBERS = re.compile(r"[\d\s]+")
NUMERIC_LABEL = re.compile(r"[-+]?\d+([.,]\d+)?")
_BRACKETS = ("[]", "()", "{}")
_NOTHING = frozenset({"set()", "nan", "NaN", "null", "NULL", "None", "NA", "N/A", "<NA>"})
_YES = frozenset({"1", "1.0", "1,0", "true", "yes", "y", "x"})
_NO = frozenset({"", "0", "0.0", "0,0", "false", "no", "n"})
_NAMES = frozenset({
    "tag", "tags", "label", "labels", "categories", "topics", "genres", "intents", "emotions",
    "classes", "aspects", "themes",
})  # fmt: skip
_JUDGED_ROWS = 2000


def as_label(tags: Iterable[str]) -> str:
    """One string for a set of tags. It is never blank, which would mean an unlabelled record."""
    return _MARK + _MARK.join(sorted(set(tags) - {""}))


def tags_in(label: str) -> list[str]:
    """The reverse of `as_label`."""
    return label[1:].split(_MARK) if label[1:] else []


def shown_label(label: str) -> str:
    """For a person: tags joined by |, and a single label as it is."""
    return "|".join(tags_in(label)) or "(no tag)" if label.startswith(_MARK) else label


def split_tags(cell: str) -> list[str]:
    """The tags in a cell. Those in a list's quotes are whole, even if they hold a comma."""
    items = cell.items if isinstance(cell, ListCell) else _items(cell.strip())
    return [normalize("NFC", tag) for item in items if (tag := item.replace(_MARK, "").strip())]


def _items(cell: str) -> Sequence[str]:
    if cell in _NOTHING:
        return []
    if prefixed := _PREFIXED.findall(cell):
        return prefixed
    if _ANGLED.fullmatch(cell):
        return cell.replace("<", "").split(">")
    inner = cell[1:-1]
    if cell[:1] + cell[-1:] not in _BRACKETS or (cell[-1] in inner and inner[0] not in "'\""):
        return _SEPARATOR.split(cell)
    with suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(cell), list):
            return list(map(as_cell, values))
    if _NUMBERS.fullmatch(inner):  # as NumPy prints them
        return inner.split()
    found = _QUOTED.findall(inner)  # as Python, NumPy and PostgreSQL print lists
    quoted = [re.sub(r"\\(.)", r"\1", single + double) for single, double, _ in found]
    return quoted + [tag for *_, bare in found for tag in _SEPARATOR.split(bare)]


def tag_lists(labels: Collection[str]) -> list[str]:
    """The labels that look like lists: their parts recur, unlike those of "Très bien, merci"."""
    parts = {
        label: set(split_tags(label)) for label in labels if not NUMERIC_LABEL.fullmatch(label)
    }
    uses = Counter(part for tags in parts.values() for part in tags)
    alone = {part for tags in parts.values() if len(tags) == 1 for part in tags}
    return sorted(
        label
        for label, tags in parts.items()
        if len(tags) > 1 and (tags & alone or all(uses[tag] > 1 for tag in tags))
    )


def named_columns(batch: Batch, names: str) -> list[str]:
    """The columns that `--label` names: one, or several joined by commas or by |."""
    if find_column(batch, names) or not re.search("[,|]", names):
        return [require_column(batch, names, "--label")]
    parts = names.split("|" if "|" in names else ",")
    return [require_column(batch, name, "--label") for name in parts if name.strip()]


def choose_tag_columns(batch: Batch, features: Collection[str]) -> list[str]:
    """The columns, apart from `features`, that a person would take for the tags.

    There are none only if the batch has labels from its path.
    """
    taken = set(map(name_key, features))
    names = [name for name in batch.columns if name_key(name) not in taken]
    named = [name for name in names if name_key(name) in _NAMES]
    if len(named) > 1:
        named = _list_columns(batch, named) or named
    if len(named) == 1 and not _is_flags(batch.columns[named[0]]):
        return named
    if not batch.labels:
        numbered = [n for n in names if re.sub(r"[\W_]*\d+$", "", name_key(n)) in {"tag", "label"}]
        lists, flags = _list_columns(batch, names), _flag_columns(batch, names)
        if lists and (flags or len(lists) > 1):
            raise TextnbError(
                f"{batch.origin}: the tags could be in any of {listed([*lists, *flags])}; choose "
                "with --label COLUMN, or --label A,B,C for a column a tag"
            )
        if found := lists or flags or numbered:
            return found
    return list(filter(None, [choose_label(batch, features)]))


def with_tag_columns(batch: Batch, options: ColumnOptions) -> ColumnOptions:
    """The options for a new model's layout, with the columns of tags settled."""
    if batch.kind != "table" or (has_given_labels(batch) and not options.label):
        return options
    if options.label:
        return replace(options, tags=tuple(named_columns(batch, options.label)))
    wanted = [name for names in options.columns for name in (names, *names.split(","))]
    typed = [rule.rpartition("=")[0] for rule in options.types]
    return replace(options, tags=tuple(choose_tag_columns(batch, [*options.text, *wanted, *typed])))


def tag_cells(batch: Batch, columns: Sequence[str], are_flags: bool) -> Sequence[str]:
    """Each record's tags as one cell. JSON records may omit a column."""
    table = [batch.columns.get(name) or [""] * len(batch) for name in columns]
    if not are_flags:
        if len(table) == 1:
            return table[0]
        rows = zip(*table, strict=True)
        return [ListCell.of(tag for cell in row for tag in split_tags(cell)) for row in rows]
    flags = [_flags(batch, name, cells) for name, cells in zip(columns, table, strict=True)]
    return [ListCell.of(compress(columns, row)) for row in zip(*flags, strict=True)]


def hold_flags(batch: Batch, columns: Sequence[str]) -> bool:
    """Whether the columns are a yes or no for one tag each, and not cells that name tags."""
    cells = [cell for name in columns for cell in filled(batch.columns.get(name, ()))]
    if len(columns) == 1:
        return name_key(columns[0]) not in _NAMES | LABEL_NAMES and bool(cells) and _is_flags(cells)
    return 2 * sum(cell.strip().lower() in _YES | _NO for cell in cells) >= len(cells)


def tags_hint(batch: Batch) -> str:
    """For a table with no plain label column: where it seems to have tags, if anywhere."""
    names = list(batch.columns) if batch.kind == "table" else []
    if lists := _list_columns(batch, names):
        return f"{listed(lists[:1])} looks like lists of tags, which --multi-label learns"
    if flags := _flag_columns(batch, names):
        return f"if {listed(flags)} are a yes or no for each of some tags, add --multi-label"
    return ""


def _flags(batch: Batch, name: str, cells: Sequence[str]) -> list[bool]:
    words = {cell: cell.strip().lower() for cell in set(cells)}
    if odd := {cell for cell, word in words.items() if word not in _YES and word not in _NO}:
        row = next(row for row, cell in enumerate(cells) if cell in odd)
        raise TextnbError(
            f"{batch.sources[row]}: the tag column {name!r} has {cells[row][:40]!r}; write 1 or 0, "
            "or name the tag columns with --label A,B,C"
        )
    return [words[cell] in _YES for cell in cells]


def _is_flags(cells: Sequence[str]) -> bool:
    words = {cell.strip().lower() for cell in set(cells)}
    return words <= _YES | _NO and words != {""}


def _flag_columns(batch: Batch, names: Sequence[str]) -> list[str]:
    """Two or more columns of yes or no, with any blank ones, whose tags may come later."""
    found = [name for name in names if _is_flags(batch.columns[name])]
    marks = {cell.strip().lower() for name in found for cell in set(batch.columns[name])}
    if marks <= _YES | {""}:
        found = [name for name in names if name in found or not filled(batch.columns[name])]
    return found if len(found) > 1 else []


def _list_columns(batch: Batch, names: Sequence[str]) -> list[str]:
    """The columns whose cells are made of short parts that often recur."""
    found = []
    for name in names:
        cells = filled(batch.columns[name][:_JUDGED_ROWS])
        if name_key(name) in TEXT_NAMES or not cells or sum(map(len, cells)) > 200 * len(cells):
            continue
        tags = [tag for cell in cells for tag in split_tags(cell)]
        is_short = sum(len(tag.split()) for tag in tags) <= 3 * len(tags)
        is_worded = 2 * sum(any(map(str.isalpha, tag)) for tag in tags) > len(tags)
        is_reused = len(set(tags)) <= len(tags) / 2 and is_short and is_worded
        if (is_reused or name_key(name) in _NAMES) and tag_lists(set(cells)):
            found.append(name)
    return found
