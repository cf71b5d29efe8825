"""Sentence pairs as arrays of word ids. Words are separated by spaces, and their case is ignored."""

import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

SEPARATOR = "|||"
MAX_WORDS = 1000
MAX_ALIGNED_WORDS = 200  # The cost of aligning all fragments of a sentence is cubic.


def split_words(line: str, origin: object, number: int, limit: int = MAX_WORDS) -> list[str]:
    words = unicodedata.normalize("NFC", line).split()
    if len(words) > limit:
        raise InputError(f"{origin}, line {number}: {len(words):,} words, and the limit is {limit:,}. Split it.")
    return words


def pair_key(source: Sequence[str], target: Sequence[str]) -> int:
    return zlib.crc32(" ".join(source).encode()) << 32 | zlib.crc32(" ".join(target).encode())


@dataclass(frozen=True)
class EncodedText:
    """Sentence n is `ids[starts[n] : starts[n + 1]]`, and an id is an index into `words`."""

    words: list[str]
    ids: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, lines: Iterable[str], origin: object = "The text", limit: int = MAX_WORDS) -> "EncodedText":
        numbers: dict[str, int] = {}
        ids, starts = array("i"), array("q", [0])
        for number, line in enumerate(lines, 1):
            words = split_words(line.lower(), origin, number, limit)
            ids.extend([numbers.setdefault(word, len(numbers)) for word in words])
            starts.append(len(ids))
        return cls(list(numbers), np.array(ids), np.array(starts))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> list[str]:
        return [self.words[word] for word in self.ids[self.starts[number] : self.starts[number + 1]].tolist()]

    def __add__(self, other: "EncodedText") -> "EncodedText":
        numbers = {word: number for number, word in enumerate(self.words)}
        renumbered = np.array([numbers.setdefault(word, len(numbers)) for word in other.words], np.int32)
        starts = np.concatenate([self.starts, other.starts[1:] + len(self.ids)])
        return EncodedText(list(numbers), np.concatenate([self.ids, renumbered[other.ids]]), starts)


def _sides(path: Path, side: int) -> Iterator[str]:
    for number, line in enumerate(stream_lines(path), 1):
        if len(sides := line.split(SEPARATOR)) != 2 and line.strip():
            raise InputError(
                f"{path}, line {number}: one file for both sides needs `source {SEPARATOR} target` on each line."
            )
        yield sides[side] if line.strip() else ""


@dataclass(frozen=True)
class Bitext:
    source: EncodedText
    target: EncodedText

    @classmethod
    def of(
        cls,
        source: Iterable[str],
        target: Iterable[str],
        names: Sequence[object] = ("source", "target"),
        limit: int = MAX_WORDS,
    ) -> "Bitext":
        """Blank lines past the end of the shorter side are ignored."""
        texts = EncodedText.of(source, names[0], limit), EncodedText.of(target, names[1], limit)
        length = min(map(len, texts))
        if any(text.starts[length] < len(text.ids) for text in texts):
            raise InputError(
                f"{names[0]} has {len(texts[0]):,} lines but {names[1]} has {len(texts[1]):,}: "
                f"line {length + 1:,} has no translation."
            )
        for text, name in zip(texts, names, strict=True):
            if not len(text.ids):
                raise InputError(f"{name} holds no text.")
        return cls(*(EncodedText(text.words, text.ids, text.starts[: length + 1]) for text in texts))

    @classmethod
    def read(cls, source: Path, target: Path, limit: int = MAX_WORDS) -> "Bitext":
        """One file given for both sides has lines of `source ||| target`."""
        if source.resolve() != target.resolve():
            for path in (source, target):
                first_lines = list(islice(filter(str.strip, stream_lines(path)), 5))
                if first_lines and all(SEPARATOR in line for line in first_lines):
                    raise InputError(f"{path} has both sides, with {SEPARATOR} between them. Give that one file alone.")
            return cls.of(stream_lines(source), stream_lines(target), (source, target), limit)
        return cls.of(_sides(source, 0), _sides(source, 1), (source, source), limit)

    @classmethod
    def of_captions(cls, english: Iterable[list[str]], sources: Iterable[list[str]]) -> "Bitext":
        """From the words of English captions and of their translations, cut to the length that can be aligned."""
        return cls.of(
            (" ".join(words[:MAX_ALIGNED_WORDS]) for words in english),
            (" ".join(words[:MAX_ALIGNED_WORDS]) for words in sources),
            ("The English side", "The source side"),
        )

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[tuple[list[str], list[str]]]:
        return ((self.source[number], self.target[number]) for number in range(len(self)))

    def __add__(self, other: "Bitext") -> "Bitext":
        return Bitext(self.source + other.source, self.target + other.target)

    def shapes(self) -> np.ndarray:
        """Each pair's source and target length."""
        return np.stack([np.diff(self.source.starts), np.diff(self.target.starts)], axis=1)

    def within(self, limit: int) -> np.ndarray:
        """For each pair: do both sides have 1 to `limit` words?"""
        shapes = self.shapes()
        return (shapes.min(axis=1) > 0) & (shapes.max(axis=1) <= limit)
