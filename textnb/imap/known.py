"""The mail that a model has learned already, which `learn` need not fetch again."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

from textnb.mail.sent import Correspondents


@dataclass
class KnownMail:
    has: Callable[[Sequence[int], Sequence[str]], Sequence[bool]]  # each ID under its label?
    held_back: Container[int] = ()  # the IDs that it won't learn from the inbox
    # The reader adds the addresses in sent mail, of which it fetches only the headers.
    correspondents: Correspondents = field(default_factory=Correspondents)
    skipped: int = 0  # messages that were left out as learned, or as a sweep's own verdicts
    has_read_account: bool = False  # if so, finding nothing to learn is no error
