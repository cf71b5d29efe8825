"""The cache of encoded photos, keyed by their content, so that none is encoded twice.

It only ever gains whole shards, which makes it safe against a kill and on NFS.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import atomic, check_format, fingerprint, read_json, write_json
from mmtcheck.storage.records import folder_for
from mmtcheck.vision.decoding import BadPhotoError, as_bmp, blank_picture, decode_photo
from mmtcheck.vision.features import FEATURE_KINDS, PAPER_CROP, FeatureIndex, Shard
from mmtcheck.vision.photos import read_photos

if TYPE_CHECKING:
    from mmtcheck.vision.backbone import Backbone

FORMAT = 1
BATCH_PHOTOS = 8
SHARD_PHOTOS = 256
# Every index has this picture. Its features show whether two sets of weights agree, and serve the probe `blank`.
BLANK = "mmtcheck-blank.bmp"
ROUNDING = 0.01  # how far the same weights may differ between a CPU and a GPU


def index_photos(
    sources: Sequence[Path],
    names: Collection[str],
    settings: Features,
    folder: Path,
    load_backbone: "Callable[[], Backbone]",
    weights: Path | None = None,
    further: Iterable[tuple[str, bytes]] = (),
) -> FeatureIndex:
    """Of these photos, the `further` pictures and the blank one. `weights` replace the backbone's published ones."""
    from mmtcheck.vision.weights import find_weights, weights_digest

    backbone, plain = cache(load_backbone), folder / settings.name
    place = plain
    if weights := weights or find_weights(settings):
        place = folder_for(plain, weights_digest(weights), lambda: FeatureStore(plain).agrees_with(backbone()))
    photos, store = progress(read_photos(sources, names), "photos", len(names)), FeatureStore(place)
    places = store.encode(chain(photos, [(BLANK, as_bmp(blank_picture()))], further), backbone)
    return FeatureIndex(settings.settled(), places, store.crop)


def encode_photos(
    sources: Sequence[Path],
    names: Collection[str],
    settings: Features,
    folder: Path,
    device: str,
    threads: int | None,
    weights: Path | None = None,
) -> FeatureIndex:
    """`index_photos` for a command that needs the backbone for nothing else."""

    def load_backbone() -> "Backbone":
        from mmtcheck.runtime.hardware import set_up
        from mmtcheck.vision.backbone import Backbone

        return Backbone(settings, set_up(device, threads), weights)

    return index_photos(sources, names, settings, folder, load_backbone, weights)


def index_digest(path: Path) -> str | None:
    """Of the encoder and each photo's content, wherever in the store they lie. None if a shard is not whole."""
    try:
        index = FeatureIndex.load(path)
    except InputError:
        return None
    shards = {shard for shard, _ in index.photos.values()}
    if any(shard.grid_channels for shard in shards):  # Published features, which no store holds. They may be moved.
        return fingerprint({name: [shard.grid.name, row] for name, (shard, row) in index.photos.items()})
    listings = {shard: shard.grid.with_name(shard.grid.name.replace("grid.npy", "shard.json")) for shard in shards}
    rows = {shard: _photos_in(listing) for shard, listing in listings.items()}
    if not all(rows.values()):
        return None
    return fingerprint([index.settings.name, {name: rows[shard][row] for name, (shard, row) in index.photos.items()}])


class FeatureStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.crop: float | None = PAPER_CROP
        self._places: dict[str, tuple[Shard, int]] = {}
        for listing in sorted(folder.glob("*.shard.json")):
            self._register(listing)

    def encode(
        self, photos: Iterable[tuple[str, bytes]], load_backbone: "Callable[[], Backbone]"
    ) -> dict[str, tuple[Shard, int]]:
        """Where each photo's features lie. The backbone is loaded only if a photo is new."""
        backbone = cache(load_backbone)
        digests, broken = dict[str, str](), list[str]()
        known = len(self._places)

        def new_crops() -> Iterator[tuple[str, np.ndarray]]:
            seen = set(self._places)
            for name, content in photos:
                digests[name] = digest = hashlib.sha256(content).hexdigest()
                if digest in seen:
                    continue
                try:
                    photo = decode_photo(content)
                except BadPhotoError as error:
                    broken.append(f"{name} ({error})")
                    continue
                seen.add(digest)
                yield digest, backbone().crop(photo)

        stream = new_crops()
        for first in stream:
            self._add_encoded(chain([first], islice(stream, SHARD_PHOTOS - 1)), backbone())
        if broken:
            raise InputError(f"Cannot open these photos: {some_of(broken)}. Replace them, or remove their captions.")
        log.info(
            f"Encoded {len(self._places) - known:,} of {len(digests):,} pictures. Any others were cached, or copies."
        )
        return {name: self._places[digest] for name, digest in digests.items()}

    def copy(self, grids: Iterable[tuple[str, str, np.ndarray]]) -> dict[str, tuple[Shard, int]]:
        """Each comes with its photo's name and its checksum. Its pooled vector is the mean of its cells."""
        digests, stream = dict[str, str](), iter(grids)
        while batch := list(islice(stream, SHARD_PHOTOS)):
            digests |= {name: digest for name, digest, _ in batch}
            if new := {digest: grid for _, digest, grid in batch if digest not in self._places}:
                stacked = np.stack(list(new.values()))
                self._add_shard(list(new), [(stacked.mean(1, dtype=np.float32).astype(np.float16), stacked)], None)
        return {name: self._places[digest] for name, digest in digests.items()}

    def agrees_with(self, backbone: "Backbone") -> bool:
        """By the blank picture, which every finished store holds."""
        if (place := self._places.get(hashlib.sha256(as_bmp(blank_picture())).hexdigest())) is None:
            return True
        stored = np.load(place[0].pooled)[place[1]].astype(float)
        [fresh], _ = backbone.encode([backbone.crop(blank_picture())], in_float32=True)
        return bool(np.linalg.norm(fresh - stored) <= ROUNDING * np.linalg.norm(stored))

    def _add_encoded(self, crops: Iterator[tuple[str, np.ndarray]], backbone: "Backbone") -> None:
        """The backbone has a thread of its own, so the next photos are decoded while it runs."""
        digests, batches = list[str](), []
        encoder = ThreadPoolExecutor(1)
        try:
            while batch := dict(islice(crops, BATCH_PHOTOS)):
                digests += batch
                batches.append(encoder.submit(backbone.encode, list(batch.values())))
            self._add_shard(digests, [encoded.result() for encoded in batches], backbone.network.crop)
        finally:
            encoder.shutdown(cancel_futures=True)

    def _add_shard(
        self, digests: list[str], batches: Sequence[tuple[np.ndarray, np.ndarray]], crop: float | None
    ) -> None:
        listing = self._folder / f"{fingerprint(digests)}.shard.json"
        sizes = {}
        for kind, parts in zip(FEATURE_KINDS, zip(*batches, strict=True), strict=True):
            with atomic(getattr(_shard_of(listing), kind)) as file:
                np.save(file, np.concatenate(parts))
                sizes[kind] = file.tell()
        write_json(listing, {"format": FORMAT, "bytes": sizes, "sha256": digests, "crop": crop})
        self._register(listing)

    def _register(self, listing: Path) -> None:
        if not (digests := _photos_in(listing)):
            log.warning(f"The shard {listing} is cut off. Its photos are encoded again.")
            listing.unlink(missing_ok=True)
        elif not self._places:
            self.crop = read_json(listing).get("crop", PAPER_CROP)
        for row, digest in enumerate(digests):
            self._places.setdefault(digest, (_shard_of(listing), row))


def _photos_in(listing: Path) -> list[str]:
    """Their checksums, by row. None of them, unless the shard is whole."""
    try:
        stored = read_json(listing)
        sizes = {kind: getattr(_shard_of(listing), kind).stat().st_size for kind in FEATURE_KINDS}
    except (InputError, FileNotFoundError):
        return []
    check_format(listing, stored, FORMAT)
    return list(stored["sha256"]) if sizes == stored["bytes"] else []


def _shard_of(listing: Path) -> Shard:
    pooled, grid = (listing.with_name(listing.name.replace("shard.json", f"{kind}.npy")) for kind in FEATURE_KINDS)
    return Shard(pooled, grid)
