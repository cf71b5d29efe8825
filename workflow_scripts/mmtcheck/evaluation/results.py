"""What evaluation finds, as evaluation.json stores it and the report reads it. A value that does not exist is None."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_serializer, model_validator

from mmtcheck.metrics.cxmi import PhotoWord
from mmtcheck.migrations.formats import upgraded_evaluation
from mmtcheck.outputs.run import AttentionMap, Fault, RunFacts
from mmtcheck.settings.provenance import Provenance
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.storage.records import Record, Stored
from mmtcheck.testsets.conditions import RIGHT, WRONG, Condition
from mmtcheck.verdict.decision import Benefit, Verdict
from mmtcheck.verdict.evidence import Reason

AblationKind = Literal["word_dropout", "noise"]
Outcome = Literal["overruled", "hurt", "wrong", "helped", "left out", "reworded", "right", "unchanged"]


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


class Sparse:
    """One of very many. It takes a third of a `Record`'s memory, and is stored without its empty fields."""

    __slots__ = ()

    @model_serializer(mode="wrap")
    def _without_empty_fields(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value not in (None, "", {}, [])}


@dataclass(frozen=True, slots=True, kw_only=True)
class Output(Sparse):
    """What a line got with one photo. The `answer` is kept where it is more than the translation.

    `is_right` is None where no accuracy scores the line. `gaze` is where the model attended.
    """

    photo: str = ""
    translation: str = ""
    answer: str = ""
    fault: Fault | None = None
    is_right: bool | None = None
    gaze: AttentionMap | None = None

    @property
    def raw(self) -> str:
        return self.answer or self.translation


@dataclass(frozen=True, slots=True, kw_only=True)
class LineResult(Sparse):
    """One line, counted from 1, with its `own` photo and with the `wrong` one that moves it most.

    `changes` has the translation of each wrong draw that differs, and `moved` is how far they move its score.
    `scores` are by metric, with the mean over wrong photos under METRIC_wrong. `reference_bits` is the reference in
    pieces, each with the bits that the right photo saves on it.
    """

    line: int
    outcome: Outcome
    source: str = ""
    reference: str = ""
    own: Output
    wrong: Output | None = None
    changes: dict[str, str] = field(default_factory=dict)
    moved: float = 0
    scores: dict[str, float] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    reference_bits: list[tuple[str, float]] = field(default_factory=list)

    @property
    def outputs(self) -> list[Output]:
        return [self.own, self.wrong] if self.wrong else [self.own]


def by_outcome(lines: Iterable[LineResult]) -> dict[Outcome, list[LineResult]]:
    """The most telling first: among the outcomes, and within each by how far wrong photos move its score."""
    found: dict[Outcome, list[LineResult]] = {outcome: [] for outcome in get_args(Outcome)}
    for line in sorted(lines, key=lambda line: -line.moved):
        found[line.outcome].append(line)
    return {outcome: lines for outcome, lines in found.items() if lines}


class GroupScore(Record):
    """The lines that have one `value` in a column, such as gender. `lines` is how many of them the metric scores."""

    value: str
    lines: int
    score: Estimate
    drop: Estimate | None


class Overrides(Record):
    """In percent, how often a contrary photo overrules a clear source, less the errors with the right photo.

    `lines` are those that were asked, of which so many are `counted`. The others have faults, and if all do, there is
    no `estimate`. It `is_shown` if it is past the margin, and more than chance would make it.
    """

    metric: str
    estimate: Estimate | None
    is_shown: bool
    counted: int
    lines: list[LineResult]

    @property
    def value(self) -> float | None:
        return self.estimate.value if self.estimate else None


class Measurements(Record):
    """`cells` and `details` are by metric. `probe_drops` are in the leading metric, by probe.

    `groups` are by column, in the `group_metric`. `lines` are the first seed's, judged by the `line_metric`.
    """

    seeds: list[int]
    scores: list[Score]
    cells: dict[str, Estimates]
    details: dict[str, Estimate] = Field(default_factory=dict)
    probe_drops: dict[str, Estimate] = Field(default_factory=dict)
    photo_bits: float | None = None
    photo_words: list[PhotoWord] = Field(default_factory=list)
    overrides: Overrides | None = None
    group_metric: str | None = None
    groups: dict[str, list[GroupScore]] = Field(default_factory=dict)
    line_metric: str | None = None
    lines: list[LineResult] = Field(default_factory=list)

    def mean(self, metric: str, condition: Condition = RIGHT) -> float | None:
        return mean_score(self.scores, metric, condition)


def mean_score(scores: list[Score], metric: str, condition: Condition = RIGHT) -> float | None:
    """Over seeds, and over the condition's draws."""
    values = [s.value for s in scores if s.metric == metric and condition.covers(s.condition) and s.value is not None]
    return sum(values) / len(values) if values else None


class Conclusion(Record):
    """`at_most` bounds the drop in `leading_metric`. `verdict_metric` is the one that the reason names.

    The reason of an open verdict begins with its `cause`, an `example` and the `next_step`.
    """

    verdict: Verdict | None
    reason: str = ""
    reason_code: Reason | None = None
    cause: str = ""
    example: str = ""
    next_step: str = ""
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
    is_text_only: bool = False

    @property
    def wrong_draws(self) -> list[str]:
        return list(dict.fromkeys(score.condition for score in self.scores if WRONG.covers(score.condition)))


class PairedTest(Record):
    """The first system's score minus the second's, and its drop minus the second's on so many `drop_lines`.

    One metric `leads` for two systems, and its test of the drops stands alone. Any other p is corrected for all pairs.
    """

    first: str
    second: str
    metric: str
    difference: Estimate
    drop_difference: Estimate | None = None
    drop_lines: int | None = None
    leads: bool = False

    def larger_drop_first(self) -> "PairedTest":
        if not self.drop_difference or self.drop_difference.value >= 0:
            return self
        turned = {"difference": self.difference.negated(), "drop_difference": self.drop_difference.negated()}
        return self.model_copy(update=turned | {"first": self.second, "second": self.first})


class Ablation(Record):
    """A system against its `twin`, which lacks one thing: word dropout, or real features.

    `scores` and `drops` are the system's minus the twin's, by metric. `changed` has, for each of the two, how many
    translations a wrong photo alters. The test of the drops in the `leading_metric` stands alone.
    """

    kind: AblationKind
    system: str
    twin: str
    scores: dict[str, Estimate]
    drops: dict[str, Estimate]
    changed: tuple[float, float] | None
    leading_metric: str | None = None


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

    def tests_between(self, one: str, other: str) -> list[PairedTest]:
        """In each metric. Either system may be the first."""
        return [pair for pair in self.pairs if {pair.first, pair.second} == {one, other}]


class CorpusResult(Stored):
    format: int = 5
    sets: dict[str, SetResult]
    provenance: Provenance | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return upgraded_evaluation(stored) if stored.get("format", 5) < 5 else stored
