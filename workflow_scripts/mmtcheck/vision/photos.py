"""Photos by name, from folders, tar and zip files, and tables. Archives are read in place, never unpacked."""

import hashlib
import lzma
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.storage.files import users_files
from mmtcheck.vision.embedded import MAX_PHOTO_BYTES, TablePhotos, is_table
from mmtcheck.vision.regions import regions_of, whole_photo
from mmtcheck.vision.unpacking import files_in, require_real_archive

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif")
}
Parts = tuple[str, ...]
ZIP_UTF8_FLAG = 0x800
# zipfile raises RuntimeError for a password, and for a compression that it lacks.
ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def photo_name(name: str) -> str:
    """Flickr8k and MSCOCO write `1000.jpg#3` for a caption of the photo `1000.jpg`."""
    return re.sub(r"#\d+$", "", name)


def checksum_lines(checksums: Mapping[str, str]) -> list[str]:
    """As `sha256sum` prints them, in the order of the photos' names."""
    return [f"{checksums[name]}  {name}" for name in sorted(checksums)]


def checksums_in(lines: Iterable[str]) -> dict[str, str]:
    return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}


def read_photos(
    sources: Sequence[Path],
    names: Collection[str],
    skips_missing: bool = False,
    checksums: Mapping[str, str] | None = None,
) -> Iterator[tuple[str, bytes]]:
    """Each name with the bytes of its photo or region, in the order that is fastest to read.

    A photo that is among the `checksums` must still have that one.
    """
    by_photo = defaultdict(list)
    for name in names:
        by_photo[whole_photo(name)].append(name)
    for photo, content in _read_whole(sources, by_photo, skips_missing):
        if checksums and photo in checksums and hashlib.sha256(content).hexdigest() != checksums[photo]:
            raise InputError(f"The photo {photo} has changed since the run began. Run it again once it stays as it is.")
        yield from regions_of(content, by_photo[photo])


def _read_whole(sources: Sequence[Path], names: Collection[str], skips_missing: bool) -> Iterator[tuple[str, bytes]]:
    tables = [_table_photos(source, _stamp(source)) for source in sources if is_table(source)]
    table_of = {name: table for table in tables for name in names if name in table}
    located = _locate(sources, [name for name in names if name not in table_of], skips_missing)
    for name, table in table_of.items():
        yield name, table.read(name)
    for source, names_of in located.items():
        for member, content in _read_members(source, names_of):
            for name in names_of[member]:
                yield name, content


def _stamp(file: Path) -> tuple[int, ...]:
    """By which a listing is known to be still good. A run asks for photos many times, and often for a few."""
    status = file.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _table_photos(table: Path, stamp: tuple[int, ...]) -> TablePhotos:
    return TablePhotos(table)


@lru_cache(maxsize=4)
def _tar_entries(archive: Path, stamp: tuple[int, ...]) -> list[tarfile.TarInfo]:
    with tarfile.open(archive) as tar:
        return list(files_in(tar, archive))


def _locate(sources: Sequence[Path], names: Collection[str], skips_missing: bool) -> dict[Path, dict[str, list[str]]]:
    """Find a name as a path, or else as the end of exactly one path, with or without its extension."""
    paths = {name: _path(photo_name(name).replace("\\", "/")) for name in names}
    wanted = {_file(path) for path in paths.values()}
    candidates = defaultdict(list)
    for source in filterfalse(is_table, sources):
        for member in list_members(source):
            file = unicodedata.normalize("NFC", member.rpartition("/")[2]).lower()
            stem, dot, ending = file.rpartition(".")
            for key in wanted & ({file, stem} if dot + ending in PHOTO_SUFFIXES else {file}):
                candidates[key].append((source, member))
    located: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    missing, homes = [], {source: source.absolute().parts for source in sources}
    for name, path in paths.items():
        found = candidates[_file(path)]
        found = (
            [place for place in found if _path(place[1]) == path]
            or [place for place in found if _path(place[1])[-len(path) :] == path]
            or [place for place in found if _same_folder((*homes[place[0]], *place[1].split("/")), path)]
        )
        if len(found) > 1:
            places = some_of([f"{source}/{member}" for source, member in found])
            raise InputError(f"The photo '{name}' could be any of {places}. Give its folder with its name.")
        if found:
            located[found[0][0]][found[0][1]].append(name)
        else:
            missing.append(name)
    if missing and not skips_missing:
        raise InputError(
            f"{some_of(list(map(str, sources)))} lacks {len(missing):,} of {len(paths):,} photos: "
            f"{some_of(missing)}. Add them, or remove their captions."
        )
    return located


def _path(name: str) -> Parts:
    """As pathlib would split it, which is too slow here. macOS stores an accented letter as two characters."""
    parts = [part for part in unicodedata.normalize("NFC", name).split("/") if part not in ("", ".")]
    return ("/", *parts) if name.startswith("/") else tuple(parts)


def _file(path: Parts) -> str:
    return path[-1].lower() if path else ""


def _same_folder(found: Parts, named: Parts) -> bool:
    """Whether the folders in a name, as in `Images/1.jpg`, agree with where the file lies."""
    folders = [part for part in named[:-1] if part != ".."]
    return not folders or [part for part in found[:-1] if part not in ("", ".")][-len(folders) :] == folders


def zip_members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By name. Most zip programs write UTF-8 without the flag that says so, and Python then reads CP437."""
    members: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        name = member.filename
        with suppress(UnicodeError):
            name = name if member.flag_bits & ZIP_UTF8_FLAG else name.encode("cp437").decode()
        if not member.is_dir():
            members[name] = member
    return members


def list_members(source: Path) -> list[str]:
    try:
        if source.is_dir():
            return sorted("/".join(path.parts[len(source.parts) :]) for path in users_files(source))
        if source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as archive:
                require_real_archive(source, sum(member.file_size for member in archive.infolist()))
                return list(zip_members(archive))
        return [entry.name for entry in _tar_entries(source, _stamp(source))]
    except ARCHIVE_ERRORS as error:
        raise _unreadable(source, error) from error


def _read_members(source: Path, members: Collection[str]) -> Iterator[tuple[str, bytes]]:
    def checked(member: str, size: int) -> str:
        if size > MAX_PHOTO_BYTES:
            raise InputError(f"{member} in {source} has {size:,} bytes. The limit is {MAX_PHOTO_BYTES:,}.")
        return member

    try:
        if source.is_dir():
            for member in sorted(members):
                yield checked(member, (source / member).stat().st_size), (source / member).read_bytes()
        elif source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as archive:
                entries = zip_members(archive)
                for member in sorted(members):
                    yield checked(member, entries[member].file_size), archive.read(entries[member])
        else:
            with tarfile.open(source) as tar:
                for entry in _tar_entries(source, _stamp(source)):
                    if entry.name in members and (file := tar.extractfile(entry)):
                        yield checked(entry.name, entry.size), file.read()
    except ARCHIVE_ERRORS as error:
        raise _unreadable(source, error) from error


def _unreadable(source: Path, error: Exception) -> InputError:
    cause = str(error).splitlines()[0].rstrip(":")
    return InputError(f"Cannot read photos from {source} ({cause}). Give a folder, or a whole tar or zip file.")
