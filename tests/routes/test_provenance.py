"""Every result and report says what made it, and holds no key."""

import json
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest

import mmtcheck as package
from mmtcheck.settings.provenance import shown_command
from mmtcheck.settings.secrets import secrets_in
from mmtcheck.settings.studies import load_settings
from support.chat_server import chat_server
from support.files import write
from support.seeing import coloured_test

MARGIN = ["--settings", "evaluation: {accuracy_margin: 3.5}"]
COMMANDS = {
    "check": ["test.tsv", "--model", "models:sees", "-o", "."],
    "score": ["--test", "test.tsv", "--hyp", "right.txt", "--report", "report.html"],
    "compare": ["--test", "test.tsv", "mine=right.txt", "-o", "."],
    "rank": ["test.tsv", "--correct", "likely", "--incorrect", "unlikely", "--report", "report.html"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_s_json_and_report_say_what_made_them(command, mmtcheck):
    write("right.txt", *coloured_test(12))
    write("likely", *[-1] * 12)
    write("unlikely", *[-2] * 12)
    found = json.loads(mmtcheck(command, *COMMANDS[command], *MARGIN, "--json").out)["provenance"]
    assert list(found) == ["mmtcheck", "command", "settings", "libraries"]
    assert found["mmtcheck"] == package.__version__
    assert found["command"] == f"mmtcheck {command} {' '.join(COMMANDS[command])} --settings '{MARGIN[1]}' --json"
    assert found["settings"]["evaluation"]["accuracy_margin"] == 3.5
    assert found["libraries"]["sacrebleu"] == version("sacrebleu")
    page = Path("report.html").read_text()
    for text in (f"mmtcheck {command} ", "accuracy_margin: 3.5", f"sacrebleu {version('sacrebleu')}"):
        assert text in page


def test_a_call_from_python_is_spelt_out():
    coloured_test(12)
    found = package.check("test.tsv", "models:sees", probes=[], limit=10)["provenance"]
    assert found["command"] == "mmtcheck.check(test='test.tsv', model='models:sees', limit=10, probes=[])"
    assert found["settings"]["probes"] == []
    assert found["settings"]["system_definitions"] == {"models_sees": {"model": "models:sees"}}


@pytest.mark.parametrize("route", ["flags", "settings", "python"])
def test_no_key_is_recorded(route, mmtcheck, monkeypatch):
    coloured_test(12)
    monkeypatch.setenv("MY_KEY", "secret-in-a-variable")
    with chat_server() as server:
        served = {"url": f"{server.url}/v1?key=secret-in-a-query", "options": {"api_key": "secret-in-options"}}
        if route == "python":
            package.check("test.tsv", "seer", "out", api_key_env="MY_KEY", **served)
        elif route == "flags":
            flags = [f"--url={served['url']}", "--options", json.dumps(served["options"]), "--api-key-env", "MY_KEY"]
            mmtcheck("check", "test.tsv", "--model", "seer", *flags, "-o", "out")
        else:
            settings = json.dumps({"system_definitions": {"paid": {"model": "seer", **served}}})
            mmtcheck("check", "test.tsv", "--model", "paid", "--settings", settings, "-o", "out")
    found = json.loads(Path("out/result.json").read_text())["provenance"]
    assert "key=[hidden]" in found["command"]
    assert found["libraries"]["openai"] == version("openai")
    assert [path for path in Path("out").rglob("?*.*") if b"secret-in" in path.read_bytes()] == []


@pytest.mark.parametrize("key", ['secret-in"quotes', "secret-in'quotes", "secret-in\\slash", "secret-in-ünicode"])
@pytest.mark.parametrize("spelt", [json.dumps, repr, shlex.quote, lambda text: shlex.quote(json.dumps(text))])
def test_a_key_is_hidden_however_the_command_escapes_it(key, spelt):
    assert "secret-in" not in shown_command(f"mmtcheck check --options {spelt(key)}", load_settings(), [key])


@pytest.mark.parametrize(
    "url", ["http://localhost/v1?key=a1b2,secret-in", "http://localhost/0a1b2c3d-1111-2222-3333-5ec4e75ec4e7/v1"]
)
def test_no_part_of_a_key_in_an_address_is_shown(url):
    shown = shown_command(f"mmtcheck check --url {url}", load_settings(), secrets_in(url, {}))
    assert shown.removeprefix("mmtcheck check --url http://localhost/") in ("v1?key=[hidden]", "[hidden]/v1")


def test_a_study_names_the_user_s_command_and_the_libraries_that_decoded(smoke):
    found = json.loads((smoke / "results/smoke/synthetic/evaluation.json").read_text())["provenance"]
    assert found["command"].startswith("snakemake ")
    assert "--config study=smoke" in found["command"]
    assert found["libraries"]["torch"] == version("torch")
    assert found["settings"]["probes"] == ["other_gender", "blank", "none"]
    assert "gated" in found["settings"]["system_definitions"]
    page = (smoke / "results/smoke/report.html").read_text()
    for text in ("--config study=smoke", "max_epochs: 6", f"torch {version('torch')}"):
        assert text in page
