"""Wrong photos for a test set, to measure image awareness (Elliott 2018)."""

import random
from collections.abc import Sequence

from mmtcheck.conditions import BLANK, BLANK_PHOTO, OTHER_GENDER, RIGHT, WRONG
from mmtcheck.config import WrongImages
from mmtcheck.errors import InputError
from mmtcheck.gender import Gender


def image_conditions(
    images: Sequence[str], genders: Sequence[Gender | None], settings: WrongImages
) -> dict[str, list[str]]:
    """A photo for each sentence under each condition. Only under `right` does one keep its own."""
    if len(set(images)) < 2:
        raise InputError("a test set needs at least two different photos, or there is no wrong one to give.")
    conditions = {RIGHT: list(images)}
    for draw in range(1, settings.draws + 1):
        rng = random.Random(f"{settings.seed} {draw}")
        conditions[f"{WRONG}{draw}"] = [_another(own, images, rng) for own in images]

    shown = {gender: {i for i, g in zip(images, genders, strict=True) if g is gender} for gender in Gender}
    # A photo that is described with both genders is a wrong answer to neither.
    opposite = {
        Gender.MALE: sorted(shown[Gender.FEMALE] - shown[Gender.MALE]),
        Gender.FEMALE: sorted(shown[Gender.MALE] - shown[Gender.FEMALE]),
    }
    if all(opposite.values()):
        rng = random.Random(f"{settings.seed} {OTHER_GENDER}")
        conditions[OTHER_GENDER] = [
            _another(own, opposite[gender] if gender else images, rng)
            for own, gender in zip(images, genders, strict=True)
        ]
    return conditions | {BLANK: [BLANK_PHOTO] * len(images)}


def _another(own: str, photos: Sequence[str], rng: random.Random) -> str:
    while (photo := rng.choice(photos)) == own:
        pass
    return photo
