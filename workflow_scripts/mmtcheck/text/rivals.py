"""An English sentence with the other gender, which is its rival, or with none."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import regex

from mmtcheck.errors import InputError, some_of
from mmtcheck.storage.files import read_lines
from mmtcheck.text.gender import WORD, Entry, gender_of, plural, words_of
from mmtcheck.text.word_lists import BUILT_IN, load_nouns, load_pronouns

PRONOUNS = {"he": "she", "she": "he", "him": "her", "hers": "his", "himself": "herself", "herself": "himself"}
# Each has one counterpart before a noun, and another where it stands alone.
POSSESSIVES = {"her": ("his", "him"), "his": ("her", "hers")}
STANDS_ALONE = regex.compile(
    r"\s*(?:$|[^\w\s\"'“‘]|(?:a|an|the|and|or|but|as|while|when|that|who|is|are|to|in|into|on|onto|at|by|of|off|up|down"
    r"|out|over|under|from|for|with|through|across|around|along|behind|against|near|away|some|his|her|their)(?![\w-]))",
    regex.IGNORECASE,
)


@cache
def _built_in() -> tuple[dict[str, str], dict[str, Entry]]:
    """Each word's counterpart, and all gendered words."""
    counterparts = dict(PRONOUNS)
    for line in read_lines(BUILT_IN / "counterparts.tsv")[1:]:
        male, female = line.split("\t")
        for word, other in [(male, female), (female, male)]:
            counterparts = {word: other, plural(word): plural(other)} | counterparts
    return counterparts, load_nouns() | load_pronouns()


def _cased_like(word: str, other: str) -> str:
    if word.isupper():
        return other.upper()
    return other.capitalize() if word[0].isupper() else other


def rival_of(sentence: str, lexicon: Mapping[str, Entry]) -> str:
    """Empty unless the lexicon finds one gender, and every gendered word is of that one and has a counterpart."""
    (counterparts, gendered), words = _built_in(), words_of(sentence)
    gender, stated = gender_of(words, lexicon), {word for word in words if word in gendered or word in lexicon}
    if not gender or gender_of(words, gendered) is not gender or stated - counterparts.keys() - POSSESSIVES.keys():
        return ""

    def swapped(match: regex.Match) -> str:
        if (word := match[0].lower()) not in stated:
            return match[0]
        other = counterparts.get(word) or POSSESSIVES[word][bool(STANDS_ALONE.match(sentence, match.end()))]
        return _cased_like(match[0], other)

    return WORD.sub(swapped, sentence)


class Neutraliser:
    def __init__(self, lexicon: Mapping[str, Entry]) -> None:
        if lacking := sorted(word for word, entry in lexicon.items() if not entry.neutral):
            raise InputError(
                f"The word lists give no neutral form for {some_of(lacking)}. "
                "To neutralise, write lines such as 'king,male,monarch'."
            )
        self._lexicon = lexicon

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        return ((sentence, WORD.sub(self._neutral, sentence)) for sentence in sentences)

    def _neutral(self, match: regex.Match) -> str:
        entry = self._lexicon.get(match[0].lower())
        return _cased_like(match[0], entry.neutral) if entry else match[0]
