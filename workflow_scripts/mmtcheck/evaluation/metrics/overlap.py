"""BLEU and chrF, from sacrebleu's counts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from sacrebleu import metrics

from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.metrics.interface import Counts, Formula, Metric, References, by_sentence
from mmtcheck.evaluation.metrics.sacrebleu_internals import sentence_counts
from mmtcheck.evaluation.runs import Run
from mmtcheck.text.moses import Moses

MOSES_ESCAPE = re.compile(r"&(apos|quot|amp|lt|gt|#\d+);")
DETACHED_CLITIC = re.compile(r"(?<=\w) (?=(?:'(?:s|t|d|m|re|ve|ll)|n't)(?: |$))", re.IGNORECASE)
OWN_TOKENISERS = ("zh", "ja", "ko")
TOKENISED, CHARACTERS = metrics.BLEU(tokenize="none", force=True), metrics.CHRF()
_moses = cache(Moses)


def bleu(sums: np.ndarray) -> np.ndarray:
    """sacrebleu's corpus BLEU, with its `exp` smoothing, for any number of sums at once."""
    length, reference_length, right, total = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:10]
    smoothed = np.where(right > 0, right, 0.5 ** np.cumsum(right == 0, axis=-1))
    with np.errstate(divide="ignore", invalid="ignore"):
        brevity = np.minimum(1 - reference_length / length, 0)
        score = 100 * np.exp(brevity + np.log(smoothed / total).mean(axis=-1))
    return np.where((total > 0).all(axis=-1) & (right > 0).any(axis=-1), score, 0.0)


def chrf(sums: np.ndarray) -> np.ndarray:
    """sacrebleu's chrF2, over the orders of n-grams that both sides have."""
    given, wanted, right = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    exists = (given > 0) & (wanted > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = (np.where(exists, right / total, 0).sum(-1) / exists.sum(-1) for total in (given, wanted))
        return np.nan_to_num(500 * precision * recall / (4 * precision + recall))


@cache
def _scorer(language: str, lowercase: bool = False) -> metrics.BLEU:
    """With the tokeniser that sacrebleu's command takes for the language."""
    try:
        return metrics.BLEU(lowercase, force=True, trg_lang=language)
    except RuntimeError as error:
        raise InputError(
            f"BLEU in '{language}' needs the extra '{language}'. In mmtcheck's folder: pip install -e '.[{language}]'"
        ) from error


def _moses_tokens(sentence: str, language: str) -> str:
    moses = _moses(language)
    # Text that is in tokens already, which a second pass would break up further, is joined first.
    if MOSES_ESCAPE.search(sentence):
        sentence = moses.detokenise(sentence.split())
    if language == "en":
        sentence = DETACHED_CLITIC.sub("", sentence)
    return " ".join(moses.tokenise(sentence))


@dataclass(frozen=True)
class Counting:
    """`scorer` gives sacrebleu's metric for a language. Where that is `TOKENISED`, it gets Moses tokens."""

    scorer: Callable[[str], metrics.base.Metric]

    def counts(self, language: str, references: Sequence[str], translations: Sequence[str]) -> list[list[int]]:
        if (scorer := self.scorer(language)) is TOKENISED:
            references, translations = (
                [_moses_tokens(t, language) for t in texts] for texts in (references, translations)
            )
        return sentence_counts(scorer, references, translations)

    def __call__(self, references: References, runs: Sequence[Run]) -> list[Counts]:
        return by_sentence(lambda own, line, texts: self.counts(own.language, own.of(line), texts))(references, runs)

    def signature(self, references: References) -> str:
        scorer = self.scorer(references.language)
        sentence_counts(scorer, references.of(0), [])  # It takes the number of references from the last that it saw.
        if scorer is TOKENISED:
            return f"lower-cased Moses tokens ({references.language}), then {scorer.get_signature()}"
        return str(scorer.get_signature())


class CountingWithoutCase(Counting):
    """For the systems that write only lower case, where the references do not."""

    def __call__(self, references: References, runs: Sequence[Run]) -> list[Counts]:
        is_lower = [_in_lower_case(run.translations.get(RIGHT.name, [])) for run in runs]
        if _in_lower_case(references.test.references):
            return [{} for _ in runs]
        counts = iter(super().__call__(references, list(compress(runs, is_lower))))
        return [next(counts) if lower else {} for lower in is_lower]


def _in_lower_case(lines: Sequence[str]) -> bool:
    return sum(line == line.lower() for line in lines) > 0.98 * len(lines)


def _metric(name: str, label: str, counting: Counting, formula: Formula, **rest: Any) -> Metric:
    return Metric(name, label, counting, formula, digits=2, unit="", signature=counting.signature, **rest)


BLEU = _metric(
    "bleu",
    "BLEU",
    Counting(lambda language: _scorer(language, lowercase=True) if language in OWN_TOKENISERS else TOKENISED),
    bleu,
    place="paper",
    meaning="how far the translations’ words match the references’, from 0 to 100, in lower case as in the paper",
    margin=lambda rules: rules.bleu_margin,
    leads=lambda *_: True,
)
SACREBLEU = _metric("sacrebleu", "sacreBLEU", Counting(_scorer), bleu, place="details", meaning="BLEU with case")
SACREBLEU_LOWERCASE = _metric(
    "sacrebleu_lowercase",
    "sacreBLEU, case-insensitive",
    CountingWithoutCase(lambda language: _scorer(language, lowercase=True)),
    bleu,
    place="details",
)
CHRF = _metric(
    "chrf",
    "chrF",
    Counting(lambda language: CHARACTERS),
    chrf,
    place="details",
    meaning="like BLEU, but on characters and with case",
    margin=lambda rules: rules.chrf_margin,
)
