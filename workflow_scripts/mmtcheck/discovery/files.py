"""The table of choices, which a user may strike rows from, and the test set."""

from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.rows import plain_name
from mmtcheck.corpora.tables import read_table
from mmtcheck.discovery.results import STRONG_BITS, Found, NaturalLine, Summary, list_id
from mmtcheck.errors import InputError
from mmtcheck.storage.files import write_tsv
from mmtcheck.testsets.layouts.table import TABLE_FILE
from mmtcheck.testsets.pictures import copy_photos
from mmtcheck.testsets.saved import FACTS_FILE, Facts

CHOICES_HEADER = ["source", "translations", "bits", "count", "p_value", "counts", "list_id"]
BETWEEN = " | "


def write_choices(path: Path, found: Summary) -> None:
    def row(choice: Found) -> list[str | float]:
        translations, counts = BETWEEN.join(choice.translations), BETWEEN.join(map(str, choice.counts))
        return [choice.source, translations, choice.bits, choice.count, choice.p_value, counts, found.list_id]

    write_tsv(path, CHOICES_HEADER, map(row, found.choices))


class KeptChoices:
    """The rows that a user has left in the table."""

    def __init__(self, path: Path) -> None:
        self._path, self._rows = path, []
        for row in read_table(path, CHOICES_HEADER):
            cells = {plain_name(name): str(cell) for name, cell in row.cells.items()}
            if "source" not in cells:
                raise InputError(f"{path} has no column 'source'. Strike only rows, and keep the header.")
            if cells["source"]:
                self._rows.append((row.place, cells))

    def strong(self) -> dict[str, list[str]]:
        """The translations of each source word or phrase of which the photo tells enough to be tested."""
        strong = {}
        for place, cells in self._rows:
            try:
                if float(cells["bits"].replace(",", ".")) >= STRONG_BITS:
                    translations = map(str.strip, cells["translations"].split("|"))
                    strong[cells["source"]] = list(filter(None, translations))
            except (KeyError, ValueError) as error:
                raise InputError(f"{place} needs its translations, and a number of bits. Strike only rows.") from error
        return strong

    def struck(self, finds: Sequence[Found]) -> list[str]:
        """A list that was made from other finds is refused, or it would strike some that its user never saw."""
        by_source, present_id = {found.source.casefold(): found for found in finds}, list_id(finds)
        for place, cells in self._rows:
            found = by_source.get(cells["source"].casefold())
            if not found or cells.get("list_id", present_id) not in (present_id, ""):
                raise InputError(
                    f"{place}: '{cells['source']}' is from a list of other finds, as from another corpus or other "
                    f"features. Do without {self._path} once, and strike rows from the new list."
                )
            if 0 < len(list(filter(None, cells.get("translations", "").split("|")))) < len(found.translations):
                raise InputError(f"{place}: a translation of '{found.source}' is gone. Only whole rows can be struck.")
        kept = {cells["source"].casefold() for _, cells in self._rows}
        return [found.source for found in finds if found.source.casefold() not in kept]


def write_test(folder: Path, lines: Sequence[NaturalLine], photos: Sequence[Path], language: str) -> None:
    """With copies of its photos, if it is given the places that hold them."""
    copies = copy_photos(photos, [line.image for line in lines], folder) if photos else {}
    rows = [line._replace(image=copies.get(line.image, line.image)) for line in lines]
    write_tsv(folder / TABLE_FILE, NaturalLine._fields, rows)
    if language:
        Facts(language=language).save(folder / FACTS_FILE)
