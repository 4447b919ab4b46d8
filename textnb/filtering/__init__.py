"""Acting on verdicts: sorting an export into mailboxes, and marking a message in delivery."""

from textnb.filtering.marking import mark_message
from textnb.filtering.sorting import sort_mail

__all__ = ["mark_message", "sort_mail"]
