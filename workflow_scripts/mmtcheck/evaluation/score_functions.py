"""A user's `function(source, translation, reference)` as a score, such as COMET's. Higher is better."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.evaluation.own_scores import own_name
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.extensions import OWN_NAME, load_current, module_file, users_code
from mmtcheck.runtime.progress import progress

Function = Callable[[str, str, str], Any]
Triple = tuple[str, str, str]


class ScoreFunction:
    """It remembers its scores, so each triple is scored once, whatever draws and models share it."""

    def __init__(self, given: str | Function) -> None:
        self._function = given if callable(given) else _load(given)
        inner = getattr(given, "func", given)  # of a functools.partial
        self._origin = given if isinstance(given, str) else getattr(inner, "__name__", type(inner).__name__)
        self._scores: dict[Triple, float] = {}
        try:
            self.name = own_name(self._origin.rpartition(":")[2])
        except InputError as error:
            raise InputError(
                f"A score is called after its function, but '{self._origin}' cannot name a result, or one has that "
                "name already. Give the function another, such as comet."
            ) from error
        if not _takes_three(self._function):
            raise InputError(f"The metric {self._origin} must take three arguments: source, translation, reference.")

    def by_draw(self, run: Run, test: TestSet) -> dict[str, list[float]]:
        if not run.translations:
            raise InputError(f"The metric {self._origin} scores translations, and ranking alone asks for none.")
        triples = {
            draw: list(zip(test.sources, lines, test.references, strict=True))
            for draw, lines in run.translations.items()
        }
        distinct = dict.fromkeys(triple for own in triples.values() for triple in own)
        new = [triple for triple in distinct if triple not in self._scores]
        for triple in progress(new, f"scores by {self.name}", len(new)):
            self._scores[triple] = self._score(triple)
        return {draw: [self._scores[triple] for triple in own] for draw, own in triples.items()}

    def _score(self, triple: Triple) -> float:
        with users_code(self._origin):
            value = self._function(*triple)
        with suppress(TypeError, ValueError, RuntimeError):  # PyTorch raises the last for a tensor of several.
            if not isinstance(value, str) and math.isfinite(number := float(value)):
                return number
        raise InputError(
            f"The metric {self._origin} gave {value!r:.80} for the translation '{triple[1][:80]}'. "
            "It must give one finite number, also for an empty translation."
        )


def score_functions(given: Iterable[str | Function]) -> list[ScoreFunction]:
    """Call it before a model is asked, so that a mistake in a name costs nothing."""
    functions = list(map(ScoreFunction, dict.fromkeys(given)))
    names = [function.name for function in functions]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two metrics are called '{twice[0]}'. Rename one of the functions.")
    return functions


def with_scores(run: Run, test: TestSet, functions: Sequence[ScoreFunction]) -> Run:
    added = {function.name: function.by_draw(run, test) for function in functions}
    return replace(run, scores={**run.scores, **added})


def _load(name: str) -> Function:
    if not OWN_NAME.fullmatch(name):
        raise InputError(f"A metric is written module:function, as in mine:comet for comet in mine.py, not '{name}'.")
    if not callable(function := load_current(name)[0]):
        raise InputError(f"{module_file(name)} has no function {name.partition(':')[2]}.")
    return function


def _takes_three(function: Function) -> bool:
    try:
        inspect.signature(function).bind("source", "translation", "reference")
    except TypeError:
        return False
    except ValueError:  # Compiled code may not tell.
        pass
    return True
