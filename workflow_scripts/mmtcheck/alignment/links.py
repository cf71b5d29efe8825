"""Word links as text: `0-1 2?3` for each sentence pair, counted from 0. `?` or `p` marks a possible link."""

import re
from pathlib import Path

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.errors import InputError
from mmtcheck.storage.files import read_lines

LINK = re.compile(r"([0-9]{1,9})([-?p])([0-9]{1,9})")


def read_links(path: Path, bitext: Bitext, reverse: bool = False, sure_only: bool = False) -> list[np.ndarray]:
    """[source word, target word] for each pair. With `reverse`, the file has the target word first."""
    lines, shapes = read_lines(path), bitext.shapes()
    needed = np.flatnonzero(shapes.all(axis=1)).max(initial=-1) + 1
    if len(lines) < needed or any(line.strip() for line in lines[len(bitext) :]):
        raise InputError(
            f"{path} has {len(lines):,} lines for {len(bitext):,} sentence pairs, so from line "
            f"{min(len(lines), len(bitext)) + 1:,} they do not match. A pair without links needs an empty line."
        )
    matrices: list[np.ndarray] = [np.zeros(shape, bool) for shape in shapes]
    for number, (line, matrix) in enumerate(zip(lines, matrices, strict=False), 1):
        for link in re.findall(r"[^\s,;]+", line.lower()):
            if not (match := LINK.fullmatch(link)):
                raise InputError(f"{path}, line {number}: '{link[:40]}' is not a link such as 3-4 or 3?4.")
            i, j = (int(match[3]), int(match[1])) if reverse else (int(match[1]), int(match[3]))
            if i >= matrix.shape[0] or j >= matrix.shape[1]:
                raise InputError(
                    f"{path}, line {number}: the link {link} lies outside a pair of {matrix.shape[0]} and "
                    f"{matrix.shape[1]} words. Links count from 0, the {'target' if reverse else 'source'} word first "
                    "(see --reverse-links)."
                )
            matrix[i, j] |= match[2] == "-" or not sure_only
    return matrices
