"""Word links from outside: a file of them, or eflomal's.

A file has a line such as `0-1 2?3` for each sentence pair, counted from 0 or 1. `?` or `p` marks a possible link.
"""

import re
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.errors import InputError
from mmtcheck.storage.files import read_lines

LINK = re.compile(r"([0-9]{1,9})([-?p])([0-9]{1,9})")


def read_links(
    path: Path, bitext: Bitext, reverse: bool = False, sure_only: bool = False, one_based: bool = False
) -> list[np.ndarray]:
    """[source word, target word] for each pair. With `reverse`, the file has the target word first."""
    lines, shapes = read_lines(path), bitext.shapes()
    needed = np.flatnonzero(shapes.all(axis=1)).max(initial=-1) + 1
    if len(lines) < needed or any(line.strip() for line in lines[len(bitext) :]):
        raise InputError(
            f"{path} has {len(lines):,} lines for {len(bitext):,} sentence pairs, so from line "
            f"{min(len(lines), len(bitext)) + 1:,} they do not match. A pair without links needs an empty line."
        )
    links = np.array(list(_parse(path, lines)), np.int64).reshape(-1, 4)
    pairs, words = links[:, 0], links[:, 1:3]

    def outside(reversed_: bool, first: int) -> np.ndarray:
        places = (words[:, ::-1] if reversed_ else words) - first
        return np.flatnonzero(((places < 0) | (places >= shapes[pairs])).any(axis=1))

    if len(wrong := outside(reverse, one_based)):
        fitting = [way for way in product((reverse, not reverse), (one_based, not one_based)) if not len(outside(*way))]
        line, i, j, _ = links[wrong[0]]
        raise InputError(
            f"{path}, line {line + 1}: the link {i}-{j} lies outside a pair of {shapes[line][0]} and {shapes[line][1]} "
            f"words. {_advice(*fitting[0]) if fitting else 'Is the file for this text, with the same tokens?'}"
        )
    matrices: list[np.ndarray] = [np.zeros(shape, bool) for shape in shapes]
    for line, i, j, is_sure in links.tolist():
        if is_sure or not sure_only:
            source_word, target_word = (j, i) if reverse else (i, j)
            matrices[line][source_word - one_based, target_word - one_based] = True
    return matrices


def _parse(path: Path, lines: Sequence[str]) -> Iterator[tuple[int, int, int, bool]]:
    for number, line in enumerate(lines):
        for link in re.findall(r"[^\s,;]+", line.lower()):
            if not (match := LINK.fullmatch(link)):
                raise InputError(f"{path}, line {number + 1}: '{link[:40]}' is not a link such as 3-4 or 3?4.")
            yield number, int(match[1]), int(match[3]), match[2] == "-"


def _advice(reverse: bool, one_based: bool) -> str:
    needed = [flag for flag, is_needed in [("--one-based", one_based), ("--reverse-links", reverse)] if is_needed]
    flags = " ".join(needed) or "neither --one-based nor --reverse-links"
    first = "target" if reverse else "source"
    return f"The links seem to count from {one_based:d}, with the {first} word first: give {flags}."


def _lines(bitext: Bitext) -> list[list[str]]:
    return [[" ".join(words) + "\n" for words in side] for side in zip(*bitext, strict=True)]


def eflomal_links(train: Bitext, wanted: Bitext, unseen: bool = False) -> list[np.ndarray]:
    """For each wanted pair, the union of both directions' links by eflomal (Östling and Tiedemann 2016).

    It is an optional extra. It samples without a seed, so its links vary. With `unseen`, it learns priors from the
    training text, and aligns the wanted pairs under those.
    """
    try:
        from eflomal import Aligner, calculate_priors, write_priors
    except ImportError as error:
        raise InputError("eflomal (GPL-3) is not installed. Install it with: pip install eflomal") from error
    with TemporaryDirectory() as folder:
        paths, priors = (Path(folder, "forward"), Path(folder, "backward")), StringIO()
        Aligner().align(*_lines(train if unseen else wanted + train), *map(str, paths))
        if unseen:
            write_priors(priors, *calculate_priors(*_lines(train), *(path.read_text().splitlines() for path in paths)))
            for path in paths:
                path.unlink()
            Aligner().align(*_lines(wanted), *map(str, paths), priors_input=StringIO(priors.getvalue()))
        for path in paths:
            path.write_text("".join(path.read_text().splitlines(keepends=True)[: len(wanted)]))
        return list(map(np.logical_or, *(read_links(path, wanted) for path in paths)))
