"""An HTML part as a mail program shows it: which text and links can be seen, and which can't.

Lexbor builds the tree as browsers do. Any other reading of broken markup would let a sender show
one text to the reader and another to the filter.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from textnb.mail import css
from textnb.mail.characters import visible_characters

# Building a tree, and matching a rule, can take time that grows with the square of the tags.
MAX_TAGS = 20_000  # in a message
MAX_ATTRIBUTES = 200  # of a tag
_MAX_REOPENED = 1_000_000  # copies of formatting tags that were left open
_MATCHING_PER_TAG = 100  # steps of work for all of the rules
_MAX_CACHED_STYLE, _MAX_CACHED_SHEET = 2000, 30_000  # characters

_TAG = re.compile(r"<[a-zA-Z/!][^<>]*+>")
_CROWDED_TAG = re.compile(
    rf"""(<[a-zA-Z][^\s/<>]*+(?:[\s/]*+[^\s/<>=]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]*+))?+)"""
    rf"{{{MAX_ATTRIBUTES}}}+)[^<>]++"
)
_FORMATTING_TAG = re.compile(
    r"<(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/][^<>]*+>", re.I
)
# Mail programs drop most pseudo-classes, and no mail is read with the pointer over all of it.
_SELECTOR = re.compile(r"(?:[\w\s.#>+*-]|\[[^][]*+]|:root|:(?:first|last|only)-child){1,200}")
_STEP = re.compile(r"(?:\s*[>+]\s*|\[[^][]*+]|\S)+")  # between descendant combinators
_BARE_COLOUR = re.compile(r"[0-9a-f]{6}")
_NOT_TEXT = {"-comment", "head", "script", "style", "title"}
_NOT_SHOWN = {"datalist", "desc", "dialog", "iframe", "metadata", "noembed", "noframes", "rp"}
_IMPLIED = {"html", "body", "tbody"}  # in the tree, whether or not they were written
_SEEN_WITHOUT_TEXT = {"img", "br", "hr", "input", "area"}
# The attributes that make a link or change a look.
_READ = {"href", "action", "style", "hidden", "color", "size", "bgcolor", "text", "background"}
_COLOURED = {"body", "table", "tbody", "tr", "td", "th"}
# All other tags, unknown ones included, don't part words on screen.
_BLOCKS = _COLOURED | {
    "address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd",
    "details", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2",
    "h3", "h4", "h5", "h6", "header", "hr", "img", "input", "legend", "li", "main", "marquee",
    "nav", "ol", "option", "p", "pre", "section", "select", "summary", "textarea", "ul",
}  # fmt: skip

Attributes = dict[str, str | None]


@dataclass(slots=True)
class Page:
    text: str = ""
    hidden: str = ""
    links: list[str] = field(default_factory=list)  # the URLs that can be seen and followed
    urls: list[str] = field(default_factory=list)  # of links and pictures, in order
    tags: list[str] = field(default_factory=list)  # around what is seen, in order of use


def read_html(source: str, max_tags: int = MAX_TAGS) -> Page:
    """Whatever follows the first `max_tags` tags is taken to be seen."""
    rest = ""
    if (n_tags := source.count("<")) > max_tags:
        rest = "<" + source.split("<", max_tags + 1)[-1]
        source, n_tags = source[: -len(rest)], max_tags
    tree = LexborHTMLParser(_without_costly_attributes(source, n_tags))
    page = _walk(tree, _matched_rules(tree, n_tags))
    if rest:
        rest = _TAG.sub(" ", rest)
        with suppress(ValueError):  # a character's number with thousands of digits
            rest = unescape(rest)
        page.text = visible_characters(f"{page.text} {rest}")
    return page


def _without_costly_attributes(source: str, n_tags: int) -> str:
    """A sender could use these to make the parser's time grow with the square of the source."""
    if len(source) > 1 << 17:
        source = _CROWDED_TAG.sub(r"\1", source)
    # Each block reopens up to three of every distinct formatting tag that was left open.
    allowed = _MAX_REOPENED // (3 * n_tags + 1)
    if n_tags <= allowed:
        return source
    kept: set[str] = set()

    def limited(tag: re.Match[str]) -> str:
        if len(kept) < allowed:
            kept.add(tag[0])
        return tag[0] if tag[0] in kept else f"<{tag[1]}>"

    return _FORMATTING_TAG.sub(limited, source)


def _matched_rules(tree: LexborHTMLParser, n_tags: int) -> dict[int, css.Declarations]:
    """What the style sheets declare for each element, by its `mem_id`, the weakest first."""
    sheets = [
        f"@media {sheet.attributes.get('media') or 'all'}{{{sheet.text()}}}"
        for sheet in tree.tags("style")
    ]
    if not sheets:
        return {}
    rules = [r for sheet in sheets for r in _rules(sheet)]
    matcher = _Matcher(tree, n_tags)
    matched: dict[int, dict[tuple[str, bool], str]] = {}
    for selector, declarations in sorted(rules, key=_specificity):
        for node in matcher.select(selector, len(declarations)):
            style = matched.setdefault(node, {})
            for name, value, is_important in declarations:
                style.pop((name, is_important), None)  # so that the latest comes last
                style[name, is_important] = value
    return {
        node: tuple((name, value, is_important) for (name, is_important), value in style.items())
        for node, style in matched.items()
    }


def _rules(sheet: str) -> list[css.Rule]:
    return (_usable_rules if len(sheet) < _MAX_CACHED_SHEET else _usable_rules.__wrapped__)(sheet)


@lru_cache(maxsize=256)  # a sender's mails have the same sheets
def _usable_rules(sheet: str) -> list[css.Rule]:
    return [rule for rule in css.rules(sheet) if _SELECTOR.fullmatch(rule.selector)]


class _Matcher:
    """Lexbor can take exponential time over `a b c`, so it is asked for each step alone."""

    def __init__(self, tree: LexborHTMLParser, n_tags: int) -> None:
        self._tree, self._n_tags = tree, n_tags
        self._found: dict[str, dict[int, LexborNode]] = {}
        self._budget = _MATCHING_PER_TAG * (n_tags + 500)

    def select(self, selector: str, cost_of_each: int) -> list[int]:
        """The `mem_id`s of the elements that match; none, once the budget is spent."""
        steps = _STEP.findall(selector)
        nodes = self._step(steps.pop()) if steps and self._budget > 0 else {}
        if not nodes or not all(ancestors := [self._step(step) for step in steps]):
            return []
        self._budget -= len(nodes) * (cost_of_each + 1)
        if self._budget <= 0:
            return []
        return [key for key, node in nodes.items() if self._is_inside(node, ancestors)]

    def _step(self, step: str) -> dict[int, LexborNode]:
        if step not in self._found:
            self._found[step] = {}
            with suppress(SelectolaxError):
                self._found[step] = {node.mem_id: node for node in self._tree.css(step)}
            self._budget -= 1 + self._n_tags // 50 + len(self._found[step])
        return self._found[step]

    def _is_inside(self, node: LexborNode, ancestors: list[dict[int, LexborNode]]) -> bool:
        missing = len(ancestors)
        while missing and self._budget > 0 and (parent := node.parent) is not None:
            node = parent
            missing -= node.mem_id in ancestors[missing - 1]
            self._budget -= 1
        return not missing


def _specificity(rule: css.Rule) -> tuple[int, int, int]:
    selector = rule.selector
    types = sum(part[0].isalpha() for part in selector.replace(">", " ").split())
    return selector.count("#"), sum(map(selector.count, ".[:")), types


def _walk(tree: LexborHTMLParser, matched: dict[int, css.Declarations]) -> Page:
    """Depth first. An element is seen if it holds text or a picture that is."""
    page = Page()
    shown: list[str] = []
    hidden: list[str] = []
    # Elements' tags in document order: the first `n_seen` are seen, and the rest are still open.
    tags: list[str] = []
    n_seen = 0
    unseen_urls: list[str] = []  # of the links among the rest
    # The open elements: node, link, whether it parts words, and its parent's look.
    path: list[tuple[LexborNode, str, bool, css.Look]] = []
    node, look = tree.root, css.DEFAULT_LOOK
    while node is not None or path:
        is_seen = False
        if node is None:
            element, url, is_block, look = path.pop()
            if len(tags) > n_seen:
                tags.pop()
                if url:
                    unseen_urls.pop()
            elif url:
                page.links.append(url.strip())
            if is_block:
                shown.append(" ")
            node = element.next
        elif (text := node.text_content) is not None:
            if look.shows_text:
                shown.append(text)
                is_seen = not text.isspace()
            else:
                hidden.append(text)
                # Inside a word, a space that takes no room parts nothing.
                if " " in text and look.font_pixels >= css.MIN_FONT_PIXELS and not look.is_removed:
                    shown.append(" ")
            node = node.next
        elif (tag := node.tag or "-comment") in _NOT_TEXT:
            node = node.next
        else:
            attributes, url, outer_look = node.attributes, "", look
            rules = matched.get(node.mem_id, ()) if matched else ()
            if rules or tag in _NOT_SHOWN or (attributes and not _READ.isdisjoint(attributes)):
                if url := attributes.get("href") or attributes.get("action") or "":
                    unseen_urls.append(url)
                if not look.is_removed:
                    look = _look(look, tag, attributes, rules)
            if is_block := tag in _BLOCKS and not look.is_removed:
                shown.append(" ")
            tags.append(tag)
            path.append((node, url, is_block, outer_look))
            if tag in _SEEN_WITHOUT_TEXT and not (look.is_removed or look.is_invisible):
                is_seen = look.shows_text or tag != "br"
                if picture := attributes.get("src"):
                    page.urls.append(picture)
            node = node.first_child
        if is_seen:
            n_seen = len(tags)
            if unseen_urls:
                page.urls += unseen_urls
                unseen_urls.clear()
    page.tags = [tag for tag in dict.fromkeys(tags) if tag not in _IMPLIED]
    page.text, page.hidden = map(visible_characters, ("".join(shown), " ".join(hidden)))
    return page


def _look(parent: css.Look, tag: str, attributes: Attributes, rules: css.Declarations) -> css.Look:
    implied, style = _implied_style(tag, attributes), attributes.get("style") or ""
    if not (implied or rules or style):
        return parent
    is_short = len(style) + len(implied) + 20 * len(rules) < _MAX_CACHED_STYLE
    return (_styled if is_short else _styled.__wrapped__)(parent, implied, rules, style)


@lru_cache(maxsize=4096)  # a mail repeats a few styles, and a sender's mails the same ones
def _styled(parent: css.Look, implied: str, rules: css.Declarations, style: str) -> css.Look:
    return css.look_of(parent, css.declarations(implied) + rules + css.declarations(style))


def _implied_style(tag: str, attributes: Attributes) -> str:
    """What the tag and its attributes stand for in CSS."""
    if "hidden" in attributes or (tag in _NOT_SHOWN and "open" not in attributes):
        return "display:none"
    if tag == "a":
        return "color:blue" if "href" in attributes else ""
    if tag == "font":
        size = "font-size:medium" if attributes.get("size") else ""
        return _colour_style("color", attributes.get("color")) + size
    if tag not in _COLOURED:
        return ""
    style = _colour_style("background-color", attributes.get("bgcolor"))
    if tag == "body":
        style += _colour_style("color", attributes.get("text"))
    return style + "background-image:url()" if attributes.get("background") else style


def _colour_style(name: str, value: str | None) -> str:
    if not value or ";" in value:
        return ""
    value = value.strip().lower()
    return f"{name}:{'#' if _BARE_COLOUR.fullmatch(value) else ''}{value};"
