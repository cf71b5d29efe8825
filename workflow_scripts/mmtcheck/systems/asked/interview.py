"""One model on one test set: its controls first, then the questions that the cache cannot answer, then the run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import SYSTEM, of_one_system
from mmtcheck.evaluation.conditions import NO_PHOTO, WRONG
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Settings
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.controls import arrival, recheck, seams
from mmtcheck.systems.asked.controls.opening import Opening, open_with_controls
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import NO_PHOTO_NAME, Question, Server
from mmtcheck.systems.asked.rejections import Rejections, condition_trials
from mmtcheck.systems.asked.transcript import run_of

REPEATED_IF_QUICK = 4
ERRATIC = "The model seldom gives the same answer twice, so a rerun cannot tell whether it has been replaced."


class Calls(NamedTuple):
    """Among the `new` calls are those for `likelihoods` and `controls`. `perhaps` are not: they depend on a trial."""

    new: int = 0
    likelihoods: int = 0
    controls: int = 0
    cached: int = 0
    perhaps: int = 0

    def __str__(self) -> str:
        kinds = {"likelihoods": self.likelihoods, "controls": self.controls}
        among = " and ".join(f"{count:,} for {kind}" for kind, count in kinds.items() if count)
        text = f"{self.new:,} calls to make{f', of which {among}' if among else ''}; {self.cached:,} are in the cache."
        return f"{text} If the server gives likelihoods, {self.perhaps:,} more." if self.perhaps else text


@dataclass
class Interview:
    """`sheet` is the whole test set's. A model that `may_change` unseen is rechecked."""

    asker: Asker
    sheet: Questionnaire
    may_change: bool
    made_with: dict[str, str]
    language: str
    settings: Settings

    @cached_property
    def _opening(self) -> Opening:
        return open_with_controls(self.asker, self.sheet, self.may_change)

    @property
    def _is_served(self) -> bool:
        return isinstance(self.asker.model, Server)

    @property
    def has_likelihoods(self) -> bool:
        return self._opening.controls.has_losses

    def whole(self) -> Run:
        sheet = self._under_all_conditions(self._ranking_if_it_can(self.sheet))
        calls = self._count(sheet, 0)
        if self._needs_repeats:
            calls = self._count(sheet, min(recheck.REPEATED_AT_FIRST, calls.new))
        log.info(calls)
        return self._run(sheet, is_quick=False)

    def part(self, test: TestSet, rank_only: bool) -> Run:
        """For a quick check: some lines under the conditions that they list, with likelihoods or with translations."""
        sheet = replace(self.sheet, test=test, translates=not rank_only, weighs_words=False)
        sheet = self._ranking_if_it_can(sheet) if rank_only else sheet.ranking(False)
        alone = sheet.questions[0]._replace(photo=NO_PHOTO_NAME)
        if not self.may_change and alone not in self.asker:  # Beside it shows how many tokens a photo costs.
            self._ask([alone])
        return self._run(sheet, is_quick=True)

    def calls(self) -> Calls:
        """What `whole` would take if the model has not changed. This asks nothing."""
        known = self.asker.cache.controls
        ranks = known.has_losses if known else self.asker.model.has_losses
        sheet = self._under_all_conditions(self.sheet)
        calls = self._count(sheet.ranking(ranks), recheck.MOST_REQUESTS if self.may_change else 0)
        if self._is_served and not known:
            return calls._replace(perhaps=self._count(sheet, 0).likelihoods)
        return calls

    def _ranking_if_it_can(self, sheet: Questionnaire) -> Questionnaire:
        if not sheet.translates and not (any(sheet.test.rivals) and self.has_likelihoods):
            raise InputError("Ranking alone needs a test set with rivals, and a model that gives likelihoods.")
        return sheet.ranking(self.has_likelihoods)

    def _under_all_conditions(self, sheet: Questionnaire) -> Questionnaire:
        if not self.asker.model.takes_no_photo:
            return sheet
        images = sheet.test.images | {NO_PHOTO.name: [NO_PHOTO_NAME] * len(sheet.prompts)}
        return replace(sheet, test=replace(sheet.test, images=images))

    def _rejections(self, planned: Questionnaire) -> Rejections:
        genders = planned.test.genders(planned.test.lexicon(self.settings, self.language))
        return Rejections(planned, self.asker, genders, len(self.sheet.prompts))

    def _count(self, planned: Questionnaire, controls: int) -> Calls:
        needed = self._rejections(planned).questions_needed()
        new = [question for question in needed if question not in self.asker]
        likelihoods = sum(question.text is not None for question in new)
        return Calls(len(new) + controls, likelihoods, controls, len(needed) - len(new))

    @property
    def _needs_repeats(self) -> bool:
        """A recheck has measured the model's repeatability, and a cache that is not stored has no use for it."""
        is_known = self._opening.was_rechecked or self.asker.failure or self.asker.has_repeated
        return self.may_change and self.asker.cache.is_stored and not is_known

    def _run(self, planned: Questionnaire, is_quick: bool) -> Run:
        rejections = self._ask_all(planned)
        sheet = rejections.usable_sheet()
        left_out = {photo.image for photo in rejections.left_out}

        in_doubt = self._in_doubt(sheet, left_out, is_quick)
        if in_doubt and seams.changed_when_asked_again(self.asker, in_doubt):
            del self._opening
            return self.part(planned.test, not planned.translates) if is_quick else self.whole()
        if self._needs_repeats:
            recheck.record_repeatability(
                self.asker, sheet, REPEATED_IF_QUICK if is_quick else recheck.REPEATED_AT_FIRST
            )
        self.asker.keep_rejections()
        return self._with_notes(run_of(sheet, self.asker, left_out), sheet, rejections)

    def _in_doubt(self, sheet: Questionnaire, left_out: set[str], is_quick: bool) -> list[Question]:
        """The cached answers that must be given again. A quick check has so few that it is not worth a judgement."""

        def judge(part: Questionnaire) -> SystemResult:
            run = run_of(part, self.asker, left_out)
            return of_one_system(part.test, run, self.language, self.settings).systems[SYSTEM]

        if not self.may_change or self.asker.failure:
            return []
        if is_quick:
            return seams.older_questions(self.asker, sheet, WRONG)
        return seams.questions_in_doubt(self.asker, sheet, judge)

    def _ask_all(self, planned: Questionnaire) -> Rejections:
        """A rejected photo brings a second round, for its substitutes."""
        if self._is_served:
            self._ask(condition_trials(planned))
        rejections = self._rejections(planned)
        while new := [question for question in rejections.questions_needed() if question not in self.asker]:
            for question, answer in progress(self.asker.answering(new), "calls", len(new)):
                rejections.note(question, answer)
        return rejections

    def _ask(self, questions: list[Question]) -> None:
        list(self.asker.answering(question for question in questions if question not in self.asker))

    def _with_notes(self, run: Run, sheet: Questionnaire, rejections: Rejections) -> Run:
        controls = self._opening.controls
        found = arrival.in_answers(self.asker, sheet, controls)
        own = run.notes or Notes()
        cautions = [*self._opening.cautions, *rejections.cautions(), *found.cautions, *own.cautions]
        if recheck.is_erratic(self.asker):
            cautions.append(ERRATIC)
        facts = {"image_tokens": found.tokens, "served_as": controls.served_as}
        notes = {
            "made_with": self.made_with | {name: str(value) for name, value in facts.items() if value},
            "cautions": cautions,
            "photo_arrives": found.is_shown,
            "photo_in_doubt": self._is_served and not found.is_shown,
            "left_out": rejections.left_out,
        }
        return replace(run, notes=own.model_copy(update=notes))
