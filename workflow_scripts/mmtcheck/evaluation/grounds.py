"""What a verdict goes by, and what stands in the way of ruling an effect out."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from mmtcheck.evaluation.evidence import MetricEvidence
from mmtcheck.evaluation.metrics.interface import Metric, References
from mmtcheck.settings.sections import Evaluation
from mmtcheck.text.gender import Gender

# A wrong photo nearly always contradicts a gender that is this rare. A model that sees only a few of its photos then
# reaches the margin already, and it takes more of them to be sure of meeting one.
RARE_SHARE, RARE_FACTOR = 0.25, 2.5


class Shortage(NamedTuple):
    """A model that says "he" unless it sees a woman shows that only on the photos of women."""

    gender: Gender
    photos: int
    needed: int

    def in_words(self) -> str:
        if not self.photos:
            return f"No reference is {self.gender}, and it takes {self.needed} such photos to rule out an effect."
        return f"But {self.photos} photos with a {self.gender} reference are too few to rule out an effect on those."


def shortage_of(lead: MetricEvidence, references: References, rules: Evaluation) -> Shortage | None:
    if not lead.metric.tests_gender(references):
        return None
    described = set(compress(zip(references.test.photos, references.genders, strict=True), lead.lines))
    shown = Counter(gender for _, gender in described if gender)
    rarer = min(Gender, key=shown.__getitem__)
    is_rare = shown[rarer] < RARE_SHARE * shown.total()
    needed = round(RARE_FACTOR * rules.min_gendered) if is_rare else rules.min_gendered
    return Shortage(rarer, shown[rarer], needed) if shown[rarer] < needed else None


@dataclass(frozen=True)
class Grounds:
    """`asked` has every metric that can show an effect, on the sound lines. It starts with the `lead`, if that has any.

    To rule an effect out, the drops of the `required` must lie within their margins. An `obstacle` forbids that,
    however many lines there are, and says why.
    """

    lead: Metric
    asked: list[MetricEvidence]
    required: list[MetricEvidence]
    obstacle: str
    shortage: Shortage | None
    lines: int
    rules: Evaluation
