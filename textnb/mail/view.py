"""A message as its reader sees it. Everything that a model learns of a message comes from this."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from textnb.mail import headers, mime
from textnb.mail.characters import visible_characters, without_invisible, without_look_alikes
from textnb.mail.html import MAX_TAGS, read_html
from textnb.mail.mime import MimePart
from textnb.mail.sender import Check, Sender, authentication, sender_of

MAX_PART_CHARACTERS = 6000  # of each kind, so that plain parts can't crowd out an HTML one
MAX_PART_BYTES = 1 << 24  # encoded. All but a few bytes may be hidden text or a picture.
MAX_COMPARED_CHARACTERS = 100_000

_USUAL_PLAIN_BYTES = 4 * MAX_PART_CHARACTERS
_START_CHARACTERS = 2000  # the start of a disguise mostly has enough unseen words
_URL = re.compile(r"://[^\s<>\"']++")
_HOST = re.compile(r"://(?:[^\s/\\?#@]{1,300}+@)*+([\w.%-]{1,100})")
_SCHEME_AND_HOST = re.compile(f"[^:]*+{_HOST.pattern}")
_WORD = re.compile(r"[^\W\d_]{3,}")


@dataclass(slots=True)
class MessageView:
    """What a mail program shows of a message, and what it doesn't.

    `hidden` and `unshown` are the sender's to fill at no cost, so neither their words nor their
    presence may ever count towards ham. Honest mail has both: a preheader of a line or two, and
    a plain copy of the HTML. `has_unseen_words` tells those from a disguise.
    """

    root: MimePart  # its `headers` are those of `headers.ALLOWED`, undecoded
    subject: str
    sender: Sender
    authentication: tuple[Check, ...]  # by the receiving server; empty if it recorded none
    text: str = ""  # up to MAX_PART_CHARACTERS of plain text, and as many of HTML's
    links: list[str] = field(default_factory=list)  # the URLs that can be seen and followed
    hosts: list[str] = field(default_factory=list)  # of links, pictures and addresses in the text
    tags: list[str] = field(default_factory=list)  # the HTML tags around what is seen
    parts: list[MimePart] = field(default_factory=list)  # shown, or listed as attachments
    hidden: str = ""  # text in the HTML that can't be seen
    unshown: list[MimePart] = field(default_factory=list)  # alternatives to the part that is shown
    whole_text: str = ""  # `text` with a far higher limit, and look-alike letters as written

    def unshown_text(self) -> str:
        texts = (
            read_html(_decoded(part, _USUAL_PLAIN_BYTES), MAX_TAGS // 10).text
            if part.form.media_type == b"text/html"
            else _decoded(part, _USUAL_PLAIN_BYTES)
            for part in [p for top in self.unshown[:10] for p in mime.walk(top) if _is_text(p)][:10]
        )
        return "\n".join(texts)

    def has_unseen_words(self, text: str, least: int) -> bool:
        """Whether `hidden` or `unshown_text()` has so many distinct words that are seen nowhere."""
        if len(text) > 2 * _START_CHARACTERS:
            start = text[:_START_CHARACTERS].rpartition(" ")[0]
            if self.has_unseen_words(start, least):
                return True
        # Splitting is quicker than finding words, and leaves little of a copy of what is seen.
        seen = set(f"{self.subject} {self.whole_text}".split())
        words = _words(set(text.split()) - seen)
        return len(words) >= least and len(words - _words(seen)) >= least


def view_of(raw: bytes) -> MessageView:
    """Any bytes will do."""
    root = mime.root_part(raw, headers.ALLOWED)
    found, charset = root.headers, root.form.charset
    subject = without_look_alikes(without_invisible(headers.subject(found, charset)))
    sender = sender_of(found.get(b"from", b""), charset)
    view = MessageView(root, subject, sender, authentication(root))
    body = _Body(view)
    body.add(root, mime.MAX_DEPTH)
    # With nothing else to read, the reader opens what is attached.
    for part, depth in body.attached:
        if not body.plain and not body.rendered:
            body.open(part, depth)
    view.whole_text = f"{body.plain}\n{body.rendered}"[:MAX_COMPARED_CHARACTERS]
    texts = (body.plain[:MAX_PART_CHARACTERS].strip(), body.rendered[:MAX_PART_CHARACTERS].strip())
    view.text = without_look_alikes("\n".join(texts).strip())
    return view


def host_of(url: str) -> str:
    """In lower case; "" for an address with none, such as mailto:."""
    found = _SCHEME_AND_HOST.match(url, 0, 2000)
    return found[1].lower() if found else ""


class _Body:
    """Fills a view from the parts that a mail program would show."""

    def __init__(self, view: MessageView) -> None:
        self.plain = self.rendered = ""
        self.attached: list[tuple[MimePart, int]] = []  # readable, but only once opened
        self._view, self._tags_left, self._parts_left = view, MAX_TAGS, mime.MAX_PARTS

    def add(self, part: MimePart, depth: int) -> None:
        form = part.form
        if form.media_type.startswith(b"multipart/"):
            if children := self._children(part, depth):
                self._add_multipart(part, children, depth - 1)
                return
            part = mime.as_plain_text(part)
        self._view.parts.append(part)
        media_type = part.form.media_type
        if media_type in (b"text/plain", b"text/html"):
            is_inline = not form.is_attachment
        elif media_type in mime.MESSAGE_TYPES:
            is_inline = not form.is_attachment and b"x-spam-type" not in form.parameters
        elif media_type.startswith(b"text/") and not form.is_attachment:
            is_inline = False
        else:
            return
        if is_inline:
            self.open(part, depth)
        elif media_type in mime.MESSAGE_TYPES or not form.is_attachment:
            self.attached.append((part, depth))

    def open(self, part: MimePart, depth: int) -> None:
        if part.form.media_type in mime.MESSAGE_TYPES:
            for child in self._children(part, depth):
                self.add(child, depth - 1)
        elif part.form.media_type == b"text/html":
            if len(self.rendered) < MAX_PART_CHARACTERS:
                self._add_html(part)
        elif len(self.plain) < MAX_PART_CHARACTERS:
            self._add_plain(part)

    def _children(self, part: MimePart, depth: int) -> list[MimePart]:
        children = mime.children(part, self._parts_left) if depth and self._parts_left else []
        self._parts_left -= len(children)
        return children

    def _add_multipart(self, part: MimePart, children: list[MimePart], depth: int) -> None:
        """A choice of alternatives is not itself listed, so that adding one changes nothing."""
        if part.form.media_type == b"multipart/alternative":
            shown = max(reversed(children), key=_preference)
            others = [child for child in children if child is not shown]
            self._view.unshown += others
            children = [shown, *(c for c in others if c.form.file_name() and not _is_text(c))]
        else:
            self._view.parts.append(part)
        if part.form.media_type == b"multipart/related":  # the rest are what the first refers to
            first = next(filter(_preference, children), None)
            self._view.unshown += [c for c in children if c is not first and _is_text(c)]
            children = [c for c in children if c is first or not _is_text(c)]
        for child in children:
            self.add(child, depth)

    def _add_plain(self, part: MimePart) -> None:
        text = without_invisible(_decoded(part, _USUAL_PLAIN_BYTES)).strip()
        if part.end - part.start > MAX_PART_CHARACTERS and _is_mostly_blank(text):
            text = visible_characters(_decoded(part, MAX_PART_BYTES))[:_USUAL_PLAIN_BYTES]
        if text:
            self.plain += text + "\n"
            urls = _URL.findall(text)
            self._view.links += [f"http{url}" for url in urls]
            self._view.hosts += _HOST.findall(" ".join(urls))

    def _add_html(self, part: MimePart) -> None:
        view, source = self._view, _decoded(part, MAX_PART_BYTES)
        page = read_html(source, self._tags_left)
        self._tags_left = max(self._tags_left - source.count("<"), 0)
        text = page.text[:MAX_COMPARED_CHARACTERS]
        self.rendered += text and text + "\n"
        view.hidden = f"{view.hidden} {page.hidden}"[:MAX_COMPARED_CHARACTERS].strip()
        view.links += page.links
        view.hosts += [*filter(None, map(host_of, page.urls)), *_HOST.findall(text)]
        view.tags += page.tags


def _preference(part: MimePart) -> int:
    """Mail programs show HTML if there is any, and nothing of a type that they don't know."""
    media_type = part.form.media_type
    if media_type.startswith(b"multipart/"):
        inner = [child.form.media_type for child in mime.children(part, mime.MAX_PARTS)]
        return 3 if any(t.startswith((b"text/html", b"multipart/")) for t in inner) else 1
    return {b"text/html": 3, b"text/plain": 2}.get(media_type, 0) * (not part.form.is_attachment)


def _is_text(part: MimePart) -> bool:
    return part.form.media_type.startswith(b"text/") and not part.form.is_attachment


def _is_mostly_blank(text: str) -> bool:
    return len("".join(text[:MAX_PART_CHARACTERS].split())) < MAX_PART_CHARACTERS // 2


def _decoded(part: MimePart, limit: int) -> str:
    return mime.to_text(part.content(limit), part.form.charset)


def _words(texts: Iterable[str]) -> set[str]:
    return set(_WORD.findall(_URL.sub(" ", " ".join(texts)).lower()))
