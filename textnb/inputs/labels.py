"""Each record's label, after the `--map` rules."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from unicodedata import normalize

from textnb.batch import Batch
from textnb.cells import ListCell
from textnb.errors import Notify, TextnbError, ignore
from textnb.inputs import tags
from textnb.tables.columns import Layout
from textnb.tables.infer import find_column, listed, require_column
from textnb.tables.label_column import IsMapped, choose_label, has_given_labels
from textnb.tables.numbers import rating_value

_RANGE = re.compile(r"([-+]?\d+(?:\.\d+)?)? ?\.\.(?: ?([-+]?\d+(?:\.\d+)?))?")


class LabelMap:
    """Rules such as `1,2=neg` and `1..2.5=neg`, which rename, and `3=`, which drops."""

    def __init__(self, rules: Sequence[str] = ()) -> None:
        self._targets: dict[str | Decimal, tuple[str, str]] = {}
        self._ranges: list[tuple[Decimal, Decimal, str, str]] = []  # low, high, target and rule
        self._unused = dict.fromkeys(rules)
        for rule in rules:
            values, _, target = rule.rpartition("=")
            if not values.strip():
                raise TextnbError(f"--map {rule!r}: write OLD=NEW, as in 1,2=neg, or OLD= to drop")
            # A label may itself hold commas, but `1,2` is two ratings.
            whole = [] if tags.NUMERIC_LABEL.fullmatch(values.strip()) else [values]
            for value in filter(None, map(str.strip, [*whole, *values.split(",")])):
                self._add(value, target.strip(), rule)

    def _add(self, value: str, target: str, rule: str) -> None:
        key = _by_value(value)
        low = high = key if isinstance(key, Decimal) else None
        if (ends := _RANGE.fullmatch(value)) and any(ends.groups()):
            low, high = Decimal(ends[1] or "-inf"), Decimal(ends[2] or "inf")
            if low > high:
                raise TextnbError(f"--map {rule!r}: write the lower end first, as in 1..2.5=bad")
        if low is None or high is None:
            overlaps = [(*self._targets.setdefault(key, (target, rule)), value)]
        else:
            overlaps = [
                (other, other_rule, str(max(low, start)) if max(low, start).is_finite() else value)
                for start, end, other, other_rule in self._ranges
                if start <= high and low <= end
            ]
            self._ranges.append((low, high, target, rule))
        for other, other_rule, shared in overlaps:
            if other != target:
                raise TextnbError(
                    f"--map {other_rule!r} and {rule!r} both take {shared!r}; keep one"
                )

    @property
    def matcher(self) -> IsMapped | None:
        """Tells whether a rule takes a value, without counting as its use. None if no rules."""
        return (lambda label: bool(self._rule(label)[1])) if self._targets or self._ranges else None

    @property
    def has_ranges(self) -> bool:
        return any(low < high for low, high, _, _ in self._ranges)

    def _rule(self, label: str) -> tuple[str | None, str]:
        key = _by_value(label)
        if key in self._targets or not self._ranges:
            return self._targets.get(key, (None, ""))
        if isinstance(key, str):
            if (rating := rating_value(label)) is None:
                return None, ""
            key = Decimal(str(rating))
        found = ((target, rule) for low, high, target, rule in self._ranges if low <= key <= high)
        return next(found, (None, ""))

    def find(self, label: str) -> str | None:
        """The new label: "" if dropped, and None if no rule takes it."""
        target, rule = self._rule(label)
        self._unused.pop(rule, None)
        return target

    def unused(self) -> list[str]:
        return list(self._unused)

    def add_uses(self, copy: "LabelMap") -> None:
        """Count as used the rules that a copy of this map has used."""
        self._unused = {rule: None for rule in self._unused if rule in copy._unused}


class Labeller:
    """Gives the labels of one command's batches, and counts the records that have none.

    LABEL=PATH wins, then the label column, then the folder. `label` is the user's `--label`;
    without it the column is the layout's, or else the one that is plainly the label. `text` is as
    in `Layout.locate`.
    """

    def __init__(
        self,
        layout: Layout,
        label_map: LabelMap | None = None,
        label: str | None = None,
        text: Sequence[str] = (),
    ) -> None:
        self._layout, self._option, self._text = layout, label, text
        self._map = label_map or LabelMap()
        self._latest_origin = self._column_origin = ""
        self._column: str | None = None
        self._notices: dict[str, None] = {}
        self._seen: dict[str, str] = {}
        self.labelled = self.unlabelled = self.dropped = 0

    def labels(self, batch: Batch) -> Sequence[str]:
        """One label per record, "" for those to skip."""
        labels = batch.labels if batch.labelled_by == "export" else self._mapped(batch)
        self.labelled += len(labels) - labels.count("")
        self._latest_origin = batch.origin
        return labels

    def preview(self, batch: Batch) -> None:
        """Choose a file's label column by this batch, and count nothing."""
        if not has_given_labels(batch):
            self._find(batch)

    def add(self, later: "Labeller") -> None:
        """Add the counts and notices of a labeller that read a later part of the same input."""
        self._notices |= later._notices
        self._seen |= later._seen
        self._map.add_uses(later._map)
        self.labelled += later.labelled
        self.unlabelled += later.unlabelled
        self.dropped += later.dropped
        self._latest_origin = later._latest_origin or self._latest_origin

    def require_labels(self) -> None:
        if self.labelled:
            return
        problem = (
            "--map drops every label; keep at least two"
            if self.dropped
            else "no record has a label; give LABEL=PATH, a folder with a subfolder for each "
            "label, or a table with a label column. For mail, that is ham=PATH spam=PATH; texts "
            "with no labels go after train's --unlabelled"
        )
        raise TextnbError(f"{self._latest_origin or 'the input'}: {problem}")

    def report(self, notify: Notify = ignore) -> None:
        for notice in self._notices:
            notify(notice)
        if self.unlabelled:
            notify(f"skipped for having no label: {self.unlabelled:,}")
        if self.dropped:
            notify(f"dropped by --map: {self.dropped:,}")
        labels = listed(sorted({cell.strip() for cell in self._seen} - {""}))
        for rule in self._map.unused():
            notify(f"--map {rule!r} matched nothing" + (f" among {labels}" if labels else ""))
        if self._map.has_ranges and (is_mapped := self._map.matcher):
            written = {cell.strip() for cell in self._seen} - {""}
            if outside := sorted(cell for cell in written if not is_mapped(cell)):
                notify(f"in no range of --map, so labels of their own: {listed(outside)}")
        if lists := self._tag_lists():
            notify(
                f"labels such as {listed(lists[:3])} look like lists of tags, and each list counts "
                "as one label; --multi-label treats them as tags"
            )
        spellings: dict[str | Decimal, list[str]] = {}
        for label in sorted(set(self._seen.values())):
            folded = normalize("NFKC", label).casefold().rstrip(".")
            spellings.setdefault(_by_value(folded), []).append(label)
        for alike in spellings.values():
            if len(alike) > 1:
                notify(f"the labels {listed(alike)} count as different; --map can join them")

    def _tag_lists(self) -> list[str]:
        return tags.tag_lists(set(self._seen.values()))

    def _map_new_cells(self, cells: Iterable[str]) -> None:
        for cell in cells:
            mapped = self._map.find(cell.strip())
            self._seen[cell] = cell.strip() if mapped is None else mapped

    def _mapped(self, batch: Batch) -> list[str]:
        written = self._written(batch)
        distinct = set(written)
        if any(isinstance(cell, ListCell) and cell.problem for cell in distinct):
            raise TextnbError(next(filter(None, (getattr(c, "problem", "") for c in written))))
        self._map_new_cells(distinct - self._seen.keys())
        labels = list(map(self._seen.__getitem__, written))
        if not all(map(self._seen.__getitem__, distinct)):
            blanks = list(map(str.strip, written)).count("")
            self.unlabelled += blanks
            self.dropped += labels.count("") - blanks
        return labels

    def _written(self, batch: Batch) -> Sequence[str]:
        column = None if batch.kind != "table" or has_given_labels(batch) else self._find(batch)
        if column is None:
            return batch.labels or [""] * len(batch)
        cells = batch.columns.get(column) or [""] * len(batch)  # JSON records may omit it
        if batch.labels:
            return [
                c if c.strip() else folder for c, folder in zip(cells, batch.labels, strict=True)
            ]
        return cells

    def _find(self, batch: Batch) -> str | None:
        if batch.origin != self._column_origin or self._column not in batch.columns:
            self._column_origin, self._column = batch.origin, self._choose(batch)
        return self._column

    def _choose(self, batch: Batch) -> str | None:
        if self._option:
            column: str | None = require_column(batch, self._option, "--label")
        elif not (self._layout.label and (column := find_column(batch, self._layout.label))):
            features = self._layout.feature_columns(batch, self._text)
            if column := choose_label(batch, features, self._map.matcher):
                self._notices[f"labels taken from the column {column!r}"] = None
            return column
        if column and column != "label":
            notice = f"labels taken from the column {column!r}"
            batch.table.notices.once(("--label", column), lambda: notice)
        return column


class TagLabeller(Labeller):
    """Gives each record its tags, as `tags.as_label` joins them. --map applies to each tag.

    A blank cell means that no tag applies. Only a record with no place for tags is unlabelled.
    """

    _columns: Sequence[str] = ()
    _are_flags = False

    def labels(self, batch: Batch) -> Sequence[str]:
        labels = super().labels(batch)
        if batch.labelled_by == "export":
            return [label and tags.as_label([label]) for label in labels]
        return labels

    def preview(self, batch: Batch) -> None:
        if batch.kind != "table" or has_given_labels(batch):
            self._column_origin, self._columns = "", ()
        elif batch.origin != self._column_origin or not self._column_origin:
            self._column_origin, self._columns = batch.origin, self._tag_columns(batch)
            self._are_flags = tags.hold_flags(batch, self._columns)

    def _tag_lists(self) -> list[str]:
        return []

    def _mapped(self, batch: Batch) -> list[str]:
        self.preview(batch)
        if self._columns:
            cells = tags.tag_cells(batch, self._columns, self._are_flags)
        elif not (cells := batch.labels):
            self.unlabelled += len(batch)
            return [""] * len(batch)
        # Two lists may be spelled alike, and yet have different items.
        keys = [cell.items if isinstance(cell, ListCell) else cell for cell in cells]
        found = {
            key: tags.split_tags(cell) for key, cell in dict(zip(keys, cells, strict=True)).items()
        }
        self._map_new_cells({tag for own in found.values() for tag in own} - self._seen.keys())
        labels = {
            key: tags.as_label(map(self._seen.__getitem__, own)) for key, own in found.items()
        }
        return list(map(labels.__getitem__, keys))

    def _tag_columns(self, batch: Batch) -> list[str]:
        if self._option:
            return tags.named_columns(batch, self._option)
        if own := self._layout.label:
            names = [own] if find_column(batch, own) else own.split("|")
            found = [find_column(batch, name) for name in names]
            if all(found) or (any(found) and batch.table.sparse):
                return [column or name for column, name in zip(found, names, strict=True)]
        features = self._layout.feature_columns(batch, self._text)
        if columns := tags.choose_tag_columns(batch, features):
            self._notices[f"tags taken from {listed(columns)}"] = None
        return columns


def _by_value(label: str) -> str | Decimal:
    return (
        Decimal(label.replace(",", "."))
        if tags.NUMERIC_LABEL.fullmatch(label)
        else normalize("NFC", label)
    )
