"""From a model's answers to a run: the translation in each, the likelihoods, and what went wrong on which line."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.results import RawAnswer
from mmtcheck.evaluation.runs import Notes, Run, TokenLosses
from mmtcheck.systems.asked.asker import Asker
from mmtcheck.systems.asked.questionnaire import Questionnaire
from mmtcheck.systems.asked.questions import REJECTED, Answer, Question
from mmtcheck.text.answers.finding import find_translations
from mmtcheck.text.answers.sentence import Line

NO_TRANSLATION = "an answer without a translation"
OUTAGE = "no text or an error message, which the next run asks for again"
ANSWERS_SHOWN, CHARACTERS_SHOWN = 2, 600  # of each kind
# A zero byte, or half of a surrogate pair. A model or its server can give them, but no text file can hold them.
UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def run_of(sheet: Questionnaire, asker: Asker, left_out: Collection[str]) -> Run:
    """The lines of the photos that are `left_out` have no text and no likelihoods."""
    is_kept = [name not in left_out for name in sheet.test.images[RIGHT.name]]

    def answers(role: str) -> dict[str, list[Answer]]:
        def answer(question: Question | None, kept: bool) -> Answer:
            return asker[question] if question and kept else Answer()

        return {
            draw: [answer(getattr(asked, role), kept) for asked, kept in zip(lines, is_kept, strict=True)]
            for draw, lines in sheet.by_draw.items()
        }

    references, rivals = answers("reference"), answers("rival")
    losses = _losses(references, rivals) if sheet.ranks and any(sheet.test.rivals) else {}
    token_losses = _token_losses(references)
    cautions = _unscored(references, rivals)
    if not sheet.translates:
        return Run({}, notes=Notes(cautions=cautions), losses=losses, token_losses=token_losses)

    written = {draw: list(map(_writable, lines)) for draw, lines in answers("translation").items()}
    found = _translations(sheet, written)
    raw = {draw: [answer.raw for answer in lines] for draw, lines in written.items()}
    samples = _samples(sheet, raw, found, is_kept)
    notes = Notes(faults=_faults(written, found, is_kept), cautions=cautions, raw_answers=samples)
    translations = {draw: [text or "" for text in lines] for draw, lines in found.items()}
    return Run(translations, notes=notes, losses=losses, raw=raw, token_losses=token_losses)


def _writable(answer: Answer) -> Answer:
    return answer._replace(raw=UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", answer.raw))


def _translations(sheet: Questionnaire, written: Mapping[str, Sequence[Answer]]) -> dict[str, list[str | None]]:
    test = sheet.test
    lines = [
        Line(source, prompt, references, rival)
        for source, prompt, references, rival in zip(
            test.sources,
            sheet.prompts,
            zip(test.references, *test.further_references, strict=True),
            test.rivals or [""] * len(test.sources),
            strict=True,
        )
    ]
    texts = {
        draw: ["" if answer.fault == REJECTED or answer.is_outage else answer.raw for answer in answers]
        for draw, answers in written.items()
    }
    return find_translations(texts, lines, test.has_one_language)


def _faults(
    written: Mapping[str, Sequence[Answer]], found: Mapping[str, Sequence[str | None]], is_kept: Sequence[bool]
) -> dict[str, dict[str, list[int]]]:
    faults: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for draw, answers in written.items():
        for line, answer in enumerate(answers):
            if is_kept[line] and (answer.fault or not found[draw][line]):
                faults[answer.fault or (OUTAGE if answer.is_outage else NO_TRANSLATION)][draw].append(line)
    return faults


def _samples(
    sheet: Questionnaire,
    raw: Mapping[str, Sequence[str]],
    found: Mapping[str, Sequence[str | None]],
    is_kept: Sequence[bool],
) -> list[RawAnswer]:
    """The first few that were trimmed, that had no translation, and that were scored as they came."""
    by_kind: dict[str, list[RawAnswer]] = defaultdict(list)
    for line, (answer, scored) in enumerate(zip(raw[RIGHT.name], found[RIGHT.name], strict=True)):
        kind = "none" if not scored else "whole" if scored == answer.strip() else "trimmed"
        if is_kept[line] and len(by_kind[kind]) < ANSWERS_SHOWN:
            shown = answer if len(answer) <= CHARACTERS_SHOWN else f"… {answer[-CHARACTERS_SHOWN:]}"
            by_kind[kind].append(RawAnswer(line=line + 1, source=sheet.test.sources[line], answer=shown, scored=scored))
    return [sample for kind in ("trimmed", "none", "whole") for sample in by_kind[kind]]


def _losses(
    references: Mapping[str, Sequence[Answer]], rivals: Mapping[str, Sequence[Answer]]
) -> dict[str, np.ndarray]:
    """A line that lacks a likelihood under one photo has none under any."""

    def column(answers: Sequence[Answer]) -> list[float]:
        return [math.nan if answer.loss is None else answer.loss for answer in answers]

    losses = np.array([np.c_[column(references[draw]), column(rivals[draw])] for draw in references])
    losses[:, np.isnan(losses).any(axis=(0, 2))] = math.nan
    return dict(zip(references, losses, strict=True))


def _unscored(references: Mapping[str, Sequence[Answer]], rivals: Mapping[str, Sequence[Answer]]) -> list[str]:
    lines_by_fault = defaultdict(set)
    for answers in [*references.values(), *rivals.values()]:
        for line, answer in enumerate(answers):
            if answer.fault:
                lines_by_fault[answer.fault].add(line)
    return [
        f"The likelihoods leave out {len(lines):,} of the lines, for {fault}. The first is line {min(lines) + 1}."
        for fault, lines in lines_by_fault.items()
    ]


def _token_losses(references: Mapping[str, Sequence[Answer]]) -> dict[str, list[TokenLosses]]:
    tested = {draw: answers for draw, answers in references.items() if RIGHT.covers(draw) or WRONG.covers(draw)}
    is_whole = [all(answer.tokens for answer in line) for line in zip(*tested.values(), strict=True)]
    if not any(is_whole):
        return {}
    return {
        draw: [
            answer.tokens if whole and answer.tokens else [] for answer, whole in zip(answers, is_whole, strict=True)
        ]
        for draw, answers in tested.items()
    }
