"""Any language, several references, and files as they come: the scores are those of sacrebleu's command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mmtcheck.storage.files import read_lines
from support.files import write
from support.scoring import files_for, score

TEXTS = {
    "zh": (
        ["一个女孩在公园里骑红色的自行车。", "两只狗在雪地里跑。"],
        ["一个男孩在公园里骑红色自行车。", "两只狗在草地上跑。"],
    ),
    "ja": (
        ["女の子が公園で赤い自転車に乗っている。", "犬が雪の中を走る。"],
        ["男の子が公園で赤い自転車に乗っている。", "犬が草の上を走る。"],
    ),
    "ko": (
        ["소녀가 공원에서 빨간 자전거를 타고 있다.", "개가 눈 속을 달린다."],
        ["소년이 공원에서 빨간 자전거를 타고 있다.", "개가 달린다."],
    ),
    "hi": (
        ["एक लड़की पार्क में लाल साइकिल चला रही है।", "कुत्ता बर्फ में दौड़ता है।"],
        ["एक लड़का पार्क में लाल साइकिल चला रहा है।", "कुत्ता दौड़ता है।"],
    ),
}


def sacrebleu(*arguments):
    command = [sys.executable, "-m", "sacrebleu", *arguments, "-i", "hyp", "-m", "bleu", "chrf", "-b", "-w", "6"]
    return pytest.approx(json.loads(subprocess.run(command, capture_output=True, check=True).stdout), abs=1e-6)


@pytest.mark.parametrize("language", TEXTS)
def test_bleu_takes_the_language_s_tokeniser(language, mmtcheck):
    found = score(mmtcheck, *TEXTS[language], flags=["--lang", language])
    assert [found["sacrebleu"], found["chrf"]] == sacrebleu("ref", "-l", f"en-{language}")
    assert (found["bleu"] > 20, found["cautions"]) == (True, [])


def test_unspaced_text_without_its_language_gets_a_caution_and_chrf_still_decides(mmtcheck):
    right, wrong = ([f"{line}{number}" for number in range(50) for line in lines] for lines in TEXTS["ja"])
    found = score(mmtcheck, right, right, wrong)
    assert (found["verdict"], "zh or ja" in found["cautions"][0]) == ("uses image", True)


def test_gender_words_in_an_indic_script_keep_their_vowels(mmtcheck):
    words = f"words: {{pronouns: {write('words', 'लड़की,female', 'लड़का,male')}}}"
    found = score(mmtcheck, *TEXTS["hi"], flags=["--lang", "hi", "--settings", words])
    assert (found["gendered"], found["gender_accuracy"], found["undetermined"]) == (1, 0, 0)


def test_every_reference_counts(mmtcheck):
    second = write("second", "A child cycles in the park.", "Two dogs are running through deep snow.")
    first, output = (
        ["A girl rides a bike.", "Two dogs run."],
        ["A child rides a bike in the park.", "Two dogs are running."],
    )
    found = score(mmtcheck, first, output, flags=["--ref", second])
    assert [found["sacrebleu"], found["chrf"]] == sacrebleu("ref", "second")
    assert "nrefs:2" in found["signatures"]["sacrebleu"]


def test_output_in_lower_case_also_gets_sacrebleu_without_case(mmtcheck):
    found = score(mmtcheck, ["Ein Mann fährt Rad im Park."], ["ein mann fährt rad im wald."], flags=["--lang", "de"])
    assert [found["sacrebleu_lowercase"], found["chrf"]] == sacrebleu("ref", "-lc")
    assert "case:lc" in found["signatures"]["sacrebleu_lowercase"]
    assert score(mmtcheck, ["Ein Mann."], ["Ein Kind."])["sacrebleu_lowercase"] is None


@pytest.mark.parametrize("content", [b"a\rb\nc\n", b"a b\r\nc\r\n", b"a b\rc\r", b"a\rb\r\nc"])
def test_only_lf_ends_a_line_in_a_file_that_has_one(content):
    Path("text").write_bytes(content)
    assert read_lines(Path("text")) == ["a b", "c"]


def test_a_repeated_flag_is_not_dropped(mmtcheck):
    files = files_for(["He naps."], ["He naps."])
    assert "--hyp is given twice" in mmtcheck("score", *files, "--hyp", "ref", status=2).err
    mmtcheck("score", *files, "--hyp", "hyp")


def test_wrong_images_takes_the_gender_words_that_score_does(mmtcheck):
    files = [
        write("images", "m.jpg", "w.jpg", "b.jpg"),
        "--ref",
        write("ref", "A man.", "A woman.", "A boy."),
        "-o",
        "out",
    ]
    mmtcheck("wrong-images", *files, "--gender-words", "pronouns_and_nouns")
    assert read_lines(Path("out/images.other_gender.txt"))[::2] == ["w.jpg", "w.jpg"]
