"""A Python function as a model: `translate(source, photo)`, and perhaps `translate.loss(source, photo, text)`."""

import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.models.protocol import Model, Request, Response, Responses
from mmtcheck.models.system import SOURCE, Context, System
from mmtcheck.runtime.extensions import OWN_NAME, code_fingerprint, load_function, users_code
from mmtcheck.runtime.own_code import own_files
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.decoding import decode_photo

# A result states the version of each of these that the process has imported.
USUAL_LIBRARIES = (
    *("torch", "transformers", "peft", "timm", "tokenizers", "sentencepiece", "fairseq", "vllm", "ctranslate2"),
    *("onnxruntime", "jax", "tensorflow", "openai", "anthropic"),
)


@dataclass(frozen=True)
class FunctionSystem(System):
    """`function` is given from Python. Else the definition names it."""

    function: Callable[..., Any] | None = None
    can_change_unseen = True
    loads_weights = False

    def fits(self) -> bool:
        return bool(OWN_NAME.fullmatch(self.definition.model or ""))

    def files(self) -> list[str]:
        return own_files(str(self.definition.model))

    def default_prompt(self, test: TestSet) -> str:
        return SOURCE

    def load(self, context: Context) -> Model:
        name, revision = str(self.definition.model), self.definition.revision
        identity = {"model": name} | ({"revision": revision} if revision else {})
        if self.function:  # What it holds in memory cannot be seen, so only a revision can vouch for it.
            return FunctionModel(self.function, "", identity if revision else None)
        identity["code"] = code_fingerprint(name)
        return FunctionModel(load_function(name), name, identity)


class FunctionModel(Model):
    def __init__(self, function: Any, name: str, identity: dict[str, str] | None) -> None:
        self._function, self._name, self.identity = function, name, identity
        self.has_likelihoods = hasattr(function, "loss")
        parameters = list(inspect.signature(function).parameters.values())
        self.accepts_text_alone = len(parameters) > 1 and parameters[1].default is None

    def libraries(self) -> list[str]:
        return [*(name for name in USUAL_LIBRARIES if name in sys.modules), "pillow"]

    def respond(self, requests: Sequence[Request]) -> Responses:
        for content, about_it in self.by_photo(requests):
            photo = decode_photo(content) if content else None
            for request in about_it:
                yield request, self._response(request, photo and photo.copy())  # The function may draw on it.

    generate = loglikelihood = respond

    def _response(self, request: Request, photo: Image.Image | None) -> Response:
        with users_code(self._name), redirect_stdout(sys.stderr):  # Its prints are no part of our JSON.
            if request.text is not None:
                return Response(loss=float(self._function.loss(request.prompt, photo, request.text)))
            text = self._function(request.prompt, photo)
        if not isinstance(text, str):
            raise InputError(
                f"The function gave {text!r:.60} for '{request.prompt}'. It must return the translation as text."
            )
        return Response(text)
