"""Which columns of an export hold its text, its rating and its date."""

import re
from collections.abc import Sequence
from enum import IntEnum

from textnb.batch import Batch
from textnb.errors import TextnbError
from textnb.tables import names as terms
from textnb.tables.header import name_key
from textnb.tables.infer import filled, is_date, is_sentence, is_varied, prose_columns, with_samples
from textnb.tables.numbers import is_number, rating_value

_MOST = 0.9  # of a column's cells; the rest may be typing errors
_SLIGHT_BYTES, _TIMES_LONGER = 15, 3  # cells this short lose to some so much longer
_LINK = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@[^\s@]+")
_EPOCH = re.compile(r"(?:9|1\d)\d{8}(?:\d{3})?(?:\.\d+)?")  # seconds or milliseconds, 1998 to 2033
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_BEST_RATING = 10


class _Rank(IntEnum):
    """How likely a column is to be the text. A name counts for more than length does."""

    NONE = 0
    DETAIL = 1  # sentences under a name such as "product" or "status"
    REPLY = 2  # a survey calls its text "Response", so this is read if there is nothing else
    NAME_ONLY = 3  # named as the text, but blank or with a few short values
    TITLE = 4
    PROSE = 5  # sentences, under a name that says nothing
    DESCRIPTION = 6
    TEXT = 7
    REVIEW = 8


def text_columns(batch: Batch, names: Sequence[str], needs_prose: bool = False) -> list[str]:
    """The column that a person would read as the text, or the parts of a review (pros and cons).

    Args:
        batch: Rows of a table.
        names: The columns to choose from.
        needs_prose: Choose none unless some column, a reply included, holds sentences.

    Raises:
        TextnbError: Several are equally likely. It lists them with sample values.
    """
    if named := [name for name in names if name_key(name) == "text"]:
        return named[:1]
    prose = prose_columns(batch, names)
    ranks = {name: _rank(name, batch.columns[name], name in prose) for name in names}
    if needs_prose:
        if not any(ranks[name] for name in prose):
            return []
        ranks = {name: rank for name, rank in ranks.items() if filled(batch.columns[name])}
    if not (best := max(ranks.values(), default=_Rank.NONE)):
        return []
    if len(parts := _review_parts(batch, ranks)) > 1:
        return parts
    candidates = [name for name in ranks if ranks[name] == best]
    candidates = _without_minor(
        batch, [name for name in candidates if name in terms.CUSTOMER] or candidates
    )
    if len(candidates) > 1:
        raise TextnbError(
            f"{batch.origin}: the text could be any of {with_samples(batch, candidates)}; "
            "choose with --text COLUMN, once for each column to read"
        )
    return candidates


def may_show_text_later(batch: Batch, names: Sequence[str]) -> bool:
    """Whether a column that is blank or all alike in these rows could turn out to be the text."""
    if "text" in map(name_key, names):
        return False
    ranks = {name: _rank_by_name(name) for name in names}
    if batch.table.sparse and max(ranks.values()) < _Rank.TEXT:
        return True  # records that name their own columns may leave out the text for a long while
    prose = prose_columns(batch, [name for name in names if ranks[name]])
    best = max((ranks[name] for name in prose), default=_Rank.DETAIL)
    candidates = [name for name in names if ranks[name] >= best]
    return len(candidates) > 1 and any(
        _is_blank_or_constant(batch.columns[name]) for name in candidates
    )


def _is_blank_or_constant(cells: Sequence[str]) -> bool:
    values = filled(cells)
    return len(set(values)) < 2 or len(values) < min(len(cells), 500) / 5


def _rank_by_name(name: str) -> _Rank:
    """The rank of a column of sentences."""
    if terms.is_question(name):
        return _Rank.PROSE
    if name in terms.ADDRESS:
        return _Rank.NONE
    if name in terms.REPLY or name in terms.STAFF:
        return _Rank.REPLY
    is_review, is_text = name in terms.REVIEW, name in terms.TEXT
    if name in terms.DETAIL or name in terms.DATE:
        return _Rank.PROSE if is_text else _Rank.DETAIL
    if name in terms.SUBJECT and not is_review and not is_text:
        return _Rank.DETAIL
    if name in terms.TITLE or name in terms.TRANSLATION:
        return _Rank.TITLE
    if is_review:
        return _Rank.REVIEW
    if is_text:
        return _Rank.TEXT
    return _Rank.DESCRIPTION if name in terms.DESCRIPTION else _Rank.PROSE


def _rank(name: str, cells: Sequence[str], is_prose: bool) -> _Rank:
    rank = _rank_by_name(name)
    if not rank or not (is_prose or rank > _Rank.PROSE or rank == _Rank.TITLE):
        return _Rank.NONE
    values = filled(cells)[:200]
    if values and sum(map(has_words, values)) <= len(values) / 2:
        return _Rank.NONE
    if name in terms.DATE and rank < _Rank.PROSE and all(map(_YEAR.search, values)):
        return _Rank.NONE  # "Reviewed in the United States on March 3, 2024"
    if is_prose:
        return rank
    if rank == _Rank.TITLE:
        return rank if is_varied(cells) else _Rank.NONE
    is_plain_name = all(w in terms.REVIEW or w in terms.TEXT for w in terms.words_of(name))
    if any(map(is_sentence, values)) or (is_plain_name and is_varied(cells)):
        return rank
    return _Rank.NAME_ONLY if is_plain_name or any(" " in v for v in values) else _Rank.NONE


def has_words(cell: str) -> bool:
    """Whether it is more than a number, a rating, a date or a link. Emoji count as words."""
    cell = cell[:200]
    return not (
        is_number(cell) or rating_value(cell) is not None or is_date(cell) or _LINK.fullmatch(cell)
    )


def _review_parts(batch: Batch, ranks: dict[str, _Rank]) -> list[str]:
    """What was liked and what wasn't, with any general comment, if the table has both."""
    liked, disliked = (
        [name for name in ranks if name in side and _holds_text(batch, name)]
        for side in (terms.LIKED, terms.DISLIKED)
    )
    if not liked or not disliked or not any(ranks[name] for name in liked + disliked):
        return []
    return [name for name in ranks if name in liked + disliked or ranks[name] >= _Rank.TEXT]


def _holds_text(batch: Batch, name: str) -> bool:
    values = filled(batch.columns[name])[:200]
    return _rank_by_name(name) >= _Rank.PROSE and sum(map(has_words, values)) > len(values) / 2


def _without_minor(batch: Batch, names: list[str]) -> list[str]:
    """The columns, less copies of the longest and those with far less text than it."""
    values = {name: filled(batch.columns[name]) for name in names}
    sizes = {name: len("".join(values[name]).encode(errors="replace")) for name in names}
    longest = max(names, key=sizes.__getitem__)

    def is_minor(name: str) -> bool:
        is_short = sizes[name] <= _SLIGHT_BYTES * len(values[name])
        is_slight = is_short and sizes[name] * _TIMES_LONGER <= sizes[longest]
        return is_slight or values[name] == values[longest]

    return [name for name in names if name == longest or not is_minor(name)]


def rating_column(batch: Batch) -> str | None:
    """The column of stars or marks out of ten; None if there is none, or no telling which.

    A name such as "Star Rating" or "Note" decides. Failing that, it is the only column whose values
    are written as ratings ("4 stars", "4/5") or run from 1 to 5. `numbers.rating_value` reads them.
    """
    scales = {
        name: scale
        for name, cells in batch.columns.items()
        if (terms.is_question(name) or name not in terms.TALLY) and (scale := _ratings(cells))
    }
    found = [name for name in scales if name in terms.RATING]
    # Beside the review's own there may be the product's, and one each for food, service and so on.
    found = [n for n in found if n not in terms.SUBJECT or "reviewer" in n.lower()] or found
    if len(found) > 1:
        general = [n for n in found if "overall" in terms.words_of(n) or n in terms.REVIEW]
        found = general or [n for n in found if all(w in terms.RATING for w in terms.words_of(n))]
    elif not found:
        found = [
            name
            for name, scale in scales.items()
            if not any(map(is_number, filled(batch.columns[name])))
            or (len(scale) > 2 and scale <= {1, 2, 3, 4, 5} and max(scale) > 3)
        ]
    return found[0] if len(found) == 1 else None


def _ratings(cells: Sequence[str]) -> set[float]:
    """The different ratings in a column; none unless nearly every cell is one."""
    values = list(map(rating_value, filled(cells)))
    ratings = [value for value in values if value is not None and 0 <= value <= _BEST_RATING]
    return set(ratings) if len(ratings) >= _MOST * len(values) else set()


def date_column(batch: Batch) -> str | None:
    """The column that says when each record was written; None if no column holds dates.

    The date of a reply is never chosen, and that of an update, an order or a stay only if there is
    no other. Among equals a written date beats a Unix time, and then the first column wins.
    """
    ranks: dict[str, tuple[bool, ...]] = {}
    for name, cells in batch.columns.items():
        values, is_named = filled(cells)[:200], name in terms.DATE
        if not values or name in terms.REPLY or name in terms.STAFF:
            continue
        written = sum(
            is_date(value) or (is_named and len(value) < 80 and bool(_YEAR.search(value)))
            for value in values
        )
        is_written = written >= _MOST * len(values)
        if is_written or (is_named and all(map(_EPOCH.fullmatch, values))):
            is_of_subject = name in terms.SUBJECT and name not in terms.REVIEW
            ranks[name] = (name not in terms.OTHER_DATE, not is_of_subject, is_written)
    return max(ranks, key=ranks.__getitem__, default=None)
