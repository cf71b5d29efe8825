"""Output folders. A file in one is ours only if the folder's record has its checksum, and we replace no other."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock, Timeout

from mmtcheck.errors import InputError, StepError, some_of
from mmtcheck.storage.files import before_replacing, file_sha256, write_bytes
from mmtcheck.storage.records import Stored

log = logging.getLogger(__name__)

PRIVATE = ".mmtcheck"
RECORD, LOCK, NEW, EARLIER = (f"{PRIVATE}/{name}" for name in ("written.json", "lock", "new", "earlier"))
Recogniser = Callable[[Path], Iterable[Path]]


class Written(Stored):
    """Checksums by path. While files are being replaced, a path has both its old checksum and its new one."""

    format: int = 1
    files: dict[str, list[str]]


@contextmanager
def output_folder(
    folder: Path,
    names: Sequence[str],
    unrecorded: Recogniser = lambda folder: (),
    inputs: Iterable[Path] = (),
    reserved: bool = True,
) -> Iterator[Path]:
    """Locks the folder, and gives an empty one to write to. On success, its files take the place of our earlier ones.

    `names` are patterns for the files and folders that the command may write. What we wrote there before is removed,
    so that two runs never mix, and it must not be among the `inputs`. `unrecorded` finds what a release wrote that
    kept no record: see `migrations/folders.py`. An edit of such a file cannot be seen, so a copy of it is kept.

    If the names are `reserved`, someone else's file under one of them is refused before the work. Otherwise it is
    refused afterwards, and only if a different file would take its place.
    """
    with _locked(folder):
        recorded = _record_of(folder)
        adopted = [] if any(_is_under(name, names) for name in recorded) else list(unrecorded(folder))
        recorded = {path.relative_to(folder).as_posix(): [file_sha256(path)] for path in adopted} | recorded
        ours = _intact(folder, recorded, names)
        for path in inputs:
            if _holds_any(path, folder, ours):
                raise InputError(f"The results would replace {path}, which they are made from. Choose another folder.")
        if reserved:
            _require_none(folder, _in_the_way(folder, names, recorded, ours))
        (folder / NEW).mkdir()
        yield folder / NEW
        _keep_copies(folder, adopted)
        _replace(folder, names, recorded)


@contextmanager
def guarded(folder: Path) -> Iterator[None]:
    """For a command that writes its files one by one, and must keep them if it fails. Each goes on record."""

    def record(path: Path, new: Path) -> None:
        if folder not in path.parents or path == folder / RECORD:
            return
        name, checksum = path.relative_to(folder).as_posix(), file_sha256(new)
        files = _record_of(folder)
        present = [file_sha256(path)] if path.exists() else []
        if set(present) <= set(files.get(name, [])):
            Written(files=files | {name: [*present, checksum]}).save(folder / RECORD)
        elif present != [checksum]:
            _require_none(folder, [name])

    before_replacing.append(record)
    try:
        yield
    finally:
        before_replacing.remove(record)


def is_edited(folder: Path, name: str) -> bool:
    """Whether a file that we wrote there has other content now."""
    checksums = _record_of(folder).get(name)
    return bool(checksums and (folder / name).is_file() and file_sha256(folder / name) not in checksums)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock goes with its process, so a killed run leaves none."""
    lock, existed = FileLock(folder / LOCK), folder.exists()
    try:
        (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another command is writing to {folder}. Wait for it, or give this one its own -o.") from None
    except OSError as error:
        raise StepError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        shutil.rmtree(folder / NEW, ignore_errors=True)
        yield
    finally:
        shutil.rmtree(folder / (NEW if (folder / RECORD).exists() else PRIVATE), ignore_errors=True)
        lock.release()
        if not existed:
            with suppress(OSError):  # It is not empty.
                folder.rmdir()


def _record_of(folder: Path) -> dict[str, list[str]]:
    return Written.load(folder / RECORD).files if (folder / RECORD).exists() else {}


def _keep_copies(folder: Path, files: Sequence[Path]) -> None:
    for path in files:
        write_bytes(folder / EARLIER / path.relative_to(folder), path.read_bytes())
    if files:
        log.info(f"{folder} had results of an earlier release. They are now in {folder / EARLIER}.")


def _is_under(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name.partition("/")[0], pattern) for pattern in patterns)


def _intact(folder: Path, recorded: dict[str, list[str]], names: Sequence[str]) -> set[str]:
    """The files under these names that are still as we wrote them. Only files inside the folder can be."""
    present = {path.relative_to(folder).as_posix() for name in names for path in _files(folder, name)}
    return {name for name in present & recorded.keys() if file_sha256(folder / name) in recorded[name]}


def _files(folder: Path, pattern: str) -> list[Path]:
    return [path for top in folder.glob(pattern) for path in [top, *top.rglob("*")] if path.is_file()]


def _holds_any(path: Path, folder: Path, files: Iterable[str]) -> bool:
    """Whether the path is one of the files, or a folder of them within the output folder."""
    path, folder = path.resolve(), folder.resolve()
    return not folder.is_relative_to(path) and any((folder / name).is_relative_to(path) for name in files)


def _in_the_way(folder: Path, names: Sequence[str], recorded: dict[str, list[str]], ours: set[str]) -> list[str]:
    """Edited files, and names that hold nothing of ours. A user's notes among our files are in nobody's way."""
    edited = [name for name in recorded if _is_under(name, names) and name not in ours and (folder / name).exists()]
    used = {name.partition("/")[0] for name in recorded}
    taken = [path.name for name in names for path in folder.glob(name) if _files(folder, path.name)]
    return edited + [name for name in taken if name not in used]


def _require_none(folder: Path, foreign: Sequence[str]) -> None:
    if foreign:
        raise InputError(
            "The results would replace what is not ours, or has been edited since we wrote it: "
            f"{some_of([str(folder / name) for name in foreign])}. Move that away, or choose another folder with -o."
        )


def _replace(folder: Path, names: Sequence[str], recorded: dict[str, list[str]]) -> None:
    """A kill at any point leaves files of only one run, and all of them on record."""
    new = {path.relative_to(folder / NEW).as_posix(): file_sha256(path) for path in _files(folder / NEW, "*")}
    old = _intact(folder, recorded, names)
    clashes = [name for name in new if name not in old and (folder / name).exists()]
    _require_none(folder, [name for name in clashes if not _has_checksum(folder / name, new[name])])
    for name in clashes:  # An equal file of the user's stays theirs.
        del new[name]

    both = recorded | {name: [*recorded.get(name, []), checksum] for name, checksum in new.items()}
    Written(files=both).save(folder / RECORD)
    for name in sorted(old):
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # It is not empty yet.
                (folder / parent).rmdir()
    for name in sorted(new):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / NEW / name, folder / name)
    others = {name: checksums for name, checksums in recorded.items() if not _is_under(name, names)}
    Written(files=others | {name: [checksum] for name, checksum in new.items()}).save(folder / RECORD)


def _has_checksum(path: Path, checksum: str) -> bool:
    return path.is_file() and file_sha256(path) == checksum
