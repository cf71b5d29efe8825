"""Translate sentences with a trained network, under any number of image conditions."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch

from mmtcheck.nmt.batching import pack
from mmtcheck.nmt.fast.best_words import OutputLayer
from mmtcheck.nmt.fast.incremental import IncrementalDecoder
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.search import beam_search
from mmtcheck.runtime.bfloat16 import has_bfloat16
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.sections import Search

HYPOTHESES_AT_ONCE = 640
TOKENS_AT_ONCE = 8192
BFLOAT16_WORDS = 1000  # With fewer, the output layer is too small a part of the work to gain from it.

# From the numbers of some sentences to their image features.
FeatureReader = Callable[[Sequence[int]], np.ndarray | None]


def by_length(sources: Sequence[Sequence[int]], most: int) -> Iterator[list[int]]:
    """The sentences' numbers, in batches of about equal length."""
    batch: list[int] = []
    for number in sorted(range(len(sources)), key=lambda number: len(sources[number])):
        if batch and (len(batch) == most or (len(batch) + 1) * len(sources[number]) > TOKENS_AT_ONCE):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


@torch.inference_mode()
def translate(
    network: Transformer, sources: Sequence[Sequence[int]], conditions: Mapping[str, FeatureReader], search: Search
) -> dict[str, list[list[int]]]:
    """Each condition's translations, in the sentences' order. The text is encoded once for all of them."""
    device, embedding = network.device, network.embedding.weight
    is_rough = search.precision == "auto" and len(embedding) >= BFLOAT16_WORDS and has_bfloat16(device)
    output = OutputLayer(embedding, torch.bfloat16 if is_rough else torch.float32)
    translations: dict[str, list[list[int]]] = {name: [[] for _ in sources] for name in conditions}
    batches = list(by_length(sources, min(256, HYPOTHESES_AT_ONCE // search.beam)))
    for numbers in progress(batches, "batches translated", len(batches)):
        tokens, packing = pack([sources[number] for number in numbers], device)
        text = network.encode(tokens, packing)
        for name, features_of in conditions.items():
            features = features_of(numbers)
            memory = network.fuse(text, packing, None if features is None else torch.from_numpy(features).to(device))
            found = beam_search(IncrementalDecoder(network, memory, output), len(numbers), search, device)
            for number, ids in zip(numbers, found, strict=True):
                translations[name][number] = ids
    return translations
