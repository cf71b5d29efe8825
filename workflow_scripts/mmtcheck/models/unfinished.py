"""Stops a run whose model never gets to its answer, as when its reasoning takes up the whole limit on tokens."""

from collections.abc import Sequence

from mmtcheck.errors import InputError
from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response
from mmtcheck.outputs.extraction.parts import is_only_reasoning
from mmtcheck.outputs.faults import is_a_loop
from mmtcheck.outputs.run import Fault
from mmtcheck.runtime.progress import log

JUDGED_AFTER = 8  # answers
FEWEST_PHOTOS = 4  # Answers come photo by photo, and one hard photo says little of the others.
MOST_UNFINISHED = 0.85


def is_unfinished(response: Response) -> bool:
    """A loop is cut off too, but a higher limit would not end it."""
    return is_only_reasoning(response.raw) or (response.fault is Fault.CUT_OFF and not is_a_loop(response.raw))


def require_answers(responses: Sequence[Response], ranking_will_do: bool = False) -> None:
    """If `ranking_will_do` for a verdict, answers that are only cut short get a warning."""
    unfinished = list(filter(is_unfinished, responses))
    if len(unfinished) <= MOST_UNFINISHED * len(responses):
        return
    first = unfinished[0].raw
    ending = " ".join(first.removesuffix("</think>").split())[-60:]
    example = f"One ends in '{ending}'." if ending else "They have no text at all."
    message = (
        f"{len(unfinished):,} of the model's {len(responses):,} answers so far end at the limit on tokens, or hold "
        f"only reasoning. {example} Raise --max-tokens (in a study, the system's `max_tokens`), as reasoning counts "
        "towards it. Or switch the reasoning off with --options, or ask for less with --prompt."
    )
    if not ranking_will_do or is_only_reasoning(first):
        raise InputError(message)
    log.warning(f"{message} The run goes on, for its likelihoods.")


class FirstAnswers:
    """Judges a plan's translations once a few are in, the cached ones included.

    Only those with a photo of the test set count, as a model may puzzle for long over a blank or missing one.
    """

    def __init__(self, plan: RequestPlan, model: CachedModel) -> None:
        with_photos = [lines for draw, lines in plan.by_draw.items() if plan.test.draws[draw][0].photo]
        self._wanted = dict.fromkeys(line.translation for lines in with_photos for line in lines if line.translation)
        self._enough = min(JUDGED_AFTER, len(self._wanted))
        self._enough_photos = min(FEWEST_PHOTOS, len({request.photo for request in self._wanted}))
        self._ranking_will_do = plan.ranks and any(plan.test.rivals) and not model.model.may_reason
        self._responses = {request: model[request] for request in model.answered(self._wanted)}
        self._is_judged = False
        self._judge()

    def note(self, request: Request, response: Response) -> None:
        if not self._is_judged and request in self._wanted and response.is_usable:
            self._responses[request] = response
            self._judge()

    def _judge(self) -> None:
        photos = {request.photo for request in self._responses}
        self._is_judged = len(self._responses) >= self._enough and len(photos) >= self._enough_photos
        if not self._is_judged:
            return
        # Photos are counted first, as the many answers about some would outweigh the first ones about the next.
        unfinished = {request.photo for request, response in self._responses.items() if is_unfinished(response)}
        if len(unfinished) > MOST_UNFINISHED * len(photos):
            require_answers(list(self._responses.values()), self._ranking_will_do)
