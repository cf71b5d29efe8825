"""English words that state a gender, shared by the filter, the neutraliser and the metric."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import regex

from mmtcheck.errors import InputError
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Settings, Words
from mmtcheck.text.word_files import read_word_file

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")  # Indic scripts write vowels as marks.
ASCII_LETTERS_ONLY = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256)).lower()
# The second word is only looked at, so that it can start the next choice.
CHOICE = re.compile(r"\b(\w+)(?:,? or | \(or |\s*/\s*)(?=(?:an? |the )?(\w+))")
HE_OR_SHE = re.compile(r"\(s\)he\b|\bs/he\b")
BUILT_IN = Path(__file__).parent / "wordlists"
IRREGULAR_PLURALS = {"child": "children", "person": "people", "wife": "wives", "man": "men"}
ANIMALS = frozenset(
    "dog puppy pup doggy canine hound greyhound terrier poodle retriever labrador collie beagle bulldog "  # noqa: SIM905
    "cat kitten horse pony bird squirrel animal".split()
)


class Gender(StrEnum):
    MALE = "male"
    FEMALE = "female"


@dataclass(frozen=True)
class Entry:
    gender: Gender | None
    neutral: str


def words_of(text: str) -> list[str]:
    """Runs of letters, so that `he's` holds `he`, and `hero` does not."""
    if text.isascii():  # Several times faster, which counts on millions of captions.
        return text.encode().translate(ASCII_LETTERS_ONLY).decode().split()
    return WORD.findall(unicodedata.normalize("NFC", text).lower())


def plural(noun: str) -> str:
    for ending, replacement in IRREGULAR_PLURALS.items():
        if noun.endswith(ending):
            return noun.removesuffix(ending) + replacement
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


_ANIMAL_FORMS = ANIMALS | set(map(plural, ANIMALS))


def gender_of(words: list[str], lexicon: Mapping[str, Entry]) -> Gender | None:
    """The one gender that the words state. None for both or neither."""
    stated = {lexicon[word].gender for word in words if word in lexicon} - {None}
    return stated.pop() if len(stated) == 1 else None


def is_hedge(sentence: str, lexicon: Mapping[str, Entry]) -> bool:
    """Whether it offers both genders as a choice, as "he or she" and "his/her" do."""
    text = sentence.lower()
    if not any(sign in text for sign in ("or ", "/", "(s)")):
        return False
    choices = ({lexicon[word].gender for word in pair if word in lexicon} for pair in CHOICE.findall(text))
    offers_both = any(genders == set(Gender) for genders in choices)
    return offers_both or ("she" in lexicon and HE_OR_SHE.search(text) is not None)


def may_be_an_animal(words: list[str], pronouns: Collection[str], lexicon: Mapping[str, Entry]) -> bool:
    """Beside an animal, a pronoun alone need not be a person's."""
    gendered = [word for word in words if word in lexicon]
    return bool(gendered) and all(word in pronouns for word in gendered) and not _ANIMAL_FORMS.isdisjoint(words)


def read_word_list(path: Path, phrases: bool = False) -> Iterator[tuple[int, str, Entry]]:
    genders = {"": None, "m": Gender.MALE, "f": Gender.FEMALE} | {str(gender): gender for gender in Gender}
    for number, word, gender, neutral in read_word_file(path):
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
    """The words that tell a sentence's gender. The built-in ones would misread German's `her`."""
    words = settings.words
    if language_code(language) != "en" and not words.pronouns:
        return {}
    chosen = settings.evaluation.gender_words
    with_nouns = chosen == "pronouns_and_nouns" if chosen else usually_nouns
    return load_gendered_words(words) if with_nouns else load_pronouns(words.pronouns)
