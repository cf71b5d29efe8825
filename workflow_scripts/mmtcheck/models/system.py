"""A system is a definition in the settings, of some kind. It tells a study what it needs, and loads its model.

Planning imports every kind, so a kind imports PyTorch only in `load`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from pathlib import Path
from typing import Self

from mmtcheck.errors import InputError
from mmtcheck.models.protocol import Model
from mmtcheck.settings.languages import language_code, language_name
from mmtcheck.settings.sections import Settings, SystemDefinition
from mmtcheck.testsets.reading import are_plainly_not_english
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.wording import GUIDED_AT, guided

SOURCE = "{source}"
TRANSLATE = (
    "Translate this sentence into {language}. Use the photo where the sentence is ambiguous. "
    'Answer with the translation only: "{source}"'
)
REWRITE = 'Rewrite this sentence with the right gender, given the photo: "{source}"'


class Needs(Flag):
    NOTHING = 0
    TRAINING = auto()
    FEATURES = auto()
    PHOTOS = auto()


@dataclass(frozen=True)
class Context:
    """Where a model runs and keeps its cache. Without `backbone_weights`, a backbone has its published ones."""

    device: str = "auto"
    threads: int | None = None
    cache: Path = Path("results/cache")
    backbone_weights: Path | None = None


@dataclass(frozen=True)
class System(ABC):
    """A new kind needs `fits` and `load`."""

    definition: SystemDefinition
    settings: Settings
    guidance: float = field(default=1.0, kw_only=True)

    # Whether its answers can change while its definition and its files stay the same.
    can_change_unseen = False
    # If not, it gets the source itself and gives the translation itself, and nothing is extracted from its answers.
    takes_prompt = True
    # Whether its model takes memory that must be freed before the next is loaded.
    loads_weights = True

    @abstractmethod
    def fits(self) -> bool:
        """Whether the definition describes a system of this kind."""

    @abstractmethod
    def load(self, context: Context) -> Model: ...

    @property
    def needs(self) -> Needs:
        return Needs.PHOTOS

    @property
    def can_be_guided(self) -> bool:
        return False

    def at(self, guidance: float) -> Self:
        if guidance != 1 and not self.can_be_guided:
            raise InputError(
                f"{self.definition.model or 'A model that fairseq runs'} cannot be guided. That takes each step's "
                "logits, which only a local Hugging Face model gives, or one trained here with `engine: mmtcheck`."
            )
        return replace(self, guidance=guidance)

    def by_guidance(self, name: str) -> dict[str, Self]:
        """This system at each value of `search.guidance`, by name. If we show it no photos, it stays as it is."""
        values = self.settings.search.guidance if self.needs & (Needs.FEATURES | Needs.PHOTOS) else [1.0]
        return {guided(name, value, GUIDED_AT) if values[1:] else name: self.at(value) for value in values}

    def files(self) -> list[str]:
        """The user's files that shape its answers."""
        return []

    def gpus(self) -> int:
        """How many its job asks of a cluster, if the study uses any."""
        return 1

    def host_bytes(self) -> float:
        """The memory that its job asks of a cluster, beyond what any job needs."""
        return 0

    def finished_runs(self) -> dict[int, str]:
        """By seed, the folders of the runs that were made elsewhere."""
        return {}

    def default_prompt(self, test: TestSet) -> str:
        if test.synthetic:
            return test.synthetic.prompt
        return REWRITE if test.has_one_language else TRANSLATE

    def prompt(self, test: TestSet) -> str:
        """With only the source left to fill in."""
        if not self.takes_prompt:
            return SOURCE
        template = self.definition.prompt or self.default_prompt(test)
        asks_for_english = "{language}" in template and language_code(test.language) == "en"
        if asks_for_english and are_plainly_not_english(test.references):
            raise InputError(
                f"The prompt would ask for English, but the references of {test.path} read like "
                f"'{test.references[0][:60]}'. Give their language with `target_language`, or with --lang."
            )
        return template.replace("{language}", language_name(test.language))


class OutputFiles(System):
    """A system that ran elsewhere, and left a folder of translations for each test set."""

    needs = Needs.NOTHING

    def fits(self) -> bool:
        return self.definition.outputs is not None

    def load(self, context: Context) -> Model:
        raise InputError(f"This system's outputs are in {self.definition.outputs}, so there is no model to run.")

    def finished_runs(self) -> dict[int, str]:
        folder = str(self.definition.outputs)
        seeds = self.settings.seeds if "{seed}" in folder else [1]
        return {seed: folder.replace("{seed}", str(seed)) for seed in seeds}
