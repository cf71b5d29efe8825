"""A study as its tables and report see it: where its results lie."""

from pathlib import Path

from pydantic import Field

from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.report.findings import Findings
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
    hidden: Path | None = None
    removals: Path | None = None  # An earlier release wrote none.
    is_synthetic: bool = False


class Outline(Record):
    study: str
    labels: dict[str, str]
    rules: Evaluation
    corpora: dict[str, CorpusOutline]

    @property
    def files(self) -> list[Path]:
        paths: list[Path | None] = []
        for own in self.corpora.values():
            paths += [*own.tables, own.hidden, own.evaluation, own.audit, own.filter_counts, own.link_loss]
        return [path for path in paths if path]

    def findings(self) -> Findings:
        found = [(corpus, CorpusResult.load(corpus.evaluation).sets) for corpus in self.corpora.values()]
        sets = {name: result for _, own in found for name, result in own.items()}
        descriptions = {name: corpus.description for corpus, own in found for name in own}
        languages = {name: corpus.languages for corpus, own in found for name in own}
        synthetic = frozenset(name for corpus, own in found if corpus.is_synthetic for name in own)
        return Findings(self.study, self.labels, self.rules, sets, descriptions, languages, synthetic=synthetic)


class Provenance(Record):
    """What only the report needs. `histories` is by corpus and system.

    By test set, `photos` has patterns and `tests` has its folder.
    """

    settings: str
    data_files: list[Path]
    histories: dict[str, dict[str, list[Path]]]
    photos: dict[str, list[Path]]
    tests: dict[str, Path] = Field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        histories = [path for by_system in self.histories.values() for paths in by_system.values() for path in paths]
        return [*self.data_files, *histories, *self.tests.values()]
