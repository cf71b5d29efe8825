"""Photos that a model will not take: a provider filters them, or finds them too large or too small."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.results import LeftOut
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import NO_PHOTO_NAME, REJECTED, Answer, Question
from mmtcheck.text.gender import Gender
from mmtcheck.vision.decoding import BLANK_PHOTO

MOST_LEFT_OUT = 0.1
# So many rejections of the blank picture, or of text alone, and the condition is not asked further.
TRIES_OF_CONDITION = 3
WHOLE_CONDITIONS = {NO_PHOTO_NAME: "text without a photo", BLANK_PHOTO: "a blank picture"}


def condition_trials(sheet: Questionnaire) -> list[Question]:
    """A few lines under each condition that a model may refuse as a whole."""
    draws = [draw for draw, names in sheet.test.images.items() if names[0] in WHOLE_CONDITIONS]
    trials = []
    for draw in draws:
        firsts = dict.fromkeys(asked.questions[0] for asked in sheet.by_draw[draw] if asked.questions)
        trials += list(firsts)[:TRIES_OF_CONDITION]
    return trials


class Rejections:
    """A photo is to blame if most of its questions are rejected. Else the sentence is, and that is a line's fault.

    `genders` are the references', and `whole_set` is the number of lines of which at most a tenth may be lost.
    """

    def __init__(self, sheet: Questionnaire, asker: Asker, genders: Sequence[Gender | None], whole_set: int) -> None:
        self._sheet = sheet
        self._genders = genders
        self._whole_set = whole_set
        self._planned = set(sheet.questions)
        self._needed = Counter(question.photo for question in sheet.questions)
        for name in WHOLE_CONDITIONS:
            self._needed[sheet.digests[name]] = min(self._needed[sheet.digests[name]], TRIES_OF_CONDITION)
        self._rejected = Counter[str]()
        self._has_answered: set[str] = set()
        self._whys: dict[str, str] = {}
        for question in sheet.questions:
            if question in asker:
                self.note(question, asker[question])

    def note(self, question: Question, answer: Answer) -> None:
        if answer.fault != REJECTED:
            self._has_answered.add(question.photo)
        elif question in self._planned:
            self._rejected[question.photo] += 1
            if 2 * self._rejected[question.photo] > self._needed[question.photo] and question.photo not in self._whys:
                self._whys[question.photo] = answer.raw
                self._require_enough_left()

    def usable_sheet(self) -> Questionnaire:
        """A condition that is lost goes. As a wrong photo, a rejected one gives way to another.

        So one photo costs its own lines, and not also every line that drew it.
        """
        test, lost = self._sheet.test, self.lost_conditions
        rejected = {photo.image for photo in self.left_out}
        if not rejected and not lost:
            return self._sheet
        images = {
            draw: names if draw == RIGHT.name else _with_substitutes(draw, test.images, rejected, self._genders)
            for draw, names in test.images.items()
            if names[0] not in lost
        }
        return replace(self._sheet, test=replace(test, images=images))

    def questions_needed(self) -> list[Question]:
        sheet, rejected = self.usable_sheet(), {photo.image for photo in self.left_out}
        kept = [line for line, name in enumerate(sheet.test.images[RIGHT.name]) if name not in rejected]
        return replace(sheet, test=sheet.test.take(kept)).questions if rejected else sheet.questions

    @property
    def left_out(self) -> list[LeftOut]:
        test, digests = self._sheet.test, self._sheet.digests
        names = dict.fromkeys(name for names in test.images.values() for name in names if name not in WHOLE_CONDITIONS)
        return [LeftOut(image=name, why=self._whys[digests[name]]) for name in names if digests[name] in self._whys]

    @property
    def lost_conditions(self) -> dict[str, str]:
        """The name that stands for each one's photo, with the model's reason."""
        digests = {name: self._sheet.digests[name] for name in WHOLE_CONDITIONS}
        return {
            name: self._whys[digest]
            for name, digest in digests.items()
            if digest in self._whys and digest not in self._has_answered
        }

    def cautions(self) -> list[str]:
        cautions = [
            f"The model does not take {WHOLE_CONDITIONS[name]} ({why}), so that condition is missing."
            for name, why in self.lost_conditions.items()
        ]
        if left_out := self.left_out:
            cautions.append(f"The model does not take {_named(left_out)}. Their lines count under no condition.")
        return cautions

    def _require_enough_left(self) -> None:
        left_out = self.left_out
        names = {photo.image for photo in left_out}
        lines = sum(name in names for name in self._sheet.test.images[RIGHT.name])
        if lines == len(self._sheet.test.references) == self._whole_set or (
            len(names) > 1 and lines > MOST_LEFT_OUT * self._whole_set
        ):
            raise InputError(
                f"The model does not take {_named(left_out)}. That is over a tenth of the lines, and the rest would "
                "not stand for the test set. Replace those photos, or remove their lines."
            )


def _named(left_out: Sequence[LeftOut]) -> str:
    commonest = Counter(photo.why for photo in left_out).most_common(1)[0][0]
    photos = "the photo" if len(left_out) == 1 else f"{len(left_out):,} photos:"
    return f"{photos} {some_of([photo.image for photo in left_out])} ({commonest})"


def _with_substitutes(
    draw: str, images: Mapping[str, list[str]], rejected: Collection[str], genders: Sequence[Gender | None]
) -> list[str]:
    """A substitute is what another line of the same gender drew, so it is a photo of the same kind."""
    drawn = defaultdict(list)
    for name, gender in zip(images[draw], genders, strict=True):
        if name not in rejected:
            drawn[gender].append(name)
    usable = [name for name in images[RIGHT.name] if name not in rejected]
    names = list(images[draw])
    for line, own in enumerate(images[RIGHT.name]):
        if names[line] in rejected:
            choices = [name for name in drawn[genders[line]] if name != own] or [n for n in usable if n != own]
            names[line] = random.Random(f"{draw} {own}").choice(choices or [own])
    return names
