"""What evaluation finds, as evaluation.json stores it and the report reads it. A value that does not exist is None."""

from typing import Any, Literal

from pydantic import Field, model_validator

from mmtcheck.metrics.cxmi import PhotoWord
from mmtcheck.migrations.formats import with_leading_metrics
from mmtcheck.outputs.run import AttentionMap, RunFacts
from mmtcheck.settings.provenance import Provenance
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.storage.records import Record, Stored
from mmtcheck.testsets.conditions import RIGHT, Condition
from mmtcheck.verdict.decision import Benefit, Verdict
from mmtcheck.verdict.evidence import Reason

AblationKind = Literal["word_dropout", "noise"]


class Estimates(Record):
    """`drop` is the right image's score minus a wrong one's, and `gain` is over the baseline.

    It has a `margin` if that is the system's own, as in a user's metric.
    """

    score: Estimate
    drop: Estimate | None = None
    gain: Estimate | None = None
    margin: float | None = Field(None, exclude_if=lambda margin: margin is None)


class Score(Record):
    seed: int
    condition: str
    metric: str
    value: float | None


class Change(Record):
    """A sentence whose translation changes with the photo. Each `gaze` is where the model attended.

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
    gaze: AttentionMap | None = None
    wrong_gaze: AttentionMap | None = None
    reference_bits: list[tuple[str, float]] = Field(default_factory=list)


class Measurements(Record):
    """`cells` and `details` are by metric. `probe_drops` are in the leading metric, by probe."""

    seeds: list[int]
    scores: list[Score]
    cells: dict[str, Estimates]
    details: dict[str, Estimate] = Field(default_factory=dict)
    probe_drops: dict[str, Estimate] = Field(default_factory=dict)
    photo_bits: float | None = None
    photo_words: list[PhotoWord] = Field(default_factory=list)
    examples: list[Change] = Field(default_factory=list)

    def mean(self, metric: str, condition: Condition = RIGHT) -> float | None:
        return mean_score(self.scores, metric, condition)


def mean_score(scores: list[Score], metric: str, condition: Condition = RIGHT) -> float | None:
    """Over seeds, and over the condition's draws."""
    values = [s.value for s in scores if s.metric == metric and condition.covers(s.condition) and s.value is not None]
    return sum(values) / len(values) if values else None


class Conclusion(Record):
    """`at_most` bounds the drop in `leading_metric`. `verdict_metric` is the one that the reason names."""

    verdict: Verdict | None
    reason: str = ""
    reason_code: Reason | None = None
    leading_metric: str | None = None
    verdict_metric: str | None = None
    p_value: float | None = None
    seeds_using: int = 0
    slight: bool = False
    at_most: float | None = None
    lines_needed: int | None = None


class SystemResult(Measurements, Conclusion, RunFacts):
    """One system on one test set. A quick check has in `lines_run` how far it got."""

    benefit: Benefit | None = None
    cautions: list[str] = Field(default_factory=list)
    lines_run: int | None = None


class PairedTest(Record):
    """The first system's score minus the second's. Its p is corrected for all pairs."""

    first: str
    second: str
    metric: str
    difference: Estimate


class Ablation(Record):
    """A system against its `twin`, which lacks one thing: word dropout, or real features.

    `scores` and `drops` are the system's minus the twin's, by metric. `changed` has, for each of the two, how many
    translations a wrong photo alters.
    """

    kind: AblationKind
    system: str
    twin: str
    scores: dict[str, Estimate]
    drops: dict[str, Estimate]
    changed: tuple[float, float] | None


class SetResult(Record):
    """`copy_scores` are what copying the source scores, where it is in the references' language.

    If the sentences are a sample, `sampled_from` is the number in the whole test set. `verdict_metric` is the one of
    the paper's two that would lead.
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
    controls: list[Ablation] = Field(default_factory=list)
    sampled_from: int | None = None

    def margin(self, system: str, metric: str) -> float:
        cell = self.systems[system].cells.get(metric)
        return (cell and cell.margin) or self.margins.get(metric, 0)


class CorpusResult(Stored):
    format: int = 4
    sets: dict[str, SetResult]
    provenance: Provenance | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return with_leading_metrics(stored) if stored.get("format", 3) < 3 else stored
