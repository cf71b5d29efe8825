"""The paper's text form: lower case unless case is kept, Moses punctuation, Moses tokens."""

import re
import unicodedata

from mmtcheck.settings.languages import language_code, lower

# Most captions are plain words with commas and a full stop, which need none of Moses's many substitutions.
PLAIN_WORD = "[A-ZÀ-ÖØ-Þa-zß-öø-ÿğış]+"
PLAIN_SENTENCE = re.compile(rf"(?:{PLAIN_WORD}(?: ?,)? )*({PLAIN_WORD})(?: ?\.)?")
SINGLE_CHARACTERS = re.compile("(?:[ █，]|[一-龥。、](?![一-龥。、]))*")


class Moses:
    def __init__(self, language: str, cased: bool = False) -> None:
        from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer  # It is slow to import.

        self._cased = cased
        self.language = language = language_code(language)
        self._normaliser = MosesPunctNormalizer(language, perl_parity=True)
        self._tokeniser = MosesTokenizer(language)
        self._abbreviations = set(self._tokeniser.NONBREAKING_PREFIXES)
        self._detokeniser = MosesDetokenizer(language)

    def tokenise(self, sentence: str) -> list[str]:
        text = unicodedata.normalize("NFC", sentence)
        text = text if self._cased else lower(text, self.language)
        if (plain := PLAIN_SENTENCE.fullmatch(text)) and plain[1] not in self._abbreviations:
            return text.replace(",", " ,").replace(".", " .").split()
        if SINGLE_CHARACTERS.fullmatch(text):
            return list(text.replace(" ", ""))
        # Moses's rule for a German full stop inside quotation marks looks at the line's end.
        return list(self._tokeniser.tokenize(self._normaliser.normalize(text + "\n")))

    def detokenise(self, tokens: list[str]) -> str:
        return str(self._detokeniser.detokenize(tokens))
