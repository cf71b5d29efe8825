"""Back-translation: a line out for each line in, whichever translator does the work."""

from collections.abc import Sequence
from typing import Protocol


class Translator(Protocol):
    def translate(self, sentences: Sequence[str]) -> list[str]:
        """One translation for each sentence, in order."""


def backtranslate(lines: Sequence[str], translator: Translator) -> list[str]:
    """Each distinct sentence is translated once. A line without letters passes through."""
    sentences = list(dict.fromkeys(line.strip() for line in lines if any(map(str.isalpha, line))))
    # A line break inside a translation would shift every line after it.
    translations = (" ".join(text.split()) for text in translator.translate(sentences))
    translated = dict(zip(sentences, translations, strict=True))
    return [translated.get(line.strip(), line) for line in lines]
