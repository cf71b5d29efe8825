"""Where a study's results lie, as the workflow tells it to the steps that write the tables and the report."""

from pathlib import Path
from typing import Any

from pydantic import Field

from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.evaluation.table import Origin, Results
from mmtcheck.settings.provenance import Provenance
from mmtcheck.settings.sections import Evaluation
from mmtcheck.storage.records import Record


class CorpusManifest(Record):
    description: str
    evaluation: Path
    tables: list[Path]
    languages: tuple[str, str]
    filter_counts: Path | None
    link_loss: Path | None
    audit: Path | None
    hidden: Path | None = None
    removals: Path | None = None
    is_synthetic: bool = False
    discovery: Path | None = None
    natural: str | None = None

    def origin(self, test_set: str, first_set: str) -> Origin:
        if test_set != self.natural:
            return Origin(self.description, self.is_synthetic, self.languages)
        description = f"{self.description}. Only the test lines in which the photo decides a word"
        return Origin(description, self.is_synthetic, self.languages, drawn_from=first_set)


class StudyManifest(Record):
    study: str
    labels: dict[str, str]
    rules: Evaluation
    corpora: dict[str, CorpusManifest]

    @property
    def files(self) -> list[Path]:
        paths: list[Path | None] = []
        for corpus in self.corpora.values():
            paths += [*corpus.tables, corpus.hidden, corpus.evaluation]
            paths += [corpus.audit, corpus.filter_counts, corpus.link_loss, corpus.discovery]
        return [path for path in paths if path]

    def results(self) -> Results:
        """Their provenance is that of the evaluation."""
        stored = [(corpus, CorpusResult.load(corpus.evaluation)) for corpus in self.corpora.values()]
        sets = {name: result for _, found in stored for name, result in found.sets.items()}
        origins = {name: corpus.origin(name, next(iter(found.sets))) for corpus, found in stored for name in found.sets}
        made = [found.provenance for _, found in stored if found.provenance] or [Provenance()]
        provenance = made[0].with_libraries(other.libraries for other in made)
        return Results(self.study, self.labels, self.rules, sets, provenance, corpora=origins)


class ReportManifest(Record):
    """What only the report needs. `histories` is by corpus and system.

    By test set, `photos` has patterns and `tests` has its folder.
    """

    settings: dict[str, Any]
    data_files: list[Path]
    histories: dict[str, dict[str, list[Path]]]
    photos: dict[str, list[Path]]
    tests: dict[str, Path] = Field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        histories = [path for by_system in self.histories.values() for paths in by_system.values() for path in paths]
        return [*self.data_files, *histories, *self.tests.values()]
