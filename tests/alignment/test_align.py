import json
from pathlib import Path

import numpy as np
import pytest

from mmtcheck.alignment.comparison import paired_p_value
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


def test_the_paired_test_is_the_sign_test_when_all_differences_are_alike():
    assert paired_p_value(np.zeros(20)) == 1
    assert paired_p_value(np.ones(5)) == pytest.approx(2 / 2**5, abs=0.01)


def test_eflomal_s_links_are_named_for_it(mmtcheck):
    pytest.importorskip("eflomal", reason="needs the extra `eflomal`")
    mmtcheck("generate-bitext", "-o", ".")
    options = ["--train", "dev.source", "dev.target", *TEST, "--gold", "test.gold", "--method", "word", "--eflomal"]
    found = json.loads(mmtcheck("align", *options, "--json").out)
    assert (found["links"], found["f1"] > 0.6) == ("eflomal", True)


@pytest.mark.parametrize(
    ("language", "train", "swapped", "least"),
    [("fr", "train20k", False, 0.73), ("zh", "train", False, 0.63), ("zh", "train", True, 0.6)],
)
def test_spa_on_real_gold(mmtcheck, data_dir, language, train, swapped, least):
    folder, sides = Path(data_dir, f"alignment/{language}-en"), ["en", language] if swapped else [language, "en"]
    files = ["--train", *(folder / f"{train}.{s}.xz" for s in sides), "--test", *(folder / f"test.{s}" for s in sides)]
    options = ["--gold", folder / "test.gold", "--json", *["--reverse-links"] * swapped]
    assert json.loads(mmtcheck("align", *files, *options).out)["f1"] >= least
