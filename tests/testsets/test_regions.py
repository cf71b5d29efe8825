"""Lines that are about a region of their photo, as in Hindi Visual Genome."""

import base64
import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from mmtcheck import check
from mmtcheck.errors import InputError
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from support.files import write

SETTINGS = {"wrong_images": {"draws": 2}, "evaluation": {"resamples": 100, "permutations": 1000}}
WORDS = ("लाल", "नीला")
ROWS = [
    (n, 40 * side, 4, 40, 30, f"thing {n} {side}", f"यह चीज़ {n} {WORDS[(n + side) % 2]} है")
    for n in range(30)
    for side in (0, 1)
]


@pytest.fixture
def genome():
    """One half of each photo is red, and the other blue. Their green is the photo's number."""
    Path("hindi-visual-genome-test.images").mkdir()
    for n in range(30):
        picture = Image.new("RGB", (80, 40), (0, n, 255))
        picture.paste((255, n, 0), (40 * (n % 2), 0, 40 * (n % 2) + 40, 40))
        picture.save(f"hindi-visual-genome-test.images/{n}.png")
    return write("hindi-visual-genome-test.txt", *("\t".join(map(str, row)) for row in ROWS))


def read(path, **given):
    return read_test(Path(path), load_settings(), **{"needs_photos": False, "language": "hi"} | given)


def test_the_region_is_shown_and_a_wrong_one_is_of_another_photo(genome):
    shown = []

    def model(source, photo):
        [(_, (red, green, _))] = photo.getcolors()
        shown.append((photo.size, source, green))
        return f"यह चीज़ {source.split()[1]} {WORDS[not red]} है"

    found = check(genome, model, settings=SETTINGS | {"probes": []}, output="out")
    assert (found["bleu"], found["verdict"]) == (pytest.approx(100), "uses image")
    assert {size for size, _, _ in shown} == {(40, 30)}
    saved = read("out/test")
    assert saved.photos == read(genome).photos
    for right, wrong in zip(saved.photos, saved.draws["wrong1"], strict=True):
        assert wrong.photo in saved.photos
        assert wrong.photo.partition("#")[0] != right.partition("#")[0]
    assert found["photos"] == 30
    thumbnails = re.findall(r'image/jpeg;base64,([^"]+)', Path("out/report.html").read_text())
    reds = [Image.open(io.BytesIO(base64.b64decode(text))).getextrema()[0] for text in thumbnails]
    assert reds
    assert all(most - least < 20 for least, most in reds)


def test_a_probe_changes_the_region(genome):
    sizes = set()
    check(genome, lambda source, photo: str(sizes.add(photo.size)), settings=SETTINGS | {"probes": ["blur"]})
    assert sizes == {(40, 30)}


NUMBERED = {"image": 1, "source": 6, "reference": 7}


@pytest.mark.parametrize("start", ["{}\t2\t5\t4\t3", "{}.jpg\t10\t10\t20\t20"], ids=["ratings", "file names"])
def test_four_numbers_in_another_table_are_no_box_until_the_user_says_so(start, said):
    path = write("rated.tsv", *(f"{start.format(n)}\tdog {n}\tHund {n}" for n in range(4)))
    assert not any("#" in photo for photo in read(path, columns=NUMBERED).photos)
    assert "may be a region's box" in said.text


@pytest.mark.parametrize(
    "box",
    [{}, {"x": 2, "y": 3, "width": 4, "height": 5}, {"box": [2, 3, 4, 5]}, {"region": "2-5"}, {"bbox": "2, 3, 4, 5"}],
)
def test_each_spelling_gives_the_same_regions(genome, box):
    assert read(genome, columns=NUMBERED | box).photos[:2] == ["0#xywh=0,4,40,30", "0#xywh=40,4,40,30"]
    study = load_settings({"corpus_definitions": {"c": {"test_set": "t", "columns": NUMBERED | box}}})
    assert read(genome, columns=study.corpus_definitions["c"].columns).photos[1] == "0#xywh=40,4,40,30"


def test_whole_photos_can_be_asked_for(genome):
    assert read(genome, columns=NUMBERED | {"box": "none"}).photos[:3] == ["0", "0", "1"]


@pytest.mark.parametrize(
    ("cells", "columns"),
    [
        ({"X": 1, "Y": 2, "Width": 3, "Height": 4}, {}),
        ({"x_min": 1, "y_min": 2, "x_max": 4, "y_max": 6}, {}),
        ({"region": {"x": 1, "y": 2, "w": 3, "h": 4}}, {}),
        ({"bbox": [1.2, 2, 3, 4]}, {"box": "bbox"}),
        ({"bbox": "(1, 2, 4, 6)"}, {"corners": "bbox"}),
    ],
)
def test_a_box_under_a_header(cells, columns):
    path = write("set.jsonl", json.dumps({"source": "a", "reference": "b", "image": "c.jpg"} | cells))
    assert read(path, columns=columns).photos == ["c.jpg#xywh=1,2,3,4"]


@pytest.mark.parametrize(
    ("box", "columns", "message"),
    [
        ([1, 2, 3, 4], {}, "the column 'bbox' holds a region's box"),
        ([0.1, 0.2, 0.7, 0.7], {"box": "bbox"}, "line 1: .* in pixels"),
        ([1, 2, 0, 4], {"box": "bbox"}, "line 1: the box"),
        ([1, 2, 3, 4], {"x": "bbox"}, "A box needs four numbers"),
    ],
)
def test_a_box_that_could_be_misread_is_refused(box, columns, message):
    path = write("set.jsonl", json.dumps({"source": "a", "reference": "b", "image": "c.jpg", "bbox": box}))
    with pytest.raises(InputError, match=message):
        read(path, columns=columns)


def test_a_region_outside_its_photo_is_refused(genome):
    genome.write_text(genome.read_text().replace("\t40\t4\t", "\t400\t4\t", 1))
    with pytest.raises(InputError, match="0#xywh=400,4,40,30 lies outside its photo, of 80 by 40"):
        check(genome, lambda source, photo: source, settings=SETTINGS)


def test_those_who_get_no_regions_are_told(genome, mmtcheck):
    assert "is a region" in mmtcheck("wrong-images", "--test", genome, "-o", "lists").err
    assert "whole photos are used" in mmtcheck("filter", genome, "--caption-column", 6, "-o", "kept.tsv").err
    other = write("set.tsv", "a dog\tकुत्ता\t1.jpg\t1\t2\t3\t4", "a cat\tबिल्ली\t2.jpg\t1\t2\t3\t4")
    flags = ["--columns", "{source: 1, reference: 2, image: 3}", "--lang", "hi", "-o", "other"]
    assert "`box: [4, 5, 6, 7]`" in mmtcheck("wrong-images", "--test", other, *flags).err
