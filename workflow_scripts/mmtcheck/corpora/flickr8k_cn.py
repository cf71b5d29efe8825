"""Flickr8k-CN (Li, Lan, Dong and Liu 2016): Flickr8k's captions, each with a Chinese translation."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row
from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

ENGLISH, BY_MACHINE, BY_PEOPLE = "flickr8kenc.caption", "flickr8kzhb.caption", "flickr8kzhmtest.captions"
SPLITS = {TRAIN: ("flickr8ktrain", BY_MACHINE), VALID: ("flickr8kval", BY_MACHINE), TEST: ("flickr8ktest", BY_PEOPLE)}
LINE = re.compile(r"([^#\s]+)#\w+#(\d+)\s+(.+)")


def read_flickr8k_cn(folder: Path) -> Iterator[Row]:
    """People translated the test captions only. The other splits get the machine's translations."""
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
    """Its name may go on with a date, or a compression's suffix."""
    if not (found := sorted(folder.glob(f"{name}.txt*"))):
        raise InputError(f"{folder} has no {name}.txt. Give the folder `data` of the repository li-xirong/flickr8kcn.")
    return found[-1]


def _captions(folder: Path, name: str) -> dict[tuple[str, str], str]:
    path, captions = _file(folder, name), {}
    for number, line in enumerate(stream_lines(path), 1):
        if match := LINE.fullmatch(line.strip()):
            captions[match[1], match[2]] = match[3]
        elif line.strip():
            raise InputError(f"{path}, line {number}: not of the form 'PHOTO.jpg#KIND#NUMBER text'.")
    return captions
