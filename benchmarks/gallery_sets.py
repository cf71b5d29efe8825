"""Test sets for the gallery, made of Flickr8k's real captions. What a photo tells is known, so none is opened.

DATA holds flickr8k/captions.tsv, and Baidu's translation of it in flickr8k_cn/.
"""

import codecs
import lzma
import random
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.gender import Gender, gender_of, words_of
from mmtcheck.text.rivals import Neutraliser, rival_of
from mmtcheck.text.word_lists import gender_lexicon

LEXICON = gender_lexicon(load_settings(), "en", usually_nouns=True)
COLOURS = ["red", "blue", "green", "yellow", "black", "white"]
COLOUR = re.compile(rf"\b({'|'.join(COLOURS)})\b")
OTHER_GENDER_IN_CHINESE = str.maketrans("男女他她", "女男她他")


class Scene(NamedTuple):
    """A photo and one caption. `versions` are the caption for each value that a photo can show, such as a gender."""

    photo: str
    source: str
    versions: dict[str, str]
    value: str
    other_captions: list[str]

    @property
    def reference(self) -> str:
        return self.versions[self.value]


def foreign(text: str) -> str:
    """A language that shares no word with English."""
    return codecs.encode(text, "rot13")


@cache
def english(data: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for row in (data / "flickr8k/captions.tsv").read_text().splitlines()[1:]:
        photo, text, _ = row.split("\t")
        captions[photo].append(re.sub(r" (?=[.,])", "", text.strip(" .")) + ".")
    return captions


def neutral(caption: str) -> str:
    return next(Neutraliser(LEXICON).translate([caption]))[1]


def with_rival(photo: str, source: str, captions: list[str], gender: Gender, rival: str) -> Scene:
    [other] = set(Gender) - {gender}
    return Scene(photo, source, {gender: captions[0], other: rival}, gender, captions[1:])


@cache
def gendered(data: Path) -> list[Scene]:
    return [
        with_rival(photo, foreign(neutral(captions[0])), captions, gender_of(words_of(captions[0]), LEXICON), rival)
        for photo, captions in english(data).items()
        if (rival := rival_of(captions[0], LEXICON))
    ]


@cache
def coloured(data: Path) -> list[Scene]:
    """The source tells the gender, and not the colour."""
    scenes = []
    for photo, (caption, *others) in english(data).items():
        if len(found := COLOUR.findall(caption)) == 1 and rival_of(caption, LEXICON):
            versions = {colour: COLOUR.sub(colour, caption) for colour in COLOURS}
            scenes.append(Scene(photo, foreign(COLOUR.sub("coloured", caption)), versions, found[0], others))
    return scenes


@cache
def chinese(data: Path) -> list[Scene]:
    captions = defaultdict(list)
    with lzma.open(data / "flickr8k_cn/flickr8kzhb.caption.txt.v20160815.xz", "rt") as file:
        for row in file:
            captions[row.partition("#")[0]].append(row.strip().partition(" ")[2])
    scenes = []
    for photo, texts in captions.items():
        if ("男" in texts[0]) != ("女" in texts[0]) and photo in english(data) and all(texts):
            gender, rival = (
                Gender.MALE if "男" in texts[0] else Gender.FEMALE,
                texts[0].translate(OTHER_GENDER_IN_CHINESE),
            )
            scenes.append(with_rival(photo, neutral(english(data)[photo][0]), texts, gender, rival))
    return scenes


@cache
def told(data: Path) -> list[Scene]:
    return [
        scene._replace(source=foreign(scene.reference), versions={scene.value: scene.reference})
        for scene in gendered(data)
    ]


def distinct(scenes: list[Scene], count: int, rng: random.Random) -> list[Scene]:
    """Sorted by what the photo shows, as tables often are."""
    by_source = {scene.source: scene for scene in rng.sample(scenes, min(len(scenes), count + 40))}
    return sorted(list(by_source.values())[:count], key=lambda scene: scene.value)


def in_pairs(scenes: list[Scene], count: int, rng: random.Random) -> list[Scene]:
    """A man's caption is also that of a woman's photo."""
    men, women = (distinct([s for s in scenes if s.value is gender], count // 2, rng) for gender in Gender)
    return [
        scene
        for man, woman in zip(men, women, strict=True)
        for scene in (man, woman._replace(source=man.source, versions=man.versions))
    ]


@dataclass(frozen=True)
class Kind:
    """A set that `is_declared` has rivals for what the photo decides. Any other gets those of the other gender."""

    scenes: Callable[[Path], list[Scene]]
    choose: Callable[[list[Scene], int, random.Random], list[Scene]] = distinct
    language: str = "en"
    is_declared: bool = True
    needs_photo: bool = True

    def drawn(self, data: Path, count: int, rng: random.Random) -> tuple[TestSet, list[Scene]]:
        scenes = self.choose(self.scenes(data), count, rng)
        sources, references, photos = zip(*((s.source, s.reference, s.photo) for s in scenes), strict=True)
        rivals = [rng.choice([text for text in s.versions.values() if text != s.reference] or [""]) for s in scenes]
        columns = {"rivals": rivals if self.is_declared else (), "language": self.language, "counts_nouns": True}
        return TestSet(Path("gallery"), sources, references, photos, **columns), scenes


KINDS = {
    "gender": Kind(gendered),
    "colours": Kind(coloured),
    "partners": Kind(gendered, in_pairs),
    "Chinese": Kind(chinese, language="zh"),
    "text tells gender": Kind(coloured, is_declared=False),
    "text tells all": Kind(told, is_declared=False, needs_photo=False),
}
