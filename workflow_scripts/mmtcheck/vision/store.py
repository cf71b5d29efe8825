"""The cache of encoded photos, keyed by their content, so that none is encoded twice.

It only ever gains whole shards, which makes it safe against a kill and on NFS.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import atomic, check_format, fingerprint, read_json, write_json
from mmtcheck.vision.decoding import BLANK_PHOTO, BadPhotoError, blank_photo, decode_photo
from mmtcheck.vision.features import FEATURE_KINDS, FeatureIndex, Shard
from mmtcheck.vision.photos import read_photos

if TYPE_CHECKING:
    from mmtcheck.vision.backbone import Backbone

FORMAT = 1
BATCH_PHOTOS = 8
SHARD_PHOTOS = 256


def index_photos(
    sources: Sequence[Path], names: Collection[str], settings: Features, cache: Path, load: "Callable[[], Backbone]"
) -> FeatureIndex:
    """Of these photos and the blank picture."""
    photos = chain(read_photos(sources, names), [(BLANK_PHOTO, blank_photo())])
    places = FeatureStore(cache / settings.name).encode(progress(photos, "photos", len(names) + 1), load)
    return FeatureIndex(settings, places)


class FeatureStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._places: dict[str, tuple[Shard, int]] = {}
        for listing in sorted(folder.glob("*.shard.json")):
            self._register(listing)

    def encode(
        self, photos: Iterable[tuple[str, bytes]], load_backbone: "Callable[[], Backbone]"
    ) -> dict[str, tuple[Shard, int]]:
        """Where each photo's features lie. The backbone is loaded only if a photo is new."""
        backbone = cache(load_backbone)
        digests, broken = {}, []
        crops: dict[str, np.ndarray] = {}
        known = len(self._places)
        for name, content in photos:
            digests[name] = digest = hashlib.sha256(content).hexdigest()
            if digest in self._places or digest in crops:
                continue
            try:
                photo = decode_photo(content)
            except BadPhotoError as error:
                broken.append(f"{name} ({error})")
                continue
            crops[digest] = backbone().crop(photo)
            if len(crops) == SHARD_PHOTOS:
                self._add_shard(crops, backbone())
                crops = {}
        if crops:
            self._add_shard(crops, backbone())
        log.info(f"Encoded {len(self._places) - known:,} of {len(digests):,} photos; the rest were cached.")
        if broken:
            raise InputError(f"Cannot open these photos: {some_of(broken)}. Replace them, or remove their captions.")
        return {name: self._places[digest] for name, digest in digests.items()}

    def _add_shard(self, crops: dict[str, np.ndarray], backbone: "Backbone") -> None:
        pixels = list(crops.values())
        batches = [backbone.encode(pixels[at : at + BATCH_PHOTOS]) for at in range(0, len(pixels), BATCH_PHOTOS)]
        listing = self._folder / f"{fingerprint(list(crops))}.shard.json"
        sizes = {}
        for kind, parts in zip(FEATURE_KINDS, zip(*batches, strict=True), strict=True):
            with atomic(getattr(_shard_of(listing), kind)) as file:
                np.save(file, np.concatenate(parts))
                sizes[kind] = file.tell()
        write_json(listing, {"format": FORMAT, "bytes": sizes, "sha256": list(crops)})
        self._register(listing)

    def _register(self, listing: Path) -> None:
        shard = _shard_of(listing)
        try:
            stored = read_json(listing)
            whole = all(getattr(shard, kind).stat().st_size == stored["bytes"][kind] for kind in FEATURE_KINDS)
        except (InputError, FileNotFoundError):
            whole = False
        if not whole:
            log.warning(f"The shard {listing} is cut off. Its photos are encoded again.")
            listing.unlink(missing_ok=True)
            return
        check_format(listing, stored, FORMAT)
        for row, digest in enumerate(stored["sha256"]):
            self._places.setdefault(digest, (shard, row))


def _shard_of(listing: Path) -> Shard:
    pooled, grid = (listing.with_name(listing.name.replace("shard.json", f"{kind}.npy")) for kind in FEATURE_KINDS)
    return Shard(pooled, grid)
