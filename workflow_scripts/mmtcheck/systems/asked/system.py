"""A system that is asked a sentence at a time, and whose answers are cached by what made them."""

from abc import abstractmethod
from pathlib import Path

from mmtcheck.corpora.layouts.english import are_plainly_not_english
from mmtcheck.errors import InputError
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.languages import language_code, language_name
from mmtcheck.storage.files import fingerprint
from mmtcheck.systems.asked.album import Album
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.cache import AnswerCache
from mmtcheck.systems.asked.interview import Interview
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import Model
from mmtcheck.systems.interface import Supplies, System

TRANSLATE = (
    "Translate this sentence into {language}. Use the photo where the sentence is ambiguous. "
    'Answer with the translation only: "{source}"'
)
REWRITE = 'Rewrite this sentence with the right gender, given the photo: "{source}"'


class AskedSystem(System):
    # Whether its likelihoods come token by token, and so can say which words the photo decides.
    weighs_words = True

    @abstractmethod
    def model(self, supplies: Supplies) -> Model:
        """It should do nothing slow before its first question, as there may be none."""

    def default_prompt(self, test: TestSet) -> str:
        return REWRITE if test.has_one_language else TRANSLATE

    def shown(self, identity: dict[str, str]) -> dict[str, str]:
        """What a result may say of the model."""
        return identity

    def cache_folder(self, identity: dict[str, str], supplies: Supplies) -> Path:
        return supplies.cache / "answers" / fingerprint(identity)

    def interview(self, test: TestSet, supplies: Supplies, model: Model | None = None) -> Interview:
        """A `model` that has been loaded for another test set or prompt serves again."""
        model = model or self.model(supplies)
        album = Album((name for names in test.images.values() for name in names), supplies.photos)
        cache = AnswerCache(self.cache_folder(model.identity, supplies) if model.identity else None)
        template = self.definition.prompt or self.default_prompt(test)
        if "{language}" in template and language_code(supplies.language) == "en":
            _require_english(test)
        template = template.replace("{language}", language_name(supplies.language))
        sheet = Questionnaire(test, template, album.digests, not self.definition.rank_only, True, self.weighs_words)
        made_with = self.shown(model.identity or {}) | {"prompt": template}
        asker = Asker(model, album, cache)
        return Interview(asker, sheet, self.can_change_unseen, made_with, supplies.language, self.settings)

    def answer(self, test: TestSet, supplies: Supplies) -> Run:
        return self.interview(test, supplies).whole()


def _require_english(test: TestSet) -> None:
    if are_plainly_not_english(test.references):
        raise InputError(
            f"The prompt would ask for English, but the references of {test.folder} read like "
            f"'{test.references[0][:60]}'. Give their language with `target_language`, or with --lang."
        )
