"""The sweep's samples, and its answer on simulated models whose rule is known."""

import math
import random
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from mmtcheck.corpora.rows import Row, write_rows
from mmtcheck.corpora.splits import sample
from mmtcheck.errors import InputError
from mmtcheck.evaluation.sweep import Sample
from support.files import table, write
from support.scoring import captions, flipped
from support.seeing import neutral

ROWS = [Row(f"{['s@@ he', 'he', 'it'][n % 3]} has {n}", source=f"o {n}", split="train") for n in range(120)]


def test_a_sample_has_the_count_and_the_share_and_its_other_sentences_tell_their_answer():
    rows, count = sample(ROWS, {"he", "she"}, 20, 25, 25, seed=1)
    ambiguous = [row for row in rows if not row.caption.startswith("it") and not row.source.endswith("he")]
    assert (count, len(ambiguous), len({row.caption for row in rows})) == (20, 20, 80)
    assert all(row.source.endswith(" s@@ he") for row in set(rows) - set(ambiguous) if "@@" in row.caption)
    assert set(sample(ROWS, {"he", "she"}, 10, 100, 25, seed=1)[0]) < set(ambiguous)


def test_a_count_must_fit_at_the_least_share():
    assert sample(ROWS, {"he", "she"}, Fraction(1, 2), 100, 25, seed=1)[1] == 15
    with pytest.raises(InputError, match="up to 30, not 31"):
        sample(ROWS, {"he", "she"}, 31, 25, 25, seed=1)


@pytest.mark.parametrize(
    ("of_count", "of_share", "answer"),
    [(10, 0, "The count matters more"), (0, 10, "The share matters more"), (5, 5, "does not show which")],
)
def test_the_sweep_finds_what_a_doubling_adds(of_count, of_share, answer, mmtcheck):
    lines, arguments, rng = captions(400), [], random.Random(0)
    write_rows(Path("pairs.tsv"), [Row(line, f"{n}.jpg", neutral(line), "test") for n, line in enumerate(lines)])
    mmtcheck("test-set", "pairs.tsv", "-o", "set", "--settings", "wrong_images: {draws: 1}")
    for count, share, seed in product([100, 200, 400], [25, 50, 100], [1, 2, 3]):
        drop = 10 + of_count * math.log2(count / 100) + of_share * math.log2(share / 25) + rng.gauss(0, 1)
        folder = Path(f"{count}-{share}-{seed}")
        Sample(count=count, share=share, sentences=count * 100 // share, seed=seed).save(folder / "sample.json")
        write(folder / "set/right.txt", *lines)
        write(folder / "set/wrong1.txt", *(flipped(line) if 100 * rng.random() < drop else line for line in lines))
        arguments += ["--run", folder, folder]
    mmtcheck("sweep", "--test", "set", *arguments, "-o", ".")
    said = Path("ambiguity.txt").read_text()
    assert answer in said
    assert [float(part.split()[0]) for part in said.split(" adds ")[1:]] == pytest.approx([of_count, of_share], abs=1.5)
    last = table("ambiguity.tsv")[-1]
    assert (last["count"], last["share"], last["seeds"]) == ("400", "100", "3")
    assert float(last["drop_low"]) < 30 < float(last["drop_high"])
