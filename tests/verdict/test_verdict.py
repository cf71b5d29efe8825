import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import mmtcheck as package
from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.outputs.run import LeftOut, Metadata, Run
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import by_draw
from mmtcheck.testsets.test_set import TestSet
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
    assert "It takes 6 photos to test a drop" in score(mmtcheck, four, four, list(map(flipped, four)))["reason"]
    right, wrong = ([*map(flipped, REFERENCES[:errors]), *REFERENCES[errors:]] for errors in (63, 60))
    reason = score(mmtcheck, REFERENCES, right, wrong)["reason"]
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
        (120, 1, "inconclusive", "There is no female reference"),
        (120, 0, "inconclusive", "There is no male reference"),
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
    from_python = package.score(REFERENCES, REFERENCES, [REFERENCES], scores={"comet": [right, wrong]})
    for record in (found, from_python):
        del record["provenance"]["command"]
    assert found == from_python
    reversed_ = score(mmtcheck, *[REFERENCES] * 3, flags=["--losses", "loss", "a", "b"])
    assert (reversed_["verdict"], "wrong photos do better" in reversed_["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [("comet", [1], "1 numbers"), ("comet", [1, "nan"], "line 2"), ("bleu", [1, 2], "cannot name")],
)
def test_bad_own_scores_are_refused(name, lines, message, mmtcheck):
    files = files_for(REFERENCES[:2], REFERENCES[:2])
    assert message in mmtcheck("score", *files, "--scores", name, write("numbers", *lines), status=2).err


@pytest.mark.parametrize(("system", "verdict"), [("hierattn", "uses image"), ("trgmul", "ignores image")])
def test_elliott_s_two_systems_come_out_as_in_his_paper(system, verdict, data_dir, mmtcheck):
    folder = data_dir / "elliott2018"
    files = ["--ref", folder / "val.de", "--hyp", folder / system / "congruent.txt", "--lang", "de", "--json"]
    found = json.loads(mmtcheck("score", *files, "--incongruent", *sorted((folder / system).glob("random?.txt"))).out)
    assert (found["verdict"], found["cautions"]) == (verdict, [])


def judged(references, run, settings=None, **columns):
    """As a check would, which knows every line's source and photo."""
    names = list(map(str, range(len(references))))
    test = TestSet(Path(), names, references, names, **columns)
    return evaluate(test, {"system": {1: run}}, load_settings(settings)).systems["system"]


def says_he(line):
    return line if line.startswith("He") else flipped(line)


def hedged(line):
    return says_he(line).replace("He ", "He or she ").replace(" his ", " his/her ")


def test_runs_of_neighbours_are_one_witness_unless_the_photos_are_named():
    wrong = [flipped(line) if 3 <= n < 13 else line for n, line in enumerate(REFERENCES)]
    unnamed = package.score(REFERENCES, REFERENCES, [wrong])
    assert (unnamed["verdict"], "up to 5 neighbouring lines" in unnamed["reason"]) == ("inconclusive", True)
    names = list(map(str, range(300)))
    assert "two neighbouring lines" in package.score(REFERENCES, REFERENCES, [wrong], images=names)["reason"]
    named = package.score(REFERENCES, REFERENCES, [wrong], images=names, sources=names)
    assert (named["verdict"], "neighbouring" in named["reason"]) == ("uses image", False)


@pytest.mark.parametrize("share", [0.2, 1])
def test_a_model_that_hedges_with_a_wrong_photo_looks(share):
    wrong = sometimes(hedged, REFERENCES, share, 0)
    found = package.score(REFERENCES, REFERENCES, [wrong])
    drop = 50 * sum(" or " in line for line in wrong) / 300
    assert (found["verdict"], found["gender_accuracy_drop"]) == ("uses image", pytest.approx(drop))
    assert f"gender accuracy falls by {drop:.1f} points" in found["reason"]


@pytest.mark.parametrize("male", [0.5, 0.8, 1])
def test_a_guess_is_no_better_than_a_hedge_however_many_men_there_are(male):
    references = captions(120, male)
    guesses, hedges = (list(map(change, references)) for change in (says_he, hedged))
    assert package.score(references, guesses, [hedges])["verdict"] == "inconclusive"


def test_likelihoods_that_move_and_never_cross_show_use_but_no_help():
    male = np.array([line.startswith("He") for line in REFERENCES])
    losses = {
        draw: np.c_[np.full(300, 10.0), 10 + np.where(male, 5, -5) + pull]
        for draw, pull in [("right", 2), ("wrong1", 0), ("none", 0)]
    }
    found = judged(REFERENCES, Run({}, losses=losses, made_here=True), rivals=list(map(flipped, REFERENCES)))
    assert (found.verdict, found.benefit, found.verdict_metric) == ("uses image", "does not help", "ranking_margin")
    assert (found.leading_metric, found.cells["ranking_margin"].drop.value) == ("ranking_accuracy", pytest.approx(2))


def test_noise_in_another_metric_does_not_keep_the_leading_one_from_ruling_an_effect_out():
    guesses = list(map(says_he, REFERENCES))
    outputs = [sometimes(lambda line: line.replace("near the", "by a"), guesses, 0.5, seed) for seed in range(2)]
    found = judged(REFERENCES, Run(by_draw(outputs[1], outputs[:1])))
    assert found.cells["bleu"].drop.high - found.cells["bleu"].drop.low > 2
    assert (found.verdict, found.at_most < 2, found.lines_needed) == ("ignores image", True, None)
    assert re.search(r"at most \d\.\d\d in BLEU", found.reason)


@pytest.mark.parametrize(("hidden", "lead"), [("colour", "hidden_accuracy"), ("gender", "gender_accuracy")])
def test_the_metric_that_leads_is_the_one_that_the_set_is_made_for(hidden, lead):
    settings = {"evaluation": {"hidden_words": hidden}}
    guesses = [re.sub("red|green|black", "blue", says_he(line)) for line in REFERENCES[:40]]
    assert judged(REFERENCES[:40], Run({"right": guesses, "wrong1": guesses}), settings).leading_metric == lead


@pytest.mark.parametrize(("output", "tells"), [(str, True), (says_he, False)])
def test_a_model_that_is_right_without_a_photo_is_told_that_the_text_tells(output, tells):
    found = judged(REFERENCES, Run({draw: list(map(output, REFERENCES)) for draw in ("right", "wrong1", "none")}))
    assert (found.verdict, "the text already tells" in found.reason) == ("ignores image", tells)
    assert "equal to its score without a photo" in found.reason


def test_an_open_verdict_says_how_many_lines_would_settle_it():
    few = captions(40)
    guesses = list(map(says_he, few))
    found = package.score(few, guesses, [guesses])
    assert (found["verdict"], found["lines_needed"], found["at_most"]) == ("inconclusive", 100, 5)
    # Each of two outputs errs on 2% of lines, so the drop varies by 20 points a line. A margin of 2 takes 1,000 or so.
    right, wrong = (sometimes(flipped, list(map(says_he, REFERENCES)), 0.02, seed) for seed in (1, 2))
    assert 800 < judged(REFERENCES, Run(by_draw(right, [wrong]))).lines_needed < 2500


def test_a_photo_in_doubt_is_not_ignored_and_one_that_was_left_out_counts_nowhere():
    outputs = dict.fromkeys(["right", "wrong1", "none"], [""] * 10 + REFERENCES[10:])
    metadata = Metadata(left_out=[LeftOut(image=str(photo), why="filtered") for photo in range(10)])
    found = judged(REFERENCES, Run(outputs, metadata=metadata, made_here=True))
    assert (found.verdict, found.benefit, found.cautions) == ("ignores image", "does not help", [])
    assert found.mean("gender_accuracy") == found.mean("chrf") == 100
    in_doubt = metadata.model_copy(update={"photo_in_doubt": True})
    found = judged(REFERENCES, Run(outputs, metadata=in_doubt, made_here=True))
    assert (found.verdict, found.benefit, "reaches the model" in found.reason) == ("inconclusive", "inconclusive", True)
