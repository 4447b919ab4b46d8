"""Tell mail, and the files that lie beside it in exports, from everything else. Cheaply."""

import re
from enum import Enum, auto

from textnb.mime.problems import HEADER_NAME
from textnb.sources.entries import Entry
from textnb.sources.mail.folders import maildir_subfolder
from textnb.sources.mail.mbox import LOOKAHEAD_BYTES, starts_with_separator
from textnb.sources.mail.names import role_of


class Format(Enum):
    MBOX = auto()
    MESSAGE = auto()
    EMLX = auto()
    MSG = auto()
    PST = auto()
    PROTON = auto()  # a JSON file that holds labels
    SIDECAR = auto()  # part of an export, but no mail


_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]++[ \t]?:.*+\n?(?:[ \t].*+\n?)*+)++")
_SENDER_ADDRESS = re.compile(rb"^from:.*?(?:\n[ \t].*?)?\S@\w", re.I | re.M)
_DELIVERY = {b"received", b"return-path", b"delivered-to", b"x-gmail-labels", b"x-mozilla-status"}
_MACHINE_MADE = {b"message-id", b"mime-version", b"content-transfer-encoding"}
_ORDINARY = {b"from", b"to", b"cc", b"subject", b"date", b"content-type"}
_USENET = {b"newsgroups", b"lines", b"nntp-posting-host"}
_EMLX_COUNT = re.compile(rb"\d{1,12} *\r?\n")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_MSG_STREAM = "__substg1.0_".encode("utf-16-le")
_PROTON_JSON = re.compile(rb'\s*\{\s*"Version":\s*\d+,\s*"Payload":')
_FILTER_REPORT = re.compile(rb"[^\n]{0,20}sender,subject,date,verdict,")
_SIDECAR_NAME = re.compile(
    r".+\.(?:msf|emlxpart|mozmsgs|wdseml|ibex\.index(?:\.data)?|cmeta|ev-summary)"
    r"|dovecot[-.].+|courierimap.+|maildirfolder|maildirsize|table_of_contents"
    r"|msgFilterRules\.dat|popstate\.dat|(?:filter|junk)log\.html|archive_browser\.html"
)
_APPLE_ATTACHMENT = re.compile(r"(?:^|/)Attachments/\d+/[\d.]+/")


def recognise(entry: Entry, among_mail: bool) -> Format | None:
    """The entry's format, or None if it has nothing to do with mail."""
    subfolder = maildir_subfolder(entry)
    if entry.parts and (
        subfolder == "tmp"
        or _APPLE_ATTACHMENT.search(entry.path)
        or _SIDECAR_NAME.fullmatch(entry.name)
    ):
        return Format.SIDECAR
    is_single = entry.suffix == ".eml" or bool(subfolder)
    if found := _by_content(entry, is_single):
        return found
    if is_single:
        return Format.MESSAGE
    if entry.suffix == ".emlx":
        return Format.EMLX
    return Format.SIDECAR if _is_sidecar(entry, among_mail) else None


def _by_content(entry: Entry, is_single: bool) -> Format | None:
    head = entry.head.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    if head.startswith(b"From ") and starts_with_separator(head[:LOOKAHEAD_BYTES]):
        has_headers = _HEADER_BLOCK.match(head.partition(b"\n")[2])
        if has_headers or entry.suffix == ".mbox":
            return Format.MESSAGE if is_single else Format.MBOX
    if head.startswith(_COMPOUND_FILE):
        return Format.MSG if _MSG_STREAM in head or entry.suffix == ".msg" else None
    if head.startswith(b"!BDN") and head[8:10] in (b"SM", b"SO"):
        return Format.PST
    if count := _EMLX_COUNT.match(head):
        return Format.EMLX if _starts_with_headers(head[count.end() :]) else None
    if entry.parts and entry.name.endswith((".metadata.json", "labels.json")):
        return Format.PROTON if _PROTON_JSON.match(head) or b'"LabelIDs"' in head else None
    return Format.MESSAGE if is_single or _starts_with_headers(head, bool(entry.parts)) else None


def _starts_with_headers(head: bytes, in_folder: bool = False) -> bool:
    """Prose may have a Subject line, a memo From and To; mail has addresses or routing."""
    block = _HEADER_BLOCK.match(head)
    if not block:
        return False
    names = set(HEADER_NAME.findall(block[0].lower()))
    if len(names & (_DELIVERY | _MACHINE_MADE | _ORDINARY)) < 2:
        return False
    # Usenet articles are documents, usually sorted by topic, and have no recipient.
    is_article = names & _USENET or (in_folder and not {b"to", b"message-id"} & names)
    if is_article and not names & _DELIVERY:
        return False
    by_machine = names & (_MACHINE_MADE | _DELIVERY - {b"received"})
    return bool(by_machine or _SENDER_ADDRESS.search(block[0]))


def _is_sidecar(entry: Entry, among_mail: bool) -> bool:
    if not entry.head.strip():  # an empty mailbox
        is_indexed = entry.file and entry.file.with_name(entry.file.name + ".msf").exists()
        is_named = entry.suffix == ".mbox" or entry.name == "mbox" or role_of(entry.name)
        return bool(is_named or is_indexed or (among_mail and not entry.suffix))
    if not entry.parts:
        return False
    input_name = entry.path.replace("\\", "/").split("/")[-len(entry.parts) - 1 :][0]
    return (
        "Takeout" in (input_name, *entry.parts[:-1])
        or (entry.suffix == ".plist" and ".mbox" in entry.path)
        or (among_mail and (entry.name == "subscriptions" or entry.suffix == ".plist"))
        or (entry.suffix == ".log" and entry.name.endswith("_export.log"))  # Proton's
        or _FILTER_REPORT.match(entry.head) is not None
    )
