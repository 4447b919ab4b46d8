"""Invented mail that a model can learn to tell apart."""

import mailbox
import random
import re
from pathlib import Path

WORDS = {
    "ham": ["agenda", "minutes", "patch", "review", "lunch", "draft", "budget", "notes", "garden"],
    "spam": ["winner", "pills", "casino", "jackpot", "loan", "bargain", "bonus", "prize", "viagra"],
}
FILLER = [f"{stem}{end}" for stem in ("ket", "lam", "sof", "rug", "pan") for end in "aeiouy"]


def mail(label, number, headers="", words=None):
    chance = random.Random(f"{label}{number}")
    words = words or chance.sample(WORDS[label], 5) + chance.sample(FILLER, 6)
    return (
        f"{headers}From: user{number % 7}@example.com\nTo: me@example.org\n"
        f"Subject: {' '.join(words[:2])}\nDate: 1 Jan {1990 + number % 30} 10:00 +0000\n"
        f"Message-ID: <{label}{number}@example.com>\n\n{' '.join(words)}\n"
    ).encode()


def many(label, count, start=0):
    return [mail(label, number) for number in range(start, start + count)]


def write_mbox(path, messages):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    separator = b"From a@example.com Mon Jan  1 00:00:00 2024\n"
    quoted = (re.sub(rb"(?m)^(>*From )", rb">\1", message) for message in messages)
    Path(path).write_bytes(b"".join(separator + message + b"\n" for message in quoted))
    return Path(path)


def read_mbox(path):
    """By the standard library, and unquoted as mboxrd."""
    box = mailbox.mbox(path, create=False)
    messages = [re.sub(rb"(?m)^>(>*From )", rb"\1", box.get_bytes(key)) for key in box.iterkeys()]
    box.close()
    return messages


def write_export(folder, ham, spam):
    write_mbox(Path(folder, "Inbox"), ham)
    return write_mbox(Path(folder, "Junk"), spam).parent
