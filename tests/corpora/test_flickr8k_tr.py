import json
from pathlib import Path

from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.flickr8k import read_flickr8k_tr
from support.files import table, write

FILTER = ["filter", "en.tsv", "--layout", "flickr8k_tr", "--keep", "all", "-o", "kept.tsv", "--counts", "counts.json"]


def english():
    rows = (f"{photo}0_ab.jpg\tcaption {photo} {number}" for photo in range(1, 5) for number in range(3))
    write("en.tsv", "image\tcaption", *rows)


def test_each_kind_of_damage_is_mended_or_reported_and_no_translation_moves(mmtcheck):
    english()
    lines = [
        "10_ab.jpg#0 \t\tçeviri 1 \u200b0",
        "10_ ab.jpg # 1 çeviri 1 1",
        "1_aab.jpg#2 çeviri 1 2",
        "20_ab.jpg çeviri 2 0",
        "20_ab.jpg#1 çeviri",
        "",
        "2 1",
        "20_ab.jpg#2 çeviri 2",
        "20_ab.jpg#2çeviri 2 2",
        "30_ab.jpg#0 çev",
        "30_ab.jpg#1 çeviri 3 1",
        "3_ab.jpg#0 one of two captions",
        "40_ab.jpg#1 çeviri 4 1",
        "4_ab.jpg#0 has the wrong number",
    ]
    said = mmtcheck(*FILTER, "--translations", write("tr.txt", *lines)).err
    pairs = [(row["caption"], row["source"]) for row in table("kept.tsv")]
    assert pairs == [
        (f"caption {key}", f"çeviri {key}") for key in ("1 0", "1 1", "1 2", "2 0", "2 1", "2 2", "3 1", "4 1")
    ]
    assert json.loads(Path("counts.json").read_text()) == {
        "read": 12,
        "removed": {"no whole translation": 4},
        "kept": 8,
        "lines_mended": [3, 4],
        "lines_left_out": {"it is cut short": [10], "it repeats a key": [8], "its key names no caption": [12, 14]},
    }
    assert "left out 2 lines" in said


def test_another_file_or_none_is_refused(mmtcheck):
    english()
    assert "needs the Turkish file" in mmtcheck(*FILTER, status=2).err
    assert "line 1: not of the form" in mmtcheck(*FILTER, "--translations", write("tr.txt", "Bir kız."), status=2).err
    assert "Most keys" in mmtcheck(*FILTER, "--translations", write("tr.txt", "99_ab.jpg#0 Bir kız."), status=2).err


def test_the_real_file(data_dir):
    found = read_flickr8k_tr(read_captions([data_dir / "flickr8k/captions.tsv"]), data_dir / "flickr8k_tr/sss-2.txt.xz")
    assert (len(found.rows), len(found.mended)) == (40_455 - 112, 421)
    assert [len(lines) for lines in found.left_out.values()] == [112, 58, 5]
    dogs = [row for row in found.rows if " dog " in row.caption]
    assert sum("köpe" in row.source.lower() for row in dogs) > 0.98 * len(dogs)
