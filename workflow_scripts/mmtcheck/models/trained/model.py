"""A model trained here, behind the protocol that all models share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest
from math import isqrt
from operator import eq
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.models.fairseq.commands import Fairseq
from mmtcheck.models.protocol import Internals, LineRequests, Model, Request, Response, Responses
from mmtcheck.models.system import Context
from mmtcheck.models.trained.training import open_features
from mmtcheck.nmt.analysis import attention_maps, mean_gate, target_losses
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import load_model
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.translation import FeatureReader, translate
from mmtcheck.nmt.vocabulary import EOS
from mmtcheck.outputs.run import AttentionMap
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import Features, Settings
from mmtcheck.storage.files import fingerprint
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, WRONG
from mmtcheck.testsets.pictures import pictures_of, read_pictures
from mmtcheck.testsets.test_set import Shown, TestSet
from mmtcheck.vision.features import FeatureIndex, ImageFeatures
from mmtcheck.vision.store import index_photos

# [photo, line]. The requests of one line differ only in their photo.
Grid = list[list[Request]]


class TrainedModel(Model):
    """It reads features and no pixels, so its requests name each picture by its name in their index.

    Rounding depends on a sentence's place in its batch. So a line has one place for all its photos, and a network
    that ignores them gives exactly the same numbers with each.
    """

    has_likelihoods = True

    def __init__(self, path: Path, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._device = set_up(context.device, context.threads)
        network, self._card = load_model(path)
        self._network = network.to(self._device)
        self._codec = Codec(self._card.codec)
        self._source_ids = cache(self._codec.encode_source)
        self._target_ids = cache(self._codec.encode_target)
        self._images: ImageFeatures | None = None
        self._generated: dict[Request, list[int]] = {}
        self._losses: dict[Request, float] = {}
        self.has_token_losses = self._card.features is not None

    def libraries(self) -> list[str]:
        return ["torch", "subword-nmt", *(["timm", "pillow"] if self._card.features else [])]

    def prepare(self, test: TestSet) -> TestSet:
        if (trained_on := self._card.features) is None:
            sources = {name: [shown.source for shown in draw] for name, draw in test.draws.items()}
            other_sources = {name: test.draws[name] for name in sources if sources[name] != list(test.sources)}
            return replace(test, draws={RIGHT.name: test.showing([None] * len(test))} | other_sources)
        if not test.images:
            raise InputError(f"This model reads images, so the set {test.path.name} needs photos.")
        self._images = images = open_features(self._card.system, self._index_of(test, trained_on))
        assert images
        if images.index.settings.name != trained_on.name:
            raise InputError(
                f"The features of {test.path.name} come from {images.index.settings.name}, but the model was trained "
                f"on {trained_on.name}. Encode both with the same backbone."
            )
        images.require([name for name, shown in pictures_of(test).items() if not shown.transform])
        # Features that were made elsewhere have no transformed pictures.
        known = images.index.photos
        return test.with_draws([name for name, draw in test.draws.items() if all(s.picture in known for s in draw)])

    def _index_of(self, test: TestSet, settings: Features) -> Path | None:
        """The index of the test set's features. If none is given, or it lacks pictures, the photos are encoded."""
        given, places, pictures = test.files.features, test.files.photos, pictures_of(test)
        if not places or (given and pictures.keys() <= FeatureIndex.load(given).photos.keys()):
            return given
        from mmtcheck.vision.backbone import Backbone

        folder, weights = self._context.cache / "features", self._context.backbone_weights
        photos = [name for name, shown in pictures.items() if not shown.transform]
        transformed = read_pictures(test.files, [shown for shown in pictures.values() if shown.transform])
        backbone = partial(Backbone, settings, self._device, weights)
        index = index_photos(places, photos, settings, folder, backbone, weights, transformed)
        index.save(path := folder / f"{fingerprint([settings.name, *map(str, index.photos.items())])}.json")
        return path

    def request(self, prompt: str, shown: Shown, line: int) -> Request:
        return Request(prompt, shown.picture, line=line)

    def content_of(self, picture: str) -> Hashable:
        return self._images.index.photos[picture] if self._images else picture

    def generate(self, requests: Sequence[Request]) -> Responses:
        for grid in _grids(requests):
            for row, found in zip(grid, self._search(grid).values(), strict=True):
                self._generated.update(zip(row, found, strict=True))
        return ((request, Response(self._codec.decode(self._generated[request]))) for request in requests)

    def _search(self, grid: Grid) -> dict[str, list[list[int]]]:
        sources, settings = [self._source_ids(request.prompt) for request in grid[0]], self._settings
        if settings.engine != "fairseq":
            return translate(self._network, sources, self._readers(grid), settings.search.at(self.guidance))
        images, context = self._images, self._context
        photos = {f"photos{n}": [request.photo for request in row] if images else [] for n, row in enumerate(grid)}
        with TemporaryDirectory() as scratch:
            fairseq = Fairseq(settings.fairseq.python, self._card, Path(scratch), context.device, context.threads)
            index = images.index_path if images else None
            return fairseq.translate(self._network.state_dict(), sources, photos, index, settings.search)

    def loglikelihood(self, requests: Sequence[Request]) -> Responses:
        """Two texts that the vocabulary cannot tell apart get one loss, so that they tie whatever the rounding."""
        by_subwords: dict[tuple[Request, tuple[int, ...]], float] = {}
        for grid in _grids(requests):
            examples = [Example(self._source_ids(r.prompt), self._target_ids(str(r.text))) for r in grid[0]]
            ends = [self._codec.target_ends(str(r.text)) for r in grid[0]] if self.has_token_losses else None
            by_row = target_losses(self._network, examples, self._readers(grid), self.guidance)
            for row, losses in zip(grid, by_row.values(), strict=True):
                for n, (request, example) in enumerate(zip(row, examples, strict=True)):
                    key = request._replace(text=None), tuple(example.target)
                    mean = max(float(losses.totals[n]) / len(example.target), 0.0)
                    self._losses[request] = by_subwords.setdefault(key, mean)
                    rounded = [round(subword, 4) for subword in losses.by_subword[n]]
                    tokens = list(zip(ends[n], rounded, strict=True)) if ends else None
                    yield request, Response(loss=self._losses[request], tokens=tokens)

    def internals(self, by_draw: Mapping[str, Sequence[LineRequests]]) -> Internals:
        if not self._images:
            return Internals({}, {})
        right, measured = by_draw[RIGHT.name], {}
        firsts = [line.all[0] for line in right if line.all]
        gate = mean_gate(self._network, [self._source_ids(request.prompt) for request in firsts], self._reader(firsts))
        if gate is not None:
            measured[RIGHT.name] = {"gate": gate}
        for draw in filter(WRONG.covers, by_draw):
            pairs = [(a.reference, b.reference) for a, b in zip(right, by_draw[draw], strict=True)]
            if signs := [np.sign(self._losses[b] - self._losses[a]) for a, b in pairs if a and b]:
                measured[draw] = {"contrastive": float(50 + 50 * np.mean(signs))}
        return Internals(measured, self._attention(by_draw, self._images))

    def _attention(
        self, by_draw: Mapping[str, Sequence[LineRequests]], images: ImageFeatures
    ) -> dict[str, dict[int, AttentionMap]]:
        """Where selective attention looked as it wrote the first subword that the first wrong photo changes."""
        cells, system = images.shape[0], self._card.system
        if system.fusion != "selective" or system.noise or isqrt(cells) ** 2 != cells or cells == 1:
            return {}
        shared = {}  # For each line that changes, the number of subwords before the change.
        for line, (right, wrong) in enumerate(zip(by_draw[RIGHT.name], by_draw.get(FIRST_WRONG, ()), strict=False)):
            if right.translation and wrong.translation:
                first, second = self._generated[right.translation], self._generated[wrong.translation]
                if first != second:
                    shared[line] = [*map(eq, first, second), False].index(False)
        maps = {}
        for draw in (RIGHT.name, FIRST_WRONG):
            requests = [by_draw[draw][line].all[0] for line in shared]
            examples = [
                Example(self._source_ids(request.prompt), [*self._generated[request], EOS][: count + 1])
                for request, count in zip(requests, shared.values(), strict=True)
            ]
            found = attention_maps(self._network, examples, self._reader(requests))
            maps[draw] = {
                line: AttentionMap(percent=[round(100 * w, 1) for w in weights.tolist()], crop=images.index.crop)
                for line, weights in zip(shared, found, strict=True)
            }
        return maps

    def _reader(self, requests: Sequence[Request]) -> FeatureReader:
        images = self._images
        return lambda numbers: images.read([requests[number].photo for number in numbers]) if images else None

    def _readers(self, grid: Grid) -> dict[str, FeatureReader]:
        return {str(number): self._reader(row) for number, row in enumerate(grid)}


def _grids(requests: Sequence[Request]) -> Iterator[Grid]:
    """A line's requests that differ only in their photo form a column, and no grid has two columns of one line.

    So the references fill one grid, and the rivals another. A column with fewer photos than others repeats its last.
    """
    by_line = defaultdict[int, dict[tuple[str, str | None], list[Request]]](lambda: defaultdict(list))
    for request in requests:
        by_line[request.line or 0][request.prompt, request.text].append(request)
    for groups in zip_longest(*(by_line[line].values() for line in sorted(by_line))):
        lines = [group for group in groups if group]
        yield [[line[min(n, len(line) - 1)] for line in lines] for n in range(max(map(len, lines)))]
