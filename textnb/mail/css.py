"""As much of CSS as tells whether text can be seen."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

Colour = tuple[float, float, float, float]  # red, green, blue and alpha, from 0 to 1
Declarations = tuple[tuple[str, str, bool], ...]  # property, value, and whether it is !important

MIN_FONT_PIXELS = 3.0
MIN_OPACITY = 0.1
MIN_CONTRAST = 0.08  # the largest difference in red, green or blue: #eee on white is below it
OFF_SCREEN_PIXELS = 500
PHONE_PIXELS, DESKTOP_PIXELS = 375, 1000  # screens' widths
_MAX_VALUE = 200  # characters

_COMMENT = re.compile(r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|<!--|-->")
_ESCAPE = re.compile(r"\\(?:([0-7][0-9a-f]|0{1,4}[0-7][0-9a-f])\s?|([g-z]))")
_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|color|background(?:-color|-image)?|font(?:-size)?"
    r"|(?:max-)?(?:height|width)|overflow(?:-[xy])?|position|left|top|right|text-indent"
    r"|margin-(?:left|top)|clip(?:-path)?|transform)\s*+:([^;!]*+)(!\s*+important)?"
)
_LENGTH = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d*+)?|\.\d++))([a-z%]*+)")
_FONT_SIZE = re.compile(r"(?<!\S)(?:[\d.]++[a-z%]++|0(?![\d.]))")  # in the shorthand `font`
_VALUE = re.compile(r"[\w#-]++(?:\([^()]*+\))?")
_SHRUNK = re.compile(
    r"scale[xy]?\(\s*0(?:\.0\d*)?\s*[,)]|rect\((?:\s*+[01](?:px)?[\s,]*+){4}\)"
    r"|inset\(\s*(?:[5-9]\d|100)%\s*\)|circle\(\s*0(?:px|%)?\s*\)"
)
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16}
_OF_FONT_SIZE = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_BRACE = re.compile(r"([{}])")
_WIDTH_QUERY = re.compile(r"\(\s*(min|max)-(?:device-)?width\s*:([^()]*+)\)")
_ANY_SCREEN = {"only", "screen", "all", "and"}


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """What an element passes on to its text and its children.

    Looks are keys in a cache, so they hash by identity, and `look_of` reuses equal ones.
    """

    font_pixels: float = 16.0
    colour: Colour = (0, 0, 0, 1)
    background: Colour | None = (1, 1, 1, 1)  # None for a picture
    opacity: float = 1.0
    is_invisible: bool = False  # by `visibility`, which a child can undo
    is_removed: bool = False  # with all that is inside it
    shows_text: bool = True


DEFAULT_LOOK = Look()
_shared_look = lru_cache(maxsize=1024)(Look)


class Rule(NamedTuple):
    selector: str
    declarations: Declarations


def declarations(style: str) -> Declarations:
    """Those of a `style` attribute, or of a rule's block, that can hide text."""
    style = ";" + (_COMMENT.sub("", style) if "/*" in style else style).lower()
    if "\\" in style:
        style = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), style)
    found = _DECLARATION.findall(style)
    return tuple((name, value.strip()[:_MAX_VALUE], bool(mark)) for name, value, mark in found)


def rules(sheet: str) -> Iterator[Rule]:
    """The rules that hold on a desktop's screen, and those that reveal something on a phone's."""
    pieces = _BRACE.split(_COMMENT.sub("", sheet))
    # For each open block: what came before its brace, and the screens on which it holds.
    blocks = [("@", {PHONE_PIXELS, DESKTOP_PIXELS})]
    for text, brace in zip(pieces[::2], [*pieces[1::2], "}"], strict=True):
        if brace == "{":
            prelude, screens = text.rpartition(";")[2].strip(), blocks[-1][1]
            if prelude.startswith("@"):
                screens = {width for width in screens if _holds(prelude.lower(), width)}
            blocks.append((prelude, screens))
        elif len(blocks) > 1:
            selectors, screens = blocks.pop()
            found = declarations(text) if screens and not selectors.startswith("@") else ()
            if DESKTOP_PIXELS not in screens:
                found = tuple(d for d in found if d[0] == "display" and d[1] != "none")
            if found:
                yield from (Rule(selector.strip(), found) for selector in selectors.split(","))


def _holds(at_rule: str, width: int) -> bool:
    if not at_rule.startswith("@media"):
        return at_rule.startswith(("@supports", "@layer")) and " not" not in at_rule
    return any(
        set(_WIDTH_QUERY.sub(" ", query).split()) <= _ANY_SCREEN
        and all(
            (width >= _pixels(limit.strip(), 0)) == (bound == "min")
            for bound, limit in _WIDTH_QUERY.findall(query)
        )
        for query in at_rule.removeprefix("@media").split(",")
    )


def look_of(parent: Look, cascade: Declarations) -> Look:
    """An element's look, given its declarations from the weakest to the strongest."""
    style: dict[str, str] = {}
    for name, value, _ in sorted(cascade, key=lambda declaration: declaration[2]):
        if name == "font":
            name, value = "font-size", size[0] if (size := _FONT_SIZE.search(value)) else "medium"
        elif name.startswith("background"):
            if name != "background-color":
                style["background-image"] = value
            if name == "background-image":
                continue
            name = "background-color"
        style[name] = value
    font_pixels = _font_pixels(style.get("font-size", "inherit"), parent.font_pixels)
    colour = _colour(style.get("color", "")) or parent.colour
    background = _background(style, parent.background)
    opacity = parent.opacity * min(_pixels(style.get("opacity", ""), 1, font_pixels=1), 1)
    visibility = style.get("visibility")
    is_invisible = visibility in ("hidden", "collapse") or (
        parent.is_invisible and visibility != "visible"
    )
    is_removed = parent.is_removed or opacity < MIN_OPACITY or _is_removed(style)
    shows_text = (
        not (is_removed or is_invisible)
        and font_pixels >= MIN_FONT_PIXELS
        and _contrast(colour, background) >= MIN_CONTRAST
    )
    return _shared_look(
        font_pixels, colour, background, opacity, is_invisible, is_removed, shows_text
    )


def _is_removed(style: dict[str, str]) -> bool:
    if style.get("display") == "none":
        return True
    overflow = {style.get(name) for name in ("overflow", "overflow-x", "overflow-y")}
    if overflow & {"hidden", "clip", "auto", "scroll"}:
        sizes = (style.get(name, "") for name in ("height", "max-height", "width", "max-width"))
        if any(0 <= _pixels(size, -1) < MIN_FONT_PIXELS for size in sizes):
            return True
    offsets = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        offsets += "left", "top", "right"
    if any(_pixels(style[name], 0) <= -OFF_SCREEN_PIXELS for name in offsets if name in style):
        return True
    return any(_SHRUNK.search(style[n]) for n in ("transform", "clip", "clip-path") if n in style)


def _pixels(length: str, default: float, font_pixels: float = 16) -> float:
    if not (found := _LENGTH.fullmatch(length)):
        return default
    number, unit = float(found[1]), found[2]
    if unit in _OF_FONT_SIZE:
        return number * _OF_FONT_SIZE[unit] * font_pixels
    return number * _PIXELS.get(unit, 10)  # the rest are hundredths of the screen


def _font_pixels(size: str, inherited: float) -> float:
    if size in ("inherit", "unset", "smaller", "larger") or size.startswith("-"):
        return inherited
    return _pixels(size, DEFAULT_LOOK.font_pixels, inherited)


def _colour(value: str) -> Colour | None:
    return _parsed_colour(value) if 0 < len(value) < 60 else None


@lru_cache(maxsize=1024)
def _parsed_colour(value: str) -> Colour | None:
    from tinycss2.color4 import Color, parse_color

    try:
        colour = parse_color(value)
        if not isinstance(colour, Color):
            return None
        red, green, blue = (min(max(part, 0), 1) for part in colour.to("srgb").coordinates)
    except (ValueError, NotImplementedError):  # a colour space that it can't convert
        return None
    return red, green, blue, colour.alpha


def _background(style: dict[str, str], behind: Colour | None) -> Colour | None:
    picture = style.get("background-image", "")
    if "url(" in picture or "gradient(" in picture:
        return None
    values = _VALUE.findall(style.get("background-color", ""))
    if not (colour := next(filter(None, map(_colour, values)), None)):
        return behind
    if (alpha := colour[3]) == 1:
        return colour
    if behind is None:
        return None
    red, green, blue = (alpha * colour[n] + (1 - alpha) * behind[n] for n in range(3))
    return red, green, blue, 1


def _contrast(colour: Colour, background: Colour | None) -> float:
    difference = max(abs(colour[n] - background[n]) for n in range(3)) if background else 1
    return difference * colour[3]
