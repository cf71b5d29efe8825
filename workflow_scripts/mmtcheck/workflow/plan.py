"""Which jobs a study has, and where their files lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.config import Settings
from mmtcheck.errors import InputError
from mmtcheck.workflow.sources import CACHE, MAIN, Sources

ALIGNMENT = "results/alignment"


@dataclass(frozen=True)
class Run:
    """`folder` is ours, or for a system that only brings outputs, the user's."""

    system: str
    seed: int
    folder: str
    external: bool


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = f"results/{settings.study}"
        self.corpora = {name: Sources(name, settings) for name in settings.corpora or settings.corpus_definitions}
        if not self.corpora:
            raise InputError(f"The study '{settings.study}' has no `corpus_definitions`. See docs/own-data.md.")
        if self.folder in (CACHE, ALIGNMENT) or set(settings.study) & set("{}"):
            raise InputError(f"A study cannot be called '{settings.study}'. Rename its file.")
        test_sets = [name for corpus in self.corpora.values() for name in corpus.test_sets]
        if twice := [name for name in test_sets if test_sets.count(name) > 1]:
            raise InputError(f"Two corpora have a test set called '{twice[0]}'. Rename one.")

    def reads_images(self, system: str) -> bool:
        return self.settings.system_definitions[system].fusion not in (None, "none")

    def test_sets(self, corpus: str, system: str) -> dict[str, str]:
        """Those that a system of ours can translate, each with the part that holds it."""
        sources = self.corpora[corpus]
        if not self.reads_images(system):
            return sources.test_sets
        usable = {name: part for name, part in sources.test_sets.items() if sources.has_images(part)}
        return usable if sources.has_images(MAIN) else {}

    def runs(self, corpus: str) -> Iterator[Run]:
        for system in self.settings.systems:
            if (outputs := self.settings.system_definitions[system].outputs) is None:
                for seed in self.settings.seeds if self.test_sets(corpus, system) else []:
                    yield Run(system, seed, self.run_folder(corpus, system, seed), external=False)
                continue
            for seed, folder in self.output_folders(outputs).items():
                if any(Path(folder, name).is_dir() for name in self.corpora[corpus].test_sets):
                    yield Run(system, seed, folder, external=True)

    def output_folders(self, outputs: str) -> dict[int, str]:
        """Where each seed of a system that runs elsewhere has its translations."""
        seeds = self.settings.seeds if "{seed}" in outputs else [1]
        return {seed: outputs.replace("{seed}", str(seed)) for seed in seeds}

    def test_folder(self, corpus: str, test_set: str) -> str:
        return f"{self.folder}/{corpus}/test/{test_set}"

    def run_folder(self, corpus: str, system: str, seed: int | str) -> str:
        return f"{self.folder}/{corpus}/{system}/seed{seed}"

    def log(self, job: str) -> str:
        return f"{self.folder}/logs/{job}.log"

    def usage(self, job: str) -> str:
        """Snakemake's record of a job's time and memory."""
        return f"{self.folder}/logs/{job}.usage.tsv"
