"""Words in any script. In one that has no spaces, each character stands for a word."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}]")


def spaced(line: str) -> str:
    return UNSPACED_CHARACTER.sub(r" \g<0> ", line)


def tokens_of(line: str) -> set[str]:
    return set(TOKEN.findall(line.lower()))
