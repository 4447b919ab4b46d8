"""What the name of a mail folder or label says about the mail in it."""

import base64
import re
import unicodedata
from contextlib import suppress
from enum import IntEnum
from functools import cache


class Role(IntEnum):
    """In order of precedence, for a message that has several labels."""

    TRASH = 1
    SPAM = 2
    NEITHER = 3  # learned as ham, Sent would vouch for spam that is forged from the owner
    HAM = 4
    INBOX = 5


_NAMES = {
    Role.TRASH: """trash, bin, deleted, deleted items, deleted messages, recycle bin, papierkorb,
        gelöscht, gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen,
        borttaget, papirkurv, slettet post, slettede elementer, roskakori, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, coș de gunoi, çöp kutusu,
        silinmiş öğeler, корзина, удаленные, кошик, видалені, κάδος απορριμμάτων, אשפה, المهملات,
        已删除, 已删除邮件, 废纸篓, 回收站, 垃圾桶, 刪除的郵件, ゴミ箱, ごみ箱, 削除済みアイテム,
        휴지통, 지운 편지함, thùng rác, sampah, ถังขยะ, ट्रैश""",
    Role.SPAM: """spam, spams, junk, junk mail, junk email, bulk, bulk mail, spam mail, spambox,
        spam folder, phishing, spamverdacht, unerwünscht, correo no deseado, no deseado,
        correo basura, courrier indésirable, indésirables, indésirable, pourriel, pourriels,
        posta indesiderata, indesiderata, lixo eletrônico, lixo electrónico, email de lixo,
        correu brossa, ongewenste email, ongewenst, skräppost, søppelpost, uønsket mail,
        uønsket post, uønsket epost, roskaposti, wiadomości-śmieci, niechciane, nevyžádaná pošta,
        levélszemét, email nedorit, gereksiz, gereksiz eposta, önemsiz eposta, istenmeyen, спам,
        нежелательная почта, небажана пошта, ανεπιθύμητα, ανεπιθύμητη αλληλογραφία, ספאם,
        דואר זבל, الرسائل غير المرغوب فيها, البريد الإلكتروني غير الهام, 垃圾邮件, 垃圾郵件,
        垃圾箱, 迷惑メール, 스팸, 스팸함, 스팸편지함, 정크 메일, thư rác, จดหมายขยะ, สแปม, स्पैम""",
    Role.NEITHER: """sent, sent mail, sent items, sent messages, draft, drafts, chat, chats,
        outbox, unsent messages, templates, scheduled, unsure, gesendet, gesendete elemente,
        gesendete objekte, entwurf, entwürfe, postausgang, envoyé, envoyés, messages envoyés,
        éléments envoyés, brouillon, brouillons, boîte d'envoi, tchat, tous les chats, enviado,
        enviados, enviadas, elementos enviados, borrador, borradores, bandeja de salida, inviati,
        inviata, posta inviata, bozza, bozze, posta in uscita, itens enviados, rascunho,
        rascunhos, caixa de saída, bate-papo, bate-papos, verzonden, verzonden items,
        verzonden berichten, concepten, postvak uit, skickat, utkast, sendt, sendt post,
        sendte elementer, kladder, lähetetyt, luonnokset, wysłane, elementy wysłane,
        wersje robocze, czat, odeslané, odeslaná pošta, koncepty, elküldött, elküldött elemek,
        piszkozatok, trimise, ciorne, gönderilenler, gönderilmiş öğeler, gönderilmiş postalar,
        taslaklar, отправленные, черновик, черновики, исходящие, чат, чаты, надіслані, чернетки,
        απεσταλμένα, πρόχειρα, דואר יוצא, נשלח, טיוטות, البريد المرسل, المسودات, 已发送,
        已发送邮件, 已发邮件, 草稿, 草稿箱, 发件箱, 聊天, 寄件備份, 送信済み, 送信済みメール,
        送信済みアイテム, 送信済みトレイ, 下書き, チャット, 보낸편지함, 임시보관함, 채팅, đã gửi,
        thư đã gửi, thư nháp, terkirim, draf, ส่งแล้ว, ร่างจดหมาย, भेजे गए, ड्राफ़्ट""",
    Role.HAM: "ham, not spam, non spam, no spam, not junk, non junk, kein spam",
    Role.INBOX: """inbox, posteingang, boîte de réception,
        courrier entrant, recibidos, bandeja de entrada, posta in arrivo, caixa de entrada,
        postvak in, inkorg, inkorgen, innboks, indbakke, saapuneet, odebrane, skrzynka odbiorcza,
        doručená pošta, beérkező levelek, gelen kutusu, входящие, вхідні, εισερχόμενα, דואר נכנס,
        البريد الوارد, 收件箱, 收件匣, 受信トレイ, 받은편지함, hộp thư đến, kotak masuk""",
}
_ARCHIVES = {"archive", "archives", "archiv", "archivo", "archivio", "архив"}
_WORD = re.compile(r"[^\W\d_]+")
_IMAP_UTF7 = re.compile(r"&([A-Za-z0-9+,]{3,})?-")
# Words that don't change what `spam-2024-backup` or `ham_train` holds.
_FILLERS = {
    "backup", "corpus", "email", "emails", "export", "folder", "mail", "mails", "mbox", "messages",
    "new", "old", "sample", "samples", "test", "train", "training",
}  # fmt: skip
_NEGATIONS = {"anti", "kein", "no", "non", "not", "ohne", "sans", "sin", "without"}
_LINKS = {"about", "and", "incl", "including", "maybe", "or", "plus", "possible", "with"}


def _words(name: str) -> list[str]:
    """Without case, digits, punctuation and accents, on all of which programs differ."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    return _WORD.findall("".join(c for c in decomposed if not unicodedata.combining(c)))


@cache
def _roles() -> dict[str, Role]:
    return {"".join(_words(name)): role for role in Role for name in _NAMES[role].split(",")}


def role_of(name: str) -> Role | None:
    """The role of a name that mail programs use, such as `Junk E-mail`, `Спам` or `Sent-1`."""
    return _roles().get("".join(_words(name)))


def hinted_role(name: str) -> Role | None:
    """The role of a name that a person made up, such as `easy_ham` or `old-spam`.

    One that only mentions spam, as `spam-policy` and `ham_and_spam` do, is not safe to learn from.
    """
    words = [word for word in _words(name) if word not in _FILLERS]
    mentions_ham = "ham" in words or "inbox" in words
    if "spam" not in words and "junk" not in words:
        return Role.HAM if mentions_ham else None
    if mentions_ham or words[-1] not in ("spam", "junk") or len(words) > 3 or _LINKS & set(words):
        return Role.NEITHER
    return Role.HAM if _NEGATIONS & set(words) else Role.SPAM


def is_archive(name: str) -> bool:
    return "".join(_words(name)) in _ARCHIVES


def from_imap(name: str) -> str:
    """Undo the modified UTF-7 in which IMAP servers and clients store folder names."""

    def decoded(shift: re.Match[str]) -> str:
        if not shift[1]:
            return "&"
        with suppress(ValueError):
            return base64.b64decode(shift[1] + "==", altchars="+,").decode("utf-16-be")
        return shift[0]

    return _IMAP_UTF7.sub(decoded, name)
