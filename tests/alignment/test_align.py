import json
from pathlib import Path

import numpy as np
import pytest

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.comparison import error_rate, paired_p_value
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.training import train_dictionary
from support.files import write

TEST = ["--test", "test.source", "test.target"]
GIVEN = ["--dictionary", "table.txt", *TEST]


@pytest.fixture
def reversed_pair():
    write("table.txt", *(f"s{n} t{n} 0.9" for n in range(4)))
    write("test.source", "s0 s1 s2 s3")
    write("test.target", "t3 t2 t1 t0 t9")


def test_without_gold_it_prints_each_fragment(mmtcheck, reversed_pair):
    assert mmtcheck("align", *GIVEN, "--method", "SPA-basic").out.splitlines()[:2] == [
        "line\tfirst\tlast\tsource\tpositions\ttarget",
        "1\t0\t2\ts0 s1 s2\t1 2 3\tt2 t1 t0",
    ]


@pytest.mark.parametrize(
    ("options", "f1"),
    [
        # The fragments 0-2, 0-3 and 1-3 have the gold {0, 4}, {0, 4} and {4}.
        (["--method", "word", "--links", "mine.links"], (2 / 3 + 2 / 3 + 0) / 3),
        (["--method", "word", "--links", "mine.links", "--sure-only"], 1),
        (["--method", "word-span", "--links", "gold.links"], (4 / 7 + 4 / 7 + 1) / 3),
        (["--method", "oracle"], (2 / 3 + 2 / 3 + 1) / 3),
    ],
)
def test_f1_is_the_mean_over_fragments_with_a_gold_link(mmtcheck, reversed_pair, options, f1):
    write("mine.links", "0-0")
    found = json.loads(mmtcheck("align", *GIVEN, "--gold", write("gold.links", "0-0 1?4"), *options, "--json").out)
    assert found["f1"] == pytest.approx(f1)
    assert found.get("links") == (options[3] if "--links" in options else None)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("gold.links", ["0-0 4-1"], "gold.links, line 1: the link 4-1 lies outside"),
        ("gold.links", ["0:0"], "gold.links, line 1: '0:0' is not a link"),
        ("gold.links", ["0-0", "0-0"], "from line 2 they do not match"),
        ("gold.links", [""], "nothing to measure"),
        ("test.target", ["t3", "t2"], "line 2 has no translation"),
        ("test.source", ["s0 " * 201], "test.source, line 1: 201 words, and the limit is 200"),
    ],
)
def test_bad_input_is_named_with_its_line(mmtcheck, reversed_pair, name, lines, message):
    write("gold.links", "0-0")
    write(name, *lines)
    assert message in mmtcheck("align", *GIVEN, "--gold", "gold.links", status=2).err


def test_a_file_of_both_sides_with_links_from_1_scores_as_its_converted_form(mmtcheck, reversed_pair):
    write("pairs.txt", "s0 s1 s2 s3 ||| t3 t2 t1 t0 t9", "")
    converted = mmtcheck("align", *GIVEN, "--gold", write("zero.links", "0-3 1?4 3-0")).out
    command = ["align", "--dictionary", "table.txt", "--gold", write("one.links", "1-4 2p5 4-1"), "--test", "pairs.txt"]
    assert mmtcheck(*command, "--one-based").out == mmtcheck(*command, "pairs.txt", "--one-based").out == converted
    assert "seem to count from 1, with the source word first: give --one-based." in mmtcheck(*command, status=2).err
    assert "Give that one file alone" in mmtcheck(*command, "test.target", status=2).err
    write("pairs.txt", "s0 s1 s2 s3")
    assert "pairs.txt, line 1: one file for both sides" in mmtcheck(*command, status=2).err


@pytest.mark.parametrize("mark", ["\t", ", ", ";", " ||| ", " "])
def test_a_lexicon_teaches_words_that_the_training_text_lacks(mmtcheck, mark):
    write("train.txt", "le chat ||| the cat")
    write("lexicon.txt", "", *(f"Mot{n}{mark}word{n}" for n in range(9)), "")
    mmtcheck("dictionary", "--train", "train.txt", "--lexicon", "lexicon.txt", "-o", "d.safetensors")
    assert Dictionary.load(Path("d.safetensors")).translations("mot7", 2) == ["word7"]


def test_an_unseen_pair_links_its_new_words_by_their_stems_and_their_place():
    text = Bitext.of(
        ["le chat dort", "le chien mange", "le chat mange"] * 9, ["the cat sleeps", "the dog eats", "the cat eats"] * 9
    )
    dictionary = train_dictionary(text)
    assert dictionary.rarities[0][dictionary.source_words.index("dort")] == pytest.approx(1 / 10, abs=0.02)
    assert Pair(dictionary, ["le", "zèbre", "mange"], ["the", "zebra", "eats"]).forward[1, 1] > 0.3
    assert Pair(dictionary, ["chats", "mangent"], ["eats", "cat"]).forward.argmax(axis=1).tolist() == [1, 0]
    source, target = next(iter(text))
    assert (
        Pair(dictionary, source, target).forward == dictionary.tables(dictionary.look_up(source, target)[2])[0]
    ).all()


def test_the_error_rate_is_och_and_ney_s():
    found, sure, possible = np.array([[[1, 1, 1, 0, 0]], [[1, 0, 0, 1, 0]], [[1, 1, 0, 1, 1]]], bool)[:, None]
    assert error_rate(found, sure, possible) == pytest.approx(1 - (1 + 2) / (3 + 2))


def test_the_paired_test_is_the_sign_test_when_all_differences_are_alike():
    assert paired_p_value(np.zeros(20)) == 1
    assert paired_p_value(np.ones(5)) == pytest.approx(2 / 2**5, abs=0.01)


@pytest.mark.parametrize("unseen", [[], ["--unseen"]])
def test_eflomal_s_links_are_named_for_it(mmtcheck, unseen):
    pytest.importorskip("eflomal", reason="needs the extra `eflomal`")
    mmtcheck("generate-bitext", "-o", ".")
    options = ["--train", "dev.source", "dev.target", *TEST, "--gold", "test.gold", "--method", "word", "--eflomal"]
    found = json.loads(mmtcheck("align", *options, *unseen, "--json").out)
    assert (found["links"], found["f1"] > 0.6) == ("eflomal", True)


@pytest.mark.parametrize(
    ("language", "train", "flags", "least"),
    [("fr", "train20k", ["--unseen"], 0.75), ("zh", "train", [], 0.63), ("zh", "train", ["--reverse-links"], 0.6)],
)
def test_spa_on_real_gold(mmtcheck, data_dir, language, train, flags, least):
    swapped = "--reverse-links" in flags
    folder, sides = Path(data_dir, f"alignment/{language}-en"), ["en", language] if swapped else [language, "en"]
    files = ["--train", *(folder / f"{train}.{s}.xz" for s in sides), "--test", *(folder / f"test.{s}" for s in sides)]
    options = ["--gold", folder / "test.gold", "--json", *flags]
    assert json.loads(mmtcheck("align", *files, *options).out)["f1"] >= least
