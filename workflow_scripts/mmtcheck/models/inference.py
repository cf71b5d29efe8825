"""One model on one test set: the controls first, then the requests that the cache cannot answer, then the run."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mmtcheck.errors import InputError
from mmtcheck.models.cache import CachedModel, ResponseCache
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.preflight import Preflight, arrival_in_responses, preflight, require_same_model
from mmtcheck.models.protocol import Model, Request, Server
from mmtcheck.models.recheck import RECHECKED, REPEATED_AT_FIRST, Recheck
from mmtcheck.models.rejections import Rejections, trial_requests
from mmtcheck.models.responses import run_of
from mmtcheck.models.source_control import reads_source
from mmtcheck.models.system import System
from mmtcheck.models.unfinished import FirstAnswers
from mmtcheck.outputs.run import Fault, Run
from mmtcheck.runtime.progress import progress
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.pictures import NO_PICTURE, copies_among
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.photos import photo_name

REPEATED_FOR_A_PART = 4
SERVER_TRIALS = 4  # to show that the photo arrives and to find likelihoods, as most servers take them
ERRATIC = "The model seldom gives the same answer twice, so only its revision vouches for the cached answers."
CANNOT_RANK = "Ranking alone needs a test set with rivals, and a model that gives likelihoods."
NONE_SCORED = (
    "The server cannot score any of these texts, as their tokens end inside characters. Leave out --rank-only, or "
    "run the model locally."
)


class Calls(NamedTuple):
    """Among the `new` calls are those for `likelihoods` and `controls`. Those `if_likelihoods` depend on a trial."""

    new: int = 0
    likelihoods: int = 0
    controls: int = 0
    cached: int = 0
    if_likelihoods: int = 0

    def __str__(self) -> str:
        kinds = {"likelihoods": self.likelihoods, "controls": self.controls}
        among = " and ".join(f"{count:,} for {kind}" for kind, count in kinds.items() if count)
        text = f"{self.new:,} calls to make{f', of which {among}' if among else ''}; {self.cached:,} are in the cache."
        return f"{text} If the server gives likelihoods, {self.if_likelihoods:,} more." if self.if_likelihoods else text


class Inference:
    """`model` is the system's, loaded once for all its test sets. `test` keeps the draws that it can be given."""

    def __init__(self, system: System, model: Model, test: TestSet, cache: Path) -> None:
        self.system = system
        self.translates = not system.definition.rank_only
        if not self.translates and not any(test.rivals):
            raise InputError(CANNOT_RANK)
        model.guidance = system.guidance
        self.test = model.prepare(test)
        model.order_seed = system.settings.wrong_images.seed if system.can_change_unseen else None
        self._model = CachedModel(model, ResponseCache(model.cache_folder(cache)))
        self._is_served = isinstance(model, Server)
        scores_all = model.has_token_losses or not self.translates
        self._whole = RequestPlan(model, self.test, system.prompt(test), self.translates, True, scores_all)
        self._reads_source: bool | None = None
        self._is_rechecked = system.can_change_unseen and self._model.cache.is_stored

    @cached_property
    def _preflight(self) -> Preflight:
        found = preflight(self._model, self._whole, self.system)
        if not self.translates and not found.controls.has_losses:
            raise InputError(CANNOT_RANK)
        return found

    @property
    def has_likelihoods(self) -> bool:
        return self._preflight.controls.has_losses

    def estimated_calls(self) -> Calls:
        """What `run` would take if the model has not changed. This sends nothing."""
        known = self._model.cache.controls
        ranks = known.has_losses if known else self._model.model.has_likelihoods
        recheck = Recheck(self._model, self._whole.ranking(ranks), self.system)
        if self._is_rechecked and recheck.reason_to_start_afresh():
            self._model.begin_new_model()  # Only in memory, until an answer is stored.
        controls = (recheck.estimated_calls() if self._is_rechecked else 0) + (SERVER_TRIALS if self._is_served else 0)
        calls = self._count(recheck.plan, controls)
        if self._is_served and not known:
            return calls._replace(if_likelihoods=self._count(self._whole, 0).likelihoods)
        return calls

    def calls_left(self) -> Calls:
        """What `run` will take after the preflight, which this sends."""
        plan = self._whole.ranking(self.has_likelihoods)
        repeats = Recheck(self._model, plan, self.system).to_repeat(REPEATED_AT_FIRST) if self._can_repeat else ()
        return self._count(plan, len(repeats))

    def run(self) -> Run:
        plan = self._whole.ranking(self.has_likelihoods)
        if self._can_repeat and Recheck(self._model, plan, self.system).is_unevenly_cached:
            # Old answers meet new ones, so the model must still be the same when it has given those.
            self._send_all(plan)
            require_same_model(self._model, plan, self.system)
        return self._run(plan, REPEATED_AT_FIRST, RECHECKED)

    def run_part(self, part: TestSet, translates: bool = True, ranks: bool = True) -> Run:
        """Some of the lines and draws, and perhaps only their translations or only their likelihoods."""
        # Only if a function repeats itself do its differing answers show that it gets the photos.
        repeats = 0 if self._is_served else REPEATED_FOR_A_PART
        plan = self._plan_of(part, translates, ranks)
        run = self._run(plan, repeats, repeats)
        if self.translates and not translates and any(self._are_unscored(plan)):  # The likelihoods alone may not do.
            return self.run_part(part, True, ranks)
        return run

    def run_at_once(self, part: TestSet) -> Run:
        """After parts with fewer draws. Those are asked again, or drift would pass for a difference between draws."""
        requests = self._plan_of(part, translates=True, ranks=True).requests
        if self.system.can_change_unseen and not self._model.failure and self._model.missing(requests):
            self._model.forget_this_run(requests)
        return self.run_part(part)

    def _plan_of(self, part: TestSet, translates: bool, ranks: bool) -> RequestPlan:
        plan = self._whole.ranking(ranks and self.has_likelihoods)
        return replace(
            plan, test=part, translates=translates and self.translates, scores_all_references=not self.translates
        )

    def _run(self, planned: RequestPlan, repeats: int, repeats_if_varying: int) -> Run:
        rejections = self._send_all(planned)
        plan = rejections.usable_plan()
        if not self.translates and all(self._are_unscored(plan)):
            raise InputError(NONE_SCORED)
        if self._can_repeat:
            recheck = Recheck(self._model, plan, self.system)
            recheck.record_repeatability(repeats)
            if recheck.varies and not recheck.is_erratic:  # Answers that came twice make its rechecks sharper.
                recheck.record_repeatability(repeats_if_varying)
        self._model.keep_rejections()
        left_out = {photo.image for photo in rejections.left_out}
        return self._with_metadata(run_of(plan, self._model, left_out, self.system.takes_prompt), plan, rejections)

    def _are_unscored(self, plan: RequestPlan) -> list[bool]:
        return [self._model[request].fault is Fault.UNSCORED for request in plan.requests if request in self._model]

    def _send_all(self, planned: RequestPlan) -> Rejections:
        """A rejected photo brings a second round, for its substitutes."""
        list(self._model.respond(self._model.missing(self._first_requests(planned))))
        rejections = self._rejections(planned)
        first_answers = FirstAnswers(planned, self._model)
        while new := self._model.missing(rejections.requests_needed()):
            for request, response in progress(self._model.respond(new), "calls", len(new)):
                rejections.note(request, response)
                first_answers.note(request, response)
        return rejections

    def _first_requests(self, planned: RequestPlan) -> list[Request]:
        if self._is_served:
            return trial_requests(planned)
        # A local model's count of a photo's tokens is the difference between a request with it and one without.
        lacks_text_alone = all(draw[0].picture for draw in planned.test.draws.values())
        if lacks_text_alone and self._model.model.accepts_text_alone and not self.system.can_change_unseen:
            return [request._replace(photo=NO_PICTURE) for request in planned.requests[:1]]
        return []

    def _rejections(self, planned: RequestPlan) -> Rejections:
        genders = planned.test.genders(planned.test.lexicon(self.system.settings))
        return Rejections(planned, self._model, genders, len(self.test))

    def _count(self, planned: RequestPlan, controls: int) -> Calls:
        needed = self._rejections(planned).requests_needed()
        new = self._model.missing(needed)
        likelihoods = sum(request.text is not None for request in new)
        return Calls(len(new) + controls, likelihoods, controls, len(needed) - len(new))

    @property
    def _can_repeat(self) -> bool:
        return self._is_rechecked and not self._model.failure

    def _with_metadata(self, run: Run, plan: RequestPlan, rejections: Rejections) -> Run:
        model, controls = self._model.model, self._preflight.controls
        arrived = arrival_in_responses(self._model, plan, controls, run)
        cautions = [*self._preflight.cautions, *rejections.cautions(), *arrived.cautions, *run.metadata.cautions]
        recheck = Recheck(self._model, plan, self.system)
        if self.system.definition.revision and recheck.is_erratic:
            cautions.append(ERRATIC)
        prompt = plan.template if self.system.takes_prompt else None
        facts = {"prompt": prompt, "image_tokens": arrived.tokens, "served_as": controls.served_as}
        if recheck.varies or self._model.failure:
            facts["answered"] = self._model.dates_of(plan.requests)
        if self._reads_source is None:  # A quick check needs it only once.
            whole, seed = self._whole.ranking(self.has_likelihoods), self.system.settings.wrong_images.seed
            self._reads_source = reads_source(self._model, whole, plan, run, seed)
        internals = model.internals(plan.by_draw)
        photos = [shown.photo for shown in self.test.draws[RIGHT.name] if shown.photo]
        metadata = {
            "made_with": model.description() | {name: str(value) for name, value in facts.items() if value},
            "libraries": self._model.libraries_behind(plan.requests),
            "cautions": cautions,
            "photo_arrives": arrived.is_shown,
            "photo_in_doubt": self._is_served and not arrived.is_shown,
            "reads_source": self._reads_source,
            "left_out": rejections.left_out,
            "same_photos": copies_among({photo_name(photo): model.content_of(photo) for photo in photos}),
            "gazes": internals.attention,
            "fingerprints": run.fingerprints(plan.test),
        }
        return replace(run, measured=internals.measured, metadata=run.metadata.model_copy(update=metadata))
