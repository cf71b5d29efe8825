"""What a layout is: a way to tell its files from others, and a way to read them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.settings.languages import is_language, language_tag
from mmtcheck.storage.files import read_parallel
from mmtcheck.testsets.pictures import PHOTO_FOLDER
from mmtcheck.testsets.test_set import TestSet

USUAL_PLACES = (PHOTO_FOLDER, "Images", "photos", "images.zip", "images.tar")
# Every result is broken down by these, so `--by` needs no such column.
ALWAYS_BY = ("gender", "word")
# Each is some language's code, but in the name of a file or column it means something else.
NO_LANGUAGES = {"src", "tok", "bak", "bin", "new", "man", "sh"}


@dataclass(frozen=True)
class Query:
    """What the user said. `language` is a tag, and `columns` are a table's by role. Only a box has several.

    `by` has further columns, whose values are each to get their scores.
    """

    path: Path
    language: str | None
    columns: Mapping[str, Sequence[str]]
    needs_photos: bool
    by: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """`label` completes "Give ..." in a message. `read` leaves the language empty where the files do not tell it.

    Where the files may hold a whole corpus, `read` gives its test split, and `read_splits` each split with its name.
    """

    label: str
    recognises: Callable[[Path], bool]
    read: Callable[[Query], TestSet]
    read_splits: Callable[[Query], list[tuple[str, TestSet]]] | None = None


def language_named(word: str) -> str:
    """The tag for a part of a file's or column's name, such as `de` or `German`. Else empty."""
    return language_tag(word) if is_language(word) and word.lower() not in NO_LANGUAGES else ""


def photos_near(names: Sequence[str], *folders: Path) -> list[Path]:
    """Where the names lead from one of the folders, or else the usual place for photos in one."""
    for folder in folders:
        parents = dict.fromkeys((folder / name).parent for name in names if _is_file(folder / name))
        if parents:
            return [parent for parent in parents if not _is_within(parent, parents)]
    places = [folder / place for folder in folders for place in USUAL_PLACES]
    return [place for place in places if place.exists()][:1]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long to be a file's.
        return False


def _is_within(folder: Path, others: Collection[Path]) -> bool:
    return any(above in others and ".." not in folder.relative_to(above).parts for above in folder.parents)


def read_aligned(paths: Sequence[Path], may_have_gaps: Collection[Path] = ()) -> list[list[str]]:
    """Each file's lines, without those that are blank in all."""
    texts: list[list[str]] = [[] for _ in paths]
    for number, lines in enumerate(zip(*read_parallel(paths), strict=True), 1):
        if not any(map(str.strip, lines)):
            continue
        for path, text, line in zip(paths, texts, lines, strict=True):
            if not line.strip() and path not in may_have_gaps:
                raise InputError(f"{path}, line {number}: empty, but not in the other files.")
            text.append(line.strip())
    return texts
