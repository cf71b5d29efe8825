"""A condition says which photo each sentence gets (Elliott 2018)."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import WrongImages
from mmtcheck.text.gender import Gender
from mmtcheck.vision.decoding import BLANK_PHOTO

Item = TypeVar("Item")


class Lines(NamedTuple):
    """Each sentence's photo and gender, and for those that come in pairs, the other's line."""

    photos: Sequence[str]
    genders: Sequence[Gender | None]
    partners: Mapping[int, int]


@dataclass(frozen=True)
class Condition:
    """`choose` gives a list of photos for each draw, and none where the test set does not allow the condition."""

    name: str
    label: str
    meaning: str
    choose: Callable[[Lines, WrongImages], list[list[str]]]
    has_draws: bool = False

    def draw(self, number: int) -> str:
        """What names that draw's files and scores, such as `wrong2`."""
        return f"{self.name}{number}" if self.has_draws else self.name

    def covers(self, draw: str) -> bool:
        return draw.rstrip("0123456789") == self.name


def _another(own: str, photos: Sequence[str], rng: random.Random) -> str:
    while (photo := rng.choice(photos)) == own:
        pass
    return photo


def _at_random(lines: Lines, settings: WrongImages) -> list[list[str]]:
    """All sentences of a photo get the same wrong one, so that a wrong photo stands just as the right one does.

    In the first draw, a sentence with a partner gets that one's photo, which is the most misleading.
    """
    photos = lines.photos
    distinct, draws = list(dict.fromkeys(photos)), []
    for draw in range(1, settings.draws + 1):
        rng = random.Random(f"{settings.seed} {draw}")
        instead = {own: _another(own, distinct, rng) for own in distinct}
        draws.append([instead[own] for own in photos])
    draws[0] = [photos[lines.partners[n]] if n in lines.partners else other for n, other in enumerate(draws[0])]
    return draws


def _of_other_gender(lines: Lines, settings: WrongImages) -> list[list[str]]:
    photos, genders, _ = lines
    male, female = ({photo for photo, shown in zip(photos, genders, strict=True) if shown is g} for g in Gender)
    # A photo that is described with both genders is a wrong answer to neither.
    choices = {Gender.MALE: sorted(female - male), Gender.FEMALE: sorted(male - female), None: photos}
    if not all(choices.values()):
        return []
    rng = random.Random(f"{settings.seed} other_gender")
    return [[_another(own, choices[gender], rng) for own, gender in zip(photos, genders, strict=True)]]


RIGHT = Condition("right", "right image", "the sentence’s own photo", lambda lines, _: [list(lines.photos)])
WRONG = Condition("wrong", "wrong image", "another photo of the test set", _at_random, has_draws=True)
OTHER_GENDER = Condition("other_gender", "other gender", "a photo whose caption has the other gender", _of_other_gender)
BLANK = Condition("blank", "blank image", "a grey picture", lambda lines, _: [[BLANK_PHOTO] * len(lines.photos)])
PROBES = [OTHER_GENDER, BLANK]
NO_PHOTO = Condition("none", "no image", "the text alone", lambda lines, _: [])  # It needs no list.
CONDITIONS = [RIGHT, WRONG, *PROBES, NO_PHOTO]


def by_draw(right: Item, wrong: Iterable[Item]) -> dict[str, Item]:
    return {RIGHT.name: right} | {WRONG.draw(number): item for number, item in enumerate(wrong, 1)}


def image_lists(lines: Lines, settings: WrongImages) -> dict[str, list[str]]:
    """A photo for each sentence in each draw of each condition. Only under `right` does one keep its own."""
    if len(set(lines.photos)) < 2:
        raise InputError("a test set needs at least two different photos, or there is no wrong one to give.")
    return {
        condition.draw(number): chosen
        for condition in CONDITIONS
        for number, chosen in enumerate(condition.choose(lines, settings), 1)
    }
