"""Accuracy on the words that the source lacks: hidden ones (Caglayan et al. 2019), or those that a test set names."""

from collections.abc import Sequence

from mmtcheck.metrics.metric import Counts, Lead, Metric, Policy, bears_on_enough, by_sentence
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Evaluation
from mmtcheck.testsets.kinds import by_word
from mmtcheck.testsets.test_set import References
from mmtcheck.text.gender import words_of


def _hidden_in(reference: str, references: References) -> set[str]:
    return {word for word in words_of(reference) if word in references.hidden}


@by_sentence
def _recovered(references: References, line: int, translations: list[str]) -> list[list[int]]:
    wanted = _hidden_in(references.test.references[line], references)
    return [[len(wanted.intersection(words_of(text))), len(wanted)] for text in translations]


@by_sentence
def _named(references: References, line: int, translations: list[str]) -> list[list[bool]]:
    test = references.test
    return [[test.has_its_word(line, text), bool(test.words[line])] for text in translations]


def _statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
    if references.hidden:
        return _recovered(references, runs)
    return _named(references, runs) if references.test.words else [{} for _ in runs]


def deciding_words(references: References) -> Sequence[str]:
    """Each line's, in one text."""
    if not references.hidden:
        return references.test.words
    return [" ".join(sorted(_hidden_in(reference, references))) for reference in references.test.references]


def _may_lead(references: References, sentences: int, rules: Evaluation) -> bool:
    """Unless the words are those of gender, or the set has rivals of its own. Either has a sharper metric."""
    words = references.hidden or [word for word in references.test.words if word]
    gendered = sum(references.gender(word) is not None for word in words)
    if rules.hidden_words == "gender" or 2 * gendered > len(words):
        return False
    return not references.has_own_rivals and bears_on_enough(references, sentences, rules)


HIDDEN_ACCURACY = Metric(
    "hidden_accuracy",
    "hidden-word accuracy",
    _statistics,
    meaning="the references’ hidden words that the translation has",
    policy=Policy(
        lambda rules: rules.accuracy_margin,
        Lead(10, deciding_words, _may_lead, lambda references: by_word(deciding_words(references))),
    ),
)
