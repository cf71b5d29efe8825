"""How many lines would settle an open verdict, if each drop is truly what it now seems, or else 0."""

import math

import numpy as np
import scipy

from mmtcheck.evaluation.evidence import Difference, MetricEvidence
from mmtcheck.evaluation.grounds import Grounds
from mmtcheck.evaluation.significance import LEVEL
from mmtcheck.evaluation.uncertainty import MIN_PHOTOS, widened

WANTED_CHANCE = 0.85
# The sizes that are tried, as multiples of the present one, which has failed already.
GROWTHS = np.geomspace(1.25, 10_000, 200)
LUCK_OF_THE_RARE = 1.2  # More lines bring a rare gender's photos only on average.


def lines_needed(grounds: Grounds) -> int | None:
    """In all, of the present kind. Where a gender is missing, the further ones are of that gender."""
    shortage, lead = grounds.shortage, grounds.required[0]
    if shortage and not shortage.photos:
        return max(grounds.lines, grounds.rules.min_photos - shortage.needed) + shortage.needed
    least_growth = grounds.rules.min_photos / lead.photos
    if shortage:
        least_growth = max(least_growth, LUCK_OF_THE_RARE * shortage.needed / shortage.photos)
    growths = np.sort(np.append(GROWTHS, max(least_growth, GROWTHS[0])))
    chances = [_chance(evidence, growths, least_growth, len(grounds.asked)) for evidence in grounds.required]
    enough = (np.min(chances, axis=0) >= WANTED_CHANCE) & (growths * lead.photos >= MIN_PHOTOS)
    return _rounded_up(grounds.lines * growths[enough.argmax()]) if enough.any() else None


def _chance(evidence: MetricEvidence, growths: np.ndarray, least_growth: float, metrics: int) -> np.ndarray:
    """At each size, that some seed shows an effect or that all rule one out."""
    threshold = scipy.special.ndtri(1 - LEVEL / metrics / len(evidence.seed_drops))
    none_shows = np.ones(len(growths))
    all_rule_out = (growths >= least_growth).astype(float)
    for drop in evidence.seed_drops:
        if not drop.jump:  # Its outputs never differ.
            continue
        error = _standard_error(drop) / np.sqrt(growths)
        true = max(drop.estimate.value, 0)
        room = evidence.margin - widened(scipy.special.ndtri(1 - LEVEL / 2) * error, drop.jump / growths)
        highest = np.minimum(room, threshold * error)
        none_shows *= scipy.special.ndtr(threshold - true / error)
        all_rule_out *= np.maximum(
            0, scipy.special.ndtr((highest - true) / error) - scipy.special.ndtr((-room - true) / error)
        )
    return 1 - none_shows + all_rule_out


def _standard_error(drop: Difference) -> float:
    """From all outputs alike, which is steadier than the interval where few differ."""
    outputs = drop.blocks.shape[1]
    return math.sqrt((drop.blocks**2).mean(axis=1).sum()) * outputs / max(1, outputs - 1)


def _rounded_up(lines: float) -> int:
    """To two digits, as it is no more exact than that."""
    step = 10 ** max(0, math.floor(math.log10(lines)) - 1)
    return math.ceil(lines / step - 1e-9) * step
