"""Test sets as they come: a table, a study's test folder, or CoMMuTE's and DejaVu's own folders."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.columns import NAMES
from mmtcheck.corpora.rows import TEST
from mmtcheck.corpora.tables import read_table
from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.languages import language_code
from mmtcheck.storage.files import read_parallel
from mmtcheck.text.gender import words_of

TABLE_FILE, PHOTO_FOLDER = "test.tsv", "images"
COLUMNS = {
    "source": ("source", "src"),
    "reference": ("reference", "reference1", "ref", "correct", "target", "translation", "caption"),
    "image": NAMES["image"],
    "rival": ("rival", "incorrect"),
}
ENGLISH = {"the", "he", "she", "his", "her", "they", "this", "with", "and", "of", "are", "it"}


class FoundTest(NamedTuple):
    """`language` is the references', if it is known. `photos` is where the photos seem to lie."""

    test: TestSet
    language: str | None
    photos: list[Path]


def read_test(path: Path, language: str | None = None) -> FoundTest:
    if not path.exists():
        raise InputError(f"There is no test set {path}.")
    if (path / "img.order").exists():
        found = _commute(path)
    elif folders := [folder for folder in (path, path / "dataset") if (folder / "index.txt").exists()]:
        found = _dejavu(folders[0], "template1")
    elif re.fullmatch(r"template\d+\.en", path.name):
        found = _dejavu(path.absolute().parents[2], path.stem)
    elif (path / "reference.txt").exists():
        found = FoundTest(TestSet.load(path), None, _existing(path / "../../data/photos.tar"))
    elif path.is_file() or (path / TABLE_FILE).exists():
        found = _table(path if path.is_file() else path / TABLE_FILE)
    else:
        within = some_of([str(order.parent) for order in sorted(path.glob("*/img.order"))])
        raise InputError(
            f"{path} is no test set. Give {f'one of {within}' if within else 'a table'}, "
            "a study's test folder, CoMMuTE's en-fr/ or DejaVu's dataset/."
        )
    if not found.test.references:
        raise InputError(f"{path} holds no sentences.")
    if language and found.language and language_code(language) != found.language:
        raise InputError(
            f"The references of {path} are in '{found.language}', but the language is set to '{language}'."
        )
    return found._replace(language=language or found.language or _english(found.test))


def _english(test: TestSet) -> str | None:
    return (
        "en"
        if 3 * sum(not ENGLISH.isdisjoint(words_of(line)) for line in test.references) > len(test.references)
        else None
    )


def _existing(*paths: Path) -> list[Path]:
    return [path for path in paths if path.exists()][:1]


def _columns(paths: list[Path]) -> list[list[str]]:
    rows = [row for row in zip(*read_parallel(paths), strict=True) if any(map(str.strip, row))]
    return [[row[column].strip() for row in rows] for column in range(len(paths))]


def _commute(folder: Path) -> FoundTest:
    language = next((path.suffix[1:] for path in sorted(folder.glob("correct.??"))), "XX")
    names = ["src.en", f"correct.{language}", f"incorrect.{language}", "img.order"]
    sources, references, rivals, photos = _columns([folder / name for name in names])
    test = TestSet(folder, sources, references, {RIGHT.name: photos}, rivals=rivals)
    return FoundTest(test, language, _existing(folder / PHOTO_FOLDER, folder / ".." / PHOTO_FOLDER))


def _dejavu(folder: Path, template: str) -> FoundTest:
    """A line's rival is its partner's first reference."""
    japanese = sorted(folder.glob(f"captions/ja/{template}-*.ja")) or [folder / f"captions/ja/{template}-1.ja"]
    photos, sources, first, *further = _columns(
        [folder / "index.txt", folder / f"captions/en/{template}.en", *japanese]
    )
    test = TestSet(folder, sources, first, {RIGHT.name: photos}, further)
    rivals = [first[test.partners[line]] if line in test.partners else "" for line in range(len(first))]
    return FoundTest(replace(test, rivals=rivals), "ja", _existing(folder / PHOTO_FOLDER))


def _table(path: Path) -> FoundTest:
    """Where it has splits, only the test split counts."""
    rows = list(read_table(path, [name for names in COLUMNS.values() for name in names]))
    rows = [row for row in rows if row[1].get("split", "").lower().startswith(TEST)] or rows
    header = dict.fromkeys(name for _, cells in rows for name in cells)

    def column(role: str, *names: str) -> list[str]:
        if (name := next((name for name in names if name in header), None)) is None and rows:
            raise InputError(f"{path} has no column '{role}' among {', '.join(header)}.")
        if number := next((number for number, cells in rows if not cells.get(name or "")), None):
            raise InputError(f"{path}, line {number}: the {role} is empty.")
        return [cells[name or ""] for _, cells in rows]

    sources, references = (column(role, *COLUMNS[role]) for role in ("source", "reference"))
    photos = column("image", *COLUMNS["image"]) if header.keys() & COLUMNS["image"] else []
    further = [column(name, name) for name in header if re.fullmatch(r"ref(erence)?_?[2-9]", name)]
    rivals = [next(filter(None, map(cells.get, COLUMNS["rival"])), "") for _, cells in rows]
    test = TestSet(
        path, sources, references, {RIGHT.name: photos} if photos else {}, further, rivals if any(rivals) else ()
    )
    beside = [path.parent / name for name in photos]
    if all(file.is_file() for file in beside):
        return FoundTest(test, None, list(dict.fromkeys(file.parent for file in beside)))
    return FoundTest(test, None, _existing(*(path.parent / name for name in (PHOTO_FOLDER, "Images", "photos"))))
