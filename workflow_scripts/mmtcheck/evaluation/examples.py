"""Sentences whose translation changes with the photo, for the report's gallery."""

from collections import Counter
from typing import Literal

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.interface import References
from mmtcheck.evaluation.photo_words import Savings
from mmtcheck.evaluation.results import Change
from mmtcheck.evaluation.runs import Run
from mmtcheck.text.tokens import tokens_of

FIRST_DRAW = WRONG.draw(1)
SHOWN_PER_OUTCOME = 4


def _is_right(references: References, line: int, text: str) -> bool:
    """Whether it has what the photo decides: the line's word, its gender, or what sets it apart from its rival."""
    test = references.test
    if test.words and test.words[line]:
        return tokens_of(test.words[line]) <= tokens_of(text)
    if wanted := references.genders[line]:
        return references.gender(text) is wanted
    if not test.rivals or not test.rivals[line]:
        return False
    own, rivals, given = map(tokens_of, (test.references[line], test.rivals[line], text))
    return len(given & (own - rivals)) > len(given & (rivals - own))


def changed_examples(run: Run, references: References, savings: Savings | None) -> list[Change]:
    """The first few of each outcome, in the test set's order: nothing is picked for looking good."""
    translations, gazes = run.translations, run.notes.gazes if run.notes else {}
    if FIRST_DRAW not in translations:
        return []
    test, photos = references.test, references.test.photos
    unasked = run.unasked_lines(test)
    if FIRST_DRAW in test.images:
        unasked |= run.unasked_lines(test, FIRST_DRAW)
    examples, shown, seen = [], Counter[str](), set()
    for line, (right, wrong) in enumerate(zip(translations[RIGHT.name], translations[FIRST_DRAW], strict=True)):
        if right == wrong or unasked[line] or (photo := photos[line]) in seen:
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
                    wrong_photo=test.images[FIRST_DRAW][line] if FIRST_DRAW in test.images else "",
                    wrong_translation=wrong,
                    outcome=outcome,
                    gaze=gazes.get(RIGHT.name, {}).get(line),
                    wrong_gaze=gazes.get(FIRST_DRAW, {}).get(line),
                    reference_bits=savings.pieces_of(line) if savings else [],
                )
            )
    return examples
