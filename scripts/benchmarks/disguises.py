"""How much spam is still caught once it is disguised with innocent words."""

from collections.abc import Callable, Sequence
from html import escape
from random import Random

import textnb
from scripts.benchmarks.mailboxes import LABELS, corpus, write_mbox
from scripts.benchmarks.tables import print_table
from scripts.benchmarks.timing import scratch
from textnb.batch import Message
from textnb.mail.mime import CONTENT_HEADERS, header_pattern
from textnb.mail.view import MessageView, view_of

SAMPLE, INNOCENT_WORDS = 200, 300
_CONTENT_HEADER = header_pattern(*CONTENT_HEADERS)
_CYRILLIC = str.maketrans("aeopc", "аеорс")


def _html(text: str, before: str = "") -> str:
    return f"Content-Type: text/html; charset=utf-8\n\n{before}<p>{escape(text)}</p>"


def _multipart(subtype: str, *parts: str) -> str:
    head = f"Content-Type: multipart/{subtype}; boundary==_b\n"
    return "\n--=_b\n".join([head, *parts]) + "\n--=_b--\n"


def _hidden(opening: str) -> Callable[[str, str], str]:
    return lambda text, words: _html(text, f"{opening}{escape(words)}</div>")


# Each makes a message's content from the spam's text and some words of ham.
DISGUISES: dict[str, Callable[[str, str], str]] = {
    "none": lambda text, words: _html(text),
    "`display:none`": _hidden('<div style="display:none">'),
    "A style sheet's zero size": _hidden("<style>.a{font-size:0}</style><div class=a>"),
    "White on white": _hidden('<div style="color:#fefefe">'),
    "A decoy plain part": lambda text, words: _multipart("alternative", f"\n{words}", _html(text)),
    "A faked report": lambda text, words: _multipart(
        "mixed",
        f"Content-Type: text/plain; charset=utf-8\n\n{text}",
        f"Content-Type: message/rfc822; x-spam-type=original\n\nSubject: Re: notes\n\n{words}",
    ),
    "Cyrillic look-alikes": lambda text, words: _html(text.translate(_CYRILLIC)),
}


def disguised(
    views: Sequence[MessageView], innocent: Sequence[str], disguise: Callable[[str, str], str]
) -> list[bytes]:
    """Each message's headers, with its text and some innocent words as the content."""
    heads = (_CONTENT_HEADER.sub(b"", v.root.data[: v.root.start].rstrip()).strip() for v in views)
    contents = (disguise(v.text, words) for v, words in zip(views, innocent, strict=True))
    return [b"%b\n%b" % (head, text.encode()) for head, text in zip(heads, contents, strict=True)]


def main() -> None:
    """The model learns the SpamAssassin corpus, less the spam to disguise and its ham's words."""
    ham, spam = (list(corpus(label)) for label in LABELS)
    for messages in (ham, spam):
        Random(0).shuffle(messages)
    views = [view_of(message.raw) for message in spam[:SAMPLE]]
    innocent = [" ".join(view_of(m.raw).text.split()[:INNOCENT_WORDS]) for m in ham[:SAMPLE]]
    with scratch() as folder:
        learned = {"ham": ham[SAMPLE:], "spam": spam[SAMPLE:]}
        model = textnb.train([write_mbox(folder / label, learned[label]) for label in learned])
        rows = []
        for title, disguise in DISGUISES.items():
            mail = map(Message, disguised(views, innocent, disguise))
            records = model.classify(write_mbox(folder / "new.mbox", mail))
            verdicts = [record["verdict"] for record in records]
            rows.append([title, verdicts.count("spam"), verdicts.count("ham")])
    print_table(f"{SAMPLE} spam in disguise", ["Disguise", "Marked `spam`", "Marked `ham`"], rows)
