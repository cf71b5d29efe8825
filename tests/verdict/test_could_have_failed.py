"""`ignores image` needs a test that could have shown an effect, and every sentence about a result must be true."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mmtcheck
from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.outputs.run import Metadata, Reading, Run
from mmtcheck.report.claims import claim
from mmtcheck.report.overview import Overview
from mmtcheck.runner.scoring import score_runs
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.kinds import by_rival, by_word
from mmtcheck.testsets.test_set import TestSet
from support.scoring import captions, flipped, sometimes

SETTINGS = load_settings()
REFERENCES = captions(200)
GUESSES = [line if line.startswith("He") else flipped(line) for line in REFERENCES]
JOBS = ["Lehrer", "Maler", "Bäcker", "Fahrer", "Gärtner", "Pilot", "Student"]


def lines_of(references, **columns):
    names = list(map(str, range(len(references))))
    return TestSet(Path(), names, references, names, **columns)


def judged(run, references=REFERENCES, **columns):
    return evaluate(lines_of(references, **columns), {"system": {1: run}}, SETTINGS).systems["system"]


def claims(runs, **columns):
    results = score_runs({"captions": (lines_of(REFERENCES, **columns), runs)}, SETTINGS, "mmtcheck compare")
    return {cell.system: claim(results, cell) for cell in Overview(results).cells}, results


def test_an_accuracy_at_its_ceiling_does_not_lead():
    def reworded(line):
        return line.replace("near the", "by a")

    run = Run({"right": sometimes(reworded, REFERENCES, 0.5, 1), "wrong1": sometimes(reworded, REFERENCES, 0.5, 3)})
    found = judged(run)
    assert (found.verdict, found.leading_metric) == ("inconclusive", "bleu")
    assert "gender accuracy is at its ceiling" in found.reason


def ranked(right, wrong):
    losses = {"right": np.array(right, float), "wrong1": np.array(wrong, float)}
    return judged(Run({}, losses=losses, made_here=True), rivals=list(map(flipped, REFERENCES)))


GUESSED = np.array([(1, 2) if line.startswith("He") else (2, 1) for line in REFERENCES])


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        (GUESSED, GUESSED, "effect_ruled_out"),
        ([(1, 2)] * 200, [(1, 2)] * 200, "at_ceiling"),
        (GUESSED, GUESSED + 0.5, "translations_needed"),
    ],
)
def test_ranking_alone_says_it_only_if_the_translations_could_not_say_otherwise(right, wrong, reason):
    assert ranked(right, wrong).reason_code == reason


def german(women, lines=140):
    """References and their rivals."""
    pairs = [
        (f"Der {JOBS[n % 7]} wartet an Gleis {n}.", f"Die {JOBS[n % 7]}in wartet an Gleis {n}.") for n in range(lines)
    ]
    return zip(*(pair[::-1] if n < women else pair for n, pair in enumerate(pairs)), strict=True)


@pytest.mark.parametrize(("women", "reason"), [(0, "gender_missing"), (20, "gender_rare"), (60, "effect_ruled_out")])
def test_the_guards_for_a_rare_gender_hold_in_german(women, reason):
    references, rivals = german(women)
    men, _ = german(0)
    found = judged(Run({"right": men, "wrong1": men}), references, rivals=rivals, language="de")
    assert found.reason_code == reason


def test_words_show_the_two_kinds_too():
    references, _ = german(0)
    found = judged(Run({"right": references, "wrong1": references}), references, words=["Der"] * 140, language="de")
    assert "There is no reference without 'der'" in found.reason


def test_kinds_are_told_by_endings_in_any_script_and_not_made_up():
    kinds = by_rival(["Врач пришёл"] * 12 + ["Врач пришла"] * 3, ["Врач пришла"] * 12 + ["Врач пришёл"] * 3)
    assert kinds.of_line == [0] * 12 + [1] * 3
    assert by_rival(["他在跑"] * 12, ["她在跑"] * 12).of_line == [0] * 12
    assert sum(by_rival(["他在跑", "她在跑"] * 6, ["她在跑", "他在跑"] * 6).of_line) == 6
    assert by_rival([f"Ein {job}" for job in JOBS], [f"Ein {job}" for job in JOBS[::-1]]) is None
    assert by_word(JOBS) is None


def test_answers_that_never_differ_come_with_a_hint():
    assert (
        "check that your function or server passes the photo on"
        in judged(Run({"right": GUESSES, "wrong1": GUESSES})).reason
    )
    changed = [GUESSES[0].replace("near", "by"), *GUESSES[1:]]
    assert "Nothing ever changed" not in judged(Run({"right": GUESSES, "wrong1": changed})).reason


@pytest.mark.parametrize(
    ("scored", "other", "may_be_draft", "verdict"),
    [
        ("sees", "blind", False, "inconclusive"),
        ("sees", "blind", True, "uses image"),
        ("blind", "sees", True, "inconclusive"),
        ("blind", "blind", False, "ignores image"),
    ],
)
def test_a_verdict_that_depends_on_the_reading_is_none(scored, other, may_be_draft, verdict):
    outputs = {"sees": [REFERENCES, list(map(flipped, REFERENCES))], "blind": [GUESSES, GUESSES]}
    texts = {draw: dict(enumerate(lines)) for draw, lines in zip(["right", "wrong1"], outputs[other], strict=True)}
    metadata = Metadata(readings=[Reading(texts=texts, may_be_draft=may_be_draft)])
    found = judged(Run(dict(zip(["right", "wrong1"], outputs[scored], strict=True)), metadata=metadata, made_here=True))
    assert found.verdict == verdict
    assert ("--prompt" in found.reason) == (verdict == "inconclusive")


def test_an_effect_in_the_wrong_direction_is_stated():
    said, results = claims({"swapped": Run({"right": GUESSES, "wrong1": REFERENCES})})
    assert results.cell("captions", "swapped").verdict == "inconclusive"
    assert "wrong photos raise the gender accuracy of swapped by 50.0 points" in said["swapped"]


def test_refusing_wrong_photos_is_stated_as_an_effect():
    wrong = ["I cannot help with that."] * 160 + GUESSES[160:]
    found = judged(Run({"right": GUESSES, "wrong1": wrong}))
    assert (found.verdict, found.reason_code) == ("inconclusive", "uneven_refusals")
    assert "answers that hold a translation falls by 80.0 points" in found.reason


def test_in_a_table_each_claim_says_that_it_stands_alone():
    lucky = [flipped(line) if n < 7 else line for n, line in enumerate(REFERENCES)]
    runs = {f"blind{n}": Run({"right": GUESSES, "wrong1": GUESSES}) for n in range(11)}
    said, results = claims(runs | {"lucky": Run({"right": REFERENCES, "wrong1": lucky})})
    assert all("stands alone: it is not corrected for being one of 12" in text for text in said.values())
    assert f"would give p = {12 * results.cell('captions', 'lucky').p_value:.2g}" in said["lucky"]
    assert Overview(results).cells[-1].qualifiers[-1] == "may be chance among so many"
    assert "stands alone" not in claims({"blind": runs["blind0"]})[0]["blind"]


def test_sharper_logits_are_not_better():
    soft = Run({}, losses={"right": GUESSED * [1, 1.5], "wrong1": GUESSED * [1, 1.5]}, made_here=True)
    sharp = replace(soft, losses={draw: 4 * losses for draw, losses in soft.losses.items()})
    result = evaluate(lines_of(REFERENCES), {"soft": {1: soft}, "sharp": {1: sharp}}, SETTINGS, baseline="soft")
    assert [(pair.metric, pair.difference.value) for pair in result.pairs] == [("ranking_accuracy", 0)]
    assert result.systems["sharp"].cells["ranking_margin"].gain is None


def test_a_perfect_score_has_an_interval():
    low, high = mmtcheck.score(REFERENCES, REFERENCES)["gender_accuracy_interval"]
    assert (low, high) == (pytest.approx(100 * 200 / (200 + 1.645**2), abs=0.1), 100)  # Wilson's


def test_copies_of_a_photo_that_a_run_reports_are_one_photo():
    same = {str(line): str(line - line % 5) for line in range(200) if line % 5}
    run = Run({"right": GUESSES, "wrong1": GUESSES}, metadata=Metadata(same_photos=same))
    assert judged(run).reason_code == "too_few_photos"
