"""The pictures that a test set's draws show, as bytes: its photos, and what the transforms make of them."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import progress
from mmtcheck.storage.files import write_bytes
from mmtcheck.testsets.test_set import Shown, TestFiles, TestSet, Transform
from mmtcheck.vision.decoding import BadPhotoError, as_bmp, decode_photo
from mmtcheck.vision.embedded import NAME
from mmtcheck.vision.photos import photo_name, read_photos
from mmtcheck.vision.regions import whole_photo

# Controls ask for a few photos at a time, and finding one in a large archive takes long.
BYTES_HELD = 128 * 2**20
NO_PICTURE = ""
PHOTO_FOLDER = "images"


def pictures_of(test: TestSet) -> dict[str, Shown]:
    """Each picture that some draw shows, by its name."""
    return {shown.picture: shown for draw in test.draws.values() for shown in draw if shown.picture}


def read_pictures(files: TestFiles, wanted: Iterable[Shown]) -> Iterator[tuple[str, bytes]]:
    """Each picture's name and bytes. A photo is read once, and one that cannot be decoded is not transformed."""
    by_photo = defaultdict[str | None, dict[str, Transform | None]](dict)
    for shown in wanted:
        by_photo[shown.photo][shown.picture] = shown.transform
    named = [photo for photo in by_photo if photo]
    for photo, content in read_photos(files.photos, named, checksums=files.checksums) if named else ():
        for name, transform in by_photo[photo].items():
            with suppress(BadPhotoError):
                yield name, as_bmp(transform.apply(decode_photo(content))) if transform else content
    for name, transform in by_photo[None].items():
        if transform:
            yield name, as_bmp(transform.apply(None))


def copies_among(contents: Mapping[str, Hashable]) -> dict[str, str]:
    """For each photo whose content an earlier one has too, that one's name."""
    first = {content: name for name, content in reversed(list(contents.items()))}
    return {name: first[content] for name, content in contents.items() if first[content] != name}


def with_copies_as_one(test: TestSet) -> TestSet:
    """Photos with equal bytes all get the first one's name. Those that cannot be read keep their own.

    Their checksums are recorded, so that no later step takes a changed photo for the one that was read here.
    """
    # A photo from inside a table is named for its content, and need not be read.
    contents = {name: next(iter(NAME.findall(name)), name) for name in test.whole_photos}
    checksums = {}
    if test.images and test.files.photos and (unread := [name for name in contents if not NAME.search(name)]):
        with suppress(InputError):  # Whatever needs the photos will say what is wrong with them.
            for name, content in read_photos(test.files.photos, unread, skips_missing=True):
                checksums[name] = hashlib.sha256(content).hexdigest()
    test = replace(test, files=replace(test.files, checksums=checksums))
    return with_photos_renamed(test, copies_among(contents | checksums))


def with_photos_renamed(test: TestSet, names: Mapping[str, str]) -> TestSet:
    """In its lines and in its draws."""
    if not names:
        return test

    @cache
    def renamed(image: str) -> str:
        name = photo_name(image)
        whole = whole_photo(name)
        return names[whole] + name.removeprefix(whole) if whole in names else names.get(name, image)

    draws = {
        name: [shown._replace(photo=shown.photo and renamed(shown.photo)) for shown in draw]
        for name, draw in test.draws.items()
    }
    return replace(test, images=list(map(renamed, test.images)), draws=draws)


class PictureStore:
    """A test set's pictures, known by their content: a renamed photo keeps its answers, and an edited one does not.

    `checksums` is by each picture's name. A photo that is missing or broken is refused before any request.
    """

    def __init__(self, test: TestSet) -> None:
        self._files = test.files
        self._shown: dict[str, Shown] = {}
        self._sizes: dict[str, int] = {}
        self._held: dict[str, bytes | None] = {NO_PICTURE: None}
        self.checksums = {NO_PICTURE: NO_PICTURE}
        pictures, room, broken = pictures_of(test), BYTES_HELD, []
        for name, content in progress(read_pictures(self._files, pictures.values()), "photos read", len(pictures)):
            room -= len(content)
            is_held = room > 0 or not pictures[name].photo
            self.checksums[name] = self.add(content) if is_held else hashlib.sha256(content).hexdigest()
            self._shown[self.checksums[name]] = pictures[name]
            self._sizes[self.checksums[name]] = 0 if is_held else len(content)
            try:
                decode_photo(content, quickly=True)
            except BadPhotoError as error:
                broken.append(f"{name} ({error})")
        if broken:
            raise InputError(f"Cannot open these photos: {some_of(broken)}. Replace them, or remove their lines.")

    def add(self, content: bytes) -> str:
        """Gives the checksum by which a request names this picture."""
        checksum = hashlib.sha256(content).hexdigest()
        self._held[checksum] = content
        return checksum

    def is_made_up(self, checksum: str) -> bool:
        """Whether it stands for no picture, or for one such as the blank that all lines are shown."""
        return not checksum or (checksum in self._shown and not self._shown[checksum].photo)

    def read(self, checksums: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """In the order that is quickest, with the made-up ones last."""
        wanted = list(checksums)
        made_up = list(filter(self.is_made_up, wanted))
        yield from ((key, self._held[key]) for key in wanted if key in self._held and key not in made_up)
        yield from self._read_again([self._shown[key] for key in wanted if key not in self._held])
        yield from ((key, self._held[key]) for key in sorted(made_up, reverse=True))

    def _read_again(self, wanted: Sequence[Shown]) -> Iterator[tuple[str, bytes]]:
        """An answer is stored under the checksum, so only the bytes that have it may be shown."""
        unread = {shown.picture for shown in wanted}
        for name, content in read_pictures(self._files, wanted):
            if hashlib.sha256(content).hexdigest() == self.checksums[name]:
                unread.discard(name)
                yield self.checksums[name], content
        if unread:
            raise InputError(
                f"These pictures have changed since the run began: {some_of(sorted(unread))}. Run it again once the "
                "photos stay as they are. A probe must give the same picture each time."
            )

    def read_in_order(self, checksums: Sequence[str]) -> Iterator[bytes | None]:
        """Those that are not held are read ahead, as many at a time as could be held."""
        batches, size = defaultdict[int, list[str]](list), 0
        for key in checksums:
            size += self._sizes.get(key, 0)
            batches[size // BYTES_HELD].append(key)
        for batch in batches.values():
            yield from map(dict(self.read(set(batch))).__getitem__, batch)


def copy_photos(sources: Sequence[Path], names: Sequence[str], folder: Path) -> dict[str, str]:
    """So that the folder can be handed on. Gives each name's path from it, where a region stays one of its photo."""
    files = {photo: _file_name(photo) for photo in map(whole_photo, names)}
    if len(set(files.values())) < len(files):
        files = {photo: f"{number}-{file}" for number, (photo, file) in enumerate(files.items(), 1)}
    for photo, content in read_photos(sources, files):
        write_bytes(folder / PHOTO_FOLDER / files[photo], content)
    return {name: f"{PHOTO_FOLDER}/{files[whole_photo(name)]}{name.removeprefix(whole_photo(name))}" for name in names}


def _file_name(photo: str) -> str:
    """Under the name that it had inside a table, it would be looked for there."""
    return NAME.sub(lambda name: name[0].replace("-", "_"), PurePosixPath(photo.replace("\\", "/")).name)
