"""The "image removed" pictures that a downloader has packed into WebDataset shards along with the photos."""

import hashlib
import io
import json
import tarfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from statistics import median_low
from typing import NamedTuple

from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import progress
from mmtcheck.storage.files import MAX_LINE_CHARACTERS
from mmtcheck.vision.decoding import FORMATS
from mmtcheck.vision.embedded import MAX_PHOTO_BYTES
from mmtcheck.vision.photos import ARCHIVE_ERRORS


class Sample(NamedTuple):
    """`url` is empty unless the sample's JSON file has one, as img2dataset's do."""

    name: str
    sha256: str
    url: str
    is_a_line: bool


def placeholders_in(shards: Sequence[Path], names: Collection[str], placeholder_urls: int) -> set[str]:
    """As in a download: one picture behind many URLs, or a picture that is one pixel wide or high."""
    by_picture = defaultdict(list)
    for shard in progress(shards, "shards checked for placeholders", len(shards)):
        for sample in _samples(shard, names):
            by_picture[sample.sha256].append(sample)
    if not by_picture:
        return set()
    # Without URLs each sample counts as one, unless the shards repeat every photo for each of its captions.
    usual_copies = median_low(map(len, by_picture.values()))
    found: set[str] = set()
    for samples in by_picture.values():
        urls = {sample.url for sample in samples if sample.url}
        without_url = sum(not sample.url for sample in samples)
        if samples[0].is_a_line or len(urls) + without_url / usual_copies >= placeholder_urls:
            found.update(sample.name for sample in samples)
    return found


def _samples(shard: Path, names: Collection[str]) -> Iterator[Sample]:
    try:
        with tarfile.open(shard) as tar:
            members = {PurePosixPath(member.name): member for member in tar if member.isfile()}
            for path, member in members.items():
                name = f"{shard.name}/{path}"
                if name in names and (content := _read(tar, member, MAX_PHOTO_BYTES)):
                    about = _read(tar, members.get(path.with_suffix(".json")), MAX_LINE_CHARACTERS)
                    yield Sample(name, hashlib.sha256(content).hexdigest(), _url_in(about), _is_a_line(content))
    except ARCHIVE_ERRORS as error:
        raise InputError(f"Cannot read {shard} as a WebDataset shard: {str(error).splitlines()[0]}") from error


def _read(tar: tarfile.TarFile, member: tarfile.TarInfo | None, limit: int) -> bytes:
    file = tar.extractfile(member) if member and member.size <= limit else None
    return file.read() if file else b""


def _url_in(about: bytes) -> str:
    with suppress(ValueError, AttributeError):
        fields = json.loads(about)
        return str(fields.get("url") or fields.get("image_url") or "")
    return ""


def _is_a_line(content: bytes) -> bool:
    with suppress(Exception):  # A broken photo is named, with its cause, when its features are extracted.
        return min(Image.open(io.BytesIO(content), formats=FORMATS).size) == 1
    return False
