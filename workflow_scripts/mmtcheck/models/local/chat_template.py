"""Turns prompts, and texts to be scored, into tokens with the model's chat template."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import jinja2.meta
import torch
import torch.nn.functional as F
from PIL import Image

from mmtcheck.models.protocol import THINKING_OFF, Request, Response

# As in <think>, [THINK] or <seed:think>.
OPEN_REASONING = re.compile(r"([<◁\[])([\w:]*(?:think|thought|reason)\w*[>▷\]])(\s*)\Z", re.IGNORECASE)


class Continuation(NamedTuple):
    """A text to be scored after a prompt. `ends` are its tokens' end offsets, if the tokeniser gives them.

    The first `unscored` of the `ids` are no part of it, but end the model's reasoning.
    """

    ids: list[int]
    ends: list[int] | None
    unscored: int = 0

    def response(self, logits: torch.Tensor, prompt_tokens: int) -> Response:
        """`logits` has a row for each token, which predicts it."""
        targets = torch.tensor(self.ids, device=logits.device)
        losses = F.cross_entropy(logits.float(), targets, reduction="none").tolist()[self.unscored :]
        tokens = list(zip(self.ends, losses, strict=True)) if self.ends else None
        return Response(loss=sum(losses) / len(losses), prompt_tokens=prompt_tokens, tokens=tokens)


class Split(NamedTuple):
    """The inputs for what all prompts start with, which includes the photo, and each prompt's remaining tokens."""

    prefix: dict[str, Any]
    suffixes: dict[str, list[int]]


@dataclass
class ChatTemplate:
    """`options` set its variables. Unless they switch thinking on, the prompt ends outside the model's reasoning."""

    processor: Any
    options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def variables(self) -> set[str]:
        text = re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", self._text)  # A tag that only transformers knows.
        tree = jinja2.Environment(extensions=["jinja2.ext.loopcontrols"]).parse(text)
        return jinja2.meta.find_undeclared_variables(tree) - {"messages", "add_generation_prompt"}

    @property
    def skips_reasoning(self) -> bool:
        """Whether the template, left to itself, would have the model think before it answers."""
        return self._rendered("Asked", None) != self._rendered_with(self.options)

    def ids(self, text: str) -> list[int]:
        return list(self.processor.tokenizer(text, add_special_tokens=False)["input_ids"])

    def inputs(self, prompt: str, photo: Image.Image | None) -> Any:
        return self._apply(prompt, photo, **self._arguments, tokenize=True, return_dict=True, return_tensors="pt")

    def split(self, prompts: Sequence[str], photo: Image.Image | None) -> Split:
        """The photo is processed only once, since expanding its placeholder leaves the tokens after it unchanged."""
        inputs = self.inputs(prompts[0], photo)
        processed = inputs["input_ids"][0].tolist()
        rendered = [self.ids(self._rendered(prompt, photo)) for prompt in prompts]
        shared = min(_common_length(rendered), min(map(len, rendered)) - 1)
        length = len(processed) - len(rendered[0][shared:])
        if processed[length:] != rendered[0][shared:]:
            raise ValueError("The template puts the photo after the prompt, so it cannot be part of a shared prefix.")
        cut = {name: value[:, :length] for name, value in inputs.items() if is_per_token(value, len(processed))}
        return Split({**inputs, **cut}, {prompt: ids[shared:] for prompt, ids in zip(prompts, rendered, strict=True)})

    def continuation(self, request: Request) -> Continuation:
        """The request's text, tokenised as the assistant's turn, without an end token."""
        context, text = self._rendered(request.prompt, None), self._lead_in + str(request.text)
        before = self.ids(context)
        if self.ids(context + text)[: len(before)] != before:
            context, before = "", []  # A token would straddle the boundary, so the text is tokenised alone.
        tokeniser = self.processor.tokenizer
        has_offsets = getattr(tokeniser, "is_fast", False)
        whole = tokeniser(context + text, add_special_tokens=False, return_offsets_mapping=has_offsets)
        ids = list(whole["input_ids"][len(before) :])
        first = len(self.ids(context + self._lead_in)) if self._lead_in.strip() else len(before)
        start = len(context) + len(self._lead_in)
        ends = [max(0, end - start) for _, end in whole["offset_mapping"][first:]] if has_offsets else None
        return Continuation(ids, ends, first - len(before))

    def placeholder_in(self, request: Request) -> str | None:
        """A special token for an image, video or audio in the request, which the model cannot take as text."""
        marks = [getattr(self.processor, f"{kind}_token", None) for kind in ("image", "video", "audio")]
        return next((str(mark) for mark in marks if mark and str(mark) in request.prompt + (request.text or "")), None)

    def _rendered(self, prompt: str, photo: Image.Image | None) -> str:
        """The chat as text, with one placeholder for the photo."""
        return str(self._apply(prompt, photo, **self._arguments))

    def _apply(self, prompt: str, photo: Image.Image | None, /, **arguments: Any) -> Any:
        return self.processor.apply_chat_template(_messages(prompt, photo), add_generation_prompt=True, **arguments)

    def _rendered_with(self, options: Mapping[str, Any]) -> str:
        return str(self._apply("Asked", None, **{name: options[name] for name in options.keys() & self.variables}))

    @property
    def _text(self) -> str:
        template = self.processor.chat_template
        return str(template["default"] if isinstance(template, dict) else template)

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        options = THINKING_OFF | dict(self.options)
        arguments = {name: value for name, value in options.items() if name in self.variables}
        if not any(map(options.get, THINKING_OFF)) and (closing := _closing(self._rendered_with(options))):
            arguments["chat_template"] = self._text.removesuffix("\n") + "{{ " + repr(closing) + " }}"
        return arguments

    @cached_property
    def _lead_in(self) -> str:
        """What stands between the prompt and an answer: an empty reasoning, or the space that some templates put."""
        prompt, answering = self._rendered("Asked", None), self._rendered_with({**self.options, **THINKING_OFF})
        if answering != prompt and answering.startswith(prompt):
            return answering.removeprefix(prompt)
        if closing := _closing(prompt):
            return closing
        turn = {"role": "assistant", "content": [{"type": "text", "text": "Answered"}]}
        whole = self.processor.apply_chat_template([*_messages("Asked", None), turn])
        return " " if " Answered" in whole and not prompt.endswith((" ", "\n\n")) else ""


def _closing(prompt: str) -> str:
    """What ends the reasoning that the prompt leaves open, if it does."""
    opening = OPEN_REASONING.search(prompt)
    return opening.expand(r"\3\1/\2\3\3") if opening else ""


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
