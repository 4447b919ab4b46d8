import os
from collections import Counter
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

import textnb

MARKUP = "<script>alert(1)</script><img src=x>"


@pytest.fixture
def export(table):
    rows = []
    for month in range(1, 7):
        day = f"2024-{month:02}-15"
        bad = f"Terrible, the worst. Awful \x1b[31m{MARKUP} zipper, a waste of money."
        rows += [(day, f"=1+1{MARKUP}", 1, bad)] * (30 if month > 4 else 3)
        rows += [(day, "Elm", 5, "Excellent, I love the soft lining.")] * 30
    rows.append((day, "Elm", 5, f"Terrible, the worst, a waste of money {MARKUP}"))
    return table("r.csv", rows, ["Date", "Shop", "Stars", "Review"])


def test_json_is_the_librarys_result(cli, export):
    found = cli("summarize r.csv --by Shop --format json").json
    assert list(found)[:6] == ["records", "unsure", "shares", "groups", "periods", "themes"]
    assert found == textnb.summarize(Path("r.csv"), by="Shop")
    assert (found["records"], found["shares"]["negative"]["count"]) == (253, 73)
    assert found["periods"][0]["start"] == "2024-01-01"


def test_the_terminal_view(cli, export):
    out = cli("summarize r.csv --by Shop").out
    assert "The negative share rose from 9% to 50% in May 2024." in out
    assert all(part in out for part in ("253 records", "Complaints", "soft lining", "rated 5"))
    assert "\x1b" not in out


def test_flat_formats_have_a_row_for_each_share_and_no_formula(cli, export):
    rows = cli("summarize r.csv --by Shop --format csv").rows
    assert {row["part"] for row in rows} == {"all", "by Shop", "period", "rating", "theme"}
    assert next(row["value"] for row in rows if row["part"] == "by Shop") == f"'=1+1{MARKUP}"
    cli("summarize r.csv -o s.xlsx")


def test_the_page_stands_alone_and_keeps_text_as_text(cli, export):
    cli("summarize", str(Path("r.csv").resolve()), "--by", "Shop", "--report", "r.html")
    page = LexborHTMLParser(Path("r.html").read_text(encoding="utf-8"))
    assert page.css("script, img, link, iframe, [src], [href]") == []
    assert page.css_first("h1").text() == "Summary of r.csv"
    assert f"=1+1{MARKUP}" in [cell.text() for cell in page.css("th")]
    assert any("<script>alert(1)</script>" in quote.text() for quote in page.css("blockquote"))
    assert len(page.css(".trend circle")) == 6
    assert os.name == "nt" or Path("r.html").stat().st_mode & 0o077 == 0


def test_one_text_and_mail_make_pages_too(cli, mbox):
    cli("summarize --report one.html --string", "Works well")
    mbox("in.mbox", ["lunch", "lunch again", "free pills"])
    found = cli("summarize in.mbox --by sender --report mail.html --format json").json
    assert (found["focus"], found["groups"]["sender"][0]["records"]) == ("spam", 3)
    assert "3 records" in Path("mail.html").read_text(encoding="utf-8")


def test_neutral_and_language_count_as_in_classify(cli, table):
    texts = ["Es horrible, llegó roto.", "Me encanta, es perfecto.", "La caja es de cartón."]
    table("es.csv", [[text] for text in texts * 3], ["text"])
    for options in ("", "--neutral", "--language es --neutral", "--language de"):
        expected = Counter(row["prediction"] for row in cli(f"classify es.csv {options}").rows)
        found = cli(f"summarize es.csv --format json --report es.html {options}").json
        counts = Counter({label: share["count"] for label, share in found["shares"].items()})
        assert counts + Counter(unsure=found["unsure"]) == expected
        assert ("neutral" in found["shares"]) == ("--neutral" in options)


def test_texts_in_a_language_that_the_model_lacks_are_pointed_out(cli):
    dutch = "Ik vond het boek erg langdradig en heb het niet uitgelezen, jammer van het geld."
    assert "--language" in cli("summarize --string", dutch).err


def test_mistakes_are_refused_and_nothing_is_written(cli, export, table):
    before = Path("r.csv").read_bytes()
    assert "Shop" in cli("summarize r.csv --by Shpo --report r.html", status=1).err
    assert "a file each" in cli("summarize r.csv -o r.html --report r.html", status=2).err
    cli("summarize r.csv --report r.csv", status=1)
    table("empty.csv", [], ["text"])
    cli("summarize empty.csv", status=1)
    assert Path("r.csv").read_bytes() == before
    assert not Path("r.html").exists()


def test_a_page_asked_for_in_the_wrong_way_names_the_right_one(cli, export):
    assert "use --report r.html" in cli("summarize r.csv -o r.html", status=2).err
    assert "end its name with .html" in cli("summarize r.csv --report r.pdf", status=2).err
    assert "Saved r.html" in cli("summarize r.csv --report r.html").err


def test_a_period_of_one_review_does_not_flatten_the_line(cli, export, table):
    table(
        "r.csv", [*export, ("2023-12-15", "Elm", 1, "Awful")], ["Date", "Shop", "Stars", "Review"]
    )
    out = cli("summarize r.csv").out
    assert "up to 51%" in out and "Dec 2023 ·▂▂▂▂██ Jun 2024" in out
