"""How far a model is run on a test set: through all of it, or until a quick check's verdict is known."""

from typing import NamedTuple

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.table import SYSTEM
from mmtcheck.models.inference import Inference
from mmtcheck.outputs.run import Run
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.conditions import is_tested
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
    return inference.run()


def run_until_known(inference: Inference) -> QuickRun:
    """It stops at an effect, or when very many lines have not changed at all. Else it ends as the full check.

    Each step pays only for its new lines, as the others' answers are in the cache.
    """
    settings = inference.system.settings
    schedule = Schedule(inference.test, settings, inference.translates, inference.has_likelihoods)
    for groups in schedule.steps():
        part, is_early = schedule.part(groups), len(groups) <= MISLEADING_FIRST
        # The leading metric alone mostly shows an effect. To rule one out takes all that the full check has.
        translates = schedule.lead.policy.reads_translations
        run = inference.run_part(part, translates or not is_early, not translates or not is_early)
        quick = QuickRun(part, run, SequentialTest(schedule, groups, part, run))
        may_rule_out = len(groups) >= schedule.enough_unchanged and not is_early and not run.changes_with_photo
        if _can_stop(quick, may_rule_out, settings):
            return quick
    log.info("The quick check could not stop early, so it goes on as a full check without probes.")
    whole = inference.test.with_draws(list(filter(is_tested, inference.test.draws)))
    return QuickRun(whole, inference.run_at_once(whole), None)


def _can_stop(quick: QuickRun, may_rule_out: bool, settings: Settings) -> bool:
    test, run, sequential = quick
    if run.metadata.reads_source is False:
        return True
    if not may_rule_out and not (sequential and sequential.effect):
        return False
    result = evaluate(test, {SYSTEM: {1: run}}, settings, functions=(), quick=sequential).systems[SYSTEM]
    return not result.lines_needed if may_rule_out else result.verdict == "uses image"
