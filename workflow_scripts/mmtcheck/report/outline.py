"""A study as its tables and report see it: where its results lie, and what they hold."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import CorpusResult, SetResult, SystemResult
from mmtcheck.report.paper import LANGUAGES, TABLE2
from mmtcheck.settings.sections import Evaluation
from mmtcheck.storage.records import Record


class CorpusOutline(Record):
    description: str
    evaluation: Path
    tables: list[Path]
    languages: tuple[str, str]
    filter_counts: Path | None
    link_loss: Path | None
    audit: Path | None


class Outline(Record):
    study: str
    labels: dict[str, str]
    rules: Evaluation
    corpora: dict[str, CorpusOutline]


class Provenance(Record):
    """What only the report needs. `histories` is by corpus and system, and `photos` by test set."""

    settings: str
    data_files: list[Path]
    histories: dict[str, dict[str, list[Path]]]
    photos: dict[str, list[Path]]


@dataclass(frozen=True)
class Study:
    outline: Outline

    @cached_property
    def by_corpus(self) -> dict[str, dict[str, SetResult]]:
        return {name: CorpusResult.load(corpus.evaluation).sets for name, corpus in self.outline.corpora.items()}

    @cached_property
    def sets(self) -> dict[str, SetResult]:
        return {name: result for sets in self.by_corpus.values() for name, result in sets.items()}

    @cached_property
    def _corpus_of(self) -> dict[str, CorpusOutline]:
        """By test set."""
        return {name: self.outline.corpora[corpus] for corpus, sets in self.by_corpus.items() for name in sets}

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """What each test set's data is."""
        return {name: corpus.description for name, corpus in self._corpus_of.items()}

    @cached_property
    def labels(self) -> dict[str, str]:
        """The systems that have a result, in the order of the settings."""
        tested = {system for result in self.sets.values() for system in result.systems}
        return {system: label for system, label in self.outline.labels.items() if system in tested}

    @cached_property
    def paper(self) -> dict[tuple[str, str], dict[str, tuple[float, float | None]]]:
        """The columns of the paper's Table 2 that this study has too."""
        languages = {name: corpus.languages for name, corpus in self._corpus_of.items()}
        return {column: cells for column, cells in TABLE2.items() if languages.get(column[0]) == LANGUAGES[column[0]]}

    def result(self, test_set: str, system: str) -> SystemResult | None:
        return self.sets[test_set].systems.get(system)

    def columns(self) -> list[tuple[str, Metric]]:
        """Each test set with each metric of Table 2 that exists on it."""
        return [
            (name, metric)
            for name, result in self.sets.items()
            for metric in METRICS.values()
            if any(metric.name in found.cells for found in result.systems.values())
        ]
