"""The two strategies that run one sequence at a time, with no padding and no custom attention."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import torch
from PIL import Image
from torch import Tensor

from mmtcheck.models.local.chat_template import is_per_token
from mmtcheck.models.local.decoding import Strategy, by_prompt, guided_logits
from mmtcheck.models.local.loading import input_device
from mmtcheck.models.protocol import Request, Response, Responses

GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}
Inputs = dict[str, Any]


class PlainStrategy(Strategy):
    """One call of transformers for each request. It works for every model, and the others must agree with it."""

    @torch.inference_mode()
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        for prompt, group in by_prompt(requests).items():
            inputs = self.encoder_cache.network_inputs(self.template.inputs(prompt, photo), group[0].photo)
            blind = None
            if self.is_guided(photo):
                blind = self.encoder_cache.network_inputs(self.template.inputs(prompt, None), "")
            for request in group:
                respond = self._generate if request.text is None else self._score
                yield request, respond(request, inputs, blind)

    def _generate(self, request: Request, inputs: Inputs, blind: Inputs | None) -> Response:
        """Only `generate` knows every model's state between steps. So with guidance, each step reads all again."""
        hypothesis, length = self.new_hypothesis(request.prompt), inputs["input_ids"].size(1)
        if blind:
            hypothesis.extend(int(self._logits(hypothesis.ids, inputs, blind)[-1].argmax()) for _ in repeat(None))
            return hypothesis.response(length)

        def stops(ids: Tensor, *_: object, **__: object) -> Tensor:
            return torch.tensor([hypothesis.stops_after(ids[0, length:].tolist())], device=ids.device)

        ids = self.network.generate(
            **inputs,
            **GREEDY,
            eos_token_id=list(hypothesis.end_ids),
            max_new_tokens=hypothesis.max_tokens,
            stopping_criteria=[stops],
            return_dict_in_generate=False,
        )
        hypothesis.extend(ids[0, length:].tolist())
        return hypothesis.response(length)

    def _score(self, request: Request, inputs: Inputs, blind: Inputs | None) -> Response:
        continuation = self.template.continuation(request)
        return continuation.response(self._logits(continuation.ids, inputs, blind)[:-1], inputs["input_ids"].size(1))

    def _logits(self, ids: Sequence[int], inputs: Inputs, blind: Inputs | None = None) -> Tensor:
        """After the prompt, and after each of the `ids` that follow it."""
        length = inputs["input_ids"].size(1)
        longer = {name: _extended(value, len(ids)) for name, value in inputs.items() if is_per_token(value, length)}
        longer["input_ids"][0, length:] = torch.tensor(ids)
        logits = self.network(**inputs | longer).logits[0, -len(ids) - 1 :]
        return guided_logits(logits, self._logits(ids, blind), self.guidance) if blind else logits


@dataclass
class DecoderState:
    """The KV cache, and any recurrent state, after some tokens. `masks` have an entry for each of those tokens."""

    network: Any
    cache: Any
    masks: dict[str, Tensor]
    position: int

    def fork(self) -> Self:
        return replace(self, cache=copy.deepcopy(self.cache))

    def advance(self, ids: Sequence[int], logits_kept: int = 1) -> Tensor:
        self.masks = {name: _extended(mask, len(ids)) for name, mask in self.masks.items()}
        tokens = torch.tensor([ids], device=input_device(self.network))
        positions = self.position + torch.arange(len(ids), device=tokens.device)[None]
        self.position += len(ids)
        inputs = {"input_ids": tokens, "position_ids": positions, **self.masks}
        return self.network(**inputs, cache=self.cache, use_cache=True, logits_to_keep=logits_kept).logits[0]


@dataclass
class GuidedState:
    """The states with the photo and without, which advance together."""

    seeing: DecoderState
    blind: DecoderState
    guidance: float

    def fork(self) -> Self:
        return replace(self, seeing=self.seeing.fork(), blind=self.blind.fork())

    def advance(self, ids: Sequence[int], logits_kept: int = 1) -> Tensor:
        return guided_logits(self.seeing.advance(ids, logits_kept), self.blind.advance(ids, logits_kept), self.guidance)


State = DecoderState | GuidedState


def _best_tokens(state: State, logits: Tensor) -> Iterator[int]:
    """Endless. `logits` are those after the latest token."""
    while True:
        token = int(logits.argmax())
        yield token
        logits = state.advance([token])


class ForkedStrategy(Strategy):
    """Prefills each photo and prompt once, and copies the cache for each request.

    It suits layers that carry a state from token to token, as in Qwen3.5 and LFM2-VL, which packing would mix up.
    """

    @torch.inference_mode()
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        grouped = by_prompt(requests)
        seeing, blind = (self._after_prompts(list(grouped), shown, requests[0].photo) for shown in (photo, None))
        for group, (after_prompt, logits, prompt_tokens) in zip(grouped.values(), seeing, strict=True):
            state: State = after_prompt
            if self.is_guided(photo):
                blind_state, blind_logits, _ = next(blind)
                state = GuidedState(after_prompt, blind_state, self.guidance)
                logits = guided_logits(logits, blind_logits, self.guidance)
            for request in group:
                yield request, self._respond(request, state.fork(), logits, prompt_tokens)

    def _after_prompts(
        self, prompts: Sequence[str], photo: Image.Image | None, checksum: str
    ) -> Iterator[tuple[DecoderState, Tensor, int]]:
        """For each, the state, the logits and the number of tokens. Nothing is computed until the first is taken."""
        prefix, suffixes = self.template.split(prompts, photo)
        after_prefix = self._prefill(self.encoder_cache.network_inputs(prefix, checksum), photo)
        for suffix in suffixes.values():
            state = after_prefix.fork()
            yield state, state.advance(suffix), prefix["input_ids"].size(1) + len(suffix)

    def _prefill(self, inputs: Inputs, photo: Image.Image | None) -> DecoderState:
        cache = self.network(**inputs, use_cache=True, logits_to_keep=1).cache
        masks = {name: mask for name, mask in inputs.items() if name in ("attention_mask", "cross_attention_mask")}
        return DecoderState(self.network, cache, masks, self.position_after(inputs["input_ids"].size(1), photo))

    def _respond(self, request: Request, state: State, logits: Tensor, prompt_tokens: int) -> Response:
        if request.text is None:
            hypothesis = self.new_hypothesis(request.prompt)
            hypothesis.extend(_best_tokens(state, logits))
            return hypothesis.response(prompt_tokens)
        continuation = self.template.continuation(request)
        if fed := continuation.ids[:-1]:
            logits = torch.cat([logits, state.advance(fed, len(fed))])
        return continuation.response(logits, prompt_tokens)


def _extended(value: Tensor, count: int) -> Tensor:
    """A per-token input, such as a mask or token types, with its last entry repeated for `count` more tokens."""
    return torch.cat([value, value[:, -1:].repeat_interleave(count, dim=1)], dim=1)
