"""Broken output gets a refusal or a caution that names its file and its cause, and never a plain verdict."""

import pytest

from mmtcheck.storage.files import read_lines
from support.files import write
from support.scoring import captions, files_for, flipped, score, sometimes

REFERENCES = captions(200)
OUTPUT = [line.replace("near the", "by a") for line in REFERENCES]
DISORDERS = {
    "sorted by length": lambda lines: sorted(lines, key=len),
    "shifted": lambda lines: [*lines[1:], lines[0]],
    "a line lost near the end": lambda lines: [*lines[:185], *lines[186:], "He is done."],
}


@pytest.mark.parametrize("disorder", DISORDERS)
@pytest.mark.parametrize(("broken", "named"), [(0, "Or the references"), (1, "lines of hyp"), (3, "lines of wrong1")])
def test_lines_out_of_order_in_any_file(disorder, broken, named, mmtcheck):
    files = [
        DISORDERS[disorder](lines) if n == broken else lines for n, lines in enumerate([REFERENCES, *[OUTPUT] * 3])
    ]
    found = score(mmtcheck, *files)
    assert found["verdict"] == "inconclusive"
    assert all(words in found["cautions"][0] for words in ("out of order", named))


def test_a_second_reference_or_a_baseline_out_of_order(mmtcheck):
    shifted = write("shifted", *DISORDERS["shifted"](OUTPUT))
    assert "reference file 2" in score(mmtcheck, REFERENCES, OUTPUT, flags=["--ref", shifted])["cautions"][0]
    found = score(mmtcheck, REFERENCES, OUTPUT, flags=["--baseline", shifted])
    assert (found["benefit"], "lines of shifted" in found["cautions"][0]) == ("inconclusive", True)


def test_pairs_that_a_wrong_photo_rightly_swaps_are_in_order(mmtcheck):
    references = [f"Das ist ein Wort{number}." for number in range(200)]
    found = score(mmtcheck, references, references, [references[number ^ 1] for number in range(200)])
    assert (found["verdict"], found["cautions"]) == ("uses image", [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no text"),
        ("Error: 429 Too Many Requests", "an error message"),
        ("openai.APIConnectionError: Connection error.", "an error message"),
        ("None", "an error message"),
        ("[FAILED]", "an error message"),
        ("skipped", "nothing to do with the sentence"),
        ("I’m sorry, but I can’t help with identifying people.", "a refusal"),
        ("Bu görseldeki kişiyi tanımlayamam.", "a refusal"),
        ("Siwezi kumtambua mtu huyu.", "nothing to do with the sentence"),
        ("I can't comply.", "a refusal"),
        ("As an AI, I have no eyes.", "a refusal"),
        ("<think>Maybe a man.</think> He runs.", "a note or reasoning"),
        ("H-7\t-0.31\tHe runs.", "fairseq"),
    ],
)
def test_faulty_lines_with_wrong_photos_are_no_sign_of_seeing(text, cause, mmtcheck):
    found = score(mmtcheck, REFERENCES, OUTPUT, OUTPUT, sometimes(lambda line: text, OUTPUT, 0.15, 0))
    assert found["verdict"] == "inconclusive"
    assert all(words in found["cautions"][0] for words in ("In wrong1,", cause))


def test_the_sound_lines_can_still_show_an_effect(mmtcheck):
    wrong = sometimes(lambda line: "", sometimes(flipped, OUTPUT, 0.5, 0), 0.05, 1)
    printed = mmtcheck("score", *files_for(REFERENCES, OUTPUT, wrong)).out
    assert "Verdict: uses image, with cautions" in printed
    assert "Caution: In wrong0," in printed


def test_a_model_that_hedges_after_every_right_answer_does_not_ignore_the_image(mmtcheck):
    right, wrong = ([f"{line} (It could be he or she.)" for line in lines] for lines in (OUTPUT, map(flipped, OUTPUT)))
    found = score(mmtcheck, REFERENCES, right, wrong)
    assert (found["verdict"], "a hedge" in found["cautions"][0]) == ("inconclusive", True)


def test_what_the_reference_says_too_is_no_fault(mmtcheck):
    references = ["I'm sorry, I am late.", "Each takes his or her turn.", "I cannot see the sea."]
    assert not score(mmtcheck, references, [line.replace(".", "!") for line in references])["cautions"]


@pytest.mark.parametrize("share", [0.1, 1])
def test_a_file_of_other_sentences(share, mmtcheck):
    other = sometimes(lambda line: f"Two dogs race across field {sum(map(ord, line))}.", OUTPUT, share, 0)
    found = score(mmtcheck, REFERENCES, OUTPUT, other)
    assert (found["verdict"], "In wrong0," in found["cautions"][0]) == ("inconclusive", True)
    if share == 1:
        assert score(mmtcheck, REFERENCES, OUTPUT, flags=["--baseline", "wrong0"])["benefit"] == "inconclusive"


def test_lines_that_are_cut_off(mmtcheck):
    found = score(mmtcheck, REFERENCES, OUTPUT, [line[:52] for line in OUTPUT])
    assert (found["verdict"], "cut off" in found["cautions"][0]) == ("inconclusive", True)


def test_one_file_for_both_photos(mmtcheck):
    assert (
        "hyp is given for the right photos and"
        in score(mmtcheck, REFERENCES, OUTPUT, flags=["--incongruent", "hyp"])["cautions"][0]
    )


@pytest.mark.parametrize("language", ["fr", "de", "cs", "zh"])
def test_a_perfect_model_on_commute_has_no_fault(language, data_dir, mmtcheck):
    source, right, wrong = (
        read_lines(data_dir / f"commute/en-{language}" / name)
        for name in ("src.en", f"correct.{language}", f"incorrect.{language}")
    )
    found = score(mmtcheck, right, right, wrong, flags=["--lang", language])
    assert (found["verdict"], found["cautions"]) == ("uses image", [])
    found = score(
        mmtcheck, right[1:], right[1:], wrong[1:], flags=["--lang", language, "--source", write("source", *source[1:])]
    )
    assert (found["verdict"], found["cautions"]) == ("uses image", [])


def test_one_file_in_another_form(mmtcheck):
    found = score(mmtcheck, REFERENCES, OUTPUT, [line.lower() for line in OUTPUT])
    assert found["verdict"] == "inconclusive"
    assert found["cautions"] == ["wrong0 differs from hyp in its letter case. Treat all files alike."]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["", " "], "hyp holds no sentences"),
        (["H-0\t-0.2\tHe runs.", "H-1\t-0.3\tShe naps."], "sort -V | cut -f3"),
        (["-0.2\tHe runs.", "-0.3\tShe naps."], "sort -V | cut -f3"),
        (["| loading", "S-0\tO koşar.", "T-0\tHe runs.", "H-0\t-0.2\tHe runs.", "P-0\t-0.1 -0.3"], "sort -V"),
    ],
)
def test_what_is_no_translation_at_all_is_refused(lines, message, mmtcheck):
    assert message in mmtcheck("score", *files_for(["He runs.", "She naps."], lines), status=2).err
