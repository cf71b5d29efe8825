"""The controls that a run starts with, before the bulk of its questions is paid for."""

from typing import NamedTuple

from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.runtime.progress import log
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.cache import Controls
from mmtcheck.systems.asked.controls.arrival import PhotoDroppedError, show_arrival
from mmtcheck.systems.asked.controls.recheck import MOST_REQUESTS, cached_questions, recheck
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import Question, Server

UNCHECKED = "The cached answers could not be rechecked, so they may be those of a model that has since been replaced."


class Opening(NamedTuple):
    controls: Controls
    cautions: tuple[str, ...] = ()
    was_rechecked: bool = False


def open_with_controls(asker: Asker, sheet: Questionnaire, may_change: bool) -> Opening:
    """If a server cannot be asked, the cache stands in for as long as it has the answers."""
    if isinstance(server := asker.model, Server):
        try:
            return _open_server(asker, server, sheet)
        except (InputError, StepError) as error:
            if isinstance(error, PhotoDroppedError) or not any(cached_questions(asker, sheet)):
                raise
            asker.failure = error
            return Opening(asker.cache.controls or Controls(), (f"{UNCHECKED} {error}",))
    controls = Controls(has_losses=asker.model.has_losses)
    if may_change:
        return _rechecked(asker, sheet.ranking(controls.has_losses), controls, MOST_REQUESTS)
    return Opening(controls)


def _open_server(asker: Asker, server: Server, sheet: Questionnaire) -> Opening:
    """That the photo arrives need not be shown again while the answers stay the same."""
    sent_before, earlier = server.requests_sent, asker.cache.controls
    answered = next(cached_questions(asker, sheet), None)
    if earlier and earlier.photo_arrives and answered:
        controls, is_fresh = earlier, False
    else:
        arrival = show_arrival(asker, sheet)
        controls = Controls(photo_arrives=arrival.is_shown, image_tokens=arrival.tokens, served_as=server.served_as)
        answered, is_fresh = arrival.answered, True
    controls = controls.model_copy(update={"has_losses": _gives_likelihoods(asker, server, sheet, answered)})
    asker.retry_rejections(sheet.ranking(controls.has_losses).questions)

    requests = MOST_REQUESTS - (server.requests_sent - sent_before)
    opening = _rechecked(asker, sheet.ranking(controls.has_losses), controls, requests)
    if not is_fresh and asker.cache.controls is None:  # The model has changed, so what was shown no longer holds.
        return _open_server(asker, server, sheet)
    asker.cache.keep_controls(controls)
    return opening


def _gives_likelihoods(asker: Asker, server: Server, sheet: Questionnaire, answered: Question | None) -> bool:
    """The trial takes a photo that the server is known to accept."""
    if answered is None:
        return False
    photos = [sheet.digests[name] for name in sheet.test.images[RIGHT.name]]
    line = photos.index(answered.photo) if answered.photo in photos else 0
    question = Question(sheet.prompts[line], answered.photo, sheet.test.references[line])
    [(photo, _)] = asker.album.with_photos([question])
    return server.try_likelihoods(photo, question)


def _rechecked(asker: Asker, sheet: Questionnaire, controls: Controls, requests: int) -> Opening:
    if not any(cached_questions(asker, sheet)):
        return Opening(controls)
    found = recheck(asker, sheet, requests)
    if found.has_changed:
        log.warning(
            f"The model has changed: it now answers {found.moved} of {found.asked} cached questions otherwise. It is "
            "asked afresh. The old answers stay in the cache, and are not used."
        )
        asker.begin_new_model()
        return Opening(controls)
    if not found.asked:
        return Opening(controls, (f"{UNCHECKED} It gave only empty answers or errors.",))
    log.info(f"{found.asked} cached questions were asked again, and the model has not changed noticeably.")
    return Opening(controls, was_rechecked=True)
