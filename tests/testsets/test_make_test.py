"""The balanced test set that `make-test` builds."""

from collections import Counter
from itertools import product
from pathlib import Path

import pytest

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
    assert ["They naps.", "She naps.", "images/w1.jpg", "He naps.", "She naps."] in [[*row.values()] for row in rows]
    assert list(rows[0]) == ["source", "reference", "image", "rival", "clear_source"]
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
    assert all(f"{word} (20)" in said for word in ("adam", "kadın", "çocuk", "kız"))
    assert "2 of 122 captions with a gender are left out" in said
    assert "40 do not tell the gender and are as they were. In 80, the words that tell it are hidden" in said


def test_a_source_is_clear_only_if_a_hidden_word_states_the_gender(mmtcheck):
    """ "Çocuk" hints at a boy, but it stands for any child too."""
    rows, _ = made_from(in_turkish(PEOPLE | {"A child": "Çocuk"}), mmtcheck)
    clear = {(row["reference"].rsplit(" ", 2)[0], row["clear_source"].partition(" ")[0]) for row in rows}
    assert clear == {("A man", "Adam"), ("A woman", "Kadın"), ("A girl", "Kız"), ("A boy", ""), ("He", ""), ("She", "")}


def test_sources_that_do_not_tell_stay_as_they_are(mmtcheck):
    pairs = in_turkish({"The man": "Kişi", "The woman": "Kişi"})
    rows, _ = made_from(pairs, mmtcheck)
    assert sorted((row["reference"], row["source"]) for row in rows) == sorted(pairs)


def test_english_sources_are_neutralised(mmtcheck):
    rows, _ = made_from([("A man runs.", "A man is running."), ("A woman naps.", "A person naps.")], mmtcheck)
    assert [row["source"] for row in rows] == ["A person is running.", "A person naps."]


def two_languages():
    pairs = in_turkish({"A man": "Adam", "A woman": "Kadın"})
    return pairs, archive("photos.zip", {f"{number}.jpg": photo(number) for number in range(len(pairs))})


def test_a_column_of_translations_is_never_passed_over_in_silence(mmtcheck):
    pairs, photos = two_languages()
    captions = write("in.tsv", "image\ten\ttr", *(f"{n}.jpg\t{en}\t{tr}" for n, (en, tr) in enumerate(pairs)))
    said = mmtcheck("make-test", captions, "--photos", photos, "-o", "made").err
    assert "the caption is column 'en', the image is column 'image'. Not used: tr." in said
    assert "--source-column tr" in said
    for flags in (["--source-column", "tr"], ["--columns", "{source: tr}"]):
        assert (
            "the source is column 'tr'" in mmtcheck("make-test", captions, "--photos", photos, *flags, "-o", "made").err
        )
        assert {row["source"][0] for row in table("made/test.tsv")} == {"█"}


def turkish_flickr8k(pairs):
    captions = write("captions.csv", "image,caption", *(f"{n:02}.jpg,{en}" for n, (en, _) in enumerate(pairs)))
    return [captions, "--translations", write("tr.txt", *(f"{n:02}. jpg # 0 {tr}" for n, (_, tr) in enumerate(pairs)))]


def chinese_flickr8k(pairs):
    write("cn/flickr8kenc.caption.txt", *(f"{n:02}.jpg#enc#0 {en}" for n, (en, _) in enumerate(pairs)))
    write("cn/flickr8kzhmtest.captions.txt", *(f"{n:02}.jpg#zhm#0 {own}" for n, (_, own) in enumerate(pairs)))
    write("cn/flickr8ktest.txt", *(f"{n:02}" for n in range(len(pairs))))
    for empty in ("flickr8kzhb.caption", "flickr8ktrain", "flickr8kval"):
        write(f"cn/{empty}.txt")
    return ["cn"]


def line_aligned(pairs):
    write("a.tr", *(tr for _, tr in pairs))
    write("a.images", *(f"{n:02}.jpg" for n in range(len(pairs))))
    return [write("a.en", *(en for en, _ in pairs))]


@pytest.mark.parametrize("layout", [turkish_flickr8k, chinese_flickr8k, line_aligned])
def test_each_layout_of_a_study_is_read(layout, mmtcheck):
    pairs = in_turkish({"A man": "Adam", "A woman": "Kadın"})
    photos = archive("photos.zip", {f"{number:02}.jpg": photo(number) for number in range(len(pairs))})
    mmtcheck("make-test", *layout(pairs), "--photos", photos, "-o", "made")
    made = {row["reference"]: row["source"] for row in table("made/test.tsv")}
    assert made == {en: "█ " + tr.partition(" ")[2] for en, tr in pairs}


def test_only_what_it_wrote_is_replaced(mmtcheck):
    pairs, photos = two_languages()
    captions = write("in.tsv", "image\tcaption", *(f"{n}.jpg\t{en}" for n, (en, _) in enumerate(pairs)))
    mine = write("mine/test.tsv", "my own table")
    assert "mine/test.tsv" in mmtcheck("make-test", captions, "--photos", photos, "-o", "mine", status=2).err
    assert mine.read_text() == "my own table\n"

    mmtcheck("make-test", captions, "--photos", photos, "-o", "made")
    write("made/images/notes.txt", "mine")
    mmtcheck("make-test", captions, "--photos", photos, "--limit", 2, "-o", "made")
    kept = {Path(row["image"]).name for row in table("made/test.tsv")}
    assert {path.name for path in Path("made/images").iterdir()} == {*kept, "notes.txt"}
    said = mmtcheck("make-test", captions, "--photos", "made/images", "-o", "made", status=2).err
    assert "which they are made from" in said


def test_lists_of_wrong_photos_replace_neither_their_input_nor_a_user_s_file(mmtcheck):
    mine = write("lists/images.wrong1.txt", "my own list")
    mmtcheck("wrong-images", write("photos.txt", "a.jpg", "b.jpg"), "-o", "lists", status=2)
    assert mine.read_text() == "my own list\n"
    mmtcheck("wrong-images", "photos.txt", "-o", "new")
    assert "made from" in mmtcheck("wrong-images", "new/images.wrong1.txt", "-o", "new", status=2).err
