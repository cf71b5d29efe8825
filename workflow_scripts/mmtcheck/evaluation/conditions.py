"""A condition says which photo each sentence gets (Elliott 2018)."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import WrongImages
from mmtcheck.text.gender import Gender
from mmtcheck.vision.decoding import BLANK_PHOTO

Item = TypeVar("Item")
Photos = Sequence[str]
Genders = Sequence[Gender | None]


@dataclass(frozen=True)
class Condition:
    """`choose` gives a list of photos for each draw, and none where the test set does not allow the condition."""

    name: str
    label: str
    meaning: str
    choose: Callable[[Photos, Genders, WrongImages], list[list[str]]]
    has_draws: bool = False

    def draw(self, number: int) -> str:
        """What names that draw's files and scores, such as `wrong2`."""
        return f"{self.name}{number}" if self.has_draws else self.name

    def covers(self, draw: str) -> bool:
        return draw.rstrip("0123456789") == self.name


def _another(own: str, photos: Photos, rng: random.Random) -> str:
    while (photo := rng.choice(photos)) == own:
        pass
    return photo


def _at_random(photos: Photos, genders: Genders, settings: WrongImages) -> list[list[str]]:
    """All sentences of a photo get the same wrong one, so that a wrong photo stands just as the right one does."""
    distinct, draws = list(dict.fromkeys(photos)), []
    for draw in range(1, settings.draws + 1):
        rng = random.Random(f"{settings.seed} {draw}")
        instead = {own: _another(own, distinct, rng) for own in distinct}
        draws.append([instead[own] for own in photos])
    return draws


def _of_other_gender(photos: Photos, genders: Genders, settings: WrongImages) -> list[list[str]]:
    male, female = ({photo for photo, shown in zip(photos, genders, strict=True) if shown is g} for g in Gender)
    # A photo that is described with both genders is a wrong answer to neither.
    choices = {Gender.MALE: sorted(female - male), Gender.FEMALE: sorted(male - female), None: photos}
    if not all(choices.values()):
        return []
    rng = random.Random(f"{settings.seed} other_gender")
    return [[_another(own, choices[gender], rng) for own, gender in zip(photos, genders, strict=True)]]


RIGHT = Condition("right", "right image", "the sentence’s own photo", lambda photos, *_: [list(photos)])
WRONG = Condition("wrong", "wrong image", "another photo of the test set", _at_random, has_draws=True)
OTHER_GENDER = Condition("other_gender", "other gender", "a photo whose caption has the other gender", _of_other_gender)
BLANK = Condition("blank", "blank image", "a grey picture", lambda photos, *_: [[BLANK_PHOTO] * len(photos)])
PROBES = [OTHER_GENDER, BLANK]
CONDITIONS = [RIGHT, WRONG, *PROBES]


def by_draw(right: Item, wrong: Iterable[Item]) -> dict[str, Item]:
    return {RIGHT.name: right} | {WRONG.draw(number): item for number, item in enumerate(wrong, 1)}


def image_lists(photos: Photos, genders: Genders, settings: WrongImages) -> dict[str, list[str]]:
    """A photo for each sentence in each draw of each condition. Only under `right` does one keep its own."""
    if len(set(photos)) < 2:
        raise InputError("a test set needs at least two different photos, or there is no wrong one to give.")
    return {
        condition.draw(number): chosen
        for condition in CONDITIONS
        for number, chosen in enumerate(condition.choose(photos, genders, settings), 1)
    }
