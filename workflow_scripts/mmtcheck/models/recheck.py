"""Are the cached answers this model's? A few are sent again, and judged against how well the model repeats itself.

A request has "moved" if it is answered otherwise twice in a row. Chance does that mostly where the cached answer was
itself an unusual one, a stray, so requests whose answer has been repeated before are sent first.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Self

import numpy as np
import scipy

from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response, Server
from mmtcheck.outputs.extraction.translations import translation_in

ROUNDING, LEAST_JITTER = 1e-5, 0.02  # nats
REPEATED_AT_FIRST = 24
# With more strays than this, even a model that answers half of the requests otherwise could go unseen.
HIGHEST_STRAY_RATE = 0.25
MOST_REQUESTS = 30
AT_ONCE = 4
CHANGE_LEVEL = 0.025
# A request has moved after so many other answers. With a model that has never varied one such request decides.
TIMES_IF_VARYING, TIMES_IF_EXACT = 2, 4

# Each request's answers, oldest first.
Histories = Mapping[Request, Sequence[Response]]


def is_same(request: Request, first: Response, second: Response, tolerance: float = ROUNDING) -> bool:
    """Reasoning and prefaces vary freely, so it is the translations that are compared."""
    if first.loss is not None and second.loss is not None:
        return abs(first.loss - second.loss) <= tolerance
    if first.raw == second.raw:
        return True
    return _translation(first.raw, request.prompt) == _translation(second.raw, request.prompt)


@lru_cache(1024)
def _translation(answer: str, prompt: str) -> str:
    return translation_in(answer, prompt) or answer.strip()


@dataclass(frozen=True)
class Repeatability:
    """Of so many `answers` to repeated requests, the `strays` are not their request's usual one.

    Likelihoods within the `tolerance` count as the same, as a GPU's differ a little with every batch.
    """

    answers: int
    strays: int
    tolerance: float

    @classmethod
    def of(cls, histories: Histories) -> Self:
        repeated = {request: answers for request, answers in histories.items() if len(answers) > 1}
        gaps = [
            abs(last.loss - before.loss)
            for *_, before, last in repeated.values()
            if last.loss is not None and before.loss is not None
        ]
        jitters = max(gaps, default=0) > ROUNDING
        tolerance = max(LEAST_JITTER, 4 * float(np.median(gaps))) if jitters else ROUNDING
        strays = 0
        for request, answers in repeated.items():
            agreeing = (sum(is_same(request, one, other, tolerance) for other in answers) for one in answers)
            strays += len(answers) - max(agreeing)
        return cls(sum(map(len, repeated.values())), strays, tolerance)

    @property
    def is_exact(self) -> bool:
        return self.answers > 0 and not self.strays and self.tolerance == ROUNDING

    @property
    def stray_rate(self) -> float:
        """By Laplace's rule, since the counts are small."""
        return (self.strays + 1) / (self.answers + 2)


def histories(model: CachedModel) -> dict[Request, list[Response]]:
    cache = model.cache
    return {
        sent: [cache.responses[sent], *repeats] for sent, repeats in cache.repeats.items() if sent in cache.responses
    }


def is_exact(model: CachedModel) -> bool:
    return Repeatability.of(histories(model)).is_exact


def is_erratic(model: CachedModel) -> bool:
    repeatability = Repeatability.of(histories(model))
    return repeatability.answers >= REPEATED_AT_FIRST and repeatability.stray_rate > HIGHEST_STRAY_RATE


def record_repeatability(model: CachedModel, plan: RequestPlan, count: int) -> None:
    """Sends so many requests a second time, while the model is still the one that gave their answers."""
    model.repeat(islice(cached_requests(model, plan), count))


def cached_requests(model: CachedModel, plan: RequestPlan) -> Iterator[Request]:
    """In the order in which to send them again.

    Each line comes with two unlike photos, since a model that starts or ceases to look changes one of the two answers.
    """
    rng = random.Random(sum(map(len, model.cache.repeats.values())))  # Each recheck draws others.
    pairs = list(plan.contrasting_pairs())
    rng.shuffle(pairs)
    first = [line.all[number % len(line.all)] for number, pair in enumerate(pairs) for line in pair if line.all]
    for request in dict.fromkeys([*first, *rng.sample(plan.requests, len(plan.requests))]):
        if (answer := model.cache.responses.get(request)) and answer.is_usable:
            yield request


@dataclass(frozen=True)
class Recheck:
    asked: int
    moved: int
    has_changed: bool


def recheck(model: CachedModel, plan: RequestPlan, budget: int) -> Recheck:
    """The answers of a model that has not changed add to the record of its repeatability."""
    trial = _Trial(model, plan)
    while wave := trial.next_wave(budget):
        budget -= trial.cost(wave)
        trial.note(dict(model.uncached(wave)))
    found = trial.outcome()
    if not found.has_changed:
        for request, answers in trial.evidence_of_noise().items():
            for answer in answers:
                model.cache.keep_repeat(request, answer)
    return found


class _Trial:
    def __init__(self, model: CachedModel, plan: RequestPlan) -> None:
        self._cached = model.cache.responses
        self._is_served = isinstance(model.model, Server)
        self._earlier = histories(model)
        self.fresh: dict[Request, list[Response]] = {}
        self._noise = Repeatability.of(self._earlier)
        self._steady = {
            request
            for request, (cached, *repeats) in self._earlier.items()
            if 2 * sum(self._is_same(request, cached, answer) for answer in repeats) > len(repeats)
        }
        self._waiting = list(cached_requests(model, plan))
        if self._noise.strays:
            self._waiting.sort(key=lambda request: (request not in self._steady, request in self._earlier))

    def cost(self, requests: list[Request]) -> int:
        """A server may have to tokenise a text before it can score it."""
        texts = {request.text for request in requests if request not in self.fresh} - {None}
        return len(requests) + (len(texts) if self._is_served else 0)

    def _is_same(self, request: Request, first: Response, second: Response) -> bool:
        return is_same(request, first, second, self._noise.tolerance)

    def _differs(self, request: Request) -> bool:
        return not any(self._is_same(request, self._cached[request], answer) for answer in self.fresh[request])

    def next_wave(self, budget: int) -> list[Request]:
        """First the requests whose new answer differs, to see whether it does so again."""
        times = TIMES_IF_VARYING if self._noise.strays else TIMES_IF_EXACT
        doubtful = [sent for sent, answers in self.fresh.items() if len(answers) < times and self._differs(sent)]
        # The last requests are kept for those, as a first answer alone decides nothing.
        new = self._waiting[: max(0, min(AT_ONCE, (budget + 1) // 2) - len(doubtful))]
        wave: list[Request] = []
        for request in [*doubtful, *new]:
            if self.cost([*wave, request]) <= budget:
                wave.append(request)
        self._waiting = [request for request in self._waiting if request not in wave]
        return wave

    def note(self, answers: dict[Request, Response]) -> None:
        for request, answer in answers.items():
            if answer.is_usable:
                self.fresh.setdefault(request, []).append(answer)
        self._noise = Repeatability.of(self._earlier | self._of_one_model())
        if not self._steady:
            self._follow_up([request for request in answers if request in self.fresh and self._differs(request)])

    def _of_one_model(self) -> dict[Request, list[Response]]:
        """The new answers that are sure to be of one model, changed or not, so that their spread is its noise.

        Each request is renamed, so that they do not take the place of its earlier answers.
        """
        return {
            request._replace(photo=f"now {request.photo}"): (
                answers if self._differs(request) else [self._cached[request], *answers]
            )
            for request, answers in self.fresh.items()
        }

    def evidence_of_noise(self) -> dict[Request, list[Response]]:
        """Without the requests that got the same new answer each time. A missed change must not pass for noise."""
        return {
            request: answers
            for request, answers in self.fresh.items()
            if not self._differs(request) or not self._is_same(request, answers[0], answers[-1])
        }

    def _follow_up(self, differing: list[Request]) -> None:
        """Chance does not favour a photo, but a new model does: it answers otherwise with the same photos."""
        photos = {request.photo for request in differing}
        self._waiting.sort(key=lambda request: request.photo not in photos)

    def outcome(self) -> Recheck:
        judged = [sent for sent, answers in self.fresh.items() if len(answers) > 1 or not self._differs(sent)]
        moved = sum(map(self._differs, judged))
        if not moved or not self._noise.strays:
            return Recheck(len(judged), moved, has_changed=moved > 0)
        chance = sum(map(self._chance_to_move, judged))
        p = scipy.special.bdtrc(moved - 1, len(judged), min(1.0, chance / len(judged)))
        return Recheck(len(judged), moved, has_changed=bool(p < CHANGE_LEVEL))

    def _chance_to_move(self, request: Request) -> float:
        """If the model has not changed. The squared terms cover one that strays too often to have a usual answer."""
        rate = self._noise.stray_rate
        if request in self._steady:  # Either two answers are equally usual, or both new ones stray.
            return max(rate / 2, 2 * rate**2)
        # The cached answer was a stray. The rate then rests on few answers, so it is taken higher.
        return max(1.5 * rate, 4 * rate**2)
