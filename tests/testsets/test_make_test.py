"""The balanced test set that `make-test` builds."""

from collections import Counter
from itertools import product
from pathlib import Path

from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from support.files import archive, photo, table, write


def test_make_test_balances_the_genders_and_leaves_out_what_would_mislead(mmtcheck):
    captions = [f"m{n}.jpg,A man ties his shoe number {n}." for n in range(5)]
    captions += ["w0.jpg,A girl reads.", "w0.jpg,A woman reads.", "w1.jpg,She naps."]
    captions += ["both.jpg,A woman waves.", "both.jpg,A boy waves.", "dog.jpg,A dog licks her paw."]
    photos = archive("photos.zip", {line.split(",")[0]: photo(n) for n, line in enumerate(captions) if n not in (6, 9)})
    mmtcheck("make-test", write("captions.csv", "image,caption", *captions), "--photos", photos, "-o", "made")
    rows = table("made/test.tsv")
    assert [row["image"][7] for row in rows] == list("mwmw")
    assert {"source": "They naps.", "reference": "She naps.", "image": "images/w1.jpg", "rival": "He naps."} in rows
    assert read_test(Path("made"), load_settings()).files.photos == [Path("made/images")]


ACTIONS = {"runs": "koşuyor", "sleeps": "uyuyor", "swims": "yüzüyor", "reads": "okuyor", "sings": "söylüyor"}
PLACES = {"outside": "dışarıda", "inside": "içeride", "today": "bugün", "alone": "yalnız"}
PEOPLE = {"A man": "Adam", "A woman": "Kadın", "A boy": "Çocuk", "A girl": "Kız", "He": "O", "She": "O"}


def made_from(pairs, mmtcheck):
    lines = [f"{number}.jpg\t{caption}\t{source}" for number, (caption, source) in enumerate(pairs)]
    photos = archive("photos.zip", {f"{number}.jpg": photo() for number in range(len(pairs))})
    said = mmtcheck("make-test", write("in.tsv", "image\tcaption\tsource", *lines), "--photos", photos, "-o", "made")
    return table("made/test.tsv"), said.err


def in_turkish(people):
    return [
        (f"{who} {does} {where}.", f"{people[who]} {PLACES[where]} {ACTIONS[does]}.")
        for who, does, where in product(people, ACTIONS, PLACES)
    ]


def test_no_real_source_tells_the_gender(mmtcheck):
    rare = [("A lady runs outside.", "Hanımefendi dışarıda koşuyor."), ("She reads today.", "Kadının okuduğu bugün.")]
    rows, said = made_from(in_turkish(PEOPLE) + rare, mmtcheck)
    # "Çocuk" is a child of either gender, but in these captions always a boy.
    assert Counter(row["source"].split()[0] for row in rows) == {"█": 80, "O": 40}
    assert "2 of 122 captions with a gender are left out" in said
    assert "40 do not tell the gender and are as they were. In 80, the words that tell it are hidden" in said


def test_sources_that_do_not_tell_stay_as_they_are(mmtcheck):
    pairs = in_turkish({"The man": "Kişi", "The woman": "Kişi"})
    rows, _ = made_from(pairs, mmtcheck)
    assert sorted((row["reference"], row["source"]) for row in rows) == sorted(pairs)


def test_english_sources_are_neutralised(mmtcheck):
    rows, _ = made_from([("A man runs.", "A man is running."), ("A woman naps.", "A person naps.")], mmtcheck)
    assert [row["source"] for row in rows] == ["A person is running.", "A person naps."]
