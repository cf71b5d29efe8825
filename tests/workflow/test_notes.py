"""What a study says of its own settings before any job runs."""

import pytest

from mmtcheck.settings.studies import load_study
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.prerequisites import check_prerequisites
from support.files import write


def notes(corpus, *settings):
    write("captions.csv", "image,caption,source", "1.jpg,He runs.,Koşuyor.")
    write("pets.yaml", "systems: [transformer]", f"corpus_definitions: {{pets: {{{corpus}}}}}", *settings)
    return check_prerequisites(Plan(load_study({"study": "pets.yaml"})))


def test_nouns_that_are_kept_but_not_scored_are_named():
    corpus = "captions: captions.csv, translator: neutralise, keep: one_gender"
    [note] = notes(corpus)
    assert "only pronouns are scored" in note
    assert not notes(corpus, "evaluation: {gender_words: pronouns_and_nouns}")


@pytest.mark.parametrize(("language", "count"), [("", 1), (", source_language: tr", 0)])
def test_a_source_language_that_is_assumed_is_named(language, count):
    found = notes(f"captions: captions.csv, translations: captions.csv{language}")
    assert ["tokenised as 'tr'" in note for note in found] == [True] * count
