"""A user's own sentence scores, such as COMET's: a `function(source, translation, reference)`. Higher is better."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.metrics.registry import METRICS
from mmtcheck.outputs.run import Run
from mmtcheck.runtime.extensions import OWN_NAME, function_name, load_function, users_code
from mmtcheck.runtime.progress import progress
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.probes import condition_of
from mmtcheck.testsets.test_set import TestSet

GivenMetric = str | Callable[[str, str, str], Any]
Triple = tuple[str, str, str]
RESULT_KEYS = re.compile(
    r"sentences|photos|gendered|reason(_code)?|cautions|benefit|slight|signatures|made_with|prompt|copy|baseline"
    r"|p_value|majority_accuracy|sampled_from|leading_metric|at_most|lines_needed|photo_(bits|words|arrives)|left_out"
    r"|reads_source|probe_drops|provenance|cause|example|next_step|by|by_metric|pairs|overrides_text.*"
    r"|verdict.*|.*_(drop|gain|interval)"
)


def checked_name(name: str) -> str:
    """A score's name becomes a JSON key and part of a column's name, so it must be free."""
    is_taken = RESULT_KEYS.fullmatch(name) or condition_of(name) or any(name.lower() == m.name for m in METRICS)
    if is_taken or not re.fullmatch(r"[A-Za-z][\w.-]*", name):
        raise InputError(
            f"'{name}' cannot name your scores. Give a word that no result has yet, such as comet, and then the files."
        )
    return name


class ScoreFunction:
    """It remembers its scores, so each triple is scored once, whatever draws and models share it."""

    def __init__(self, given: GivenMetric) -> None:
        self._function = given if callable(given) else _load(given)
        self.origin = given if isinstance(given, str) else function_name(given)
        self._scores: dict[Triple, float] = {}
        try:
            self.name = checked_name(self.origin.rpartition(":")[2])
        except InputError as error:
            raise InputError(
                f"A score is called after its function, but '{self.origin}' cannot name a result, or one has that "
                "name already. Give the function another, such as comet."
            ) from error
        if not _takes_three(self._function):
            raise InputError(f"The metric {self.origin} must take three arguments: source, translation, reference.")

    def by_draw(self, run: Run, test: TestSet) -> dict[str, list[float]]:
        if not test.sources:
            raise InputError(f"The metric {self.origin} needs the sources. Give --source, or --test.")
        triples = {
            draw: list(zip(test.sources, lines, test.references, strict=True))
            for draw, lines in run.translations.items()
            if not has_clear_sources(draw)
        }
        distinct = dict.fromkeys(triple for lines in triples.values() for triple in lines)
        new = [triple for triple in distinct if triple not in self._scores]
        for triple in progress(new, f"scores by {self.name}", len(new)):
            self._scores[triple] = self._score(triple)
        return {draw: [self._scores[triple] for triple in lines] for draw, lines in triples.items()}

    def _score(self, triple: Triple) -> float:
        with users_code(self.origin):
            value = self._function(*triple)
        with suppress(TypeError, ValueError, RuntimeError):  # PyTorch raises the last for a tensor of several.
            if not isinstance(value, str) and math.isfinite(number := float(value)):
                return number
        raise InputError(
            f"The metric {self.origin} gave {value!r:.80} for the translation '{triple[1][:80]}'. "
            "It must give one finite number, also for an empty translation."
        )


def score_functions(given: Iterable[GivenMetric]) -> list[ScoreFunction]:
    """Call it before a model is asked, so that a mistake in a name costs nothing."""
    functions = list(map(ScoreFunction, dict.fromkeys(given)))
    names = [function.name for function in functions]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two metrics are called '{twice[0]}'. Rename one of the functions.")
    return functions


def with_scores(run: Run, test: TestSet, functions: Sequence[ScoreFunction]) -> Run:
    """A run that only ranks has no translations to score."""
    added = {function.name: function.by_draw(run, test) for function in functions if run.translations}
    return replace(run, scores={**run.scores, **added})


def _load(name: str) -> Callable[..., Any]:
    if not OWN_NAME.fullmatch(name):
        raise InputError(f"A metric is written module:function, as in mine:comet for comet in mine.py, not '{name}'.")
    return load_function(name)


def _takes_three(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("source", "translation", "reference")
    except TypeError:
        return False
    except ValueError:  # Compiled code may not tell.
        pass
    return True
