import re

import pytest

from tests.mail_examples import WORDS, mail
from textnb.filtering import mark_message

SPAM = mail("spam", 100, words=WORDS["spam"])


def unscored(marked):
    return re.sub(rb", score=-?\d+\.\d\d", b"", marked, count=1)


@pytest.mark.parametrize("envelope", [b"", b"From a@example.com  Mon Jan  1 00:00:00 2024\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_one_header_is_added_and_nothing_else_changes(mail_model, envelope, line_end):
    raw = (SPAM + b"\nFrom here\n>From \xff\nX-Textnb: in the body").replace(b"\n", line_end)
    marked = mark_message(envelope + raw, mail_model)
    assert unscored(marked) == envelope + b"X-Textnb: spam" + line_end + raw


@pytest.mark.parametrize("forged", [b"X-Textnb: ham\n", b"x-textnb :\n ham\n\tmore\nX-TEXTNB: a\n"])
def test_forged_headers_are_replaced(mail_model, forged):
    for raw in (forged + SPAM, SPAM.replace(b"\n\n", b"\n" + forged + b"\n")):
        assert mark_message(raw, mail_model) == mark_message(SPAM, mail_model)


def test_what_has_no_headers_is_passed_on_as_unsure(mail_model):
    assert unscored(mark_message(b"just words\n", mail_model)) == b"X-Textnb: unsure\njust words\n"
