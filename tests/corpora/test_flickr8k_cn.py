from collections import Counter
from pathlib import Path

from mmtcheck.corpora.rows import Row, read_rows
from support.files import write


def folder(by_people="c.jpg#zhm#0 她游泳。"):
    write("cn/flickr8kenc.caption.txt", "a.jpg#enc#0 He runs .", "b.jpg#enc#0 He eats .", "c.jpg#enc#0 She swims .")
    write("cn/flickr8kzhb.caption.txt", "c.jpg#zhb#0 机器。", "b.jpg#zhb#0 他吃。", "", "a.jpg#zhb#0 他跑。")
    write("cn/flickr8kzhmtest.captions.txt", by_people)
    for split, photo in [("train", "a"), ("val", "b.jpg"), ("test", "c")]:
        write(f"cn/flickr8k{split}.txt", photo)
    return ["filter", "cn", "--layout", "flickr8k_cn", "--keep", "one_gender", "-o", "kept.tsv"]


def test_people_translated_the_test_split_and_a_machine_the_others(mmtcheck):
    mmtcheck(*folder())
    assert read_rows(Path("kept.tsv")) == [
        Row("He runs .", "a.jpg", "他跑。", "train"),
        Row("He eats .", "b.jpg", "他吃。", "valid"),
        Row("She swims .", "c.jpg", "她游泳。", "test"),
    ]


def test_a_missing_or_malformed_translation_is_named(mmtcheck):
    assert "lacks caption 0 of c.jpg" in mmtcheck(*folder("c.jpg#zhm#1 她。"), status=2).err
    assert "line 1: not of the form" in mmtcheck(*folder("她。"), status=2).err


def test_the_real_data_set_has_five_captions_for_each_photo(data_dir, mmtcheck):
    mmtcheck("filter", data_dir / "flickr8k_cn", "--layout", "flickr8k_cn", "--keep", "all", "-o", "kept.tsv")
    assert Counter(row.split for row in read_rows(Path("kept.tsv"))) == {"train": 30_000, "valid": 5000, "test": 5000}
