import gzip
import io
import sys
import zipfile
import zlib

import docx
import pytest

from textnb.errors import TextnbError
from textnb.inputs.options import ReadOptions
from textnb.inputs.paths import read
from textnb.limits import Limits

TEXT = "Lovely café, great staff.\nI wouldn’t wait."


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def as_docx(body):
    blank = io.BytesIO()
    docx.Document().save(blank)
    with zipfile.ZipFile(blank) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["word/document.xml"] = members["word/document.xml"].replace(
        b"<w:body>", f"<w:body>{body}".encode()
    )
    return zipped(members)


def as_odt(body):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "META-INF/manifest.xml": f'<manifest xmlns="{space}:manifest:1.0"/>',
            "content.xml": f'<office:document-content xmlns:office="{space}:office:1.0" '
            f'xmlns:text="{space}:text:1.0"><office:body><office:text>{body}</office:text>'
            "</office:body></office:document-content>",
        }
    )


def as_pdf(drawing):
    packed = zlib.compress(drawing)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F1"
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>>",
        b"<</Filter/FlateDecode/Length %d>>\nstream\n%b\nendstream" % (len(packed), packed),
    ]
    content, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return content + table + b"trailer<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(content)


HTML = (
    "<!DOCTYPE html><html><head><title>Error</title><style>.bad{color:red}</style></head><body>"
    "<script>fail()</script><h1>Lovely\n café, <b>gr</b>eat&nbsp;staff.</h1><!-- awful -->"
    '<div hidden><p style="display:none">awful</p></div><div style="display: none">bad<script>x'
    "</script></div><p>I wouldn&rsquo;t wait.</p></body></html>"
)
DOCUMENTS = {
    "html": HTML.encode(),
    "htm": HTML.encode("utf-16"),
    "rtf": rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fnil\fcharset0 Calibri;}}\pard\f0 "
    rb"Lovely caf\'e9, {\b gr}eat staff.\par I wouldn\u8217?t wait.\par}",
    "docx": as_docx(
        "<w:p><w:r><w:t>Lovely café, gr</w:t></w:r><w:del><w:r><w:delText>awful</w:delText></w:r>"
        "</w:del><w:ins><w:r><w:t>eat staff.</w:t></w:r></w:ins></w:p><w:tbl><w:tr><w:tc><w:p>"
        "<w:r><w:t>I wouldn’t wait.</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    ),
    "odt": as_odt(
        "<text:tracked-changes><text:p>awful</text:p></text:tracked-changes><text:h>Lovely"
        '<text:s text:c="9999999999"/>café, <text:span>gr</text:span>eat<office:annotation>'
        "<text:p>bad</text:p></office:annotation> staff.</text:h><text:list><text:list-item>"
        "<text:p>I wouldn’t wait.</text:p></text:list-item></text:list>"
    ),
    "pdf": as_pdf(
        b"BT /F1 12 Tf 50 700 Td (Lovely caf\xe9, great staff.) Tj "
        b"0 -20 Td (I wouldn\x92t wait.) Tj ET"
    ),
}


@pytest.fixture
def texts(tmp_path):
    def texts(name, content, notify=lambda notice: None, **options):
        (tmp_path / name).write_bytes(content)
        batches = read([str(tmp_path / name)], ReadOptions(**options), notify)
        return [text for batch in batches for text in batch.columns["text"]]

    return texts


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_a_document_is_the_text_that_its_reader_sees(texts, monkeypatch, suffix):
    name, content = f"review.{suffix}", DOCUMENTS[suffix]
    assert texts(name, content) == [TEXT]
    assert texts(name, content, lines=True) == TEXT.split("\n")
    assert texts("unnamed", content) == [TEXT]
    assert texts(f"{name}.gz", gzip.compress(content)) == [TEXT]
    assert texts("all.zip", zipped({name: content})) == [TEXT]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert [batch.columns["text"] for batch in read(["-"])] == [[TEXT]]


def test_rtf_that_holds_utf8_as_it_is(texts):
    assert texts("a.rtf", r"{\rtf1\ansi Очень хорошо\par}".encode()) == ["Очень хорошо"]


def test_a_scan_is_an_empty_text_with_a_notice(texts):
    notices = []
    assert texts("scan.pdf", as_pdf(b"0 0 9 9 re f"), notices.append) == [""]
    assert "OCR" in notices[0]


LONG = {
    "html": b"<p>a</p>" * 200_000,
    "rtf": rb"{\rtf1 " + rb"\b " * 400_000 + b"}",
    "docx": as_docx("<w:p/>" * 200_000),
    "odt": as_odt("<text:p/>" * 200_000),
    "pdf": as_pdf(b"q Q " * 300_000),
}


@pytest.mark.parametrize("suffix", LONG)
def test_the_limit_on_a_document_counts_its_markup(texts, suffix):
    with pytest.raises(TextnbError, match="a document of over 1,000,000 characters"):
        texts(f"long.{suffix}", LONG[suffix], limits=Limits(record_characters=1_000_000))


def test_the_limit_on_expansion_holds_for_a_documents_pictures(texts):
    bomb = zipped({"[Content_Types].xml": "", "word/document.xml": "", "a.png": bytes(3_000_000)})
    with pytest.raises(TextnbError, match="expands to over 200 times"):
        texts("a.docx", bomb, limits=Limits(expansion_allowance=1000))


def test_a_damaged_document_is_refused_alone_and_skipped_among_others(texts):
    cut, notices = DOCUMENTS["pdf"][:200], []
    with pytest.raises(TextnbError, match=r"a\.pdf: damaged"):
        texts("a.pdf", cut)
    assert texts("all.zip", zipped({"a.pdf": cut, "b.txt": "fine"}), notices.append) == ["fine"]
    assert "a.pdf: damaged" in notices[0]


def test_a_web_page_under_a_tables_name_is_refused(texts):
    with pytest.raises(TextnbError, match="a web page"):
        texts("export.xls", b"<html><table><tr><td>text</td></tr></table></html>")


@pytest.mark.parametrize("start", [b"/", b"./"])
def test_the_link_to_a_word_files_main_part_is_any_relative_reference(texts, start):
    with zipfile.ZipFile(io.BytesIO(DOCUMENTS["docx"])) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["_rels/.rels"] = members["_rels/.rels"].replace(b'"word/', b'"%bword/' % start)
    assert texts("review.docx", zipped(members)) == [TEXT]
