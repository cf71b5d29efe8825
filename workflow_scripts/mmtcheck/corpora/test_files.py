"""Until its last callers use `layouts.reading`."""

from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.layouts import reading
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.studies import load_settings


class FoundTest(NamedTuple):
    test: TestSet
    language: str | None
    photos: list[Path]


def read_test(path: Path, language: str | None = None) -> FoundTest:
    found = reading.read_test(path, load_settings(), language, needs_photos=False, needs_language=False)
    return FoundTest(found.test, found.language or None, found.photos)
