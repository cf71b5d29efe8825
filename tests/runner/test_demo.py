"""`check demo`, with models that really read the drawings."""

import json
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

import mmtcheck as package
from mmtcheck.errors import InputError
from mmtcheck.testsets.layouts.demo import demo_table
from support.asking import check_of, result_of
from support.files import table, write
from support.findings import cards_in

MODELS = """
def colour_of(photo):
    red, green, blue = max((colour for _, colour in photo.getcolors()), key=lambda colour: max(colour) - min(colour))
    if red > 128:
        return "yellow" if green > 128 else "red"
    return "green" if green > blue else "blue"


def sees(source, photo):
    return source.replace("___", colour_of(photo))


def blind(source, photo):
    return source.replace("___", "red")


def names(source, photo):
    return colour_of(photo)


def ranks(source, photo):
    return ""


ranks.loss = lambda source, photo, text: float(colour_of(photo) not in text)
"""


@pytest.fixture(autouse=True)
def _models(_in_own_folder):
    write("painters.py", MODELS)


def test_no_source_tells_its_colour_and_no_two_drawings_are_the_same():
    rows = table(demo_table())
    assert set(Counter(row["source"] for row in rows).values()) == {2}
    assert all(row["source"].replace("___", row["word"]) == row["reference"] != row["rival"] for row in rows)
    pictures = [Image.open(demo_table().parent / "images" / row["image"]).convert("RGB") for row in rows]
    assert len({picture.tobytes() for picture in pictures}) == len(rows) == 400


def test_the_readme_s_first_check_needs_no_other_flag_and_says_that_it_is_synthetic(mmtcheck):
    printed = mmtcheck("check", "demo", "--model", "painters:sees", "--quick").out
    assert "painters:sees  uses image 100.0\n" in printed
    assert ("Synthetic data:" in printed, "caution" in printed.lower()) == (True, False)
    assert printed.endswith("The report is mmtcheck-results/report.html\n")
    top = Path("mmtcheck-results/report.html").read_text().partition("<main>")[0]
    assert ("Synthetic data" in top, "Quick check" in top) == (True, True)
    assert json.loads(Path("mmtcheck-results/result.json").read_text())["synthetic"] is True
    assert cards_in("mmtcheck-results/report.html")[0]["outcome"] == "helped"
    for name in ("table.tsv", "table.tex"):
        assert "synthetic" in Path("mmtcheck-results", name).read_text()


@pytest.mark.parametrize(
    ("model", "verdict", "metric"),
    [("blind", "ignores image", "output_ranking_accuracy"), ("ranks", "uses image", "ranking_accuracy")],
)
def test_it_is_large_and_sharp_enough_for_either_verdict(model, verdict, metric):
    result = result_of(f"painters:{model}", test="demo", quick=True)
    assert (result["verdict"], result["leading_metric"]) == (verdict, metric)


def test_a_model_that_answers_with_the_colour_alone_uses_the_image():
    assert result_of("painters:names", test="demo")["verdict"] == "uses image"


def test_a_file_of_that_name_comes_first_but_an_earlier_check_s_folder_does_not():
    Path("demo/cache/answers").mkdir(parents=True)
    assert check_of("painters:sees", test="demo").columns[0].test.synthetic
    Path("demo/cache/answers").rmdir()
    with pytest.raises(InputError, match="demo"):
        package.check("demo", "painters:sees", dry_run=True)
