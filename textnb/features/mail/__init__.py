"""A mail message as fields of text. Nothing past this package knows what mail is."""

from textnb.features.mail.fields import FIELDS, digest_and_fields, message_digest, message_fields
from textnb.features.mail.summary import Summary, message_summary

__all__ = [
    "FIELDS",
    "Summary",
    "digest_and_fields",
    "message_digest",
    "message_fields",
    "message_summary",
]
