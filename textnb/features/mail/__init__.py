"""A mail message as fields of text. Nothing past this package knows what mail is."""

from textnb.features.mail.fields import (
    FIELDS,
    FIXED_NGRAMS,
    digest_and_fields,
    message_digest,
    message_fields,
)
from textnb.features.mail.summary import Summary, message_summary

__all__ = [
    "FIELDS",
    "FIXED_NGRAMS",
    "Summary",
    "digest_and_fields",
    "message_digest",
    "message_fields",
    "message_summary",
]
