"""Where a sentence's words begin and end. In a script without spaces other than Chinese, those are characters."""

from collections.abc import Iterator

import regex
import rjieba

from mmtcheck.text.tokens import TOKEN

HAN = regex.compile(r"\p{Han}")
CHINESE_OR_TOKEN = regex.compile(rf"(\p{{Han}}+)|{TOKEN.pattern}")
# The segmenter has 一个男孩, "a boy", as one word. A mask that took the 一个 of boys alone would tell of them.
CLASSIFIER = regex.compile("([一两兩二三四五六七八九十几幾这這那每]+[个個位名对對群只])")


def word_spans(sentence: str) -> Iterator[tuple[int, int]]:
    for match in CHINESE_OR_TOKEN.finditer(sentence):
        start = match.start()
        for word in _chinese_words(match[0]) if match[1] else [match[0]]:
            yield start, start + len(word)
            start += len(word)


def segmented(sentence: str) -> list[str]:
    if not HAN.search(sentence):  # Several times faster.
        return TOKEN.findall(sentence)
    return [sentence[start:end] for start, end in word_spans(sentence)]


def _chinese_words(text: str) -> Iterator[str]:
    for piece in filter(None, CLASSIFIER.split(text)):
        yield from [piece] if CLASSIFIER.fullmatch(piece) else rjieba.cut(piece, False)
