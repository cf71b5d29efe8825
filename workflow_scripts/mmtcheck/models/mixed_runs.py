"""Lines whose answers come from more than one run, and differ.

A small change of the model escapes the recheck. On such lines it would then pass for an effect of the photo.
"""

from collections.abc import Sequence

from mmtcheck.models.cache import THIS_RUN, CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import LineRequests, Request
from mmtcheck.models.recheck import is_exact, is_same
from mmtcheck.runtime.progress import log, progress
from mmtcheck.testsets.conditions import RIGHT, WRONG, Condition


def older_requests(model: CachedModel, plan: RequestPlan, compared: Sequence[Condition]) -> list[Request]:
    """Once these are sent again, no such line is left between the right photo and the `compared` conditions."""
    runs = model.cache.runs
    draws = [lines for draw, lines in plan.by_draw.items() if any(c.covers(draw) for c in (RIGHT, *compared))]
    older: dict[Request, None] = {}
    for line in zip(*draws, strict=True):
        for alike in zip(*line, strict=True):  # the translations, the references, the rivals
            cached = [request for request in alike if request in model.cache.responses and model[request].is_usable]
            is_mixed = len({runs[request] for request in cached}) > 1
            if is_mixed and not all(is_same(request, model[request], model[cached[0]]) for request in cached):
                older |= dict.fromkeys(request for request in cached if runs[request] != THIS_RUN)
    return list(older)


def draws_of_the_same_run(model: CachedModel, plan: RequestPlan) -> dict[int, str]:
    """For each line that has one, the first wrong draw that was answered in the same run as its right photo."""

    def runs_of(line: LineRequests) -> list[str]:
        return [model.cache.runs.get(request, THIS_RUN) for request in line.all]

    found: dict[int, str] = {}
    for draw in filter(WRONG.covers, plan.by_draw):
        for line, (right, wrong) in enumerate(zip(plan.by_draw[RIGHT.name], plan.by_draw[draw], strict=True)):
            if runs_of(right) == runs_of(wrong):
                found.setdefault(line, draw)
    return dict(sorted(found.items()))


def has_changed_when_sent_again(model: CachedModel, requests: list[Request]) -> bool:
    """The new responses replace the old. A model that had never varied and now does is another, and starts afresh."""
    log.info(f"The result rests on answers from different runs, so {len(requests):,} older ones are asked again.")
    before = {request: model[request] for request in requests}
    was_exact = is_exact(model)
    for request, response in progress(model.respond(requests), "calls", len(requests)):
        if was_exact and response.is_usable and not is_same(request, before[request], response):
            log.warning("The model has changed since its answers were cached. It is asked afresh.")
            model.begin_new_model()
            return True
    return False
