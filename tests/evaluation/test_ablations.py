"""The paper's further analysis, on outputs whose differences are known."""

from pathlib import Path

import pytest

from mmtcheck.corpora.rows import Row, write_rows
from mmtcheck.evaluation.comparison import ablation_pairs
from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.settings.studies import load_settings
from support.files import write
from support.scoring import captions, flipped, score
from support.seeing import neutral


def test_twins_differ_in_one_thing_alone():
    own = {"other": {"fusion": "gated", "word_dropout": 0.2, "feature_dropout": 0.5}}
    assert set(ablation_pairs(load_settings({"system_definitions": own}).system_definitions)) == {
        ("word_dropout", "gated_wd", "gated"),
        ("word_dropout", "concat_wd", "concat"),
        ("noise", "gated", "gated_noise"),
        ("noise", "concat", "concat_noise"),
    }


def test_a_system_is_tested_against_its_twin_and_changed_translations_are_counted(mmtcheck):
    lines = captions(200)
    write_rows(Path("pairs.tsv"), [Row(line, f"{n}.jpg", neutral(line), "test") for n, line in enumerate(lines)])
    mmtcheck("test-set", "pairs.tsv", "-o", "set", "--settings", "wrong_images: {draws: 1}")
    arguments = ["--word-dropout", "wd", "plain", "--noise", "plain", "noise"]
    for system, flips in {"wd": (0, 60), "plain": (0, 20), "noise": (50, 50)}.items():
        for condition, count in zip(("right", "wrong1"), flips, strict=True):
            write(f"{system}/set/{condition}.txt", *map(flipped, lines[:count]), *lines[count:])
        arguments += ["--run", system, 1, system]
    mmtcheck("evaluate", "--test", "set", *arguments, "-o", "evaluation.json")
    dropout, noise = CorpusResult.load(Path("evaluation.json")).sets["set"].controls
    same, larger, seen = (own["gender_accuracy"] for own in (dropout.scores, dropout.drops, noise.scores))
    assert (same.value, larger.value, seen.value) == pytest.approx((0, 20, 25))
    assert (same.p, larger.p < 0.01, seen.p < 0.01) == (1, True, True)
    assert [*dropout.changed, *noise.changed] == pytest.approx([60, 20, 20, 0])


def test_male_bias_is_the_output_s_male_share_less_the_references(mmtcheck):
    references = ["He runs.", "She runs.", "She naps.", "She eats.", "A dog naps."]
    output = ["He runs.", "He runs.", "She naps.", "They eat.", "He naps."]
    assert score(mmtcheck, references, output)["male_bias"] == pytest.approx(100 * (2 / 3 - 1 / 4))
