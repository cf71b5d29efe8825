"""Runs from files: translations, likelihoods and sentence scores, whether a user made them or mmtcheck did."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Self

import numpy as np

from mmtcheck.errors import InputError, suggest
from mmtcheck.outputs.faults import FAIRSEQ_LINE
from mmtcheck.outputs.run import LOSSES, METADATA_FILE, Metadata, Run
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_lines, read_parallel
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, by_draw
from mmtcheck.testsets.probes import PROBES, condition_of
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.photos import PHOTO_SUFFIXES

COMET_LINE = re.compile(r"\bSegment \d+\s+score: (\S+)$")


@dataclass(frozen=True)
class RunFiles:
    """One run's files of `translations`, by draw. If they lie in a `folder`, it may hold the likelihoods of `draws`."""

    translations: Mapping[str, Path]
    folder: Path | None = None
    draws: Sequence[str] = ()
    is_text_only: bool = False

    @classmethod
    def at(cls, path: Path, known: Iterable[str] | None = None) -> Self:
        """A folder's right.txt, wrong1.txt and so on, or one file. Only the `known` draws count, if those are given."""
        if not path.is_dir():
            return cls({RIGHT.name: path}, is_text_only=True)
        texts = [file.stem for file in sorted(path.glob("*.txt"))]
        losses = [file.name.removesuffix(LOSSES) for file in sorted(path.glob(f"*{LOSSES}"))]
        draws = list(dict.fromkeys([RIGHT.name, *(filter(condition_of, texts + losses) if known is None else known)]))
        for stray in texts:
            if stray not in draws and not re.match(r"images\.|(clear_)?source|ref|rival|word|gender_words", stray):
                choices = [RIGHT.name, FIRST_WRONG, *(probe.name for probe in PROBES)] if known is None else draws
                log.warning(f"{path / stray}.txt is not scored: no image list has that name. {suggest(stray, choices)}")
        files = {draw: path / f"{draw}.txt" for draw in draws if draw in texts}
        if files or not losses:  # A run that only ranks has no translations. Any other needs those of `right`.
            files = {RIGHT.name: path / f"{RIGHT.name}.txt"} | files
        return cls(files, path, draws)

    def with_their_folder(self) -> Self:
        """If they are a check's own files, so that what it found out about them counts."""
        folder = self.folder or self.translations[RIGHT.name].parent
        in_place = all(path == folder / f"{draw}.txt" for draw, path in self.translations.items())
        return replace(self, folder=folder) if in_place else self

    @property
    def are_ours(self) -> bool:
        return bool(self.folder and (self.folder / METADATA_FILE).exists())

    def read_lines(self, path: Path) -> list[str]:
        return read_lines(path) if self.are_ours else require_text(read_lines(path), path)

    def as_run(self, lines: Mapping[Path, Sequence[str]], test: TestSet) -> Run:
        origins = {draw: Path(*path.parts[-4:]) if self.are_ours else path for draw, path in self.translations.items()}
        translations = {draw: lines[path] for draw, path in self.translations.items()}
        run = Run(translations, origins=origins, is_text_only=self.is_text_only)
        return run.with_saved(self.folder, self.draws, test) if self.folder else run

    def read(self, test: TestSet) -> Run:
        return self.as_run(lines_for(test, {path: self.read_lines(path) for path in self.translations.values()}), test)


def read_saved_run(translations: Path, test: TestSet) -> Run:
    """In a study, where a system has a folder for each test set, with a file for each of that one's draws."""
    folder = translations / test.path.name
    files = RunFiles.at(folder, known=test.draws)
    # A study makes its runs again when their test set changes, so it can trust those without fingerprints too.
    is_unmarked = files.are_ours and not Metadata.load(folder / METADATA_FILE).fingerprints
    run = files.read(test)
    return replace(run, made_here=True) if is_unmarked else run


def lines_for(test: TestSet, files: Mapping[Path, list[str]]) -> dict[Path, list[str]]:
    """One for each sentence. Surplus lines that are empty in every file are dropped, as they were from the test set."""

    def has_surplus(lines: Sequence[str]) -> bool:
        return any(map(str.strip, lines[len(test) :]))

    if any(map(has_surplus, files.values())):
        files = _without_empty_rows(files)
    for path, lines in files.items():
        if len(lines) < len(test) or has_surplus(lines):
            raise InputError(
                f"{path} has {len(lines):,} lines but {test.path} has {len(test):,}. "
                "They need one line each for every sentence."
            )
    return {path: [line.strip() for line in lines[: len(test)]] for path, lines in files.items()}


def _without_empty_rows(lines: Mapping[Path, list[str]]) -> dict[Path, list[str]]:
    columns = read_parallel(list(lines), lines.__getitem__)
    kept = [number for number, row in enumerate(zip(*columns, strict=True)) if any(map(str.strip, row))]
    return {path: [column[number].strip() for number in kept] for path, column in zip(lines, columns, strict=True)}


def read_with_references(
    references: Sequence[Path], source: Path | None, images: Mapping[str, Path], outputs: Mapping[str, RunFiles]
) -> tuple[TestSet, dict[str, Run]]:
    """A test set from line-aligned files, and its runs. `images` has a list of photos by draw.

    A line that is empty in every file is no sentence.
    """
    found = {path: require_text(read_lines(path), path) for path in references}
    found |= {path: files.read_lines(path) for files in outputs.values() for path in files.translations.values()}
    found |= {path: read_lines(path) for path in [*images.values(), source] if path and path not in found}
    lines = _without_empty_rows(found)
    for path in images.values():
        if "" in lines[path]:
            raise InputError(f"{path}, line {_first_gap(path, found) + 1}: no photo is named.")
    first, *further = (lines[path] for path in references)
    photos = {draw: lines[path] for draw, path in images.items()}
    test = TestSet(references[0], lines[source] if source else [], first, photos.get(RIGHT.name, ()), further)
    test = replace(test, draws={draw: test.showing(names) for draw, names in photos.items() if draw != RIGHT.name})
    return test, {name: files.as_run(lines, test) for name, files in outputs.items()}


def _first_gap(path: Path, files: Mapping[Path, Sequence[str]]) -> int:
    rows = zip(files[path], *files.values(), strict=False)
    return next(number for number, row in enumerate(rows) if not row[0].strip() and any(map(str.strip, row)))


def require_text(lines: list[str], origin: object) -> list[str]:
    """Refuses what is plainly no list of sentences."""
    if not (filled := [line for line in lines if line.strip()]):
        raise InputError(f"{origin} holds no sentences: it is empty, or all its lines are.")
    if all(PurePath(line.strip()).suffix.lower() in PHOTO_SUFFIXES for line in filled):
        raise InputError(f"{origin} lists photos. Give your system's translations with those photos.")
    if 2 * sum(bool(FAIRSEQ_LINE.match(line)) for line in filled) > len(filled):
        raise InputError(
            f"{origin} is fairseq-generate's output, with its numbers and scores. Take the translations from the "
            "whole log, in the test set's order, with: grep ^H LOG | sort -V | cut -f3"
        )
    return lines


def read_numbers(path: Path, count: int) -> list[float]:
    """One on each line, perhaps under a heading, or as `comet-score` prints them."""
    lines = [(number, line.strip(' \t"')) for number, line in enumerate(read_lines(path), 1) if line.strip()]
    lines = [(number, found[1]) for number, line in lines if (found := COMET_LINE.search(line))] or lines
    numbers: list[float] = []
    for position, (number, text) in enumerate(lines):
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            if not numbers and len(lines) - position > count:
                continue
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{path}, line {number}: '{text[:40]}' is not one finite number.")
        numbers.append(value)
    if len(numbers) != count:
        raise InputError(f"{path} has {len(numbers):,} numbers, but there are {count:,} sentences. Each needs one.")
    return numbers


def read_likelihoods(test: TestSet, files: Sequence[Sequence[Path]], lower_is_likelier: bool) -> Run:
    """`files` has the references' and the rivals' file for the right photos, and then for each draw of wrong ones."""
    right, *wrong = (np.array([read_numbers(path, len(test)) for path in pair]).T for pair in files)
    cautions = []
    if (right < 0).all() if lower_is_likelier else (right > 0).all() and right.max() > 1:
        kind, advice = ("log-likelihoods", "leave out") if lower_is_likelier else ("perplexities or losses", "add")
        cautions.append(f"The numbers of {files[0][0]} look like {kind}. If they are, {advice} --perplexity.")
    if test.partners and test.rivals and not wrong:
        wrong = [_with_partners_photos(test, right)]
    has_rival = np.c_[list(map(bool, test.rivals))] if any(test.rivals) else True
    losses = {
        draw: np.where(has_rival, numbers if lower_is_likelier else -numbers, np.nan)
        for draw, numbers in by_draw(right, wrong).items()
    }
    return Run({}, losses=losses, metadata=Metadata(cautions=cautions))


def _with_partners_photos(test: TestSet, right: np.ndarray) -> np.ndarray:
    """Where a pair swaps its translations, each line has been scored with the other's photo too, as that line.

    Any other line keeps its own numbers, and so shows no effect.
    """
    swapped = right.copy()
    for line, other in test.partners.items():
        if (test.references[line], test.rivals[line]) == (test.rivals[other], test.references[other]):
            swapped[line] = right[other, ::-1]
    return swapped
