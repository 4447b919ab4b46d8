"""Where the records are in JSON that wraps them in other objects."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from textnb.tables.header import TEXT_NAMES, name_key
from textnb.tables.infer import is_sentence
from textnb.tables.names import REVIEW, TEXT

Keys = tuple[str, ...]  # that lead from the top to a value
Records = list[dict[str, Any]]

_RECORD_LISTS = frozenset({
    "data", "records", "rows", "items", "results", "entry", "entries", "hits", "reviews",
    "messages", "comments", "tweets", "posts", "documents", "examples", "texts",
})  # fmt: skip
_WRAPPER_NOTES = frozenset({"description", "message", "comment"})  # a wrapper may have these too
_PAGE_LISTS = ("data", "records", "rows", "results", "reviews", "tweets", "items")
_SAMPLE_RECORDS = 100


def records_within(whole: dict[str, Any], is_line: bool) -> tuple[Records, list[Keys]]:
    """The records, and where they were found, which is nowhere if `whole` is itself the record.

    A line of JSON Lines (`is_line`) is a record unless it plainly wraps others.
    """
    tables: dict[Keys, Records] = {}
    for keys, records in _tables(whole, ()):
        tables.setdefault(keys, []).extend(records)
    if not tables:
        parts = list(whole.values())
        return (parts, []) if _are_objects(parts) and not is_line else ([whole], [])
    best = max(tables, key=lambda keys: _priority(keys, tables[keys]))
    texts = {name_key(key) for key, value in whole.items() if isinstance(value, str)} & TEXT_NAMES
    has_texts, is_named, _ = _priority(best, tables[best])
    is_plain = is_named or not best or (has_texts and not is_line)
    if texts - _WRAPPER_NOTES or (not is_plain and (is_line or any(map(_is_text, whole.items())))):
        return [whole], []
    # {"pos": [...], "neg": [...]} is one table in groups.
    names = tables[best][0].keys()
    alike = [keys for keys in tables if len(keys) == len(best) and tables[keys][0].keys() == names]
    if len(alike) == 1:
        return tables[best], alike
    level = next(at for at, key in enumerate(best) if any(keys[at] != key for keys in alike))
    return [{"group": keys[level], **record} for keys in alike for record in tables[keys]], alike


def unpaged(values: list[Any]) -> list[Any]:
    """The values, with each page of an API's answers, or each product, replaced by its texts.

    These inherit its other fields, which may hold their label.
    """
    if not _are_objects(values) or set(chain.from_iterable(values)).isdisjoint(_PAGE_LISTS):
        return values
    return list(chain.from_iterable(map(_page_records, values)))


def _page_records(page: dict[str, Any]) -> Records:
    for key in _PAGE_LISTS:
        if isinstance(inner := page.get(key), list) and _are_objects(inner) and _has_texts(inner):
            rest = {name: value for name, value in page.items() if name != key}
            is_order = key == "items" and "description" in inner[0]  # and these are its goods
            return [page] if is_order or _has_text(rest) else [rest | record for record in inner]
    return [page]


def _tables(value: Any, keys: Keys) -> Iterator[tuple[Keys, Records]]:
    """Everything at or below `value` that could be read as a table."""
    if isinstance(value, list):
        if _are_objects(value):
            yield keys, value
            # The reviews of each product, but not the replies to each review.
            if not _has_texts(value):
                for record in value:
                    for key, inner in record.items():
                        if isinstance(inner, list | dict):
                            found = _tables(inner, (*keys, key))
                            yield from (table for table in found if _has_texts(table[1]))
        elif set(map(type, value)) == {str} and name_key(keys[-1]) in _RECORD_LISTS | TEXT_NAMES:
            yield keys, [{"text": text} for text in value]
    elif isinstance(value, dict):
        if records := _keyed_records(value):
            yield keys, records
        else:
            for key, inner in value.items():
                yield from _tables(inner, (*keys, key))


def _keyed_records(table: dict[str, Any]) -> Records:
    """The records of an object in one of pandas' layouts, or of one that keys them by their ID."""
    names, rows = table.get("columns"), table.get("data", table.get("rows"))
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    ):
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    parts = list(table.values())
    if set(map(type, parts)) == {list} and len(set(map(len, parts))) == 1:
        if dict in map(type, chain.from_iterable(parts)):
            return []
        return [dict(zip(table, row, strict=True)) for row in zip(*parts, strict=True)]
    if not _are_objects(parts) or not parts[0]:
        return []
    if all(key.isdigit() for key in parts[0]):
        if dict in map(type, parts[0].values()):
            return []
        index = dict.fromkeys(chain.from_iterable(parts))
        return [{name: part.get(row) for name, part in table.items()} for row in index]
    is_keyed = len(parts) > 1 and all(part.keys() & parts[0].keys() for part in parts)
    holds_tables = any(isinstance(v, list) and _are_objects(v) for v in parts[0].values())
    return parts if is_keyed and (_has_texts(parts) or not holds_tables) else []


def _priority(keys: Keys, records: Records) -> tuple[bool, bool, int]:
    """Of several tables, the likeliest has a column of texts, then a usual name, then more rows."""
    is_named = bool(keys) and name_key(keys[-1]) in _RECORD_LISTS
    return _has_texts(records), is_named, len(records) * len(records[0])


def _has_texts(records: Records) -> bool:
    return any(map(_has_text, records[:_SAMPLE_RECORDS]))


def _has_text(record: dict[str, Any]) -> bool:
    return any(
        _is_text((key, value))
        or (name_key(key) in TEXT_NAMES and not isinstance(value, list))
        or (isinstance(value, dict) and _has_text(value))
        for key, value in record.items()
    )


def _is_text(field: tuple[str, Any]) -> bool:
    """A name such as `review_body` counts only with a sentence, as `review_id` is much like it."""
    key, value = field
    if not isinstance(value, str):
        return False
    return name_key(key) in TEXT_NAMES or (is_sentence(value) and (key in REVIEW or key in TEXT))


def _are_objects(values: list[Any]) -> bool:
    return set(map(type, values)) == {dict}
