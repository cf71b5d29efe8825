"""An answer is stored under the checksum of what was shown."""

from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets import pictures
from mmtcheck.testsets.conditions import RIGHT, under_conditions
from mmtcheck.testsets.reading import read_test
from support.files import table, write

MODEL = """
import os
from PIL import Image

def translate(source, photo):
    if os.path.exists("swap"):
        os.remove("swap")
        for number in range(4):
            Image.new("RGB", (8, 8), (200, number, 0)).save(f"images/{number}.png")
    return f"The photo is {photo.getpixel((0, 0))[0]} in {source}."
"""


def draw_photos():
    Path("images").mkdir(exist_ok=True)
    for number in range(20):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(f"images/{number}.png")
    return write("set.tsv", "source\treference\timage", *(f"{n}\tThe photo is {n} in {n}.\t{n}.png" for n in range(20)))


def test_a_photo_that_is_replaced_during_a_check_leaves_nothing_in_the_cache(mmtcheck, monkeypatch):
    monkeypatch.setattr(pictures, "BYTES_HELD", 1)
    write("swapping.py", MODEL)
    write("swap")
    command = ["check", draw_photos(), "--model", "swapping:translate", "-o", "out"]
    assert "has changed since the run began" in mmtcheck(*command, status=2).err
    assert not Path("out/report.html").exists()
    draw_photos()
    mmtcheck(*command)
    assert Path("out/translations/right.txt").read_text().splitlines() == [row["reference"] for row in table("set.tsv")]
    assert not any("is 200" in path.read_text() for path in Path("out/cache").rglob("*.jsonl"))


def test_a_study_s_set_which_has_no_checksums_is_guarded_too(monkeypatch):
    monkeypatch.setattr(pictures, "BYTES_HELD", 1)
    test = under_conditions(read_test(draw_photos(), load_settings()), [RIGHT], load_settings())
    store = pictures.PictureStore(replace(test, files=replace(test.files, checksums={})))
    Image.new("RGB", (8, 8), "white").save("images/3.png")
    with pytest.raises(InputError, match=r"changed since the run began: 3\.png"):
        list(store.read([store.checksums["3.png"]]))
