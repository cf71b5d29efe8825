"""What releases up to 0.3.0 wrote into an output folder. They kept no record, so a file is known by its content.

Each function that yields files is the `unrecorded` of `storage.folders.output_folder` for one kind of folder.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.storage.files import read_lines, read_tsv

TABLE, LATEX = rb"study\tsystem\tseeds\t", rb"% Needs \\usepackage\{booktabs"
RESULTS = {
    "report.html": rb"<!doctype html>.{,400}<title>Does the model use the image\? ",
    "result.json": rb'[\[{].*\n +"(verdict_metric|gender_accuracy|calls|error)": ',
    "scores.tsv": rb"study\ttest_set\tsystem\tseed\tcondition\tmetric\tvalue\n",
    "lines.tsv": rb"test_set\tsystem\tseed\tline\toutcome\t",
    "by.tsv": rb"test_set\tsystem\tby\tvalue\t",
    "table2.md": rb"# Table 2: .*\| Model ",
    "table2.tsv": TABLE,
    "table.tsv": TABLE,
    "table2.tex": LATEX,
    "table.tex": LATEX,
}
PLOTS = {"awareness.pdf": rb"%PDF.*Matplotlib", "awareness.svg": rb"<\?xml.*Matplotlib"}
DOWNLOADS = {"manifest.tsv": rb"url\tstatus\tpath\tsha256\t", "link_loss.tsv": rb"status\tcaptions\tmale\tfemale\t"}

DRAW = r"(right|wrong\d+|other_gender|blank|blur|grey|none)"
BLANK = "mmtcheck-blank.bmp"
OF_A_RUN = re.compile(rf"{DRAW}\.(txt|losses\.tsv)|(mmtcheck|raw|details|token_losses)\.json|photos\.sha256")
OF_A_TEST = re.compile(rf"(images\.{DRAW}|source|reference\d?|rival|word|gender_words)\.txt|test\.json|{BLANK}")


def results(folder: Path) -> Iterator[Path]:
    """Of `check` and `compare`. A table or a report that lies there alone has been copied by the user."""
    found, is_a_check = list(_starting_with(folder, RESULTS)), (folder / "translations/mmtcheck.json").is_file()
    if not is_a_check and not {"report.html", "scores.tsv", "table2.tsv"} <= {path.name for path in found}:
        return
    yield from found
    if folder / "table2.tsv" in found:
        yield from _starting_with(folder, PLOTS)
    if is_a_check:
        yield from _beside(folder.glob("translations/**/mmtcheck.json"), OF_A_RUN)
        yield from _beside(folder.glob("test/**/images.right.txt"), OF_A_TEST)


def facts_of_test(records: Sequence[Mapping[str, Any]], name: str) -> dict[str, Any]:
    """A check's test/ had no test.json, so only its result.json tells a test set's language, and if it is a sample."""
    own = [found for found in records if "sentences" in found and name.endswith(Path(found.get("test", name)).stem)]
    if not own or "provenance" in own[0]:
        return {"language": ""}
    tokens = re.search(r"Moses tokens \(([\w-]+)\)|tok:(zh|ja|ko)", own[0].get("signatures", {}).get("bleu", ""))
    facts = {"language": (tokens[1] or tokens[2]) if tokens else "", "sampled_from": own[0].get("sampled_from")}
    return facts | {"synthetic": ("The data is synthetic", "") if own[0].get("synthetic") else None}


def download_tables(folder: Path) -> Iterator[Path]:
    """A manifest alone has been handed over by someone."""
    found = list(_starting_with(folder, DOWNLOADS))
    if len(found) == len(DOWNLOADS):
        yield from found


def lists_of_photos(folder: Path) -> Iterator[Path]:
    """Of `wrong-images`, which wrote the blank picture, a list of the right photos, and others of only those."""
    with suppress(InputError):
        photos = {*read_lines(folder / "images.right.txt"), BLANK, ""}
        lists = [path for path in folder.glob("images.*.txt") if OF_A_TEST.fullmatch(path.name)]
        if (folder / "images.wrong1.txt") in lists and (folder / BLANK).is_file():
            yield from (path for path in lists if photos.issuperset(read_lines(path)))
            yield folder / BLANK


def made_test(folder: Path, seed: int) -> Iterator[Path]:
    """Of `make-test`. A user's own table may have the same columns, but not the order that the seed gave its photos."""
    with suppress(InputError):
        rows = list(read_tsv(folder / "test.tsv", ["source", "reference", "image", "rival"]))
        lots = [hashlib.sha256(f"{seed} {row['image'].removeprefix('images/')} ".encode()).digest() for row in rows]
        men, women = lots[::2], lots[1::2]
        if len(men) == len(women) > 1 and men == sorted(men) and women == sorted(women):
            yield folder / "test.tsv"
            yield from {folder / row["image"] for row in rows}.intersection(folder.glob("images/*"))


def _beside(files: Iterable[Path], names: re.Pattern[str]) -> Iterator[Path]:
    return (path for file in files for path in file.parent.iterdir() if names.fullmatch(path.name) and path.is_file())


def _starting_with(folder: Path, starts: Mapping[str, bytes]) -> Iterator[Path]:
    for name, start in starts.items():
        if (path := folder / name).is_file() and re.match(start, path.read_bytes(), re.DOTALL):
            yield path
