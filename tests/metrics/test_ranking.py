import json
import random
import zlib
from pathlib import Path

import pytest

from mmtcheck.storage.files import read_lines
from support.files import write


def pairs(count):
    write("en-fr/src.en", *(f"Sentence {line // 2}." for line in range(count)))
    write("en-fr/correct.fr", *(f"Phrase {line}." for line in range(count)))
    write("en-fr/incorrect.fr", *(f"Phrase {line ^ 1}." for line in range(count)))
    write("en-fr/img.order", *(f"{line}.jpeg" for line in range(count)))


def rank(mmtcheck, correct, incorrect, *flags, test="en-fr"):
    files = ["--correct", write("correct", *correct), "--incorrect", write("incorrect", *incorrect)]
    return json.loads(mmtcheck("rank", test, *files, "--json", *flags).out)


def test_each_score_by_arithmetic_on_paper(mmtcheck):
    pairs(6)
    # The pairs: right in every way; both lines right, but one by image; a tie and a miss, and one right by image.
    correct, incorrect = [1, 1, 5, 1, 2, 4], [2, 2, 6, 2, 2, 3]
    found = rank(mmtcheck, correct, incorrect, "--perplexity")
    names = ["ranking_accuracy", "group_ranking_accuracy", "image_contrastive", "group_image_contrastive"]
    assert [found[name] for name in names] == pytest.approx([400 / 6, 200 / 3, 400 / 6, 100 / 3])
    assert (found["ranking_ties"], found["wrong"]["ranking_accuracy"]) == (1, pytest.approx(100 / 6))
    negated = rank(mmtcheck, *([-value for value in values] for values in (correct, incorrect)))
    for record in (found, negated):
        del record["provenance"]["command"]  # It has the flags.
    assert negated == found
    assert "add --perplexity" in rank(mmtcheck, correct, incorrect)["cautions"][0]


def test_likelihoods_that_all_tie_show_nothing(mmtcheck):
    pairs(200)
    found = rank(mmtcheck, [2] * 200, [2] * 200, "--perplexity")
    assert (found["ranking_accuracy"], found["verdict"], "200 of 200" in found["cautions"][0]) == (
        0,
        "inconclusive",
        True,
    )


def test_the_two_lines_of_a_pair_are_one_witness(mmtcheck):
    pairs(200)
    correct, incorrect = [1] * 8 + [1, 2] * 96, [2] * 8 + [2, 1] * 96
    found = rank(mmtcheck, correct, incorrect, "--perplexity")
    assert (found["verdict"], found["p_value"]) == ("inconclusive", pytest.approx(2 * 2**-4, abs=0.03))  # two metrics
    assert rank(mmtcheck, [1] * 40 + correct[40:], [2] * 40 + incorrect[40:], "--perplexity")["verdict"] == "uses image"


@pytest.mark.parametrize("language", ["fr", "de", "cs", "zh"])
def test_on_commute_rank_is_its_formula_and_a_blind_model_gets_half(language, data_dir, mmtcheck):
    folder = data_dir / f"commute/en-{language}"
    columns = [
        read_lines(folder / name) for name in ("src.en", f"correct.{language}", f"incorrect.{language}", "img.order")
    ]
    rng = random.Random(0)
    correct, incorrect = ([rng.randint(1, 9) for _ in columns[0]] for _ in range(2))
    expected = 100 * sum(a < b for a, b in zip(correct, incorrect, strict=True)) / len(correct)
    assert rank(mmtcheck, correct, incorrect, "--perplexity", test=folder)["ranking_accuracy"] == pytest.approx(
        expected
    )

    rows = list(zip(*columns, strict=True))
    swapped = [row for n, row in enumerate(rows) if row[1:3] == rows[n ^ 1][2:0:-1] and row[1] != row[2]]
    write("swapped.tsv", "source\treference\trival\timage", *map("\t".join, swapped))
    blind = [[1 + zlib.crc32(row[column].encode()) for row in swapped] for column in (1, 2)]
    found = rank(mmtcheck, *blind, "--perplexity", test=Path("swapped.tsv"))
    assert (found["ranking_accuracy"], found["verdict"], len(swapped) > 280) == (50, "ignores image", True)
