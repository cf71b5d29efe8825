"""A vision-language model that is loaded at its first question, and asked in the quickest way that is right for it."""

import json
from collections.abc import Iterable, Iterator

from PIL import Image

from mmtcheck.runtime.hardware import set_up
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.systems.asked.questions import Answer, PhotoQuestions, Question
from mmtcheck.systems.asked.vlm.loading import load, precision_of, revision_of
from mmtcheck.systems.asked.vlm.plain import PlainAsking
from mmtcheck.systems.asked.vlm.shared import SharedAsking
from mmtcheck.systems.interface import Supplies
from mmtcheck.vision.decoding import decode_photo

TOLERANCES = {"float32": 1e-3, "bfloat16": 0.1}
TRIAL = [
    Question('Translate: "A cat."', "", "Eine Katze sitzt da."),
    Question('Translate: "Two old dogs are running through the deep snow near a frozen lake."', "", "Hunde"),
]


class VisionLanguageModel:
    has_losses = takes_no_photo = True

    def __init__(self, definition: SystemDefinition, batch_size: int, supplies: Supplies) -> None:
        self._definition, self._batch_size, self._revision = definition, batch_size, revision_of(definition)
        self._device = set_up(supplies.device, supplies.threads)
        self._precision = precision_of(definition, self._device)
        self.identity: dict[str, str] | None = {
            "model": str(definition.model),
            "revision": self._revision,
            "precision": self._precision,
        }
        if options := definition.model_dump(include={"max_tokens"}, exclude_none=True) | definition.options:
            self.identity["options"] = json.dumps(options, sort_keys=True)

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        plain = PlainAsking(*load(self._definition, self._revision, self._device), self._definition.max_tokens)
        shared = SharedAsking(plain, self._batch_size)
        if not (can_share := self._agree(plain, shared)):
            log.warning("This model cannot share work between questions, so each is asked alone, which is slower.")
        for content, questions in asked:
            yield from (shared if can_share else plain).answers(decode_photo(content) if content else None, questions)

    def _agree(self, plain: PlainAsking, shared: SharedAsking) -> bool:
        """Models place their photos and count their positions in many ways, so each one is tried."""
        photo = Image.radial_gradient("L").convert("RGB")
        [(_, expected)] = plain.answers(photo, TRIAL[:1])
        try:
            found = dict(shared.answers(photo, TRIAL))[TRIAL[0]]
        except (NotImplementedError, TypeError, ValueError, AttributeError, LookupError, RuntimeError):
            return False
        return abs((found.loss or 0) - (expected.loss or 0)) <= TOLERANCES[self._precision]
