"""Line-aligned files, one for each language and one that lists the photos, as Multi30k and 3AM have them."""

import re
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.settings.languages import language_code
from mmtcheck.testsets.layouts import Layout, Query, language_named, photos_near, read_aligned
from mmtcheck.testsets.test_set import TestFiles, TestSet

# As in test.de, test.zh-TW, test.de.gz and multisense.de.txt.
SIDE = re.compile(r"(?P<stem>.+?)\.(?P<language>[A-Za-z]+([-_][A-Za-z]{2,4})?)(\.txt)?(\.gz|\.xz|\.bz2)?")
IMAGE_LISTS = (
    "images-{}.txt",
    "../image_splits/{}.txt",
    "{}.images.txt",
    "{}.images",
    "{}_images.txt",
    "images.{}.txt",
    "{}.txt",
    "images.txt",
)

# A test set's files by their language.
Sides = dict[str, Path]


def _side(file: Path) -> tuple[str, str] | None:
    """Its stem and its language."""
    match = SIDE.fullmatch(file.name)
    return (match["stem"], language) if match and (language := language_named(match["language"])) else None


def _sets_in(folder: Path) -> dict[str, Sides]:
    """By stem, all that have two languages or more."""
    found: dict[str, Sides] = {}
    for file in sorted(folder.glob("[!.]*")):
        if side := _side(file):
            found.setdefault(side[0], {}).setdefault(side[1], file)
    return {stem: sides for stem, sides in found.items() if len(sides) > 1}


def _meant_by(path: Path, tests_only: bool = True) -> list[Sides]:
    """The path may be one of the files, or a folder with them."""
    if path.is_dir():
        sets = _sets_in(path) or _sets_in(path / "data")
        tests = [sides for stem, sides in sets.items() if tests_only and stem.lower().startswith("test")]
        return tests or list(sets.values())
    if (side := _side(path)) and (sides := _sets_in(path.parent).get(side[0])):
        return [sides | {side[1]: path}]
    return []


def _direction(query: Query, sides: Sides) -> tuple[str, str]:
    """Into the language that was asked for. Else from English, into the language of the file that was named."""
    named = [language for language, file in sides.items() if file == query.path]
    files = some_of([file.name for file in sides.values()])
    if not query.language:
        targets = [language for language in named if language != "en"] or list(sides.keys() - {"en"})
    elif query.language in sides:
        targets = [query.language]
    elif not (targets := [side for side in sides if language_code(side) == language_code(query.language)]):
        raise InputError(f"The language is set to '{query.language}', but {query.path} goes with {files} only.")
    if len(targets) > 1:
        raise InputError(f"Which of {files} has the references? Give that file, or its language with --lang.")
    others = sides.keys() - targets
    sources = others.intersection(named) or others & {"en"} or others
    if len(sources) > 1:
        raise InputError(f"Which of {files} has the sources? Give that file, and the references' language with --lang.")
    return sources.pop(), targets[0]


def _image_list(side: Path) -> Path:
    name = side.name.split(".")[0]  # Multi30k's val.lc.norm.tok.de goes with val.txt.
    stem = SIDE.sub(r"\g<stem>", side.name)
    lists = [side.parent / pattern.format(prefix) for pattern in IMAGE_LISTS for prefix in (stem, name)]
    if found := next((file for file in lists if file.is_file()), None):
        return found
    raise InputError(f"{side} has no list of photos beside it. Name each line's photo in {lists[0]}.")


def _single_spaced(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines]


def _read(query: Query) -> TestSet:
    sides, *others = _meant_by(query.path)
    if others:
        examples = [str(next(iter(files.values()))) for files in (sides, *others)]
        raise InputError(f"{query.path} has several test sets. Give one of {some_of(examples)}.")
    return _read_sides(query, sides)


def _read_splits(query: Query) -> list[tuple[str, TestSet]]:
    return [("", _read_sides(query, sides)) for sides in _meant_by(query.path, tests_only=False)]


def _read_sides(query: Query, sides: Sides) -> TestSet:
    source, target = _direction(query, sides)
    files = [sides[source], sides[target], _image_list(sides[target])]
    sources, references, photos = read_aligned(files)
    folder = sides[target].parent
    found = TestFiles(files, photos_near(photos, folder, folder / ".."))
    return TestSet(
        query.path, _single_spaced(sources), _single_spaced(references), photos, language=target, files=found
    )


ALIGNED = Layout(
    "one of two line-aligned files such as test.de", lambda path: bool(_meant_by(path)), _read, _read_splits
)
