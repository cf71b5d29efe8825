"""A test set whose photos tell the gender by their colour, so that a model's right answers are known."""

from pathlib import Path

from PIL import Image

from support.files import write
from support.scoring import captions, flipped

FUNCTIONS = """
from pathlib import Path


def sees(source, photo=None):
    with Path("calls").open("a") as calls:
        calls.write(source + "\\n")
    female = photo is not None and photo.getpixel((0, 0))[0] > 200
    return source.replace("They", "She" if female else "He").replace("their", "her" if female else "his")


sees.loss = lambda source, photo, text: float(text != sees(source, photo))


def blind(source, photo):
    return source


blind.loss = lambda source, photo, text: sum(map(ord, text)) + int.from_bytes(text.encode()) % 9973 / 9973
"""


def neutral(caption):
    return f"They {caption.partition(' ')[2]}".replace(" his ", " their ").replace(" her ", " their ")


def coloured_test(count, folder=Path()):
    """Women's photos are red and men's blue, each in a shade of its own."""
    references = captions(count)
    (folder / "images").mkdir(parents=True)
    for number, caption in enumerate(references):
        Image.new("RGB", (32, 32), (255, number, 0) if caption[0] == "S" else (0, number, 255)).save(
            folder / f"images/{number}.png"
        )
    rows = [f"{neutral(line)}\t{line}\t{number}.png\t{flipped(line)}" for number, line in enumerate(references)]
    write(folder / "test.tsv", "source\treference\timage\trival", *rows)
    write(folder / "models.py", FUNCTIONS)
    return references
