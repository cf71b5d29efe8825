"""What an open verdict begins with: its cause, a line that shows it, and the next step."""

from collections import Counter
from collections.abc import Sequence

from mmtcheck.evaluation.results import LineResult, Output, by_outcome
from mmtcheck.evaluation.system import SystemEvaluation
from mmtcheck.outputs.run import Fault
from mmtcheck.testsets.conditions import is_tested
from mmtcheck.verdict.decision import Decision
from mmtcheck.verdict.evidence import Reason, VerdictInputs
from mmtcheck.verdict.reasons import Cause, cause_in_faults, cause_of
from mmtcheck.wording import excerpt

OF_FAULTS = (Reason.NO_SOUND_OUTPUT, Reason.TOO_MANY_FAULTS)
TOO_FAULTY = "The output has too many faults to rule out an effect."
CHARACTERS_QUOTED = 160


def cause(system: SystemEvaluation, decision: Decision, evidence: VerdictInputs) -> Cause:
    if decision.reason not in OF_FAULTS:
        return cause_of(decision, evidence)
    if mixed_up := next(filter(None, (faults.mixed_up for faults in system.faults)), ""):
        return Cause(
            f"Too little of the output is sound to judge by. {mixed_up}", "Mend that file, and score it again."
        )
    if not system.has_few_faults(evidence.lead) or decision.reason is Reason.NO_SOUND_OUTPUT:
        found = sum((faults.tested for faults in system.faults), Counter[Fault]())
        answers = evidence.lines * sum(is_tested(draw) for run in system.runs.values() for draw in run.translations)
        left_out = max(int(evidence.lead.lines_to_skip(faults).sum()) for faults in system.faults)
        for fault, count in found.most_common(1):
            return cause_in_faults(fault, count / answers, left_out, evidence.lines)
    if system.many_ties:
        return Cause(
            f"{system.many_ties} {TOO_FAULTY}", "Check that the likelihoods are of each text, and not rounded."
        )
    return Cause(f"{system.poor_translations} {TOO_FAULTY}", "Read some of its translations, and check the prompt.")


def example(reason: Reason, lines: Sequence[LineResult]) -> str:
    line = _telling_line(reason, lines)
    own, other = map(_in_words, line.outputs)
    outputs = f"{own} with the right photo, and {other} with a wrong one"
    if own == other:
        outputs = f"{own}, with the right photo and with a wrong one"
    return f"On line {line.line}, “{excerpt(line.source or line.reference, CHARACTERS_QUOTED)}”, it {outputs}."


def _telling_line(reason: Reason, lines: Sequence[LineResult]) -> LineResult:
    faulty = [(output.fault, line) for line in lines for output in line.outputs if output.fault]
    if reason in (*OF_FAULTS, Reason.UNEVEN_REFUSALS) and faulty:
        [(commonest, _)] = Counter(fault for fault, _ in faulty).most_common(1)
        return next(line for fault, line in faulty if fault is commonest)
    sound = [line for line in lines if line.outcome != "left out"] or lines
    if reason in (Reason.DOES_NOT_TRANSLATE, Reason.DESCRIBES_PHOTOS):
        return min(sound, key=lambda line: line.scores.get("chrf_wrong", 100))
    if reason is Reason.DEPENDS_ON_READING:
        return max(sound, key=lambda line: len(line.own.raw) - len(line.reference))
    return max((found[0] for found in by_outcome(sound).values()), key=lambda line: line.moved)


def _in_words(output: Output) -> str:
    if output.raw:
        return f"gives “{excerpt(output.raw, CHARACTERS_QUOTED)}”"
    if output.fault or output.is_right is None:
        return "gives nothing"
    return "prefers the reference" if output.is_right else "does not prefer the reference"
