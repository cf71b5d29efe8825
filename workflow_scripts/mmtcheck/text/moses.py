"""The paper's text form: lower case unless case is kept, Moses punctuation, Moses tokens."""

import re
import unicodedata
from functools import lru_cache

from mmtcheck.settings.languages import language_code, lower

# Most of a caption is plain words between spaces, which none of Moses's many substitutions touches.
PLAIN_WORD = "[A-ZÀ-ÖØ-Þa-zß-öø-ÿğış]+"
PLAIN_WORDS = re.compile(rf"(?<![^ ])({PLAIN_WORD}(?: {PLAIN_WORD})*)(?![^ ])")
SINGLE_CHARACTERS = re.compile("(?:[ █，]|[一-龥。、](?![一-龥。、]))*")


class Moses:
    def __init__(self, language: str, cased: bool = False) -> None:
        from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer  # It is slow to import.

        self._cased = cased
        self.language = language = language_code(language)
        self._normaliser = MosesPunctNormalizer(language, perl_parity=True)
        self._tokeniser = MosesTokenizer(language)
        self._detokeniser = MosesDetokenizer(language)
        self._tokens = lru_cache(maxsize=2**16)(self._tokens_by_moses)

    def tokenise(self, sentence: str) -> list[str]:
        text = unicodedata.normalize("NFC", sentence)
        text = text if self._cased else lower(text, self.language)
        if SINGLE_CHARACTERS.fullmatch(text):
            return list(text.replace(" ", ""))
        parts = [*PLAIN_WORDS.split(text), ""]
        tokens: list[str] = []
        for rest, words in zip(parts[::2], parts[1::2], strict=True):
            if rest:
                tokens += self._between(bool(tokens), rest, words)
            tokens += words.split()
        return tokens

    def _between(self, has_words_before: bool, text: str, words_after: str) -> list[str]:
        """Of its plain neighbours, Moses sees only that they are there, and the case of the next letter."""
        before = "a" if has_words_before else ""
        after = words_after and ("a" if words_after[0].islower() else "A")
        tokens = self._tokens(before + text + after)
        return tokens[len(before) : len(tokens) - len(after)]

    def _tokens_by_moses(self, text: str) -> list[str]:
        # Moses's rule for a German full stop inside quotation marks looks at the line's end.
        return list(self._tokeniser.tokenize(self._normaliser.normalize(text + "\n")))

    def detokenise(self, tokens: list[str]) -> str:
        return str(self._detokeniser.detokenize(tokens))
