"""A parallel corpus with all its splits, in any form that `check` or a study reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.reading import layout_of, read_corpus
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Layout, Role
from mmtcheck.testsets.layouts import photos_near
from mmtcheck.testsets.reading import read_every_split
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.wording import counted

STUDY_ROLES: dict[str, Role] = {"reference": "caption", "source": "source", "image": "image", "split": "split"}


class Parallel(NamedTuple):
    """`language` is the references', and `photos` are the places that hold them. Either is empty unless files tell."""

    rows: list[Row]
    language: str
    photos: Sequence[Path]


def read_parallel_corpus(
    paths: Sequence[Path],
    language: str | None,
    columns: Mapping[str, object],
    layout: Layout | None = None,
    translations: Path | None = None,
) -> Parallel:
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no corpus {absent[0]}.")
    columns = {"reference" if role == "caption" else role: name for role, name in columns.items()}
    if (layout := layout or layout_of(paths[0], translations)) or translations:
        return _as_captions(paths, language, columns, layout, translations)
    try:
        splits = read_every_split(paths, language, columns)
    except InputError as error:
        # A study also reads lists of sources in a cell, and has further names for a caption's column.
        try:
            return _as_captions(paths, language, columns)
        except InputError:
            raise error from None
    rows = [
        Row(reference, photo, source, name)
        for name, test in splits
        for reference, photo, source in zip(test.references, _photos(test, splits), test.sources, strict=True)
    ]
    places = dict.fromkeys(place for _, test in splits for place in test.files.photos)
    return Parallel(rows, splits[0][1].language, list(places))


def _photos(test: TestSet, splits: Sequence[tuple[str, TestSet]]) -> list[str]:
    """With their folder's name, if a split in another folder has one of the same names."""
    places = test.files.photos
    elsewhere = {photo for _, other in splits if other.files.photos != places for photo in other.photos}
    if len(places) != 1 or not places[0].is_dir() or elsewhere.isdisjoint(test.photos):
        return test.photos
    return [f"{places[0].resolve().name}/{photo}" for photo in test.photos]


def _as_captions(
    paths: Sequence[Path],
    language: str | None,
    columns: Mapping[str, object],
    layout: Layout | None = None,
    translations: Path | None = None,
) -> Parallel:
    if others := [role for role in columns if role not in STUDY_ROLES]:
        raise InputError(f"In --columns, captions have no role '{others[0]}'.")
    chosen = {STUDY_ROLES[role]: str(name) for role, name in columns.items()}
    everything = list(read_corpus(paths, layout, chosen, translations).rows)
    rows = [row for row in everything if row.caption and row.source and row.image]
    if 2 * len(rows) <= len(everything):
        raise InputError(f"{paths[0]} is no parallel corpus with photos: most rows lack a translation or a photo.")
    if left_out := len(everything) - len(rows):
        log.warning(f"Left out {counted(left_out, 'row')} without a sentence, a translation or a photo.")
    names = list(dict.fromkeys(row.image for row in rows))
    return Parallel(rows, language or ("en" if layout else ""), photos_near(names, paths[0].parent))
