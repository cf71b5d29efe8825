"""Turkish nouns for people, in all their suffixed forms."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from mmtcheck.settings.languages import lower
from mmtcheck.storage.files import stream_lines
from mmtcheck.text.gender import Gender
from mmtcheck.text.word_lists import BUILT_IN

TURKISH = "tr"
# In the order in which they attach. `A` and `I` stand for the vowels that harmony chooses among.
SUFFIXES = [
    "cI[kğ]|cAğIz",  # little
    "lAr",  # plural
    "I?m|I?n|s?I|I?mIz|I?nIz",  # possessive
    "[yn]?I|[yn]?A|n?[dt]A(?:n|ki)?|n?In(?:ki)?|y?lA|lI|sIz",  # case, with and without
    "y?[dt]Ir?|y?ken|y?mIş|y?sA",  # to be
    "lAr",
]
ENDING = "".join(f"(?:{forms})?" for forms in SUFFIXES).replace("I", "[ıiuü]").replace("A", "[ae]")
SOFTENED = {"k": "ğ", "p": "b", "t": "d"}
DROP_A_VOWEL = {"oğul": "oğl"}


class Noun(NamedTuple):
    """`gender` is None for a neutral noun such as `çocuk`, child, which often translates a gendered English one."""

    gender: Gender | None
    english: str


@cache
def _nouns_by_stem() -> dict[str, Noun]:
    _, *entries = (line.split("\t") for line in stream_lines(BUILT_IN / "turkish.tsv") if not line.startswith("#"))
    stems = {}
    for word, gender, english in entries:
        before_a_vowel = DROP_A_VOWEL.get(word) or word[:-1] + SOFTENED.get(word[-1], word[-1])
        stems[word] = stems[before_a_vowel] = Noun(Gender(gender) if gender else None, english)
    return stems


@cache
def _forms() -> re.Pattern[str]:
    """The longest stem comes first, as `rahibe`, nun, would otherwise be read as "to the priest"."""
    return re.compile(f"({'|'.join(sorted(_nouns_by_stem(), key=len, reverse=True))}){ENDING}")


def noun_of(word: str) -> Noun | None:
    """`kızlarına` is a form of `kız`, girl, but `kızak`, sledge, and `kızıl`, red, are not."""
    form = _forms().fullmatch(lower(unicodedata.normalize("NFC", word), TURKISH))
    return _nouns_by_stem()[form[1]] if form else None
