"""Greedy search, and the interface of the strategies that run the network for it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image

from mmtcheck.models.local.chat_template import ChatTemplate
from mmtcheck.models.local.images import EncoderCache
from mmtcheck.models.local.loading import may_pass
from mmtcheck.models.protocol import Request, Response, Responses
from mmtcheck.outputs.run import Fault

LOOP_REPEATS, LOOP_TOKENS, LONGEST_PERIOD = 3, 24, 64


class Hypothesis:
    """The state of greedy search for one prompt. It stops at an end token, at the length limit, or in a loop."""

    def __init__(self, template: ChatTemplate, network: Any, prompt: str, max_tokens: int | None) -> None:
        self.ids: list[int] = []
        self.is_finished = False
        self.prompt_ids = template.ids(prompt)
        self.max_tokens = max_tokens or 16 + 2 * len(self.prompt_ids)
        self._tokeniser = template.processor.tokenizer
        ends = network.generation_config.eos_token_id
        self.end_ids = {*(ends if isinstance(ends, list) else [ends]), self._tokeniser.eos_token_id} - {None}
        # If the source repeats itself, a repetitive translation may be right.
        self._may_repeat = _repeats_itself(self.prompt_ids)

    def extend(self, best_tokens: Iterable[int]) -> None:
        """Takes the best next token until the search stops, or the strategy has no more for now."""
        for token in best_tokens:
            self.ids.append(token)
            if self.stops_after(self.ids):
                self.is_finished = True
                return

    def stops_after(self, ids: Sequence[int]) -> bool:
        if ids[-1] in self.end_ids or len(ids) >= self.max_tokens:
            return True
        return not self._may_repeat and ends_in_loop(ids)

    def response(self, prompt_tokens: int) -> Response:
        has_ended = self.ids[-1] in self.end_ids
        text = self._tokeniser.decode(self.ids[:-1] if has_ended else self.ids, skip_special_tokens=True)
        if not has_ended:
            return Response(text, fault=Fault.CUT_OFF, prompt_tokens=prompt_tokens)
        # With a fault of its own, an empty answer is cached, and is not taken for an outage.
        return Response(text, fault=None if text.strip() else Fault.EMPTY, prompt_tokens=prompt_tokens)


def ends_in_loop(ids: Sequence[int], shortest: int = LOOP_TOKENS) -> bool:
    for period in range(1, min(LONGEST_PERIOD, len(ids) // LOOP_REPEATS) + 1):
        length = max(shortest, LOOP_REPEATS * period)
        if length <= len(ids) and ids[-length:-period] == ids[period - length :]:
            return True
    return False


def _repeats_itself(ids: Sequence[int]) -> bool:
    return any(ends_in_loop(ids[:end], LOOP_REPEATS) for end in range(len(ids) + 1))


@dataclass
class Strategy(ABC):
    """A way to run the network. It supplies best next tokens to a `Hypothesis`, and logits to a `Continuation`."""

    template: ChatTemplate
    network: Any
    encoder_cache: EncoderCache
    max_tokens: int | None
    guidance: float = field(default=1.0, kw_only=True)

    @abstractmethod
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        """Takes the requests for one photo. Some responses may come only from a later call, or from `finish`."""

    def finish(self) -> Responses:
        yield from ()

    def cancel(self) -> None:  # noqa: B027
        """Drops the pending requests."""

    def halve_batch(self) -> int | None:
        """The new batch size, or None if requests already go one at a time."""
        return None

    @torch.inference_mode()
    def accepts(self, photo: Image.Image, checksum: str) -> bool:
        """Whether the photo gets through the processor and the network, with a harmless prompt."""
        try:
            self.network(**self.encoder_cache.network_inputs(self.template.inputs("Hello", photo), checksum))
        except Exception as error:  # Processors and encoders raise many kinds.
            if may_pass(error):
                raise
            return False
        return True

    def is_guided(self, photo: Image.Image | None) -> bool:
        """If so, each token also takes a pass without the photo."""
        return self.guidance != 1 and photo is not None

    def new_hypothesis(self, prompt: str) -> Hypothesis:
        return Hypothesis(self.template, self.network, prompt, self.max_tokens)

    def position_after(self, length: int, photo: Image.Image | None) -> int:
        """The position id after a prefill. Qwen numbers image tokens by row and column, so it is below `length`."""
        shift = getattr(self.network.base_model, "rope_deltas", None) if photo else None
        return length if shift is None else length + int(shift)


def guided_logits(seeing: torch.Tensor, blind: torch.Tensor, guidance: float) -> torch.Tensor:
    """blind + guidance · (seeing - blind). After a softmax, that is the same as mixing log-probabilities."""
    return blind.float().lerp(seeing.float(), guidance)


def by_prompt(requests: Sequence[Request]) -> dict[str, list[Request]]:
    grouped = defaultdict(list)
    for request in requests:
        grouped[request.prompt].append(request)
    return grouped
