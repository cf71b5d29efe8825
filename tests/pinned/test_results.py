"""The numbers and sentences that users get stay as they are, whatever changes inside the package.

These tests use only the commands and `import mmtcheck`. The pins in results/ record what the code gave, and do not
show that it is right. `make pins` leaves them alone. When a result is meant to change, pin it anew and read the diff:

    MMTCHECK_PIN=1 pytest tests/pinned
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from mmtcheck import check, score
from pinned import pinned_models
from pinned.comparison import check_result, check_table, differences
from pinned.inputs import captions, in_pairs, numbers, translated, write, write_models, write_outputs, write_test
from support.chat_server import chat_server
from support.files import unpack

TEST_FILES = ["--ref", "reference.txt", "--source", "source.txt", "--images", "images.txt"]
# The smoke study's, in a copy that `make pins` does not replace. A network's output differs between CPUs.
TRANSLATIONS = Path(__file__).with_name("smoke_translations.tar.xz")


@pytest.fixture
def printed(mmtcheck):
    return lambda *arguments: json.loads(mmtcheck(*arguments, "--json").out)


def test_a_function_that_wraps_and_refuses_answers_keeps_its_result(printed):
    write_models()
    test = write_test("people", captions(60), rivals=False)
    check_result("chatty_function", printed("check", test, "--model", "pinned_models:chatty"))


def test_a_function_with_a_loss_keeps_its_result_on_pairs():
    write_models()
    check_result("function_with_loss", check(write_test("pairs", in_pairs(captions(24))), "pinned_models:ranks"))


@pytest.mark.parametrize(("name", "likelihoods"), [("endpoint", None), ("endpoint_with_likelihoods", "vllm")])
def test_an_endpoint_keeps_its_result(printed, name, likelihoods):
    test = write_test("people", captions(32))
    with chat_server(model=pinned_models.sees, likelihoods=likelihoods) as server:
        flags = ["--model", "served", "--url", f"{server.url}/v1", "--settings", "wrong_images: {draws: 2}"]
        check_result(name, printed("check", test, *flags))


@pytest.mark.parametrize("model", ["sees", "blind"])
def test_a_quick_check_stops_at_the_same_line_with_the_same_result(printed, model):
    write_models()
    test = write_test("people", captions(300))
    check_result(f"quick_{model}", printed("check", test, "--model", f"pinned_models:{model}", "--quick"))


def test_a_table_of_models_prompts_and_test_sets_keeps_its_results(printed):
    write_models()
    tests = [write_test("people", captions(40), rivals=False), write_test("pairs", in_pairs(captions(12)))]
    models = ["--model", "pinned_models:ranks", "--model", "pinned_models:blind"]
    prompts = ["--prompt", "{source}", "--prompt", "{source} Really."]
    check_result("several", printed("check", *tests, *models, *prompts, "-o", "out"))
    check_table("several_table", "out/table.tsv")


def test_the_command_score_keeps_its_result(printed):
    count = len(write_outputs())
    means = {"right": 0.2, "wrong1": 0, "wrong2": 0}
    own = [write(f"{name}.comet", numbers(count, mean, name)) for name, mean in means.items()]
    outputs = ["--hyp", "seeing/right.txt", "--incongruent", "seeing/wrong1.txt", "seeing/wrong2.txt"]
    controls = ["--blank", "seeing/blank.txt", "--other-gender", "seeing/other_gender.txt", "--baseline", "text.txt"]
    check_result("score", printed("score", *TEST_FILES, *outputs, *controls, "--scores", "comet", *own))


def test_the_function_score_keeps_its_result_where_the_photos_are_not_named():
    references = captions(90)
    right, wrong = translated(references, 0.4, "right"), translated(references, 0.42, "wrong")
    check_result("score_without_photos", score(references, right, [wrong]))


def test_compare_keeps_its_result(printed):
    write_outputs()
    systems = ["text=text.txt", "seeing=seeing", "blind=blind"]
    check_result("compare", printed("compare", *TEST_FILES, *systems, "--baseline", "text"))


def test_rank_keeps_its_result(printed):
    test = write_test("pairs", in_pairs(captions(50)))
    correct, incorrect = write("correct.txt", numbers(100, 2, 1)), write("incorrect.txt", numbers(100, 2.2, 2))
    check_result("rank", printed("rank", test, "--correct", correct, "--incorrect", incorrect, "--perplexity"))


def test_the_smoke_study_keeps_its_evaluation_and_its_table(smoke, mmtcheck):
    shutil.copytree(smoke / "results", "results", ignore=shutil.ignore_patterns("evaluation.json", "table2.tsv"))
    unpack(TRANSLATIONS)
    jobs = [json.loads(path.read_text()) for path in smoke.glob(".snakemake/metadata/*")]
    commands = {job["rule"]: job["shellcmd"] for job in jobs}
    for rule in ("evaluate", "tables"):
        mmtcheck(*shlex.split(commands[rule])[1:])
    evaluation = json.loads(Path("results/smoke/synthetic/evaluation.json").read_text())
    assert len(evaluation["sets"]["synthetic"]["pairs"]) == 60  # 10 pairs of systems, in 6 metrics
    check_result("smoke_evaluation", evaluation)
    check_table("smoke_table2", "results/smoke/table2.tsv")


def test_a_new_key_and_a_last_digit_are_no_difference():
    assert not list(differences({"rows": [{"bleu": 0.3}]}, {"rows": [{"bleu": 0.1 + 0.2, "new": 1}]}))


@pytest.mark.parametrize(
    ("pinned", "found"),
    [({"p": None}, {}), (1.0, 1.00000001), (1e-20, 2e-20), (0.0, None), (1, True), ([], ["caution"]), ("uses", "use")],
)
def test_any_other_change_is_a_difference(pinned, found):
    assert list(differences(pinned, found))
