"""The headers that may be learned, and what is kept of each.

It is an allow-list because filters and mail programs write their verdicts into headers of every
imaginable name. Dates and one-off identifiers are left out too: they tell when, not what.
"""

import re

from textnb.features.mail.decoding import header_text
from textnb.features.mail.mime import CONTENT_HEADERS, MAX_HEADER_BYTES, Headers, header_pattern

MAX_VALUE_BYTES = 300
MAX_SUBJECT_BYTES = 2000  # encoded words take up to nine bytes a character
MAX_HOPS = 12

_SENDERS = (b"from", b"reply-to", b"sender")
_WHOLE_VALUE = (
    b"to", b"cc", b"list-id", b"precedence", b"auto-submitted", b"x-mailer", b"user-agent",
    b"x-priority", b"x-msmail-priority", b"importance", b"organization",
)  # fmt: skip
_DOMAIN_ONLY = (b"return-path", b"message-id", b"in-reply-to")
_NAME_ONLY = (b"references", b"list-unsubscribe", b"mime-version")
ALLOWED = header_pattern(
    *CONTENT_HEADERS, b"subject", b"date", b"authentication-results",
    *_SENDERS, *_WHOLE_VALUE, *_DOMAIN_ONLY, *_NAME_ONLY,
)  # fmt: skip

_VERDICT = r"(?:(?:possible|probable|probably|suspected|likely|maybe)[ _-])?(?:spam|junk|bulk)"
_SUBJECT_TAG = re.compile(
    rf"(?:[\[{{(]|(?<!\*)\*++)[ *]*+{_VERDICT}(?:[ -](?:mail|score|high|medium|low))?"
    rf"[ \d.,:=/?!%()+-]*(?:\**+ ?[\]}})]|\*++):?|^{_VERDICT}\??:",
    re.I,
)
_MENTIONS_VERDICT = re.compile("spam|junk|bulk")
_AUTHENTICATION = re.compile(rb"\b(?:spf|dkim|dmarc)=[a-z]+")
# What a relay says of the machine that it heard from; ids, recipients and the date come after.
_SENDING_HOST = re.compile(
    rb"\nReceived:\s*+from\s++([^\s;]{1,200}+(?:\s++(?:\([^);]{0,200}+\)|\[[^]\s]{0,60}+]))?+)"
)
_PORT = re.compile(rb"(?:\]:|port=)\d+")


def subject(headers: Headers, charset: bytes) -> str:
    """The subject without any filter's tag, such as [SPAM]."""
    text = header_text(headers.get(b"subject", b"")[:MAX_SUBJECT_BYTES], charset)
    if _MENTIONS_VERDICT.search(text.lower()):
        return " ".join(_SUBJECT_TAG.sub(" ", text).split())
    return text


def sender(headers: Headers, charset: bytes) -> str:
    values = [headers[name][:MAX_VALUE_BYTES] for name in _SENDERS if name in headers]
    return header_text(b" ".join(values), charset)


def other_headers(headers: Headers, charset: bytes) -> str:
    kept = [
        b"%b %b" % (name, headers[name][:MAX_VALUE_BYTES])
        for name in _WHOLE_VALUE
        if name in headers
    ]
    kept += [b"%b %b" % (name, _domain(headers[name])) for name in _DOMAIN_ONLY if name in headers]
    kept += [name for name in _NAME_ONLY if name in headers]
    if checks := headers.get(b"authentication-results"):
        kept += _AUTHENTICATION.findall(checks)[:MAX_HOPS]
    return header_text(b" ".join(kept), charset)


def _domain(value: bytes) -> bytes:
    return value.partition(b"@")[2].partition(b">")[0][:MAX_VALUE_BYTES]


def route(data: bytes, header_end: int) -> str:
    """The names and addresses of the machines that the message came through."""
    hosts = b" ".join(_SENDING_HOST.findall(data, 0, min(header_end, MAX_HEADER_BYTES))[:MAX_HOPS])
    if b"]:" in hosts or b"port=" in hosts:
        hosts = _PORT.sub(b"", hosts)
    return b" ".join(hosts.translate(None, b"()[]").split()).decode("latin-1")
