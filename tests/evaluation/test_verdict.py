import json
import random
from pathlib import Path

import pytest

import mmtcheck as package
from support.files import write
from support.scoring import captions, files_for, flipped, score, sometimes

REFERENCES = captions(300)


def test_a_blind_model_that_is_lucky_with_the_right_photos_is_not_said_to_use_them(mmtcheck):
    wrong = [sometimes(flipped, REFERENCES[:110], 0.02, seed) for seed in range(5)]
    found = score(mmtcheck, REFERENCES[:110], REFERENCES[:110], *wrong)
    assert found["gender_accuracy_drop_interval"][0] > 0
    assert found["verdict"] == "inconclusive"


def test_one_draw_given_five_times_is_one_draw(mmtcheck):
    wrong = [*map(flipped, REFERENCES[:4]), *REFERENCES[4:]]
    assert score(mmtcheck, REFERENCES, REFERENCES, *[wrong] * 5)["verdict"] == "inconclusive"


def test_a_trial_of_four_photos_is_said_to_be_too_small_and_a_rise_is_a_negative_drop(mmtcheck):
    four = REFERENCES[:4]
    assert "It takes 6 photos to test that" in score(mmtcheck, four, four, list(map(flipped, four)))["reason"]
    reason = score(mmtcheck, REFERENCES, [*map(flipped, REFERENCES[:3]), *REFERENCES[3:]], REFERENCES)["reason"]
    assert "rises by 1.0 points, which is a drop of -1.0 (" in reason


def test_a_real_effect_under_the_margin_is_slight(mmtcheck):
    references = [f"Die Lehrerin Nummer {n} steht seit heute früh vor der alten Schule am Fluss." for n in range(900)]
    wrong = [[line.replace("Lehrerin", "Lehrer") if n % 75 == 0 else line for n, line in enumerate(references)]]
    found = score(mmtcheck, references, references, *wrong, flags=["--lang", "de"])
    assert (found["verdict"], found["slight"], "slight" in found["reason"]) == ("uses image", True, True)


def test_where_few_references_are_female_they_still_count(mmtcheck):
    references = captions(500, male=0.94)
    seen = [line for line in references if line.startswith("She")][:9]
    right = [line if line in seen or line.startswith("He") else flipped(line) for line in references]
    wrong = [sometimes(lambda line: flipped(line) if line in seen else line, right, 0.94, seed) for seed in range(5)]
    found = score(mmtcheck, references, right, *wrong)
    assert found["gender_accuracy_drop"] < 2
    assert (found["verdict"], found["verdict_metric"], found["slight"]) == ("uses image", "balanced_accuracy", False)


@pytest.mark.parametrize(
    ("lines", "male", "verdict", "words"),
    [
        (120, 0.75, "ignores image", "Any effect is within"),
        (300, 0.9, "inconclusive", "30 photos with a female reference are too few"),
        (120, 1, "inconclusive", "No reference is female"),
        (120, 0, "inconclusive", "No reference is male"),
    ],
)
def test_too_few_of_one_gender_rule_nothing_out(lines, male, verdict, words):
    references = captions(lines, male)
    found = package.score(references, references, [references])
    assert (found["verdict"], words in found["reason"]) == (verdict, True)


@pytest.mark.parametrize(("drops", "using"), [([15], 1), ([15, 21], 2), ([10, 21, 30], 3), ([0, 10, 15, 21, 30], 4)])
def test_each_seed_is_tested_and_more_clear_drops_weaken_nothing(drops, using, mmtcheck):
    for name in ("source", "reference"):
        write(f"test/t/{name}.txt", *REFERENCES)
    write("test/t/images.right.txt", *range(300))
    write("test/t/images.wrong1.txt", *range(1, 301))
    for drop in drops:
        write(f"{drop}/t/right.txt", *REFERENCES)
        write(f"{drop}/t/wrong1.txt", *sometimes(flipped, REFERENCES, drop / 100, drop))
    mmtcheck("evaluate", "--test", "test/t", *(w for d in drops for w in ("--run", "m", d, d)), "-o", "e.json")
    found = json.loads(Path("e.json").read_text())["sets"]["t"]["systems"]["m"]
    assert (found["verdict"], found["seeds_using"]) == ("uses image", using)
    assert (f"in {using} of {len(drops)} seeds" in found["reason"]) == (len(drops) > 1)


@pytest.mark.parametrize(
    ("errors", "benefit"), [(None, None), (0.4, "helps"), (0.1, "does not help"), (0.11, "inconclusive")]
)
def test_wrong_photos_can_hurt_a_model_that_right_ones_do_not_help(errors, benefit, mmtcheck):
    right, wrong = (sometimes(flipped, REFERENCES, share, 1) for share in (0.1, 0.5))
    flags = ["--baseline", write("text", *sometimes(flipped, REFERENCES, errors, 1))] if errors else []
    found = score(mmtcheck, REFERENCES, right, wrong, flags=flags)
    assert (found["verdict"], found["benefit"]) == ("uses image", benefit)


def test_a_gain_that_any_photo_gives_is_not_credited_to_seeing(mmtcheck):
    found = score(
        mmtcheck, *[REFERENCES] * 3, flags=["--baseline", write("text", *sometimes(flipped, REFERENCES, 0.3, 1))]
    )
    assert (found["verdict"], found["benefit"], "any photo will do" in found["reason"]) == (
        "ignores image",
        "helps",
        True,
    )


def test_copying_the_source_is_scored_where_it_is_in_the_same_language(mmtcheck):
    sources = [f"They {line.partition(' ')[2]}" for line in REFERENCES]
    copied = score(mmtcheck, REFERENCES, REFERENCES, flags=["--source", write("source", *sources)])["copy"]
    assert copied["bleu"] == score(mmtcheck, REFERENCES, sources)["bleu"] < 100
    assert (
        score(mmtcheck, REFERENCES, REFERENCES, flags=["--source", write("source", *["O koşar."] * 300)])["copy"]
        is None
    )


def test_own_scores_can_carry_the_verdict_and_bar_ignoring(mmtcheck):
    rng = random.Random(0)
    right = [round(rng.uniform(0.6, 0.9), 4) for _ in REFERENCES]
    wrong = [value - 0.02 for value in right]
    comet = [*(f"hyp.txt\tSegment {n}\tscore: {value}" for n, value in enumerate(right)), "hyp.txt\tscore: 0.75"]
    sheet = ["COMET", *(str(value).replace(".", ",") for value in wrong), ""]
    found = score(mmtcheck, *[REFERENCES] * 3, flags=["--scores", "comet", write("a", *comet), write("b", *sheet)])
    assert (found["verdict"], found["verdict_metric"]) == ("uses image", "comet")
    assert (found["comet"], found["comet_drop"]) == pytest.approx((sum(right) / 300, 0.02))
    assert found == package.score(REFERENCES, REFERENCES, [REFERENCES], scores={"comet": [right, wrong]})
    reversed_ = score(mmtcheck, *[REFERENCES] * 3, flags=["--losses", "loss", "a", "b"])
    assert (reversed_["verdict"], "Wrong photos do better" in reversed_["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [("comet", [1], "1 numbers"), ("comet", [1, "nan"], "line 2"), ("bleu", [1, 2], "cannot name")],
)
def test_bad_own_scores_are_refused(name, lines, message, mmtcheck):
    files = files_for(REFERENCES[:2], REFERENCES[:2])
    assert message in mmtcheck("score", *files, "--scores", name, write("numbers", *lines), status=2).err


@pytest.mark.parametrize(("system", "uses"), [("hierattn", True), ("trgmul", False)])
def test_elliott_s_two_systems_come_out_as_in_his_paper(system, uses, data_dir, mmtcheck):
    folder = data_dir / "elliott2018"
    files = ["--ref", folder / "val.de", "--hyp", folder / system / "congruent.txt", "--lang", "de", "--json"]
    found = json.loads(mmtcheck("score", *files, "--incongruent", *sorted((folder / system).glob("random?.txt"))).out)
    assert (found["verdict"] == "uses image", found["cautions"]) == (uses, [])
