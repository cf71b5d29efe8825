"""What evaluation finds, as the tables and the report read it. A value that does not exist is None."""

from typing import Literal

from pydantic import Field

from mmtcheck.evaluation.conditions import RIGHT, Condition
from mmtcheck.storage.records import Record, Stored

Verdict = Literal["uses image", "ignores image", "inconclusive"]
Benefit = Literal["helps", "does not help", "inconclusive"]
ControlKind = Literal["word_dropout", "noise"]


class Estimate(Record):
    """A mean over seeds, their standard deviation, the 95% interval, and the p-value against 0."""

    value: float
    sd: float | None
    low: float | None
    high: float | None
    p: float | None


class Estimates(Record):
    """`drop` is the right image's score minus a wrong one's, and `gain` is over the text-only system."""

    score: Estimate
    drop: Estimate | None = None
    gain: Estimate | None = None


class Score(Record):
    seed: int
    condition: str
    metric: str
    value: float | None


def mean_score(scores: list[Score], metric: str, condition: Condition = RIGHT) -> float | None:
    """Over seeds, and over the condition's draws."""
    values = [s.value for s in scores if s.metric == metric and condition.covers(s.condition) and s.value is not None]
    return sum(values) / len(values) if values else None


class Gaze(Record):
    """Attention to a square grid's cells, row by row. They cover the photo, or with `crop` a central square of it."""

    percent: list[float]
    crop: float | None


class Change(Record):
    """A sentence whose translation changes with the photo.

    `reference_bits` is the reference in pieces, each with the bits that the right photo saves on it.
    """

    line: int
    source: str
    reference: str
    photo: str
    translation: str
    wrong_photo: str
    wrong_translation: str
    outcome: Literal["helped", "hurt", "reworded"]
    gaze: Gaze | None = None
    wrong_gaze: Gaze | None = None
    reference_bits: list[tuple[str, float]] = Field(default_factory=list)


class PhotoWord(Record):
    """A word of the references, how often it occurs, and the bits that the right photo saves on it in all."""

    word: str
    bits: float
    count: int


class LeftOut(Record):
    """A photo that the model would not take. Its lines count under no condition."""

    image: str
    why: str


class RawAnswer(Record):
    """A model's answer with the right photo, and the translation that was found in it."""

    line: int
    source: str
    answer: str
    scored: str | None


class SystemResult(Record):
    """`at_most` bounds the drop in `leading_metric`. `verdict_metric` is the one that the reason names."""

    seeds: list[int]
    cells: dict[str, Estimates]
    verdict: Verdict | None
    scores: list[Score]
    examples: list[Change] = Field(default_factory=list)
    reason: str = ""
    cautions: list[str] = Field(default_factory=list)
    benefit: Benefit | None = None
    verdict_metric: str | None = None
    p_value: float | None = None
    seeds_using: int = 0
    slight: bool = False
    made_with: dict[str, str] = Field(default_factory=dict)
    details: dict[str, Estimate] = Field(default_factory=dict)
    photo_arrives: bool | None = None
    left_out: list[LeftOut] = Field(default_factory=list)
    raw_answers: list[RawAnswer] = Field(default_factory=list)
    leading_metric: str | None = None
    at_most: float | None = None
    lines_needed: int | None = None
    photo_bits: float | None = None
    photo_words: list[PhotoWord] = Field(default_factory=list)

    def mean(self, metric: str, condition: Condition = RIGHT) -> float | None:
        return mean_score(self.scores, metric, condition)


class PairedTest(Record):
    """The first system's score minus the second's. Its p is corrected for all pairs."""

    first: str
    second: str
    metric: str
    difference: Estimate


class Control(Record):
    """A system against its twin, which lacks one thing: word dropout, or real features.

    `scores` and `drops` are the system's minus the twin's, by metric. `changed` has, for each of the two, how many
    translations a wrong photo alters.
    """

    kind: ControlKind
    system: str
    twin: str
    scores: dict[str, Estimate]
    drops: dict[str, Estimate]
    changed: tuple[float, float] | None


class SetResult(Record):
    """`copy_scores` are what copying the source scores, where it is in the references' language.

    If the sentences are a sample, `sampled_from` is the number in the whole test set.
    """

    sentences: int
    photos: int
    gendered: int
    gendered_without_leaks: int | None = None
    majority_accuracy: float | None
    verdict_metric: str
    signatures: dict[str, str]
    systems: dict[str, SystemResult]
    margins: dict[str, float] = Field(default_factory=dict)
    copy_scores: dict[str, float] | None = None
    pairs: list[PairedTest] = Field(default_factory=list)
    controls: list[Control] = Field(default_factory=list)
    sampled_from: int | None = None


class CorpusResult(Stored):
    format: int = 3
    sets: dict[str, SetResult]
