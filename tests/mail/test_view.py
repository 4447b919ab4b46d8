"""What a sender can't do to what is read of a message."""

import base64

import pytest

from textnb.mail.fields import FIELDS, digest_and_columns
from textnb.mail.view import view_of

HEAD = "From: Deals <win@prizes.example>\nSubject: Hello\n"
OFFER = '<p>Cheap <b>pills</b> <a href="http://prizes.example/x">order now</a></p>'
FILLER = 'minutes of the <i>meeting</i> <a href="http://lists.example/">archive</a>'


def html(source):
    return f"Content-Type: text/html; charset=utf-8\n\n{source}"


def multipart(subtype, *parts):
    head = f"Content-Type: multipart/{subtype}; boundary={subtype}\n"
    return f"\n--{subtype}\n".join([head, *parts]) + f"\n--{subtype}--\n"


def view(content, head=HEAD):
    return view_of((head + content).encode())


def fields(content, head=HEAD):
    columns = digest_and_columns((head + content).encode())[1]
    return dict(zip(FIELDS, columns[: len(FIELDS)], strict=True))


HIDING_STYLES = [
    "display:none", "DISPLAY : None !important;display:block", r"dis/**/play:n\6f ne",
    "visibility:hidden", "opacity:0", "opacity:0.02", "font-size:0", "font-size:1px",
    "font-size:.05em", "font:0/0 serif", "font:bold 1pt Arial", "max-height:0;overflow:hidden",
    "width:1px;height:1px;overflow:hidden", "position:absolute;left:-9999px",
    "text-indent:-100em", "transform:scale(0)", "position:absolute;clip:rect(0,0,0,0)",
]  # fmt: skip
HIDING = [
    *(f'<div style="{style}">{FILLER}</div>' for style in HIDING_STYLES),
    *(f"<{tag}>{FILLER}</{tag}>" for tag in ("template", "noembed", "dialog", "title", "iframe")),
    f"<div hidden>{FILLER}</div>",
    f"<style>.a, .b {{display: none}}</style><div class='c b'>{FILLER}</div>",
    f"<style>#a {{display:none}} div.b {{display:block}}</style><div id=a class=b>{FILLER}</div>",
    f"<style>@media screen {{ul > li span {{font-size:0}}}}</style><ul><li><span>{FILLER}</ul>",
    f"<style>[lang=x] {{opacity:0}} @media print {{* {{opacity:1}}}}</style><p lang=x>{FILLER}</p>",
    *(
        f'<span style="color:{colour}">minutes</span>'
        for colour in ("white", "#FFF", "#fefdfe", "rgb(255 255 255)", "hsl(0,0%,100%)", "#0000")
    ),
    "<font color=FFFFFF>minutes</font>",
    "<table bgcolor=navy><tr><td><font color=#000080>minutes</font></table>",
    '<div style="background:#000 none"><p>minutes</p></div>',
    '<a href="http://lists.example/"></a>',
]


@pytest.mark.parametrize("hidden", HIDING)
def test_hidden_text_changes_no_field(hidden):
    assert fields(html(hidden + OFFER)) == fields(html(OFFER + hidden)) == fields(html(OFFER))


@pytest.mark.parametrize(
    "source",
    [
        '<div style="font-size:0"><p style="font-size:14px">seen</p></div>',
        '<div style="visibility:hidden"><p style="visibility:visible">seen</p></div>',
        '<table><td bgcolor="#003366"><span style="color:#fff">seen</span></table>',
        '<div style="background:url(dark.png);color:#fff">seen</div>',
        '<p style="color:white"><a href="http://a.example">seen</a>',
        '<p style="display:none">unseen<p>seen',
        '<div style="height:0">seen</div>',
        '<p style="color:#999;border-color:#fff;line-height:0">seen',
        "<style>@media print {p {display:none}} p:hover {display:none}</style><p>seen",
        "<style>.a p {display:none}</style><i class=a></i><p>seen",
        "<style>p {display:none}</style><p style='display:block'>seen",
        "<style>p {display:none} @media (max-width:600px) {p {display:block}}</style><p>seen",
        "<style>p {display:none}</style><!-- <b> -->se<x-y>e</x-y>n",
    ],
)
def test_text_that_only_seems_hidden_is_read(source):
    assert view(html(source)).text == "seen"


def test_what_was_hidden_is_told_from_a_copy_of_what_is_shown():
    found = view(html(f"<div hidden>Cheap pills, minutes, agenda</div>{OFFER}"))
    assert found.hidden == "Cheap pills, minutes, agenda"
    assert found.has_unseen_words(found.hidden, 2)
    assert not found.has_unseen_words(found.hidden, 3)
    assert found.links == ["http://prizes.example/x"]


@pytest.mark.parametrize("place", [0, 1950, 1995, 9000])
def test_unseen_words_count_once_wherever_they_lie_in_a_long_text(place):
    found, copy = view(html("<p>Notes of the meeting")), "meeting, NOTES " * 700
    cut = copy.find(" ", place)
    text = f"{copy[:cut]} Marmalade pills marmalade{copy[cut:]}"
    assert found.has_unseen_words(text, 2)
    assert not found.has_unseen_words(text, 3)


@pytest.mark.parametrize(
    "content",
    [
        multipart("alternative", "\nminutes http://lists.example/", html(OFFER)),
        multipart("alternative", html(OFFER), "\nminutes"),
        multipart("alternative", html("minutes"), html(OFFER)),
        multipart("alternative", html(OFFER), "Content-Type: text/x-other\n\nminutes"),
        multipart("alternative", multipart("mixed", "\nminutes"), html(OFFER)),
    ],
)
def test_an_unshown_alternative_changes_no_field(content):
    assert fields(content) == fields(html(OFFER))
    assert "minutes" in view(content).unshown_text()


def test_only_the_first_of_related_parts_is_shown():
    assert view(multipart("related", html(OFFER), "\nminutes")).text == "Cheap pills order now"


@pytest.mark.parametrize(
    "padding",
    [
        f'<div style="display:none">{"minutes " * 50_000}</div>',
        f'<img hidden src="data:image/png;base64,{base64.b64encode(bytes(200_000)).decode()}">',
        "&zwnj;&nbsp;&#847;\u2800 " * 20_000,
        f"<!-- {'x' * 200_000} -->",
        "<i></i>" * 15_000,
    ],
    ids=["hidden", "picture", "blanks", "comment", "tags"],
)
def test_limits_apply_to_visible_text(padding):
    assert view(html(padding + OFFER)).text == "Cheap pills order now"


def test_blank_lines_and_parts_do_not_use_up_the_limits():
    assert view("\nDear" + " \u200b\n" * 50_000 + "pills").text == "Dear pills"
    assert view(multipart("mixed", *[html("<p hidden>x")] * 30, html("pills"))).text == "pills"


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("Vеrify yоur Pаypаl ассоunt, а сору", "Verify your Paypal account, a copy"),
        ("Vеrify αccount, привет", "Verify account, привет"),
        ("Вы выигрaли пpиз от Google", "Вы выиграли приз от Google"),
        ("Сор и роса, Αθήνα", "Сор и роса, Αθήνα"),
        ("pi\u200bl\xadl\u2060s", "pills"),
    ],
)
def test_words_are_those_that_a_reader_sees(written, seen):
    found = view(f"\n{written}", f"Subject: {written}\n")
    assert found.subject == found.text == seen


@pytest.mark.parametrize("style", ["display:none", "font-size:0"])
def test_hidden_letters_do_not_part_a_word(style):
    assert view(html(f'pi<span style="{style}">x y</span>lls')).text == "pills"


@pytest.mark.parametrize(
    "value",
    [
        "x@evil.example (info@bank.example)",
        "x@evil.example (a (nested \\) <info@bank.example>) one)",
        "(info@bank.example) x@evil.example",
        '"<info@bank.example>" <x@evil.example>',
        '"a \\" <info@bank.example>" <X@Evil.example> (<info@bank.example>)',
        "<x@evil.example> info@bank.example",
        "x@evil.example =?utf-8?q?<info@bank.example>?=",
        f'"{"info@bank.example " * 500}" <x@evil.example>',
    ],
    ids=range(8),
)
def test_the_sender_is_the_address(value):
    sender = view("\n", f"From: {value}\n").sender
    assert sender.address == "x@evil.example" and "info@bank.example" in sender.name


RESULTS = "Authentication-Results: "


@pytest.mark.parametrize(
    ("head", "checks"),
    [
        (
            f"{RESULTS}mx.home.example; dmarc=pass header.from=A.example\n"
            f"{RESULTS}MX.home.example 1;\n spf = fail smtp.mailfrom=b@b.example\n"
            f"Received: from localhost\n{RESULTS}mx.home.example; dkim=fail header.i=@c.example\n",
            "dmarc pass a.example|spf fail b.example|dkim fail c.example",
        ),
        (f"{RESULTS}mx.example; arc=pass (i=1; spf=pass (x) dkim=pass); spf=none\n", "spf none "),
        (f'{RESULTS}mx.example; dkim=fail reason="x; dmarc=pass"\n', "dkim fail "),
        (f"{RESULTS}mx.example; spf=fail smtp.mailfrom=dkim=pass@a.b\n", "spf fail a.b"),
        (f"{RESULTS}mx.home.example; none\n{RESULTS}mx.evil.example; dkim=pass\n", ""),
        (f"{RESULTS}mx; spf=fail\nReceived: from a\n{RESULTS}mx; spf=pass\n", "spf fail "),
        (
            f"{RESULTS}spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=a.example;\n"
            f" dkim=none (message not signed) header.d=none\n{RESULTS}dmarc=pass\n",
            "spf pass a.example|dkim none ",
        ),
    ],
)
def test_authentication_is_all_that_the_receiving_server_says(head, checks):
    assert "|".join(map(" ".join, view("\n", head).authentication)) == checks
    words = [word for word in fields("\n", head)["headers"].split() if "=" in word]
    assert words == ["=".join(check.split()[:2]) for check in checks.split("|") if check]


@pytest.mark.parametrize(
    "kind", ["; x-spam-type=original", "\nContent-Disposition: attachment"], ids=["report", "file"]
)
def test_an_attached_message_neither_replaces_nor_dilutes_the_text(kind):
    attached = f"Content-Type: message/rfc822{kind}\n\nFrom: jo@lists.example\n\nminutes"
    found = view(multipart("mixed", "\npills", attached))
    assert (found.text, found.sender.address) == ("pills", "win@prizes.example")
    assert view(multipart("mixed", "\n", attached)).text == "minutes"


def test_lines_that_pose_as_a_report_are_read():
    assert view("\nSPAM: ---- Start\nSPAM: pills\n").text == "SPAM: ---- Start\nSPAM: pills"


@pytest.mark.parametrize(
    "source",
    [
        "<style>i div div div div div div {color:red}</style>" + "<div>" * 3000,
        "<p>" + "".join(f"<b a={n}>" for n in range(9000)) + "<p> " * 9000,
        "<p " + " ".join(f"a{n}=1" for n in range(100_000)) + ">",
        f'<p style="clip:rect(0 0 0 {" " * 100_000}x">',
    ],
    ids=["selector", "formatting", "attributes", "value"],
)
def test_markup_that_is_made_to_be_slow_is_read(source):
    assert view(html(source + "pills")).text == "pills"
