"""Does the model translate? The mirror of the main test: each line keeps its photo, and gets another line's source.

A model that only describes photos also prefers the right reference with the right photo.
"""

import random

from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response
from mmtcheck.outputs.extraction.translations import translation_in
from mmtcheck.outputs.extraction.words import Passage, similarity
from mmtcheck.outputs.relatedness import PASS_MARK, Relatedness, passes
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.conditions import RIGHT, WRONG
from mmtcheck.testsets.test_set import TestSet

AT_ONCE, MOST_LINES = 12, 48

# A line, with its request and the same for another source.
Trial = tuple[int, Request, Request]


def reads_source(model: CachedModel, whole: RequestPlan, plan: RequestPlan, run: Run, seed: int) -> bool | None:
    """`run` answers the `plan`, which may be a part of the `whole` one. None where nothing shows it.

    The outputs at hand can pass a model. They cannot fail one that can be asked, as they misjudge near-equal sentences.
    """
    if whole.test.synthetic or not any(map(WRONG.covers, plan.test.draws)):  # The demo's task is not translation.
        return None
    shown = Relatedness(plan.test, run).reads_source if run.translations else None
    if shown:
        return True
    answered, found = set(plan.requests), []
    for by_likelihood in [True] * whole.ranks + [False] * whole.translates:
        trials = _trials(whole, answered, by_likelihood, seed)
        if model.failure and model.missing(request for _, *requests in trials[:AT_ONCE] for request in requests):
            return shown
        found.append(passes(_wins(model, whole.test, trials)))
        if found[-1]:
            return True
    return False if False in found else None


def _trials(whole: RequestPlan, answered: set[Request], by_likelihood: bool, seed: int) -> list[Trial]:
    """In a seeded order. The lines that are `answered` with their own source come first, as they cost one call."""
    test, rng = whole.test, random.Random(f"{seed} source")
    sources = list(dict.fromkeys(test.sources))
    trials = []
    for line in rng.sample(range(len(test)), len(test)) if len(sources) > 1 else ():
        own, text = test.draws[RIGHT.name][line], test.references[line] if by_likelihood else None
        other = own._replace(source=next(source for source in rng.sample(sources, 2) if source != own.source))
        first, second = (whole.request(shown, line)._replace(text=text) for shown in (own, other))
        trials.append((line, first, second))
    return sorted(trials, key=lambda trial: trial[1] not in answered)[:MOST_LINES]


def _wins(model: CachedModel, test: TestSet, trials: list[Trial]) -> list[bool]:
    """Whether each line does better with its own source. It stops at a flawless start, or when the mark is lost."""
    wins: list[bool] = []
    for start in range(0, len(trials), AT_ONCE):
        batch = trials[start : start + AT_ONCE]
        list(model.respond(model.missing(request for _, *requests in batch for request in requests)))
        for line, own, other in batch:
            if model[own].is_usable and model[other].is_usable:
                wins.append(_fit(model[own], test, line) > _fit(model[other], test, line))
        if (len(wins) >= AT_ONCE and all(wins)) or wins.count(False) > (1 - PASS_MARK) * len(trials):
            break
    return wins


def _fit(response: Response, test: TestSet, line: int) -> float:
    """The reference's likelihood, or how like the reference the translation is."""
    if response.loss is not None:
        return -response.loss
    translation = translation_in(response.raw, test.sources[line], test.has_one_language) or ""
    return similarity(Passage(translation).ngrams, Passage(test.references[line]).ngrams)
