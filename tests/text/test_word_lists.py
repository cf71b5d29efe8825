"""Word lists as people save them."""

from pathlib import Path

import pytest

from mmtcheck.alignment.bitext import split_words
from mmtcheck.text.gender import Entry, Gender, gender_of, words_of
from mmtcheck.text.word_lists import load_nouns
from mmtcheck.vision.photos import read_photos
from support.files import write


@pytest.mark.parametrize(
    "lines",
    [
        ["fiancée,female,partner"],
        ["# mine", "", "FIANCE\u0301E\tF\tPartner"],
        ["sep=;", "My nouns, 2 May", '"Neutral form";"Word";"Gender"', "partner;fiancée;female;"],
        ["word,gender,replacement", "fiancée,female,partner"],
    ],
)
def test_every_form_of_a_word_list_gives_the_same_words(lines):
    assert load_nouns(write("nouns.csv", *lines)) == {
        "fiancée": Entry(Gender.FEMALE, "partner"),
        "fiancées": Entry(Gender.FEMALE, "partners"),
    }


def test_an_accent_may_be_stored_apart_from_its_letter():
    write("photos/cafe\u0301.jpg", "a photo")
    assert list(read_photos([Path("photos")], ["café.jpg"])) == [("café.jpg", b"a photo\n")]
    assert words_of("Fiance\u0301e") == split_words("fiance\u0301e", "text", 1) == ["fiancée"]


@pytest.mark.parametrize(
    ("female", "male"),
    [
        ("heiresses", "noblemen"),
        ("stepsister", "stepbrother"),
        ("godmother", "godsons"),
        ("barmaid", "barman"),
        ("viscountess", "viscount"),
        ("englishwomen", "frenchman"),
        ("headmistress", "headmaster"),
    ],
)
def test_each_family_of_nouns_is_known(female, male):
    assert [gender_of([noun], load_nouns()) for noun in (female, male)] == ["female", "male"]
