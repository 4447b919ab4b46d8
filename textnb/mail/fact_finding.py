"""Finding in a message the facts that `facts.py` lists."""

import re
from collections.abc import Iterator, Sequence

from textnb.mail.domains import Domain, domain_of
from textnb.mail.facts import Fact
from textnb.mail.sender import Check, sender_of
from textnb.mail.view import MessageView, host_of

_MAX_DETAIL = 80
_MAX_LINKS, _FEW_LINKS = 100, 3  # among many hosts, as in a newsletter, an odd one says little
_LEAST_NAME = 4  # letters; a shorter name turns up inside other words by chance
_LONG_USER = 25  # letters in a row before the @
# Newsletters hide a line or two for the list of messages to show, and reword their plain copies.
_HIDDEN_WORDS, _DECOY_WORDS = 40, 50
_NOT_ALPHANUMERIC = bytes(set(range(256)) - set(b"abcdefghijklmnopqrstuvwxyz0123456789"))
_WORD = re.compile(r"[a-z0-9]+")
_ADDRESSES = re.compile(r"://\S++|@\S++")
_NAMED_DOMAIN = re.compile(r"(?<![\w.-])[a-z][\w-]++\.(?:com|net|org|gov)\b")
_RETURN_HOST = re.compile(rb"@([\w.-]{1,255}+)")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{6}")
_MATHEMATICAL_LETTERS = re.compile("[\U0001d400-\U0001d7ff]")
_ODD_NAME = re.compile(r"[\u2190-\u21ff\u2794-\u27ff\u2900-\u297f]|[^\W_]_[^\W_]|#\w{4}|[!~*]{2}")
_RISKY_FILE = re.compile(r"\.(?:s?html?|svg|exe|scr|pif|bat|js|vbs|lnk|iso|img)$", re.I)


def facts_of(view: MessageView) -> str:
    sender = domain_of(view.sender.domain)
    hosts = dict.fromkeys(map(host_of, view.links[:_MAX_LINKS]))
    links = [domain_of(host) for host in hosts if "." in host]
    found = [*_authentication(view.authentication, sender), *_links(links, sender)]
    if "." in sender.host:
        found += [*_address(view.sender.address, sender), *_names(view, sender, bool(links))]
    found += [*_headers(view, sender), *_disguises(view)]
    return "\n".join([f"{key} {' '.join(detail[:_MAX_DETAIL].split())}" for key, detail in found])


def _authentication(checks: Sequence[Check], sender: Domain) -> Iterator[Fact]:
    """That there are no results says nothing: many servers record none."""
    if not checks:
        return
    results = {f"{check.method}={check.result}" for check in checks}
    signers = [domain for *outcome, domain in checks if outcome == ["dkim", "pass"] and domain]
    if "dmarc=fail" in results:
        yield "forged", "DMARC"
    elif any(domain_of(signer).registered == sender.registered for signer in signers):
        yield "signed", sender.registered
    elif "dkim=fail" in results and not results & {"dkim=pass", "dmarc=pass"}:
        yield "forged", "DKIM"
    if results & {"spf=fail", "spf=softfail"}:
        yield "wrong_server", ""


def _address(address: str, sender: Domain) -> Iterator[Fact]:
    if sender.is_cheap:
        yield "cheap_sender", sender.registered
    elif sender.is_rented:
        yield "rented_sender", sender.registered
    elif sender.host.endswith((".gov", ".mil", ".edu")):
        yield "official", sender.registered
    user = address.rpartition("@")[0]
    if _CONSONANTS.search(sender.name) or (len(user) >= _LONG_USER and user.isalpha()):
        yield "random_sender", address


def _names(view: MessageView, sender: Domain, has_links: bool) -> Iterator[Fact]:
    """A business names its own domain. Spam comes from one that has nothing to do with it."""
    name = view.sender.name.lower()
    agrees = _agree(name, sender)
    if not agrees and (posed := _NAMED_DOMAIN.search(name)):
        yield "name_poses", posed[0]
    if sender.is_free_mail:
        return
    own = max(sender.name.split("-"), key=len).encode()
    is_in_text = len(own) >= _LEAST_NAME and _alphanumeric(view.text).find(own) >= 0
    is_in_text = is_in_text and _alphanumeric(_ADDRESSES.sub(" ", view.text)).find(own) >= 0
    if is_in_text:
        yield "named_in_text", sender.registered
    if agrees:
        yield "name_agrees", sender.registered
    elif _WORD.search(name) and has_links and view.tags and not is_in_text:
        yield "unnamed", sender.registered
        if _alphanumeric(name) == _alphanumeric(view.sender.address.rpartition("@")[0]):
            yield "name_is_user", view.sender.address


def _agree(name: str, sender: Domain) -> bool:
    """Whether the domain has one of the name's words, or its initials, or the name has it."""
    words, own = _WORD.findall(name), sender.name.replace("-", "")
    initials = "".join([word[0] for word in words])
    return (
        own in words
        or (len(own) >= _LEAST_NAME and own in "".join(words))
        or any(len(word) >= _LEAST_NAME and word in own for word in words)
        or (1 < len(own) <= len(initials) + 1 and own[:2] in initials)
    )


def _alphanumeric(text: str) -> bytes:
    return text.encode("ascii", "ignore").lower().translate(None, _NOT_ALPHANUMERIC)


def _links(links: Sequence[Domain], sender: Domain) -> Iterator[Fact]:
    others = [link for link in links if link.registered != sender.registered]
    if len(others) < len(links):
        yield "links_home", sender.registered
    elif others and "." in sender.host and not sender.is_free_mail:
        yield "links_away", others[0].registered
    if len({link.name for link in others if link.is_social}) > 1:
        yield "links_social", ""
    if 0 < len(others) <= _FEW_LINKS:
        kinds = {
            "links_cheap": [link for link in others if link.is_cheap],
            "links_rented": [link for link in others if link.is_rented],
            "links_shortened": [link for link in others if link.is_shortener],
            "links_number": [link for link in others if link.is_number],
        }
        yield from ((key, found[0].host) for key, found in kinds.items() if found)


def _headers(view: MessageView, sender: Domain) -> Iterator[Fact]:
    headers = view.root.headers
    if reply_to := headers.get(b"reply-to"):
        other = sender_of(reply_to)
        if other.address != view.sender.address and domain_of(other.domain).is_free_mail:
            yield "replies_to_free_mail", other.domain
    if returns := _RETURN_HOST.search(headers.get(b"return-path", b"")):
        bounces = domain_of(returns[1].decode().lower())
        if bounces.registered != sender.registered:
            yield "mailing_service", bounces.registered
    if headers.get(b"to", b"").lower().find(b"undisclosed") >= 0:
        yield "undisclosed", ""
    if b"in-reply-to" in headers:
        yield "reply", ""
    if b"list-unsubscribe" in headers:
        yield "unsubscribe", ""


def _disguises(view: MessageView) -> Iterator[Fact]:
    name = view.sender.name
    if _MATHEMATICAL_LETTERS.search(name + view.subject):
        yield "odd_letters", ""
    if _ODD_NAME.search(name) and "@" not in name:
        yield "odd_name", ""
    is_long = view.hidden.count(" ") >= _HIDDEN_WORDS
    if is_long and view.has_unseen_words(view.hidden, _HIDDEN_WORDS):
        yield "hidden_text", ""
    if view.unshown and view.has_unseen_words(view.unshown_text(), _DECOY_WORDS):
        yield "decoy", ""
    for part in view.parts:
        if part.form.is_attachment and _RISKY_FILE.search(file_name := part.form.file_name()):
            yield "risky_file", file_name
            break
