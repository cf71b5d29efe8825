"""One text at a time, from a copy of the network's state after the photo.

Nothing is padded or masked, so it suits layers that carry a state from token to token, as in Qwen3.5 and LFM2-VL.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from PIL import Image

from mmtcheck.systems.asked.questions import Question
from mmtcheck.systems.asked.vlm.asking import Answers, Asking, by_prompt, token_losses
from mmtcheck.systems.asked.vlm.chat import grown


@dataclass
class Reading:
    """A network's state after some tokens. `masks` have an entry for each of those."""

    network: Any
    cache: Any
    masks: dict[str, torch.Tensor]
    position: int

    def fork(self) -> Self:
        return replace(self, cache=copy.deepcopy(self.cache))

    def read(self, ids: Sequence[int], logits_kept: int = 1) -> torch.Tensor:
        self.masks = {name: grown(mask, len(ids)) for name, mask in self.masks.items()}
        tokens = torch.tensor([ids], device=self.network.device)
        positions = self.position + torch.arange(len(ids), device=tokens.device)[None]
        self.position += len(ids)
        inputs = {"input_ids": tokens, "position_ids": positions, **self.masks}
        return self.network(**inputs, cache=self.cache, use_cache=True, logits_to_keep=logits_kept).logits[0]


class ForkedAsking(Asking):
    @torch.inference_mode()
    def ask(self, photo: Image.Image | None, questions: Sequence[Question]) -> Answers:
        grouped = by_prompt(questions)
        head, rests = self.chat.split(list(grouped), photo)
        head = self.encodings.prepared(head, questions[0].photo)
        cache = self.network(**head, use_cache=True, logits_to_keep=1).cache
        length = head["input_ids"].size(1)
        masks = {name: mask for name, mask in head.items() if name in ("attention_mask", "cross_attention_mask")}
        after_head = Reading(self.network, cache, masks, self.position_after(length, photo))
        for prompt, own in grouped.items():
            after_prompt = after_head.fork()
            first_logits = after_prompt.read(rests[prompt])
            for question in own:
                yield from self._answer(question, after_prompt.fork(), first_logits, length + len(rests[prompt]))

    def _answer(self, question: Question, reading: Reading, logits: torch.Tensor, prompt_tokens: int) -> Answers:
        if question.text is None:
            writing = self.writing(question.prompt)
            writing.ids.append(int(logits.argmax()))
            while not writing.is_over():
                writing.ids.append(int(reading.read(writing.ids[-1:]).argmax()))
            yield question, writing.answer(prompt_tokens)
            return
        text = self.chat.text(question)
        if len(text.ids) > 1:
            logits = torch.cat([logits, reading.read(text.ids[:-1], len(text.ids) - 1)])
        yield question, text.scored(token_losses(logits, text.ids), prompt_tokens)
