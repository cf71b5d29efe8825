"""The columns of a check's table: test sets, read and given their wrong photos before any model is asked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.checking import demo
from mmtcheck.checking.folder import holds_results
from mmtcheck.checking.rows import distinct
from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.sampling import sample_of
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.sections import Settings


@dataclass(frozen=True)
class CheckedSet:
    """`files` are those that it was read from."""

    name: str
    path: Path
    test: TestSet
    language: str
    photos: Sequence[Path]
    files: Sequence[Path]
    is_demo: bool = False

    def try_metrics(self, settings: Settings) -> None:
        """A tokeniser that is missing should fail now, and not after the work."""
        first = self.test.take([0], [RIGHT.name])
        of_one_system(first, Run({RIGHT.name: first.references}), self.language, settings)


def read_sets(
    paths: Sequence[Path],
    settings: Settings,
    language: str | None = None,
    columns: Mapping[str, object] | None = None,
    photos: Sequence[Path] = (),
    limit: int | None = None,
) -> list[CheckedSet]:
    """`language`, `columns` and `photos` are needed only where a test set does not tell."""
    if not paths:
        raise InputError("Give at least one test set.")
    paths, sets = list(dict.fromkeys(paths)), []
    for name, path in zip(_names(paths), paths, strict=True):
        is_demo = path == Path(demo.NAME) and (not path.exists() or holds_results(path))
        if is_demo:
            found = read_test(demo.demo_table(), settings, "en")
        else:
            found = read_test(path, settings, language, columns, photos)
        test = sample_of(found.test, limit, found.language, settings) if limit else found.test
        if not any(map(WRONG.covers, test.images)):
            test = test.with_draws(found.language, settings)
        sets.append(CheckedSet(name, path, test, found.language, found.photos, found.files, is_demo))
    return sets


def _names(paths: Sequence[Path]) -> list[str]:
    """Many sets are called test.tsv, and are then told apart by their folders."""
    whole = [path.resolve() if path.name in ("", "..") else path.absolute() for path in paths]
    stems = Counter(path.stem for path in whole)
    return distinct(path.stem if stems[path.stem] == 1 else f"{path.parent.name}-{path.stem}" for path in whole)
