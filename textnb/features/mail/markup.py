"""The words and the tags of an HTML part."""

import re
from html import unescape
from itertools import repeat

# Every branch succeeds once begun or stops at the next "<", so the time is linear.
_MARKUP = re.compile(
    r"<(?:/[a-zA-Z][^<>]*+>"
    r"|(?i:(?:style|script)\b(?:[^<]++|<(?!/s(?:tyle|cript)))*+)"
    r"|([a-zA-Z][a-zA-Z0-9]*+)[^<>]*+>"
    r"|!--(?:[^-]++|-(?!->))*+(?:-->)?"
    r"|[!?][^<>]*+>)"
)
# These don't part words on screen, so spam hides them inside words.
_INLINE = ["b", "big", "em", "font", "i", "s", "small", "span", "strong", "u", "wbr"]
_GAPS = dict.fromkeys([None, *_INLINE, *map(str.upper, _INLINE)], "")


def read_html(html: str) -> tuple[str, list[str]]:
    """The visible text, and the distinct tag names in order of first use."""
    pieces = _MARKUP.split(html)
    tags = pieces[1::2]
    pieces[1::2] = map(_GAPS.get, tags, repeat(" "))
    text = unescape("".join(pieces).replace("&nbsp;", " "))
    return " ".join(text.split()), [tag for tag in dict.fromkeys(tags) if tag]
