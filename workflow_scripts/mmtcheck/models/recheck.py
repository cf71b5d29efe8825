"""Are the cached answers this model's? Some are asked again, and judged against how well the model repeats itself.

The first run asks some twice, to learn whether the model strays. A request has "moved" if its cached answer does not
come again in several tries. Translations and likelihoods are judged apart, as a model can change or stray in only one
of the two kinds.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import fmean, median
from typing import NamedTuple, Self

import scipy

from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response
from mmtcheck.models.system import System
from mmtcheck.outputs.extraction.translations import translation_in
from mmtcheck.testsets.conditions import NO_PHOTO, RIGHT, WRONG, is_tested
from mmtcheck.testsets.test_set import References
from mmtcheck.text.gender import words_of

ROUNDING, LEAST_JITTER = 1e-5, 0.02  # nats
# Of each kind. So many miss a change of 2% of the answers under 3 times in 100.
RECHECKED, REPEATED_AT_FIRST = 180, 24
TRIES = 4
CHANGE_LEVEL = 0.01
HIGHEST_STRAY_RATE = 1 / 3


def is_same(request: Request, first: Response, second: Response, tolerance: float = ROUNDING) -> bool:
    """Reasoning and prefaces vary freely, so it is the translations that are compared."""
    if first.loss is not None and second.loss is not None:
        return abs(first.loss - second.loss) <= tolerance
    return first.raw == second.raw or _translation(first.raw, request) == _translation(second.raw, request)


@lru_cache(1024)
def _translation(answer: str, request: Request) -> str:
    return translation_in(answer, request.prompt) or answer.strip()


class Repeatability(NamedTuple):
    """Of so many `pairs`, the `strays` got two different answers.

    Likelihoods within the `tolerance` count as the same, as a GPU's differ a little with every batch.
    """

    pairs: int
    strays: set[Request]
    tolerance: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[Request, Response, Response]]) -> Self:
        gaps = [abs(a.loss - b.loss) for _, a, b in pairs if a.loss is not None and b.loss is not None]
        tolerance = max(LEAST_JITTER, 4 * median(gaps)) if max(gaps, default=0) > ROUNDING else ROUNDING
        return cls(len(pairs), {pair[0] for pair in pairs if not is_same(*pair, tolerance)}, tolerance)

    @property
    def varies(self) -> bool:
        return bool(self.strays) or self.tolerance > ROUNDING

    @property
    def is_erratic(self) -> bool:
        return len(self.strays) > HIGHEST_STRAY_RATE * self.pairs


class Trial(NamedTuple):
    """`fresh` has each request's first new answer, and `p_value` is the chance that straying moves so many."""

    fresh: dict[Request, Response]
    moved: int
    has_strayed: bool
    p_value: float

    @property
    def shows_change(self) -> bool:
        return self.p_value < CHANGE_LEVEL or (self.moved > 0 and not self.has_strayed)


@dataclass(frozen=True)
class Recheck:
    model: CachedModel
    plan: RequestPlan
    system: System

    @property
    def varies(self) -> bool:
        return Repeatability.of(self.model.cache.pairs()).varies

    @property
    def is_erratic(self) -> bool:
        return any(Repeatability.of(self.model.cache.pairs(like=kind[0])).is_erratic for kind in self._by_kind)

    def reason_to_start_afresh(self) -> str | None:
        """Where a change that the recheck would miss could decide the verdict."""
        if self.system.definition.revision or not self.model.answered(self.plan.requests):
            return None
        if self.is_erratic:
            return "The model seldom gives the same answer twice"
        if self.varies and self.is_unevenly_cached:
            return "The model's answers vary, and old ones would be compared with new ones"
        return None

    def run(self) -> list[Trial]:
        """One for each kind. The answers of a model that has not changed add to the record of its repeatability."""
        trials = [self._trial(sample) for requests in self._in_order if (sample := self._sample(requests))]
        for trial in trials:
            self.model.cache.keep_repeats(() if trial.shows_change else trial.fresh.items())
        return trials

    def record_repeatability(self, count: int) -> None:
        """Sends so many of each kind a second time, while the model is still the one that gave their answers."""
        self.model.cache.keep_repeats(self.model.uncached(self.model.answered(self.to_repeat(count))))

    def to_repeat(self, count: int) -> list[Request]:
        first = (request for requests in self._in_order for request in requests[:count])
        return [request for request in first if request not in self.model.cache.repeats]

    def estimated_calls(self) -> int:
        """Of a full run's rechecks and repeats, if all answers come again."""
        at_the_end = RECHECKED if self.is_unevenly_cached else 0
        return sum(
            max(len(self._sample(requests)), len(requests[:REPEATED_AT_FIRST])) + len(requests[:at_the_end])
            for requests in self._in_order
        )

    @cached_property
    def _by_kind(self) -> list[list[Request]]:
        translations = [request for request in self.plan.requests if request.text is None]
        likelihoods = [request for request in self.plan.requests if request.text is not None]
        return [requests for requests in (translations, likelihoods) if requests]

    @cached_property
    def _in_order(self) -> list[list[Request]]:
        """First those that the verdict rests on, with the right photo as often as all wrong ones together."""
        repeats, test, settings = self.model.cache.repeats, self.plan.test, self.system.settings
        rng = random.Random(settings.wrong_images.seed)
        wrong_draws, places = sum(map(WRONG.covers, test.draws)), dict[Request, tuple[bool, bool, float]]()
        for draw, lines in self.plan.by_draw.items():
            for line, is_scored in zip(lines, self._scored_lines, strict=True):
                for request in line.all:
                    matters = is_tested(draw) and bool(is_scored if request.text is None else line.rival)
                    turn = rng.random() * (1 if RIGHT.covers(draw) else wrong_draws)
                    places.setdefault(request, (not matters, request not in repeats, turn))
        return [sorted(requests, key=places.__getitem__) for requests in self._by_kind]

    @cached_property
    def _scored_lines(self) -> Sequence[object]:
        """Marks the lines that an accuracy would rest on, or all if they are too few for one to lead."""
        test, settings = self.plan.test, self.system.settings
        references = References.of(test, settings)
        hidden = [any(word in references.hidden for word in words_of(text)) for text in test.references]
        marks: list[Sequence[object]] = [hidden, test.words, test.rivals, references.genders]
        enough = min(settings.evaluation.min_gendered, len(test))
        return next((marked for marked in marks if sum(map(bool, marked)) >= enough), [True] * len(test))

    @cached_property
    def is_unevenly_cached(self) -> bool:
        """Whether the cache has more of one draw than of another, beyond what a killed run leaves by chance."""
        draws = [lines for draw, lines in self.plan.by_draw.items() if is_tested(draw)]
        alone = self.plan.by_draw.get(NO_PHOTO.name, [])
        if all(self.model[sent].is_usable for line in alone[:1] for sent in line.all if sent in self.model):
            draws.append(alone)  # A model that refuses the text alone is not asked the rest of that draw.
        for role in ("translation", "rival"):
            asked = [[request for line in lines if (request := getattr(line, role))] for lines in draws]
            shares = [fmean(request in self.model for request in requests) for requests in asked if requests]
            if shares and max(shares) - min(shares) > 2.5 / len(set(self.plan.test.photos)) ** 0.5:
                return True
        return False

    def _sample(self, requests: Sequence[Request]) -> list[Request]:
        """Where old answers will meet new ones, even a few changed lines could pass for an effect of the photo.

        Then all that the right photo got is rechecked too.
        """
        cached, right = self.model.answered(requests), set[Request]()
        if self.is_unevenly_cached and not self.varies:
            right = {request for line in self.plan.by_draw[RIGHT.name] for request in line.all}
        return [request for place, request in enumerate(cached) if place < RECHECKED or request in right]

    def _trial(self, requests: list[Request]) -> Trial:
        """A binomial test of the requests that moved against those that strayed, each by its chances to do so."""
        cache, fresh = self.model.cache, dict[Request, list[Response]]()
        earlier = cache.pairs(like=requests[0])
        known_strays = Repeatability.of(earlier).strays
        moved = [request for request in requests if request not in known_strays]
        for tries in range(1, TRIES + 1):
            for request, answer in self.model.uncached(moved):
                if answer.is_usable:
                    fresh.setdefault(request, []).append(answer)
            noise = Repeatability.of(earlier + [(sent, new[0], new[-1]) for sent, new in fresh.items() if new[1:]])
            moved = [
                sent
                for sent, new in fresh.items()
                if not any(is_same(sent, cache.responses[sent], answer, noise.tolerance) for answer in new)
            ]
            # Relative to the chance that two answers differ. A cached answer that has come twice is seldom a stray.
            to_move = sum(0.5**tries if request in cache.repeats else 0.5 for request in requests)
            to_stray = len(earlier) + len(requests) / 2
            p_value = scipy.special.bdtrc(
                len(moved) - 1, len(moved) + len(noise.strays), to_move / (to_move + to_stray)
            )
            if not moved or (tries > 1 and p_value < CHANGE_LEVEL):
                break
        return Trial({sent: new[0] for sent, new in fresh.items()}, len(moved), bool(noise.strays), p_value)
