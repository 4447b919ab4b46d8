"""JSON Lines and JSON arrays, streamed."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from textnb.cells import as_cells
from textnb.errors import Notify, TextnbError, ignore
from textnb.files.decode import check_size
from textnb.files.mojibake import repaired_cells
from textnb.limits import MAX_COLUMNS, Limits
from textnb.tables.nested import records_within, unpaged

# Numbers stay as written.
_decoder = partial(
    json.JSONDecoder,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: name.replace("NaN", ""),
)
_STRICT, _LENIENT = _decoder(), _decoder(strict=False)  # scrapers leave raw newlines in strings
_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\s*\[\s*"(?:[^"\\\n]|\\.)*"\s*,\s*"')
# `window.YTD.tweets.part0 = [`, `const data = {`, or JSONP's `callback({`.
_SCRIPT_START = re.compile(
    r"(?:\s*+//[^\n]*+)*+\s*+(?:export\s+default\s|(?:export\s+)?(?:(?:var|let|const)\s+)?"
    r"[\w$.]++\s*+[=(])\s*+(?=[\[{])"
)
# Between values, or at the end of such a script.
_GAP = re.compile(r"(?:[\s,;)\ufeff\x1e]+|(?:export default |module\.exports = )[\w$]+)*")
_LINES_SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_TOKEN = 16  # an error this near the end of a block may be a cut `\\uXXXX` or `false`


def looks_like_json(text: str) -> bool:
    return bool(_START.match(text, _script_length(text)))


def _script_length(text: str) -> int:
    return script.end() if (script := _SCRIPT_START.match(text)) else 0


def json_columns(
    path: str,
    blocks: Iterator[str],
    limits: Limits,
    earlier_keys: Sequence[str] | None = None,
    notify: Notify = ignore,
) -> Iterator[dict[str, Sequence[str]]]:
    """Yield chunks of columns. A key, once seen, is a column of every later chunk.

    Give `earlier_keys` if the blocks are only a part of the file.
    """
    names = dict.fromkeys(earlier_keys or ())
    chunks = _Scanner(path).chunks(blocks, limits)
    try:
        if earlier_keys is None:
            chunks = _unwrapped(path, chunks, notify)
        for values, has_surrogates in chunks:
            records = list(map(_flat, unpaged(values))) if _are_nested(values) else values
            names.update(dict.fromkeys(chain.from_iterable(records)))
            if len(names) > MAX_COLUMNS:
                raise TextnbError(f"{path}: over {MAX_COLUMNS:,} keys; give a list of records")
            columns = {
                name: _cells(list(map(dict.get, records, repeat(name))))
                for name in names or ["text"]
            }
            columns = _without_surrogates(columns) if has_surrogates else columns
            yield {name: repaired_cells(cells) for name, cells in columns.items()}
    except RecursionError:
        raise TextnbError(f"{path}: JSON nested too deeply; give a list of flat records") from None


class _Scanner:
    """Finds the values of top-level arrays, and top-level values that are not arrays."""

    def __init__(self, path: str) -> None:
        self._path, self._line, self._in_array = path, 1, False
        self._is_at_start = True

    def chunks(self, blocks: Iterator[str], limits: Limits) -> Iterator[tuple[list[Any], bool]]:
        pending, unfinished = "", 0
        for block in chain(filter(None, blocks), [""]):
            pending += block
            if block and len(pending) < 2 * unfinished:  # or a huge record takes quadratic time
                continue
            values, end = self._scan(pending, is_last=not block)
            if values:
                yield values, bool(_SURROGATE_ESCAPE.search(pending))
            self._line += pending.count("\n", 0, end)
            pending = pending[end:]
            unfinished = len(pending)
            place = f"{self._path}, line {self._line}"
            check_size(unfinished, place, "a JSON value", "save the records as JSON Lines", limits)
        if self._in_array:
            raise TextnbError(f"{self._path}: the JSON array never closes; export it again")

    def _scan(self, text: str, is_last: bool) -> tuple[list[Any], int]:
        values: list[Any] = []
        position = _script_length(text) if self._is_at_start else 0
        self._is_at_start = False
        while True:
            gap = _GAP.match(text, position)
            position = gap.end() if gap else position
            if position == len(text):
                return values, position
            if text[position] == ("]" if self._in_array else "["):
                self._in_array = not self._in_array
                position += 1
                continue
            if not values:
                values, position = self._run_of_objects(text, position)
                if values:
                    continue
            try:
                value, end = _LENIENT.raw_decode(text, position)
            except json.JSONDecodeError as error:
                is_cut = "Unterminated" in error.msg or error.pos > len(text) - _LONGEST_TOKEN
                if is_cut and not is_last:
                    return values, position
                raise self._error(text, position, f"not valid JSON ({error.msg})") from None
            if isinstance(value, list) and all(isinstance(item, dict) for item in value):
                values += value  # a page of records
            elif isinstance(value, dict) or text[position] == '"':
                values.append(value)
            else:
                raise self._error(text, position, "a record must be a JSON object or string")
            position = end

    def _run_of_objects(self, text: str, start: int) -> tuple[list[Any], int]:
        """A regular block's records, parsed in one call, and where they end; none if irregular."""
        end = max(start, text.rfind("},") + 1 if self._in_array else text.rfind("\n"))
        run = text[start:end] if self._in_array else text[start:end].replace("\n", ",\n")
        with suppress(json.JSONDecodeError):
            values = _STRICT.decode(f"[{run}]")
            is_tidy = self._in_array or len(values) == len(run) - (end - start) + 1
            if is_tidy and set(map(type, values)) == {dict}:
                return values, end
        return [], start

    def _error(self, text: str, position: int, cause: str) -> TextnbError:
        line = self._line + text.count("\n", 0, position)
        return TextnbError(f"{self._path}, line {line}: {cause}; mend or remove that record")


def _unwrapped(
    path: str, chunks: Iterator[tuple[list[Any], bool]], notify: Notify
) -> Iterator[tuple[list[Any], bool]]:
    """A file's only object may hold the table: `{"data": [...]}`, or pandas' columns."""
    first = list(islice(chunks, 2))
    if len(first) == 1 and len(first[0][0]) == 1 and isinstance(first[0][0][0], dict):
        records, places = records_within(first[0][0][0], bool(_LINES_SUFFIX.search(path)))
        if any(places):
            named = ", ".join(".".join(keys) for keys in places[:3]) + ", …" * (len(places) > 3)
            notify(f"{path}: read the records under {named}: {len(records):,}")
        first = [(records, first[0][1])]
    return chain(first, chunks)


def _are_nested(values: list[Any]) -> bool:
    if set(map(type, values)) != {dict}:
        return True
    kinds = set(map(type, chain.from_iterable(map(dict.values, values))))
    return dict in kinds or (list in kinds and unpaged(values) is not values)


def _flat(record: Any, prefix: str = "") -> dict[str, Any]:
    """`{"user": {"age": 3}}` has the column `user.age`; a bare string is a text."""
    if isinstance(record, str):
        return {"text": record}
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def _cells(values: list[Any]) -> list[str]:
    if bool in set(map(type, values)):
        values = [str(value).lower() if isinstance(value, bool) else value for value in values]
    return as_cells(values)


def _without_surrogates(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Text cut in the middle of an emoji leaves half of one, which no encoding can write."""
    return {
        _SURROGATE.sub("\ufffd", name): [_SURROGATE.sub("\ufffd", cell) for cell in cells]
        for name, cells in columns.items()
    }
