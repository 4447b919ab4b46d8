"""What `--min-count N` removes so that a model can be shared: all that under N examples have.

Counts alone can't tell, since one text that is repeated N times gives its words a count of N.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from textnb.arrays import Flags, Keys, run_lengths, run_starts, sums_at
from textnb.bayes.categorical import Categorical
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import Table
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel
from textnb.bayes.sparse import CLEAR
from textnb.errors import OptionError
from textnb.model.example_index import category_digests
from textnb.model.schema import Schema

if TYPE_CHECKING:
    from textnb.model.counting import TrainingStats

_MOST_NEEDED = 1000  # distinct examples; 14 bits can't tell many more apart


@dataclass(frozen=True)
class Support:
    """Up to `needed` of the distinct examples that have each feature or category.

    An entry is a key, with 14 bits of an example's digest in its clear bits. Two examples may share
    those, so a feature can be dropped that has just enough examples, but none kept with too few.
    """

    needed: int
    entries: dict[str, Keys]  # by column; sorted

    @classmethod
    def of(cls, joint: JointModel, table: Table, digests: Keys, least: int) -> "Support":
        """Of one batch."""
        needed, entries, marks = min(least, _MOST_NEEDED), {}, digests & CLEAR
        for name, column in joint.columns.items():
            if isinstance(column, Counts):
                data = table[name]
                entries[name] = data.keys.take(data.matrix.columns) | marks.take(data.entry_records)
            elif isinstance(column, Categorical):
                entries[name] = category_digests(table[name]) & ~CLEAR | marks
        return cls(needed, {name: _first_of_each(keys, needed) for name, keys in entries.items()})

    @staticmethod
    def joined(parts: Sequence["Support | None"], trimmed: JointModel | None) -> "Support | None":
        """None unless all parts have one. It drops the features that a `trimmed` model dropped."""
        present = [part for part in parts if part]
        if len(present) < len(parts):
            return None
        needed, entries = present[0].needed, {}
        for name in present[0].entries:
            keys = _first_of_each(np.concatenate([part.entries[name] for part in present]), needed)
            if trimmed and isinstance(column := trimmed.columns[name], Counts):
                keys = keys[column.count_table.key_index.locate(keys & ~CLEAR)[1]]
            entries[name] = keys
        return Support(needed, entries)

    def is_enough(self, name: str, keys: Keys) -> Flags:
        """Whether each of a column's keys has the examples needed. Its clear bits are ignored."""
        entries = self.entries[name]
        found = entries.searchsorted(keys | CLEAR, "right") - entries.searchsorted(keys & ~CLEAR)
        return found >= self.needed


def with_common_values(schema: Schema, stats: "TrainingStats") -> JointModel:
    """Without the rare categories, nor anything that owes its count to repeats or weights."""
    joint, support, index = stats.joint, stats.support, stats.example_index.count_table
    if (least := schema.settings.min_count) <= 1:
        return joint
    if schema.settings.radius:
        raise OptionError(
            "a model with --radius keeps every training point, which --min-count can't prune; "
            "drop one of the two"
        )
    # In a table of a few categories most rows equal some other, and yet are separate observations.
    is_narrow = index.size <= stats.records / 2 and not stats.has_duplicates(schema)
    are_single = index.size == stats.records and (index.counts == 1).all()
    if is_narrow or (are_single and not schema.settings.term_counts):
        support = None  # the counts say it all
    columns = dict(joint.columns)
    for name, column in joint.columns.items():
        if isinstance(column, Categorical):
            is_kept = sums_at(column.bins, column.counts, column.size) >= least
            if support:
                is_kept &= support.is_enough(name, category_digests(column.categories))
            columns[name] = column.only(is_kept)
        elif isinstance(column, Counts) and support:
            is_kept = support.is_enough(name, column.count_table.cells)
            columns[name] = replace(column, count_table=column.count_table.only(is_kept))
    return replace(joint, columns=columns)


def with_pooled_numbers(joint: JointModel, least: int) -> JointModel:
    """With histograms in which each bin holds at least so many examples."""
    columns = joint.columns.items()
    pooled = {name: c.pooled(least) for name, c in columns if isinstance(c, Gaussian) and least > 1}
    return replace(joint, columns=joint.columns | pooled)


def _first_of_each(entries: Keys, most: int) -> Keys:
    """The distinct entries in order, with at most `most` for each key."""
    entries = np.sort(entries)
    entries = entries.take(run_starts(entries))
    starts = run_starts(entries & ~CLEAR)
    places = np.arange(len(entries)) - starts.repeat(run_lengths(starts, len(entries)))
    kept: Keys = entries[places < most]
    return kept
