"""Are the cached answers this model's? A few are asked again, and judged against how well the model repeats itself.

A question has moved if it is answered otherwise twice in a row. Chance does that mostly where the cached answer was
itself a stray, so questions whose answer has been repeated before are asked first.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import scipy

from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.controls.sameness import Repeatability, is_same
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import Answer, Question, Server

MOST_REQUESTS = 30
REPEATED_AT_FIRST = 24
AT_ONCE = 4
LEVEL = 0.025
# A question has moved after so many other answers. With a model that has never varied one such question decides.
TIMES_IF_VARYING, TIMES_IF_EXACT = 2, 4
# With more strays than this, even a model that answers half of the questions otherwise could go unseen.
HIGHEST_STRAY_RATE = 0.25


@dataclass(frozen=True)
class Recheck:
    asked: int
    moved: int
    has_changed: bool


def histories(asker: Asker) -> dict[Question, list[Answer]]:
    cache = asker.cache
    return {own: [cache.answers[own], *repeats] for own, repeats in cache.repeats.items() if own in cache.answers}


def is_exact(asker: Asker) -> bool:
    return Repeatability.of(histories(asker)).is_exact


def is_erratic(asker: Asker) -> bool:
    repeatability = Repeatability.of(histories(asker))
    return repeatability.answers >= REPEATED_AT_FIRST and repeatability.stray_rate > HIGHEST_STRAY_RATE


def record_repeatability(asker: Asker, sheet: Questionnaire, count: int) -> None:
    """While the model is still the one that gave the answers."""
    asker.repeat(islice(cached_questions(asker, sheet), count))


def cached_questions(asker: Asker, sheet: Questionnaire) -> Iterator[Question]:
    """Lines come with two unlike photos, since a model that starts or ceases to look changes one of the answers."""
    rng = random.Random(sum(map(len, asker.cache.repeats.values())))  # Each recheck draws others.
    pairs = list(sheet.contrasts())
    rng.shuffle(pairs)
    first = [
        asked.questions[number % len(asked.questions)]
        for number, pair in enumerate(pairs)
        for asked in pair
        if asked.questions
    ]
    for question in dict.fromkeys([*first, *rng.sample(sheet.questions, len(sheet.questions))]):
        if (answer := asker.cache.answers.get(question)) and answer.is_usable:
            yield question


def recheck(asker: Asker, sheet: Questionnaire, requests: int) -> Recheck:
    """The answers of a model that has not changed add to the record of its repeatability."""
    trial = _Trial(asker, sheet)
    while wave := trial.next_wave(requests):
        requests -= trial.cost(wave)
        trial.note(asker.afresh(wave))
    found = trial.outcome()
    if not found.has_changed:
        for question, answers in trial.evidence_of_noise().items():
            for answer in answers:
                asker.cache.keep_repeat(question, answer)
    return found


class _Trial:
    def __init__(self, asker: Asker, sheet: Questionnaire) -> None:
        self._cached = asker.cache.answers
        self._is_served = isinstance(asker.model, Server)
        self._earlier = histories(asker)
        self.fresh: dict[Question, list[Answer]] = {}
        self._noise = Repeatability.of(self._earlier)
        self._steady = {
            question
            for question, (cached, *repeats) in self._earlier.items()
            if 2 * sum(self._is_same(question, cached, answer) for answer in repeats) > len(repeats)
        }
        self._waiting = list(cached_questions(asker, sheet))
        if self._noise.strays:
            self._waiting.sort(key=lambda question: (question not in self._steady, question in self._earlier))

    def cost(self, questions: list[Question]) -> int:
        """A server may have to tokenise a text before it can score it."""
        texts = {question.text for question in questions if question not in self.fresh} - {None}
        return len(questions) + (len(texts) if self._is_served else 0)

    def _is_same(self, question: Question, first: Answer, second: Answer) -> bool:
        return is_same(question, first, second, self._noise.tolerance)

    def _differs(self, question: Question) -> bool:
        return not any(self._is_same(question, self._cached[question], answer) for answer in self.fresh[question])

    def next_wave(self, requests: int) -> list[Question]:
        """First the questions whose new answer differs, to see whether it does so again."""
        times = TIMES_IF_VARYING if self._noise.strays else TIMES_IF_EXACT
        doubtful = [own for own, answers in self.fresh.items() if len(answers) < times and self._differs(own)]
        # The last requests are kept for those, as a first answer alone decides nothing.
        new = self._waiting[: max(0, min(AT_ONCE, (requests + 1) // 2) - len(doubtful))]
        wave: list[Question] = []
        for question in [*doubtful, *new]:
            if self.cost([*wave, question]) <= requests:
                wave.append(question)
        self._waiting = [question for question in self._waiting if question not in wave]
        return wave

    def note(self, answers: dict[Question, Answer]) -> None:
        for question, answer in answers.items():
            if answer.is_usable:
                self.fresh.setdefault(question, []).append(answer)
        self._noise = Repeatability.of(self._earlier | self._of_one_model())
        if not self._steady:
            self._follow_up([question for question in answers if question in self.fresh and self._differs(question)])

    def _of_one_model(self) -> dict[Question, list[Answer]]:
        """What this trial says of the noise, whether or not the model has changed."""
        return {
            question._replace(photo=f"now {question.photo}"): (
                answers if self._differs(question) else [self._cached[question], *answers]
            )
            for question, answers in self.fresh.items()
        }

    def evidence_of_noise(self) -> dict[Question, list[Answer]]:
        """Without the questions that got one new answer every time, lest a change that was missed become the norm."""
        return {
            question: answers
            for question, answers in self.fresh.items()
            if not self._differs(question) or not self._is_same(question, answers[0], answers[-1])
        }

    def _follow_up(self, differing: list[Question]) -> None:
        """Chance does not favour a photo, but a new model does: it answers otherwise with the same photos."""
        photos = {question.photo for question in differing}
        self._waiting.sort(key=lambda question: question.photo not in photos)

    def outcome(self) -> Recheck:
        judged = [own for own, answers in self.fresh.items() if len(answers) > 1 or not self._differs(own)]
        moved = sum(map(self._differs, judged))
        if not moved or not self._noise.strays:
            return Recheck(len(judged), moved, has_changed=moved > 0)
        chance = sum(map(self._chance_to_move, judged))
        p = scipy.special.bdtrc(moved - 1, len(judged), min(1.0, chance / len(judged)))
        return Recheck(len(judged), moved, has_changed=bool(p < LEVEL))

    def _chance_to_move(self, question: Question) -> float:
        """For an unchanged model. The squares are for one that strays so often that it has no usual answer."""
        rate = self._noise.stray_rate
        if question in self._steady:  # It was a toss-up, or both new answers stray.
            return max(rate / 2, 2 * rate**2)
        # The cached answer was a stray. The rate then rests on few answers, so it is taken higher.
        return max(1.5 * rate, 4 * rate**2)
