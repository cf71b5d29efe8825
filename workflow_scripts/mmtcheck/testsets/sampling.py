"""A part of a test set that stands for the whole. Its first lines do not: tables are often sorted."""

import random
from collections import defaultdict
from dataclasses import replace

from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.test_set import TestSet

# A line, or two partners.
Group = tuple[int, ...]


def sample_of(test: TestSet, count: int, settings: Settings) -> TestSet:
    """That many lines without any draws, or one more to keep a pair whole. A larger sample holds a smaller."""
    if count >= len(test):
        return test
    lines: list[int] = []
    for group in shuffled_groups(test, settings.wrong_images.seed):
        if len(lines) >= count:
            break
        lines += group
    return replace(test.take(sorted(lines)), draws={}, sampled_from=test.sampled_from or len(test))


def shuffled_groups(test: TestSet, seed: int) -> list[Group]:
    """Each is as likely as any other to come early, and those of one photo are spread evenly over the order."""
    partners, rng = test.partners, random.Random(f"{seed} sample")
    by_photo = defaultdict[str, list[Group]](list)
    for group in sorted({tuple(sorted({line, partners.get(line, line)})) for line in range(len(test))}):
        by_photo[test.whole_photos[group[0]]].append(group)
    places: dict[Group, float] = {}
    for groups in by_photo.values():
        start = rng.random()
        places |= {group: (start + turn) / len(groups) for turn, group in enumerate(rng.sample(groups, len(groups)))}
    return sorted(places, key=places.__getitem__)
