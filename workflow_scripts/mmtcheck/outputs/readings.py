"""What else in a run's outputs could be the translation. A verdict must hold under each such reading."""

import re

from mmtcheck.outputs.extraction.translations import find_translations
from mmtcheck.outputs.faults import line_of
from mmtcheck.outputs.run import Reading, Run
from mmtcheck.testsets.conditions import is_tested
from mmtcheck.testsets.test_set import TestSet

MARKS = r".!?:,(\[{。！？：，（"
INNER_MARK = re.compile(rf"[{MARKS}][^\w{MARKS}]*\w")  # the last of a run of marks, with a word after it
FEWEST_WRAPPED = 0.01  # of the lines
SHORTEST_REMARK = 8  # bytes


def readings_of(run: Run, test: TestSet) -> list[Reading]:
    """A user's files are scored as they are. If they hold a chat model's answers, one reading is of those trimmed."""
    if run.made_here:
        return run.metadata.readings
    outputs = {draw: texts for draw, texts in run.translations.items() if is_tested(draw)}
    lines = [
        line
        for line, (reference, *texts) in enumerate(zip(test.references, *outputs.values(), strict=True))
        if len(set(texts)) > 1 and _may_be_wrapped(max(texts, key=len), reference)
    ]
    answers = {draw: [texts[line] for line in lines] for draw, texts in outputs.items()}
    found, _ = find_translations(answers, [line_of(test, line) for line in lines], test.has_one_language)
    trimmed = {
        draw: {line: text for line, text in zip(lines, texts, strict=True) if text and text != outputs[draw][line]}
        for draw, texts in found.items()
    }
    return [Reading(texts=trimmed)] if len(set().union(*trimmed.values())) > FEWEST_WRAPPED * len(test) else []


def _may_be_wrapped(text: str, reference: str) -> bool:
    is_longer = len(text.encode()) >= len(reference.encode()) + SHORTEST_REMARK
    return is_longer and len(INNER_MARK.findall(text)) > len(INNER_MARK.findall(reference))
