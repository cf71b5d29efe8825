"""Metrics as sums over sentences: a row of counts for each, and a formula from their sum to the score.

Resampling a test set is then a matrix product.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from mmtcheck.gender import Entry, Gender, gender_of, words_of
from mmtcheck.moses import Moses
from mmtcheck.progress import log

MALE, MALE_RIGHT, FEMALE, FEMALE_RIGHT, UNDETERMINED = range(5)
MOSES_ESCAPE = re.compile(r"&(apos|quot|amp|lt|gt|#\d+);")
DETACHED_CLITIC = re.compile(r"(?<=\w) (?=(?:'(?:s|t|d|m|re|ve|ll)|n't)(?: |$))", re.IGNORECASE)
Formula = Callable[[np.ndarray], np.ndarray]


def percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to count."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def gender_accuracy(sums: np.ndarray) -> np.ndarray:
    return percent(sums[..., MALE_RIGHT] + sums[..., FEMALE_RIGHT], sums[..., MALE] + sums[..., FEMALE])


def bleu(sums: np.ndarray) -> np.ndarray:
    """sacrebleu's corpus BLEU, with its `exp` smoothing, for any number of sums at once."""
    length, reference_length, right, total = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:10]
    smoothed = np.where(right > 0, right, 0.5 ** np.cumsum(right == 0, axis=-1))
    with np.errstate(divide="ignore", invalid="ignore"):
        brevity = np.minimum(1 - reference_length / length, 0)
        score = 100 * np.exp(brevity + np.log(smoothed / total).mean(axis=-1))
    return np.where((total > 0).all(axis=-1) & (right > 0).any(axis=-1), score, 0.0)


FORMULAS: dict[str, Formula] = {"bleu": bleu, "gender_accuracy": gender_accuracy}


@dataclass(frozen=True)
class Scored:
    """One system's output: its scores, and [sentence, count] for each of FORMULAS."""

    scores: dict[str, float]
    counts: dict[str, np.ndarray]


class _SentenceCounts:
    """A sacrebleu metric's counts. Systems and image conditions mostly agree, so each is counted once."""

    def __init__(self, metric: Metric, references: Sequence[str], prepare: Callable[[str], str] = str) -> None:
        self.metric = metric
        prepared = metric._cache_references([list(map(prepare, references))])

        @cache
        def count(number: int, translation: str) -> list[int]:
            text = metric._preprocess_segment(prepare(translation))
            return list(metric._compute_segment_statistics(text, prepared[number]))

        self._count = count

    def __call__(self, translations: Sequence[str]) -> np.ndarray:
        return np.array([self._count(*numbered) for numbered in enumerate(translations)], dtype=float)

    def score(self, translations: Sequence[str]) -> float:
        return float(self.metric._compute_score_from_stats(self(translations).sum(axis=0).tolist()).score)


def _warn_of_form(lines: Sequence[str]) -> None:
    """Such text is scored as it is, since sacrebleu's command does so too."""
    if cut := next((line for line in lines if "@@ " in line or "▁" in line), None):
        log.warning(f"Some lines are still in subwords, which lowers every score: '{cut[:60]}'")
    if apart := next((line for line in lines if not unicodedata.is_normalized("NFC", line)), None):
        log.warning(f"Some lines are not in Unicode's form NFC, which lowers sacreBLEU and chrF: '{apart[:60]}'")


class Scorer:
    def __init__(
        self,
        references: Sequence[str],
        language: str,
        lexicon: Mapping[str, Entry],
        leaks: Sequence[bool] | None = None,
    ) -> None:
        """`leaks` says of each sentence whether its source tells the gender."""
        self._moses, self._lexicon = Moses(language), lexicon
        _warn_of_form(references)
        self._without_leak = None if leaks is None else ~np.array(leaks)
        self.genders = [self.gender(reference) for reference in references]
        self._metrics = {
            "bleu": _SentenceCounts(BLEU(tokenize="none", force=True), references, cache(self._moses_tokens)),
            "sacrebleu": _SentenceCounts(BLEU(), references),
            "chrf": _SentenceCounts(CHRF(), references),
        }

    @property
    def signatures(self) -> dict[str, str]:
        signatures = {name: str(counts.metric.get_signature()) for name, counts in self._metrics.items()}
        return signatures | {"bleu": f"lower-cased Moses tokens ({self._moses.language}), then {signatures['bleu']}"}

    @property
    def majority_accuracy(self) -> float:
        """The gender accuracy of always answering the commoner gender."""
        counts = np.array([self.genders.count(gender) for gender in Gender])
        return float(percent(counts.max(), counts.sum()))

    @property
    def gendered_without_leaks(self) -> int | None:
        return None if self._without_leak is None else sum(map(bool, compress(self.genders, self._without_leak)))

    def gender(self, sentence: str) -> Gender | None:
        return gender_of(words_of(sentence), self._lexicon)

    def score(self, translations: Sequence[str]) -> Scored:
        _warn_of_form(translations)
        counts = {
            "bleu": self._metrics["bleu"](translations),
            "gender_accuracy": self._gender_counts(translations),
        }
        sums = counts["gender_accuracy"].sum(axis=0)
        male, female = percent(sums[MALE_RIGHT], sums[MALE]), percent(sums[FEMALE_RIGHT], sums[FEMALE])
        scores = {
            **{name: counter.score(translations) for name, counter in self._metrics.items()},
            "gender_accuracy": gender_accuracy(sums),
            "male_accuracy": male,
            "female_accuracy": female,
            "balanced_accuracy": (male + female) / 2,
            "undetermined": percent(sums[UNDETERMINED], sums[MALE] + sums[FEMALE]),
        }
        if self._without_leak is not None:
            scores["gender_accuracy_without_leaks"] = gender_accuracy(self._without_leak @ counts["gender_accuracy"])
        return Scored({name: float(value) for name, value in scores.items()}, counts)

    def _gender_counts(self, translations: Sequence[str]) -> np.ndarray:
        counts = np.zeros((len(self.genders), 5))
        for row, wanted, translation in zip(counts, self.genders, translations, strict=True):
            if wanted:
                found = self.gender(translation)
                total, right = (MALE, MALE_RIGHT) if wanted is Gender.MALE else (FEMALE, FEMALE_RIGHT)
                row[total], row[right], row[UNDETERMINED] = 1, found is wanted, found is None
        return counts

    def _moses_tokens(self, sentence: str) -> str:
        # Text that is in tokens already, which a second pass would break up further, is joined first.
        if MOSES_ESCAPE.search(sentence):
            sentence = self._moses.detokenise(sentence.split())
        if self._moses.language == "en":
            sentence = DETACHED_CLITIC.sub("", sentence)
        return " ".join(self._moses.tokenise(sentence))
