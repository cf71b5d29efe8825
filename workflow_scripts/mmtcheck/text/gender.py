"""English words that state a gender, shared by the filter, the neutraliser and the metric."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")  # Indic scripts write vowels as marks.
ASCII_LETTERS_ONLY = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256)).lower()
# Two alternatives, as in "he or she". The second is in a lookahead, so that it can also start the next match.
CHOICE = re.compile(r"\b(\w+)(?:,? or | \(or |\s*/\s*)(?=(?:an? |the )?(\w+))")
HE_OR_SHE = re.compile(r"\(s\)he\b|\bs/he\b")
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
    """What a word list says of a word: its gender, and the neutral word that can replace it."""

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
    """Whether the only gendered words are pronouns, and the sentence names an animal that they could refer to."""
    gendered = [word for word in words if word in lexicon]
    return bool(gendered) and all(word in pronouns for word in gendered) and not _ANIMAL_FORMS.isdisjoint(words)
