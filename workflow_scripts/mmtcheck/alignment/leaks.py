"""What the audit found: the source words that give a gender away."""

import unicodedata

from mmtcheck.storage.records import Record, Stored
from mmtcheck.text.gender import WORD, Gender
from mmtcheck.text.tokens import spaced


def source_words(sentence: str) -> list[str]:
    """Runs of letters in lower case, or characters in a script without spaces."""
    # Turkish `İ` would fall apart into a letter and a dot.
    return WORD.findall(spaced(unicodedata.normalize("NFC", sentence)).replace("İ", "i").lower())


class Leak(Record):
    """`count` is how often the word was aligned with a gendered one, `english` the commonest of those."""

    gender: Gender
    count: int
    purity: float
    english: str


class Audit(Stored):
    """`gendered` counts the sentences whose English has a gendered word, and `leaking` those of them that leak."""

    format: int = 1
    sentences: int
    gendered: int
    leaking: int
    words: dict[str, Leak]

    def leaks(self, source: str) -> bool:
        return any(word in self.words for word in source_words(source))
