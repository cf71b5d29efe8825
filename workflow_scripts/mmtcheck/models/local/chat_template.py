"""Turns prompts, and texts to be scored, into tokens with the model's chat template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image

from mmtcheck.models.protocol import Request, Response


class Continuation(NamedTuple):
    """A text to be scored after a prompt. `ends` are its tokens' end offsets, if the tokeniser gives them."""

    ids: list[int]
    ends: list[int] | None

    def response(self, logits: torch.Tensor, prompt_tokens: int) -> Response:
        """`logits` has a row for each token, which predicts it."""
        targets = torch.tensor(self.ids, device=logits.device)
        losses = F.cross_entropy(logits.float(), targets, reduction="none").tolist()
        tokens = list(zip(self.ends, losses, strict=True)) if self.ends else None
        return Response(loss=sum(losses) / len(losses), prompt_tokens=prompt_tokens, tokens=tokens)


class Split(NamedTuple):
    """The inputs for what all prompts start with, which includes the photo, and each prompt's remaining tokens."""

    prefix: dict[str, Any]
    suffixes: dict[str, list[int]]


class PhotoNotFirstError(ValueError):
    """The template puts the photo after the prompt, so it cannot be part of a shared prefix."""


@dataclass
class ChatTemplate:
    processor: Any

    def ids(self, text: str) -> list[int]:
        return list(self.processor.tokenizer(text, add_special_tokens=False)["input_ids"])

    def inputs(self, prompt: str, photo: Image.Image | None) -> Any:
        return self.processor.apply_chat_template(
            _messages(prompt, photo), add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )

    def split(self, prompts: Sequence[str], photo: Image.Image | None) -> Split:
        """The photo is processed only once, since expanding its placeholder leaves the tokens after it unchanged."""
        inputs = self.inputs(prompts[0], photo)
        processed = inputs["input_ids"][0].tolist()
        rendered = [self.ids(self._rendered(prompt, photo)) for prompt in prompts]
        shared = min(_common_length(rendered), min(map(len, rendered)) - 1)
        length = len(processed) - len(rendered[0][shared:])
        if processed[length:] != rendered[0][shared:]:
            raise PhotoNotFirstError
        cut = {name: value[:, :length] for name, value in inputs.items() if is_per_token(value, len(processed))}
        return Split({**inputs, **cut}, {prompt: ids[shared:] for prompt, ids in zip(prompts, rendered, strict=True)})

    def continuation(self, request: Request) -> Continuation:
        """The request's text, tokenised as the assistant's turn, without an end token."""
        context, text = self._rendered(request.prompt, None), self._gap + str(request.text)
        before = self.ids(context)
        if self.ids(context + text)[: len(before)] != before:
            context, before = "", []  # A token would straddle the boundary, so the text is tokenised alone.
        tokeniser = self.processor.tokenizer
        has_offsets = getattr(tokeniser, "is_fast", False)
        whole = tokeniser(context + text, add_special_tokens=False, return_offsets_mapping=has_offsets)
        ids = list(whole["input_ids"][len(before) :])
        if not has_offsets:
            return Continuation(ids, None)
        start = len(context) + len(self._gap)
        return Continuation(ids, [max(0, end - start) for _, end in whole["offset_mapping"][len(before) :]])

    def placeholder_in(self, request: Request) -> str | None:
        """A special token for an image, video or audio in the request, which the model cannot take as text."""
        marks = [getattr(self.processor, f"{kind}_token", None) for kind in ("image", "video", "audio")]
        return next((str(mark) for mark in marks if mark and str(mark) in request.prompt + (request.text or "")), None)

    def _rendered(self, prompt: str, photo: Image.Image | None) -> str:
        """The chat as text, with one placeholder for the photo."""
        return str(self.processor.apply_chat_template(_messages(prompt, photo), add_generation_prompt=True))

    @cached_property
    def _gap(self) -> str:
        """The space that the chat template puts before the assistant's text, if it does."""
        turn = {"role": "assistant", "content": [{"type": "text", "text": "Answered"}]}
        whole = self.processor.apply_chat_template([*_messages("Asked", None), turn])
        return " " if " Answered" in whole and not self._rendered("Asked", None).endswith(" ") else ""


def trial_photo(size: tuple[int, int] = (256, 256)) -> Image.Image:
    bands = [Image.radial_gradient("L"), Image.linear_gradient("L"), Image.linear_gradient("L").rotate(90)]
    return Image.merge("RGB", bands).resize(size, Image.Resampling.NEAREST)


def is_per_token(value: object, length: int) -> bool:
    """Whether an input has an entry for each token. Llama 3.2 Vision's cross-attention mask has four dimensions."""
    if not isinstance(value, torch.Tensor) or value.shape[:2] != (1, length):
        return False
    return value.dim() == 2 or (value.dim() == 4 and not value.is_floating_point())


def _messages(prompt: str, photo: Image.Image | None) -> list[dict[str, Any]]:
    image = [] if photo is None else [{"type": "image", "image": photo}]
    return [{"role": "user", "content": [*image, {"type": "text", "text": prompt}]}]


def _common_length(sequences: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))
