"""Test sets with a folder of their own: CoMMuTE, DejaVu, and those that a study wrote."""

import re
from dataclasses import replace
from pathlib import Path

from mmtcheck.corpora.layouts.interface import FoundTest, Layout, Request, photos_near, read_aligned
from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet

TEMPLATE = re.compile(r"template\d+\.en")


def _is_commute(path: Path) -> bool:
    return (path / "img.order").exists() or any(path.glob("*/img.order"))


def _read_commute(request: Request) -> FoundTest:
    folder = request.path
    if not (folder / "img.order").exists():
        pairs = some_of([str(order.parent) for order in sorted(folder.glob("*/img.order"))])
        raise InputError(f"{folder} has a test set for each language. Give one of {pairs}.")
    language = next((path.suffix[1:] for path in sorted(folder.glob("correct.??"))), "XX")
    incorrect = folder / f"incorrect.{language}"
    files = [folder / "src.en", folder / f"correct.{language}", incorrect, folder / "img.order"]
    sources, references, rivals, photos = read_aligned(files, may_have_gaps=[incorrect])
    test = TestSet(folder, sources, references, {RIGHT.name: photos}, rivals=rivals)
    return FoundTest(test, language, photos_near(photos, folder, folder / ".."), files)


def _dejavu_folder(path: Path) -> Path | None:
    folders = path.absolute().parents[2:3] if TEMPLATE.fullmatch(path.name) else (path, path / "dataset")
    is_dejavu = (folder for folder in folders if (folder / "index.txt").exists() and (folder / "captions").is_dir())
    return next(is_dejavu, None)


def _read_dejavu(request: Request) -> FoundTest:
    """A line's rival is its partner's first reference."""
    folder = _dejavu_folder(request.path)
    assert folder
    template = request.path.stem if request.path.is_file() else "template1"
    japanese = sorted(folder.glob(f"captions/ja/{template}-*.ja")) or [folder / f"captions/ja/{template}-1.ja"]
    files = [folder / "index.txt", folder / f"captions/en/{template}.en", *japanese]
    photos, sources, first, *further = read_aligned(files, may_have_gaps=japanese[1:])
    test = TestSet(folder, sources, first, {RIGHT.name: photos}, further)
    rivals = [first[test.partners[line]] if line in test.partners else "" for line in range(len(first))]
    return FoundTest(replace(test, rivals=rivals), "ja", photos_near(photos, folder), files)


def _read_saved(request: Request) -> FoundTest:
    folder = request.path
    test = TestSet.load(folder)
    made_by_the_study = folder / "../../data/photos.tar"
    photos = [made_by_the_study] if made_by_the_study.exists() else photos_near(test.photos, folder)
    return FoundTest(test, "", photos, sorted(folder.glob("*.txt")))


COMMUTE = Layout("CoMMuTE's en-fr/", _is_commute, _read_commute)
DEJAVU = Layout("DejaVu's dataset/", lambda path: bool(_dejavu_folder(path)), _read_dejavu)
SAVED = Layout("a study's test folder", lambda path: (path / "reference.txt").exists(), _read_saved)
