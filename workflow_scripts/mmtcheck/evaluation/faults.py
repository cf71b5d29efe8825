"""Broken output is no evidence. This finds it, and says which file has what."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import regex

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.interface import Metric, References
from mmtcheck.evaluation.metrics.overlap import OWN_TOKENISERS
from mmtcheck.evaluation.order import Anchors, strangers, word_tables
from mmtcheck.evaluation.runs import FAIRSEQ_LINE, Run
from mmtcheck.evaluation.wording import counted
from mmtcheck.runtime.progress import log
from mmtcheck.text.tokens import UNSPACED, tokens_of

CUT_OFF, REFUSED, HEDGE = "an answer that was cut off", "a refusal", "a hedge between genders"
NOTE = "a note or reasoning"
# On a line in lower case. None counts where the reference has the same.
LINE_FAULTS = {
    "no text": re.compile(r"^\W*$"),
    "an error message": re.compile(
        r"^\W*(?:(?:none|null|nan|n/a|error|timeout|failed|<unk>)\W*$|[\w.]*(?:error|exception)\b\W{0,2}(?::|\]|code|\d{3})"
        r"|traceback|!doctype|html>|http \d{3})"
        r"|internal server error|too many requests|bad gateway|rate limit|service unavailable|request timed out"
        r"|cuda out of memory"
    ),
    REFUSED: re.compile(
        r"^\W*(?:(?:i['’]?m |i am )?sorry\b|i apologi[sz]e|as an ai\b|unfortunately, (?:i\b|the (?:image|photo)))"
        r"|\bi(?: am unable to|['’]m unable to| am not able to|['’]m not able to| cannot| can['’]?t| won['’]t)"
        r" (?:help|assist|translate|provide|identify|determine|see|tell|comply|answer|process|fulfil)"
    ),
    NOTE: re.compile(
        r"</?think>|(?:^|[\s(*])note:|^\W*(?:sure\b|here(?: is|['’]s)).{0,60}translation|^\W*translation:"
    ),
    "fairseq's number or score": re.compile(f"^(?:{FAIRSEQ_LINE.pattern})", re.IGNORECASE),
}
REPEATED = "one text that has nothing to do with the sentence"
SENTENCE_ENDS = tuple(".!?。！？।")
FEWEST_REPEATS, ODD_SHARE = 5, 0.02
# One file in another form than the rest scores lower for that alone.
FORMS = {
    "letter case": lambda line: line == line.lower(),
    "tokenisation": lambda line: line.endswith((" .", " !", " ?")),
    "subwords": lambda line: "@@ " in line or "▁" in line,
}


Place = tuple[str, int]  # a draw and a line


class Faults(NamedTuple):
    """`lines` marks the sentences that the verdict must leave out. Only some metrics can score the `hedged` ones."""

    lines: np.ndarray
    hedged: np.ndarray
    cautions: list[str]

    def unfit_for(self, metric: Metric) -> np.ndarray:
        if not metric.reads_translations:
            return np.zeros_like(self.lines)
        return self.lines if metric.counts_hedges else self.lines | self.hedged


class Inspector:
    def __init__(self, references: References) -> None:
        self._references, self._texts = references, references.test.references
        _warn_of_form(self._texts)

    @cached_property
    def _set_cautions(self) -> list[str]:
        cautions, sample = [], "".join(self._texts[:200])
        unspaced = 2 * len(regex.findall(f"[{UNSPACED}]", sample)) > len(sample)
        if unspaced and self._references.language not in OWN_TOKENISERS:
            cautions.append(
                f"The references have no spaces between words, so BLEU for '{self._references.language}' means "
                "little. Read chrF, or for Chinese or Japanese give the language as zh or ja."
            )
        if len(self._references.files) == 1:
            return cautions
        first, *others = word_tables(self._references.files)
        anchors = Anchors(first, self._references.test.sources)
        return cautions + [
            _out_of_order(f"reference file {number}", "the first", move)
            for number, words in enumerate(others, 2)
            if (move := anchors.misplaced(words))
        ]

    def faults_of(self, run: Run) -> Faults:
        left_out, hedged = np.zeros((2, len(self._texts)), bool)
        cautions = [*(self._set_cautions if run.translations else []), *(run.notes.cautions if run.notes else [])]
        if (path := run.origins.get(RIGHT.name)) and [*run.origins.values()].count(path) > 1:
            cautions.append(f"{path} is given for the right photos and for others too, which can show no difference.")
        for lines in run.translations.values():
            _warn_of_form(lines)
        for cause, places in self._faulty_lines(run).items():
            cautions.append(_lines_have(cause, places, run))
            marks = hedged if cause == HEDGE else left_out
            marks[[line for draw, line in places if _is_tested(draw)]] = True
        # What mmtcheck wrote itself is in order, and all in one form.
        if run.translations and run.notes is None:
            for draw, caution in list(self._faulty_files(run, left_out | hedged)):
                left_out |= _is_tested(draw)
                cautions.append(caution)
        return Faults(left_out, hedged, cautions)

    def _faulty_lines(self, run: Run) -> dict[str, list[Place]]:
        """What the model itself reported goes before what its text shows."""
        reported = run.notes.faults if run.notes else {}
        causes = {(draw, n): cause for cause, own in reported.items() for draw, lines in own.items() for n in lines}
        # An asked model's translations have been found in its answers, so what is left of them is no refusal or note.
        was_asked = bool(run.notes and run.notes.raw_answers)
        sought = [cause for cause in LINE_FAULTS if not (was_asked and cause in (REFUSED, NOTE))]
        strays = set() if was_asked else self._stock_answers(run)
        for line, texts in enumerate(zip(*run.translations.values(), strict=True)):
            shown = {
                text: self._cause(text, line, sought) or (REPEATED if text in strays else None) for text in set(texts)
            }
            for draw, text in zip(run.translations, texts, strict=True):
                if cause := shown[text]:
                    causes.setdefault((draw, line), cause)
        found = defaultdict(list)
        unasked = run.unasked_lines(self._references.test)
        for (draw, line), cause in causes.items():
            if not unasked[line]:
                found[cause].append((draw, line))
        return found

    def _cause(self, text: str, line: int, sought: Sequence[str]) -> str | None:
        lowered, references = text.lower(), self._references.of(line)
        if text in references:
            return None
        for cause in sought:
            pattern = LINE_FAULTS[cause]
            if pattern.search(lowered) and not any(pattern.search(reference.lower()) for reference in references):
                return cause
        is_hedge = self._references.is_hedge
        return HEDGE if is_hedge(text) and not any(map(is_hedge, references)) else None

    def _stock_answers(self, run: Run) -> set[str]:
        """Texts that stand on many lines and fit hardly any, such as a refusal in a language that we do not know."""
        strays, tokens = set(), cache(tokens_of)
        for lines in run.translations.values():
            often = {text: tokens(text) for text, count in Counter(lines).items() if count >= FEWEST_REPEATS}
            fits = defaultdict(list)
            for text, reference in zip(lines, self._texts, strict=True):
                if (own := often.get(text)) and (len(own) > 1 or len(tokens(reference)) > 3):
                    fits[text].append(len(tokens(reference) & own) >= 0.2 * len(own))
            strays |= {text for text, own in fits.items() if sum(own) < 0.2 * len(own)}
        return strays

    def _faulty_files(self, run: Run, known: np.ndarray) -> Iterator[tuple[str, str]]:
        """`known` marks the lines whose faults have been named."""
        right, sources = run.translations[RIGHT.name], self._references.test.sources
        wanted, *given = word_tables([self._texts, *run.translations.values()])
        words = dict(zip(run.translations, given, strict=True))
        unrelated = zip(words, strangers(wanted, given, sources), strict=True)
        foreign = {draw: np.flatnonzero(own & ~known).tolist() for draw, own in unrelated}
        shares = {draw: _forms(lines) for draw, lines in run.translations.items()}
        moves = dict(zip(words, map(Anchors(wanted, sources).misplaced, given), strict=True))
        if all(moves.values()) and (move := moves[RIGHT.name]):
            yield RIGHT.name, _out_of_order(run.origin(RIGHT.name), "the references", move) + " Or the references are."
            return
        enough = max(FEWEST_REPEATS, ODD_SHARE * len(right))
        # The system's own output is a closer likeness than the references.
        own = Anchors(words[RIGHT.name], sources) if len(moves) > 1 and not moves[RIGHT.name] else None
        for draw, lines in run.translations.items():
            if move := moves[draw]:
                yield draw, _out_of_order(run.origin(draw), "the references", move)
            elif own and draw != RIGHT.name and (move := own.misplaced(words[draw])):
                yield draw, _out_of_order(run.origin(draw), run.origin(RIGHT.name), move)
            elif len(foreign[draw]) >= enough:
                yield draw, _lines_have("nothing to do with their sentences", [(draw, n) for n in foreign[draw]], run)
            elif len(cut := _unfinished(lines, right, known)) >= enough + 3 * len(_unfinished(right, lines, known)):
                yield draw, _lines_have(CUT_OFF, [(draw, n) for n in cut], run)
            elif odd := [form for form in FORMS if abs(shares[draw][form] - shares[RIGHT.name][form]) > 0.5]:
                yield (
                    draw,
                    f"{run.origin(draw)} differs from {run.origin(RIGHT.name)} in its {odd[0]}. Treat all files alike.",
                )


def _lines_have(cause: str, places: Sequence[Place], run: Run) -> str:
    (draw, line), others = places[0], len({draw for draw, _ in places}) - 1
    text = run.translations[draw][line].strip()
    shown = text if len(text) < 80 else f"{text[:30]} ... {text[-50:]}"
    files = f"{run.origin(draw)} and {counted(others, 'more file')}" if others else run.origin(draw)
    have = "1 line has" if len(places) == 1 else f"{len(places):,} lines have"
    return f"In {files}, {have} {cause}. The first is line {line + 1}" + (f": '{shown}'" if text else ".")


def _unfinished(lines: Sequence[str], others: Sequence[str], known: np.ndarray) -> list[int]:
    """The lines that are the start of the other file's sentence."""
    return [
        number
        for number, (line, other) in enumerate(zip(lines, others, strict=True))
        if other.endswith(SENTENCE_ENDS) and other[:-1].startswith(line) and not known[number]
    ]


def _forms(lines: Sequence[str]) -> dict[str, float]:
    return {form: sum(map(holds, lines)) / len(lines) for form, holds in FORMS.items()}


def _is_tested(draw: str) -> bool:
    return RIGHT.covers(draw) or WRONG.covers(draw)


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
