"""The words and the tags of an HTML part."""

import re
from contextlib import suppress
from html import unescape
from itertools import repeat

# Every branch succeeds once begun or stops at the next "<", so the time is linear.
_MARKUP = re.compile(
    r"<(?:[sS](?i:(?:tyle|cript)\b(?:[^<]++|<(?!/s(?:tyle|cript)))*+)"
    r"|(/?[a-zA-Z][a-zA-Z0-9]*+)[^<>]*+>"
    r"|!--(?:[^-]++|-(?!->))*+(?:-->)?"
    r"|[!?][^<>]*+>)"
)
# These tags and comments don't part words on screen, so spam hides them inside words.
_INLINE = ["b", "big", "em", "font", "i", "s", "small", "span", "strong", "u", "wbr"]
_GAPS: dict[str | None, str] = {None: ""} | {
    slash + spelling: ""
    for tag in _INLINE
    for spelling in (tag, tag.upper())
    for slash in ("", "/")
}


def read_html(html: str, limit: int) -> tuple[str, list[str]]:
    """Up to `limit` characters of the text, and the distinct tags in order of first use."""
    pieces = _MARKUP.split(html)
    tags = pieces[1::2]
    pieces[1::2] = map(_GAPS.get, tags, repeat(" "))
    text = " ".join("".join(pieces).replace("&nbsp;", " ").split())
    with suppress(ValueError):  # a character's number with thousands of digits
        text = unescape(text[: 4 * limit])  # previews are padded with runs of &zwnj;
    return text[:limit], [tag for tag in dict.fromkeys(tags) if tag and tag[0] != "/"]
