"""A check's folder, read again by other commands. What it says of itself holds only for its own test set."""

import json
import random
import shutil
from pathlib import Path

import pytest

import mmtcheck as package
from mmtcheck.outputs.files import read_saved_run
from mmtcheck.testsets.saved import load_test
from support.files import table, write
from support.seeing import coloured_test

ONE_DRAW = {"wrong_images": {"draws": 1}}


@pytest.fixture(autouse=True)
def _test_set():
    coloured_test(60)


def check(model="models:sees", test="test.tsv", **options):
    return package.check(test, model, "out", settings=ONE_DRAW, **options)


def compare(mmtcheck, test, status=0):
    found = mmtcheck("compare", "--test", test, "mine=out/translations", "--json", status=status)
    return found.err if status else json.loads(found.out)["systems"]["mine"]


def shuffled_test():
    rows = table("test.tsv")
    random.Random(1).shuffle(rows)
    return write("shuffled.tsv", "\t".join(rows[0]), *("\t".join(row.values()) for row in rows))


def test_translations_for_another_order_of_the_lines_give_no_verdict(mmtcheck):
    assert check()["verdict"] == "uses image"
    found = compare(mmtcheck, shuffled_test())
    assert found["verdict"] == "inconclusive"
    assert "was made for other references" in found["cautions"][0]
    assert "out of order" in found["cautions"][1]
    assert found.get("ranking_accuracy") is None


def test_likelihoods_for_another_order_of_the_lines_are_refused(mmtcheck):
    check(rank_only=True)
    assert compare(mmtcheck, "test.tsv")["verdict"] == "uses image"
    assert "was made for other references" in compare(mmtcheck, shuffled_test(), status=2)


def test_an_edited_file_is_checked_like_any_other(mmtcheck):
    check()
    write("out/translations/wrong1.txt", *Path("out/translations/wrong1.txt").read_text().splitlines()[::-1])
    assert any("wrong1.txt are shifted or out of order" in text for text in compare(mmtcheck, "test.tsv")["cautions"])


def test_a_study_checks_an_edited_file_too():
    check()
    shutil.copytree("out/translations", "runs/test")
    assert read_saved_run(Path("runs"), load_test(Path("out/test"))).made_here
    write("runs/test/wrong1.txt", *Path("runs/test/wrong1.txt").read_text().splitlines()[::-1])
    assert not read_saved_run(Path("runs"), load_test(Path("out/test"))).made_here


def test_score_trusts_a_check_s_own_files_as_the_check_did(mmtcheck):
    """With a photo of the other gender it stops after three words, which a user's file may not do."""
    references = {row["source"]: row["reference"] for row in table("test.tsv")}

    def terse(source, photo):
        reference = references[source]
        is_shown = (photo.getpixel((0, 0))[0] > 200) == reference.startswith("She")
        return reference if is_shown else " ".join(reference.split()[:3])

    checked = check(terse)
    files = ["--hyp", "out/translations/right.txt", "--incongruent", "out/translations/wrong1.txt"]
    found = json.loads(mmtcheck("score", "--test", "out/test", *files, "--json").out)
    assert (found["verdict"], found["reason"]) == ("uses image", checked["reason"])


def test_a_saved_sample_is_still_a_sample(mmtcheck):
    check(limit=40)
    assert compare(mmtcheck, "out/test")["sampled_from"] == 60
    assert check(test="out/test", photos="images")["sampled_from"] == 60
    assert package.check("out/test", "models:sees", photos="images", limit=20)["sampled_from"] == 60


def test_a_saved_set_keeps_its_language(mmtcheck):
    rows = [
        f"A person {number}\tEine Frau und {number} Hunde\t{row['image']}"
        for number, row in enumerate(table("test.tsv"))
    ]
    write("german.tsv", "source\treference\timage", *rows)
    check(lambda source, photo: "Eine Frau", "german.tsv", lang="de")
    assert compare(mmtcheck, "out/test")["sentences"] == 60


def test_the_saved_demo_is_still_labelled_synthetic(mmtcheck):
    check(lambda source, photo: source, "demo", limit=10)
    assert "synthetic" in mmtcheck("compare", "--test", "out/test", "mine=out/translations").out.lower()


def test_a_quick_check_s_translations_stay_unfit_for_a_paper(mmtcheck):
    check(quick=True)
    assert "paper" in mmtcheck("compare", "--test", "out/test", "mine=out/translations").out


def test_lists_of_wrong_photos_are_not_mixed_with_older_ones(mmtcheck):
    mmtcheck("wrong-images", "--test", "test.tsv", "-o", "lists")
    mmtcheck("wrong-images", "--test", "test.tsv", "--draws", "4", "-o", "lists")
    assert not Path("lists/images.wrong5.txt").exists()
    Path("lists/images.wrong9.txt").write_text("mine")
    assert "images.wrong9.txt" in mmtcheck("wrong-images", "--test", "test.tsv", "-o", "lists", status=2).err
    assert Path("lists/images.wrong9.txt").read_text() == "mine"


def test_python_takes_the_flags_that_the_command_does():
    found = package.check("test.tsv", "models:sees", threads=1, gender_words="pronouns_and_nouns", metric=None)
    assert found["provenance"]["settings"]["evaluation"]["gender_words"] == "pronouns_and_nouns"
