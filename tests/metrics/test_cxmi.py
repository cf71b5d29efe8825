import math
import random
from pathlib import Path

import pytest

from mmtcheck.metrics.cxmi import Cxmi
from mmtcheck.outputs.files import RunFiles
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.test_set import TestSet

BIT = math.log(2)


def run_of(lines):
    """Each line is its tokens, each with the bits that the right photo saves. Two wrong photos have that mean."""

    def tokens(line, factor):
        ends = [sum(len(text) for text, _ in line[: number + 1]) for number in range(len(line))]
        return [(end, 5 + factor * bits * BIT) for end, (_, bits) in zip(ends, line, strict=True)]

    factors = {"right": 0, "wrong1": 0.5, "wrong2": 1.5, "blank": 99}
    references = ["".join(text for text, _ in line).removesuffix("$") for line in lines]
    run = Run({"right": references}, token_losses={d: [tokens(own, f) for own in lines] for d, f in factors.items()})
    return TestSet(Path(), references, references), run


def test_tokens_add_up_to_words_and_the_rest_counts_for_the_sentence_only():
    test, run = run_of([[("A", 0), (" wo", 1), ("man", 2), (" ", 0.5), ("naps", 0), (".", 4), ("$", 8)]])
    cxmi = Cxmi.of(test, [run])
    assert cxmi.mean_bits() == pytest.approx(15.5)
    assert cxmi.pieces_of(0) == [("A", 0), (" ", 0), ("woman", 3), (" ", 0), ("naps", 0.5), (".", 0)]


def test_without_spaces_a_token_is_a_word_and_the_bytes_of_a_character_are_one():
    test, run = run_of([[("一个", 0), ("女人", 2), ("跑", 1), ("", 0.5), ("。", 0)]])
    assert Cxmi.of(test, [run]).pieces_of(0) == [("一个", 0), ("女人", 2), ("跑", 1.5), ("。", 0)]


def test_the_words_are_those_that_beat_chance_the_most_bits_first():
    rng = random.Random(0)
    lines = [
        [("She", rng.gauss(1, 0.3)), (f" w{n % 30}", rng.gauss(0, 3)), (" red" if n % 5 else " blue", 2 + n % 5 / 2)]
        for n in range(200)
    ]
    test, run = run_of([*lines, [("Zebra", 20)]])
    words = Cxmi.of(test, [run]).decided_words()
    assert [(own.word, own.count) for own in words] == [("red", 160), ("she", 200), ("blue", 40)]
    assert words[0].bits == 160 * 3.25


def test_they_are_stored_with_the_run_and_a_model_without_them_has_none():
    test, run = run_of([[("He", 1)], [("She", 2)]])
    run.save(Path("run"))
    assert Cxmi.of(test, [RunFiles.at(Path("run")).read(test)]).mean_bits() == pytest.approx(1.5)
    assert Cxmi.of(test, [Run(run.translations)]) is None
