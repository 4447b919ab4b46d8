"""Keeping users' text as text, in a terminal, a spreadsheet or a UTF-8 file."""

import re
from collections.abc import Sequence

# Controls, line separators, bidi controls, and the surrogates that stand for undecodable bytes.
UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_DIRECTION_MARKS = "\u061c\u200e\u200f"  # invisible, and usual in Arabic and Hebrew
_FORMULA_STARTS = "=+-@\t\r"
_FORMULA_LINE = re.compile(f"\n[{re.escape(_FORMULA_STARTS)}]")
# "+1" is a usual label, but a long number after a plus is a telephone number, which is text.
_SIGNED_NUMBER = r"(-(\d+([.,]\d*)?|\.\d+)|\+\d(\.\d+)?)([eE][+-]?\d+)?"
_STANDARD_INPUT = r"-(:\d+)?"  # as a source
_HARMLESS = re.compile(f"{_SIGNED_NUMBER}|{_STANDARD_INPUT}", re.ASCII)


def printable(text: str) -> str:
    """Return `text` as one line that cannot steer a terminal.

    Brackets are left alone: give the result to rich as a `Text`, or with `markup=False`.
    """
    return text if text.isprintable() else UNPRINTABLE.sub(_replacement, text)


def _replacement(match: re.Match[str]) -> str:
    if match[0] in _DIRECTION_MARKS:
        return ""
    return " " if match[0].isspace() else "\ufffd"


def without_formulas(cells: Sequence[str]) -> Sequence[str]:
    """Put an apostrophe before each cell that a spreadsheet would take for a formula."""
    if not _FORMULA_LINE.search("\n".join(["", *cells])):
        return cells
    return [
        f"'{cell}"
        if cell and cell[0] in _FORMULA_STARTS and not _HARMLESS.fullmatch(cell)
        else cell
        for cell in cells
    ]


def utf8(text: str) -> bytes:
    r"""Encode `text`; a file name's undecodable byte becomes an escape such as `\udce9`."""
    return text.encode("utf-8", "backslashreplace")
