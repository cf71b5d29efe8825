"""Sentences whose translation changes with the photo, for the report's gallery."""

from collections import Counter
from typing import Literal

from mmtcheck.evaluation.results import Change
from mmtcheck.metrics.cxmi import Cxmi
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT
from mmtcheck.testsets.test_set import References
from mmtcheck.text.tokens import tokens_of

SHOWN_PER_OUTCOME = 4


def _is_right(references: References, line: int, text: str) -> bool:
    """Whether it has what the photo decides: the line's word, its gender, or what sets it apart from its rival."""
    test = references.test
    if test.words and test.words[line]:
        return test.has_its_word(line, text)
    if wanted := references.genders[line]:
        return references.gender(text) is wanted
    if not test.rivals or not test.rivals[line]:
        return False
    reference, rival, given = map(tokens_of, (test.references[line], test.rivals[line], text))
    return len(given & (reference - rival)) > len(given & (rival - reference))


def changed_examples(run: Run, references: References, cxmi: Cxmi | None) -> list[Change]:
    """The first few of each outcome, in the test set's order: nothing is picked for looking good."""
    translations, gazes = run.translations, run.metadata.gazes
    if FIRST_WRONG not in translations:
        return []
    test, photos = references.test, references.test.photos
    left_out = run.lines_left_out(test) | run.lines_left_out(test, FIRST_WRONG)
    examples, shown, seen = [], Counter[str](), set()
    for line, (right, wrong) in enumerate(zip(translations[RIGHT.name], translations[FIRST_WRONG], strict=True)):
        if right == wrong or left_out[line] or (photo := photos[line]) in seen:
            continue
        outcome: Literal["helped", "hurt", "reworded"] = "reworded"
        with_own, with_wrong = (_is_right(references, line, text) for text in (right, wrong))
        if with_own != with_wrong:
            outcome = "helped" if with_own else "hurt"
        if shown[outcome] < SHOWN_PER_OUTCOME:
            shown[outcome] += 1
            seen.add(photo)
            examples.append(
                Change(
                    line=line + 1,
                    source=test.sources[line] if test.sources else "",
                    reference=test.references[line],
                    photo=photo if test.images else "",
                    translation=right,
                    wrong_photo=test.draws[FIRST_WRONG][line].picture if FIRST_WRONG in test.draws else "",
                    wrong_translation=wrong,
                    outcome=outcome,
                    gaze=gazes.get(RIGHT.name, {}).get(line),
                    wrong_gaze=gazes.get(FIRST_WRONG, {}).get(line),
                    reference_bits=cxmi.pieces_of(line) if cxmi else [],
                )
            )
    return examples
