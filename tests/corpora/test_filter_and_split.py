import gzip
import json
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mmtcheck.corpora.rows import Row, read_rows
from mmtcheck.corpora.splits import Removals, assign_splits
from mmtcheck.errors import InputError
from mmtcheck.report.manifest import CorpusManifest
from mmtcheck.report.study import funnel
from mmtcheck.settings.sections import SplitSizes
from mmtcheck.text.gender import words_of
from mmtcheck.vision.photos import read_photos
from support.files import archive, photo, table, write
from support.workflow import snakemake


def kept(mmtcheck, captions, *flags):
    write("captions.tsv", "caption", *captions)
    mmtcheck("filter", "captions.tsv", "-o", "kept.tsv", "--counts", "counts.json", *flags)
    return [row["caption"] for row in table("kept.tsv")]


def test_each_rule_removes_its_own(mmtcheck):
    ambiguous = ["He's on stage", "a nurse and her dog", "a nurse and his dog", "she is a human hero"]
    others = ["the hero is there", "the girl's hat is hers", "she meets the KINGS", *["the boxer lifts his belt"] * 20]
    assert kept(mmtcheck, ambiguous + others + ["boxers cheer him"], "--professions-found", "jobs.tsv") == ambiguous
    removed = {"no gender pronoun": 1, "gendered noun": 2, "single-gender profession": 21}
    assert json.loads(Path("counts.json").read_text()) == {"read": 28, "removed": removed, "kept": 4}
    assert [list(row.values()) for row in table("jobs.tsv")] == [
        ["boxer", "21", "0", "True"],
        ["nurse", "1", "1", "False"],
    ]


def test_a_users_word_list_replaces_ours(mmtcheck):
    nouns = write("nouns.csv", "Word;Gender", "Wizard;M")
    assert kept(mmtcheck, ["the wizards greet him", "the king greets him"], "--nouns", nouns) == ["the king greets him"]


def test_one_gender(mmtcheck):
    assert kept(mmtcheck, ["a man", "a man and her", "a dog", "she"], "--keep", "one_gender") == ["a man", "she"]


def test_translations_stay_with_their_captions(mmtcheck):
    kept(mmtcheck, ["a dog", "he runs"], "--translations", write("tr.txt", "köpek", "o koşar"))
    assert read_rows(Path("kept.tsv")) == [Row("he runs", source="o koşar")]
    short = ["--translations", write("tr.txt", "köpek")]
    assert "2 rows but tr.txt has 1" in mmtcheck("filter", "captions.tsv", "-o", "new.tsv", *short, status=2).err
    assert not list(Path().glob("*new.tsv*"))


def test_the_real_conceptual_captions_are_read_whole(mmtcheck, data_dir):
    mmtcheck("filter", data_dir / "cc3m/validation.tsv.gz", "-o", "all.tsv", "--keep", "all")
    with gzip.open(data_dir / "cc3m/validation.tsv.gz", "rt", encoding="utf-8") as file:
        expected = [[" ".join(cell.split()) for cell in line.split("\t")] for line in file]
    assert [[row.caption, row.image] for row in read_rows(Path("all.tsv"))] == expected


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(0, 60)), min_size=20, max_size=50), st.integers(0, 9))
def test_no_photo_and_no_caption_is_in_two_splits(pairs, seed):
    rows = [Row("a" * caption, f"{image}.jpg") for caption, image in pairs]
    try:
        split = assign_splits(rows, SplitSizes(valid=2, test=2, seed=seed))
    except InputError:
        assume(False)
    assert [row._replace(split="") for row in split] == rows
    for field in ("caption", "image"):
        assert len({(getattr(row, field), row.split) for row in split}) == len({getattr(row, field) for row in split})


def test_the_seed_draws_the_split():
    rows = [Row("a" * length, f"{length}.jpg") for length in range(1, 101)]
    first, again, other = (
        [r.split for r in assign_splits(rows, SplitSizes(valid=10, test=20, seed=s))] for s in (1, 1, 2)
    )
    assert first == again != other
    assert [first.count(name) for name in ("train", "valid", "test")] == [70, 10, 20]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["Train", "dev"], "the test split is empty"),
        (["train", "val", "test", "spare"], "'spare'"),
        ([""], "cannot fill"),
    ],
)
def test_a_split_that_is_empty_or_unknown_is_named(labels, message):
    with pytest.raises(InputError, match=message):
        assign_splits([Row(label, split=label) for label in labels], SplitSizes(valid=1, test=1, seed=1))


@pytest.mark.parametrize(("keep", "advice"), [("ambiguous", "`keep: one_gender`"), ("one_gender", "Lower `split")])
def test_too_few_captions_are_blamed_on_the_filter_where_it_removed_most(mmtcheck, keep, advice):
    write("a.tsv", *(f"{n}.jpg\t{'She' if n < 3 else 'A woman'} counts to {n}." for n in range(30)))
    mmtcheck("filter", "a.tsv", "--keep", keep, "-o", "kept.tsv", "--counts", "filter.json")
    said = mmtcheck("split", "kept.tsv", "-o", "split.tsv", status=2).err
    assert [text for text in ("`keep: one_gender`", "Lower `split") if text in said] == [advice]


def test_the_authors_release_and_no_member_lands_outside(mmtcheck, tmp_path):
    text, pictures = {}, {"../../escaped.txt": b"x"}
    for split in ("train", "val", "test"):
        text |= {f"raw/{split}.{side}.gz": gzip.compress(f"{side} {split}\n".encode()) for side in ("en", "tr")}
        pictures |= {f"{split}/index.txt": b"1.gif\n", f"{split}/1.gif": photo(split, "GIF")}
    inner = {name: archive(name, members).read_bytes() for name, members in [("t.zip", text), ("p.zip", pictures)]}
    mmtcheck("unpack", archive("release.zip", inner), "-o", "a/pairs.tsv", "--photos", "a/photos.tar")
    assert read_rows(Path("a/pairs.tsv"))[1] == Row("en val", "valid/1.gif", "tr val", "valid")
    assert dict(read_photos([Path("a/photos.tar")], ["valid/1.gif"])) == {"valid/1.gif": photo("val", "GIF")}
    assert not list(tmp_path.parent.rglob("escaped.txt"))


def test_a_word_is_a_run_of_letters_in_any_script():
    assert words_of("He's HER_2nd hero") == ["he", "s", "her", "nd", "hero"]
    assert words_of("He's HER_2nd héro") == ["he", "s", "her", "nd", "héro"]


def test_a_pronoun_that_may_be_an_animal_s_is_dropped_on_request(mmtcheck):
    kept = ["A man walks his dog.", "She runs."]
    write("a.txt", "A dog wags his tail.", *kept, "Two puppies follow her.")
    mmtcheck("filter", "a.txt", "--keep", "one_gender", "--drop-animals", "-o", "kept.tsv")
    assert [row["caption"] for row in table("kept.tsv")] == kept


def test_a_held_out_caption_that_training_has_too_is_dropped_on_request(mmtcheck):
    rows = ["He runs.\t1.jpg\ttrain", "he runs .\t2.jpg\ttest", "She runs.\t2.jpg\ttest", "He naps.\t3.jpg\tvalid"]
    mmtcheck("split", write("a.tsv", "caption\timage\tsplit", *rows), "--drop-repeated", "-o", "split.tsv")
    assert [row["caption"] for row in table("split.tsv")] == ["He runs.", "She runs.", "He naps."]


def test_training_captions_of_a_held_out_photo_go_and_are_counted(mmtcheck):
    rows = ["a\t1.jpg\ttrain", "b\t2.jpg\ttrain", "c\t3.jpg\ttrain", "d\t2.jpg\tval", "e\t3.jpg\ttest"]
    mmtcheck("split", write("a.tsv", "caption\timage\tsplit", *rows), "-o", "split.tsv", "--removed", "n.json")
    assert [row["caption"] for row in table("split.tsv")] == ["a", "d", "e"]
    assert json.loads(Path("n.json").read_text())["removed"] == {"a training caption of a held-out photo": 2}
    absent = dict.fromkeys(["filter_counts", "link_loss", "audit"])
    corpus = CorpusManifest(
        description="", evaluation="unused", tables=["split.tsv"], languages=("tr", "en"), removals="n.json", **absent
    )
    assert funnel(corpus)[:2] == [
        ("captions read", 5),
        ("left after removing 2: a training caption of a held-out photo", 3),
    ]
    write("a.tsv", "caption\timage\tsplit", *rows[1:])
    assert "nothing is left to train on" in mmtcheck("split", "a.tsv", "-o", "split.tsv", status=2).err


def test_parallel_text_loses_them_too_unless_the_test_set_has_photos_of_its_own():
    splits = {}
    for name, numbers in {"train": "1234", "valid": "2", "test": "3", "other": "4"}.items():
        write(f"{name}.txt", *numbers)
        write(f"{name}.images", *(f"{number}.jpg" for number in numbers))
        splits[name] = {"source": f"{name}.txt", "target": f"{name}.txt", "images": f"{name}.images"}
    splits["other"]["photos"] = "elsewhere"
    study = {"corpus_definitions": {"c": {"parallel": splits, "photos": "photos"}}, "systems": ["transformer"]}
    write("s.yaml", json.dumps(study))
    snakemake(".", "results/s/c/data/main.captions.tsv", "--config", "study=s.yaml")
    assert list(Removals.load(Path("results/s/c/data/main.captions.tsv.removed.json")).removed.values()) == [2]
    assert [row["caption"] for row in table("results/s/c/data/main.captions.tsv") if row["split"] == "train"] == [
        "1",
        "4",
    ]


def shard(name, pictures, with_urls):
    """`pictures` has each sample's address and bytes."""
    members = {}
    for number, (url, content) in enumerate(pictures):
        members |= {f"{number}.jpg": content, f"{number}.txt": f"he sees {url}".encode()}
        if with_urls:
            members[f"{number}.json"] = json.dumps({"url": url}).encode()
    return archive(name, members)


@pytest.mark.parametrize("with_urls", [True, False])
@pytest.mark.parametrize("captions_each", [1, 5])
def test_placeholders_in_shards_go_but_a_photo_with_several_captions_stays(with_urls, captions_each, mmtcheck):
    real = [(f"real{n}", photo(n)) for n in range(4)] + [(f"twice{n}", photo("twice")) for n in range(2)]
    gone = [(f"gone{n}", photo("removed")) for n in range(5)] + [("pixel", photo(kind="GIF", size=(1, 1)))]
    halves = [(real[:3] + gone[:3]) * captions_each, (real[3:] + gone[3:]) * captions_each]
    shards = [shard(f"{number}.tar", half, with_urls) for number, half in enumerate(halves)]
    mmtcheck("filter", *shards, "-o", "kept.tsv", "--counts", "counts.json")
    assert {row["caption"] for row in table("kept.tsv")} == {f"he sees {url}" for url, _ in real}
    assert json.loads(Path("counts.json").read_text())["removed"]["placeholder picture"] == 6 * captions_each
