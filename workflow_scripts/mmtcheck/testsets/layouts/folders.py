"""Test sets with a folder of their own: CoMMuTE, DejaVu, and those that a study wrote."""

import re
from dataclasses import replace
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.testsets.layouts import Layout, Query, language_named, photos_near, read_aligned
from mmtcheck.testsets.saved import load_test
from mmtcheck.testsets.test_set import TestFiles, TestSet

TEMPLATE = re.compile(r"template\d+\.en")


def _is_commute(path: Path) -> bool:
    return (path / "img.order").exists() or any(path.glob("*/img.order"))


def _read_commute(query: Query) -> TestSet:
    folder = query.path
    if not (folder / "img.order").exists():
        pairs = some_of([str(order.parent) for order in sorted(folder.glob("*/img.order"))])
        raise InputError(f"{folder} has a test set for each language. Give one of {pairs}.")
    endings = (path.suffix[1:] for path in sorted(folder.glob("correct.*")))
    language = next(filter(language_named, endings), "XX")
    incorrect = folder / f"incorrect.{language}"
    files = [folder / "src.en", folder / f"correct.{language}", incorrect, folder / "img.order"]
    sources, references, rivals, photos = read_aligned(files, may_have_gaps=[incorrect])
    found = TestFiles(files, photos_near(photos, folder, folder / ".."))
    return TestSet(folder, sources, references, photos, rivals=rivals, language=language, files=found)


def _dejavu_folder(path: Path) -> Path | None:
    folders = path.absolute().parents[2:3] if TEMPLATE.fullmatch(path.name) else (path, path / "dataset")
    is_dejavu = (folder for folder in folders if (folder / "index.txt").exists() and (folder / "captions").is_dir())
    return next(is_dejavu, None)


def _read_dejavu(query: Query) -> TestSet:
    """A line's rival is its partner's first reference."""
    folder = _dejavu_folder(query.path)
    assert folder
    template = query.path.stem if query.path.is_file() else "template1"
    japanese = sorted(folder.glob(f"captions/ja/{template}-*.ja")) or [folder / f"captions/ja/{template}-1.ja"]
    files = [folder / "index.txt", folder / f"captions/en/{template}.en", *japanese]
    photos, sources, first, *further = read_aligned(files, may_have_gaps=japanese[1:])
    test = TestSet(folder, sources, first, photos, further)
    rivals = [first[test.partners[line]] if line in test.partners else "" for line in range(len(first))]
    return replace(test, rivals=rivals, language="ja", files=TestFiles(files, photos_near(photos, folder)))


def _read_saved(query: Query) -> TestSet:
    folder = query.path
    test = load_test(folder, language="")
    made_by_the_study = folder / "../../data/photos.tar"
    photos = [made_by_the_study] if made_by_the_study.exists() else photos_near(test.whole_photos, folder)
    return replace(test, files=TestFiles(sorted(folder.glob("*.txt")), photos))


COMMUTE = Layout("CoMMuTE's en-fr/", _is_commute, _read_commute)
DEJAVU = Layout("DejaVu's dataset/", lambda path: bool(_dejavu_folder(path)), _read_dejavu)
SAVED = Layout("a study's test folder", lambda path: (path / "reference.txt").exists(), _read_saved)
