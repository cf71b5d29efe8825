"""A verdict's inputs: the metric that leads, the drops in all metrics, what stands in the way of ruling an effect out,
and the lines that would settle it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import scipy

from mmtcheck.metrics.contrast import Contrast, Difference, MetricScores
from mmtcheck.metrics.metric import Metric
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import MIN_CLUSTERS, widened
from mmtcheck.stats.significance import LEVEL
from mmtcheck.testsets.test_set import References

# A wrong photo nearly always contradicts a kind of line that is this rare. A model that sees only a few of its photos
# then reaches the margin already, and it takes more of them to be sure of meeting one.
RARE_SHARE, RARE_FACTOR = 0.25, 2.5
WANTED_CHANCE = 0.85
# The sizes that are tried, as multiples of the present one, which has failed already.
GROWTHS = np.geomspace(1.25, 10_000, 200)
SPARE_LINES = 1.2  # More lines bring the expected number of a rare kind's photos only on average.


class Reason(StrEnum):
    """Why a verdict is what it is. All but the first three make it inconclusive."""

    NO_WRONG_PHOTOS = auto()
    EFFECT_SHOWN = auto()
    EFFECT_RULED_OUT = auto()
    DOES_NOT_TRANSLATE = auto()
    DESCRIBES_PHOTOS = auto()
    DEPENDS_ON_READING = auto()
    WRONG_PHOTOS_BETTER = auto()
    UNEVEN_REFUSALS = auto()
    NO_SOUND_OUTPUT = auto()
    TOO_MANY_FAULTS = auto()
    PHOTO_IN_DOUBT = auto()
    AT_CEILING = auto()
    TRANSLATIONS_NEEDED = auto()
    TOO_FEW_TO_TEST = auto()
    GENDER_MISSING = auto()
    NOT_WITHIN_MARGIN = auto()
    TOO_FEW_PHOTOS = auto()
    GENDER_RARE = auto()


# With these, the scores are not known to be those of translations, so no figure or benefit is stated.
NOT_OF_TRANSLATIONS = (Reason.DOES_NOT_TRANSLATE, Reason.DESCRIBES_PHOTOS, Reason.DEPENDS_ON_READING)


class Shortage(NamedTuple):
    """Too few photos of one `kind`. A model that says "he" unless it sees a woman shows that only on those of women."""

    kind: str
    photos: int
    needed: int

    @classmethod
    def of(cls, scores: MetricScores, references: References) -> Self | None:
        """Among the lines that have these scores."""
        if not (kinds := scores.metric.kinds(references)):
            return None
        described = set(compress(zip(references.test.whole_photos, kinds.of_line, strict=True), scores.lines))
        photos = Counter(kind for _, kind in described if kind is not None)
        rarer, fewest = min((0, 1), key=photos.__getitem__), scores.rules.min_gendered
        needed = round(RARE_FACTOR * fewest) if photos[rarer] < RARE_SHARE * photos.total() else fewest
        return cls(kinds.names[rarer], photos[rarer], needed) if photos[rarer] < needed else None


@dataclass(frozen=True)
class VerdictInputs:
    """`drops` has every metric that can show an effect, on fault-free lines. The `lead` comes first, if it has any.

    To rule an effect out, the `required` drops must lie within their margins. An `obstacle` forbids that however many
    lines there are. `described` is the share of outputs that describe a wrong photo, and `answered` is the drop in the
    share that are not refusals.
    """

    lead: Metric
    drops: list[Contrast]
    required: list[Contrast]
    obstacle: Reason | None
    shortage: Shortage | None
    reads_source: bool | None
    described: float
    answered: Contrast | None
    lines: int
    rules: Evaluation


def leading_metrics(references: References, sentences: Mapping[Metric, int], rules: Evaluation) -> list[Metric]:
    """The one that leads, and then those that would in its absence. No output has a say in that.

    `sentences` is how many each metric scores.
    """
    leads = {metric: metric.policy.lead for metric, count in sentences.items() if metric.policy.lead and count}
    candidates = sorted(leads, key=lambda metric: leads[metric].priority)
    return [
        metric for metric in candidates if leads[metric].applies(references, sentences[metric], rules)
    ] or candidates[:1]


def sentences_to_score(references: References, metrics: Iterable[Metric]) -> dict[Metric, int]:
    """For `leading_metrics`, before there is any output."""
    return {m: sum(map(bool, m.policy.lead.bears_on(references))) for m in metrics if m.policy.lead}


def is_beyond_descriptions(difference: Difference, scores: MetricScores, described: float) -> bool:
    """Whether it would remain if every description gained all that a sentence can."""
    if not described or not scores.metric.policy.reads_translations:
        return True
    return difference.bounds[0] > scores.span * described


def lines_needed(evidence: VerdictInputs) -> int | None:
    """How many lines in all would settle an open verdict, if each drop is truly what it now seems, or else 0.

    They are like the present ones. Where a kind of line is missing, the further ones are of that kind.
    """
    shortage, lead = evidence.shortage, evidence.required[0].scores
    if shortage and not shortage.photos:
        return max(evidence.lines, evidence.rules.min_photos - shortage.needed) + shortage.needed
    least_growth = evidence.rules.min_photos / lead.photos
    if shortage:
        least_growth = max(least_growth, SPARE_LINES * shortage.needed / shortage.photos)
    growths = np.sort(np.append(GROWTHS, max(least_growth, GROWTHS[0])))
    chances = [_chance(drop, growths, least_growth, len(evidence.drops)) for drop in evidence.required]
    enough = (np.min(chances, axis=0) >= WANTED_CHANCE) & (growths * lead.photos >= MIN_CLUSTERS)
    return _rounded_up(evidence.lines * growths[enough.argmax()]) if enough.any() else None


def _chance(contrast: Contrast, growths: np.ndarray, least_growth: float, metrics: int) -> np.ndarray:
    """At each size, the chance that some seed shows an effect or that all rule one out."""
    threshold = scipy.special.ndtri(1 - LEVEL / metrics / len(contrast.by_seed))
    none_shows = np.ones(len(growths))
    all_rule_out = (growths >= least_growth).astype(float)
    for drop in contrast.by_seed:
        if not drop.step:  # Its outputs never differ.
            continue
        error = drop.error / np.sqrt(growths)
        true = max(drop.estimate.value, 0)
        room = contrast.scores.margin - widened(scipy.special.ndtri(1 - LEVEL / 2) * error, drop.step / growths)
        highest = np.minimum(room, threshold * error)
        none_shows *= scipy.special.ndtr(threshold - true / error)
        all_rule_out *= np.maximum(
            0, scipy.special.ndtr((highest - true) / error) - scipy.special.ndtr((-room - true) / error)
        )
    return 1 - none_shows + all_rule_out


def _rounded_up(lines: float) -> int:
    """To two digits, as it is no more exact than that."""
    step = 10 ** max(0, math.floor(math.log10(lines)) - 1)
    return math.ceil(lines / step - 1e-9) * step
