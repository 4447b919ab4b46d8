"""Mojibake: UTF-8 that some program read as a Windows code page, as in `wouldnâ€™t`.

ftfy decides what is mojibake and repairs it. It is too slow to be shown every text, so it gets only
the stretches where two or three characters that are typical of it stand together.
"""

import re
from collections.abc import Sequence
from itertools import filterfalse

# In UTF-8: what Windows-1252 or Windows-1250 makes of a continuation byte, and of a whole sequence.
# Each pattern starts with a fixed byte, which makes the search several times as fast.
_CONTINUATION = rb"(?:[\xc2\xc4-\xc6\xcb].|\xe2[\x80\x82\x84].)"
# Not a word in capitals before a closing quote or an ellipsis, such as “AMANHÃ”.
_NOT_CAPITALS = rb"(?!(?<=[A-Z].).(?:\xe2\x80[\x99\x9c\x9d\xa6]|\xc2[\xa0\xbb])(?![A-Za-z]))"
_SUSPECTS = {
    first[0]: re.compile(
        rb"%b%b(?:%b|%b%b)%b" % (first, _NOT_CAPITALS, of_two, of_more, *[_CONTINUATION] * 2)
    )
    for first, of_two, of_more in [
        (b"\xc3", rb"[\x82-\x9b]", rb"[\xa0-\xb0]"),
        (b"\xc4", rb"[\x82\xb9]", rb"[\x83\x91]"),
    ]
}
_STRETCH_END = re.compile(rb'[\t\n\r",;|]|\Z')  # a neighbouring cell may be undamaged


def repaired_utf8(data: bytes) -> bytes:
    """Whole lines, or a whole text, with any mojibake repaired."""
    if data.isascii():
        return data
    for first, suspects in _SUSPECTS.items():
        if first not in data:  # many times as fast as the pattern's search
            continue
        parts, done = [], 0
        while found := suspects.search(data, done):
            from ftfy import fix_encoding

            start = max(done, *(data.rfind(gap, done, found.start()) for gap in b" \t\n,"))
            end = next(_STRETCH_END.finditer(data, found.end())).start()
            stretch = fix_encoding(data[start:end].decode("utf-8", "replace"))
            parts += [data[done:start], stretch.encode("utf-8", "replace")]
            done = end
        if parts:
            data = b"".join([*parts, data[done:]])
    return data


def repaired(text: str) -> str:
    return repaired_utf8(text.encode()).decode() if _is_suspect(text) else text


def repaired_cells(cells: Sequence[str]) -> Sequence[str]:
    is_suspect = isinstance(cells, list) and _is_suspect(" ".join(filterfalse(str.isascii, cells)))
    return list(map(repaired, cells)) if is_suspect else cells


def _is_suspect(text: str) -> bool:
    data = b"" if text.isascii() else text.encode()
    return any(suspects.search(data) for suspects in _SUSPECTS.values())
