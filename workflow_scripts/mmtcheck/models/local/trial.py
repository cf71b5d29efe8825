"""Chooses the fastest strategy whose losses agree with plain calls.

Models differ in where they put the photo and how they number positions, so this is tried on each model as it loads.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from mmtcheck.errors import InputError, StepError
from mmtcheck.models.local.chat_template import ChatTemplate, trial_photo
from mmtcheck.models.local.decoding import Strategy
from mmtcheck.models.local.images import EncoderCache
from mmtcheck.models.local.loading import first_line, has_only_attention, is_offloaded, is_out_of_memory
from mmtcheck.models.local.packed import PackedStrategy
from mmtcheck.models.local.sequential import ForkedStrategy, PlainStrategy
from mmtcheck.models.local.trees import ATTENTION
from mmtcheck.models.protocol import Request, Response
from mmtcheck.runtime.progress import log

# In nats, for the mean absolute difference per token. Comparing mean losses would let errors cancel.
TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.02, torch.bfloat16: 0.15}
SHORT, LONG = 'Translate: "A cat."', 'Write in German: "Two old dogs are running through the snow near a lake."'
WITH_PHOTO = Request(SHORT, "trial", "Eine Katze sitzt auf der Mauer und schaut.")
WITHOUT_PHOTO = Request(LONG, "", "Zwei alte Hunde laufen durch den Schnee.")


def fastest_strategy(
    name: str, template: ChatTemplate, network: Any, max_tokens: int | None, batch_size: int
) -> Strategy:
    plain = PlainStrategy(template, network, EncoderCache(network, keep=False), max_tokens)
    try:
        expected = {WITH_PHOTO: _response(plain, WITH_PHOTO)}
    except InputError:
        raise
    except Exception as error:  # Whatever the model's own code raises.
        if is_out_of_memory(error):
            raise StepError(f"The model {name} runs out of memory on a photo. Lower its size by --options.") from error
        how = ", with the share of its weights that is offloaded" if is_offloaded(network) else ""
        raise InputError(f"The model {name} fails on a photo and a prompt{how}: {first_line(error)}") from error
    expected[WITHOUT_PHOTO] = _response(plain, WITHOUT_PHOTO)
    agreeing = (strategy for strategy in _faster_strategies(plain, batch_size) if _agrees(strategy, expected))
    chosen = next(agreeing, plain)
    if isinstance(chosen, PlainStrategy):
        log.warning("This model cannot share work between requests, so each is asked alone, which is slower.")
    return chosen


def _faster_strategies(plain: PlainStrategy, batch_size: int) -> Iterator[Strategy]:
    network = plain.network
    parts = plain.template, network, EncoderCache(network), plain.max_tokens
    if has_only_attention(network.config) and _has_standard_attention(network):
        network.set_attn_implementation({"text_config": ATTENTION})
        yield PackedStrategy(*parts, batch_size)
        network.set_attn_implementation({"text_config": "sdpa"})
    yield ForkedStrategy(*parts)
    yield PlainStrategy(*parts)


def _has_standard_attention(network: Any) -> bool:
    decoder = network.get_decoder()
    return isinstance(decoder, PreTrainedModel) and decoder.get_correct_attn_implementation(None) == "sdpa"


def _agrees(strategy: Strategy, expected: dict[Request, Response]) -> bool:
    """Each request is submitted among others, to reveal any leak between requests."""
    brief = replace(strategy, max_tokens=2)
    try:
        for request, response in expected.items():
            others = [request._replace(prompt=prompt, text=text) for prompt in (LONG, SHORT) for text in ("Ein", None)]
            found = _response(brief, request, *others)
            if found.prompt_tokens != response.prompt_tokens:
                return False
            if not np.abs(_losses(found) - _losses(response)).mean() <= _tolerance(strategy.network):
                return False
    except Exception as error:  # Whatever the model's own code raises.
        log.debug(f"{type(strategy).__name__} does not suit this model: {error!r}")
        return False
    return True


def _tolerance(network: Any) -> float:
    """A quantised layer may multiply in 16 bits, whatever the other layers do."""
    return TOLERANCES[torch.bfloat16 if getattr(network, "is_quantized", False) else network.dtype]


def _response(strategy: Strategy, request: Request, *others: Request) -> Response:
    photo = trial_photo() if request.photo else None
    return dict([*strategy.submit(photo, [*others, request]), *strategy.finish()])[request]


def _losses(response: Response) -> np.ndarray:
    return np.array([loss for _, loss in response.tokens] if response.tokens else [response.loss])
