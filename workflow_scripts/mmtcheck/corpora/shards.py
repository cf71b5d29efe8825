"""WebDataset shards: their captions, and the "image removed" pictures that a downloader has packed among the photos."""

import hashlib
import io
import json
import tarfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path, PurePosixPath
from statistics import median_low
from typing import NamedTuple

from PIL import Image

from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import progress
from mmtcheck.storage.files import MAX_LINE_CHARACTERS
from mmtcheck.vision.decoding import FORMATS
from mmtcheck.vision.embedded import MAX_PHOTO_BYTES
from mmtcheck.vision.photos import ARCHIVE_ERRORS, PHOTO_SUFFIXES
from mmtcheck.vision.unpacking import files_in


class ShardPhoto(NamedTuple):
    """`url` is empty unless the JSON file beside the photo has one, as img2dataset's do."""

    name: str
    sha256: str
    url: str
    is_one_pixel: bool


@contextmanager
def _opened(shard: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(shard) as tar:
            yield tar
    except (*ARCHIVE_ERRORS, UnicodeDecodeError, json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"Cannot read {shard} as a WebDataset shard: {str(error).splitlines()[0]}") from error


def read_shard(path: Path) -> Iterator[Row]:
    """Files with the same stem are one sample. Its caption is in .txt, or else in .json."""
    with _opened(path) as tar:
        for stem, group in groupby(files_in(tar, path), lambda m: PurePosixPath(m.name).with_suffix("")):
            members = {PurePosixPath(member.name).suffix.lower(): member for member in group}
            text = members.get(".txt") or members.get(".json")
            if not (photos := [members[suffix] for suffix in members if suffix in PHOTO_SUFFIXES]):
                continue
            if text is None or text.size > MAX_LINE_CHARACTERS or not (file := tar.extractfile(text)):
                raise InputError(f"{path}: the sample {stem} has no caption in a .txt or .json file beside it.")
            caption = file.read().decode() if ".txt" in members else json.load(file).get("caption") or ""
            yield Row(caption.strip(), f"{path.name}/{PurePosixPath(photos[0].name)}")


def placeholders_in(shards: Sequence[Path], names: Collection[str], placeholder_urls: int) -> set[str]:
    """The names of the placeholders: one picture behind many URLs, or a picture that is one pixel wide or high."""
    by_picture = defaultdict(list)
    for shard in progress(shards, "shards checked for placeholders", len(shards)):
        for photo in _photos(shard, names):
            by_picture[photo.sha256].append(photo)
    if not by_picture:
        return set()
    # A copy without a URL counts as one URL, or as less where the shards repeat every photo for each caption.
    usual_copies = median_low(map(len, by_picture.values()))
    found: set[str] = set()
    for photos in by_picture.values():
        urls = {photo.url for photo in photos if photo.url}
        without_url = sum(not photo.url for photo in photos)
        if photos[0].is_one_pixel or len(urls) + without_url / usual_copies >= placeholder_urls:
            found.update(photo.name for photo in photos)
    return found


def _photos(shard: Path, names: Collection[str]) -> Iterator[ShardPhoto]:
    with _opened(shard) as tar:
        members = {PurePosixPath(member.name): member for member in files_in(tar, shard)}
        for path, member in members.items():
            name = f"{shard.name}/{path}"
            if name in names and (content := _read(tar, member, MAX_PHOTO_BYTES)):
                about = _read(tar, members.get(path.with_suffix(".json")), MAX_LINE_CHARACTERS)
                yield ShardPhoto(name, hashlib.sha256(content).hexdigest(), _url_in(about), _is_one_pixel(content))


def _read(tar: tarfile.TarFile, member: tarfile.TarInfo | None, limit: int) -> bytes:
    file = tar.extractfile(member) if member and member.size <= limit else None
    return file.read() if file else b""


def _url_in(about: bytes) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(about)
        return str(fields.get("url") or fields.get("image_url") or "")
    return ""


def _is_one_pixel(content: bytes) -> bool:
    with suppress(Exception):  # A broken photo is named, with its cause, when its features are extracted.
        return min(Image.open(io.BytesIO(content), formats=FORMATS).size) == 1
    return False
