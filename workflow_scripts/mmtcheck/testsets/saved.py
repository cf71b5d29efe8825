"""A test set as a folder of line-aligned files, which is what a study writes and a system elsewhere translates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.storage.files import read_parallel, read_tsv, write_bytes, write_lines, write_tsv
from mmtcheck.storage.records import Stored
from mmtcheck.testsets.conditions import NO_PHOTO, RIGHT
from mmtcheck.testsets.pictures import read_pictures
from mmtcheck.testsets.probes import condition_of
from mmtcheck.testsets.test_set import Shown, SyntheticTask, TestFiles, TestSet

NOUNS_FILE, FACTS_FILE, GROUPS_FILE = "gender_words.txt", "test.json", "groups.tsv"
NO_LINES_FILE = "no_lines.txt"  # in the place of all others, where a study's `discover` found nothing to test

BY_LINE = ("images.*.txt", "source.*.txt", "reference[2-9].txt", "rival.txt", "word.txt", "clear_source.txt")
OPTIONAL = (*BY_LINE, NOUNS_FILE, FACTS_FILE, GROUPS_FILE)
SAVED_FILES = ("source.txt", "reference.txt", "mmtcheck-*.bmp", *OPTIONAL)


class Facts(Stored):
    """What the lines do not tell. A whole English set of real data needs no such file."""

    format: int = 1
    language: str = "en"
    sampled_from: int | None = None
    synthetic: SyntheticTask | None = None


def save_test(test: TestSet, folder: Path) -> None:
    texts = {"source": test.sources, "reference": test.references, "rival": test.rivals, "word": test.words}
    texts["clear_source"] = test.clear_sources
    texts |= {f"reference{number}": lines for number, lines in enumerate(test.further_references, 2)}
    for name, lines in texts.items():
        if lines:
            write_lines(folder / f"{name}.txt", lines)
    if test.groups:
        write_tsv(folder / GROUPS_FILE, list(test.groups), zip(*test.groups.values(), strict=True))
    if test.counts_nouns:
        write_lines(folder / NOUNS_FILE, ["pronouns_and_nouns"])
    facts = Facts(language=test.language, sampled_from=test.sampled_from, synthetic=test.synthetic)
    if facts != Facts():
        facts.save(folder / FACTS_FILE)
    save_draws(test, folder)


def save_draws(test: TestSet, folder: Path) -> None:
    """A draw has a list of its pictures, and one of its sources if it changes those.

    A picture that is made from no photo, such as the blank one, is written too.
    """
    for name, draw in test.draws.items():
        if draw[0].picture:
            write_lines(folder / f"images.{name}.txt", [shown.picture for shown in draw])
        if (sources := [shown.source for shown in draw]) != list(test.sources):
            write_lines(folder / f"source.{name}.txt", sources)
        for picture, content in read_pictures(TestFiles(), [shown for shown in draw[:1] if not shown.photo]):
            write_bytes(folder / picture, content)


def optional_files(folder: Path, patterns: Sequence[str] = OPTIONAL) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def has_lines(folder: Path) -> bool:
    return not (folder / NO_LINES_FILE).exists()


def load_test(folder: Path, language: str = "en") -> TestSet:
    optional = optional_files(folder, BY_LINE)
    sources, references, *rest = read_parallel([folder / "source.txt", folder / "reference.txt", *optional])
    texts = {path.stem: lines for path, lines in zip(optional, rest, strict=True)}
    facts = Facts.load(folder / FACTS_FILE) if (folder / FACTS_FILE).exists() else Facts(language="")
    test = TestSet(
        folder,
        sources,
        references,
        images=texts.get(f"images.{RIGHT.name}", ()),
        further_references=[lines for name, lines in texts.items() if name.startswith("reference")],
        rivals=texts.get("rival", ()),
        words=texts.get("word", ()),
        clear_sources=texts.get("clear_source", ()),
        groups=_groups(folder / GROUPS_FILE, len(references)),
        language=language or facts.language,
        sampled_from=facts.sampled_from,
        synthetic=facts.synthetic,
        counts_nouns=(folder / NOUNS_FILE).exists(),
    )
    listed = [name.partition(".")[2] for name in texts if "." in name]
    # The text alone needs no list, so every saved set has that draw.
    names = dict.fromkeys([RIGHT.name, *listed, NO_PHOTO.name]) if test.images else {}
    return replace(test, draws={name: _draw(name, test, texts) for name in names})


def _groups(path: Path, lines: int) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    if len(rows := list(read_tsv(path))) != lines:
        raise InputError(f"{path} has {len(rows):,} rows, but there are {lines:,} sentences. Each needs one.")
    return {name: [row[name] for row in rows] for name in rows[0]}


def _draw(name: str, test: TestSet, texts: Mapping[str, Sequence[str]]) -> Sequence[Shown]:
    sources = texts.get(f"source.{name}", test.sources)
    photos = [picture or None for picture in texts.get(f"images.{name}", [""] * len(test))]
    condition = condition_of(name)
    if not condition or not condition.transform:
        return list(map(Shown, sources, photos))
    originals = [(picture or "").partition("/")[2] or None for picture in photos]
    return condition.transformed(list(map(Shown, sources, originals)))
