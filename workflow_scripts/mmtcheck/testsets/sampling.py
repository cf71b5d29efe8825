"""A part of a test set that stands for the whole. Its first lines do not: tables are often sorted."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.gender import Gender

# A line, or two partners.
Group = tuple[int, ...]


def sample_of(test: TestSet, count: int, settings: Settings) -> TestSet:
    """That many lines without any draws, or one more to keep a pair whole. A larger sample holds a smaller.

    As far as the set allows, it has as many male references as female ones, and no photo twice.
    """
    if count >= len(test):
        return test
    genders = test.genders(test.lexicon(settings))
    lines: list[int] = []
    for group in _in_balance(shuffled_groups(test, settings.wrong_images.seed), genders):
        if len(lines) >= count:
            break
        lines += group
    return replace(test.take(sorted(lines)), draws={}, sampled_from=test.sampled_from or len(test))


def shuffled_groups(test: TestSet, seed: int) -> list[Group]:
    """In a seeded order, in which every photo comes once before any comes again."""
    partners = test.partners
    groups = sorted({tuple(sorted({line, partners.get(line, line)})) for line in range(len(test))})
    random.Random(f"{seed} sample").shuffle(groups)
    seen = Counter[str]()
    turns = {}
    for group in groups:
        photos = [test.photos[line] for line in group]
        turns[group] = max(seen[photo] for photo in photos)
        seen.update(photos)
    return sorted(groups, key=turns.__getitem__)


def _in_balance(groups: Sequence[Group], genders: Sequence[Gender | None]) -> Iterator[Group]:
    """The genders take turns in the places of the gendered groups, so the other lines keep their share."""

    def gender(group: Group) -> Gender | None:
        stated = {genders[line] for line in group}
        return stated.pop() if len(stated) == 1 else None

    by_gender = [[group for group in groups if gender(group) is wanted] for wanted in Gender]
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_gender)))
    for group in groups:
        yield next(in_turns) if gender(group) else group
