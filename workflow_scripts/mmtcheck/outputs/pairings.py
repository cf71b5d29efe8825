"""Which test set a user's output files were made for. Else another of the same length would be scored with them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from mmtcheck.errors import InputError
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.records import Stored
from mmtcheck.testsets.saved import load_test
from mmtcheck.testsets.test_set import TestSet


def _outputs(folder: Path, test: Path) -> dict[str, Path]:
    paths = sorted((folder / test.name).glob("*.t[xs][tv]"))
    return {f"{test.name}/{file_sha256(path)}": path for path in paths}


def _fingerprint(test: TestSet) -> str:
    return fingerprint([test.sources, test.photos])


class Pairings(Stored):
    """`made_for` has, for each output's content, the sources and photos beside which it was first seen."""

    format: int = 1
    made_for: dict[str, str]

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls.load(path) if path.exists() else cls(made_for={})

    def with_new(self, pairs: Iterable[tuple[Path, Path]]) -> Self:
        """Each pair is a run's folder and a test set's."""
        seen: dict[str, str] = {}
        for folder, test in pairs:
            if (test / "reference.txt").exists():
                seen |= dict.fromkeys(_outputs(folder, test), _fingerprint(load_test(test)))
        return type(self)(made_for=seen | self.made_for)


def check_pairings(path: Path, folders: Iterable[Path], test: TestSet) -> None:
    made_for, wanted = Pairings.at(path).made_for, _fingerprint(test)
    for folder in folders:
        for key, output in _outputs(folder, test.path).items():
            if made_for.get(key, wanted) != wanted:
                raise InputError(
                    f"{output} was made for another test set: the sentences or photos in {test.path} have changed "
                    f"since. Translate them again, or undo the change. If it does fit this set, delete {path}."
                )
