"""Ready parallel text: line-aligned files for each split, as Multi30k has them, and the authors' released AmbigCaps."""

import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.sections import ParallelSplit
from mmtcheck.storage.files import atomic, read_lines, read_parallel, stream_lines
from mmtcheck.text.tokens import unescaped
from mmtcheck.vision.embedded import MAX_PHOTO_BYTES
from mmtcheck.vision.photos import ARCHIVE_ERRORS, list_members, photo_name
from mmtcheck.vision.unpacking import require_real_archive

RELEASE_SPLITS = {"train": TRAIN, "val": VALID, "test": TEST}
RELEASE_TEXT = re.compile(r"(?:^|/)(?:raw/(train|val|test)\.(en|tr)\.gz|(train|val|test)/index\.txt)$")
MAX_NESTING = 3


def read_splits(splits: Mapping[str, ParallelSplit]) -> Iterator[Row]:
    for name, split in splits.items():
        given = {"caption": split.target, "source": split.source, "image": split.images}
        paths = {role: Path(path) for role, path in given.items() if path}
        count = 0
        for number, lines in enumerate(zip(*read_parallel(list(paths.values()), _plain_lines), strict=True), 1):
            cells = {role: line.strip() for role, line in zip(paths, lines, strict=True)}
            if not any(cells.values()):
                continue
            if blank := [role for role, cell in cells.items() if not cell]:
                raise InputError(f"{paths[blank[0]]}, line {number}: empty, but not in the other files.")
            count += 1
            yield Row(cells["caption"], photo_name(cells.get("image", "")), cells.get("source", ""), name)
        if not count:
            raise InputError(f"The {name} split is empty: {split.target} has no sentences.")


def _plain_lines(path: Path) -> list[str]:
    """Only Moses writes `&apos;`. A file that it has not escaped is trained on as published, with any stray `&amp;`."""
    lines = read_lines(path)
    return list(map(unescaped, lines)) if any("&apos;" in line for line in lines) else lines


def listed_photos(listing: Path) -> set[str]:
    return {photo_name(line.strip()) for line in stream_lines(listing)} - {""}


def unpack_release(release: Path, photos: Path) -> list[Row]:
    """Copies the photos into one tar file, and returns the sentence pairs. No member's name becomes a path.

    The layout is inferred from the authors' scripts: inner zip files that give raw/{train,val,test}.{en,tr}.gz, and
    {split}/index.txt beside the photos.
    """
    photos.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=photos.parent) as scratch, atomic(photos) as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for name, content in progress(_walk(release, Path(scratch)), "files unpacked"):
                path = PurePosixPath(name)
                if text := RELEASE_TEXT.search(name):
                    text_file = f"{text[1]}.{text[2]}.gz" if text[1] else f"{text[3]}.index.txt"
                    Path(scratch, text_file).write_bytes(content)
                elif path.parent.name in RELEASE_SPLITS:
                    member = tarfile.TarInfo(f"{RELEASE_SPLITS[path.parent.name]}/{path.name}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        splits = {}
        for theirs, ours in RELEASE_SPLITS.items():
            files = [Path(scratch, f"{theirs}.{ending}") for ending in ("en.gz", "tr.gz", "index.txt")]
            if not all(file.exists() for file in files):
                raise InputError(
                    f"{release} lacks raw/{theirs}.en.gz, raw/{theirs}.tr.gz or {theirs}/index.txt. If it is laid "
                    "out otherwise, unpack it and describe its files under `parallel` (see docs/corpora.md)."
                )
            splits[ours] = ParallelSplit(target=str(files[0]), source=str(files[1]), images=str(files[2]))
        try:
            return [row._replace(image=f"{row.split}/{PurePosixPath(row.image).name}") for row in read_splits(splits)]
        except InputError as error:
            raise InputError(f"In {release}: {str(error).replace(scratch + '/', '')}") from error


def _walk(release: Path, scratch: Path) -> Iterator[tuple[str, bytes]]:
    for name in list_members(release) if release.is_dir() else [""]:
        with (release / name).open("rb") as file:
            yield from _contents(name or "release.zip", file, scratch, release / name)


def _contents(name: str, file: IO[bytes], scratch: Path, release: Path, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    if not name.lower().endswith(".zip"):
        if len(content := file.read(MAX_PHOTO_BYTES + 1)) > MAX_PHOTO_BYTES:
            raise InputError(f"{name} in {release} has over {MAX_PHOTO_BYTES:,} bytes.")
        yield name, content
        return
    if depth == MAX_NESTING:
        raise InputError(f"{release} has zip files nested more than {MAX_NESTING} deep.")
    with tempfile.TemporaryFile(dir=scratch) as copy:
        try:
            if depth:  # Seeking inside a compressed member starts from its beginning each time.
                shutil.copyfileobj(file, copy)
            with zipfile.ZipFile(copy if depth else file) as archive:
                require_real_archive(release, sum(member.file_size for member in archive.infolist()))
                for member in archive.infolist():
                    if not member.is_dir() and "__MACOSX" not in member.filename:
                        with archive.open(member) as inner:
                            yield from _contents(f"{name[:-4]}/{member.filename}", inner, scratch, release, depth + 1)
        except ARCHIVE_ERRORS as error:
            raise InputError(f"Cannot unpack {release} ({error}). If it is cut off, download it again.") from error
