"""A vision-language model that is loaded at its first question, and asked in the quickest way that is right for it."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image

from mmtcheck.errors import StepError
from mmtcheck.runtime.hardware import has_bfloat16, set_up
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.systems.asked.questions import REJECTED, Answer, PhotoQuestions, Question
from mmtcheck.systems.asked.vlm.asking import Answers, Asking
from mmtcheck.systems.asked.vlm.chat import Chat
from mmtcheck.systems.asked.vlm.loading import (
    first_line,
    has_only_attention,
    load_config,
    load_network,
    load_processor,
    require_room,
)
from mmtcheck.systems.asked.vlm.options import are_overridden, require_effect, with_options
from mmtcheck.systems.asked.vlm.sources import Sources
from mmtcheck.systems.interface import Supplies
from mmtcheck.vision.decoding import decode_photo


class VisionLanguageModel:
    has_losses = takes_no_photo = True

    def __init__(self, definition: SystemDefinition, sources: Sources, batch_size: int, supplies: Supplies) -> None:
        self._definition = definition
        self._batch_size = batch_size
        self._name = str(definition.model)
        self._sources = sources
        self._device = set_up(supplies.device, supplies.threads)
        self._precision: str = definition.precision
        if self._precision == "auto":
            self._precision = "bfloat16" if has_bfloat16(self._device) else "float32"
        if definition.options:  # Also where all answers are cached, since they would be recorded with these.
            require_effect(self._name, self._processor, definition.options)
        self.identity: dict[str, str] | None = self._identity()

    def answers(self, asked: Iterable[PhotoQuestions]) -> Answers:
        try:
            for content, questions in asked:
                yield from self._about(decode_photo(content) if content else None, questions)
            yield from self._asking.finish()
        finally:
            if "_asking" in vars(self):
                self._asking.abandon()

    def _about(self, photo: Image.Image | None, asked: Sequence[Question]) -> Answers:
        asking = self._asking
        questions = []
        for question in asked:
            if mark := asking.chat.placeholder_in(question):
                yield question, Answer(f"the text holds {mark}, which is the model's own mark", fault=REJECTED)
            else:
                questions.append(question)
        if not questions:
            return
        try:
            yield from asking.ask(photo, questions)
        except Exception as error:  # Processors and encoders raise many kinds.
            if photo is None or asking.takes(photo, questions[0].photo):
                raise StepError(f"The model {self._name} failed: {first_line(error)}") from error
            why = f"the model cannot take its {photo.width} by {photo.height} pixels: {first_line(error)}"
            yield from ((question, Answer(why, fault=REJECTED)) for question in questions)

    def _identity(self) -> dict[str, str]:
        base, adapter = self._sources.base, self._sources.adapter
        identity = {"model": self._name, "revision": (adapter or base).revision, "precision": self._precision}
        if adapter:
            identity |= {"base": base.name, "base_revision": base.revision}
        if options := self._definition.model_dump(include={"max_tokens"}, exclude_none=True) | self._definition.options:
            identity["options"] = json.dumps(options, sort_keys=True)
        if self._was_once_asked_wrongly():
            identity["method"] = "2"
        return identity

    def _was_once_asked_wrongly(self) -> bool:
        """Release 0.2 let padding into a hybrid's state, and lost some options. Those answers must not be found."""
        if self._precision == "bfloat16" and not has_only_attention(self._config):
            return True
        return bool(self._definition.options) and are_overridden(self._processor, self._definition.options)

    @cached_property
    def _config(self) -> Any:
        return load_config(self._sources.base, self._definition.trust_remote_code)

    @cached_property
    def _processor(self) -> Any:
        return load_processor(self._sources, self._definition.trust_remote_code)

    @cached_property
    def _asking(self) -> Asking:
        """All that can be refused is, before any weights are fetched."""
        from mmtcheck.systems.asked.vlm.trial import quickest_asking  # Seconds, which a cached run is spared.

        definition, dtype = self._definition, getattr(torch, self._precision)
        require_room(self._sources.base, self._config, definition.trust_remote_code, dtype, self._device)
        chat = Chat(with_options(self._processor, definition.options))
        network = load_network(self._sources, self._config, definition.trust_remote_code, dtype, self._device)
        return quickest_asking(self._name, chat, network, definition.max_tokens, self._batch_size)
