"""Paragraphs as the bytes of a document, in each format that textnb reads."""

import io
import zipfile
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from textwrap import wrap

import docx
import odfdo
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

_PAGE_LINES = 50


def _html(paragraphs: Sequence[str]) -> bytes:
    body = "".join(f'<div class="entry"><p>{escape(text)}</p></div>\n' for text in paragraphs)
    return f'<!doctype html><meta charset="utf-8"><title>Notes</title>{body}'.encode()


def _rtf(paragraphs: Sequence[str]) -> bytes:
    escapes = str.maketrans({mark: "\\" + mark for mark in "\\{}"})
    body = "".join(f"{{\\pard\\fs22 {text.translate(escapes)}\\par}}\n" for text in paragraphs)
    return f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0 Arial;}}}}\n{body}}}".encode("ascii", "ignore")


def _docx(paragraphs: Sequence[str]) -> bytes:
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    return _filled(_blank("docx"), "word/document.xml", "<w:body>", body)


def _odt(paragraphs: Sequence[str]) -> bytes:
    body = "".join(f"<text:p>{escape(text)}</text:p>" for text in paragraphs)
    return _filled(_blank("odt"), "content.xml", "<office:text>", body)


def _pdf(paragraphs: Sequence[str]) -> bytes:
    escapes = str.maketrans({mark: "\\" + mark for mark in "\\()"})
    lines = [line.translate(escapes) for text in paragraphs for line in wrap(text, 90)]
    font = _pdf_dictionary(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    writer, content = PdfWriter(), io.BytesIO()
    for start in range(0, len(lines), _PAGE_LINES):
        shown = "".join(f"({line}) Tj T*\n" for line in lines[start : start + _PAGE_LINES])
        page, drawing = writer.add_blank_page(595, 842), StreamObject()
        drawing.set_data(f"BT /F1 11 Tf 14 TL 60 780 Td\n{shown}ET".encode("ascii", "ignore"))
        page[NameObject("/Resources")] = _pdf_dictionary(Font=_pdf_dictionary(F1=font))
        page.replace_contents(drawing.flate_encode())
    writer.write(content)
    return content.getvalue()


def _pdf_dictionary(**entries: object) -> DictionaryObject:
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


@cache
def _blank(format: str) -> dict[str, bytes]:
    """The members of an empty document, with its library's default styles."""
    content = io.BytesIO()
    (docx.Document() if format == "docx" else odfdo.Document("text")).save(content)
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _filled(blank: dict[str, bytes], member: str, tag: str, body: str) -> bytes:
    filled, content = blank[member].replace(tag.encode(), (tag + body).encode()), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in (blank | {member: filled}).items():
            archive.writestr(name, data)
    return content.getvalue()


WRITERS: dict[str, Callable[[Sequence[str]], bytes]] = {
    "pdf": _pdf,
    "docx": _docx,
    "odt": _odt,
    "html": _html,
    "rtf": _rtf,
}
