"""One call of the network for each question. It works for every model, and the shared form must agree with it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image

from mmtcheck.evaluation.faults import CUT_OFF
from mmtcheck.systems.asked.questions import Answer, Question


class PlainAsking:
    def __init__(self, processor: Any, network: Any, max_tokens: int | None) -> None:
        self.processor, self.network, self._max_tokens = processor, network, max_tokens
        ends = network.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), processor.tokenizer.eos_token_id} - {None}

    def _messages(self, prompt: str, photo: Image.Image | None) -> list[dict[str, Any]]:
        image = [] if photo is None else [{"type": "image", "image": photo}]
        return [{"role": "user", "content": [*image, {"type": "text", "text": prompt}]}]

    def chat(self, prompt: str, photo: Image.Image | None) -> str:
        """With one placeholder for the photo."""
        return str(self.processor.apply_chat_template(self._messages(prompt, photo), add_generation_prompt=True))

    def inputs(self, prompt: str, photo: Image.Image | None) -> dict[str, torch.Tensor]:
        options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        made = self.processor.apply_chat_template(self._messages(prompt, photo), **options)
        return dict(made.to(self.network.device, dtype=self.network.dtype))

    def ids(self, text: str) -> list[int]:
        return list(self.processor.tokenizer(text, add_special_tokens=False)["input_ids"])

    @cached_property
    def _gap(self) -> str:
        """The space that the chat template puts before an answer, if it does."""
        answer = {"role": "assistant", "content": [{"type": "text", "text": "Answered"}]}
        whole = self.processor.apply_chat_template([*self._messages("Asked", None), answer])
        return " " * (" Answered" in whole and not self.chat("Asked", None).endswith(" "))

    def answer_ids(self, question: Question) -> list[int]:
        """The text's own tokens where it stands as the answer: none of the prompt's, and no end mark."""
        chat, text = self.chat(question.prompt, None), self._gap + str(question.text)
        before, both = self.ids(chat), self.ids(chat + text)
        return both[len(before) :] if both[: len(before)] == before else self.ids(text)

    def longest_answer(self, prompt: str) -> int:
        return self._max_tokens or 16 + 2 * len(self.ids(prompt))

    def written(self, ids: Sequence[int]) -> Answer:
        ended = bool(ids) and ids[-1] in self.ends
        text = self.processor.tokenizer.decode(ids[: len(ids) - ended], skip_special_tokens=True)
        return Answer(text, fault=None if ended else CUT_OFF)

    @torch.inference_mode()
    def answers(self, photo: Image.Image | None, questions: Sequence[Question]) -> Iterator[tuple[Question, Answer]]:
        for question in questions:
            inputs = self.inputs(question.prompt, photo)
            length = inputs["input_ids"].size(1)
            if question.text is None:
                greedy = {
                    "do_sample": False,
                    "num_beams": 1,
                    "repetition_penalty": 1.0,
                    "eos_token_id": list(self.ends),
                }
                ids = self.network.generate(**inputs, **greedy, max_new_tokens=self.longest_answer(question.prompt))
                yield question, self.written(ids[0, length:].tolist())
                continue
            wanted = torch.tensor([self.answer_ids(question)], device=self.network.device)
            # What is given for each token, such as its type, goes on as for the prompt's last.
            extended = {
                name: torch.cat([value, wanted if name == "input_ids" else value[:, -1:].expand_as(wanted)], dim=1)
                for name, value in inputs.items()
                if is_by_token(value, length)
            }
            logits = self.network(**inputs | extended).logits[0, length - 1 : -1]
            yield question, Answer(loss=F.cross_entropy(logits.float(), wanted[0]).item())


def is_by_token(value: object, length: int) -> bool:
    return isinstance(value, torch.Tensor) and value.shape == (1, length)
