"""Which of a table's columns a model uses, and as what."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import get_args
from unicodedata import normalize

import numpy as np

from textnb.batch import ROW_ORIGIN, Batch
from textnb.cells import NumberCells
from textnb.errors import Notify, OptionError, TextnbError, ignore
from textnb.tables.header import LABEL_NAMES, TEXT_NAMES, name_key
from textnb.tables.infer import (
    ColumnKind,
    filled,
    find_column,
    is_id,
    is_varied,
    listed,
    may_change_kind,
    prose_columns,
    require_column,
    value_kind,
    why_unusable,
    with_samples,
)
from textnb.tables.label_column import IsMapped, choose_label, has_given_labels
from textnb.tables.names import ADDRESS, DATE
from textnb.tables.numbers import MISSING, parse_numbers
from textnb.tables.roles import has_words, may_show_text_later, text_columns

_KINDS: dict[str, ColumnKind] = {kind: kind for kind in get_args(ColumnKind)}
_KINDS |= {"numeric": "number", "categorical": "category"}
_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0")
_LEFT_BLANK = ("No Positive", "No Negative")  # Booking's words for an empty half of a review
_BESIDE_TEXT = "beside the text"
_FEW_ROWS = 200  # too few to represent any files that follow

Found = dict[str, tuple[str, ...]]  # for each of a model's columns, those of a batch to read as it


@dataclass(frozen=True, slots=True)
class ColumnOptions:
    label: str | None = None
    text: Sequence[str] = ()
    columns: Sequence[str] = ()  # names; an item may be a list of them, `A,B`
    types: Sequence[str] = ()  # each `COLUMN=KIND`
    is_mapped: IsMapped | None = field(default=None, compare=False)  # if --map has rules
    tags: Sequence[str] = ()  # with --multi-label, the columns that hold them, in place of `label`


@dataclass(frozen=True, slots=True)
class Layout:
    """A model's columns."""

    label: str | None  # None where the labels came from paths
    columns: dict[str, ColumnKind]

    def extract(self, batch: Batch, text: Sequence[str] = ()) -> dict[str, Sequence[str]]:
        """The model's columns: text as is, categories trimmed, and missing cells "" or NaN."""
        found = self.locate(batch, text)
        self.announce(batch, found, text)
        return {name: _converted(batch, found[name], self.columns[name]) for name in found}

    def announce(self, batch: Batch, found: Found, text: Sequence[str]) -> None:
        """Say which columns are read, unless the batch's source has said so already."""
        # Nothing is chosen in a table of just `label` and `text`, or in a row that the user typed.
        is_plain = batch.origin == ROW_ORIGIN or batch.columns.keys() <= {"label", "text"}
        if batch.kind == "table" and not is_plain:
            batch.table.notices.once(
                _own_names(found), partial(self._columns_notice, batch, found, text)
            )

    def locate(self, batch: Batch, text: Sequence[str] = ()) -> Found:
        """The batch's columns for each of the model's: one, none if omitted, or texts to join.

        `text` is the user's --text: the columns of a table to read as the model's texts.
        """
        found: Found = {
            name: () if (own := find_column(batch, name)) is None else (own,)
            for name in self.columns
        }
        texts = [name for name, kind in self.columns.items() if kind == "text"]
        if batch.kind != "table":
            if texts:
                return dict.fromkeys(self.columns, ()) | {texts[0]: ("text",)}
            raise self._missing_error(batch, list(self.columns))
        if text:
            found |= _named_texts(batch, text, {name: found[name] for name in texts})
        if len(texts) == 1 and not found[texts[0]]:
            found[texts[0]] = self._text_substitutes(batch, found)
        absent = [name for name in found if not found[name]]
        is_sparse = batch.table.sparse and len(absent) < len(found)
        if batch.origin == ROW_ORIGIN:  # beside an absent column, an unknown one is a misspelling
            is_sparse &= set(batch.columns) <= {*_own_names(found), self.label}
        if absent and len(self.columns) == len(texts) == 1:
            raise TextnbError(
                f"{batch.origin}: the model needs a column of text, and none of "
                f"{with_samples(batch, list(batch.columns))} looks like one; choose with --text "
                "COLUMN, or another model with -m"
            )
        if absent and not is_sparse:
            raise self._missing_error(batch, absent)
        return found

    def feature_columns(self, batch: Batch, text: Sequence[str] = ()) -> tuple[str, ...]:
        """The names of all the batch's columns that the model reads."""
        return _own_names(self.locate(batch, text))

    def namesakes(self, other: "Layout") -> dict[str, str]:
        """This layout's name for each column of the other; {} unless only case and order differ."""
        own = {(name_key(name), kind): name for name, kind in self.columns.items()}
        theirs = {(name_key(name), kind): name for name, kind in other.columns.items()}
        return {theirs[key]: own[key] for key in theirs} if own.keys() == theirs.keys() else {}

    def _columns_notice(self, batch: Batch, found: Found, text: Sequence[str]) -> str:
        """The notice that says which columns are read, and which other texts are not."""
        kinds = {own: self.columns[name] for name in found for own in found[name]}
        notice = _columns_used(None, kinds)
        if batch.table.text_columns and not text:
            others = prose_columns(batch, [name for name in batch.columns if name not in kinds])
            notice += f" (not {listed(others)}; --text chooses)" if others else ""
        return notice

    def _missing_error(self, batch: Batch, absent: list[str]) -> TextnbError:
        is_table = batch.kind == "table"
        return TextnbError(
            f"{batch.origin}: the model needs the columns {listed(absent)}, but this has "
            f"{listed(batch.columns) if is_table else 'text'}; add or rename them"
            f"{'' if is_table else ', as a table or with --row'}, or choose another model with -m"
        )

    def _text_substitutes(self, batch: Batch, found: Found) -> tuple[str, ...]:
        """The columns to read as the model's one text column, which the batch calls otherwise."""
        taken = {*_own_names(found), find_column(batch, self.label or "label")}

        def choose(rows: Batch) -> tuple[str, ...]:
            names = [name for name in rows.columns if name not in taken]
            is_alone = len(self.columns) == 1
            chosen = text_columns(rows, names, needs_prose=not is_alone)
            return tuple(chosen or (_short_text_column(rows, names) if is_alone else ()))

        table = batch.table  # it keeps the choice, or a file's later batches might make another
        if not table.text_columns or not taken.isdisjoint(table.text_columns):
            names = [name for name in batch.columns if name not in taken]
            needs_sample = may_show_text_later(batch, names)
            fix = "choose with --text COLUMN"
            table.text_columns = batch.decide(choose, fix) if needs_sample else choose(batch)
        return table.text_columns


def _own_names(found: Found) -> tuple[str, ...]:
    return tuple(name for names in found.values() for name in names)


def _named_texts(batch: Batch, text: Sequence[str], by_name: Found) -> Found:
    """Pair the columns of --text with the model's: by name if they have the same, else in order.

    A model with one text column reads them all, joined.
    """
    chosen = [require_column(batch, name, "--text") for name in text]
    if len(by_name) == 1:
        return dict.fromkeys(by_name, tuple(dict.fromkeys(chosen)))
    if all(by_name.values()) and set(chosen) == set(_own_names(by_name)):
        return by_name
    if len(chosen) != len(by_name):
        raise OptionError(
            f"give --text once for each of the model's text columns: {listed(by_name) or 'none'}"
        )
    return {name: (own,) for name, own in zip(by_name, chosen, strict=True)}


def choose_layout(
    batch: Batch,
    options: ColumnOptions = ColumnOptions(),  # frozen
    notify: Notify = ignore,
) -> Layout:
    """Decide the label and the columns from the first batch of training input.

    Where that may be the misleading start of a sorted table, or of several files, a sample of all
    the rows decides.
    """
    if batch.kind != "table":
        if options.label or options.text or options.columns or options.types:
            notify(f"{batch.origin}: not a table, so the options for columns don't apply")
        return Layout(None, {"text": "text"})
    types = _given_types(batch, options)
    wanted = [require_column(batch, name, "--columns") for name in _split(batch, options.columns)]
    label: str | None
    if options.tags:
        label = "|".join(options.tags)
    elif options.label:
        label = require_column(batch, options.label, "--label")
    else:
        label = choose_label(batch, [*wanted, *types], options.is_mapped)
    left_out: dict[str, str] = {}
    labels = {label, *options.tags}

    def choose(rows: Batch) -> dict[str, ColumnKind]:
        names = [name for name in rows.columns if name not in labels]
        left_out.clear()
        if wanted or options.text:
            prose = prose_columns(rows, wanted)
            columns = {name: _wanted_kind(rows.columns[name], name in prose) for name in wanted}
        else:
            columns, reasons = _usable_columns(rows, [name for name in names if name not in types])
            left_out.update(reasons)
        columns |= types
        return {name: columns[name] for name in names if name in columns}

    inferred = [name for name in wanted or batch.columns if name not in {*labels, *types}]
    if (wanted or not options.text) and _needs_sample(batch, inferred, bool(wanted)):
        fix = "name them with --text, or with --columns and --type"
        columns = batch.decide(choose, fix, all_files=True)
    else:
        columns = choose(batch)
    if not columns:
        raise TextnbError(
            f"{batch.origin}: no column to learn from among {listed(batch.columns)}; "
            "choose with --text or --columns, or check --separator"
        )
    layout = Layout(None if has_given_labels(batch) else label, columns)
    _describe(layout, left_out, notify)
    batch.table.notices.told |= {tuple(columns), ("--label", label or "")}
    return layout


def _needs_sample(batch: Batch, names: list[str], are_all_used: bool) -> bool:
    """Whether later rows could well lead to other columns, or other kinds."""
    if not are_all_used and ("text" in map(name_key, names) or prose_columns(batch, names)):
        return may_show_text_later(batch, names)
    if len(batch) < _FEW_ROWS or (batch.table.sparse and not are_all_used):
        return True
    return any(may_change_kind(name, batch.columns[name]) for name in names)


def _split(batch: Batch, items: Sequence[str]) -> list[str]:
    lists = ([item] if find_column(batch, item) else item.split(",") for item in items)
    return [name for names in lists for name in names if name.strip()]


def _given_types(batch: Batch, options: ColumnOptions) -> dict[str, ColumnKind]:
    types: dict[str, ColumnKind] = {
        require_column(batch, n, "--text"): "text" for n in options.text
    }
    for rule in options.types:
        name, _, kind = rule.rpartition("=")
        if not name or name_key(kind) not in _KINDS:
            raise TextnbError(
                f"--type {rule!r}: write COLUMN=text, COLUMN=number or COLUMN=category"
            )
        types[require_column(batch, name, "--type")] = _KINDS[name_key(kind)]
    return types


def _wanted_kind(cells: Sequence[str], is_prose: bool) -> ColumnKind:
    kind = value_kind(cells)
    return "text" if is_prose or (kind == "category" and is_varied(cells)) else kind


def _short_text_column(batch: Batch, names: list[str]) -> list[str]:
    """At most one column of texts too short to look like prose: titles, names, queries."""
    wordy = [
        name
        for name in names
        if name_key(name) in TEXT_NAMES
        or len(batch.columns) == 1
        or (
            name_key(name) not in LABEL_NAMES
            and name not in DATE
            and name not in ADDRESS
            and value_kind(cells := batch.columns[name]) == "category"
            and not is_id(name, cells)
            and (is_varied(cells) or len(cells) < 8)
            and any(has_words(cell) and any(map(str.isalpha, cell)) for cell in filled(cells))
        )
    ]
    return sorted(wordy, key=lambda name: -sum(map(len, batch.columns[name])))[:1]


def _usable_columns(batch: Batch, names: list[str]) -> tuple[dict[str, ColumnKind], dict[str, str]]:
    """Return the columns to use, and why each other one is left out."""
    if texts := text_columns(batch, names, needs_prose=True):
        prose = prose_columns(batch, others := [name for name in names if name not in texts])
        return dict.fromkeys(texts, "text"), {
            name: "other text" if name in prose else _why_unused(name, batch.columns[name])
            for name in others
        }
    reasons = {name: why for name in names if (why := why_unusable(name, batch.columns[name]))}
    columns = {name: value_kind(batch.columns[name]) for name in names if name not in reasons}
    is_lone_text = len(columns) == 1 and name_key(next(iter(columns))) in TEXT_NAMES
    for text in _short_text_column(batch, names) if not columns or is_lone_text else ():
        reasons.pop(text, None)
        columns[text] = "text"
    return columns, reasons


def _why_unused(name: str, cells: Sequence[str]) -> str:
    if why := why_unusable(name, cells):
        return why
    return "constant" if len(set(filled(cells))) == 1 else _BESIDE_TEXT


def _columns_used(label: str | None, kinds: dict[str, ColumnKind]) -> str:
    chosen = [f"label: {listed([label])}"] if label else []
    for kind in get_args(ColumnKind):
        if names := [name for name in kinds if kinds[name] == kind]:
            chosen.append(f"{kind}: {listed(names)}")
    return f"columns used - {'; '.join(chosen)}"


def _describe(layout: Layout, left_out: dict[str, str], notify: Notify) -> None:
    notify(_columns_used(layout.label, layout.columns))
    groups = [
        f"{listed(name for name in left_out if left_out[name] == reason)} ({reason})"
        for reason in dict.fromkeys(left_out.values())
    ]
    useful = [name for name in left_out if left_out[name] == _BESIDE_TEXT]
    names = ",".join(name.strip() for name in [*layout.columns, *useful])
    is_typable = len(names) < 120 and names.isprintable()
    fix = f"--columns {shlex.quote(names)}" if useful and is_typable else "--columns A,B"
    if groups:
        notify(f"columns left out - {'; '.join(groups)}; to add some, name all to use: {fix}")


def _converted(batch: Batch, names: tuple[str, ...], kind: ColumnKind) -> Sequence[str]:
    parts = [batch.columns[name] for name in names if name in batch.columns]
    if not parts:
        return NumberCells(np.full(len(batch), np.nan)) if kind == "number" else [""] * len(batch)
    if kind == "number":
        return NumberCells(parse_numbers(batch, names[0]))
    if len(names) > 1:
        return [
            "\n".join(cell for cell in row if cell.strip() not in ("", *_LEFT_BLANK))
            for row in zip(*parts, strict=True)
        ]
    cells = parts[0]
    if kind == "text":
        return list(cells)
    categories = {cell: _category(cell.strip()) for cell in set(cells)}
    return list(map(categories.__getitem__, cells))


def _category(cell: str) -> str:
    if cell.lower() in MISSING:
        return ""
    if cell.lower() in ("true", "false"):  # each format has its own case for these
        return cell.lower()
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else normalize("NFC", cell)
