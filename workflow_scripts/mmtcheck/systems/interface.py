"""What a system is. Planning imports every kind, so a kind imports PyTorch only once it is asked to work."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path

from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.sections import Settings, SystemDefinition


class Needs(Flag):
    NOTHING = 0
    TRAINING = auto()
    FEATURES = auto()
    PHOTOS = auto()


@dataclass(frozen=True)
class Supplies:
    """What a system said that it needs, the machine to work on, and the language to translate into."""

    features: Path | None = None
    photos: Sequence[Path] = ()
    device: str = "auto"
    threads: int | None = None
    language: str = "en"
    cache: Path = Path("results/cache")


@dataclass(frozen=True)
class System(ABC):
    definition: SystemDefinition
    settings: Settings

    @abstractmethod
    def fits(self) -> bool:
        """Whether the definition describes a system of this kind."""

    @property
    def needs(self) -> Needs:
        return Needs.PHOTOS

    @property
    def can_change_unseen(self) -> bool:
        """Whether it can come to answer otherwise while its definition and its files stay the same."""
        return False

    def files(self) -> list[str]:
        """The user's files that shape its answers."""
        return []

    def finished_runs(self) -> dict[int, str]:
        """By seed, the folders of the runs that were made elsewhere."""
        return {}

    @abstractmethod
    def answer(self, test: TestSet, supplies: Supplies) -> Run:
        """Under each of the test set's conditions that it can tell apart."""
