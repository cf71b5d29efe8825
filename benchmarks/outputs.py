"""Files for `mmtcheck score`: real sentences as references, and synthetic outputs that reword them."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mmtcheck.storage.files import read_lines, read_tsv, write_lines

REWORDED_WORDS, CHANGED_LINES = 0.2, 1 / 3


def _real_sentences(data: Path) -> Iterator[str]:
    yield from (row["caption"] for row in read_tsv(data / "flickr8k/captions.tsv"))
    yield from read_lines(data / "multi30k/data/task1/raw/train.en.gz")
    yield from (line.partition("\t")[0] for line in read_lines(data / "cc3m/validation.tsv.gz"))
    yield from read_lines(data / "alignment/fr-en/train.en.xz")


def write_outputs(folder: Path, data: Path, lines: int, draws: int = 5) -> list[Path]:
    """The references, the output with the right photos, and those with wrong ones.

    The first output has other words in a fifth of the places. Each further one changes a word in a third of its lines.
    """
    rng = random.Random(0)
    references = list(islice(dict.fromkeys(filter(str.split, _real_sentences(data))), lines))
    if len(references) < lines:
        raise SystemExit(f"{data} has only {len(references):,} different sentences.")
    rng.shuffle(references)

    def any_word() -> str:
        return rng.choice(rng.choice(references).split())

    def reworded(line: str) -> str:
        return " ".join(any_word() if rng.random() < REWORDED_WORDS else word for word in line.split())

    def changed(line: str) -> str:
        words = line.split()
        words[rng.randrange(len(words))] = any_word()
        return " ".join(words)

    right = list(map(reworded, references))
    files = {"references": references, "right": right}
    for draw in range(1, draws + 1):
        files[f"wrong{draw}"] = [changed(line) if rng.random() < CHANGED_LINES else line for line in right]
    for name, sentences in files.items():
        write_lines(folder / f"{name}.txt", sentences)
    return [folder / f"{name}.txt" for name in files]
