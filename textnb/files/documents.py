"""The text that a reader sees in an HTML, RTF, Word, OpenDocument or PDF file."""

import logging
import posixpath
import re
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO

from textnb.errors import TextnbError
from textnb.files.decode import check_size
from textnb.files.walk import MAX_EXPANSION_RATIO, Entry, reading

_UNSHOWN = "head, script, style, template, noscript, iframe, svg, [hidden]"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, dd, div, dt, figcaption, footer, "
    "h1, h2, h3, h4, h5, h6, header, hr, li, main, nav, option, p, pre, section, summary, td, th"
)
_LINE_BREAK = "\u2029"  # between blocks, where the source's own line ends are only spaces
# Word keeps deleted and moved text while changes are tracked, and a second copy of a text box.
# These paths have no union (`|`), which libxml2 takes quadratic time to merge.
_WORD_PARTS = (
    "descendant::*[self::w:p or self::w:r]"
    "[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name() = 'Fallback'])]"
)
_ODT_TYPE = b"application/vnd.oasis.opendocument.text"
_ODT_UNSHOWN = (
    "//*[self::text:tracked-changes or self::office:annotation or self::text:note-citation]"
)
_ODT_PARAGRAPHS = (
    "descendant::*[self::text:p or self::text:h][not(ancestor::text:p or ancestor::text:h)]"
)

# pypdf logs each flaw that it works round, which would otherwise reach standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def html_text(html: str) -> str:
    """A line for each paragraph, heading, list item or cell."""
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    styled = page.css("[style]")
    hidden = [node for node in styled if _HIDING_STYLE.search(node.attributes["style"] or "")]
    for node in [*hidden, *page.css(_UNSHOWN)]:
        if node.tag not in ("html", "body"):  # which a script reveals once the page has loaded
            node.decompose(recursive=False)
    for node in page.css(_BLOCKS):
        node.insert_before(_LINE_BREAK)
        node.insert_after(_LINE_BREAK)
    blocks = page.body.text().split(_LINE_BREAK) if page.body else []
    return "\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def rtf_text(rtf: str) -> str:
    from striprtf.striprtf import rtf_to_text

    text: str = rtf_to_text(rtf, errors="replace")  # type: ignore[no-untyped-call]
    # RTF spells an emoji as the two halves of a surrogate pair.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip("\0 \r\n")


def pdf_text(entry: Entry) -> str:
    from pypdf import PdfReader

    with entry.seekable() as content:
        pages, markup, characters = PdfReader(content).pages, 0, 0
        for page in pages:  # all are measured first, as unpacking is far quicker than parsing
            if (drawing := page.get_contents()) is not None:
                markup += len(drawing.get_data())
                _check_markup(entry, markup)
        texts = []
        for page in pages:
            texts.append(page.extract_text())
            characters += len(texts[-1])
            _check_markup(entry, characters)
    return "\n".join(texts).encode("utf-8", "replace").decode().strip()


def zipped_reader(entry: Entry) -> Callable[[Entry], str] | None:
    """The reader of an office file that is a text document. Any other may be a workbook."""
    with reading(entry.path), entry.seekable() as content, zipfile.ZipFile(content) as archive:
        names = archive.namelist()
        if any(name.startswith("word/document") for name in names):
            return _docx_text
        is_odt = "mimetype" in names and archive.open("mimetype").read(len(_ODT_TYPE)) == _ODT_TYPE
    return _odt_text if is_odt else None


def _docx_text(entry: Entry) -> str:
    """Only the main part is parsed. The styles take far longer, and far more memory."""
    from docx.opc.constants import RELATIONSHIP_TYPE
    from docx.oxml import parse_xml

    with _checked_zip(entry) as content, zipfile.ZipFile(content) as archive:
        links = parse_xml(archive.read("_rels/.rels"))
        main = {link.get("Type"): link.get("Target") for link in links}
        name = posixpath.normpath(main[RELATIONSHIP_TYPE.OFFICE_DOCUMENT]).lstrip("/")
        document = parse_xml(archive.read(name))
    parts = document.xpath(_WORD_PARTS)
    return "".join("\n" if part.tag.endswith("}p") else part.text for part in parts).strip()


def _odt_text(entry: Entry) -> str:
    from io import BytesIO

    from odfdo import Document

    with _checked_zip(entry) as content:
        body = Document(BytesIO(content.read())).body
        for unshown in body.get_elements(_ODT_UNSHOWN):
            unshown.delete()
        for spaces in body.get_elements("//text:s[@text:c]"):  # its count could be billions
            spaces.del_attribute("text:c")
        return "\n".join(part.inner_text for part in body.get_elements(_ODT_PARAGRAPHS)).strip()


def _checked_zip(entry: Entry) -> AbstractContextManager[IO[bytes]]:
    """The libraries unpack every member, but never more of one than its stated size."""
    with entry.seekable() as content, zipfile.ZipFile(content) as archive:
        members = archive.infolist()
        stored = content.seek(0, 2)
    allowed = entry.limits.expansion_allowance + MAX_EXPANSION_RATIO * stored
    if sum(member.file_size for member in members) > allowed:
        raise TextnbError(
            f"{entry.path}: expands to over {MAX_EXPANSION_RATIO} times its size; save it as text"
        )
    markup = [member for member in members if member.filename.endswith((".xml", ".rels"))]
    _check_markup(entry, sum(member.file_size for member in markup))
    return entry.seekable()


def _check_markup(entry: Entry, size: int) -> None:
    check_size(size, entry.path, "a document", "save it as plain text", entry.limits)
