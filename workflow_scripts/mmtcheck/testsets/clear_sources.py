"""Does the photo overrule a clear sentence? Some lines get their clear source, with their own photo and a contrary one.

Each of the two conditions shows all other lines what the right one does, so those cost no request.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from itertools import chain
from math import log

from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.conditions import Condition, Draws
from mmtcheck.testsets.kinds import contradiction
from mmtcheck.testsets.sampling import shuffled_groups
from mmtcheck.testsets.test_set import References, Shown, TestSet
from mmtcheck.text.tokens import tokens_of
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.regions import whole_photo

MOST_LINES, MOST_PHOTOS_TRIED = 100, 200


def _contrary_photos(test: TestSet, settings: Settings) -> dict[int, str]:
    """For a seeded sample of the lines whose clear source differs from their source. A partner's photo comes first."""
    if not any(test.clear_sources):
        return {}
    seed, photos = settings.wrong_images.seed, list(dict.fromkeys(test.photos))
    references = References.of(test.with_rivals(settings), settings)
    contradicts, rng = contradiction(references), random.Random(f"{seed} clear")
    alternatives = _photos_of_alternatives(test) if test.words and not references.has_own_rivals else None
    found: dict[int, str] = {}
    for line in chain.from_iterable(shuffled_groups(test, seed)):
        if test.clear_sources[line] not in ("", test.sources[line]) and len(found) < MOST_LINES:
            partner = test.photos[test.partners.get(line, line)]
            pools = [alternatives(test.words[line]), photos] if alternatives else [photos]
            others = [photo for pool in pools for photo in rng.sample(pool, min(len(pool), MOST_PHOTOS_TRIED))]
            for photo in [partner, *others]:
                if whole_photo(photo) != test.whole_photos[line] and contradicts(line, photo):
                    found[line] = photo
                    break
    return found


def _photos_of_alternatives(test: TestSet) -> Callable[[str], list[str]]:
    """For a word, those of the other word whose sources are most like its own. The two probably translate one word."""
    lines_of = defaultdict[str, list[int]](list)
    for line, word in enumerate(test.words):
        lines_of[word].append(line)
    tokens = list(map(tokens_of, test.sources))
    uses = Counter(chain.from_iterable(tokens))
    weights = {}
    for word, lines in lines_of.items():
        counts = Counter(token for line in lines for token in tokens[line])
        weights[word] = Counter({token: n / len(lines) * log(len(test) / uses[token]) for token, n in counts.items()})

    @cache
    def photos(word: str) -> list[str]:
        others = [other for other in lines_of if other and other.casefold() != word.casefold()]
        nearest = max(others, key=lambda other: max((weights[word] & weights[other]).values(), default=0), default=None)
        return [test.photos[line] for line in lines_of[nearest]] if nearest else []

    return photos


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
