"""A message's bytes as text: charsets, encoded words and transfer encodings."""

import binascii
import re

# Labels that mailers put on text in a larger character set, or that Python doesn't know.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc-kr": "cp949",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
    "iso-8859-8-i": "iso-8859-8",
    "windows-874": "cp874",
}
# The commonest labels, under which ASCII needs no codec.
_EXTENDING_ASCII = {b"", b"us-ascii", b"utf-8", b"iso-8859-1", b"windows-1252"}
_ASCII = bytes(range(128))
_SAMPLE_BYTES = 400  # shown to chardet, from just before the first byte that is in doubt
_ENCODED_WORD = re.compile(rb"=\?([^?\s*]*+)[^?\s]*+\?([bq])\?([^?]*+)\?=(?:\s++(?==\?))?", re.I)
_BASE64_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_ALPHABET))


def to_text(data: bytes, charset: bytes = b"") -> str:
    """Decode by the declared charset; valid UTF-8 is no accident, so it overrules the label."""
    is_ascii = data.isascii()
    if is_ascii and charset.lower() in _EXTENDING_ASCII:
        return data.decode()
    declared = charset.decode("latin-1").lower()
    for encoding in (declared, "ascii") if is_ascii else ("utf-8", declared):
        try:
            return _without_surrogates(data.decode(_SUPERSETS.get(encoding, encoding)))
        except (ValueError, LookupError):
            continue
    import chardet

    start = max(0, len(data) - len(data.lstrip(_ASCII)) - _SAMPLE_BYTES // 10)
    sample = data[start : start + _SAMPLE_BYTES]
    guess = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    return data.decode(guess["encoding"] or "utf-8", "replace")


def _without_surrogates(text: str) -> str:
    """UTF-7 can spell half a surrogate pair, which nothing downstream could encode."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def header_text(value: bytes, charset: bytes = b"") -> str:
    """A header's value on one line, RFC 2047 words decoded and raw bytes read as `charset`."""
    if value.find(b"=?") < 0:
        return " ".join((value.decode() if value.isascii() else to_text(value, charset)).split())
    plain, *words = _ENCODED_WORD.split(value)
    runs = [(plain, charset)]
    for own_charset, kind, encoded, plain in zip(*[iter(words)] * 4, strict=True):
        data = from_base64(encoded) if kind in b"bB" else binascii.a2b_qp(encoded, header=True)
        # Mailers split characters between words, so neighbours are decoded together.
        if runs[-1][1] == own_charset:
            data = runs.pop()[0] + data
        runs.append((data, own_charset))
        if plain:
            runs.append((plain, charset))
    return " ".join("".join(to_text(*run) for run in runs).split())


def from_base64(encoded: bytes) -> bytes:
    """Decode whatever is there, however it is padded or cut short."""
    try:
        return binascii.a2b_base64(encoded + b"==")
    except binascii.Error:  # one character more than a whole number of bytes
        return binascii.a2b_base64(encoded.translate(None, _NOT_BASE64)[:-1] + b"==")
