"""A Python function as a system: `translate(source, photo)`, and perhaps `translate.loss(source, photo, text)`."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.extensions import OWN_NAME, load_current, module_file, own_files, users_code
from mmtcheck.systems.asked.questions import Answer, Model, PhotoQuestions, Question
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies
from mmtcheck.vision.decoding import decode_photo


@dataclass(frozen=True)
class FunctionSystem(AskedSystem):
    """`function` is given from Python. Else the definition names it."""

    function: Callable[..., Any] | None = None
    can_change_unseen = True
    weighs_words = False

    def fits(self) -> bool:
        return bool(OWN_NAME.fullmatch(self.definition.model or ""))

    def files(self) -> list[str]:
        return own_files(str(self.definition.model))

    def default_prompt(self, test: TestSet) -> str:
        return "{source}"

    def model(self, supplies: Supplies) -> Model:
        name, revision = str(self.definition.model), self.definition.revision
        identity = {"model": name} | ({"revision": revision} if revision else {})
        if self.function:  # What it holds in memory cannot be seen, so only a revision can vouch for it.
            return Function(self.function, "", identity if revision else None)
        function, code = load_current(name)
        if not callable(function):
            raise InputError(f"{module_file(name)} has no function {name.partition(':')[2]}.")
        return Function(function, name, identity | {"code": code})


class Function:
    def __init__(self, function: Any, name: str, identity: dict[str, str] | None) -> None:
        self._function, self._name, self.identity = function, name, identity
        self.has_losses = hasattr(function, "loss")
        self.takes_no_photo = any(
            own.default is None for own in list(inspect.signature(function).parameters.values())[1:2]
        )

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        for content, questions in asked:
            photo = decode_photo(content) if content else None
            for question in questions:
                with users_code(self._name), redirect_stdout(sys.stderr):  # Its prints are no part of our JSON.
                    answer = self._answer(question, photo and photo.copy())
                yield question, answer

    def _answer(self, question: Question, photo: object) -> Answer:
        if question.text is not None:
            return Answer(loss=float(self._function.loss(question.prompt, photo, question.text)))
        if not isinstance(text := self._function(question.prompt, photo), str):
            raise InputError(
                f"The function gave {text!r:.60} for '{question.prompt}'. It must return the translation as text."
            )
        return Answer(text)
