"""How far a model is run on a test set: through all of it, or until a quick check's verdict is known."""

from dataclasses import replace
from typing import NamedTuple

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.models.inference import Inference
from mmtcheck.models.protocol import Request
from mmtcheck.outputs.run import Run
from mmtcheck.runtime.progress import log
from mmtcheck.testsets.conditions import FIRST_WRONG, NO_PHOTO, RIGHT, WRONG, is_tested
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.verdict.sequential import MISLEADING_FIRST, Schedule, SequentialTest


class QuickRun(NamedTuple):
    """`test` has the lines that were run, in that order. One that went to the end has no `sequential` test."""

    test: TestSet
    run: Run
    sequential: SequentialTest | None


def run_in_full(inference: Inference) -> Run:
    if inference.system.takes_prompt:
        log.info(inference.calls_left())
    run = inference.run()
    if doubtful := _requests_in_doubt(inference, run):
        inference.send_again(doubtful)
        run = inference.run()
    return run


def run_until_known(inference: Inference) -> QuickRun:
    """It stops at an effect, or when very many lines have not changed at all. Else it ends as the full check.

    Each step pays only for its new lines, as the others' answers are in the cache.
    """
    schedule = Schedule(inference.test, inference.system.settings, inference.translates, inference.has_likelihoods)
    for groups in schedule.steps():
        part = schedule.part(groups)
        run = _run_part(
            inference, part, len(groups) <= MISLEADING_FIRST and not schedule.lead.policy.reads_translations
        )
        sequential = SequentialTest(schedule, groups, part, run)
        if run.metadata.reads_source is False:
            return QuickRun(part, run, sequential)
        if sequential.effect and _result(inference, part, run, sequential).verdict == "uses image":
            return QuickRun(part, run, sequential)
        is_unchanged = (
            len(groups) >= max(schedule.enough_unchanged, MISLEADING_FIRST + 1) and not run.changes_with_photo
        )
        if is_unchanged and not _result(inference, part, run, sequential).lines_needed:
            return QuickRun(part, run, sequential)
    whole = inference.test.with_draws(list(filter(is_tested, inference.test.draws)))
    return QuickRun(whole, _run_part(inference, whole, rank_only=False), None)


def _run_part(inference: Inference, part: TestSet, rank_only: bool) -> Run:
    run = inference.run_part(part, rank_only)
    if older := inference.older_requests(WRONG):  # They are too few to be worth asking whether they matter.
        inference.send_again(older)
        run = inference.run_part(part, rank_only)
    return run


def _requests_in_doubt(inference: Inference, run: Run) -> list[Request]:
    """Where a line's answers come from several runs and differ, the older ones, if the result rests on them.

    Mostly it does not, and nothing is paid for twice.
    """
    if not (older := inference.older_requests(WRONG, NO_PHOTO)):
        return []
    result = _result(inference, inference.test, run)
    if result.benefit == "helps" and result.verdict != "uses image":
        return older
    if inference.older_requests(WRONG) and not _holds_within_runs(inference, run, result):
        return older
    return []


def _holds_within_runs(inference: Inference, run: Run, whole: SystemResult) -> bool:
    """Whether the result stands if each right photo is compared only with a wrong one of the same run."""
    draws = inference.draws_of_the_same_run()
    if len(draws) < 2:
        return False
    picks = {RIGHT.name: [(RIGHT.name, line) for line in draws], FIRST_WRONG: [(draws[line], line) for line in draws]}
    within = _result(inference, replace(inference.test.take(list(draws)), draws={}), run.picked(picks))
    if whole.verdict == "uses image" and within.verdict != "uses image":
        return False
    metric = whole.verdict_metric or ""
    drop, checked = (result.cells[metric].drop if metric in result.cells else None for result in (whole, within))
    if not drop or not checked or checked.low is None or checked.high is None:
        return False
    return checked.low - 1e-9 <= drop.value <= checked.high + 1e-9


def _result(inference: Inference, test: TestSet, run: Run, quick: SequentialTest | None = None) -> SystemResult:
    return evaluate(test, {"model": {1: run}}, inference.system.settings, functions=(), quick=quick).systems["model"]
