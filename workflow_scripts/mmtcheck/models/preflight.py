"""The controls that a run starts with, before the bulk of its requests is paid for.

Above all, does the photo reach the model? Gateways and chat templates drop it, and still answer with status 200.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from PIL import Image

from mmtcheck.errors import InputError, StepError
from mmtcheck.models.cache import CachedModel, Controls
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response, Server
from mmtcheck.models.recheck import Recheck, Repeatability, is_same
from mmtcheck.models.system import System
from mmtcheck.models.unfinished import is_unfinished, require_answers
from mmtcheck.outputs.run import Fault, Run
from mmtcheck.runtime.progress import log
from mmtcheck.testsets.pictures import NO_PICTURE
from mmtcheck.vision.decoding import encoded

UNCHECKED = "The cached answers could not be rechecked, so they may be those of a model that has since been replaced."
AFRESH = "It is asked afresh. The old answers stay in the cache, and are not used."
# A gateway that puts "[image omitted]" in the photo's place adds a few tokens too.
FEWEST_IMAGE_TOKENS = 16
LINES_TRIED = 3
# Two requests that are answered at random then pass for ones with different answers once in 128.
TIMES_ASKED = 4
COLOUR_PROMPT = "What colour is this picture? Answer with one English word."
# Of several sizes, since a larger picture costs more tokens on many servers.
PICTURES = {"red": 224, "blue": 224, "green": 336, "yellow": 672}


class Preflight(NamedTuple):
    controls: Controls
    cautions: tuple[str, ...] = ()


def preflight(model: CachedModel, plan: RequestPlan, system: System) -> Preflight:
    """If a server cannot be asked, the cache stands in for as long as it has the answers."""
    if isinstance(server := model.model, Server):
        try:
            return _of_a_server(model, server, plan, system)
        except (InputError, StepError) as error:
            if isinstance(error, PhotoDroppedError) or not model.answered(plan.requests):
                raise
            model.failure = error
            return Preflight(model.cache.controls or Controls(), (f"{UNCHECKED} {error}",))
    controls = Controls(has_losses=model.model.has_likelihoods)
    return Preflight(controls, require_same_model(model, plan.ranking(controls.has_losses), system))


def _of_a_server(model: CachedModel, server: Server, plan: RequestPlan, system: System) -> Preflight:
    """That the photo arrives need not be shown again while the answers stay the same."""
    earlier, answered = model.cache.controls, next(iter(model.answered(plan.requests)), None)
    if earlier and earlier.photo_arrives and answered:
        controls, is_fresh = earlier, False
    else:
        arrival = show_arrival(model, plan)
        controls = Controls(photo_arrives=arrival.is_shown, image_tokens=arrival.tokens, served_as=server.served_as)
        answered, is_fresh = arrival.answered, True
    controls = controls.model_copy(update={"has_losses": answered is not None and server.try_likelihoods(answered)})
    asked = plan.ranking(controls.has_losses)
    model.retry_rejections(asked.requests)
    cautions = require_same_model(model, asked, system)
    if not is_fresh and model.cache.controls is None:  # The model has changed, so what was shown no longer holds.
        return _of_a_server(model, server, plan, system)
    model.cache.keep_controls(controls)
    return Preflight(controls, cautions)


def require_same_model(model: CachedModel, plan: RequestPlan, system: System) -> tuple[str, ...]:
    """Starts afresh if the cached answers may be another model's. Returns the cautions."""
    if not system.can_change_unseen or not model.answered(plan.requests):
        return ()
    recheck = Recheck(model, plan, system)
    trials = [] if recheck.reason_to_start_afresh() else recheck.run()
    asked, moved = sum(len(trial.fresh) for trial in trials), sum(trial.moved for trial in trials)
    if any(trial.shows_change for trial in trials):
        log.warning(f"The model has changed: it now answers {moved} of {asked} cached requests otherwise. {AFRESH}")
    elif reason := recheck.reason_to_start_afresh():  # The recheck may only now have shown it.
        log.warning(f"{reason}, and a change of it could go unseen. {AFRESH} To vouch for a model, give --revision.")
    elif not asked:
        return () if recheck.is_erratic else (f"{UNCHECKED} It gave only empty answers or errors.",)
    else:
        dates = model.dates_of(plan.requests)
        log.info(f"{asked} cached requests were sent again, and the model has not changed noticeably since {dates}.")
        return ()
    model.begin_new_model()
    return ()


class PhotoDroppedError(InputError):
    pass


class Arrival(NamedTuple):
    """`is_shown` is None where nothing shows it either way. `tokens` is what a photo adds to the prompt."""

    is_shown: bool | None
    tokens: int | None = None
    answered: Request | None = None  # one whose photo the server takes
    cautions: tuple[str, ...] = ()


def show_arrival(model: CachedModel, plan: RequestPlan) -> Arrival:
    """The cheapest evidence first. A server that plainly drops the photo is refused."""
    trials = _Trials(model)
    contrasts = islice(replace(plan, translates=True, ranks=False).contrasting_pairs(), LINES_TRIED)
    pairs = [(right.all[0], other.all[0]) for right, other in contrasts]
    answered = next((right for right, _ in pairs if trials.first(right).fault is not Fault.REJECTED), None)
    if plan.translates and answered and is_unfinished(trials.first(answered)):
        require_answers([trials.first(request) for pair in pairs for request in pair])
    growth = trials.token_growth(answered) if answered else None
    if growth is not None and growth >= FEWEST_IMAGE_TOKENS:
        return Arrival(True, growth, answered)
    if any(trials.tells_apart(*pair) for pair in pairs):
        return Arrival(True, None, answered)

    drawn = {colour: Request(COLOUR_PROMPT, model.model.photos.add(plain_picture(colour))) for colour in PICTURES}
    answers = {colour: trials.first(request) for colour, request in drawn.items()}
    if _sees_pictures(answers) or trials.tells_apart(drawn["red"], drawn["blue"]):
        return Arrival(True, None, answered or drawn["red"])
    if answered and growth is not None and trials.first(answered).is_usable:
        raise PhotoDroppedError(
            f"The photo does not reach the model. It adds {max(growth, 0)} tokens to the prompt, the answers do not "
            f"change with it, and asked for the colour of a red picture, the model says "
            f"'{answers['red'].raw.strip()[:60]}'. A gateway or proxy may drop images, the server's chat template may "
            "take text only, or the model may have been loaded without its vision part."
        )
    return Arrival(None, None, answered)


def _sees_pictures(answers: Mapping[str, Response]) -> bool:
    """It names their colours, or its count of tokens follows their size."""
    named = {colour: {name for name in PICTURES if name in answer.raw.lower()} for colour, answer in answers.items()}
    counts = [answer.prompt_tokens for answer in answers.values() if answer.prompt_tokens]
    right = sum(colours == {colour} for colour, colours in named.items())
    return right >= 3 or max(counts, default=0) - min(counts, default=0) >= FEWEST_IMAGE_TOKENS


def arrival_in_responses(model: CachedModel, plan: RequestPlan, controls: Controls, run: Run) -> Arrival:
    """What a whole run's answers add to the control. One of several backends may drop what the others pass on."""
    pairs = ((request, request._replace(photo=NO_PICTURE)) for request in plan.requests if request.photo)
    growths = (_growth(model[shown], model[alone]) for shown, alone in pairs if shown in model and alone in model)
    counted = [growth for growth in growths if growth is not None]
    tokens = median_low([growth for growth in counted if growth > 0] or [controls.image_tokens or 0]) or None
    if not isinstance(model.model, Server):
        noise = Repeatability.of(model.cache.pairs())
        is_exact = noise.pairs > 0 and not noise.varies
        return Arrival(True if tokens or (is_exact and run.changes_with_photo) else None, tokens)
    if controls.image_tokens and (lost := sum(growth <= 0 for growth in counted)):
        caution = f"In {lost:,} of {len(counted):,} requests the photo added no token, so the server dropped it."
        return Arrival(None, tokens, cautions=(caution,))
    return Arrival(controls.photo_arrives, tokens)


def _growth(with_photo: Response, without: Response) -> int | None:
    if with_photo.prompt_tokens and without.prompt_tokens:
        return with_photo.prompt_tokens - without.prompt_tokens
    return None


class _Trials:
    """Nothing that it asks is cached, since the answers of a server that is then refused are worthless."""

    def __init__(self, model: CachedModel) -> None:
        self._model = model
        self._first_answers: dict[Request, Response] = {}

    def _again(self, request: Request) -> Response:
        return dict(self._model.uncached([request]))[request]

    def first(self, request: Request) -> Response:
        if request not in self._first_answers:
            self._first_answers[request] = self._again(request)
        return self._first_answers[request]

    def token_growth(self, request: Request) -> int | None:
        if not self.first(request).prompt_tokens:
            return None
        return _growth(self.first(request), self.first(request._replace(photo=NO_PICTURE)))

    def tells_apart(self, *requests: Request) -> bool:
        """Whether the two get different answers, and each gets its own again and again."""
        first, second = answers = list(map(self.first, requests))
        if not (first.is_usable and second.is_usable) or is_same(requests[0], first, second):
            return False
        return all(
            is_same(request, answer, self._again(request))
            for _ in range(TIMES_ASKED - 1)
            for request, answer in zip(requests, answers, strict=True)
        )


def plain_picture(colour: str) -> bytes:
    return encoded(Image.new("RGB", (PICTURES[colour],) * 2, colour), "PNG")
