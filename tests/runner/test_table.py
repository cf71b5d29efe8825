"""Several models, prompts and test sets in one command."""

import json
import shutil
from pathlib import Path

import mmtcheck as package
from support.chat_server import chat_server
from support.files import table, write
from support.seeing import coloured_test

FEW_DRAWS = ["--settings", "{wrong_images: {draws: 1}, evaluation: {resamples: 100, permutations: 1000}}"]
PROMPTED = """
def needs_a_hint(prompt, photo=None):
    return sees(prompt.removeprefix("Look: "), photo if prompt.startswith("Look") else None)


def breaks(prompt, photo):
    return 1 / 0


def length(source, translation, reference):
    return -abs(len(translation) - len(reference))
"""


def calls():
    count = len(Path("calls").read_text().splitlines())
    Path("calls").write_text("")
    return count


def test_rows_are_models_by_prompts_and_a_cell_that_fails_loses_no_other(mmtcheck):
    references = coloured_test(24)
    write("models.py", Path("models.py").read_text(), PROMPTED)
    shutil.copytree("images", "other/images")
    header, *lines = Path("test.tsv").read_text().splitlines()
    by_gender = [line for _, line in sorted(zip(references, lines, strict=True))]
    write("other/test.tsv", header, *by_gender[:6], *by_gender[-6:])
    command = ["check", "test.tsv", "other/test.tsv", "--prompt", "{source}", "--prompt", "Look: {source}", *FEW_DRAWS]
    command += ["--model", "models:needs_a_hint", "--model", "models:breaks", "--metric", "models:length"]
    done = mmtcheck(*command, "-o", "out", "--json", status=1)
    results = json.loads(done.out)
    assert [(own["model"][7:], own["prompt"][:4], own["test"], own.get("gender_accuracy")) for own in results[:5]] == [
        ("needs_a_hint", "{sou", "test.tsv", 50),
        ("needs_a_hint", "{sou", "other/test.tsv", 50),
        ("needs_a_hint", "Look", "test.tsv", 100),
        ("needs_a_hint", "Look", "other/test.tsv", 100),
        ("breaks", "{sou", "test.tsv", None),
    ]
    assert ("ZeroDivisionError" in results[7]["error"], "4 of 8 cells failed" in done.err) == (True, True)
    assert (results[2]["verdict"], results[2]["length"], results[2]["length_drop"] > 0) == ("uses image", 0, True)
    rows = table("out/table.tsv")
    assert [(row["prompt"], row["other-test_gender_accuracy_prompt_spread"]) for row in rows[:2]] == [
        ("{source}", "50.0"),
        ("Look: {source}", "50.0"),
    ]
    assert "ZeroDivisionError" in rows[3]["other-test_error"]
    for name in ("table.tex", "report.html"):
        text = Path("out", name).read_text()
        assert ("the prompt alone moves the output ranking accuracy" in text, "failed" in text) == (True, True)
    assert "Between the systems" in Path("out/report.html").read_text()


def test_a_defined_endpoint_joins_a_function_which_is_not_paid_for_again(mmtcheck, monkeypatch):
    coloured_test(50)
    monkeypatch.setenv("LAB_KEY", "lab-secret")
    keys = set()
    with chat_server(before=lambda request: keys.add(request.headers["Authorization"])) as server:
        write("models.yaml", f"system_definitions: {{paid: {{model: x, url: '{server.url}', api_key_env: LAB_KEY}}}}")
        command = ["check", "test.tsv", "--model", "models:sees", "-o", "out", *FEW_DRAWS]
        both = [*command, "--model", "paid", "--settings", "models.yaml"]
        planned = json.loads(mmtcheck(*both, "--dry-run", "--json").out)
        assert (server.seen.total(), Path("calls").exists(), Path("out").exists()) == (0, False, False)
        mmtcheck(*command)
        assert planned[0]["calls"] == calls()
        assert "\npaid  " in mmtcheck(*both).out
    assert (calls(), keys) == (2 * 180, {"Bearer lab-secret"})
    assert planned[1]["calls"] == server.seen.total()
    assert [row["system"] for row in table("out/table.tsv")] == ["models_sees", "paid"]
    assert not Path("out/translations/right.txt").exists()
    assert Path("out/translations/paid/test/right.txt").read_text() == Path("out/test/test/reference.txt").read_text()


def test_a_function_is_not_sent_to_the_server_of_the_model_beside_it(mmtcheck):
    coloured_test(4)
    command = ["check", "test.tsv", "--model", "llava:7b", "--url", "http://127.0.0.1:9/v1", "--model", "models:sees"]
    assert "'models:sees' to the server too" in mmtcheck(*command, status=2).err
    assert "Leave out '.py'" in mmtcheck("check", "test.tsv", "--model", "models.py:sees", status=2).err


def test_python_takes_lists_too():
    coloured_test(4)
    planned = package.check(["test.tsv"], ["models:sees", lambda source, photo: source], dry_run=True)
    assert [own["model"].rpartition(".")[2] for own in planned] == ["models:sees", "<lambda>"]
