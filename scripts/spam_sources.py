"""The labelled mail and texts that the built-in `spam` model is made from."""

import csv
import gzip
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from scripts.benchmarks.corpora import corpus_path, read_corpus
from scripts.benchmarks.mailboxes import read_mailbox
from textnb.mail.domains import domain_of
from textnb.mail.fields import COLUMNS, digest_and_columns
from textnb.mail.view import MAX_PART_CHARACTERS
from textnb.model.cutoffs import HAM, SPAM

HOUSEHOLD, PHISHING, SCAMS = "household, 2025-26", "phishing, 2026", "scams, 2023-25"
TEMPLATES, WRITTEN, LISTS = "templates and newsletter", "written examples", "Apache lists"
WRITTEN_MAIL = "written good mail"
# Prose that is no mail, counted as ham so that talk of shopping or computers isn't spam by itself.
PROSE = {
    "reviews": [f"reviews/{name}" for name in ("android-apps", "blitzer-electronics", "clothing")],
    "newsgroups": ["text/20news-train"],
}
PROSE_TEXTS = 2000  # of each corpus
_CAMPAIGN_WORDS = 4  # spam from one campaign starts alike, whatever its sender


class Example(NamedTuple):
    label: str
    subject: str
    body: str
    facts: str = ""
    sender: str = ""  # a domain or a campaign; "" if unknown


def read_sources() -> dict[str, list[Example]]:
    return {
        "SpamAssassin": read_mail(ham="spamassassin-ham", spam="spamassassin-spam"),
        "Enron": read_texts("enron-spam-train"),
        "SMS": read_texts("sms-spam-train") + list(_modern_sms()),
        HOUSEHOLD: read_mail(ham="household-ham", spam="household-spam"),
        PHISHING: _one_of_each_campaign(read_mail(spam="modern-spam-cwl")),
        SCAMS: _without_headers(read_mail(spam="modern-spam-scams")),
        TEMPLATES: _without_headers(read_mail(ham="modern-ham-bulk")),
        WRITTEN: [Example(r["label"], r["subject"], r["body"]) for r in _rows("spam_examples.tsv")],
        WRITTEN_MAIL: _without_senders(_parsed(HAM, written_good_mail())),
        **{name: list(_prose(corpora)) for name, corpora in PROSE.items()},
    }


def read_mail(**names: str) -> list[Example]:
    """A mailbox for each label, as a model sees its messages."""
    found = []
    for label, name in names.items():
        # One corpus was published with its links made harmless, which would give its label away.
        mail = (m.raw.replace(b"[.]", b".").replace(b"hxxp", b"http") for m in read_mailbox(name))
        found += _parsed(label, mail)
    return found


def _parsed(label: str, messages: Iterable[bytes]) -> list[Example]:
    rows = (dict(zip(COLUMNS, digest_and_columns(raw)[1], strict=True)) for raw in messages)
    return [
        Example(label, r["subject"], _published(r["body"]), r["facts"], domain_in(r["address"]))
        for r in rows
    ]


def domain_in(address: str) -> str:
    return domain_of(address.rpartition("@")[2]).registered


def _published(text: str) -> str:
    """Without the words that a corpus's publisher put in place of people's names."""
    return text.replace("[removed]", " ").replace("redacted", " ")


def _one_of_each_campaign(examples: Sequence[Example]) -> list[Example]:
    campaigns = {" ".join(e.body.split()[:_CAMPAIGN_WORDS]): e for e in examples}
    return [e._replace(subject=_published(e.subject), sender=n) for n, e in campaigns.items()]


def _without_headers(examples: Sequence[Example]) -> list[Example]:
    """For a corpus whose headers were stripped or invented."""
    return [Example(e.label, _published(e.subject), e.body) for e in examples]


def _without_senders(examples: Sequence[Example]) -> list[Example]:
    return [example._replace(sender="") for example in examples]


def read_texts(name: str) -> list[Example]:
    examples = []
    for text, label in zip(*read_corpus(f"text/{name}"), strict=True):
        # Enron's texts were published with spaces round every mark, and with the header's name.
        text = text.replace(" ' ", "'")[:MAX_PART_CHARACTERS]
        has_subject = text.startswith("Subject: ") and "\n" in text
        subject, _, body = text[9:].partition("\n") if has_subject else ("", "", text)
        examples.append(Example(label, subject, body.removeprefix("Subject: ")))
    return examples


def _modern_sms() -> Iterator[Example]:
    with gzip.open(corpus_path("mail/modern-sms.csv.gz"), "rt", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield Example(HAM if row["label"] == HAM else SPAM, "", row["text"])


def _prose(names: Sequence[str]) -> Iterator[Example]:
    for name in names:
        every = read_corpus(name).texts
        for text in every[:: len(every) // PROSE_TEXTS + 1]:
            body = text.partition("\n\n")[2] if "20news" in name else text
            yield Example(HAM, "", body[:MAX_PART_CHARACTERS])


def written_good_mail() -> Iterator[bytes]:
    """Good mail that is easy to take for spam, as whole messages."""
    for row in _rows("good_mail.tsv"):
        domain = row["from"].rpartition("@")[2].strip(">")
        headers = {
            "Return-Path": f"<bounces@{domain}>",
            "Authentication-Results": f"mx.example.com; dkim={row['checks']} header.d={domain}",
            "From": row["from"],
            "To": "sam@example.com",
            "Reply-To": row["reply_to"],
            "Subject": row["subject"],
            "List-Unsubscribe": f"<mailto:leave@{domain}>" * (row["bulk"] == "yes"),
            "Content-Type": "text/html; charset=utf-8",
        }
        head = "".join(f"{name}: {value}\n" for name, value in headers.items() if value)
        links = (f'<a href="https://{host}/"><img></a>' for host in row["links"].split())
        yield f"{head}\n<p>{escape(row['body'])}</p>{''.join(links)}\n".encode()


def _rows(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
