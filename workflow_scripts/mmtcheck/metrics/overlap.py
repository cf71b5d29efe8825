"""BLEU and chrF, with sacrebleu's tokenisers and signatures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, compress
from typing import Any

import numpy as np
from sacrebleu import metrics

from mmtcheck.errors import InputError
from mmtcheck.metrics.metric import Counts, Lead, Metric, Policy, Scale, in_bulk
from mmtcheck.metrics.ngrams import Tokens, bleu, bleu_counts, chrf, chrf_counts
from mmtcheck.outputs.faults import OWN_TOKENISERS
from mmtcheck.outputs.run import Run
from mmtcheck.stats.bootstrap import Formula
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.test_set import References
from mmtcheck.text.tokens import Moses, with_apostrophes_joined

TOKENISED, CHARACTERS = metrics.BLEU(tokenize="none", force=True), metrics.CHRF()
_moses = cache(Moses)


@cache
def _scorer(language: str, lowercase: bool = False) -> metrics.BLEU:
    """With the tokeniser that sacrebleu's command takes for the language."""
    try:
        return metrics.BLEU(lowercase, force=True, trg_lang=language)
    except RuntimeError as error:
        raise InputError(
            f"BLEU in '{language}' needs the extra '{language}'. In mmtcheck's folder: pip install -e '.[{language}]'"
        ) from error


def _moses_tokens(language: str, sentence: str) -> Tokens:
    """Text that is in tokens already, which a second pass would break up further, is joined first."""
    return _moses(language).tokenise(with_apostrophes_joined(sentence))


@cache
def _tokeniser(scorer: metrics.BLEU, language: str) -> Callable[[str], Tokens]:
    if scorer is TOKENISED:
        return partial(_moses_tokens, language)
    of_word = lru_cache(maxsize=2**17)(lambda word: scorer.tokenizer(word).split())

    def tokens(sentence: str) -> Tokens:
        text = (sentence.lower() if scorer.lowercase else sentence).rstrip()
        if language in OWN_TOKENISERS:
            return str(scorer.tokenizer(text)).split()
        # No rule of the usual tokeniser looks across a space, so each word is tokenised only once.
        return list(chain.from_iterable(map(of_word, text.split(" "))))

    return tokens


@dataclass(frozen=True)
class Counting:
    """`scorer` gives sacrebleu's metric for a language. Where that is `TOKENISED`, it gets Moses tokens."""

    scorer: Callable[[str], metrics.base.Metric]

    def _counts(self, references: References, lines: slice, translations: list[list[str]]) -> np.ndarray:
        files = [texts[lines] for texts in references.files]
        if not isinstance(scorer := self.scorer(references.language), metrics.BLEU):
            return chrf_counts(files, translations)
        tokens = _tokeniser(scorer, references.language)
        return bleu_counts(*([list(map(tokens, texts)) for texts in side] for side in (files, translations)))

    def __call__(self, references: References, runs: Sequence[Run]) -> list[Counts]:
        return in_bulk(self._counts)(references, runs)

    def signature(self, references: References) -> str:
        scorer = self.scorer(references.language)
        scorer.corpus_score([""], [[""] for _ in references.files])  # It names as many references as it last saw.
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
    return Metric(name, label, counting, formula, scale=Scale(digits=2, unit=""), signature=counting.signature, **rest)


BLEU = _metric(
    "bleu",
    "BLEU",
    Counting(lambda language: _scorer(language, lowercase=True) if language in OWN_TOKENISERS else TOKENISED),
    bleu,
    place="paper",
    meaning="how far the translations’ words match the references’, from 0 to 100, in lower case as in the paper",
    policy=Policy(
        lambda rules: rules.bleu_margin,
        Lead(priority=100, bears_on=lambda references: references.test.references, applies=lambda *_: True),
    ),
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
    policy=Policy(lambda rules: rules.chrf_margin),
)
