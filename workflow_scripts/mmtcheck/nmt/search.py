"""Batched beam search, by fairseq's rules: a sentence ends once `beam` hypotheses have, and the one with
the best mean log-probability wins."""

import torch
from torch import Tensor

from mmtcheck.nmt.fast.incremental import IncrementalDecoder
from mmtcheck.nmt.vocabulary import EOS, PAD
from mmtcheck.settings.sections import Search


def beam_search(decoder: IncrementalDecoder, count: int, settings: Search, device: torch.device) -> list[list[int]]:
    """The best translation of each of `count` sentences, without its EOS."""
    beam = settings.beam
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
        for row, score, ids in zip(
            rows, scores[:, :beam][ended].tolist(), tokens[:, :beam][ended].tolist(), strict=True
        ):
            if len(finished[active[row]]) < beam:
                finished[active[row]].append((score / (step + 1), ids[1:-1]))
        going = [row for row, sentence in enumerate(active) if len(finished[sentence]) < beam]
        if not going or step == settings.max_length:
            break

        kept = torch.tensor(going, device=device)[:, None]
        best = ends.byte().argsort(dim=1, stable=True)[kept.squeeze(1), :beam]
        tokens, scores = tokens[kept, best], scores.masked_fill(ends, -torch.inf)[kept, best]
        hypotheses = kept * alive + parents[kept, best]
        decoder.select(hypotheses.flatten(), kept.squeeze(1))
        active = [active[row] for row in going]
    return [max(hypotheses, key=lambda found: found[0], default=(0.0, []))[1] for hypotheses in finished]


def _best_extensions(
    decoder: IncrementalDecoder, last: Tensor, scores: Tensor, step: int, settings: Search
) -> tuple[Tensor, Tensor, Tensor]:
    """Twice the beam, since half may end here: their scores, the hypotheses they extend, and their words."""
    bans = scores.new_zeros(decoder.words)
    bans[PAD] = -torch.inf
    if step == 0:
        bans[EOS] = -torch.inf
    elif step == settings.max_length:
        bans[:EOS] = bans[EOS + 1 :] = -torch.inf
    wanted = min(2 * settings.beam, decoder.words - 1)
    gains, words = (part.view(len(scores), -1) for part in decoder.next_words(last.flatten(), bans, wanted))
    totals, chosen = (scores.repeat_interleave(wanted, dim=1) + gains).topk(wanted)
    return totals, chosen // wanted, words.gather(1, chosen)
