"""Does the photo reach the model? Gateways and chat templates drop it, and still answer with status 200."""

import io
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.cache import Controls
from mmtcheck.systems.asked.controls.recheck import is_exact
from mmtcheck.systems.asked.controls.sameness import is_same
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import NO_PHOTO_NAME, REJECTED, Answer, Question, Server

# A gateway that puts "[image omitted]" in the photo's place adds a few tokens too.
FEWEST_IMAGE_TOKENS = 16
LINES_TRIED = 3
# Two questions that are answered by the toss of a coin pass for different ones once in 128.
TIMES_ASKED = 4
COLOUR_PROMPT = "What colour is this picture? Answer with one English word."
# Of several sizes, since a larger picture costs more tokens on many servers.
PICTURES = {"red": 224, "blue": 224, "green": 336, "yellow": 672}


class PhotoDroppedError(InputError):
    pass


class Arrival(NamedTuple):
    """`is_shown` is None where nothing shows it either way. `tokens` is what a photo adds to the prompt."""

    is_shown: bool | None
    tokens: int | None = None
    answered: Question | None = None  # one whose photo the server takes
    cautions: tuple[str, ...] = ()


def show_arrival(asker: Asker, sheet: Questionnaire) -> Arrival:
    """The cheapest evidence first. A server that plainly drops the photo is refused."""
    control = _Control(asker)
    contrasts = islice(replace(sheet, translates=True, ranks=False).contrasts(), LINES_TRIED)
    pairs = [(own.questions[0], other.questions[0]) for own, other in contrasts]
    answered = next((own for own, _ in pairs if control.first(own).fault != REJECTED), None)
    growth = control.token_growth(answered) if answered else None
    if growth is not None and growth >= FEWEST_IMAGE_TOKENS:
        return Arrival(True, growth, answered)
    if any(control.tells_apart(*pair) for pair in pairs):
        return Arrival(True, None, answered)

    drawn = {colour: Question(COLOUR_PROMPT, asker.album.add(plain_picture(colour))) for colour in PICTURES}
    answers = {colour: control.first(question) for colour, question in drawn.items()}
    if _sees_pictures(answers) or control.tells_apart(drawn["red"], drawn["blue"]):
        return Arrival(True, None, answered or drawn["red"])
    if answered and growth is not None and control.first(answered).is_usable:
        raise PhotoDroppedError(
            f"The photo does not reach the model. It adds {max(growth, 0)} tokens to the prompt, the answers do not "
            f"change with it, and asked for the colour of a red picture, the model says "
            f"'{answers['red'].raw.strip()[:60]}'. A gateway or proxy may drop images, the server's chat template may "
            "take text only, or the model may have been loaded without its vision part."
        )
    return Arrival(None, None, answered)


def _sees_pictures(answers: Mapping[str, Answer]) -> bool:
    """It names their colours, or its count of tokens follows their size."""
    named = {colour: {own for own in PICTURES if own in answer.raw.lower()} for colour, answer in answers.items()}
    counts = [answer.prompt_tokens for answer in answers.values() if answer.prompt_tokens]
    right = sum(colours == {colour} for colour, colours in named.items())
    return right >= 3 or max(counts, default=0) - min(counts, default=0) >= FEWEST_IMAGE_TOKENS


def in_answers(asker: Asker, sheet: Questionnaire, controls: Controls) -> Arrival:
    """What a whole run's answers add to the control. One of several backends may drop what the others pass on."""
    growths = []
    for question in sheet.questions:
        alone = question._replace(photo=NO_PHOTO_NAME)
        if question.photo and question in asker and alone in asker:
            growths.append(_growth(asker[question], asker[alone]))
    counted = [growth for growth in growths if growth is not None]
    tokens = median_low([growth for growth in counted if growth > 0] or [controls.image_tokens or 0]) or None
    if not isinstance(asker.model, Server):
        return Arrival(True if tokens or _changes_with_photo(asker, sheet) else None, tokens)
    if controls.image_tokens and (lost := sum(growth <= 0 for growth in counted)):
        caution = f"In {lost:,} of {len(counted):,} requests the photo added no token, so the server dropped it."
        return Arrival(None, tokens, cautions=(caution,))
    return Arrival(controls.photo_arrives, tokens)


def _changes_with_photo(asker: Asker, sheet: Questionnaire) -> bool:
    pairs = (pair for own, other in sheet.contrasts() for pair in zip(own.questions, other.questions, strict=False))
    answered = ((own, other) for own, other in pairs if own in asker and other in asker)
    return is_exact(asker) and any(not is_same(own, asker[own], asker[other]) for own, other in answered)


def _growth(with_photo: Answer, without: Answer) -> int | None:
    if with_photo.prompt_tokens and without.prompt_tokens:
        return with_photo.prompt_tokens - without.prompt_tokens
    return None


class _Control:
    """Nothing that it asks is cached, since the answers of a server that is then refused are worthless."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._first_answers: dict[Question, Answer] = {}

    def _again(self, question: Question) -> Answer:
        return self._asker.afresh([question])[question]

    def first(self, question: Question) -> Answer:
        if question not in self._first_answers:
            self._first_answers[question] = self._again(question)
        return self._first_answers[question]

    def token_growth(self, question: Question) -> int | None:
        if not self.first(question).prompt_tokens:
            return None
        return _growth(self.first(question), self.first(question._replace(photo=NO_PHOTO_NAME)))

    def tells_apart(self, *questions: Question) -> bool:
        """Whether the two get different answers, and each gets its own again and again."""
        first, second = answers = list(map(self.first, questions))
        if not (first.is_usable and second.is_usable) or is_same(questions[0], first, second):
            return False
        return all(
            is_same(question, answer, self._again(question))
            for _ in range(TIMES_ASKED - 1)
            for question, answer in zip(questions, answers, strict=True)
        )


def plain_picture(colour: str) -> bytes:
    buffer = io.BytesIO()
    Image.new("RGB", (PICTURES[colour],) * 2, colour).save(buffer, "PNG")
    return buffer.getvalue()
