"""The two strategies that run one sequence at a time, with no padding and no custom attention."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from PIL import Image
from torch import Tensor

from mmtcheck.models.local.chat_template import is_per_token
from mmtcheck.models.local.decoding import Strategy, by_prompt
from mmtcheck.models.protocol import Request, Response, Responses

GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}


class PlainStrategy(Strategy):
    """One call of transformers for each request. It works for every model, and the others must agree with it."""

    @torch.inference_mode()
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        for prompt, group in by_prompt(requests).items():
            inputs = self.encoder_cache.network_inputs(self.template.inputs(prompt, photo), group[0].photo)
            for request in group:
                respond = self._generate if request.text is None else self._score
                yield request, respond(request, inputs)

    def _generate(self, request: Request, inputs: dict[str, Any]) -> Response:
        """The tokens come from `generate`, since only it knows how to carry every model's state between steps."""
        hypothesis, length = self.new_hypothesis(request.prompt), inputs["input_ids"].size(1)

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

    def _score(self, request: Request, inputs: dict[str, Any]) -> Response:
        continuation, length = self.template.continuation(request), inputs["input_ids"].size(1)
        count = len(continuation.ids)
        longer = {name: _extended(value, count) for name, value in inputs.items() if is_per_token(value, length)}
        longer["input_ids"][0, length:] = torch.tensor(continuation.ids)
        logits = self.network(**inputs | longer).logits[0, -count - 1 : -1]
        return continuation.response(logits, length)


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
        tokens = torch.tensor([ids], device=self.network.device)
        positions = self.position + torch.arange(len(ids), device=tokens.device)[None]
        self.position += len(ids)
        inputs = {"input_ids": tokens, "position_ids": positions, **self.masks}
        return self.network(**inputs, cache=self.cache, use_cache=True, logits_to_keep=logits_kept).logits[0]

    def best_tokens(self, logits: Tensor) -> Iterator[int]:
        """Endless. `logits` are those after the latest token."""
        while True:
            token = int(logits.argmax())
            yield token
            logits = self.advance([token])


class ForkedStrategy(Strategy):
    """Prefills each photo and prompt once, and copies the cache for each request.

    It suits layers that carry a state from token to token, as in Qwen3.5 and LFM2-VL, which packing would mix up.
    """

    @torch.inference_mode()
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        grouped = by_prompt(requests)
        prefix, suffixes = self.template.split(list(grouped), photo)
        after_prefix = self._prefill(self.encoder_cache.network_inputs(prefix, requests[0].photo), photo)
        for prompt, group in grouped.items():
            after_prompt = after_prefix.fork()
            logits = after_prompt.advance(suffixes[prompt])
            prompt_tokens = prefix["input_ids"].size(1) + len(suffixes[prompt])
            for request in group:
                yield request, self._respond(request, after_prompt.fork(), logits, prompt_tokens)

    def _prefill(self, inputs: dict[str, Any], photo: Image.Image | None) -> DecoderState:
        cache = self.network(**inputs, use_cache=True, logits_to_keep=1).cache
        masks = {name: mask for name, mask in inputs.items() if name in ("attention_mask", "cross_attention_mask")}
        return DecoderState(self.network, cache, masks, self.position_after(inputs["input_ids"].size(1), photo))

    def _respond(self, request: Request, state: DecoderState, logits: Tensor, prompt_tokens: int) -> Response:
        if request.text is None:
            hypothesis = self.new_hypothesis(request.prompt)
            hypothesis.extend(state.best_tokens(logits))
            return hypothesis.response(prompt_tokens)
        continuation = self.template.continuation(request)
        if fed := continuation.ids[:-1]:
            logits = torch.cat([logits, state.advance(fed, len(fed))])
        return continuation.response(logits, prompt_tokens)


def _extended(value: Tensor, count: int) -> Tensor:
    """A per-token input, such as a mask or token types, with its last entry repeated for `count` more tokens."""
    return torch.cat([value, value[:, -1:].repeat_interleave(count, dim=1)], dim=1)
