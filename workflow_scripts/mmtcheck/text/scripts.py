"""Words in any script. In one that has no spaces, each character stands for a word."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
ASCII_TOKENS_ONLY = bytes(code if TOKEN.match(chr(code)) else ord(" ") for code in range(256)).lower()
UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}]")


def spaced(line: str) -> str:
    return UNSPACED_CHARACTER.sub(r" \g<0> ", line)


def has_word(line: str, word: str) -> bool:
    """Whole, in any case. It may be a phrase."""
    return f" {_folded(word)} " in f" {_folded(line)} "


def has_part(line: str, part: str) -> bool:
    """Also within a longer word, such as a compound."""
    return _folded(part) in _folded(line)


def _folded(text: str) -> str:
    # Turkish pairs I with ı and İ with i, which casefold does not know.
    plain = unicodedata.normalize("NFKC", text).replace("İ", "i").replace("ı", "i")
    return " ".join(TOKEN.findall(plain.casefold()))


def tokens_of(line: str) -> set[str]:
    if line.isascii():  # Several times faster.
        return set(line.encode().translate(ASCII_TOKENS_ONLY).decode().split())
    return set(TOKEN.findall(line.lower()))
