"""Unicode normalization and case folding, so that texts which read the same get the same tokens."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

CodePoints = NDArray[np.uint32]

# Only tags that turn up in pasted or scraped prose, so that `a <b` and `<me@example.com>` survive.
_TAG = re.compile(
    r"<(?:br ?/?|/?(?i:a|b|blockquote|br|div|em|font|h[1-6r]|i|img|li|ol|p|span|strong|u|ul)"
    r"(?:\s[^<>=]{1,40}=[^<>]{0,1000})?\s?/?)>"
)
_BREAK = re.compile("<br />")  # scraped reviews are full of it, and a literal is found faster
# With the semicolon only: `&copy=1` in a link is not an entity.
_ENTITY = re.compile(r"&(?:\w{2,32}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")

_LOOK_ALIKES = dict.fromkeys("‘’‛ʼ´′", "'") | dict.fromkeys("“”„‟", '"') | {"İ": "i"}
# The next two are compiled at first use: wide ranges take milliseconds, and ASCII needs neither.
_INVISIBLE = "[\u034f\ufe00-\ufe0f\U000e0100-\U000e01ef]"
# Scripts that don't mark their words with spaces, and Hangul, whose words carry their particles.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)

# Tables by code point, filled as characters are met: all of Unicode would take seconds.
_UNSEEN, _JOINS, _STANDS_ALONE = range(3)
_roles = np.zeros(0x110000, np.uint8)
_is_kept = np.zeros(0x110000, np.bool_)  # known to fold to itself
_is_kept[:128] = True
_folded = np.zeros(0x110000, np.uint32)  # 0 if it folds to nothing or to several characters


def code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def strip_markup(text: str) -> str:
    """The text without its HTML tags and entities."""
    if "<" in text and "<" in (text := _BREAK.sub(" ", text)):
        text = _TAG.sub(" ", text)
    if "&" in text:
        import html

        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text


@lru_cache(maxsize=1024)
def fold_character(character: str) -> str:
    """What a character counts as: no case or compatibility forms, nothing if it is invisible."""
    category = unicodedata.category(character)
    if category == "Cf" or re.match(_INVISIBLE, character):
        return ""
    if category in ("Cc", "Cs", "Zl", "Zp", "Zs"):
        return " "
    if character not in _LOOK_ALIKES:
        character = unicodedata.normalize("NFKC", character).casefold()
    return "".join(_LOOK_ALIKES.get(part, part) for part in character)


def fold(texts: Sequence[str]) -> list[bytes]:
    """Each text as folded UTF-8, except that ASCII letters keep their case."""
    wide = [text for text in texts if not text.isascii()]
    folded = iter(_fold_non_ascii(wide) if wide else ())
    return [(text if text.isascii() else next(folded)).encode() for text in texts]


def stands_alone(characters: CodePoints) -> NDArray[np.bool_]:
    """Which characters are tokens by themselves rather than parts of words."""
    if not (roles := _roles.take(characters)).all():
        _fill_tables(characters)
        roles = _roles.take(characters)
    alone: NDArray[np.bool_] = roles == _STANDS_ALONE
    return alone


def _fill_tables(characters: CodePoints) -> None:
    """Add any new characters to the tables by code point."""
    unseen = characters[_roles.take(characters) == _UNSEEN]
    for code in np.bincount(unseen).nonzero()[0].tolist():
        character = chr(code)
        folded = fold_character(character)
        _folded[code] = ord(folded) if len(folded) == 1 else 0
        _is_kept[code] |= folded == character
        joins = unicodedata.category(character)[0] in "LMN" and not re.match(_UNSPACED, character)
        # Written last, so another thread never sees a half-filled entry.
        _roles[code] = _JOINS if joins else _STANDS_ALONE


def _fold_non_ascii(texts: list[str]) -> list[str]:
    characters = code_points("\0".join(text.replace("\0", " ") for text in texts)).copy()
    places = (~_is_kept.take(characters)).nonzero()[0]
    codes = characters[places]
    _fill_tables(codes)
    characters[places] = folded = _folded.take(codes)
    joined = str(characters.data, "utf-32-le", "surrogatepass")
    if len(resized := (folded == 0).nonzero()[0]):
        cuts = places[resized].tolist()
        parts = [""] * (2 * len(cuts) + 1)
        parts[::2] = [
            joined[start + 1 : stop] for start, stop in pairwise([-1, *cuts, len(joined)])
        ]
        parts[1::2] = map(fold_character, map(chr, codes[resized].tolist()))
        joined = "".join(parts)
    return [unicodedata.normalize("NFC", text) for text in joined.split("\0")]
