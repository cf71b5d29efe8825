"""A model gets one result on a test set, whatever its layout, and whether `check` or a study reads it."""

import io
import json
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

from mmtcheck import check
from support import layouts
from support.files import write
from support.layouts import Line

SETTINGS = {"wrong_images": {"draws": 1}, "evaluation": {"resamples": 100, "permutations": 1000}}
PLACES = {"here": "hier", "there": "dort", "outside": "draußen", "inside": "drinnen", "above": "oben"}
WORDS = ("Das Siegel", "Die Robbe")


def _photo(red, green):
    file = io.BytesIO()
    Image.new("RGB", (32, 32), (red, green, 0)).save(file, "PNG")
    return file.getvalue()


@cache
def lines():
    """A photo is red if it shows the animal."""
    found = []
    for number in range(30):
        place = list(PLACES)[number % 5]
        source = f"The seal lies {place} on day {number}."
        reference = f"{WORDS[number % 2]} liegt am Tag {number} {PLACES[place]}."
        found.append(Line(source, reference, f"{number:02}.png", reference.split()[1], _photo(number % 2, number)))
    return found


def sees_mostly(source, photo):
    red, green, _ = photo.getpixel((0, 0))
    _, _, _, place, _, _, day = source.rstrip(".").split()
    return f"{WORDS[red == 1 and green > 6]} liegt am Tag {day} {PLACES[place]}."


@pytest.mark.parametrize("writer", [layouts.hub_folder, layouts.json_lines_with_data_urls, layouts.mlt])
def test_a_layout_gives_the_result_of_the_plain_table(writer):
    found = check(writer(lines()), sees_mostly, lang="de", settings=SETTINGS)
    assert (found["hidden_accuracy"], found["verdict"]) == (90, "uses image")
    plain = check(layouts.plain(lines()), sees_mostly, lang="de", settings=SETTINGS)
    for record in (found, plain):
        del record["provenance"]["command"]  # It names the file.
    assert found == plain


def test_a_study_s_steps_count_nouns_where_check_does(mmtcheck):
    people = ["man", "woman"]
    rows = [f"The person {n}.,The {people[n % 2]} {n}.,{n:02}.png,The {people[1 - n % 2]} {n}." for n in range(30)]
    layouts.plain(lines())
    write("nouns.csv", "source,reference,image,rival", *rows)
    mmtcheck("test-set", "nouns.csv", "--whole", "-o", "nouns")
    write("run/nouns/right.txt", *(f"The man {n}." for n in range(30)))
    mmtcheck("evaluate", "--test", "nouns", "--run", "blind", 1, "run", "-o", "evaluation.json")

    cells = json.loads(Path("evaluation.json").read_text())["sets"]["nouns"]["systems"]["blind"]["cells"]
    checked = check("nouns.csv", lambda source, photo: source.replace("person", "man"), settings=SETTINGS)
    assert cells["gender_accuracy"]["score"]["value"] == checked["gender_accuracy"] == 50
