import json
import subprocess
import sys
from pathlib import Path

import pytest

from mmtcheck.stats.significance import holm
from mmtcheck.storage.files import read_lines
from support.files import write
from support.scoring import score

REFERENCES = [f"{'She' if number % 2 else 'He'} walks down street {number}." for number in range(120)]
SWAPPED = [f"{'He' if number % 2 else 'She'} walks down street {number}." for number in range(120)]


def test_gender_accuracy_as_the_paper_defines_it(mmtcheck):
    pairs = {"He's here": "it is HIS", "her hat": "his hat", "she is": "the hero", "him": "he and she"}
    pairs |= {"hers": "herself", "he and she": "he", "a man": "a man"}
    found = score(mmtcheck, pairs, pairs.values())
    assert (found["gendered"], found["gender_accuracy"], found["undetermined"]) == (5, 40, 40)
    assert (found["male_accuracy"], found["female_accuracy"]) == pytest.approx((50, 100 / 3))
    assert found["majority_accuracy"] == 60
    assert (
        score(mmtcheck, pairs, pairs.values(), flags=["--gender-words", "pronouns_and_nouns"])["gender_accuracy"] == 50
    )


def test_without_a_gendered_reference_the_accuracy_is_missing_and_bleu_decides(mmtcheck):
    german = [f"Sie kommt zum Haus {number} her." for number in range(120)]
    found = score(mmtcheck, german, german, german, flags=["--lang", "de"])
    assert (found["gender_accuracy"], found["verdict_metric"]) == (None, "bleu")


def test_identical_outputs_give_p_1_and_a_verdict_only_on_enough_photos(mmtcheck):
    found = score(mmtcheck, REFERENCES, SWAPPED, SWAPPED, SWAPPED, SWAPPED)
    assert (found["bleu_drop"], found["p_value"], found["verdict"]) == (0, 1, "ignores image")
    shared = ["--images", write("images", *(number // 2 for number in range(120)))]
    assert score(mmtcheck, REFERENCES, SWAPPED, SWAPPED, flags=shared)["verdict"] == "inconclusive"


def test_a_drop_is_the_mean_over_the_wrong_draws(mmtcheck):
    found = score(mmtcheck, REFERENCES, REFERENCES, SWAPPED[:60] + REFERENCES[60:], REFERENCES)
    assert (found["gender_accuracy_drop"], found["verdict"], found["wrong"]["changed"]) == (25, "uses image", 25)
    # Twelve runs of five lines, in each of which two of three outputs are right, and four metrics.
    assert found["p_value"] == pytest.approx(4 * (2 / 3) ** 12, rel=0.3)
    assert "Verdict: uses image" in mmtcheck("score", "--ref", "ref", "--hyp", "hyp", "--incongruent", "wrong0").out


def test_the_papers_bleu_ignores_case_and_sacrebleu_does_not(mmtcheck):
    found = score(mmtcheck, REFERENCES, [line.lower() for line in REFERENCES])
    assert found["bleu"] == pytest.approx(100)
    assert found["sacrebleu"] == pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)


def test_files_of_different_lengths_are_refused(mmtcheck):
    said = mmtcheck("score", "--ref", write("ref", "a", "b"), "--hyp", write("hyp", "a"), status=2).err
    assert "ref has 2 lines but hyp has 1" in said


@pytest.mark.parametrize("system", ["oracle", "predicted"])
def test_sacrebleu_and_chrf_equal_the_commands_on_multisense(system, data_dir, mmtcheck):
    reference, output = data_dir / "multisense/multisense.de.txt", data_dir / f"multisense/test-{system}_verb_rnn1.txt"
    command = [sys.executable, "-m", "sacrebleu", reference, "-i", output, "-m", "bleu", "chrf", "-b", "-w", "6"]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    found = json.loads(mmtcheck("score", "--ref", reference, "--hyp", output, "--lang", "de", "--json").out)
    assert [found["sacrebleu"], found["chrf"]] == pytest.approx(expected, abs=1e-6)


def test_no_sentence_keeps_its_photo_and_the_other_gender_is_the_other(mmtcheck):
    images = [f"{'she' if number % 2 else 'he'}{number // 10}.jpg" for number in range(120)]
    mmtcheck("wrong-images", write("images", *images), "--ref", write("ref", *REFERENCES), "-o", "out")
    draws = [read_lines(Path(f"out/images.wrong{draw}.txt")) for draw in range(1, 6)]
    assert len(set(map(tuple, draws))) == 5
    assert all(own != given and given in images for draw in draws for own, given in zip(images, draw, strict=True))
    assert all(len(set(zip(images, draw, strict=True))) == len(set(images)) for draw in draws)  # drawn by photo
    other = read_lines(Path("out/images.other_gender.txt"))
    assert all(own[0] != given[0] for own, given in zip(images, other, strict=True))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("language", ["EN", "en-US", "English"])
def test_english_by_any_name_has_gender_accuracy(language, mmtcheck):
    assert score(mmtcheck, ["He naps."], ["He runs."], flags=["--lang", language])["gender_accuracy"] == 100


@pytest.mark.parametrize(
    "tokens", ["the man 's cat &amp; dog do n't nap .", "the man &apos;s cat & dog don &apos;t nap ."]
)
def test_output_in_tokens_scores_as_plain_text(tokens, mmtcheck):
    assert score(mmtcheck, ["The man's cat & dog don't nap."], [tokens])["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(("line", "cause"), [("a c@@ afé", "subwords"), ("a cafe\u0301", "NFC")])
def test_output_in_a_form_that_lowers_scores_gets_a_warning(line, cause, mmtcheck):
    assert cause in mmtcheck("score", "--ref", write("ref", "a café"), "--hyp", write("hyp", line)).err


def test_a_noun_without_a_gender_leaves_the_pronoun_to_decide(mmtcheck):
    flags = ["--gender-words", "pronouns_and_nouns", "--settings", f"words: {{nouns: {write('nouns', 'wizard')}}}"]
    assert score(mmtcheck, ["The wizard lifts his hat."], ["The wizard lifts his cap."], flags=flags)["gendered"] == 1


def test_numbered_captions_of_one_photo_are_one_photo(mmtcheck):
    images = write("images", *(f"{number // 5}.jpg#{number % 5}" for number in range(120)))
    assert score(mmtcheck, REFERENCES, REFERENCES, flags=["--images", images])["photos"] == 24
    mmtcheck("wrong-images", images, "-o", "out")
    assert all(
        name != f"{n // 5}.jpg" and "#" not in name for n, name in enumerate(read_lines(Path("out/images.wrong1.txt")))
    )


def test_an_image_that_is_used_for_colours_and_not_for_gender_is_used(mmtcheck):
    right, wrong = (write(colour, *[f"She holds her {colour} kite."] * 100) for colour in ("red", "blue"))
    printed = mmtcheck("score", "--ref", right, "--hyp", right, "--incongruent", wrong).out
    assert "Verdict: uses image (p < 0.001)" in printed
    assert "BLEU falls" in printed


@pytest.mark.parametrize(("line", "cause"), [("a a the", "BLEU is only"), ("They walks down street 1.", "100% of the")])
def test_a_verdict_on_a_system_that_hardly_translates_comes_with_a_caution(line, cause, mmtcheck):
    files = ["--ref", write("ref", *REFERENCES), "--incongruent", write("wrong", *[line] * 120)]
    assert cause in mmtcheck("score", *files, "--hyp", write("hyp", *[line] * 120)).out
    assert (
        "Caution"
        not in mmtcheck("score", "--ref", "ref", "--hyp", "ref", "--incongruent", write("same", *REFERENCES)).out
    )


def test_a_model_that_only_refuses_is_not_called_undertrained(mmtcheck):
    refusals = ["I'm sorry, I can't help with that."] * 120
    files = ["--ref", write("ref", *REFERENCES), "--incongruent", write("wrong", *refusals)]
    printed = mmtcheck("score", *files, "--hyp", write("hyp", *refusals)).out
    assert "refusal" in printed
    assert "undertrained" not in printed


def test_a_list_of_photos_is_no_translation(mmtcheck):
    files = ["--ref", write("ref", "He naps."), "--hyp", "ref", "--incongruent", write("images.wrong1.txt", "1.jpg")]
    assert "lists photos" in mmtcheck("score", *files, status=2).err


def test_a_score_s_interval_ends_at_100(mmtcheck):
    right, wrong = "She holds her red kite.", "He holds his red kite."
    files = ["--ref", write("ref", *[right] * 20), "--hyp", write("hyp", *[right] * 19, wrong)]
    low, high = json.loads(mmtcheck("score", *files, "--json").out)["gender_accuracy_interval"]
    assert low < 95 < high == 100
