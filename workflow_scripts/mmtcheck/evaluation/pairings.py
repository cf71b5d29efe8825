"""Which test set a user's output files were made for. Another of the same length would be scored without a murmur."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from mmtcheck.errors import InputError
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.records import Stored


def _outputs(folder: Path, test: Path) -> dict[str, Path]:
    paths = sorted((folder / test.name).glob("*.t[xs][tv]"))
    return {f"{test.name}/{file_sha256(path)}": path for path in paths}


def _asked(test: TestSet) -> str:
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
                seen |= dict.fromkeys(_outputs(folder, test), _asked(TestSet.load(test)))
        return type(self)(made_for=seen | self.made_for)


def check_pairings(path: Path, folders: Iterable[Path], test: TestSet) -> None:
    made_for, asked = Pairings.at(path).made_for, _asked(test)
    for folder in folders:
        for key, output in _outputs(folder, test.folder).items():
            if made_for.get(key, asked) != asked:
                raise InputError(
                    f"{output} was made for another test set: the sentences or photos in {test.folder} have changed "
                    f"since. Translate them again, or undo the change. If it does fit this set, delete {path}."
                )
