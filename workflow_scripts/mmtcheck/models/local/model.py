"""A local vision-language model. Its weights are loaded at the first request, so a cached run needs none."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

import torch
from PIL import Image

from mmtcheck.errors import InputError, StepError
from mmtcheck.models.local.chat_template import ChatTemplate
from mmtcheck.models.local.decoding import Strategy
from mmtcheck.models.local.images import are_overridden, require_effect, with_options
from mmtcheck.models.local.loading import (
    first_line,
    has_only_attention,
    is_out_of_memory,
    load_config,
    load_network,
    load_processor,
    may_pass,
    weights_of,
)
from mmtcheck.models.local.placement import HOST, placement, release_memory
from mmtcheck.models.local.sources import Sources
from mmtcheck.models.protocol import THINKING_OFF, Model, Request, Response, Responses
from mmtcheck.models.system import Context
from mmtcheck.outputs.run import Fault
from mmtcheck.runtime.hardware import has_bfloat16, set_up
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.vision.decoding import decode_photo

TRIES = 3
IF_IT_MAY_PASS = (
    "The same command goes on from here. If memory is short, lower the photos' size by --options, "
    "or the weights' share by --max-memory."
)


def _fastest_precision(device: torch.device) -> str:
    if has_bfloat16(device):
        return "bfloat16"
    return "float16" if device.type == "cuda" else "float32"


class VisionLanguageModel(Model):
    has_likelihoods = has_token_losses = accepts_text_alone = True

    def __init__(self, definition: SystemDefinition, sources: Sources, batch_size: int, context: Context) -> None:
        self._definition = definition
        self._batch_size = batch_size
        self._name = str(definition.model)
        self._sources = sources
        self.may_reason = any(map(definition.options.get, THINKING_OFF))
        self._cache = context.cache
        self._device = set_up("cpu" if list(definition.memory_shares) == [HOST] else context.device, context.threads)
        self._precision = _fastest_precision(self._device) if definition.precision == "auto" else definition.precision
        if definition.options:  # Checked even if every response is cached, since the results record the options.
            require_effect(self._name, self._processor, definition.options)
        self.identity = self._identity()

    def libraries(self) -> list[str]:
        return ["torch", "transformers", "tokenizers", "pillow", *(["peft"] if self._sources.adapter else [])]

    def respond(self, requests: Sequence[Request]) -> Responses:
        """After a failure, all that is still unanswered is asked again: in smaller batches, if memory ran out."""
        waiting, failures = dict.fromkeys(requests), 0
        while waiting:
            strategy = self._strategy
            strategy.guidance = self.guidance
            try:
                for request, response in self._respond_to_all(list(waiting)):
                    waiting.pop(request, None)
                    failures = 0
                    yield request, response
            except (InputError, StepError):
                raise
            except Exception as error:  # Whatever the model's own code raises.
                if is_out_of_memory(error) and (size := strategy.halve_batch()):
                    log.warning(f"The model {self._name} ran out of memory, and goes on in batches of {size}.")
                elif (failures := failures + 1) < TRIES:
                    log.warning(f"The model {self._name} failed, and is asked again: {first_line(error)}")
                else:
                    advice = f" {IF_IT_MAY_PASS}" if may_pass(error) else ""
                    raise StepError(
                        f"The model {self._name} failed: {first_line(error).rstrip('.')}.{advice}"
                    ) from error
            finally:
                strategy.cancel()
            if waiting:
                release_memory()

    generate = loglikelihood = respond

    def _respond_to_all(self, requests: Sequence[Request]) -> Responses:
        """Each photo is encoded once, for its translations and its likelihoods."""
        for content, about_it in self.by_photo(requests):
            yield from self._respond(decode_photo(content) if content else None, about_it)
        yield from self._strategy.finish()

    def _respond(self, photo: Image.Image | None, batch: Sequence[Request]) -> Responses:
        strategy = self._strategy
        requests = []
        for request in batch:
            if mark := strategy.template.placeholder_in(request):
                yield request, Response(f"the text holds {mark}, which is the model's own mark", fault=Fault.REJECTED)
            else:
                requests.append(request)
        if not requests:
            return
        try:
            yield from strategy.submit(photo, requests)
        except InputError:
            raise
        except Exception as error:  # Processors and encoders raise many kinds.
            if photo is None or may_pass(error) or strategy.accepts(photo, requests[0].photo):
                raise
            why = f"the model cannot take its {photo.width} by {photo.height} pixels: {first_line(error)}"
            yield from ((request, Response(why, fault=Fault.REJECTED)) for request in requests)

    def _identity(self) -> dict[str, str]:
        base, adapter = self._sources.base, self._sources.adapter
        identity = {"model": self._name, "revision": (adapter or base).revision, "precision": self._precision}
        if adapter:
            identity |= {"base": base.name, "base_revision": base.revision}
        if options := self._definition.model_dump(include={"max_tokens"}, exclude_none=True) | self._definition.options:
            identity["options"] = json.dumps(options, sort_keys=True)
        if self._key_has_method():
            identity["method"] = "2"
        with suppress(Exception):  # A model that cannot be used says why at its first request.
            if self._template.skips_reasoning:
                identity["reasoning"] = "skipped"
        return identity

    def _key_has_method(self) -> bool:
        """The cache key has a "method" for a hybrid model in bfloat16, and for options that a processor overrides.

        In these two cases, responses that are cached under the key without it are wrong, and must not be reused.
        """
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
    def _template(self) -> ChatTemplate:
        return ChatTemplate(with_options(self._processor, self._definition.options), self._definition.options)

    @cached_property
    def _offloaded(self) -> TemporaryDirectory[str]:
        """For weights on the disk that loading has to convert. The system's temporary folder may lie in memory."""
        self._cache.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".offloaded-", dir=self._cache)

    @cached_property
    def _strategy(self) -> Strategy:
        """Whatever can be checked without the weights is checked before they are downloaded."""
        from mmtcheck.models.local.trial import fastest_strategy  # Slow to import; a cached run skips it.

        definition, trust, dtype = self._definition, self._definition.trust_remote_code, getattr(torch, self._precision)
        places = placement(
            weights_of(self._sources, self._config, trust, dtype), self._device, definition.memory_shares
        )
        if definition.max_memory:
            places["offload_folder"] = self._offloaded.name
        template = self._template
        network = load_network(self._sources, self._config, trust, dtype, places)
        return fastest_strategy(self._name, template, network, definition.max_tokens, self._batch_size)
