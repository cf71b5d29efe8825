"""Where a sentence's words begin and end. Chinese is cut by jieba, and other scripts without spaces by ICU."""

from collections.abc import Iterator

import regex
import rjieba
from icu4py.breakers import WordBreaker

from mmtcheck.text.tokens import TOKEN, UNSPACED, UNSPACED_CHARACTER

NEITHER_SPACED_NOR_CHINESE = regex.compile(rf"(?!\p{{Han}})[{UNSPACED}]")
CHINESE_OR_TOKEN = regex.compile(rf"(\p{{Han}}+)|{TOKEN.pattern}")
UNSPACED_OR_TOKEN = regex.compile(rf"([{UNSPACED}ー]+)|{TOKEN.pattern}")
# The segmenter has 一个男孩, "a boy", as one word. A mask that took the 一个 of boys alone would tell of them.
CLASSIFIER = regex.compile("([一两兩二三四五六七八九十几幾这這那每]+[个個位名对對群只])")


def word_spans(sentence: str, only_chinese: bool = False) -> Iterator[tuple[int, int]]:
    """With `only_chinese`, each character of the other scripts without spaces is a word."""
    pattern, cut = CHINESE_OR_TOKEN, _chinese_words
    if not only_chinese and NEITHER_SPACED_NOR_CHINESE.search(sentence):
        pattern, cut = UNSPACED_OR_TOKEN, _other_words
    for match in pattern.finditer(sentence):
        start = match.start()
        for word in cut(match[0]) if match[1] else [match[0]]:
            yield start, start + len(word)
            start += len(word)


def segmented(sentence: str, only_chinese: bool = False) -> list[str]:
    if not UNSPACED_CHARACTER.search(sentence):  # Several times faster.
        return TOKEN.findall(sentence)
    return [sentence[start:end] for start, end in word_spans(sentence, only_chinese)]


def _chinese_words(text: str) -> Iterator[str]:
    for piece in filter(None, CLASSIFIER.split(text)):
        yield from [piece] if CLASSIFIER.fullmatch(piece) else rjieba.cut(piece, False)


def _other_words(text: str) -> Iterator[str]:
    return iter(WordBreaker(text, "und"))
