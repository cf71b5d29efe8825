"""A condition says what each line is shown: a source, a photo, and a transform of it (after Elliott 2018)."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.test_set import Shown, TestSet, Transform
from mmtcheck.vision.regions import whole_photo

Item = TypeVar("Item")
Draws = list[list[Shown]]


def own_photos(test: TestSet, settings: Settings) -> Draws:
    return [test.showing(test.photos)]


def no_photos(test: TestSet, settings: Settings) -> Draws:
    return [test.showing([None] * len(test))]


@dataclass(frozen=True)
class Condition:
    """`choose` gives each draw's sources and photos, and no draw where the test set does not allow the condition.

    `transform` is applied to each of those photos. The draws of a condition that `has_draws` are numbered.
    """

    name: str
    label: str
    meaning: str
    choose: Callable[[TestSet, Settings], Draws] = field(default=own_photos, compare=False)
    transform: Callable[..., Image.Image] | None = field(default=None, compare=False)
    has_draws: bool = False

    def draw(self, number: int) -> str:
        """What names that draw's files and scores, such as `wrong2`."""
        return f"{self.name}{number}" if self.has_draws else self.name

    def covers(self, draw: str) -> bool:
        return (draw.rstrip("0123456789") if self.has_draws else draw) == self.name

    @property
    def transforms_photos(self) -> bool:
        return bool(self.transform) and self.choose is not no_photos

    def transformed(self, draw: Sequence[Shown]) -> Sequence[Shown]:
        if not self.transform:
            return draw
        transform = Transform(self.name, self.transform)
        return [shown._replace(transform=transform) for shown in draw]

    def draws(self, test: TestSet, settings: Settings) -> dict[str, Sequence[Shown]]:
        """Those that the test set has already, as a saved one does, or else new ones."""
        if kept := {name: draw for name, draw in test.draws.items() if self.covers(name)}:
            return kept
        return {self.draw(n): self.transformed(draw) for n, draw in enumerate(self.choose(test, settings), 1)}


def another_photo(photo: str, photos: Sequence[str], rng: random.Random) -> str:
    while whole_photo(other := rng.choice(photos)) == whole_photo(photo):
        pass
    return other


def _wrong_photos(test: TestSet, settings: Settings) -> Draws:
    """All lines of a photo get the same wrong one, so that the test can exchange it with the right one.

    In the first draw, a line with a partner gets the partner's photo, which is the most misleading.
    A line that is about a region gets another line's region of that photo.
    """
    photos, regions, draws = test.photos, defaultdict[str, list[str]](list), []
    for photo in dict.fromkeys(photos):
        regions[whole_photo(photo)].append(photo)
    if len(distinct := list(regions)) < 2:
        raise InputError("a test set needs at least two different photos, or there is no wrong one to give.")
    for number in range(1, settings.wrong_images.draws + 1):
        rng = random.Random(f"{settings.wrong_images.seed} {number}")
        others = {whole: another_photo(whole, distinct, rng) for whole in distinct}
        instead = {photo: rng.choice(regions[others[whole]]) for whole in distinct for photo in regions[whole]}
        draws.append([instead[photo] for photo in photos])
    for line, partner in test.partners.items():
        draws[0][line] = photos[partner]
    return [test.showing(draw) for draw in draws]


RIGHT = Condition("right", "right image", "the sentence’s own photo")
WRONG = Condition("wrong", "wrong image", "another photo of the test set", _wrong_photos, has_draws=True)
NO_PHOTO = Condition("none", "no image", "the text alone", no_photos)
FIRST_WRONG = WRONG.draw(1)


def is_tested(draw: str) -> bool:
    """Whether the verdict rests on this draw. It does not rest on a probe's."""
    return RIGHT.covers(draw) or WRONG.covers(draw)


def by_draw(right: Item, wrong: Iterable[Item]) -> dict[str, Item]:
    return {RIGHT.name: right} | {WRONG.draw(number): item for number, item in enumerate(wrong, 1)}


def under_conditions(test: TestSet, conditions: Iterable[Condition], settings: Settings) -> TestSet:
    """The test set as models get it: with its rivals, and if it has photos, with the draws of these conditions."""
    draws: dict[str, Sequence[Shown]] = {}
    for condition in conditions if test.images else ():
        draws |= condition.draws(test, settings)
    return replace(test.with_rivals(settings), draws=draws)
