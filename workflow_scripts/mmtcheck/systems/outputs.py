"""A system that ran elsewhere, and left a folder of translations for each test set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.sections import Settings, SystemDefinition
from mmtcheck.systems.interface import Needs, Supplies, System


class OutputFiles(System):
    needs = Needs.NOTHING

    def fits(self) -> bool:
        return self.definition.outputs is not None

    def finished_runs(self) -> dict[int, str]:
        folder = str(self.definition.outputs)
        seeds = self.settings.seeds if "{seed}" in folder else [1]
        return {seed: folder.replace("{seed}", str(seed)) for seed in seeds}

    def answer(self, test: TestSet, supplies: Supplies) -> Run:
        return Run.load(Path(str(self.definition.outputs), test.folder.name), test)


def read_runs(runs: Iterable[Sequence[str]], test: TestSet, settings: Settings) -> dict[str, dict[int, Run]]:
    """Of each system, seed and folder, what it holds for this test set."""
    systems: dict[str, dict[int, Run]] = defaultdict(dict)
    for name, seed, folder in runs:
        if not seed.isdigit() or int(seed) in systems.get(name, ()):
            raise InputError(f"--run {name}: the seed is '{seed}', not a number of its own.")
        if Path(folder, test.folder.name).is_dir():
            systems[name][int(seed)] = OutputFiles(SystemDefinition(outputs=folder), settings).answer(test, Supplies())
            if len({tuple(run.translations) for run in systems[name].values()}) > 1:
                raise InputError(f"The seeds of {name} do not all have the same files for {test.folder.name}.")
    return systems
