"""The test set of `check demo`: drawn shapes, whose colour the sentence leaves out and only the picture tells.

Two lines share each sentence and differ in the colour alone, so a model that cannot see gets exactly one of them right.
"""

import atexit
import math
import random
import shutil
from dataclasses import replace
from functools import cache
from itertools import combinations, cycle, product
from pathlib import Path
from tempfile import mkdtemp

from PIL import Image, ImageDraw

from mmtcheck.storage.files import write_tsv
from mmtcheck.testsets.layouts import Layout, Query
from mmtcheck.testsets.layouts.table import TABLE
from mmtcheck.testsets.test_set import SyntheticTask, TestSet

NAME = "demo"
DESCRIPTION = "The data is synthetic: drawn shapes, whose colour is left out of an English sentence"
BLANK = "___"
PROMPT = f'Write this sentence again, with the colour that the picture shows in place of {BLANK}: "{{source}}"'

COLOURS = {"red": "#e02020", "green": "#18a838", "blue": "#2050e8", "yellow": "#f5d000"}
BACKGROUNDS = {"white": "#ffffff", "black": "#000000"}
PIXELS = 256
RADII = {"small": 56, "large": 100}
SHAPES = ["circle", "square", "triangle", "diamond", "star"]
# With the lists above these make 200 pairs. A quick check needs nearly so many to show that a model is blind.
SENTENCES = [
    "A {size} {colour} {shape} on a {background} background.",
    "There is a {size} {colour} {shape} on a {background} background.",
    "The picture shows a {size} {colour} {shape} on {background}.",
    "The {size} {shape} on the {background} background is {colour}.",
    "Someone has drawn a {size} {colour} {shape} on {background} paper.",
    "On the {background} card there is a {size} {colour} {shape}.",
    "This {background} flag has a {size} {colour} {shape}.",
    "The {background} sign is marked with a {size} {colour} {shape}.",
    "The colour of the {size} {shape} on the {background} page is {colour}.",
    "We see a {size} {shape}, painted {colour} on a {background} wall.",
]


def _is_demo(path: Path) -> bool:
    """A user's own file or folder of that name goes first, unless it only holds the results of a check."""
    is_ours = (path / "translations/mmtcheck.json").exists() or (path / "cache/answers").is_dir()
    return path == Path(NAME) and (is_ours or not path.exists())


def _read(query: Query) -> TestSet:
    """Its table lies in a temporary folder, so no report lists it among the files that were read."""
    test = TABLE.read(Query(demo_table(), "en", {}, needs_photos=True))
    return replace(
        test, language="en", synthetic=SyntheticTask(DESCRIPTION, PROMPT), files=replace(test.files, read=())
    )


DEMO = Layout("`demo`", _is_demo, _read)


@cache
def demo_table() -> Path:
    """It is drawn for each process, and is always the same, so cached answers stay good."""
    folder = Path(mkdtemp(prefix="mmtcheck-demo-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "images").mkdir()
    rng = random.Random(NAME)
    scenes = list(product(SENTENCES, SHAPES, RADII, BACKGROUNDS))
    rng.shuffle(scenes)
    rows: list[list[str]] = []
    for (sentence, shape, size, background), pair in zip(scenes, cycle(combinations(COLOURS, 2))):
        texts = {
            colour: sentence.format(size=size, colour=colour, shape=shape, background=background)
            for colour in (BLANK, *pair)
        }
        radius = RADII[size] + rng.randint(-6, 6)
        centre = (rng.randint(radius + 8, PIXELS - radius - 8), rng.randint(radius + 8, PIXELS - radius - 8))
        for colour, other in (pair, pair[::-1]):
            name = f"drawing{len(rows) + 1:03}.png"
            _drawing(shape, centre, radius, colour, background).save(folder / "images" / name, compress_level=1)
            rows.append([texts[BLANK], texts[colour], name, texts[other], colour, texts[colour]])
    write_tsv(folder / "demo.tsv", ["source", "reference", "image", "rival", "word", "clear_source"], rows)
    return folder / "demo.tsv"


def _drawing(shape: str, centre: tuple[int, int], radius: int, colour: str, background: str) -> Image.Image:
    picture = Image.new("P", (PIXELS, PIXELS), BACKGROUNDS[background])
    pen, fill = ImageDraw.Draw(picture), COLOURS[colour]
    if shape == "circle":
        pen.circle(centre, radius, fill)
    elif shape == "star":
        pen.polygon(_star(centre, radius), fill)
    else:
        corners = 3 if shape == "triangle" else 4
        pen.regular_polygon((centre, radius), corners, rotation=45 if shape == "diamond" else 0, fill=fill)
    return picture


def _star(centre: tuple[int, int], radius: int) -> list[tuple[float, float]]:
    x, y = centre
    corners = []
    for number, reach in zip(range(10), cycle([radius, 0.45 * radius])):
        angle = number * math.pi / 5
        corners.append((x + reach * math.sin(angle), y - reach * math.cos(angle)))
    return corners
