"""Seeded test sets and outputs. They share no code with other tests, whose changes must not move the pins."""

import random
import shutil
from pathlib import Path

from PIL import Image

WORDS = [
    ["carries", "paints", "repairs", "borrows", "hides", "washes", "sells"],
    ["red", "blue", "green", "yellow", "black", "white"],
    ["kite", "bicycle", "basket", "guitar", "ladder", "puppy", "camera", "blanket", "drum", "lamp"],
    ["harbour", "market", "station", "garden", "bridge", "school", "stadium", "forest"],
    ["at dawn", "after lunch", "in winter", "every Monday", "before dark"],
]
OTHER_GENDER = {"He": "She", "She": "He", "his": "her", "her": "his"}
NEUTRAL = {"He": "They", "She": "They", "his": "their", "her": "their"}
POORER = {"near": "by", "the": "a"}


def write(name, lines):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def swapped(line, words):
    return " ".join(words.get(word, word) for word in line.split())


def captions(count):
    rng = random.Random(count)
    forms = ["He {} his {} {} near the {} {}.", "She {} her {} {} near the {} {}."]
    return [forms[rng.random() < 0.45].format(*map(rng.choice, WORDS)) for _ in range(count)]


def write_test(name, references, rivals=True):
    """NAME.tsv and its photos. Women's photos are red and men's blue, each in a shade of its own."""
    Path("images").mkdir(exist_ok=True)
    rows = [["source", "reference", "image", "rival"]]
    for number, line in enumerate(references):
        shade, tint = number % 256, number // 256
        colour = (255, shade, tint) if line.startswith("She") else (tint, shade, 255)
        Image.new("RGB", (32, 32), colour).save(f"images/{name}{number}.png")
        rows.append([swapped(line, NEUTRAL), line, f"{name}{number}.png", swapped(line, OTHER_GENDER)])
    return write(f"{name}.tsv", ["\t".join(row if rivals else row[:3]) for row in rows])


def in_pairs(references):
    """Two lines in a row share a source, as in CoMMuTE."""
    return [own for line in references for own in (line, swapped(line, OTHER_GENDER))]


def write_models():
    shutil.copy(Path(__file__).with_name("pinned_models.py"), ".")


def translated(references, errors, seed):
    """With the other gender in that share of the lines, and poorer wording in some."""
    rng = random.Random(seed)
    lines = [swapped(line, OTHER_GENDER) if rng.random() < errors else line for line in references]
    return [swapped(line, POORER) if rng.random() < 0.3 else line for line in lines]


def numbers(count, mean, seed):
    rng = random.Random(seed)
    return [round(mean + rng.random(), 4) for _ in range(count)]


def write_outputs(count=120):
    """A test set's files with two lines for each photo, and the outputs of seeing/, blind/ and text.txt."""
    references = captions(count)
    write("reference.txt", references)
    write("source.txt", [swapped(line, NEUTRAL) for line in references])
    write("images.txt", [f"{number // 2}.png" for number in range(count)])
    write("text.txt", translated(references, 0.45, "text"))
    for condition, errors in {"right": 0.15, "wrong1": 0.5, "wrong2": 0.5, "blank": 0.45, "other_gender": 0.8}.items():
        write(f"seeing/{condition}.txt", translated(references, errors, condition))
        write(f"blind/{condition}.txt", translated(references, 0.4, "blind"))
    return references
