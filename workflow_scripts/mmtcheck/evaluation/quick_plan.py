"""Which metric a quick check goes by, and in which order it asks the lines."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import count
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.interface import Metric, References
from mmtcheck.evaluation.metrics.registry import LEADING
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.sampling import Group, shuffled_groups
from mmtcheck.settings.sections import Evaluation, Settings
from mmtcheck.text.gender import Gender
from mmtcheck.text.tokens import tokens_of
from mmtcheck.vision.photos import photo_name

# The full check's first draw, so that it finds these answers in the cache.
ONE_WRONG = WRONG.draw(1)
OPENING = 12


@dataclass(frozen=True)
class Plan:
    """All that is fixed before the first answer. A group is one witness, so no two share a photo.

    The `opening` lines, whose wrong photo is sure to mislead, are asked first. Any order can show an effect, but only
    the `shuffled` one can bound it, so there they count when their turn comes.
    """

    references: References
    rules: Evaluation
    lead: Metric
    shuffled: list[Group]
    opening: list[Group]
    order: list[Group]

    @classmethod
    def of(cls, references: References, settings: Settings, has_likelihoods: bool, rank_only: bool) -> Self:
        test = references.test
        lead, bearing = _leading(references, settings.evaluation, has_likelihoods, rank_only)
        groups = [group for group in shuffled_groups(test, settings.wrong_images.seed) if bearing[list(group)].any()]
        shuffled = _sharing_no_photo(groups, [test.photos])
        wrong_photos = list(map(photo_name, test.images[ONE_WRONG]))
        misleads = _misleading(references, wrong_photos)
        telling = [group for group in shuffled if misleads(group[0])]
        opening = _sharing_no_photo(telling, [test.photos, wrong_photos])[:OPENING]
        order = list(dict.fromkeys(opening + shuffled))
        return cls(references, settings.evaluation, lead, shuffled, opening, order)

    @cached_property
    def balance(self) -> tuple[np.ndarray, float]:
        """A weight up to 1 for each line, which makes both genders weigh alike, and the weights' mean."""
        genders = self.references.genders
        asked = [genders[line] for group in self.order for line in group]
        counts = {gender: asked.count(gender) for gender in Gender}
        rarest = min(counts.values())
        weights = np.array([rarest / counts[gender] if gender and rarest else 0.0 for gender in genders])
        return weights, 2 * rarest / len(asked)


def _leading(
    references: References, rules: Evaluation, has_likelihoods: bool, rank_only: bool
) -> tuple[Metric, np.ndarray]:
    """The metric that would lead in the full check, and the lines that bear on it. Any outputs tell those."""
    test = references.test
    losses = {}
    if has_likelihoods and any(test.rivals):
        losses[RIGHT.name] = np.array([(0, 1) if rival else (math.nan, math.nan) for rival in test.rivals])
    stand_in = Run({} if rank_only else {RIGHT.name: test.references}, losses=losses)
    found = None
    for metric in LEADING:
        [counts] = count(references, [stand_in], [metric])
        if metric in counts:
            found = metric, np.asarray(counts[metric][RIGHT.name].any(axis=1))
            if metric.leads(references, int(found[1].sum()), rules):
                break
    if found is None:
        raise InputError("Ranking alone needs a test set with rivals, and a model that gives likelihoods.")
    return found


def _sharing_no_photo(groups: Sequence[Group], photo_lists: Sequence[Sequence[str]]) -> list[Group]:
    kept, used = [], set[str]()
    for group in groups:
        photos = {photos[line] for photos in photo_lists for line in group}
        if used.isdisjoint(photos):
            kept.append(group)
            used |= photos
    return kept


def _misleading(references: References, wrong_photos: Sequence[str]) -> Callable[[int], bool]:
    """Whether a line's wrong photo is described with the other gender, or with a word that only the rival has."""
    test, genders = references.test, references.genders
    described = defaultdict[str, list[int]](list)
    for line, photo in enumerate(test.photos):
        described[photo].append(line)

    def misleads(line: int) -> bool:
        others = described[wrong_photos[line]]
        if genders[line]:
            return {genders[other] for other in others} - {None} == set(Gender) - {genders[line]}
        rivals_own = tokens_of(test.rivals[line]) - tokens_of(test.references[line]) if test.rivals else set()
        return any(rivals_own & tokens_of(test.references[other]) for other in others)

    return misleads
