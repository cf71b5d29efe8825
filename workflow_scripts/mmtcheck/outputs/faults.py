"""The one classifier of broken output. It treats a model that we run and a user's file alike."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from mmtcheck.outputs.extraction.absence import is_refusal, may_be_refusal, rewords
from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.outputs.extraction.parts import LONGEST_ANSWER
from mmtcheck.outputs.extraction.words import Passage
from mmtcheck.outputs.order import Anchors, unrelated_lines, word_tables
from mmtcheck.outputs.run import Fault, Place, Run
from mmtcheck.runtime.progress import log
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.conditions import RIGHT, is_tested
from mmtcheck.testsets.test_set import References, TestSet
from mmtcheck.text.tokens import UNSPACED, tokens_of
from mmtcheck.wording import counted, excerpt, listed

FAIRSEQ_LINE = re.compile(r"[STHDPAI]-\d+\s|-?\d+\.\d+(e-?\d+)?\t")
# On a line in lower case. None counts where the reference has the same.
PATTERNS = {
    Fault.NO_TEXT: re.compile(r"^\W*$"),
    Fault.ERROR_MESSAGE: re.compile(
        r"^\W*(?:(?:none|null|nan|n/a|error|timeout|failed|<unk>)\W*$|[\w.]*(?:error|exception)\b\W{0,2}(?::|\]|code|\d{3})"
        r"|traceback|!doctype|html>|http \d{3})"
        r"|internal server error|too many requests|bad gateway|rate limit|service unavailable|request timed out"
        r"|out of memory|^\W*(?:connection (?:error|reset|refused|aborted)|(?:read |connection )?timed out|errno \d)"
    ),
    Fault.NOTE: re.compile(
        r"</?think>|(?:^|[\s(*])note:|^\W*(?:sure\b|here(?: is|['’]s)).{0,60}translation|^\W*translation:"
    ),
    Fault.FAIRSEQ_LOG: re.compile(f"^(?:{FAIRSEQ_LINE.pattern})", re.IGNORECASE),
}
ERROR_WITHIN = 80  # characters of an answer's start
SENTENCE_ENDS = tuple(".!?。！？।")
FEWEST_REPEATS, ODD_SHARE = 5, 0.02
PROBES_OWN = 2  # A fault that is so many times commoner under probes gets a caution for them too.
# One file in another form than the rest scores lower for that alone.
FORMS = {
    "letter case": lambda line: line == line.lower(),
    "tokenisation": lambda line: line.endswith((" .", " !", " ?")),
    "subwords": lambda line: "@@ " in line or "▁" in line,
}
# BLEU has a tokeniser of its own for each of these languages.
OWN_TOKENISERS = ("zh", "ja", "ko")

NO_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
# One piece three times or more in a row.
REPETITION = regex.compile(r"(.{1,200}?)\1{2,}")
SHORTEST_LOOP = 16  # letters
LETTERS_READ = 1000  # at the end of a text, where a loop goes on until it is cut off


@lru_cache(maxsize=2**17)  # A run asks this of each answer several times.
def is_outage(answer: str) -> bool:
    """Whether a model gave nothing, or an error message, in the place of an answer."""
    return not answer.strip() or bool(PATTERNS[Fault.ERROR_MESSAGE].search(answer[:ERROR_WITHIN].lower()))


def translates_an_error(text: str, line: Line, one_language: bool) -> bool:
    """Whether a text that reads like an error message does so because its line does."""
    own = [line.source, *line.references]
    if any(PATTERNS[Fault.ERROR_MESSAGE].search(version.lower()) for version in own):
        return bool(text.strip())
    return rewords(Passage(text), Expectation(line, one_language))


class Faults(NamedTuple):
    """`lines` marks the sentences that the verdict must leave out. Only some metrics can score the `hedged` ones.

    `found` has each output that is broken in itself. `tested` counts the faults, hedges included, under right and wrong
    photos. `mixed_up` says why none of those files can be trusted, if that is so.
    """

    lines: np.ndarray
    hedged: np.ndarray
    found: Mapping[Place, Fault]
    cautions: list[str]
    tested: Counter[Fault]
    mixed_up: str


class FaultFinder:
    """For all runs on one test set."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._test = references.test
        _warn_of_form(self._test.references)

    def faults_of(self, run: Run) -> Faults:
        left_out, hedged = np.zeros((2, len(self._test)), bool)
        cautions = [*(self._reference_cautions if run.translations else []), *run.metadata.cautions]
        if (path := run.origins.get(RIGHT.name)) and [*run.origins.values()].count(path) > 1:
            cautions.append(f"{path} is given for the right photos and for others too, which can show no difference.")
        for lines in run.translations.values():
            _warn_of_form(lines)
        by_fault, tested, mixed_up = self._faulty_lines(run), Counter[Fault](), ""
        for fault, places in by_fault.items():
            counted_in = [(draw, line) for draw, line in places if is_tested(draw)]
            probed = [(draw, line) for draw, line in places if not is_tested(draw) and not has_clear_sources(draw)]
            cautions += [_lines_have(fault, counted_in, run)] if counted_in else []
            if len(probed) > PROBES_OWN * len(counted_in):
                cautions.append(_lines_have(fault, probed, run))
            (hedged if fault is Fault.HEDGE else left_out)[[line for _, line in counted_in]] = True
            tested[fault] = len(counted_in)
        if run.translations and not run.made_here:
            for draw, caution in list(self._mixed_up_files(run, left_out | hedged)):
                left_out |= is_tested(draw)
                mixed_up = mixed_up or (caution if is_tested(draw) else "")
                cautions.append(caution)
        found = {place: fault for fault, places in by_fault.items() if fault is not Fault.HEDGE for place in places}
        return Faults(left_out, hedged, found, cautions, +tested, mixed_up)

    def classify(self, text: str, line: int) -> Fault | None:
        """What is wrong with one translation of that line."""
        lowered, references = text.lower(), self._references.at(line)
        if text in references:
            return None
        if len(text) > LONGEST_ANSWER:
            return Fault.TOO_LONG
        test, one_language = self._test, self._test.has_one_language
        for fault, pattern in PATTERNS.items():
            if not pattern.search(lowered) or any(pattern.search(own.lower()) for own in references):
                continue
            if fault is not Fault.ERROR_MESSAGE or not translates_an_error(text, line_of(test, line), one_language):
                return fault
        if may_be_refusal(text) and is_refusal(text, line_of(test, line), one_language):
            return Fault.REFUSAL
        is_hedge = self._references.is_hedge
        return Fault.HEDGE if is_hedge(text) and not any(map(is_hedge, references)) else None

    def _faulty_lines(self, run: Run) -> dict[Fault, list[Place]]:
        """What was reported as the model ran goes before what the text shows."""
        faults = {
            (draw, line): fault
            for fault, by_draw in run.metadata.faults.items()
            for draw, lines in by_draw.items()
            if draw in run.translations
            for line in lines
        }
        canned = self._canned_texts(run)
        for line, texts in enumerate(zip(*run.translations.values(), strict=True)):
            found = {text: self.classify(text, line) for text in set(texts)}
            for draw, text in zip(run.translations, texts, strict=True):
                if fault := found[text] or (Fault.CANNED if text in canned[draw] else None):
                    faults.setdefault((draw, line), fault)
        places = defaultdict(list)
        left_out = run.lines_left_out(self._test)
        for (draw, line), fault in faults.items():
            if not left_out[line]:
                places[fault].append((draw, line))
        return places

    def _canned_texts(self, run: Run) -> dict[str, set[str]]:
        """By draw, texts that stand on many lines and fit hardly any, such as a refusal in an unknown language.

        One that mostly fits with the right photos, as a colour's name can, is meant not to fit with wrong ones.
        """
        canned, fitting, tokens = {}, set(), cache(tokens_of)
        for draw, lines in run.translations.items():
            frequent = {text: tokens(text) for text, count in Counter(lines).items() if count >= FEWEST_REPEATS}
            fits = defaultdict(list)
            for text, reference in zip(lines, self._test.references, strict=True):
                if (words := frequent.get(text)) and (len(words) > 1 or len(tokens(reference)) > 3):
                    fits[text].append(len(tokens(reference) & words) >= 0.2 * len(words))
            canned[draw] = {text for text, marks in fits.items() if sum(marks) < 0.2 * len(marks)}
            if draw == RIGHT.name:
                fitting = {text for text, marks in fits.items() if sum(marks) > 0.5 * len(marks)}
        anywhere = set().union(*canned.values()) - fitting
        # What a model says to a probe must not move the verdict.
        tested = set().union(*(canned[draw] for draw in canned if is_tested(draw))) - fitting
        return {draw: tested if is_tested(draw) else anywhere for draw in canned}

    @cached_property
    def _reference_cautions(self) -> list[str]:
        cautions, sample = [], "".join(self._test.references[:200])
        unspaced = 2 * len(regex.findall(f"[{UNSPACED}]", sample)) > len(sample)
        if unspaced and self._references.language not in OWN_TOKENISERS:
            cautions.append(
                f"The references have no spaces between words, so BLEU for '{self._references.language}' means "
                "little. Read chrF, or for Chinese or Japanese give the language as zh or ja."
            )
        if len(self._references.files) == 1:
            return cautions
        first, *others = word_tables(self._references.files)
        anchors = Anchors(first, self._test.sources)
        return cautions + [
            _out_of_order(f"reference file {number}", "the first", move)
            for number, words in enumerate(others, 2)
            if (move := anchors.misplaced(words))
        ]

    def _mixed_up_files(self, run: Run, known: np.ndarray) -> Iterator[tuple[str, str]]:
        """Each draw whose file is out of order, cut off or unlike the rest. `known` marks lines with a named fault."""
        right, sources = run.translations[RIGHT.name], self._test.sources
        wanted, *given = word_tables([self._test.references, *run.translations.values()])
        words = dict(zip(run.translations, given, strict=True))
        marked = zip(words, unrelated_lines(wanted, given, sources), strict=True)
        unrelated = {draw: np.flatnonzero(marks & ~known).tolist() for draw, marks in marked}
        shares = {draw: _forms(lines) for draw, lines in run.translations.items()}
        moves = dict(zip(words, map(Anchors(wanted, sources).misplaced, given), strict=True))
        if all(moves.values()) and (move := moves[RIGHT.name]):
            yield RIGHT.name, _out_of_order(run.origin(RIGHT.name), "the references", move) + " Or the references are."
            return
        enough = max(FEWEST_REPEATS, ODD_SHARE * len(right))
        # A system's outputs resemble each other more than they do the references, so a smaller shift shows.
        anchors = Anchors(words[RIGHT.name], sources) if len(moves) > 1 and not moves[RIGHT.name] else None
        for draw, lines in run.translations.items():
            if move := moves[draw]:
                yield draw, _out_of_order(run.origin(draw), "the references", move)
            elif anchors and draw != RIGHT.name and (move := anchors.misplaced(words[draw])):
                yield draw, _out_of_order(run.origin(draw), run.origin(RIGHT.name), move)
            elif len(unrelated[draw]) >= enough:
                yield draw, _lines_have(Fault.UNRELATED, [(draw, line) for line in unrelated[draw]], run)
            elif len(cut := _unfinished(lines, right, known)) >= enough + 3 * len(_unfinished(right, lines, known)):
                yield draw, _lines_have(Fault.CUT_OFF, [(draw, line) for line in cut], run)
            elif odd := [form for form in FORMS if abs(shares[draw][form] - shares[RIGHT.name][form]) > 0.5]:
                differs = f"{run.origin(draw)} differs from {run.origin(RIGHT.name)} in its {odd[0]}."
                yield draw, f"{differs} Treat all files alike."


def line_of(test: TestSet, line: int, prompt: str = "") -> Line:
    """All that is known of a line when its translation is sought in an answer."""
    references = [texts[line] for texts in [test.references, *test.further_references]]
    return Line(
        test.sources[line] if test.sources else "", prompt, references, test.rivals[line] if test.rivals else ""
    )


def _lines_have(fault: Fault, places: Sequence[Place], run: Run) -> str:
    """The user's own files are named. Those of a run that was made here would mean nothing to them."""
    (draw, line), draws = places[0], list(dict.fromkeys(draw for draw, _ in places))
    text = excerpt(run.answer(draw, line))
    lines = len({line for _, line in places})
    have = f"{'1 line has' if lines == 1 else f'{lines:,} lines have'} {fault}"
    if not run.made_here:
        files = f"{run.origin(draw)} and {counted(len(draws) - 1, 'more file')}" if draws[1:] else run.origin(draw)
        have = f"In {files}, {have}"
    elif not is_tested(draw):
        have = f"Under the {'probes' if draws[1:] else 'probe'} {listed(draws)}, {have}"
    is_at_the_limit = fault is Fault.CUT_OFF and fault in run.metadata.faults
    advice = " Unless those are loops, raise --max-tokens." if is_at_the_limit else ""
    return f"{have}.{advice} The first is line {line + 1}" + (f": '{text}'" if text else ".")


def _unfinished(lines: Sequence[str], others: Sequence[str], known: np.ndarray) -> list[int]:
    """The lines that are the start of the other file's sentence."""
    return [
        number
        for number, (line, other) in enumerate(zip(lines, others, strict=True))
        if other.endswith(SENTENCE_ENDS) and other[:-1].startswith(line) and not known[number]
    ]


def _forms(lines: Sequence[str]) -> dict[str, float]:
    return {form: sum(map(holds, lines)) / len(lines) for form, holds in FORMS.items()}


def _out_of_order(name: str, anchor: str, move: tuple[int, int]) -> str:
    return (
        f"The lines of {name} are shifted or out of order: its line {move[0] + 1} fits line {move[1] + 1} of {anchor}."
    )


def _warn_of_form(lines: Sequence[str]) -> None:
    """Such text is scored as it is, since sacrebleu's command does so too."""
    if cut := next(filter(FORMS["subwords"], lines), None):
        log.warning(f"Some lines are still in subwords, which lowers every score: '{cut[:60]}'")
    if apart := next((line for line in lines if not unicodedata.is_normalized("NFC", line)), None):
        log.warning(f"Some lines are not in Unicode's form NFC, which lowers sacreBLEU and chrF: '{apart[:60]}'")


def is_a_loop(text: str, source: str = "") -> bool:
    """Whether it says one thing over and over. It may repeat itself as much as its source does, in longer words."""
    repeated = _longest_repetition(text)
    return repeated >= SHORTEST_LOOP and repeated > 4 * _longest_repetition(source)


def _longest_repetition(text: str) -> int:
    letters = NO_LETTER.sub("", text.lower())[-LETTERS_READ:]
    return max((len(match[0]) for match in REPETITION.finditer(letters)), default=0)
