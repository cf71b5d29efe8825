"""A seam is a line whose answers come from more than one run, and differ.

A small change of the model escapes the recheck. At the seams it would then pass for an effect of the photo.
"""

from collections.abc import Callable
from dataclasses import replace

from mmtcheck.evaluation.conditions import NO_PHOTO, RIGHT, WRONG, Condition, by_draw
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.runtime.progress import log, progress
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.cache import THIS_RUN
from mmtcheck.systems.asked.controls.recheck import is_exact
from mmtcheck.systems.asked.controls.sameness import is_same
from mmtcheck.systems.asked.questionnaire import Asked, Questionnaire
from mmtcheck.systems.asked.questions import Question

Judge = Callable[[Questionnaire], SystemResult]


def older_questions(asker: Asker, sheet: Questionnaire, *compared: Condition) -> list[Question]:
    """Of the seams between the right photo and these conditions. Asked again, they leave none."""
    draws = [lines for draw, lines in sheet.by_draw.items() if any(own.covers(draw) for own in (RIGHT, *compared))]
    older: dict[Question, None] = {}
    for line in zip(*draws, strict=True):
        for role in zip(*line, strict=True):  # the translations, the references, the rivals
            cached = [own for own in role if own in asker.cache.answers and asker[own].is_usable]
            is_split = len({asker.cache.runs[question] for question in cached}) > 1
            if is_split and not all(is_same(own, asker[own], asker[cached[0]]) for own in cached):
                older |= dict.fromkeys(own for own in cached if asker.cache.runs[own] != THIS_RUN)
    return list(older)


def questions_in_doubt(asker: Asker, sheet: Questionnaire, judge: Judge) -> list[Question]:
    """The older side of the seams if the result rests on them. Mostly it does not, and nothing is paid for twice."""
    older = older_questions(asker, sheet, WRONG, NO_PHOTO)
    if not older:
        return []
    whole = judge(sheet)
    if whole.benefit == "helps" and whole.verdict != "uses image":
        return older
    if older_questions(asker, sheet, WRONG) and not _holds_within_runs(asker, sheet, whole, judge):
        return older
    return []


def changed_when_asked_again(asker: Asker, questions: list[Question]) -> bool:
    """The new answers replace the old. A model that had never varied and now does is another, and starts afresh."""
    log.info(f"The result rests on answers from different runs, so {len(questions):,} older ones are asked again.")
    before = {question: asker[question] for question in questions}
    was_exact = is_exact(asker)
    for question, answer in progress(asker.answering(questions), "calls", len(questions)):
        if was_exact and answer.is_usable and not is_same(question, before[question], answer):
            log.warning("The model has changed since its answers were cached. It is asked afresh.")
            asker.begin_new_model()
            return True
    return False


def _holds_within_runs(asker: Asker, sheet: Questionnaire, whole: SystemResult, judge: Judge) -> bool:
    """Whether the result stands if each right photo is compared only with a wrong one of the same run."""
    lines, wrong_photos = [], []
    for line, right in enumerate(sheet.by_draw[RIGHT.name]):
        for draw in filter(WRONG.covers, sheet.by_draw):
            if _runs(asker, sheet.by_draw[draw][line]) == _runs(asker, right):
                lines.append(line)
                wrong_photos.append(sheet.test.images[draw][line])
                break
    if len(lines) < 2:
        return False
    part = sheet.test.take(lines)
    within = judge(replace(sheet, test=replace(part, images=by_draw(part.images[RIGHT.name], [wrong_photos]))))
    if whole.verdict == "uses image" and within.verdict != "uses image":
        return False
    metric = whole.verdict_metric or ""
    drop, checked = (result.cells[metric].drop if metric in result.cells else None for result in (whole, within))
    if not drop or not checked or checked.low is None or checked.high is None:
        return False
    return checked.low - 1e-9 <= drop.value <= checked.high + 1e-9


def _runs(asker: Asker, asked: Asked) -> list[str]:
    return [asker.cache.runs.get(question, THIS_RUN) for question in asked.questions]
