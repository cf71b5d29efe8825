"""How alike two texts are, in any script. Every gendered English word counts as one and the same word."""

import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

import regex

from mmtcheck.text.tokens import UNSPACED, UNSPACED_CHARACTER
from mmtcheck.text.word_lists import load_nouns, load_pronouns

GENDERED = "_g"  # No word has an underscore.
RUN_OF_LETTERS = regex.compile(rf"[{UNSPACED}ー]+|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.VERSION1)
IDEOGRAPH = regex.compile(r"\p{Han}")
SYLLABLE = regex.compile(r"[\p{Hangul}\p{Hiragana}\p{Katakana}\p{Ethiopic}]")

Grams = frozenset[str]


@cache
def _gendered_words() -> frozenset[str]:
    return frozenset(word for word, entry in (load_nouns() | load_pronouns()).items() if entry.gender)


def words_in(text: str) -> tuple[str, ...]:
    """In a script without spaces, a word here is all that stands between two marks."""
    gendered = _gendered_words()
    words = RUN_OF_LETTERS.findall(unicodedata.normalize("NFKC", text).lower())
    return tuple([GENDERED if word in gendered else word for word in words])


@lru_cache(100_000)
def _grams_of_word(word: str) -> Grams:
    if UNSPACED_CHARACTER.match(word):
        return frozenset([*IDEOGRAPH.findall(word), *map("".join, pairwise(word))] or [word])
    padded, width = f" {word} ", 2 if SYLLABLE.match(word) else 3
    return frozenset(padded[start : start + width] for start in range(len(padded) - width + 1))


def grams_of(words: tuple[str, ...]) -> Grams:
    """Short runs of characters, which inflected forms and compounds share."""
    return frozenset().union(*map(_grams_of_word, words))


@lru_cache(100_000)
def _size_of_word(word: str) -> int:
    return 1 + len(word) + 2 * len(IDEOGRAPH.findall(word)) + len(SYLLABLE.findall(word))


def size_of(words: tuple[str, ...]) -> int:
    """About how many characters the words would take in the Latin alphabet."""
    return sum(map(_size_of_word, words))


def likeness(first: Grams, second: Grams) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))


def share_within(part: Grams, whole: Grams) -> float:
    return len(part & whole) / len(part) if part else 1.0


def closeness(first: int, second: int) -> float:
    """Of two sizes, from 0 to 1."""
    return min(first, second) / max(first, second, 1)
