"""The paper's text form: lower case, Moses punctuation, Moses tokens."""

import unicodedata

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

DOTLESS_I_LANGUAGES = {"tr", "az"}


def lower(text: str, language: str) -> str:
    if language in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


class Moses:
    def __init__(self, language: str) -> None:
        self.language = language
        self._normaliser = MosesPunctNormalizer(language, perl_parity=True)
        self._tokeniser = MosesTokenizer(language)
        self._detokeniser = MosesDetokenizer(language)

    def tokenise(self, sentence: str) -> list[str]:
        lowered = lower(unicodedata.normalize("NFC", sentence), self.language)
        # Moses's rule for a German full stop inside quotation marks looks at the line's end.
        return list(self._tokeniser.tokenize(self._normaliser.normalize(lowered + "\n")))

    def detokenise(self, tokens: list[str]) -> str:
        return str(self._detokeniser.detokenize(tokens))
