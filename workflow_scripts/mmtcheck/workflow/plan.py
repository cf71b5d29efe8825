"""Which jobs a study has, and where their files lie."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Settings
from mmtcheck.systems.interface import Needs, System
from mmtcheck.systems.registry import system_named
from mmtcheck.workflow.bitexts import ALIGNMENT
from mmtcheck.workflow.corpus_files import MAIN, CorpusFiles
from mmtcheck.workflow.feature_files import FeatureFiles
from mmtcheck.workflow.receipts import CACHE, RECORDS


@dataclass(frozen=True)
class PlannedRun:
    """`folder` holds its translations. It is ours, or for a run that was made elsewhere, the user's."""

    system: str
    seed: int
    folder: str
    external: bool

    def files(self, test_sets: Iterable[str]) -> list[Path]:
        if not self.external:
            return [Path(self.folder)]
        return [file for name in test_sets for file in sorted(Path(self.folder, name).glob("[!.]*.*"))]


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = f"results/{settings.study}"
        self.pairings = Path(self.folder, RECORDS, "outputs.json")
        self.corpora = {name: CorpusFiles(name, settings) for name in settings.corpora or settings.corpus_definitions}
        self.systems = {name: system_named(name, settings) for name in settings.systems}
        if not self.corpora:
            raise InputError(f"The study '{settings.study}' has no `corpus_definitions`. See docs/own-data.md.")
        if self.folder in (CACHE, ALIGNMENT) or set(settings.study) & set("{}"):
            raise InputError(f"A study cannot be called '{settings.study}'. Rename its file.")
        test_sets = [name for corpus in self.corpora.values() for name in corpus.test_sets]
        if twice := [name for name in test_sets if test_sets.count(name) > 1]:
            raise InputError(f"Two corpora have a test set called '{twice[0]}'. Rename one.")

    def system(self, name: str) -> System:
        """Any that is defined, as a target may name one that the study leaves out."""
        return self.systems.get(name) or system_named(name, self.settings)

    def needing(self, needs: Needs) -> list[str]:
        return [name for name, system in self.systems.items() if needs & system.needs]

    def is_trained(self, system: str) -> bool:
        return Needs.TRAINING in self.system(system).needs

    def trained_model(self, corpus: str, system: str, seed: str) -> str | None:
        return f"{self.run_folder(corpus, system, seed)}/model/model.safetensors" if self.is_trained(system) else None

    def feature_indexes(self, corpus: str, system: str, parts: Iterable[str]) -> list[str]:
        if Needs.FEATURES not in self.system(system).needs:
            return []
        return [self.features(corpus, part, system).index for part in parts]

    def feature_values(self, corpus: str, system: str, parts: Iterable[str]) -> list[str]:
        if Needs.FEATURES not in self.system(system).needs:
            return []
        fusion = self.system(system).definition.fusion
        return [path for part in parts for path in self.features(corpus, part, system).values(fusion)]

    def features(self, corpus: str, part: str, system: str) -> FeatureFiles:
        return FeatureFiles(self.settings, self.corpora[corpus], part, self.system(system).definition)

    def test_sets(self, corpus: str, system: str) -> dict[str, str]:
        """Those that the system can translate, each with the part that holds it."""
        files, needs = self.corpora[corpus], self.system(system).needs
        return {
            name: part
            for name, part in files.test_sets.items()
            if Needs.TRAINING not in needs or files.trains
            if Needs.FEATURES not in needs or all(self.features(corpus, own, system).exist for own in (part, MAIN))
            if Needs.PHOTOS not in needs or files.photos_exist(part)
        }

    def test_parts(self, corpus: str, system: str) -> list[str]:
        return list(self.test_sets(corpus, system).values())

    def test_folders(self, corpus: str, system: str | None = None) -> list[str]:
        names = self.test_sets(corpus, system) if system else self.corpora[corpus].test_sets
        return [self.test_folder(corpus, name) for name in names]

    def runs(self, corpus: str) -> Iterator[PlannedRun]:
        for name, system in self.systems.items():
            for seed, folder in system.finished_runs().items():
                if any(Path(folder, test_set).is_dir() for test_set in self.corpora[corpus].test_sets):
                    yield PlannedRun(name, seed, folder, external=True)
            if not system.finished_runs() and self.test_sets(corpus, name):
                for seed in self.settings.seeds if self.is_trained(name) else [1]:
                    yield PlannedRun(name, seed, f"{self.run_folder(corpus, name, seed)}/translations", external=False)

    def test_folder(self, corpus: str, test_set: str) -> str:
        return f"{self.folder}/{corpus}/test/{test_set}"

    def run_folder(self, corpus: str, system: str, seed: int | str) -> str:
        return f"{self.folder}/{corpus}/{system}/seed{seed}"
