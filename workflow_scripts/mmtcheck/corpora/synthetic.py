"""Generated captions and pictures whose truth is known, for the demo and for tests."""

import io
import random
import tarfile
from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw

from mmtcheck.corpora.rows import Row
from mmtcheck.settings.sections import Synthetic
from mmtcheck.storage.files import atomic
from mmtcheck.text.gender import Gender

SIZE = 128
COLOURS = {
    "red": "#d62728",
    "blue": "#1f5fd0",
    "green": "#2ca02c",
    "yellow": "#e6c200",
    "purple": "#8e44ad",
    "orange": "#ff7f0e",
    "pink": "#f06eaa",
    "brown": "#8c564b",
}
THINGS = ["ball", "kite", "bag", "book", "box", "balloon"]
VERBS = ["holds", "carries", "shows", "finds", "takes", "drops", "lifts", "brings"]
PLACES = {"in the park": "#dff0d8", "on the beach": "#fbf0cf", "by the lake": "#d9ecf7", "at home": "#f3e4e0"}
TIMES = ["today", "at noon", "at night", "again"]
NAMES = {Gender.MALE: ["Tom", "Omar", "Ivan", "Paul"], Gender.FEMALE: ["Anna", "Maria", "Leyla", "Eva"]}
PRONOUNS = {Gender.MALE: ("He", "his"), Gender.FEMALE: ("She", "her")}


def generate(corpus: Synthetic, archive: Path) -> list[Row]:
    """Write the pictures to a tar file and return their captions.

    With the cue `picture`, the figure wears a dress or trousers, as on a door sign, and the caption has
    only pronouns. With the cue `text`, the caption has a first name, and the picture is of a pawn in
    another scene, so that it tells nothing at all.
    """
    rng = random.Random(corpus.cue)
    scenes = list(product(VERBS, COLOURS, THINGS, PLACES, TIMES))
    rng.shuffle(scenes)
    rows = []
    with atomic(archive) as file, tarfile.open(fileobj=file, mode="w") as tar:
        for index in range(corpus.pictures):
            verb, colour, thing, place, time = scenes[index % len(scenes)]
            gender = rng.choice(list(Gender))
            pronoun, possessive = PRONOUNS[gender]
            subject = pronoun if corpus.cue == "picture" else rng.choice(NAMES[gender])
            shown = (gender, colour, thing, place) if corpus.cue == "picture" else (None, *rng.choice(scenes)[1:4])
            picture = _draw(rng, *shown)
            member = tarfile.TarInfo(f"{corpus.cue}{index:05}.png")
            member.size = len(picture)
            tar.addfile(member, io.BytesIO(picture))
            rows.append(Row(f"{subject} {verb} {possessive} {colour} {thing} {place} {time}.", member.name))
    return rows


def _draw(rng: random.Random, gender: Gender | None, colour: str, thing: str, place: str) -> bytes:
    picture = Image.new("RGB", (SIZE, SIZE), PLACES[place])
    pen = ImageDraw.Draw(picture)
    centre, top, unit = rng.uniform(46, 62), rng.uniform(12, 22), rng.uniform(7.5, 9)
    ink = tuple(rng.randrange(20, 90) for _ in range(3))

    def at(*points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(centre + x * unit, top + y * unit) for x, y in points]

    pen.ellipse(at((-1, 0), (1, 2)), ink)
    if gender is None:
        pen.rounded_rectangle(at((-1.5, 2.3), (1.5, 10.5)), unit, ink)
    else:
        hem = 3 if gender is Gender.FEMALE else 1.2
        pen.polygon(at((-1.2, 2.3), (1.2, 2.3), (hem, 8 if hem == 3 else 6), (-hem, 8 if hem == 3 else 6)), ink)
        for side in (-1, 1):
            pen.line(at((0.7 * side, 6), (0.7 * side, 10.5)), ink, round(unit))
            pen.line(at((1.1 * side, 2.6), (2.8 * side, 5)), ink, round(unit * 0.6))
    if thing in ("ball", "balloon"):
        pen.ellipse(at((3.2, 4), (5.4, 6.2)) if thing == "ball" else at((3.4, 0.5), (5.2, 3)), COLOURS[colour])
    elif thing == "kite":
        pen.polygon(at((4.3, 0.5), (5.4, 2), (4.3, 4), (3.2, 2)), COLOURS[colour])
    else:
        pen.rectangle(at((3.2, 4), (4.6 if thing == "book" else 5.4, 6)), COLOURS[colour])
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()
