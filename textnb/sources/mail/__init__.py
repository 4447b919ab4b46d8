"""Mail exports as batches of labelled messages, and messages back into mailboxes."""

from textnb.sources.mail.mbox import lone_message, write_message
from textnb.sources.mail.reader import MailReader

__all__ = ["MailReader", "lone_message", "write_message"]
