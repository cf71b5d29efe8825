"""Probes: the conditions beside right and wrong. Each gets a drop of its own, and has no part in the verdict."""

import random
from collections.abc import Callable, Iterable
from functools import cache

from PIL import Image, ImageFilter

from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.extensions import OWN_NAME, function_name, load_function, users_code
from mmtcheck.runtime.own_code import module_file
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.clear_sources import CLEAR_CONDITIONS
from mmtcheck.testsets.conditions import NO_PHOTO, RIGHT, WRONG, Condition, Draws, another_photo, no_photos
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.gender import Gender
from mmtcheck.vision.decoding import blank_picture
from mmtcheck.vision.regions import whole_photo

BLUR_RADIUS = 1 / 25  # of the photo's longer side

# A probe's name, `module:function`, or from Python the function itself.
GivenProbe = str | Callable[[Image.Image], Image.Image]


def _photos_of_the_other_gender(test: TestSet, settings: Settings) -> Draws:
    described = list(zip(test.photos, test.genders(test.lexicon(settings)), strict=True))
    male, female = ({photo for photo, stated in described if stated is gender} for gender in Gender)
    # A photo that is described with both genders is a wrong answer to neither.
    choices = {Gender.MALE: sorted(female - male), Gender.FEMALE: sorted(male - female), None: test.photos}
    wholes = {gender: set(map(whole_photo, photos)) for gender, photos in choices.items()}
    if not all(choices.values()) or any(wholes[gender] == {whole_photo(photo)} for photo, gender in described):
        return []
    rng = random.Random(f"{settings.wrong_images.seed} other_gender")
    return [test.showing([another_photo(photo, choices[gender], rng) for photo, gender in described])]


def _blurred(photo: Image.Image) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(BLUR_RADIUS * max(photo.size)))


OTHER_GENDER = Condition(
    "other_gender", "other gender", "a photo whose caption has the other gender", _photos_of_the_other_gender
)
PROBES = [
    OTHER_GENDER,
    Condition("blank", "blank image", "a grey picture", no_photos, transform=lambda _: blank_picture()),
    Condition("blur", "blurred image", "the own photo, blurred", transform=_blurred),
    Condition("grey", "grey image", "the own photo without colour", transform=lambda photo: photo.convert("L")),
    NO_PHOTO,
]


def conditions_with(probes: Iterable[GivenProbe]) -> list[Condition]:
    """Right, wrong, and these probes."""
    conditions = {condition.name: condition for condition in (RIGHT, WRONG)}
    for probe in dict.fromkeys(probes):
        if callable(probe):
            name = f"{getattr(probe, '__module__', None) or 'python'}:{function_name(probe).strip('<>')}"
            if name in conditions:
                raise InputError(f"Two probes are called '{name}'. Rename one of the functions.")
            conditions[name] = _users_probe(name, probe)
        elif OWN_NAME.fullmatch(probe):
            module_file(probe)  # A mistake in the name should be found before any work.
            conditions[probe] = _users_probe(probe)
        elif condition := next((known for known in PROBES if known.name == probe), None):
            conditions[condition.name] = condition
        else:
            hint = suggest(probe, [known.name for known in PROBES])
            raise InputError(f"There is no probe '{probe}'. {hint} Your own is written module:function.")
    return list(conditions.values())


def condition_of(draw: str) -> Condition | None:
    """By the name of one of its draws. A user's function is not loaded until it is applied."""
    if OWN_NAME.fullmatch(draw):
        return _users_probe(draw)
    return next((known for known in [RIGHT, WRONG, *PROBES, *CLEAR_CONDITIONS] if known.covers(draw)), None)


def conditions_among(draws: Iterable[str]) -> list[Condition]:
    """Right, wrong and the probes, in the registry's order with the user's last."""
    found = [known for known in map(condition_of, dict.fromkeys(draws)) if known and known not in CLEAR_CONDITIONS]
    return list(dict.fromkeys([*(condition for condition in [RIGHT, WRONG, *PROBES] if condition in found), *found]))


def _users_probe(name: str, given: Callable[[Image.Image], Image.Image] | None = None) -> Condition:
    function = cache(lambda: given or load_function(name))

    def transform(photo: Image.Image) -> Image.Image:
        with users_code("" if given else name):
            picture = function()(photo)
        if not isinstance(picture, Image.Image) or not min(picture.size):
            raise InputError(f"The probe {name} gave {picture!r:.60}. It must return a PIL image with some pixels.")
        return picture

    return Condition(name, name, "the own photo, changed by that function", transform=transform)
