"""A check's output folder: one run has it at a time, and it never holds the files of two."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mmtcheck.errors import InputError, StepError
from mmtcheck.outputs.run import METADATA_FILE
from mmtcheck.report.writing import REPORT

TRANSLATIONS, TESTS = "translations", "test"
# The first holds the mark that makes them ours, so it is the first to come and the last to go.
MARKED = [TRANSLATIONS, TESTS, "table.tsv", "table.tex", "awareness.pdf", "awareness.svg"]
OWN_NAMES = [*MARKED, "table2.tsv", "table2.md", "table2.tex", "scores.tsv", "result.json", REPORT]
LOCK, NEW, OLD = ".lock", ".new", ".old"


def require_own(folder: Path, inputs: Iterable[Path]) -> None:
    """`inputs` must not be among what a check replaces."""
    is_marked = (folder / TRANSLATIONS / METADATA_FILE).exists()
    if not is_marked and (foreign := next((name for name in MARKED if (folder / name).exists()), None)):
        raise InputError(f"{folder / foreign} is not ours, and the results would replace it. Choose another folder.")
    for path in inputs:
        if any(path.resolve().is_relative_to((folder / name).resolve()) for name in OWN_NAMES):
            raise InputError(f"The results would replace {path}, which they are made from. Choose another folder.")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """The lock goes with its process, so a killed run leaves none."""
    lock = FileLock(folder / LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another check is writing to {folder}. Wait for it, or give this one its own -o. They may share a --cache."
        ) from None
    except OSError as error:
        raise StepError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Gives a place to write to. What is written there takes the earlier results' place once it is complete."""
    new, old = folder / NEW, folder / OLD
    _remove(new, old)
    try:
        yield new
        old.mkdir()
        for name in reversed(OWN_NAMES):
            _move(folder / name, old)
        for name in OWN_NAMES:
            _move(new / name, folder)
    finally:
        _remove(new, old)


def _move(path: Path, folder: Path) -> None:
    if path.exists():
        path.rename(folder / path.name)


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
