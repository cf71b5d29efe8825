from pathlib import Path

import pytest

from mmtcheck.alignment.audit import audit
from mmtcheck.corpora.rows import Row, read_rows, write_rows
from mmtcheck.settings.studies import load_settings
from mmtcheck.text.word_lists import load_nouns, load_pronouns, noun_of


@pytest.mark.parametrize(
    ("forms", "gender"),
    [
        ("kız KIZIN kızlarından kızıyla kadınınki kadındır annesinin rahibe rahibeler kızcağız", "female"),
        ("adamdaki adamlarla erkeğe oğlu oğluna oğulları rahibin damadı kocasıyla", "male"),
        ("çocuk çocuğu çocuklarıyla çocukken İnsanlar kişiyi", None),
    ],
)
def test_a_noun_is_known_in_its_suffixed_forms(forms, gender):
    assert {noun_of(form).gender for form in forms.split()} == {gender}


def test_words_that_only_start_like_one_are_not():
    words = "kızak kızağı kızıl kızartma kızgın beyaz beyzbol bayrak kadar kişisel karın hala koca kızılderili"
    assert list(filter(noun_of, words.split())) == []


def test_a_boy_and_a_girl_get_the_same_mask_and_nothing_else_goes(mmtcheck):
    people = ["çocuk", "kız", "kız çocuğu", "erkek çocuk", "oğlan", "Kadınlardan", "adamın"]
    rows = [Row("A kid on his sledge.", source=f"Kızıl kızağında bir {person} var.") for person in people]
    write_rows(Path("pairs.tsv"), rows)
    mmtcheck("hide", "pairs.tsv", "--words", "gender", "--languages", "tr", "en", "-o", "hidden.tsv")
    assert {row.source for row in read_rows(Path("hidden.tsv"))} == {"Kızıl kızağında bir █ var."}


def test_the_audit_finds_where_turkish_loses_the_gender():
    people = {"the boy": "çocuk", "the girl": "kız", "the man": "adam", "she": "o", "he": "o"}
    deeds = {"runs": "koşuyor", "swims": "yüzüyor", "sleeps": "uyuyor", "eats": "yiyor"}
    pairs = [(f"{who} {does}", f"{people[who]} {deeds[does]}") for who in people for does in deeds] * 3
    english, sources = zip(*pairs, ("with the queens", "kraliçelerle"), strict=True)
    found = audit(english, sources, load_nouns() | load_pronouns(), load_settings().audit, "tr")
    assert found.words.keys() == {"kız", "adam", "kraliçelerle"}
    assert (found.gendered, found.leaking) == (61, 25)
