"""Translate sentences by beam search, under any number of image conditions."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from mmtcheck.nmt.batching import pack
from mmtcheck.nmt.fast.incremental import GuidedDecoder, IncrementalDecoder, OutputLayer
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.vocabulary import EOS, PAD
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.sections import Search

HYPOTHESES_AT_ONCE = 640
TOKENS_AT_ONCE = 8192
BATCH_SHAPES = 16

# Returns the image features of the sentences with the given indices, or None for a text-only model.
FeatureReader = Callable[[Sequence[int]], np.ndarray | None]


def on_device(features: np.ndarray | None, device: torch.device) -> Tensor | None:
    return None if features is None else torch.from_numpy(features).to(device)


def by_length(sources: Sequence[Sequence[int]], most: int) -> Iterator[list[int]]:
    """The indices of `sources`, in batches of about equal length with at most `most` sentences."""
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
    device, embedding, guidance = network.device, network.embedding.weight, search.only_guidance
    output = OutputLayer(embedding, in_int8=search.precision == "auto")
    translations: dict[str, list[list[int]]] = {name: [[] for _ in sources] for name in conditions}
    batches = list(by_length(sources, min(256, HYPOTHESES_AT_ONCE // search.beam)))
    for numbers in progress(batches, "batches translated", len(batches)):
        tokens, packing = pack([sources[number] for number in numbers], device)
        text, blind = network.encode(tokens, packing), None
        for name, features_of in conditions.items():
            image = on_device(features_of(numbers), device)
            memory = network.fuse(text, packing, image)
            if guidance == 1 or image is None:
                decoder = IncrementalDecoder(network, memory, output)
            else:
                blind = blind or network.fuse_blind(text, packing, image)
                decoder = GuidedDecoder(network, memory, output, blind, guidance)
            found = beam_search(decoder, len(numbers), search, device)
            for number, ids in zip(numbers, found, strict=True):
                translations[name][number] = ids
    return translations


def beam_search(decoder: IncrementalDecoder, count: int, settings: Search, device: torch.device) -> list[list[int]]:
    """The best translation of each of `count` sentences, without its EOS.

    As in fairseq, a sentence is done once `beam` hypotheses have ended, and the best mean log-probability wins.
    """
    beam, leaving = settings.beam, max(1, count // BATCH_SHAPES)
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(count)]
    active = list(range(count))
    # One hypothesis for each sentence at first, and `beam` of them after that.
    tokens = torch.full((count, 1, 1), EOS, device=device)
    scores = torch.zeros(count, 1, device=device)
    for step in range(settings.max_length + 1):
        alive = tokens.size(1)
        scores, parents, words = _best_extensions(decoder, tokens[:, :, -1], scores, step, settings)
        tokens = torch.cat([tokens.take_along_dim(parents[:, :, None], 1), words[:, :, None]], dim=2)
        ends = words == EOS

        ended = ends[:, :beam] & scores[:, :beam].isfinite()
        rows = ended.nonzero()[:, 0].tolist()
        ended_scores, ended_tokens = scores[:, :beam][ended].tolist(), tokens[:, :beam][ended].tolist()
        for row, score, ids in zip(rows, ended_scores, ended_tokens, strict=True):
            if len(finished[active[row]]) < beam:
                finished[active[row]].append((score / (step + 1), ids[1:-1]))
        unfinished = [row for row, sentence in enumerate(active) if len(finished[sentence]) < beam]
        if not unfinished or step == settings.max_length:
            break

        # oneDNN compiles a kernel for each shape, so finished sentences leave a few at a time.
        done = [row for row, sentence in enumerate(active) if len(finished[sentence]) == beam]
        padding = -len(unfinished) % leaving if len(unfinished) > leaving else 0
        staying = unfinished + done[:padding]
        kept = torch.tensor(staying, device=device)[:, None]
        best = ends.byte().argsort(dim=1, stable=True)[kept.squeeze(1), :beam]
        tokens, scores = tokens[kept, best], scores.masked_fill(ends, -torch.inf)[kept, best]
        hypotheses = kept * alive + parents[kept, best]
        decoder.select(hypotheses.flatten(), kept.squeeze(1))
        active = [active[row] for row in staying]
    return [max(hypotheses, key=lambda found: found[0], default=(0.0, []))[1] for hypotheses in finished]


def _best_extensions(
    decoder: IncrementalDecoder, last: Tensor, scores: Tensor, step: int, settings: Search
) -> tuple[Tensor, Tensor, Tensor]:
    """The scores, parent hypotheses and words of the best candidates: twice the beam, since half may be EOS."""
    bans = scores.new_zeros(decoder.words)
    bans[PAD] = -torch.inf
    if step == 0:
        bans[EOS] = -torch.inf
    elif step == settings.max_length:
        bans[:EOS] = bans[EOS + 1 :] = -torch.inf
    wanted = min(2 * settings.beam, decoder.words - 1)
    log_probs, words = (part.view(len(scores), -1) for part in decoder.next_words(last.flatten(), bans, wanted))
    totals, chosen = (scores.repeat_interleave(wanted, dim=1) + log_probs).topk(wanted)
    return totals, chosen // wanted, words.gather(1, chosen)
