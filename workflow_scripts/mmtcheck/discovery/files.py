"""The table of choices, which a user may strike rows from, and the test set."""

from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.rows import plain_name
from mmtcheck.corpora.tables import read_table
from mmtcheck.discovery.results import Found, NaturalLine
from mmtcheck.errors import InputError
from mmtcheck.storage.files import write_tsv
from mmtcheck.testsets.layouts.table import TABLE_FILE
from mmtcheck.testsets.photo_copies import copy_photos
from mmtcheck.testsets.saved import FACTS_FILE, Facts

CHOICES_HEADER = ["source", "translations", "bits", "count", "p_value", "counts"]
ORIGINAL_IMAGE = "original_image"
BETWEEN = " | "


def write_choices(path: Path, choices: Sequence[Found]) -> None:
    rows = [
        (c.source, BETWEEN.join(c.translations), c.bits, c.count, c.p_value, BETWEEN.join(map(str, c.counts)))
        for c in choices
    ]
    write_tsv(path, CHOICES_HEADER, rows)


def read_choices(path: Path) -> list[str]:
    """Their sources."""
    sources = []
    for row in read_table(path, CHOICES_HEADER):
        cells = {plain_name(name): cell for name, cell in row.cells.items()}
        if "source" not in cells:
            raise InputError(f"{path} has no column 'source'. Strike only rows, and keep the header.")
        sources.append(str(cells["source"]))
    return list(filter(None, sources))


def write_test(folder: Path, lines: Sequence[NaturalLine], photos: Sequence[Path], language: str) -> None:
    """With copies of its photos, where those are at hand."""
    names = [line.image for line in lines]
    copies = copy_photos(photos, names, folder) if photos else dict(zip(names, names, strict=True))
    rows = [(*line._replace(image=copies[line.image]), line.image) for line in lines]
    write_tsv(folder / TABLE_FILE, [*NaturalLine._fields, ORIGINAL_IMAGE], rows)
    if language:
        Facts(language=language).save(folder / FACTS_FILE)
