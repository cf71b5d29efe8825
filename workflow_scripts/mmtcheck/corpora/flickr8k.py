"""Flickr8k's captions with their Chinese or Turkish translations, from the files as they were published."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row
from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

ENGLISH, BY_MACHINE, BY_PEOPLE = "flickr8kenc.caption", "flickr8kzhb.caption", "flickr8kzhmtest.captions"
SPLITS = {TRAIN: ("flickr8ktrain", BY_MACHINE), VALID: ("flickr8kval", BY_MACHINE), TEST: ("flickr8ktest", BY_PEOPLE)}
CHINESE_LINE = re.compile(r"([^#\s]+)#\w+#(\d+)\s+(.+)")
TURKISH_LINE = re.compile(r"\s*(\d[\w\s]+\.\s*jpg(?:\s*\.\s*\d)?)\s*(?:#\s*(\d))?(.*)", re.IGNORECASE)
ZERO_WIDTH_SPACE = "\u200b"
UNKNOWN_KEY, REPEATED, CUT_SHORT = "its key names no caption", "it repeats a key", "it is cut short"

CaptionKey = tuple[str, int | None]


def read_flickr8k_cn(folder: Path) -> Iterator[Row]:
    """Flickr8k-CN (Li, Lan, Dong and Liu 2016). People translated the test split, and a machine the others."""
    english = _captions(folder, ENGLISH)
    for split, (photo_list, translations) in SPLITS.items():
        photos = {line.strip().removesuffix(".jpg") + ".jpg" for line in stream_lines(_file(folder, photo_list))}
        chinese = _captions(folder, translations)
        for (photo, number), caption in english.items():
            if photo not in photos:
                continue
            if (photo, number) not in chinese:
                raise InputError(f"{_file(folder, translations)} lacks caption {number} of {photo}.")
            yield Row(caption, photo, chinese[photo, number], split)


def _file(folder: Path, name: str) -> Path:
    """The file's name may end in a date or a compression's suffix."""
    if not (found := sorted(folder.glob(f"{name}.txt*"))):
        raise InputError(f"{folder} has no {name}.txt. Give the folder `data` of the repository li-xirong/flickr8kcn.")
    return found[-1]


def _captions(folder: Path, name: str) -> dict[tuple[str, str], str]:
    path, captions = _file(folder, name), {}
    for number, line in enumerate(stream_lines(path), 1):
        if match := CHINESE_LINE.fullmatch(line.strip()):
            captions[match[1], match[2]] = match[3]
        elif line.strip():
            raise InputError(f"{path}, line {number}: not of the form 'PHOTO.jpg#KIND#NUMBER text'.")
    return captions


@dataclass
class TurkishLine:
    number: int
    key: CaptionKey
    text: str


@dataclass(frozen=True)
class Translated:
    """`left_out` has the numbers of the Turkish file's lines, by cause."""

    rows: list[Row]
    untranslated: int
    mended: list[int]
    left_out: dict[str, list[int]]


def read_flickr8k_tr(captions: Iterable[Row], turkish: Path) -> Translated:
    """Pairs the English `captions`, in their published order, with the machine translations of Topkaya (2021).

    A line has a key, `PHOTO.jpg#N`, and the translation of that photo's caption N. The translator damaged the file:

    - Spaces in a key are ignored.
    - A key that names no caption is mended by its position: where the lines between two valid keys are as many as the
      captions between those, and their numbers agree, each gets its caption. Otherwise it is left out.
    - A line without a key continues the line before it.
    - Of two lines with one key, the longer is kept.
    - A translation under half as long as its caption was mostly cut short, and is left out.
    """
    english = _by_key(captions)
    lines = _lines(turkish)
    if 2 * sum(line.key in english for line in lines) <= len(lines):
        raise InputError(f"Most keys in {turkish} name none of the captions. Those must be Flickr8k's, in English.")
    mended = _mend_keys(lines, list(english))

    chosen: dict[CaptionKey, TurkishLine] = {}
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


def _by_key(captions: Iterable[Row]) -> dict[CaptionKey, Row]:
    seen = Counter[str]()
    english: dict[CaptionKey, Row] = {}
    for row in captions:
        photo = row.image.rpartition("/")[2]
        english[photo, seen[photo]] = row
        seen[photo] += 1
    return english


def _lines(path: Path) -> list[TurkishLine]:
    lines: list[TurkishLine] = []
    for number, text in enumerate(stream_lines(path), 1):
        text = text.replace(ZERO_WIDTH_SPACE, "")
        if match := TURKISH_LINE.fullmatch(text):
            key = ("".join(match[1].split()).lower(), int(match[2]) if match[2] else None)
            lines.append(TurkishLine(number, key, " ".join(match[3].split())))
        elif lines:
            lines[-1].text = " ".join([lines[-1].text, *text.split()])
        elif text.strip():
            raise InputError(f"{path}, line {number}: not of the form 'PHOTO.jpg#NUMBER text'.")
    return lines


def _mend_keys(lines: Sequence[TurkishLine], keys: Sequence[CaptionKey]) -> list[int]:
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
