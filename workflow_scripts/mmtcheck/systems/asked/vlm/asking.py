"""What the ways of asking a network have in common."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image

from mmtcheck.systems.asked.questions import Answer, Question
from mmtcheck.systems.asked.vlm.chat import Chat
from mmtcheck.systems.asked.vlm.encodings import Encodings
from mmtcheck.systems.asked.vlm.writing import Writing

Answers = Iterator[tuple[Question, Answer]]


@dataclass
class Asking(ABC):
    chat: Chat
    network: Any
    encodings: Encodings
    max_tokens: int | None

    @abstractmethod
    def ask(self, photo: Image.Image | None, questions: Sequence[Question]) -> Answers:
        """Takes questions about one photo. It may answer some of them only with later photos, or in `finish`."""

    def finish(self) -> Answers:
        yield from ()

    def abandon(self) -> None:  # noqa: B027
        """Forgets the questions that are still open."""

    @torch.inference_mode()
    def takes(self, photo: Image.Image, checksum: str) -> bool:
        """Whether the photo gets through the processor and the network, with a harmless prompt."""
        try:
            self.network(**self.encodings.prepared(self.chat.inputs("Hello", photo), checksum))
        except Exception:  # Processors and encoders raise many kinds.
            return False
        return True

    def writing(self, prompt: str) -> Writing:
        return Writing(self.chat, self.network, prompt, self.max_tokens)

    def position_after(self, length: int, photo: Image.Image | None) -> int:
        """Qwen's models number a photo's tokens by row and column, so the text goes on from an earlier position."""
        shift = getattr(self.network.base_model, "rope_deltas", None) if photo else None
        return length if shift is None else length + int(shift)


def by_prompt(questions: Sequence[Question]) -> dict[str, list[Question]]:
    grouped = defaultdict(list)
    for question in questions:
        grouped[question.prompt].append(question)
    return grouped


def token_losses(logits: torch.Tensor, ids: Sequence[int]) -> list[float]:
    return F.cross_entropy(logits.float(), torch.tensor(ids, device=logits.device), reduction="none").tolist()
