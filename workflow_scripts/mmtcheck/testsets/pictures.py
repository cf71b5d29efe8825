"""The pictures that a test set's draws show, as bytes: its photos, and what the transforms make of them."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import progress
from mmtcheck.testsets.test_set import Shown, TestSet, Transform
from mmtcheck.vision.decoding import BadPhotoError, as_bmp, decode_photo
from mmtcheck.vision.embedded import NAME, name_of
from mmtcheck.vision.photos import photo_name, read_photos

# Controls ask for a few photos at a time, and finding one in a large archive takes long.
BYTES_HELD = 128 * 2**20
NO_PICTURE = ""


def pictures_of(test: TestSet) -> dict[str, Shown]:
    """Each picture that some draw shows, by its name."""
    return {shown.picture: shown for draw in test.draws.values() for shown in draw if shown.picture}


def read_pictures(places: Sequence[Path], wanted: Iterable[Shown]) -> Iterator[tuple[str, bytes]]:
    """Each picture's name and bytes. A photo is read once, and one that cannot be decoded is not transformed."""
    by_photo = defaultdict[str | None, dict[str, Transform | None]](dict)
    for shown in wanted:
        by_photo[shown.photo][shown.picture] = shown.transform
    named = [photo for photo in by_photo if photo]
    for photo, content in read_photos(places, named) if named else ():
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
    """Photos with equal bytes all get the first one's name. Those that cannot be read keep their own."""
    # A photo from inside a table is named for its content, and need not be read.
    contents = {name: next(iter(NAME.findall(name)), name) for name in test.photos}
    if test.images and test.files.photos and (unread := [name for name in contents if not NAME.search(name)]):
        with suppress(InputError):  # Whatever needs the photos will say what is wrong with them.
            for name, content in read_photos(test.files.photos, unread, skips_missing=True):
                contents[name] = name_of(content)
    return with_photos_renamed(test, copies_among(contents))


def with_photos_renamed(test: TestSet, names: Mapping[str, str]) -> TestSet:
    """In its lines and in its draws."""

    def renamed(shown: Shown) -> Shown:
        return shown._replace(photo=names.get(photo_name(shown.photo or ""), shown.photo))

    images = [names.get(photo_name(image), image) for image in test.images]
    draws = {name: list(map(renamed, draw)) for name, draw in test.draws.items()}
    return replace(test, images=images, draws=draws) if names else test


class PictureStore:
    """A test set's pictures, known by their content: a renamed photo keeps its answers, and an edited one does not.

    `checksums` is by each picture's name. A photo that is missing or broken is refused before any request.
    """

    def __init__(self, test: TestSet) -> None:
        self._places = test.files.photos
        self._shown: dict[str, Shown] = {}
        self._sizes: dict[str, int] = {}
        self._held: dict[str, bytes | None] = {NO_PICTURE: None}
        self.checksums = {NO_PICTURE: NO_PICTURE}
        pictures, room, broken = pictures_of(test), BYTES_HELD, []
        for name, content in progress(read_pictures(self._places, pictures.values()), "photos read", len(pictures)):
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
        unread = [self._shown[key] for key in wanted if key not in self._held]
        yield from ((self.checksums[name], content) for name, content in read_pictures(self._places, unread))
        yield from ((key, self._held[key]) for key in sorted(made_up, reverse=True))

    def read_in_order(self, checksums: Sequence[str]) -> Iterator[bytes | None]:
        """Those that are not held are read ahead, as many at a time as could be held."""
        batches, size = defaultdict[int, list[str]](list), 0
        for key in checksums:
            size += self._sizes.get(key, 0)
            batches[size // BYTES_HELD].append(key)
        for batch in batches.values():
            yield from map(dict(self.read(set(batch))).__getitem__, batch)
