"""What the audit found: the source words that give a gender away."""

import unicodedata
from pathlib import Path
from typing import Self

from mmtcheck.files import check_format, read_json, write_json
from mmtcheck.gender import WORD, Gender
from mmtcheck.results import Record

FORMAT = 1


def source_words(sentence: str) -> list[str]:
    """Runs of letters in lower case. Turkish `İ` would otherwise fall apart into a letter and a dot."""
    return WORD.findall(unicodedata.normalize("NFC", sentence).replace("İ", "i").lower())


class Leak(Record):
    """`count` is how often the word was aligned with a gendered one, `english` the commonest of those."""

    gender: Gender
    count: int
    purity: float
    english: str


class Audit(Record):
    """`gendered` counts the sentences whose English has a gendered word, and `leaking` those of them that leak."""

    format: int = FORMAT
    sentences: int
    gendered: int
    leaking: int
    words: dict[str, Leak]

    def leaks(self, source: str) -> bool:
        return any(word in self.words for word in source_words(source))

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, FORMAT)
        return cls(**stored)
