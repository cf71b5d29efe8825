"""Flickr8k's captions in machine-translated Turkish (Topkaya 2021), whose translator has damaged the file.

A line has a key, `PHOTO.jpg#N`, and the translation of that photo's caption N. The damage is mended by these rules:

- Spaces in a key are ignored.
- A key that names no caption is mended by its place: where the lines between two sound keys are as many as the
  captions between those, and their numbers agree, each gets its caption. Otherwise it is left out.
- A line without a key goes on with the line before it.
- Of two lines with one key, the longer is kept.
- A translation under half as long as its caption was mostly cut short, and is left out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

LINE = re.compile(r"\s*(\d[\w\s]+\.\s*jpg(?:\s*\.\s*\d)?)\s*(?:#\s*(\d))?(.*)", re.IGNORECASE)
ZERO_WIDTH_SPACE = "\u200b"
UNKNOWN_KEY, REPEATED, CUT_SHORT = "its key names no caption", "it repeats a key", "it is cut short"

Key = tuple[str, int | None]


@dataclass
class Line:
    number: int
    key: Key
    text: str


@dataclass(frozen=True)
class Translated:
    """`left_out` has the numbers of the Turkish file's lines, by cause."""

    rows: list[Row]
    untranslated: int
    mended: list[int]
    left_out: dict[str, list[int]]


def read_flickr8k_tr(captions: Iterable[Row], turkish: Path) -> Translated:
    """`captions` are the English ones, in their published order."""
    english = _by_key(captions)
    lines = _lines(turkish)
    if 2 * sum(line.key in english for line in lines) <= len(lines):
        raise InputError(f"Most keys in {turkish} name none of the captions. Those must be Flickr8k's, in English.")
    mended = _mend_keys(lines, list(english))

    chosen: dict[Key, Line] = {}
    left_out = defaultdict(list)
    for line in sorted(lines, key=lambda line: -len(line.text)):
        if line.key not in english:
            left_out[UNKNOWN_KEY].append(line.number)
        elif line.key in chosen:
            left_out[REPEATED].append(line.number)
        elif 2 * len(line.text) < len(english[line.key].caption):
            left_out[CUT_SHORT].append(line.number)
        else:
            chosen[line.key] = line
    rows = [row._replace(source=chosen[key].text) for key, row in english.items() if key in chosen]
    in_order = {cause: sorted(numbers) for cause, numbers in sorted(left_out.items())}
    return Translated(rows, len(english) - len(rows), mended, in_order)


def _by_key(captions: Iterable[Row]) -> dict[Key, Row]:
    seen = Counter[str]()
    english: dict[Key, Row] = {}
    for row in captions:
        photo = row.image.rpartition("/")[2]
        english[photo, seen[photo]] = row
        seen[photo] += 1
    return english


def _lines(path: Path) -> list[Line]:
    lines: list[Line] = []
    for number, text in enumerate(stream_lines(path), 1):
        text = text.replace(ZERO_WIDTH_SPACE, "")
        if match := LINE.fullmatch(text):
            key = ("".join(match[1].split()).lower(), int(match[2]) if match[2] else None)
            lines.append(Line(number, key, " ".join(match[3].split())))
        elif lines:
            lines[-1].text = " ".join([lines[-1].text, *text.split()])
        elif text.strip():
            raise InputError(f"{path}, line {number}: not of the form 'PHOTO.jpg#NUMBER text'.")
    return lines


def _mend_keys(lines: Sequence[Line], keys: Sequence[Key]) -> list[int]:
    """Returns the numbers of the lines that it has mended."""
    place_of = {key: place for place, key in enumerate(keys)}
    sound = [(index, place_of[line.key]) for index, line in enumerate(lines) if line.key in place_of]
    mended = []
    for (index, place), (next_index, next_place) in pairwise([(-1, -1), *sound, (len(lines), len(keys))]):
        if next_index - index != next_place - place:
            continue
        damaged = list(zip(lines[index + 1 : next_index], keys[place + 1 : next_place], strict=True))
        if all(line.key[1] in (None, key[1]) for line, key in damaged):
            for line, key in damaged:
                line.key = key
                mended.append(line.number)
    return mended
