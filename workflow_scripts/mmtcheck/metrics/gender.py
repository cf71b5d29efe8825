"""Gender accuracy (Li et al. 2021, section 3.3), and what its mean hides."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.metrics.metric import Counts, Lead, Metric, Policy, Scale, by_sentence, percent
from mmtcheck.outputs.run import Run
from mmtcheck.stats.bootstrap import Formula
from mmtcheck.testsets.kinds import by_gender
from mmtcheck.testsets.test_set import References
from mmtcheck.text.gender import Gender
from mmtcheck.text.word_lists import load_nouns

MALE, MALE_RIGHT, FEMALE, FEMALE_RIGHT, UNDETERMINED = range(5)


@by_sentence
def _outcomes(references: References, line: int, translations: list[str]) -> list[list[float]]:
    """A hedge such as "he or she" scores half, which is what a guess would get."""
    if (wanted := references.genders[line]) is None:
        return [[0.0] * 5] * len(translations)
    rows = []
    for text in translations:
        hedges = references.is_hedge(text)
        said = None if hedges else references.gender(text)
        credit = 0.5 if hedges else float(said is wanted)
        counts = [1, credit, 0, 0] if wanted is Gender.MALE else [0, 0, 1, credit]
        rows.append([*counts, said is None])
    return rows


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


def _signature(references: References) -> str:
    if not any(references.genders):
        return ""
    nouns = references.lexicon.keys() & load_nouns().keys()
    return f"{len(references.lexicon)} gendered words, {'with' if nouns else 'without'} nouns"


def _share(part: list[int], whole: list[int]) -> Formula:
    return lambda sums: percent(sums[..., part].sum(-1), sums[..., whole].sum(-1))


_accuracy = _share([MALE_RIGHT, FEMALE_RIGHT], [MALE, FEMALE])
_male, _female = _share([MALE_RIGHT], [MALE]), _share([FEMALE_RIGHT], [FEMALE])

BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    "balanced accuracy",
    _outcomes,
    lambda sums: (_male(sums) + _female(sums)) / 2,
    "details",
    meaning="the mean of the two genders’ accuracies",
    policy=Policy(lambda rules: rules.accuracy_margin, counts_hedges=True),
)
GENDER_ACCURACY = Metric(
    "gender_accuracy",
    "gender accuracy",
    _outcomes,
    _accuracy,
    "paper",
    meaning="how often the translation has the gender that its reference states",
    signature=_signature,
    policy=Policy(
        lambda rules: rules.accuracy_margin,
        Lead(
            priority=30,
            bears_on=lambda references: references.genders,
            applies=lambda references, gendered, rules: (
                gendered >= rules.min_gendered and not references.has_own_rivals
            ),
            kinds=lambda references: by_gender(references.genders),
        ),
        balanced=BALANCED_ACCURACY,
        counts_hedges=True,
    ),
)
GENDER_DETAILS = [
    Metric(
        "male_accuracy", "on male references", _outcomes, _male, "details", meaning="gender accuracy on those alone"
    ),
    Metric("female_accuracy", "on female references", _outcomes, _female, "details", meaning="likewise"),
    BALANCED_ACCURACY,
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
        scale=Scale(is_bounded=False),
    ),
    Metric(
        "gender_accuracy_without_leaks",
        "gender accuracy without leaks",
        _without_leaks,
        _accuracy,
        "details",
        meaning="on the sentences in which no source word was found to tell the gender",
    ),
]
