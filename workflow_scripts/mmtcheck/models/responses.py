"""From a model's responses to a run: the translation in each answer, the likelihoods, and each line's fault."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Response
from mmtcheck.outputs.extraction.parts import is_too_long
from mmtcheck.outputs.extraction.translations import Found, Line, find_translations
from mmtcheck.outputs.faults import line_of, translates_an_error
from mmtcheck.outputs.run import Fault, Metadata, RawAnswer, Run, TokenLosses
from mmtcheck.testsets.conditions import RIGHT, is_tested

ANSWERS_SHOWN, CHARACTERS_SHOWN = 2, 600  # of each kind
# A zero byte, or half of a surrogate pair. A model or its server can give them, but no text file can hold them.
UNWRITABLE = re.compile("[\0\ud800-\udfff]")


ByDraw = Mapping[str, Sequence[Response]]


def run_of(plan: RequestPlan, model: CachedModel, left_out: Collection[str], extracts: bool) -> Run:
    """The lines of the photos that are `left_out` have no text and no likelihoods.

    Unless it `extracts` the translation from each answer, the answers are the translations.
    """
    is_kept = [photo not in left_out for photo in plan.test.photos]

    def responses(role: str) -> dict[str, list[Response]]:
        requests = {draw: [getattr(line, role) for line in lines] for draw, lines in plan.by_draw.items()}
        return {
            draw: [
                model[request] if request and kept else Response() for request, kept in zip(sent, is_kept, strict=True)
            ]
            for draw, sent in requests.items()
        }

    references, rivals = responses("reference"), responses("rival")
    losses = _losses(references, rivals) if plan.ranks and any(plan.test.rivals) else {}
    metadata = Metadata(cautions=_unscored(references, rivals))
    run = Run({}, losses, _token_losses(references), metadata=metadata, made_here=True)
    if not plan.translates:
        return run

    answers = {draw: list(map(_writable, lines)) for draw, lines in responses("translation").items()}
    raw = {draw: [answer.raw for answer in lines] for draw, lines in answers.items()}
    if not extracts:
        return replace(run, translations=raw)
    lines = [line_of(plan.test, line, plan.prompt(source)) for line, source in enumerate(plan.test.sources)]
    found, readings = _translations(answers, lines, plan.test.has_one_language)
    translations = {draw: [text or "" for text in lines] for draw, lines in found.items()}
    faults, samples = _faults(answers, found, is_kept), _samples(plan, raw, found, is_kept)
    facts = {"faults": faults, "raw_answers": samples, "readings": readings}
    return replace(run, translations=translations, raw=raw, metadata=metadata.model_copy(update=facts))


def _writable(answer: Response) -> Response:
    return answer._replace(raw=UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", answer.raw))


def _translations(written: ByDraw, lines: Sequence[Line], one_language: bool) -> Found:
    def text_of(answer: Response, line: Line) -> str:
        is_outage = answer.is_outage and not translates_an_error(answer.raw, line, one_language)
        return "" if is_outage or answer.fault is Fault.REJECTED else answer.raw

    texts = {draw: list(map(text_of, answers, lines)) for draw, answers in written.items()}
    return find_translations(texts, lines, one_language)


def _faults(
    written: ByDraw, found: Mapping[str, Sequence[str | None]], is_kept: Sequence[bool]
) -> dict[Fault, dict[str, list[int]]]:
    faults: dict[Fault, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for draw, answers in written.items():
        for line, answer in enumerate(answers):
            if is_kept[line] and (answer.fault or not found[draw][line]):
                faults[answer.fault or _why_no_translation(answer)][draw].append(line)
    return faults


def _why_no_translation(answer: Response) -> Fault:
    if answer.is_outage:
        return Fault.OUTAGE
    return Fault.TOO_LONG if is_too_long(answer.raw) else Fault.NO_TRANSLATION


def _samples(
    plan: RequestPlan,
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
            by_kind[kind].append(RawAnswer(line=line + 1, source=plan.test.sources[line], answer=shown, scored=scored))
    return [sample for kind in ("trimmed", "none", "whole") for sample in by_kind[kind]]


def _losses(references: ByDraw, rivals: ByDraw) -> dict[str, np.ndarray]:
    """A line that lacks a likelihood with its own photo or a wrong one has none at all. A probe loses only its own."""

    def column(answers: Sequence[Response]) -> list[float]:
        return [math.nan if answer.loss is None else answer.loss for answer in answers]

    losses = np.array([np.c_[column(references[draw]), column(rivals[draw])] for draw in references])
    lacking = np.isnan(losses)
    lacking[..., 1] |= lacking[..., 0]
    lacking |= lacking[list(map(is_tested, references))].any(axis=0)
    losses[lacking] = math.nan
    return {draw: losses[n] for n, draw in enumerate(references) if is_tested(draw) or not lacking[n].all()}


def _unscored(references: ByDraw, rivals: ByDraw) -> list[str]:
    lines_by_fault = defaultdict(set)
    for draw, answers in [*references.items(), *rivals.items()]:
        for line, answer in enumerate(answers):
            if answer.fault:
                lines_by_fault["The" if is_tested(draw) else "The probes'", answer.fault].add(line)
    return [
        f"{whose} likelihoods leave out {len(lines):,} of the lines, for {fault}. The first is line {min(lines) + 1}."
        for (whose, fault), lines in lines_by_fault.items()
    ]


def _token_losses(references: ByDraw) -> dict[str, list[TokenLosses]]:
    tested = {draw: answers for draw, answers in references.items() if is_tested(draw)}
    is_whole = [all(answer.tokens for answer in line) for line in zip(*tested.values(), strict=True)]
    if not any(is_whole):
        return {}
    return {
        draw: [
            answer.tokens if whole and answer.tokens else [] for answer, whole in zip(answers, is_whole, strict=True)
        ]
        for draw, answers in tested.items()
    }
