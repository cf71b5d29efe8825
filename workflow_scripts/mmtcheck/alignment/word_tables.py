"""A dictionary that the user brings: lines of word, word, probability, or a list of words with their translations."""

import csv
import math
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from mmtcheck.alignment.bitext import SEPARATOR, Bitext
from mmtcheck.alignment.dictionary import Dictionary, Direction, tabulate_pairs
from mmtcheck.alignment.hmm import first_jumps
from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

Probabilities = dict[tuple[str, str], float]


def _cells(line: str) -> list[str]:
    """A comma or semicolon may itself be a word, so it separates only where no space does."""
    if len(cells := line.split()) == 3 and not (len(cells[0]) > 1 and cells[0][-1] == cells[1][-1] in ",;"):
        return cells
    splits = ([cell.strip() for cell in next(csv.reader([line], delimiter=mark))] for mark in ";,")
    return next((split for split in splits if len(split) == 3), cells)


def _read(path: Path) -> Probabilities:
    probabilities: Probabilities = {}
    for number, line in enumerate(stream_lines(path), 1):
        if not line.strip(" \t,;"):
            continue
        try:
            word, translation, text = _cells(line.lower())
            probability = float(text.replace(",", "."))
        except ValueError:
            if not probabilities and number <= 5 and not any(map(str.isdigit, line[-1:])):
                continue  # a title or a header
            probability = math.nan
        if not 0 <= probability <= 1:
            raise InputError(f"{path}, line {number}: not a word, its translation and a probability from 0 to 1.")
        probabilities[word, translation] = max(probability, probabilities.get((word, translation), 0))
    if not probabilities:
        raise InputError(f"{path} has no line with a word, its translation and a probability.")
    return probabilities


def _inverted(forward: Probabilities) -> Probabilities:
    """Bayes' rule, with all source words equally likely."""
    totals: dict[str, float] = defaultdict(float)
    for (_, target), probability in forward.items():
        totals[target] += probability
    return {pair: probability / totals[pair[1]] for pair, probability in forward.items() if probability}


def read_word_tables(forward_path: Path, backward_path: Path | None = None) -> Dictionary:
    """The first table has source word, target word, p(target | source). The second has the other direction."""
    forward = _read(forward_path)
    backward = {(s, t): p for (t, s), p in _read(backward_path).items()} if backward_path else _inverted(forward)
    pairs = list(forward | backward)
    (source_words, sources), (target_words, targets) = (
        np.unique(np.array(side, object), return_inverse=True) for side in zip(*pairs, strict=True)
    )
    listed = [np.array([direction.get(pair, 0) for pair in pairs]) for direction in (forward, backward)]
    table, by_slot = tabulate_pairs(sources, targets, len(source_words), listed)
    directions = (
        Direction(translation, np.full(len(words) + 1, 1e-4, np.float32), first_jumps())
        for translation, words in zip(by_slot, (target_words, source_words), strict=True)
    )
    return Dictionary(source_words.tolist(), target_words.tolist(), table, next(directions), next(directions))


def read_lexicon(path: Path) -> Bitext:
    """A dictionary made by people, as tiny sentence pairs to learn from. An entry may have several words a side."""
    lines = [(number, line) for number, line in enumerate(stream_lines(path), 1) if line.strip(" \t,;")]
    marks = Counter(next((mark for mark in (SEPARATOR, "\t", ";", ",") if mark in line), " ") for _, line in lines)
    entries: list[list[str]] = []
    for number, line in lines:
        mark = marks.most_common(1)[0][0]
        cells = next(csv.reader([line], delimiter=mark)) if mark in ";," else line.split(mark.strip(" ") or None)
        if len(cells := [cell for cell in cells if cell.strip()]) == 2:
            entries.append(cells)
        elif entries or number > 5:  # A few lines above the first entry may be a title.
            raise InputError(
                f"{path}, line {number}: not a word or phrase and one translation, with a tab between them."
            )
    if not entries:
        raise InputError(f"{path} has no line with a word and its translation.")
    return Bitext.of([source for source, _ in entries], [target for _, target in entries], (path, path))
