"""The pictures that a test set's draws show, as bytes: its photos, and what the transforms make of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import progress
from mmtcheck.testsets.test_set import Shown, TestSet, Transform
from mmtcheck.vision.decoding import BadPhotoError, as_bmp, decode_photo
from mmtcheck.vision.photos import read_photos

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


class PictureStore:
    """A test set's pictures, known by their content: a renamed photo keeps its answers, and an edited one does not.

    `checksums` is by each picture's name. A photo that is missing or broken is refused before any request.
    """

    def __init__(self, test: TestSet) -> None:
        self._places = test.files.photos
        self._shown: dict[str, Shown] = {}
        self._held: dict[str, bytes | None] = {NO_PICTURE: None}
        self.checksums = {NO_PICTURE: NO_PICTURE}
        pictures, room, broken = pictures_of(test), BYTES_HELD, []
        for name, content in progress(read_pictures(self._places, pictures.values()), "photos read", len(pictures)):
            room -= len(content)
            is_held = room > 0 or not pictures[name].photo
            self.checksums[name] = self.add(content) if is_held else hashlib.sha256(content).hexdigest()
            self._shown[self.checksums[name]] = pictures[name]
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

    def read(self, checksums: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """In the order that is quickest. Real photos go first, so that a server has taken one before it refuses any."""
        wanted = list(checksums)
        made_up = [key for key in wanted if not key or (key in self._shown and not self._shown[key].photo)]
        yield from ((key, self._held[key]) for key in wanted if key in self._held and key not in made_up)
        unread = [self._shown[key] for key in wanted if key not in self._held]
        yield from ((self.checksums[name], content) for name, content in read_pictures(self._places, unread))
        yield from ((key, self._held[key]) for key in sorted(made_up, reverse=True))
