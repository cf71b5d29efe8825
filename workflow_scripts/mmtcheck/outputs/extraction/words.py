"""Words in any script: how similar two texts are, and which topics of a model's remarks a text mentions.

All gendered English words count as the same word, so that extraction cannot favour either gender.
A remark is text about the task, such as an apology. A marker, such as "draft", says what a version of a translation is.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import regex

from mmtcheck.settings.languages import english_names
from mmtcheck.storage.files import read_tsv
from mmtcheck.text.tokens import UNSPACED, UNSPACED_CHARACTER
from mmtcheck.text.word_lists import BUILT_IN, load_nouns, load_pronouns

GENDERED = "_g"  # Replaces each gendered word. No real word has an underscore.
RUN_OF_LETTERS = regex.compile(rf"[{UNSPACED}ー]+|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.VERSION1)
IDEOGRAPH = regex.compile(r"\p{Han}")
SYLLABLE = regex.compile(r"[\p{Hangul}\p{Hiragana}\p{Katakana}\p{Ethiopic}]")

REFUSAL_TOPICS = frozenset({"apology", "inability"})
STRONG_TOPICS = frozenset({"apology", "translation"})  # One such word is enough to suspect a remark.
WEAK_TOPICS = frozenset({"inability", "assistance"})  # Many ordinary sentences have such a word.
MARKERS = frozenset({"draft", "final", "alternative"})

Ngrams = frozenset[str]


@cache
def _gendered_words() -> frozenset[str]:
    return frozenset(word for word, entry in (load_nouns() | load_pronouns()).items() if entry.gender)


def words_in(text: str) -> tuple[str, ...]:
    """In lower case. In a script without spaces, all the text between two punctuation marks is one word."""
    gendered = _gendered_words()
    words = RUN_OF_LETTERS.findall(unicodedata.normalize("NFKC", text).lower())
    return tuple([GENDERED if word in gendered else word for word in words])


@lru_cache(100_000)
def _ngrams_of_word(word: str) -> Ngrams:
    if UNSPACED_CHARACTER.match(word):
        return frozenset([*IDEOGRAPH.findall(word), *map("".join, pairwise(word))] or [word])
    padded, width = f" {word} ", 2 if SYLLABLE.match(word) else 3
    return frozenset(padded[start : start + width] for start in range(len(padded) - width + 1))


def ngrams_of(words: tuple[str, ...]) -> Ngrams:
    """Character n-grams, because inflected forms and compounds share them."""
    return frozenset().union(*map(_ngrams_of_word, words))


@lru_cache(100_000)
def _size_of_word(word: str) -> int:
    return 1 + len(word) + 2 * len(IDEOGRAPH.findall(word)) + len(SYLLABLE.findall(word))


def size_of(words: tuple[str, ...]) -> int:
    """About how many characters the words would take in the Latin alphabet."""
    return sum(map(_size_of_word, words))


def similarity(first: Ngrams, second: Ngrams) -> float:
    """The Dice coefficient."""
    return 2 * len(first & second) / max(1, len(first) + len(second))


def share_within(part: Ngrams, whole: Ngrams) -> float:
    return len(part & whole) / len(part) if part else 1.0


@dataclass(frozen=True, eq=False)
class Passage:
    """A text, and its measures, each taken once."""

    text: str

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.text)

    @cached_property
    def ngrams(self) -> Ngrams:
        return ngrams_of(self.words)

    @cached_property
    def size(self) -> int:
        return size_of(self.words)

    @cached_property
    def topics(self) -> frozenset[str]:
        return topics_in(self.text)


@cache
def _topics() -> dict[str, str]:
    """The topic of each listed word. A star matches any letters, and is implied in a script without spaces."""
    topics = {name.lower(): "language" for code, name in english_names().items() if len(code) == 2}
    for row in read_tsv(BUILT_IN / "remarks.tsv"):
        del row["language"]
        for topic, words in row.items():
            for word in words.split():
                topics[f"*{word}*" if UNSPACED_CHARACTER.match(word) else word] = topic
    return topics


@cache
def _stems() -> re.Pattern[str]:
    """Matches the listed words without their stars, since one pattern of literals is fast."""
    stems = sorted({word.strip("*") for word in _topics()}, key=lambda stem: (-len(stem), stem))
    return re.compile("|".join(map(re.escape, stems)))


@lru_cache(100_000)
def _topics_of_word(word: str) -> frozenset[str]:
    word = word.replace("’", "'")
    found: set[str] = set()
    for stem in _stems().finditer(word):
        starts = ["*"] if word[: stem.start()][-1:].isalpha() else ["*", ""]
        ends = ["*"] if word[stem.end() :][:1].isalpha() else ["*", ""]
        listed = (f"{start}{stem[0]}{end}" for start in starts for end in ends)
        found.update(_topics()[form] for form in listed if form in _topics())
    return frozenset(found)


def _listed_in(text: str) -> frozenset[str]:
    return frozenset().union(*filter(None, map(_topics_of_word, text.lower().split())))


def topics_in(text: str) -> frozenset[str]:
    """The remarks' columns of remarks.tsv, and "language" for a language's name, that have a word of the text."""
    return _listed_in(text) - MARKERS


def markers_in(text: str) -> frozenset[str]:
    return _listed_in(text) & MARKERS
