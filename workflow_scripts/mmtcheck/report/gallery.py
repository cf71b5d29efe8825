"""The report's gallery: every line with its outputs, and the photos of the most telling."""

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from math import isqrt
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, Self, get_args

import numpy as np
from PIL import Image, ImageOps

from mmtcheck.errors import InputError
from mmtcheck.evaluation.results import LineResult, Outcome, Output, SystemResult, by_outcome
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.ranking import RANKING_ACCURACY
from mmtcheck.outputs.run import AttentionMap
from mmtcheck.runtime.progress import log
from mmtcheck.testsets.test_set import TestFiles, TestSet
from mmtcheck.vision.decoding import BadPhotoError, decode_photo
from mmtcheck.vision.photos import read_photos
from mmtcheck.wording import excerpt

THUMBNAIL_PIXELS = 144
UNSEEN = 0.25  # the brightness that is left where a model did not look
# So that the page stays small enough to mail. lines.tsv has all.
MOST_CARDS, MOST_PHOTOS, MOST_CHARACTERS = 50_000, 240, 800
OUTCOMES = get_args(Outcome)
UNTELLING = ("right", "unchanged")
MARKS = {None: 0, True: 1, False: -1}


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


class Card(NamedTuple):
    test_set: str
    system: str
    line: LineResult
    is_ranked: bool


def _cards(results: Results) -> list[Card]:
    """Every line, and each overruled clear source. Outcomes and systems take turns, and dull ones come last."""
    placed = []
    for test_set, system, found in results.cells():
        outcomes = {outcome: (lines, found.line_metric) for outcome, lines in by_outcome(found.lines).items()}
        if found.overrides:
            outcomes["overruled"] = by_outcome(found.overrides.lines).get("overruled", []), found.overrides.metric
        for outcome, (lines, metric) in outcomes.items():
            is_dull, kind = outcome in UNTELLING or not found.verdict, OUTCOMES.index(outcome)
            cards = (Card(test_set, system, line, metric == RANKING_ACCURACY.name) for line in lines)
            placed += [((is_dull, rank, kind), card) for rank, card in enumerate(cards)]
    return [card for _, card in sorted(placed, key=itemgetter(0))]


def outcome_counts(found: SystemResult) -> dict[str, int]:
    return Counter(line.outcome for line in found.lines)


def _picture(card: Card, output: Output) -> tuple[str, str, int]:
    """Outputs share a thumbnail unless it shows where a model looked."""
    return card.test_set, output.photo, id(output.gaze)


class Gallery:
    """What the page's script shows. Each text is stored once, and only the first cards have their photos."""

    def __init__(self, results: Results) -> None:
        cards = _cards(results)
        self.total = len(cards)
        self.cards = cards[:MOST_CARDS]
        self._results = results
        self._texts = defaultdict[str, int](count().__next__)
        self._thumbnails = self._first_thumbnails()

    def data(self) -> dict[str, object]:
        cards = list(map(self._packed, self.cards))
        return {"labels": self._results.labels, "cards": cards, "texts": list(self._texts)}

    def _first_thumbnails(self) -> dict[tuple[str, str, int], str]:
        files = {name: test.files for name, test in self._results.tests.items() if test.files.photos}
        wanted: dict[tuple[str, str, int], Output] = {}
        for card in self.cards:
            if card.test_set in files and len(wanted) < MOST_PHOTOS:
                wanted |= {_picture(card, output): output for output in card.line.outputs if output.photo}
        found: dict[tuple[str, str, int], str] = {}
        for test_set, its_files in files.items():
            outputs = {key: output for key, output in wanted.items() if key[0] == test_set}
            photos = _small_photos(its_files, {output.photo for output in outputs.values()}) if outputs else {}
            found |= {key: _thumbnail(photos[output.photo], output.gaze) for key, output in outputs.items() if photos}
        return found

    def _numbers(self, *texts: str) -> list[int]:
        return [self._texts[excerpt(text, MOST_CHARACTERS) if text[MOST_CHARACTERS:] else text] for text in texts]

    def _packed(self, card: Card) -> list[object]:
        """In the order in which gallery.js unpacks it."""
        line, outputs = card.line, []
        for output in line.outputs:
            thumbnail = self._texts[self._thumbnails.get(_picture(card, output), "")]
            texts = self._numbers(output.photo, output.translation, output.answer, output.fault or "")
            outputs.append([MARKS[output.is_right], int(bool(output.gaze)), thumbnail, *texts])
        groups = ", ".join(f"{name}: {value}" for name, value in line.groups.items())
        judged = "ranked" if card.is_ranked else "translated"
        texts = self._numbers(card.test_set, card.system, line.outcome, line.source, line.reference, groups, judged)
        return [line.line, outputs, line.reference_bits, *texts]
