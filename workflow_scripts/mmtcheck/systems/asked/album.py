"""A test set's photos, known by their content, so that a renamed one keeps its answers and an edited one does not."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import progress
from mmtcheck.systems.asked.questions import NO_PHOTO_NAME, PhotoQuestions, Question
from mmtcheck.vision.decoding import BLANK_PHOTO, BadPhotoError, blank_photo, decode_photo
from mmtcheck.vision.photos import read_photos

# Controls ask for a few photos at a time, and finding one in a large archive takes long.
BYTES_HELD = 128 * 2**20


class Album:
    """`digests` has each name's checksum. A photo that is missing or broken is refused before any question."""

    def __init__(self, names: Iterable[str], sources: Sequence[Path]) -> None:
        self._sources = sources
        self._held: dict[str, bytes | None] = {NO_PHOTO_NAME: None}
        self.digests = {NO_PHOTO_NAME: NO_PHOTO_NAME, BLANK_PHOTO: self.add(blank_photo())}
        self._made = set(self._held)
        wanted = dict.fromkeys(name for name in names if name not in self.digests)
        room, broken = BYTES_HELD, []
        for name, content in progress(read_photos(sources, wanted), "photos read", len(wanted)):
            room -= len(content)
            self.digests[name] = self.add(content) if room > 0 else hashlib.sha256(content).hexdigest()
            try:
                decode_photo(content, quickly=True)
            except BadPhotoError as error:
                broken.append(f"{name} ({error})")
        if broken:
            raise InputError(f"Cannot open these photos: {some_of(broken)}. Replace them, or remove their lines.")

    def add(self, content: bytes) -> str:
        """Gives the checksum by which a question names this picture."""
        digest = hashlib.sha256(content).hexdigest()
        self._held[digest] = content
        return digest

    def with_photos(self, questions: Iterable[Question]) -> Iterator[PhotoQuestions]:
        """Grouped by photo, since models and servers can reuse their work on one. Real photos go first."""
        waiting: dict[str, list[Question]] = defaultdict(list)
        for question in questions:
            waiting[question.photo].append(question)
        for digest in [digest for digest in waiting if digest in self._held and digest not in self._made]:
            yield self._held[digest], waiting.pop(digest)
        if waiting.keys() - self._made:
            names = {digest: name for name, digest in self.digests.items() if digest in waiting}
            unread = [name for digest, name in names.items() if digest not in self._made]
            for name, content in read_photos(self._sources, unread):
                yield content, waiting.pop(self.digests[name])
        for digest in sorted(waiting, reverse=True):
            yield self._held[digest], waiting[digest]
