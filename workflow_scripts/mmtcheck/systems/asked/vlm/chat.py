"""Prompts and texts as a model's tokens, by its own chat template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from PIL import Image

from mmtcheck.systems.asked.questions import Answer, Question


class Text(NamedTuple):
    """A text that we supply as the answer. `ends` says where in it each token ends, if the tokeniser tells."""

    ids: list[int]
    ends: list[int] | None

    def scored(self, losses: Sequence[float], prompt_tokens: int) -> Answer:
        tokens = list(zip(self.ends, losses, strict=True)) if self.ends else None
        return Answer(loss=sum(losses) / len(losses), prompt_tokens=prompt_tokens, tokens=tokens)


class Split(NamedTuple):
    """The inputs for the photo and the words that all prompts start with, and the tokens left of each prompt."""

    head: dict[str, Any]
    rests: dict[str, list[int]]


class PhotoNotFirstError(ValueError):
    pass


@dataclass
class Chat:
    processor: Any

    def ids(self, text: str) -> list[int]:
        return list(self.processor.tokenizer(text, add_special_tokens=False)["input_ids"])

    def inputs(self, prompt: str, photo: Image.Image | None) -> Any:
        return self.processor.apply_chat_template(
            _messages(prompt, photo), add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )

    def split(self, prompts: Sequence[str], photo: Image.Image | None) -> Split:
        """The processor sees the photo once. It changes only the start of a chat, so each end is as written."""
        inputs = self.inputs(prompts[0], photo)
        processed = inputs["input_ids"][0].tolist()
        written = [self.ids(self._written(prompt, photo)) for prompt in prompts]
        shared = min(_common_length(written), min(map(len, written)) - 1)
        length = len(processed) - len(written[0][shared:])
        if processed[length:] != written[0][shared:]:
            raise PhotoNotFirstError
        cut = {name: value[:, :length] for name, value in inputs.items() if is_by_token(value, len(processed))}
        return Split({**inputs, **cut}, {prompt: ids[shared:] for prompt, ids in zip(prompts, written, strict=True)})

    def text(self, question: Question) -> Text:
        """The text's own tokens where it stands as the answer: none of the prompt's, and no end mark."""
        chat, text = self._written(question.prompt, None), self._gap + str(question.text)
        before = self.ids(chat)
        if self.ids(chat + text)[: len(before)] != before:
            chat, before = "", []
        tokeniser = self.processor.tokenizer
        has_offsets = getattr(tokeniser, "is_fast", False)
        whole = tokeniser(chat + text, add_special_tokens=False, return_offsets_mapping=has_offsets)
        ids = list(whole["input_ids"][len(before) :])
        if not has_offsets:
            return Text(ids, None)
        start = len(chat) + len(self._gap)
        return Text(ids, [max(0, end - start) for _, end in whole["offset_mapping"][len(before) :]])

    def placeholder_in(self, question: Question) -> str | None:
        """The model's own mark for a photo or the like, which it cannot read as text."""
        marks = [getattr(self.processor, f"{kind}_token", None) for kind in ("image", "video", "audio")]
        return next(
            (str(mark) for mark in marks if mark and str(mark) in question.prompt + (question.text or "")), None
        )

    def _written(self, prompt: str, photo: Image.Image | None) -> str:
        """With one placeholder for the photo."""
        return str(self.processor.apply_chat_template(_messages(prompt, photo), add_generation_prompt=True))

    @cached_property
    def _gap(self) -> str:
        """The space that the chat template puts before an answer, if it does."""
        answer = {"role": "assistant", "content": [{"type": "text", "text": "Answered"}]}
        whole = self.processor.apply_chat_template([*_messages("Asked", None), answer])
        return " " if " Answered" in whole and not self._written("Asked", None).endswith(" ") else ""


def trial_photo(size: tuple[int, int] = (256, 256)) -> Image.Image:
    bands = [Image.radial_gradient("L"), Image.linear_gradient("L"), Image.linear_gradient("L").rotate(90)]
    return Image.merge("RGB", bands).resize(size, Image.Resampling.NEAREST)


def is_by_token(value: object, length: int) -> bool:
    """Llama 3.2 Vision has further dimensions: for each token, the tiles that it sees."""
    if not isinstance(value, torch.Tensor) or value.shape[:2] != (1, length):
        return False
    return value.dim() == 2 or (value.dim() == 4 and not value.is_floating_point())


def grown(value: torch.Tensor, count: int) -> torch.Tensor:
    """What is given for each token, such as its type, goes on as for the last."""
    return torch.cat([value, value[:, -1:].repeat_interleave(count, dim=1)], dim=1)


def _messages(prompt: str, photo: Image.Image | None) -> list[dict[str, Any]]:
    image = [] if photo is None else [{"type": "image", "image": photo}]
    return [{"role": "user", "content": [*image, {"type": "text", "text": prompt}]}]


def _common_length(sequences: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))
