"""Between the questions and the model stands the cache."""

import math
from collections.abc import Iterable, Iterator

from mmtcheck.errors import InputError
from mmtcheck.systems.asked.album import Album
from mmtcheck.systems.asked.cache import AnswerCache
from mmtcheck.systems.asked.questions import REJECTED, Answer, Model, Question


class Asker:
    """Once the model is known to be out of reach, `failure` says why."""

    def __init__(self, model: Model, album: Album, cache: AnswerCache) -> None:
        self.model = model
        self.album = album
        self.cache = cache
        self.has_repeated = False
        self.failure: Exception | None = None
        self._unkept: dict[Question, Answer] = {}

    def __getitem__(self, question: Question) -> Answer:
        return self._unkept.get(question) or self.cache.answers[question]

    def __contains__(self, question: Question) -> bool:
        return question in self._unkept or question in self.cache.answers

    def afresh(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        """Past the cache, as a control must be."""
        return dict(self._call(questions))

    def answering(self, questions: Iterable[Question]) -> Iterator[tuple[Question, Answer]]:
        """Asks each, and stores its answer as it comes. An outage's is good for this run only."""
        for question, answer in self._call(questions):
            if answer.is_outage or answer.fault == REJECTED:
                self._unkept[question] = answer
            else:
                self.cache.keep(question, answer)
            yield question, answer

    def repeat(self, questions: Iterable[Question]) -> None:
        """Asks cached questions again, for the record of how well the model repeats itself."""
        self.has_repeated = True
        for question, answer in self._call(questions):
            if answer.is_usable:
                self.cache.keep_repeat(question, answer)

    def keep_rejections(self) -> None:
        """Only once a run is complete. Where they end it, the user mends the cause and they are asked again."""
        for question, answer in list(self._unkept.items()):
            if answer.fault == REJECTED:
                self.cache.keep(question, self._unkept.pop(question))

    def retry_rejections(self, questions: Iterable[Question]) -> None:
        """If one of the cached rejections goes through now, as after a limit is raised, they are all asked again."""
        cached = self.cache.answers
        rejected = [question for question in questions if question in cached and cached[question].fault == REJECTED]
        if any(answer.is_usable for answer in self.afresh(rejected[:1]).values()):
            for question in [question for question, answer in cached.items() if answer.fault == REJECTED]:
                del cached[question]

    def begin_new_model(self) -> None:
        self.has_repeated = False
        self._unkept.clear()
        self.cache.begin_new_model()

    def _call(self, questions: Iterable[Question]) -> Iterator[tuple[Question, Answer]]:
        distinct = dict.fromkeys(questions)
        if not distinct:
            return
        if self.failure:
            raise self.failure
        for question, answer in self.model.answers(self.album.with_photos(distinct)):
            is_loss = question.text is not None and answer.fault is None
            if is_loss and (answer.loss is None or not 0 <= answer.loss < math.inf):
                raise InputError(
                    f"The model's loss for '{question.text}' is {answer.loss}. It must be finite, and not below 0."
                )
            yield question, answer
