"""Models place their photos and count their positions in many ways, so each way of asking is tried on each model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.progress import log
from mmtcheck.systems.asked.questions import Answer, Question
from mmtcheck.systems.asked.vlm.asking import Asking
from mmtcheck.systems.asked.vlm.chat import Chat, trial_photo
from mmtcheck.systems.asked.vlm.encodings import Encodings
from mmtcheck.systems.asked.vlm.forked import ForkedAsking
from mmtcheck.systems.asked.vlm.loading import first_line, has_only_attention
from mmtcheck.systems.asked.vlm.packed import PackedAsking
from mmtcheck.systems.asked.vlm.plain import PlainAsking
from mmtcheck.systems.asked.vlm.trees import ATTENTION

# In nats, for the mean of the tokens' differences. In the difference of their means, errors would cancel.
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 0.15}
SHORT, LONG = 'Translate: "A cat."', 'Write in German: "Two old dogs are running through the snow near a lake."'
WITH_PHOTO = Question(SHORT, "trial", "Eine Katze sitzt auf der Mauer und schaut.")
WITHOUT_PHOTO = Question(LONG, "", "Zwei alte Hunde laufen durch den Schnee.")


def quickest_asking(name: str, chat: Chat, network: Any, max_tokens: int | None, batch_size: int) -> Asking:
    """The quickest way that agrees with plain calls."""
    plain = PlainAsking(chat, network, Encodings(network, keep=False), max_tokens)
    try:
        expected = {WITH_PHOTO: _answer(plain, WITH_PHOTO)}
    except torch.OutOfMemoryError as error:
        raise StepError(f"The model {name} runs out of memory on one photo. Lower its size by --options.") from error
    except Exception as error:  # Whatever the model's own code raises.
        raise InputError(f"The model {name} fails on a photo and a prompt: {first_line(error)}") from error
    expected[WITHOUT_PHOTO] = _answer(plain, WITHOUT_PHOTO)
    chosen = next((way for way in _quicker_ways(plain, batch_size) if _agrees(way, expected)), plain)
    if isinstance(chosen, PlainAsking):
        log.warning("This model cannot share work between questions, so each is asked alone, which is slower.")
    return chosen


def _quicker_ways(plain: PlainAsking, batch_size: int) -> Iterator[Asking]:
    network = plain.network
    parts = plain.chat, network, Encodings(network), plain.max_tokens
    if has_only_attention(network.config) and _has_standard_attention(network):
        network.set_attn_implementation({"text_config": ATTENTION})
        yield PackedAsking(*parts, batch_size)
        network.set_attn_implementation({"text_config": "sdpa"})
    yield ForkedAsking(*parts)
    yield PlainAsking(*parts)


def _has_standard_attention(network: Any) -> bool:
    decoder = network.get_decoder()
    return isinstance(decoder, PreTrainedModel) and decoder.get_correct_attn_implementation(None) == "sdpa"


def _agrees(way: Asking, expected: dict[Question, Answer]) -> bool:
    """Each question is asked among others, so that it shows if those disturb it."""
    brief = replace(way, max_tokens=2)
    try:
        for question, answer in expected.items():
            others = [question._replace(prompt=prompt, text=text) for prompt in (LONG, SHORT) for text in ("Ein", None)]
            found = _answer(brief, question, *others)
            if found.prompt_tokens != answer.prompt_tokens:
                return False
            if not np.abs(_losses(found) - _losses(answer)).mean() <= TOLERANCES[way.network.dtype]:
                return False
    except Exception as error:  # Whatever the model's own code raises.
        log.debug(f"{type(way).__name__} does not suit this model: {error!r}")
        return False
    return True


def _answer(way: Asking, question: Question, *others: Question) -> Answer:
    photo = trial_photo() if question.photo else None
    return dict([*way.ask(photo, [*others, question]), *way.finish()])[question]


def _losses(answer: Answer) -> np.ndarray:
    return np.array([loss for _, loss in answer.tokens] if answer.tokens else [answer.loss])
