import base64
import gzip
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textnb.mail.fields import FIELDS, digest_and_columns
from textnb.mail.headers import message_summary
from textnb.mail.mbox import read_mbox

MAIL = b"""Return-Path: <bounce-77@shop.example>
Received: from out.shop.example (out.shop.example [192.0.2.7])
\tby mx.home.example with ESMTP id 4Xq81; Tue, 5 Mar 2024 10:00:09 +0100
From: Shop <news@shop.example>
To: ann@home.example
Subject: Spring offers
Date: Tue, 5 Mar 2024 08:59:00 +0000
Message-ID: <20240305.81@shop.example>
X-Mailer: Bulkomatic 3
Content-Type: text/plain; charset=utf-8

Seeds are half price at https://www.shop.example/seeds?id=1
"""


def digest_and_fields(raw):
    digest, columns = digest_and_columns(raw)
    return digest, columns[: len(FIELDS)]


def fields(raw):
    return dict(zip(FIELDS, digest_and_fields(raw)[1], strict=True))


def multipart(*parts, boundary=b"b"):
    head = b"Content-Type: multipart/mixed; boundary=%b\n" % boundary
    return (b"\n--%b\n" % boundary).join([head, *parts]) + b"\n--%b--\n" % boundary


def html(source):
    return fields(b"Content-Type: text/html\n\n" + source)


def test_each_field_of_a_plain_message():
    assert {name: " ".join(text.split()) for name, text in fields(MAIL).items()} == {
        "subject": "Spring offers",
        "sender": "news_shop_example shop_example",
        "headers": "from Shop news shop example to ann home example x-mailer Bulkomatic 3 "
        "return-path shop example message-id shop example "
        "out shop example out shop example 192 0 2 7",
        "order": "from to subject message_id x_mailer content_type",
        "body": "Seeds are half price at https://www.shop.example/seeds?id=1",
        "links": "www shop example",
        "parts": "text/plain utf-8",
    }


@pytest.mark.parametrize(
    "header",
    [
        b"X-Gmail-Labels: Spam,Unread",
        b"X-Spam-Status: Yes, score=9.1\n\ttests=BAYES_99",
        b"X-Spam-Report: \n Subject: looks bad",
        b"X-Bogosity: Spam, tests=bogofilter",
        b"X-Mozilla-Status: 0001",
        b"Status: RO",
        b"X-MS-Exchange-Organization-SCL: 9",
        b"X-Textnb: spam",
        b"Content-Length: 61",
        b"From news@shop.example Tue Mar  5 10:00:09 2024",
    ],
)
def test_verdicts_and_status_change_neither_fields_nor_digest(header):
    assert digest_and_fields(header + b"\n" + MAIL) == digest_and_fields(MAIL)
    assert digest_and_fields(MAIL.replace(b"\n\n", b"\n%b\n\n" % header)) == digest_and_fields(MAIL)


@pytest.mark.parametrize(
    "tag",
    [
        b"[SPAM]", b"[spam]:", b"***SPAM***", b"*****SPAM*****", b"*** SPAM ***", b"{Spam?}",
        b"[SPAM 7.5]", b"[***SPAM***]", b"[Possible Spam]", b"[JUNK]", b"SPAM:", b"(SPAM?)",
        b"=?utf-8?q?=5BSPAM=5D?=",
    ],
)  # fmt: skip
def test_subject_tags_change_nothing(tag):
    tagged = MAIL.replace(b"Subject:", b"Subject: " + tag)
    assert digest_and_fields(tagged) == digest_and_fields(MAIL)


@pytest.mark.parametrize("subject", ["[Spambayes] spam is up", "Bulk order", "[junk-dev] hello"])
def test_subjects_about_spam_are_kept(subject):
    assert fields(f"Subject: {subject}\n\nx".encode())["subject"] == subject


def test_dates_and_queue_ids_change_no_field():
    later = MAIL.replace(b"Tue, 5 Mar 2024", b"Fri, 9 Aug 2030").replace(b"4Xq81", b"77Zz0")
    assert fields(later.replace(b"20240305", b"20300809")) == fields(MAIL)


def test_a_hand_off_within_the_machine_changes_nothing():
    hop = b"Received: from localhost (localhost [127.0.0.1]) by home.example\n"
    assert digest_and_fields(hop + MAIL) == digest_and_fields(MAIL)


def test_a_name_that_poses_as_an_address_is_not_the_sender():
    sender = fields(b'From: "help@bank.example" <x@evil.example>\n\n')["sender"]
    assert sender == "x_evil_example evil_example"


def test_a_pretended_report_does_not_hide_the_html_beside_it():
    original = b"Content-Type: message/rfc822; x-spam-type=original\n\n" + MAIL
    raw = multipart(b"\nhello", original, b"Content-Type: text/html\n\npills")
    assert "pills" in fields(raw)["body"]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"\r\r\n"])
def test_line_ends_and_trailing_blank_lines_change_nothing(line_end):
    raw = b"Subject: a\n b\n" + multipart(b"\none\ntwo", b"Content-Type: text/html\n\n<p>three")
    assert digest_and_fields((raw + b"\n\n").replace(b"\n", line_end)) == digest_and_fields(raw)


@pytest.mark.parametrize("word", [b"half", b"Spring", b"news@", b"ann@", b".81@", b"08:59"])
def test_different_mail_has_a_different_digest(word):
    assert digest_and_fields(MAIL.replace(word, b"x" + word))[0] != digest_and_fields(MAIL)[0]


def test_the_digest_covers_attachments():
    first, second = (
        multipart(b"Content-Type: image/png\n\n" + b"A" * 10**6 + end) for end in (b"x", b"y")
    )
    assert digest_and_fields(first)[0] != digest_and_fields(second)[0]


@pytest.mark.parametrize(
    "raw",
    [
        b'Message-ID: <[a@b]>\nTo: "\n\nreadable',
        b"Content-Transfer-Encoding: base64\n\ncmVh!ZGFi\nbGUgx",
        b"Content-Transfer-Encoding: base64\n\ncmVhZGFibGUg\n-- \nlist footer",
        b"Content-Transfer-Encoding: base64\n\nreadable and not base64",
        b"Content-Type: multipart/mixed\n\nreadable",
        b"Content-Type: multipart/mixed; boundary=b\n\nreadable",
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nreadable",
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\nreadable\n\nmore\n--b--",
        b"Content-Type: multipart/mixed\n\n--c\nContent-Transfer-Encoding: base64\n\ncmVhZGFibGU=",
        b"Content-Type: nonsense\n\nreadable",
        b"Subject: no blank line\nreadable",
        b"readable\n\nwithout headers",
    ],
)
def test_damaged_mail_gives_what_can_be_read(raw):
    assert fields(raw)["body"].split()[0] == "readable"


RUSSIAN = "Здравствуйте, ваш заказ отправлен и будет доставлен завтра утром"
FRENCH = "Votre commande a été expédiée, à très bientôt chère cliente"


@pytest.mark.parametrize(
    ("text", "actual", "declared"),
    [
        (RUSSIAN, "koi8-r", "koi8-r"),
        (RUSSIAN, "cp1251", "x-cp1251"),
        (RUSSIAN, "utf-8", "x-unknown"),
        ("“5 €” – déjà", "cp1252", "latin1"),
        ("สวัสดี…", "cp874", "tis-620"),
        (FRENCH, "cp1252", "us-ascii"),
        (FRENCH, "utf-8", "zlib"),
        ("ご注文ありがとうございます", "iso-2022-jp", "ISO-2022-JP"),
        ("朱镕基", "gbk", "gb2312"),
    ],
)
def test_text_is_decoded_by_its_label_as_in_browsers(text, actual, declared):
    raw = f"Subject: {text}\nContent-Type: text/plain; charset={declared}\n\n{text}".encode(actual)
    assert fields(raw)["body"] == text
    assert raw.isascii() or fields(raw)["subject"] == text


def test_a_bad_byte_costs_one_character():
    head = b"Content-Type: text/plain; charset=%b\n\n"
    assert fields(head % b"utf-8" + b"caf\xe9 d\xc3\xa9j\xc3\xa0")["body"] == "caf\ufffd déjà"
    with_vendor_sign = b"\x1b$B-!EvA*$7$^$7$?\x1b(B"
    assert fields(head % b"iso-2022-jp" + with_vendor_sign)["body"][1:] == "当選しました"


def test_a_character_split_between_encoded_words():
    assert (
        fields(b"Subject: =?utf-8?q?caf=C3?=\n =?utf-8?b?qQ==?= noir\n\n")["subject"] == "café noir"
    )


def test_innocent_plain_text_does_not_crowd_out_html():
    filler = [b"\n" + b"minutes of the meeting " * 1000] * 10
    found = fields(multipart(*filler, b"Content-Type: text/html\n\n<b>cheap pills</b>"))
    assert "minutes" in found["body"] and "cheap pills" in found["body"]


def test_an_attachment_gives_its_type_and_name_but_not_its_content():
    found = fields(
        b"Subject: Invoice\nContent-Type: application/zip\nContent-Transfer-Encoding: base64\n"
        b"Content-Disposition: attachment; filename*0*=utf-8''re%C3%A7u;\n filename*1=\".zip\"\n\n"
        + base64.b64encode(b"secret")
    )
    assert (found["subject"], found["body"]) == ("Invoice", "")
    assert found["parts"].split() == ["application/zip", "base64", "reçu.zip"]


def test_html_reads_as_it_looks():
    found = html(
        b"<!DOCTYPE html><style>p {color: red}</style><p>V<b>ia</b>g<!-- <x> -->ra</p>fish &amp;"
        b'&nbsp;chips<br>1 < 2 <a href="http://bank.example@evil.example/x">bank</a><script>go()'
    )
    assert found["body"] == "Viagra fish & chips 1 < 2 bank"
    assert found["links"] == "evil example"
    assert found["parts"] == "text/html p b br a"


def test_a_long_text_is_cut_between_characters():
    body = fields(b"Content-Type: text/plain; charset=utf-8\n\n1" + "слово ".encode() * 9000)[
        "body"
    ]
    assert body == ("1" + "слово " * 9000)[:6000].strip()


def nested(depth):
    raw = b"\ncore"
    for level in range(depth):
        raw = multipart(raw, boundary=b"%d" % level)
    return raw


EXTREMES = {
    "deep": nested(2000),
    "deep messages": b"Content-Type: message/rfc822\n\n" * 5000,
    "wide": multipart(*[b"\npart"] * 50_000),
    "long headers": b"To: %b\nSubject: %b\n\nx" % (b"a@b, " * 10**4, b"=?" + b"*" * 10**5),
    "open tags": b"Content-Type: text/html\n\n" + b"<a " * 10**5,
    "long entity": b"Content-Type: text/html\n\n&#" + b"9" * 5000,
    "half a surrogate pair": b"Subject: =?utf-7?q?+2AA-?=\n\nx",
    "null in a charset": b"Content-Type: text/plain; charset=a\0b\n\nx",
}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_mail_gives_bounded_valid_text(name):
    assert 0 < len("".join(digest_and_fields(EXTREMES[name])[1]).encode()) < 30_000


PIECES = [*multipart(MAIL, b"Content-Type: text/html\n\n<p>x").splitlines(True), b"=?a?b?", b"?="]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=30).map(b"".join))
def test_any_bytes_have_fields_and_a_digest(raw):
    assert len(digest_and_fields(raw)[1]) == len(FIELDS)
    assert 0 <= digest_and_fields(raw)[0] < 1 << 64
    assert isinstance(message_summary(raw, raw).subject, str)


def test_the_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(digest_and_columns)) is digest_and_columns


def test_summary():
    summary = message_summary(MAIL.replace(b"Spring", b"[SPAM] =?utf-8?q?=C3=89t=C3=A9?="))
    assert summary.sender == "Shop <news@shop.example>"
    assert summary.subject == "[SPAM] Été offers"
    assert summary.date == "Tue, 5 Mar 2024 08:59:00 +0000"
    assert summary.arrival == 1709629209


@pytest.mark.parametrize(
    ("envelope", "date", "arrival"),
    [
        (b"From 154@xxx Fri Jan 02 01:00:00 +0100 1970", b"", 86400),
        (b"From - Fri Jan  2 00:00:00 1970", b"3 Jan 1970 00:00 +0000", 86400),
        (b"From MAILER-DAEMON Thu Jan  1 00:00:00 1970", b"3 Jan 1970 00:00 +0000", 172800),
        (b"From ", b"31 Feb 2020 10:00", None),
    ],
)
def test_arrival_without_received(envelope, date, arrival):
    assert message_summary(b"Date: %b\n\nx" % date, envelope).arrival == arrival


def test_no_two_messages_of_the_corpus_share_a_digest(shared):
    with gzip.open(shared / "corpora/mail/spamassassin-spam.mbox.gz") as stream:
        assert len({digest_and_fields(message.raw)[0] for message in read_mbox(stream)}) == 1896
