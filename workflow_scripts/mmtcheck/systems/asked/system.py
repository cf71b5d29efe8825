"""Asks a model every question of a test set once, and remembers each answer by what made it."""

import hashlib
import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.conditions import NO_PHOTO
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.languages import language_name
from mmtcheck.storage.files import fingerprint
from mmtcheck.storage.journal import Journal
from mmtcheck.systems.asked.questions import Answer, Model, PhotoQuestions, Question
from mmtcheck.systems.interface import Supplies, System
from mmtcheck.text.cleaning import translation_in
from mmtcheck.vision.decoding import BLANK_PHOTO, BadPhotoError, blank_photo, decode_photo
from mmtcheck.vision.photos import read_photos

TRANSLATE = (
    "Translate this sentence into {language}. Use the photo where the sentence is ambiguous. "
    'Answer with the translation only: "{source}"'
)
REWRITE = 'Rewrite this sentence with the right gender, given the photo: "{source}"'


class AskedSystem(System):
    @abstractmethod
    def model(self, supplies: Supplies) -> Model:
        """It should do nothing slow before its first question, as there may be none."""

    def default_prompt(self, test: TestSet) -> str:
        return REWRITE if test.has_one_language else TRANSLATE

    def answer(self, test: TestSet, supplies: Supplies) -> Run:
        model, digests = self.model(supplies), _digests(test, supplies)
        template = (self.definition.prompt or self.default_prompt(test)).replace(
            "{language}", language_name(supplies.language)
        )
        prompts = [template.replace("{source}", source) for source in test.sources]
        draws = test.images | ({NO_PHOTO.name: [""] * len(prompts)} if model.takes_no_photo else {})
        asked = {draw: list(map(Question, prompts, map(digests.__getitem__, names))) for draw, names in draws.items()}
        candidates = list(zip(test.references, test.rivals, strict=True)) if model.has_losses and test.rivals else []
        if self.definition.rank_only and not candidates:
            raise InputError("Ranking alone needs a test set with rivals, and a model that gives likelihoods.")
        ranked = {
            draw: [
                [own._replace(text=text) for text in pair if pair[1]]
                for own, pair in zip(lines, candidates, strict=True)
            ]
            for draw, lines in (asked if candidates else {}).items()
        }
        asked = {} if self.definition.rank_only else asked
        questions = [own for lines in asked.values() for own in lines]
        questions += [own for lines in ranked.values() for pair in lines for own in pair]
        answers = _answers(model, questions, digests, supplies)

        faults: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for draw, lines in asked.items():
            for line, question in enumerate(lines):
                if fault := answers[question].fault:
                    faults[fault][draw].append(line)
        raw = {draw: [answers[question].raw for question in lines] for draw, lines in asked.items()}
        return Run(
            {draw: list(map(translation_in, lines, test.sources)) for draw, lines in raw.items()},
            notes=Notes(made_with=(model.identity or {}) | {"prompt": template}, faults=faults),
            losses={
                draw: np.array([[answers[own].loss for own in pair] or [math.nan] * 2 for pair in lines])
                for draw, lines in ranked.items()
            },
            raw=raw,
        )


def _digests(test: TestSet, supplies: Supplies) -> dict[str, str]:
    """Each photo's checksum. One that is missing or broken is refused before any question."""
    digests, broken = {"": "", BLANK_PHOTO: hashlib.sha256(blank_photo()).hexdigest()}, []
    names = dict.fromkeys(name for names in test.images.values() for name in names if name not in digests)
    for name, content in progress(read_photos(supplies.photos, names), "photos read", len(names)):
        digests[name] = hashlib.sha256(content).hexdigest()
        try:
            decode_photo(content, quickly=True)
        except BadPhotoError as error:
            broken.append(f"{name} ({error})")
    if broken:
        raise InputError(f"Cannot open these photos: {some_of(broken)}. Replace them, or remove their lines.")
    return digests


def _answers(
    model: Model, questions: Sequence[Question], digests: Mapping[str, str], supplies: Supplies
) -> dict[Question, Answer]:
    journal = Journal(supplies.cache / "answers" / fingerprint(model.identity)) if model.identity else None
    answers = {Question(*own["question"]): Answer(*own["answer"]) for own in (journal.read() if journal else ())}
    distinct = dict.fromkeys(questions)
    new = [question for question in distinct if question not in answers]
    ranking = f", of which {count:,} for likelihoods" if (count := sum(own.text is not None for own in new)) else ""
    log.info(f"{len(new):,} calls to make{ranking}; {len(distinct) - len(new):,} are in the cache.")
    for question, answer in progress(
        model.answers(_by_photo(new, digests, supplies)) if new else (), "calls", len(new)
    ):
        if question.text is not None and (answer.loss is None or not 0 <= answer.loss < math.inf):
            raise InputError(
                f"The model's loss for '{question.text}' is {answer.loss}. It must be finite, and not below 0."
            )
        answers[question] = answer
        if journal:
            journal.append({"question": question, "answer": answer})
    return answers


def _by_photo(
    questions: Sequence[Question], digests: Mapping[str, str], supplies: Supplies
) -> Iterator[PhotoQuestions]:
    """Real photos go first, so that a model which cannot take one fails at once."""
    waiting: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        waiting[question.photo].append(question)
    made = {digests[BLANK_PHOTO]: blank_photo(), "": None}
    names = {digest: name for name, digest in digests.items() if digest in waiting and digest not in made}
    for name, content in read_photos(supplies.photos, list(names.values())):
        yield content, waiting[digests[name]]
    yield from ((content, waiting[digest]) for digest, content in made.items() if digest in waiting)
