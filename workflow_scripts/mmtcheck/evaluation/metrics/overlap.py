"""BLEU and chrF, from sacrebleu's counts."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
from sacrebleu import metrics

from mmtcheck.evaluation.metrics.interface import Metric, References, by_sentence
from mmtcheck.evaluation.metrics.sacrebleu_internals import sentence_counts
from mmtcheck.text.moses import Moses

MOSES_ESCAPE = re.compile(r"&(apos|quot|amp|lt|gt|#\d+);")
DETACHED_CLITIC = re.compile(r"(?<=\w) (?=(?:'(?:s|t|d|m|re|ve|ll)|n't)(?: |$))", re.IGNORECASE)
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


def _moses_tokens(sentence: str, language: str) -> str:
    moses = _moses(language)
    # Text that is in tokens already, which a second pass would break up further, is joined first.
    if MOSES_ESCAPE.search(sentence):
        sentence = moses.detokenise(sentence.split())
    if moses.language == "en":
        sentence = DETACHED_CLITIC.sub("", sentence)
    return " ".join(moses.tokenise(sentence))


def _counted_by(
    scorer: metrics.base.Metric, prepare: Callable[[str, str], str] = lambda text, _: text, how: str = ""
) -> dict:
    def count(references: References, line: int, translations: list[str]) -> list[list[int]]:
        reference, *texts = (prepare(text, references.language) for text in [references.texts[line], *translations])
        return sentence_counts(scorer, [reference], texts)

    def signature(references: References) -> str:
        return how.format(_moses(references.language).language) + str(scorer.get_signature())

    return {"statistics": by_sentence(count), "signature": signature, "digits": 2, "unit": ""}


BLEU = Metric(
    "bleu",
    "BLEU",
    formula=bleu,
    place="paper",
    margin=lambda rules: rules.bleu_margin,
    **_counted_by(metrics.BLEU(tokenize="none", force=True), _moses_tokens, "lower-cased Moses tokens ({}), then "),
)
SACREBLEU = Metric(
    "sacrebleu", "sacreBLEU", formula=bleu, place="details", meaning="case-sensitive", **_counted_by(metrics.BLEU())
)
CHRF = Metric("chrf", "chrF", formula=chrf, place="details", meaning="case-sensitive", **_counted_by(metrics.CHRF()))
