"""Splits text into tokens: simple ones in any script, and Moses's as in the paper.

In a script that is written without spaces, each character counts as a word.
"""

import html
import re
import unicodedata
from functools import lru_cache

import regex

from mmtcheck.settings.languages import language_code, lower

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
ASCII_TOKENS_ONLY = bytes(code if TOKEN.match(chr(code)) else ord(" ") for code in range(256)).lower()
UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}]")

# Most of a caption is plain words between spaces. Moses would leave those unchanged, so they bypass it.
PLAIN_WORD = "[A-ZÀ-ÖØ-Þa-zß-öø-ÿğış]+"
PLAIN_WORDS = re.compile(rf"(?<![^ ])({PLAIN_WORD}(?: {PLAIN_WORD})*)(?![^ ])")
SINGLE_CHARACTERS = re.compile("(?:[ █，]|[一-龥。、](?![一-龥。、]))*")

MOSES_ESCAPE = re.compile(r"&(?:amp;)*(apos|quot|amp|lt|gt|#39|#91|#93|#124);")
# The spaces that a tokeniser puts into "man's" and "don't", and into "l'homme" and "dell'acqua".
BEFORE_A_CLITIC = re.compile(r" (?<=\w )(?=(?:'(?:s|t|d|m|re|ve|ll)|n't)(?: |$))", re.IGNORECASE)
AFTER_AN_ELISION = regex.compile(r" (?<=\b(?:[cdjlmnst]|\w*qu|\w+[aeu]ll|un|aujourd)' )(?=\w)", regex.IGNORECASE)


def unescaped(line: str) -> str:
    """Without Moses's escapes: "l'homme" for "l&apos; homme"."""
    if "&" not in line:
        return line
    plain = MOSES_ESCAPE.sub(lambda escape: html.unescape(f"&{escape[1]};"), line)
    return with_apostrophes_joined(plain) if "&apos;" in line else plain


def with_apostrophes_joined(line: str) -> str:
    return AFTER_AN_ELISION.sub("", BEFORE_A_CLITIC.sub("", line)) if "'" in line else line


def spaced(line: str) -> str:
    return UNSPACED_CHARACTER.sub(r" \g<0> ", line)


def unspaced(text: str) -> str:
    """Without spaces between the characters of a script that has none."""
    return regex.sub(rf"(?<=[{UNSPACED}]) +(?=[{UNSPACED}])", "", text)


def has_word(line: str, word: str) -> bool:
    """Whether the line holds the whole word or phrase, in any letter case."""
    return f" {_folded(word)} " in f" {_folded(line)} "


def has_part(line: str, part: str) -> bool:
    """Like `has_word`, but it also matches inside a longer word, such as a compound."""
    return _folded(part) in _folded(line)


def _folded(text: str) -> str:
    # Turkish pairs I with ı and İ with i, which casefold does not know.
    plain = unicodedata.normalize("NFKC", text).replace("İ", "i").replace("ı", "i")
    return " ".join(TOKEN.findall(plain.casefold()))


def tokens_of(line: str) -> set[str]:
    if line.isascii():  # Several times faster.
        return set(line.encode().translate(ASCII_TOKENS_ONLY).decode().split())
    return set(TOKEN.findall(line.lower()))


class Moses:
    """The paper's text form: lower case unless `cased`, with Moses's punctuation and tokens."""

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
        """Tokenises the text between plain words. A letter stands for each neighbour, so the cache hits often."""
        before = "a" if has_words_before else ""
        after = words_after and ("a" if words_after[0].islower() else "A")
        tokens = self._tokens(before + text + after)
        return tokens[len(before) : len(tokens) - len(after)]

    def _tokens_by_moses(self, text: str) -> list[str]:
        # Moses's rule for a German full stop inside quotation marks looks at the line's end.
        return list(self._tokeniser.tokenize(self._normaliser.normalize(text + "\n")))

    def detokenise(self, tokens: list[str]) -> str:
        return str(self._detokeniser.detokenize(tokens))
