"""Matching cells to the categories that a model knows, and to each other while it learns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from unicodedata import normalize

from textnb.batch import Batch, ColumnNotices
from textnb.parallel import lazy
from textnb.tables.header import name_key

_SHORT_WORDS = frozenset({"no", "ok", "y", "n", "m", "f"})


class KnownCategories:
    """The categories that a model has learned for one column."""

    def __init__(self, column: str, categories: Sequence[str]) -> None:
        self._column, self._categories = column, categories

    def __contains__(self, cell: str) -> bool:
        return cell in self._exact

    def matched(self, cells: Sequence[str], notices: ColumnNotices) -> Sequence[str]:
        """The cells, with `Female` respelt as `female` if only that can be meant.

        Those that match no category stay as they are, and are counted in `notices`.
        """
        if not (unmatched := set(cells) - self._exact):
            return cells
        meant = {cell: self._by_key.get(_key(cell)) for cell in unmatched}
        if unseen := [cell for cell in cells if meant.get(cell, cell) is None]:
            notices.unseen[self._column] += len(unseen)
            notices.first_unseen.setdefault(self._column, unseen[0])
        return [meant.get(cell) or cell for cell in cells]

    @lazy
    def _exact(self) -> frozenset[str]:
        return frozenset([*self._categories, ""])

    @lazy
    def _by_key(self) -> dict[str, str | None]:
        """None where several categories differ only in case or spacing, as `Aa` and `aa` do."""
        by_key: dict[str, str | None] = {}
        for category in self._categories:
            key = _key(category)
            by_key[key] = None if key in by_key else category
        return by_key


class Spellings:
    """Gives each new category of a stream of examples one spelling: the commonest at first sight.

    Args:
        columns: Those that hold categories.
        known: The categories that the model has already, which stay as they are.
    """

    def __init__(self, columns: Sequence[str], known: Mapping[str, KnownCategories]) -> None:
        self._known = known
        self._by_key: dict[str, dict[str, str]] = {name: {} for name in columns}

    def unified(self, records: Batch) -> Batch:
        """The records, with `Female`, `female` and `FEMALE` all spelt alike."""
        if not self._by_key:
            return records
        respelt = {name: self._respelt(name, records.columns[name]) for name in self._by_key}
        return replace(records, columns={**records.columns, **respelt})

    def _respelt(self, column: str, cells: Sequence[str]) -> Sequence[str]:
        known, by_key = self._known.get(column, ()), self._by_key[column]
        keys = {cell: _key(cell) for cell in set(cells) if cell not in known and _is_word(cell)}
        if all(by_key.get(key) == cell for cell, key in keys.items()):
            return cells
        for cell, _ in Counter(cells).most_common():
            if cell in keys:
                by_key.setdefault(keys[cell], cell)
        spelling = {cell: by_key[key] for cell, key in keys.items()}
        return [spelling.get(cell, cell) for cell in cells]


def _is_word(category: str) -> bool:
    """In a code, such as the genotypes `Aa` and `AABb`, case may be what tells two apart."""
    letters = "".join(filter(str.isalpha, category.casefold()))
    return letters in _SHORT_WORDS or (len(letters) > 2 and letters[::2] != letters[1::2])


def _key(category: str) -> str:
    return name_key(normalize("NFKC", category))
