from itertools import product
from pathlib import Path

import numpy as np
import pytest

from mmtcheck import Aligner, InputError
from mmtcheck.alignment.hmm import FROM_NO_WORD, MAX_JUMP, first_jumps, hmm
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.word_tables import read_word_tables
from support.files import write

FRENCH = ["la maison bleue", "la maison rouge", "la fleur bleue", "une fleur rouge", "une maison", "la fleur"] * 5
ENGLISH = ["the blue house", "the red house", "the blue flower", "a red flower", "a house", "the flower"] * 5


def test_the_hmm_sums_over_all_paths():
    rng, jumps = np.random.default_rng(0), first_jumps()
    emissions, unlinked = rng.random((4, 3), np.float32), rng.random(4, np.float32)

    def move(last, to):
        return (1 - FROM_NO_WORD) * jumps[MAX_JUMP + to - last] / jumps[MAX_JUMP + np.arange(4) - last].sum()

    expected, total = np.zeros((4, 3)), 0
    for path in product([None, 0, 1, 2], repeat=4):
        chance, last = 1, -1
        for j, i in enumerate(path):
            chance *= FROM_NO_WORD * unlinked[j] if i is None else move(last, i) * emissions[j, i]
            last = last if i is None else i
        total += (chance := chance * move(last, 3))
        expected += chance * (np.array(path)[:, None] == np.arange(3))
    assert hmm(emissions, unlinked, jumps, np.zeros_like(jumps)) == pytest.approx(expected / total, abs=1e-5)


def test_the_api_learns_aligns_and_saves():
    Aligner.train(FRENCH, ENGLISH).save("words.safetensors")
    aligner = Aligner.load("words.safetensors")
    assert aligner.align("Une maison bleue", "A Blue House", 1, 2) == ([1, 2], "Blue House")
    assert aligner.align("une maison bleue", "a blue house", 2, 2, method="word").text == "blue"
    with pytest.raises(InputError, match="no fragment of a sentence of 2 words"):
        aligner.align("une maison", "a house", 1, 2)


def test_a_cut_off_dictionary_is_named():
    Aligner.train(FRENCH, ENGLISH).save(path := Path("words.safetensors"))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"words\.safetensors.*cut off"):
        Aligner.load(path)


@pytest.mark.parametrize(
    "lines",
    [
        ["le the 0.6", "la the 0.2", ", , 1"],
        ["My dictionary", "", "source\ttarget\tprobability", "LE\tThe\t0.6", "la\tthe\t2e-1", ",\t,\t1", ""],
        ["le,the,0.6", "la, the, 0.2", '",",",",1', ",,"],
        ["le;the;0,6", "la;the;0,2", ",;,;1"],
    ],
)
def test_a_user_s_table_gives_both_directions(lines):
    dictionary = read_word_tables(write("table.txt", *lines))
    forward, backward = dictionary.tables(dictionary.look_up(["le", "la", ",", "new"], ["the", ","])[2])
    assert forward == pytest.approx(np.array([[0.6, 0], [0.2, 0], [0, 1], [0, 0]]))
    assert backward == pytest.approx(np.array([[0.75, 0], [0.25, 0], [0, 1], [0, 0]]))
    assert (Pair(dictionary, ["le", "la", ","], ["the", ","]).forward == forward[:3]).all()


def test_a_second_table_is_the_other_direction():
    dictionary = read_word_tables(write("there", "le the 0.6"), write("back", "the le 0.3"))
    assert Pair(dictionary, ["le"], ["the"]).backward.item() == pytest.approx(0.3)


@pytest.mark.parametrize("line", ["la the 7", "la 0.2", "la the nan"])
def test_a_bad_line_of_a_table_is_named(line):
    with pytest.raises(InputError, match="line 2"):
        read_word_tables(write("table.txt", "le the 0.6", line))
