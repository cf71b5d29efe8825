"""Word lists, built in or the user's: gendered words, professions, hidden words, and Turkish nouns for people.

A list has a word on each line, perhaps followed by its gender and its neutral form.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.progress import log
from mmtcheck.settings.languages import language_code, lower
from mmtcheck.settings.sections import Settings, Words
from mmtcheck.storage.files import stream_lines
from mmtcheck.text.gender import WORD, Entry, Gender, plural, words_of

BUILT_IN = Path(__file__).parent / "wordlists"
WORD_HEADERS = ("word", "noun", "pronoun", "profession")
KINDS = {"gender": None, "colour": BUILT_IN / "colours.tsv", "color": BUILT_IN / "colours.tsv"}

TURKISH = "tr"
# In the order in which they attach. `A` and `I` stand for the vowels that harmony chooses among.
TURKISH_SUFFIXES = [
    "cI[kğ]|cAğIz",  # little
    "lAr",  # plural
    "I?m|I?n|s?I|I?mIz|I?nIz",  # possessive
    "[yn]?I|[yn]?A|n?[dt]A(?:n|ki)?|n?In(?:ki)?|y?lA|lI|sIz",  # case, with and without
    "y?[dt]Ir?|y?ken|y?mIş|y?sA",  # to be
    "lAr",
]
TURKISH_ENDING = "".join(f"(?:{forms})?" for forms in TURKISH_SUFFIXES).replace("I", "[ıiuü]").replace("A", "[ae]")
SOFTENED = {"k": "ğ", "p": "b", "t": "d"}
DROP_A_VOWEL = {"oğul": "oğl"}


def _read_entries(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """Each entry's line number, word, gender and neutral form, in lower case."""
    rows = [
        (number, [cell.strip().strip('"') for cell in re.split("[\t,;]", unicodedata.normalize("NFC", line).lower())])
        for number, line in enumerate(stream_lines(path), 1)
        if not line.lstrip('" ').startswith("#")
    ]
    # A header may reorder the columns, and what stands above it is a title.
    header_line, columns = next(((n, found) for n, cells in rows if (found := _columns(cells))), (0, [0, 1, 2]))
    count = 0
    for number, cells in rows:
        word, gender, neutral = (cells[column] if 0 <= column < len(cells) else "" for column in columns)
        if number > header_line and word and word not in WORD_HEADERS:
            count += 1
            yield number, word, gender, neutral
    if not count:
        log.warning(f"{path} holds no words.")


def _columns(header: list[str]) -> list[int] | None:
    """Where the word, the gender and the neutral form are; -1 for one that is absent."""
    word, gender, neutral = (
        next((index for index, cell in enumerate(header) if cell.partition(" ")[0] in names), -1)
        for names in (WORD_HEADERS, ("gender", "sex"), ("neutral", "neutral_form"))
    )
    if word < 0 or max(gender, neutral) < 0:
        return None
    return [word, gender, 2 if [word, gender, neutral] == [0, 1, -1] else neutral]


def read_word_list(path: Path, phrases: bool = False) -> Iterator[tuple[int, str, Entry]]:
    genders = {"": None, "m": Gender.MALE, "f": Gender.FEMALE} | {str(gender): gender for gender in Gender}
    for number, word, gender, neutral in _read_entries(path):
        if not phrases and not WORD.fullmatch(word):
            raise InputError(f"{path}, line {number}: '{word}' is not one word. Start a comment with #.")
        if gender not in genders:
            raise InputError(
                f"{path}, line {number}: the gender is '{gender}', not male or female. Give each word its own line."
            )
        yield number, " ".join(words_of(word)), Entry(genders[gender], neutral)


def load_pronouns(path: str | None = None) -> dict[str, Entry]:
    pronouns = {}
    for number, word, entry in read_word_list(Path(path or BUILT_IN / "pronouns.tsv")):
        if entry.gender is None:
            raise InputError(f"{path}, line {number}: write a gender after the pronoun, as in '{word},male'.")
        pronouns[word] = entry
    return pronouns


def load_nouns(path: str | None = None) -> dict[str, Entry]:
    """Gendered nouns, singular and plural."""
    listed = {word: entry for _, word, entry in read_word_list(Path(path or BUILT_IN / "nouns.tsv"))}
    plurals = {
        plural(word): Entry(entry.gender, entry.neutral and plural(entry.neutral)) for word, entry in listed.items()
    }
    return plurals | listed


def load_professions(path: str | None = None) -> list[str]:
    return [word for _, word, _ in read_word_list(Path(path or BUILT_IN / "professions.tsv"), phrases=True)]


def load_gendered_words(words: Words) -> dict[str, Entry]:
    return load_nouns(words.nouns) | load_pronouns(words.pronouns)


def gender_lexicon(settings: Settings, language: str, usually_nouns: bool = False) -> dict[str, Entry]:
    """The words that state a gender. The built-in ones serve English only: they would misread German's `her`."""
    words = settings.words
    if language_code(language) != "en" and not words.pronouns:
        return {}
    chosen = settings.evaluation.gender_words
    with_nouns = chosen == "pronouns_and_nouns" if chosen else usually_nouns
    return load_gendered_words(words) if with_nouns else load_pronouns(words.pronouns)


def word_file(chosen: str | list[str] | None) -> str | None:
    """The user's file, if that is what the setting names."""
    return chosen if isinstance(chosen, str) and chosen.lower() not in KINDS else None


def hidden_words(chosen: str | list[str] | None, words: Words) -> dict[str, str]:
    """The English words that a corpus hides, each mapped to what it reveals: a gender, or else the word itself."""
    if isinstance(chosen, str):
        if word_file(chosen) and not Path(chosen).is_file():
            raise InputError(f"To hide, there is no kind of word and no file '{chosen}'. {suggest(chosen, KINDS)}")
        if not (file := Path(chosen) if word_file(chosen) else KINDS[chosen.lower()]):
            return {word: str(entry.gender) for word, entry in load_gendered_words(words).items() if entry.gender}
        chosen = [word for _, word, _ in read_word_list(file)]
    if phrase := next((word for word in chosen or [] if not WORD.fullmatch(word)), None):
        raise InputError(f"'{phrase}' is not one word, so it cannot be hidden.")
    return {word.lower(): word.lower() for word in chosen or []}


class TurkishNoun(NamedTuple):
    """`gender` is None for a neutral noun such as `çocuk`, child, which often translates a gendered English one."""

    gender: Gender | None
    english: str


@cache
def _nouns_by_stem() -> dict[str, TurkishNoun]:
    _, *entries = (line.split("\t") for line in stream_lines(BUILT_IN / "turkish.tsv") if not line.startswith("#"))
    stems = {}
    for word, gender, english in entries:
        before_a_vowel = DROP_A_VOWEL.get(word) or word[:-1] + SOFTENED.get(word[-1], word[-1])
        stems[word] = stems[before_a_vowel] = TurkishNoun(Gender(gender) if gender else None, english)
    return stems


@cache
def _turkish_forms() -> re.Pattern[str]:
    """The longest stem comes first, as `rahibe`, nun, would otherwise be read as "to the priest"."""
    return re.compile(f"({'|'.join(sorted(_nouns_by_stem(), key=len, reverse=True))}){TURKISH_ENDING}")


def noun_of(word: str) -> TurkishNoun | None:
    """In Turkish, `kızlarına` is a form of `kız`, girl, but `kızak`, sledge, and `kızıl`, red, are not."""
    form = _turkish_forms().fullmatch(lower(unicodedata.normalize("NFC", word), TURKISH))
    return _nouns_by_stem()[form[1]] if form else None
