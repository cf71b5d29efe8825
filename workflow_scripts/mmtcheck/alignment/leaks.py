"""What a source side still gives away, as the audit and the hiding of words record it.

The report reads these records, so they are kept apart from the aligner, whose imports are slow.
"""

import unicodedata

from mmtcheck.settings.languages import in_lower_case
from mmtcheck.storage.records import Record, Stored
from mmtcheck.text.gender import WORD, Gender
from mmtcheck.text.tokens import spaced


def source_words(sentence: str) -> list[str]:
    """Runs of letters in lower case, or characters in a script without spaces."""
    return WORD.findall(in_lower_case(spaced(unicodedata.normalize("NFC", sentence))))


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


class Hint(Record):
    """A source word that predicts the hidden answer `tells`.

    Of the `count` sentences with this word, a `share` have that answer. Among all sentences, its share is `usual`.
    """

    tells: str
    count: int
    share: float
    usual: float


class Hidden(Stored):
    """`masked` counts the texts that a mask replaced. Of the `sentences` with a hidden word, `missed` got no mask."""

    format: int = 1
    sentences: int
    missed: int
    masked: dict[str, int]
    hints: dict[str, Hint]
