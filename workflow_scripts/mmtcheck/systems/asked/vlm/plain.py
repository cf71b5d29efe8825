"""One call of the network for each question. It works for every model, and the quicker ways must agree with it."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from mmtcheck.systems.asked.questions import Answer, Question
from mmtcheck.systems.asked.vlm.asking import Answers, Asking, by_prompt, token_losses
from mmtcheck.systems.asked.vlm.chat import grown, is_by_token

GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}


class PlainAsking(Asking):
    @torch.inference_mode()
    def ask(self, photo: Image.Image | None, questions: Sequence[Question]) -> Answers:
        for prompt, own in by_prompt(questions).items():
            inputs = self.encodings.prepared(self.chat.inputs(prompt, photo), own[0].photo)
            for question in own:
                yield question, self._written(inputs, prompt) if question.text is None else self._loss(inputs, question)

    def _loss(self, inputs: dict[str, Any], question: Question) -> Answer:
        text, length = self.chat.text(question), inputs["input_ids"].size(1)
        longer = {name: grown(value, len(text.ids)) for name, value in inputs.items() if is_by_token(value, length)}
        longer["input_ids"][0, length:] = torch.tensor(text.ids)
        logits = self.network(**inputs | longer).logits[0, -len(text.ids) - 1 : -1]
        return text.scored(token_losses(logits, text.ids), length)

    def _written(self, inputs: dict[str, Any], prompt: str) -> Answer:
        writing, length = self.writing(prompt), inputs["input_ids"].size(1)

        def is_over(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            writing.ids = ids[0, length:].tolist()
            return torch.tensor([writing.is_over()], device=ids.device)

        self.network.generate(
            **inputs,
            **GREEDY,
            eos_token_id=list(writing.ends),
            max_new_tokens=writing.longest,
            stopping_criteria=[is_over],
        )
        return writing.answer(length)
