"""An offline stand-in for back-translation: English with its gendered words made neutral."""

from collections.abc import Iterator, Mapping, Sequence

import regex

from mmtcheck.errors import InputError, some_of
from mmtcheck.text.gender import WORD, Entry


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
        word = match[0]
        if (entry := self._lexicon.get(word.lower())) is None:
            return word
        if word.isupper():
            return entry.neutral.upper()
        return entry.neutral.capitalize() if word[0].isupper() else entry.neutral
