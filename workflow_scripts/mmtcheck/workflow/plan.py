"""Which jobs a study has and where their files lie, and the language pairs that the aligners are measured on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mmtcheck.errors import InputError
from mmtcheck.models.registry import system_named
from mmtcheck.models.system import Needs, System
from mmtcheck.settings.sections import BitextFiles, Settings
from mmtcheck.testsets.probes import conditions_with
from mmtcheck.workflow.corpus_files import MAIN, CorpusFiles
from mmtcheck.workflow.feature_files import FeatureFiles
from mmtcheck.workflow.receipts import CACHE, RECORDS

# In the place of a corpus, for the one job that runs a model on the test sets of several. No corpus can have this name.
ALL_CORPORA = "_all"

ALIGNMENT = "results/alignment"
SYNTHETIC = BitextFiles(
    folder=f"{ALIGNMENT}/synthetic/data",
    train=["train.source", "train.target"],
    dev=["dev.source", "dev.target", "dev.gold", "dev.gold2"],
    test=["test.source", "test.target", "test.gold", "test.gold2"],
    translate_dev=["translate_dev.source", "translate_dev.target", "translate_dev.target2"],
    translate_test=["translate_test.source", "translate_test.target", "translate_test.target2"],
)


class PlannedTest(NamedTuple):
    """`part` is the one of its corpus that holds it."""

    corpus: CorpusFiles
    name: str
    part: str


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
        self.owner = Path(self.folder, RECORDS, "study.json")
        self.pairings = Path(self.folder, RECORDS, "outputs.json")
        self.corpora = {name: CorpusFiles(name, settings) for name in settings.corpora or settings.corpus_definitions}
        self.systems: dict[str, System] = {}
        self._defined_as: dict[str, str] = {}
        for defined in settings.systems:
            for name, system in system_named(defined, settings).by_guidance(defined).items():
                if name != defined and name in settings.system_definitions:
                    raise InputError(f"'{name}' is what {defined} is called at that guidance. Rename your system.")
                self.systems[name], self._defined_as[name] = system, defined
        self.photo_transforms = [probe.name for probe in conditions_with(settings.probes) if probe.transforms_photos]
        if not self.corpora:
            raise InputError(f"The study '{settings.study}' has no `corpus_definitions`. See docs/corpora.md.")
        if self.folder in (CACHE, ALIGNMENT) or set(settings.study) & set("{}"):
            raise InputError(f"A study cannot be called '{settings.study}'. Rename its file.")
        test_sets = [name for corpus in self.corpora.values() for name in corpus.test_sets]
        if twice := [name for name in test_sets if test_sets.count(name) > 1]:
            raise InputError(f"Two corpora have a test set called '{twice[0]}'. Rename one.")

    def system(self, name: str) -> System:
        """Any that is defined, as a target may name one that the study leaves out."""
        return self.systems.get(name) or system_named(name, self.settings)

    def defined_as(self, system: str) -> str:
        """Its name in `system_definitions`. A system's rows at each guidance share that, and the trained model."""
        return self._defined_as.get(system, system)

    def needing(self, needs: Needs) -> list[str]:
        return [name for name, system in self.systems.items() if needs & system.needs]

    def is_trained(self, system: str) -> bool:
        return Needs.TRAINING in self.system(system).needs

    def model_folder(self, corpus: str, system: str, seed: int | str) -> str:
        return f"{self.run_folder(corpus, self.defined_as(system), seed)}/model"

    def trained_model(self, corpus: str, system: str, seed: str) -> str | None:
        return f"{self.model_folder(corpus, system, seed)}/model.safetensors" if self.is_trained(system) else None

    def weighted_choices(self, corpus: str, system: str) -> str | None:
        return self.corpora[corpus].data("choices.tsv") if self.system(system).definition.choice_weight != 1 else None

    def feature_indexes(self, corpus: str, system: str, parts: Iterable[str]) -> list[str]:
        return [found.index for found in self.features_read(corpus, system, parts)]

    def feature_values(self, corpus: str, system: str, parts: Iterable[str]) -> list[str]:
        fusion = self.system(system).definition.fusion
        return [path for found in self.features_read(corpus, system, parts) for path in found.values(fusion)]

    def features_read(self, corpus: str, system: str, parts: Iterable[str]) -> list[FeatureFiles]:
        if Needs.FEATURES not in self.system(system).needs:
            return []
        return [self.features(corpus, part, system) for part in parts]

    def features(self, corpus: str, part: str, system: str) -> FeatureFiles:
        return FeatureFiles(self.settings, self.corpora[corpus], part, self.system(system).definition)

    def usual_features(self, corpus: str) -> FeatureFiles:
        """Of the training photos, as a system reads them that names no features of its own."""
        return FeatureFiles(self.settings, self.corpora[corpus], MAIN)

    def tests(self, corpus: str, system: str) -> list[PlannedTest]:
        """Those that the system can translate."""
        needs = self.system(system).needs
        return [
            PlannedTest(files, name, part)
            for files in (self.corpora.values() if corpus == ALL_CORPORA else [self.corpora[corpus]])
            for name, part in files.test_sets.items()
            if Needs.TRAINING not in needs or files.trains
            if all(found.exist for found in self.features_read(files.name, system, (part, MAIN)))
            if Needs.PHOTOS not in needs or files.photos_exist(part)
        ]

    def test_parts(self, corpus: str, system: str) -> list[str]:
        return [test.part for test in self.tests(corpus, system)]

    def test_folders(self, corpus: str, system: str | None = None) -> list[str]:
        if system:
            return [self.test_folder(test.corpus.name, test.name) for test in self.tests(corpus, system)]
        return [self.test_folder(corpus, name) for name in self.corpora[corpus].test_sets]

    def loaded_once(self) -> list[str]:
        """The ready models that meet several corpora. One job runs such a model on them all."""
        ready = self.needing(Needs.PHOTOS)
        return [name for name in ready if len({test.corpus.name for test in self.tests(ALL_CORPORA, name)}) > 1]

    def can_transform_photos(self, corpus: str, system: str) -> bool:
        """Whether a trained system's features are encoded here, so that those of a blurred photo can be too."""
        features = self.features_read(corpus, system, self.test_parts(corpus, system))
        return bool(features) and not any(found.given or found.published for found in features)

    def runs(self, corpus: str) -> Iterator[PlannedRun]:
        for name, system in self.systems.items():
            for seed, folder in system.finished_runs().items():
                if any(Path(folder, test_set).is_dir() for test_set in self.corpora[corpus].test_sets):
                    yield PlannedRun(name, seed, folder, external=True)
            if not system.finished_runs() and self.tests(corpus, name):
                for seed in self.settings.seeds if self.is_trained(name) else [1]:
                    yield PlannedRun(name, seed, f"{self.run_folder(corpus, name, seed)}/translations", external=False)

    def test_folder(self, corpus: str, test_set: str) -> str:
        return f"{self.folder}/{corpus}/test/{test_set}"

    def run_folder(self, corpus: str, system: str, seed: int | str) -> str:
        return f"{self.folder}/{corpus}/{system}/seed{seed}"


def chosen_bitexts(settings: Settings, to_translate: bool = False) -> list[str]:
    """Those that the settings name, or else those whose folder exists, or else the generated one."""
    defined = settings.bitext_definitions | {"synthetic": SYNTHETIC}
    on_disk = [name for name, files in settings.bitext_definitions.items() if Path(files.folder).is_dir()]
    chosen = [name for name in settings.bitexts or on_disk if defined[name].translate_test or not to_translate]
    return chosen or ["synthetic"]


def check_bitexts(settings: Settings) -> None:
    for name in settings.bitexts or []:
        files = settings.bitext_definitions.get(name)
        if files and (absent := [path for path in files.all_paths() if not Path(path).exists()]):
            raise InputError(f"The bitext '{name}' lacks {', '.join(absent)}. See docs/alignment.md for how to get it.")


def bitext_paths(settings: Settings, bitext: str, split: str) -> list[str]:
    return settings.bitext_definitions.get(bitext, SYNTHETIC).paths(split)
