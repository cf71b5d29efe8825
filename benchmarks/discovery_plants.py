"""Synthetic choices, planted in real sentences: a made-up source word, with two made-up translations."""

import io
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mmtcheck.corpora.rows import TRAIN, Row
from mmtcheck.text.gender import words_of
from mmtcheck.vision.photos import read_photos

THINGS = {
    "water": {"water", "lake", "river", "ocean", "pool", "sea", "waves", "stream", "pond"},
    "grass": {"grass", "grassy", "field", "lawn", "meadow"},
    "snow": {"snow", "snowy", "ski", "skier", "snowboarder", "sled"},
    "sand": {"sand", "beach", "sandy", "shore"},
    "street": {"street", "road", "sidewalk", "city"},
    "ball": {"ball", "football", "soccer", "basketball", "baseball"},
    "child": {"child", "children", "kid", "kids", "boy", "boys", "girl", "girls", "baby", "toddler"},
    "crowd": {"crowd", "group", "people", "audience", "spectators"},
}
# Whether each line has the property, or None if the line is not to be used.
Decider = Sequence[bool | None]


class Plant(NamedTuple):
    word: str
    kind: str
    decider: str
    uses: int


def deciders(rows: Sequence[Row], photos: Path) -> dict[tuple[str, str], Decider]:
    """By kind and name. None of them reads the features that `discover` is given."""
    captions = defaultdict[str, list[set[str]]](list)
    words = [set(words_of(row.caption)) for row in rows]
    for row, own in zip(rows, words, strict=True):
        captions[row.image].append(own)
    found: dict[tuple[str, str], Decider] = {}
    for thing, names in THINGS.items():
        stated = [not names.isdisjoint(own) for own in words]
        times = {photo: sum(not names.isdisjoint(own) for own in every) for photo, every in captions.items()}
        # The photo shows it if two other captions say so, and the line's own does not.
        shown = [
            None if own or times[row.image] == 1 else times[row.image] > 1
            for row, own in zip(rows, stated, strict=True)
        ]
        found["visible", thing], found["meaning", thing] = shown, stated
    colours = {name: _colours(content) for name, content in read_photos([photos], captions)}
    for quality in ("brightness", "saturation", "green", "blue"):
        values = [colours[row.image][quality] for row in rows]
        found["visible", quality] = (np.array(values) > np.median(values)).tolist()
    for number in range(2):
        found["coin", f"line {number}"] = [random.Random(f"{number} {row}").random() < 0.5 for row in rows]
        found["coin", f"photo {number}"] = [random.Random(f"{number} {row.image}").random() < 0.5 for row in rows]
    return found


def _colours(content: bytes) -> dict[str, float]:
    pixels = np.asarray(Image.open(io.BytesIO(content)).convert("RGB").reduce(8), float).reshape(-1, 3)
    _, green, blue = pixels.mean(axis=0) - pixels.mean()
    return {"brightness": pixels.mean(), "saturation": np.ptp(pixels, axis=1).mean(), "green": green, "blue": blue}


def planted(
    rows: Sequence[Row], by_name: dict[tuple[str, str], Decider], sizes: Sequence[int], seed: int
) -> tuple[list[Row], list[Plant]]:
    """One choice for each decider, in training lines, with half of its uses each way. The sizes take turns."""
    rows, plants, rng = list(rows), [], random.Random(seed)
    for number, ((kind, name), decider) in enumerate(by_name.items()):
        word, *translations = ("".join(rng.choices("bcdfgkmpqvxz", k=7)) for _ in range(3))
        plants.append(Plant(word, kind, name, sizes[(number + seed) % len(sizes)]))
        for value, translation in zip((False, True), translations, strict=True):
            lines = [line for line, row in enumerate(rows) if decider[line] is value and row.split == TRAIN]
            for line in rng.sample(lines, plants[-1].uses // 2):
                row, place = rows[line], rng.random()
                source, caption = _inserted(row.source, word, place), _inserted(row.caption, translation, place)
                rows[line] = row._replace(source=source, caption=caption)
    return rows, plants


def _inserted(sentence: str, word: str, place: float) -> str:
    words = sentence.split()
    words.insert(int(place * len(words)), word)
    return " ".join(words)
