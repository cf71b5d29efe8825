"""Does the photo overrule a clear sentence? Some lines get their clear source, with their own photo and a contrary one.

Each of the two conditions shows all other lines what the right one does, so those cost no request.
"""

import random
from itertools import chain

from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.conditions import Condition, Draws
from mmtcheck.testsets.kinds import contradiction
from mmtcheck.testsets.sampling import shuffled_groups
from mmtcheck.testsets.test_set import References, Shown, TestSet
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.regions import whole_photo

MOST_LINES, MOST_PHOTOS_TRIED = 100, 200


def _contrary_photos(test: TestSet, settings: Settings) -> dict[int, str]:
    """For a seeded sample of the lines that have a clear source. A partner's photo is tried first."""
    if not any(test.clear_sources):
        return {}
    seed, photos = settings.wrong_images.seed, list(dict.fromkeys(test.photos))
    contradicts = contradiction(References.of(test.with_rivals(settings), settings))
    rng = random.Random(f"{seed} clear")
    found: dict[int, str] = {}
    for line in chain.from_iterable(shuffled_groups(test, seed)):
        if test.clear_sources[line] and len(found) < MOST_LINES:
            partner = test.photos[test.partners.get(line, line)]
            for photo in [partner, *rng.sample(photos, min(len(photos), MOST_PHOTOS_TRIED))]:
                if whole_photo(photo) != test.whole_photos[line] and contradicts(line, photo):
                    found[line] = photo
                    break
    return found


def _showing(test: TestSet, photos: dict[int, str]) -> Draws:
    draw = test.showing(test.photos)
    for line, photo in photos.items():
        draw[line] = Shown(test.clear_sources[line], photo)
    return [draw] if photos else []


def _with_own_photos(test: TestSet, settings: Settings) -> Draws:
    return _showing(test, {line: test.photos[line] for line in _contrary_photos(test, settings)})


def _with_contrary_photos(test: TestSet, settings: Settings) -> Draws:
    return _showing(test, _contrary_photos(test, settings))


CLEAR = Condition("clear", "clear source", "the clear source, with its own photo", _with_own_photos)
CONTRARY = Condition("contrary", "contrary image", "the clear source, with a contrary photo", _with_contrary_photos)
CLEAR_CONDITIONS = (CLEAR, CONTRARY)


def has_clear_sources(draw: str) -> bool:
    return draw in (CLEAR.name, CONTRARY.name)


def contradicted_lines(test: TestSet) -> list[int]:
    """Those that its draws give a contrary photo."""
    shown = test.draws.get(CONTRARY.name, ())
    return [line for line, item in enumerate(shown) if photo_name(item.picture) != test.photos[line]]
