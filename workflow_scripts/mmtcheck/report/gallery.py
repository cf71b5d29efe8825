"""The report's gallery: photos whose translation changes, with the changed words marked."""

import base64
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from math import isqrt
from pathlib import Path
from typing import Self

import numpy as np
import regex
from PIL import Image, ImageOps

from mmtcheck.errors import InputError
from mmtcheck.evaluation.results import Change
from mmtcheck.evaluation.table import Results
from mmtcheck.outputs.run import AttentionMap
from mmtcheck.runtime.progress import log
from mmtcheck.testsets.test_set import TestFiles, TestSet
from mmtcheck.text.tokens import UNSPACED
from mmtcheck.vision.decoding import BadPhotoError, decode_photo
from mmtcheck.vision.photos import read_photos

THUMBNAIL_PIXELS = 144
UNSEEN = 0.25  # the brightness that is left where a model did not look
WORD = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+|\s+")
Marked = list[tuple[str, bool]]


@dataclass(frozen=True)
class Card:
    test_set: str
    system: str
    example: Change
    right: Marked
    wrong: Marked
    photo: str | None
    wrong_photo: str | None


@dataclass(frozen=True)
class SampleLine:
    """A test set's first line, to show what the model was asked."""

    source: str
    reference: str
    rival: str
    photo: str | None

    @classmethod
    def of(cls, test: TestSet) -> Self:
        photo = _small_photos(test.files, test.photos[:1]).get(test.photos[0]) if test.files.photos else None
        rival = test.rivals[0] if test.rivals else ""
        return cls(test.sources[0], test.references[0], rival, _thumbnail(photo, None) if photo else None)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def mark_changes(first: str, second: str) -> tuple[Marked, Marked]:
    """Each sentence's words and spaces, and whether the other lacks them."""
    a, b = WORD.findall(first), WORD.findall(second)
    marked: tuple[Marked, Marked] = [], []
    for kind, a_start, a_end, b_start, b_end in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        marked[0].extend((word, kind != "equal") for word in a[a_start:a_end])
        marked[1].extend((word, kind != "equal") for word in b[b_start:b_end])
    return marked


def _thumbnail(photo: Image.Image, attention: AttentionMap | None) -> str:
    """With an attention map, it shows what the backbone saw, darkened where the model did not look."""
    size, buffer = (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), io.BytesIO()
    if attention is None:
        shown = ImageOps.fit(photo, size)
    else:
        shown = photo.resize(size)
        if attention.crop:
            around = round(THUMBNAIL_PIXELS * (1 / attention.crop - 1) / 2)
            shown = ImageOps.crop(ImageOps.fit(photo, (THUMBNAIL_PIXELS + 2 * around,) * 2), around)
        weights = np.reshape(attention.percent, (isqrt(len(attention.percent)), -1)) / (max(attention.percent) or 1)
        light = Image.fromarray((255 * (UNSEEN + (1 - UNSEEN) * weights)).astype(np.uint8))
        shown = Image.composite(shown, Image.new("RGB", size), light.resize(size, Image.Resampling.BILINEAR))
    shown.save(buffer, "JPEG", quality=70)
    return data_uri(buffer.getvalue(), "image/jpeg")


def _small_photos(files: TestFiles, names: Collection[str]) -> dict[str, Image.Image]:
    """Where no model has read the photos, some may be missing or broken. That must not cost the report."""
    try:
        size = (2 * THUMBNAIL_PIXELS,) * 2
        contents = read_photos(files.photos, names, checksums=files.checksums)
        photos = ((name, decode_photo(content)) for name, content in contents)
        return {name: ImageOps.cover(photo, size) if min(photo.size) > size[0] else photo for name, photo in photos}
    except (InputError, BadPhotoError) as error:
        log.warning(f"The gallery goes without its photos: {error}")
        return {}


def thumbnails(places: Sequence[Path], names: Collection[str]) -> dict[str, str]:
    photos = _small_photos(TestFiles(photos=places), names) if places and names else {}
    return {name: _thumbnail(photo, None) for name, photo in photos.items()}


def cards(results: Results) -> list[Card]:
    found = []
    for test_set, result in results.sets.items():
        examples = [(system, example) for system, cell in result.systems.items() for example in cell.examples]
        names = {name for _, example in examples for name in (example.photo, example.wrong_photo)} - {""}
        files = results.tests[test_set].files if test_set in results.tests else TestFiles()
        shown = _small_photos(files, names) if files.photos and names else {}
        for system, example in examples:
            right, wrong = mark_changes(example.translation, example.wrong_translation)
            photo, wrong_photo = (
                _thumbnail(shown[name], attention) if name in shown else None
                for name, attention in [(example.photo, example.gaze), (example.wrong_photo, example.wrong_gaze)]
            )
            found.append(Card(test_set, system, example, right, wrong, photo, wrong_photo))
    return found
