"""Finds the translation in each answer of a run, by one rule that cannot know which photo was shown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mmtcheck.outputs.extraction.absence import CLEAR_SIGN, canned_among, declines, is_no_translation
from mmtcheck.outputs.extraction.choice import Choice, choose
from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.outputs.extraction.habit import Habit
from mmtcheck.outputs.extraction.parts import is_too_long
from mmtcheck.outputs.extraction.words import Passage
from mmtcheck.outputs.run import Reading
from mmtcheck.testsets.conditions import FIRST_WRONG, WRONG

__all__ = ["Found", "Line", "find_translations", "translation_in"]

Answers = Mapping[str, Sequence[str]]  # by draw and line


class Found(NamedTuple):
    """`texts` are by draw and line, with None for an answer that has no translation."""

    texts: dict[str, list[str | None]]
    readings: list[Reading]


def find_translations(answers: Answers, lines: Sequence[Line], one_language: bool) -> Found:
    """The habit is learnt from the draws named `wrong1`, `wrong2` and so on. Without any, the form alone decides."""
    answers = {draw: ["" if is_too_long(text) else text for text in texts] for draw, texts in answers.items()}
    expectations = [Expectation(line, one_language) for line in lines]
    habit = _habit_in(answers, expectations)
    choices = [
        {answer: choice for answer in dict.fromkeys(texts) if (choice := _read(answer.strip(), expected, habit))}
        for expected, *texts in zip(expectations, *answers.values(), strict=True)
    ]
    pairs = zip(choices, expectations, strict=True)
    canned = canned_among([(choice.text, expected) for own, expected in pairs for choice in own.values()])
    texts: dict[str, list[str | None]] = {draw: [None] * len(lines) for draw in answers}
    others: dict[str, dict[str, dict[int, str]]] = {"draft": {}, "alternative": {}, "cautious": {}}
    for draw, own in answers.items():
        for line, answer in enumerate(own):
            if (choice := choices[line].get(answer)) and choice.text not in canned:
                texts[draw][line] = choice.text
                for kind, by_draw in others.items():
                    if getattr(choice, kind) not in ("", choice.text):
                        by_draw.setdefault(draw, {})[line] = getattr(choice, kind)
    return Found(texts, [Reading(texts=own, may_be_draft=kind == "draft") for kind, own in others.items() if own])


def translation_in(response: str, source: str, one_language: bool = False) -> str | None:
    """For one answer that has no reference. A copy of the source may be right, as for a name."""
    if response.strip() == source.strip():
        return response.strip() or None
    line = Line(source, "", [], "")
    # With no reference, nothing shows that another part of a refusal translates.
    if is_too_long(response) or declines(Passage(response), Expectation(line, one_language)):
        return None
    return find_translations({"": [response]}, [line], one_language).texts[""][0]


def _habit_in(answers: Answers, lines: Sequence[Expectation]) -> Habit:
    """A partner's photo fits the source too, so the first draw serves such a line only if there is no other."""
    wrong = [draw for draw in answers if WRONG.covers(draw)]
    unrelated = [draw for draw in wrong if draw != FIRST_WRONG]
    counts, examples = Counter(expected.source.text for expected in lines), []
    for line, expected in enumerate(lines):
        draws = unrelated if unrelated and counts[expected.source.text] > 1 else wrong
        examples += [(text, expected) for text in dict.fromkeys(answers[draw][line].strip() for draw in draws)]
    habit = Habit(examples, is_from_partners=not unrelated and len(counts) < len(lines))
    habit.learn_commas([(choose(parts, own.source, habit).text, own) for parts, own in habit.examples])
    return habit


def _read(answer: str, expected: Expectation, habit: Habit) -> Choice | None:
    """The references come in only when the choice is made, to say whether it is a translation at all."""
    source, visible = expected.source, answer
    if source.is_plain(answer):
        choice = Choice(answer)
    else:
        parts = source.parts_in(answer)
        choice, visible = choose(parts, source, habit), " ".join(part.text for part in parts)
    # A sentence that quotes the source is a remark on it, as refusals are in any language.
    if choice.quotes_source and expected.resemblance(Passage(choice.text)) < CLEAR_SIGN:
        return None
    text, cautious = habit.trimmed(choice.text, source)
    if is_no_translation(text, visible, expected):
        return None
    return Choice(text, habit.trimmed(choice.draft, source)[0], habit.trimmed(choice.alternative, source)[0], cautious)
