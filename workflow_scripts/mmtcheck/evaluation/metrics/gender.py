"""Gender accuracy (Li et al. 2021, section 3.3), and what its mean hides."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.evaluation.metrics.interface import Counts, Formula, Metric, References, by_sentence, percent
from mmtcheck.evaluation.runs import Run
from mmtcheck.text.gender import Gender, load_nouns

MALE, MALE_RIGHT, FEMALE, FEMALE_RIGHT, UNDETERMINED = range(5)


@by_sentence
def _outcomes(references: References, line: int, translations: list[str]) -> list[list[bool]]:
    if (wanted := references.genders[line]) is None:
        return [[False] * 5] * len(translations)
    male, stated = wanted is Gender.MALE, map(references.gender, translations)
    return [[male, male and said is wanted, not male, not male and said is wanted, said is None] for said in stated]


@by_sentence
def _male_and_stated(references: References, line: int, translations: list[str]) -> list[list[bool]]:
    """Of the translation, and then of the reference."""
    wanted = references.genders[line]
    stated = (references.gender(text) if wanted else None for text in translations)
    return [[said is Gender.MALE, bool(said), wanted is Gender.MALE, bool(wanted)] for said in stated]


def _without_leaks(references: References, runs: Sequence[Run]) -> list[Counts]:
    if references.leaks is None:
        return [{} for _ in runs]
    kept = ~np.array(references.leaks)[:, None]
    return [{draw: rows * kept for draw, rows in counts.items()} for counts in _outcomes(references, runs)]


def _words(references: References) -> str:
    nouns = references.lexicon.keys() & load_nouns().keys()
    return f"{len(references.lexicon)} gendered words, {'with' if nouns else 'without'} nouns" * any(references.genders)


def _share(part: list[int], whole: list[int]) -> Formula:
    return lambda sums: percent(sums[..., part].sum(-1), sums[..., whole].sum(-1))


_accuracy = _share([MALE_RIGHT, FEMALE_RIGHT], [MALE, FEMALE])
_male, _female = _share([MALE_RIGHT], [MALE]), _share([FEMALE_RIGHT], [FEMALE])

GENDER_ACCURACY = Metric(
    "gender_accuracy",
    "gender accuracy",
    _outcomes,
    _accuracy,
    "paper",
    signature=_words,
    margin=lambda rules: rules.accuracy_margin,
    leads=lambda gendered, sentences, rules: gendered >= rules.min_gendered,
)
GENDER_DETAILS = [
    Metric("male_accuracy", "on male references", _outcomes, _male, "details"),
    Metric("female_accuracy", "on female references", _outcomes, _female, "details"),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        _outcomes,
        lambda sums: (_male(sums) + _female(sums)) / 2,
        "details",
        meaning="the mean of the two genders’ accuracies",
        margin=lambda rules: rules.accuracy_margin,
    ),
    Metric(
        "undetermined",
        "undetermined, %",
        _outcomes,
        _share([UNDETERMINED], [MALE, FEMALE]),
        "details",
        meaning="translations that should state one gender and do not",
    ),
    Metric(
        "male_bias",
        "male bias, points",
        _male_and_stated,
        lambda sums: percent(sums[..., 0], sums[..., 1]) - percent(sums[..., 2], sums[..., 3]),
        "details",
        meaning="the male share of the translations that state a gender, minus that of the references",
        is_percent=False,
    ),
    Metric("gender_accuracy_without_leaks", "gender accuracy without leaks", _without_leaks, _accuracy, "details"),
]
