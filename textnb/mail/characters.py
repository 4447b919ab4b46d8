"""Text as the eye takes it: without invisible characters, and each word in one alphabet."""

import re

# Characters that take no room, and (after them) blanks that Unicode doesn't class as spaces.
_INVISIBLE = re.compile(
    "[\0\xad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef\u115f\u1160\u2800\u3164\uffa0]"
)
# Letters of other alphabets, and beneath them the Latin ones that they look like.
_CYRILLIC = (
    "аеорсухАВЕКМНОРСТХіјѕһԁԛԝӏүІЈЅУҮԚԜӀ",
    "aeopcyxABEKMHOPCTXijshdqwlyIJSYYQWI",
)
_OTHERS = (
    "οαικνρτυχϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹօսոհɑɡ",
    "oaikvptuxcjABEZHIKMNOPTYXCounhag",
)
_LOOK_ALIKES = _CYRILLIC[0] + _OTHERS[0]
_TO_LATIN = str.maketrans(_LOOK_ALIKES, _CYRILLIC[1] + _OTHERS[1])
_TO_CYRILLIC = str.maketrans(_CYRILLIC[1][:18], _CYRILLIC[0][:18])  # those of Russian
_LOOK_ALIKE = re.compile(f"[{_LOOK_ALIKES}]")
_UNLIKE_LATIN = re.compile(f"(?![{_LOOK_ALIKES}])[\u0370-\u058f]")
_LATIN = re.compile("[a-zA-Z]")
_RUSSIAN = re.compile("[а-яёА-ЯЁ]+")
_WORD = re.compile(r"[^\W\d_]+")


def visible_characters(text: str) -> str:
    """Without the characters that can't be seen, and with single spaces."""
    return " ".join(without_invisible(text).split())


def without_invisible(text: str) -> str:
    return text.replace("\0", "") if text.isascii() else _INVISIBLE.sub("", text)


def without_look_alikes(text: str) -> str:
    """`Pаypаl` with Cyrillic letters becomes Latin, and Russian with Latin letters Russian."""
    if text.isascii() or not _LOOK_ALIKE.search(text) or not _LATIN.search(text):
        return text
    if not _UNLIKE_LATIN.search(text):  # then even a word of look-alikes alone is Latin
        return text.translate(_TO_LATIN)
    return _WORD.sub(_in_one_alphabet, text)


def _in_one_alphabet(found: re.Match[str]) -> str:
    word = found[0]
    if word.isascii() or not _LATIN.search(word):
        return word
    if not _UNLIKE_LATIN.search(word):
        return word.translate(_TO_LATIN)
    russian = word.translate(_TO_CYRILLIC)
    return russian if _RUSSIAN.fullmatch(russian) else word
