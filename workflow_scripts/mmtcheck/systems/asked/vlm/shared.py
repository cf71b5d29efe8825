"""All questions about one photo, with their work shared.

The photo and the words that all prompts start with go through the network once. The rest of each prompt follows
once, in a batch, and from there its reference, its rival and its translation.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from mmtcheck.systems.asked.questions import Answer, Question
from mmtcheck.systems.asked.vlm.plain import PlainAsking, is_by_token


def _common(sequences: Sequence[Sequence[int]]) -> int:
    """How many first items all share."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


@dataclass
class Rows:
    """Texts so far: their keys and values, which of those are no padding, and each one's next position."""

    network: Any
    cache: Any
    real: Tensor
    positions: Tensor

    def taken(self, rows: Sequence[int]) -> Self:
        chosen, cache = torch.tensor(rows, device=self.real.device), copy.deepcopy(self.cache)
        cache.reorder_cache(chosen)
        return type(self)(self.network, cache, self.real[chosen], self.positions[chosen])

    def extend(self, pieces: Sequence[Sequence[int]], logits_kept: int) -> Tensor:
        """Pads on the left, so that the logits of the last positions are those of every row's last tokens."""
        width = max(map(len, pieces))
        ids = torch.tensor(
            [[piece[0]] * (width - len(piece)) + list(piece) for piece in pieces], device=self.real.device
        )
        real = torch.arange(width, 0, -1, device=ids.device) <= ids.new_tensor(list(map(len, pieces)))[:, None]
        positions = self.positions[:, None] + (real.cumsum(1) - 1).clamp_min(0)
        self.real, self.positions = torch.cat([self.real, real], dim=1), positions[:, -1] + 1
        inputs = {"input_ids": ids, "attention_mask": self.real.long(), "position_ids": positions, "cache": self.cache}
        return self.network(**inputs, use_cache=True, logits_to_keep=logits_kept).logits.float()


class SharedAsking:
    def __init__(self, plain: PlainAsking, batch_size: int) -> None:
        self._plain, self._batch_size = plain, batch_size

    @torch.inference_mode()
    def answers(self, photo: Image.Image | None, questions: Sequence[Question]) -> Iterator[tuple[Question, Answer]]:
        by_prompt = defaultdict(list)
        for question in questions:
            by_prompt[question.prompt].append(question)
        start, rests = self._start(photo, list(by_prompt))
        prompts = sorted(by_prompt, key=lambda prompt: len(rests[prompt]))
        for first in range(0, len(prompts), self._batch_size):
            batch = prompts[first : first + self._batch_size]
            rows = start.taken([0] * len(batch))
            logits = rows.extend([rests[prompt] for prompt in batch], 1)[:, 0]
            asked = [(row, question) for row, prompt in enumerate(batch) for question in by_prompt[prompt]]
            yield from self._losses(rows, logits, [pair for pair in asked if pair[1].text is not None])
            yield from self._translations(rows, logits, [pair for pair in asked if pair[1].text is None])

    def _start(self, photo: Image.Image | None, prompts: Sequence[str]) -> tuple[Rows, dict[str, list[int]]]:
        """The processor sees the photo once. It changes only the start of a chat, so each end is as written."""
        plain, network = self._plain, self._plain.network
        inputs, written = plain.inputs(prompts[0], photo), [plain.ids(plain.chat(prompt, photo)) for prompt in prompts]
        processed, shared = inputs["input_ids"][0].tolist(), min(_common(written), min(map(len, written)) - 1)
        length = len(processed) - len(written[0][shared:])
        if processed[length:] != written[0][shared:]:
            raise NotImplementedError("The photo does not stand before the prompt.")
        cut = {name: value[:, :length] for name, value in inputs.items() if is_by_token(value, len(processed))}
        cache = network(**inputs | cut, use_cache=True, logits_to_keep=1).cache
        # Qwen's models number a photo's tokens by row and column, so the text goes on from an earlier position.
        shift = getattr(network.base_model, "rope_deltas", None) if photo else None
        real = torch.ones(1, length, dtype=torch.bool, device=network.device)
        rows = Rows(network, cache, real, real.sum(1) + (0 if shift is None else shift.flatten()))
        return rows, {prompt: ids[shared:] for prompt, ids in zip(prompts, written, strict=True)}

    def _losses(
        self, rows: Rows, logits: Tensor, asked: Sequence[tuple[int, Question]]
    ) -> Iterator[tuple[Question, Answer]]:
        texts = [(row, question, self._plain.answer_ids(question)) for row, question in asked]
        texts.sort(key=lambda text: len(text[2]))
        # In two halves by length there is less padding, and the logits take less memory.
        for half in filter(None, (texts[: len(texts) // 2], texts[len(texts) // 2 :])):
            pieces = [ids[:-1] or ids for *_, ids in half]
            following = rows.taken([row for row, *_ in half]).extend(pieces, max(map(len, pieces)))
            for (row, question, ids), own in zip(half, following, strict=True):
                predictions = torch.cat([logits[row, None], own[len(own) + 1 - len(ids) :]])
                yield question, Answer(loss=F.cross_entropy(predictions, torch.tensor(ids, device=own.device)).item())

    def _translations(
        self, rows: Rows, logits: Tensor, asked: Sequence[tuple[int, Question]]
    ) -> Iterator[tuple[Question, Answer]]:
        """Greedy. A row leaves the batch as it ends."""
        going = [(row, question, list[int](), self._plain.longest_answer(question.prompt)) for row, question in asked]
        while going:
            words, kept = logits.argmax(-1).tolist(), []
            for row, question, ids, longest in going:
                ids.append(words[row])
                if ids[-1] in self._plain.ends or len(ids) == longest:
                    yield question, self._plain.written(ids)
                else:
                    kept.append((row, question, ids, longest))
            if kept:
                rows = rows if len(kept) == len(words) else rows.taken([row for row, *_ in kept])
                logits = rows.extend([ids[-1:] for _, _, ids, _ in kept], 1)[:, 0]
            going = [(row, *own[1:]) for row, own in enumerate(kept)]
