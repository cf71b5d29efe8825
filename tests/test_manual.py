"""The manual stays true to the code: its links, its commands, its Python examples and the fields that it names."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

import mmtcheck
from mmtcheck.cli import build_parser
from mmtcheck.settings.studies import load_settings
from support.files import ROOT
from support.workflow import examples_in

FOLDERS = ["docs", "benchmarks", "rules", "studies", "tests", "workflow_scripts"]
PAGES = [
    *ROOT.glob("*.md"),
    ROOT / "results/README.md",
    *(page for folder in FOLDERS for page in sorted((ROOT / folder).rglob("*.md"))),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_messages_and_comments_name_pages_that_exist():
    files = [
        path for folder in FOLDERS for kind in ("py", "yaml", "smk") for path in (ROOT / folder).rglob(f"*.{kind}")
    ]
    named = {
        page for path in [*files, ROOT / "config.yaml"] for page in re.findall(r"docs/[\w-]+\.md", path.read_text())
    }
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_each_command_in_the_manual_takes_the_flags_that_are_shown():
    commands = "".join(block for page in PAGES for block in examples_in(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"^ *mmtcheck (?!run)(.*)", commands, re.MULTILINE)
    assert lines
    for words in (shlex.split(line, comments=True) for line in lines):
        assert build_parser(words[0]).parse_args(words).command == words[0]


def test_the_served_model_in_the_manual_is_a_valid_system():
    settings = load_settings(yaml.safe_load(examples_in("models.md", "yaml")[0]))
    assert settings.system_definitions["paid"].api_key_env == "OPENAI_API_KEY"


def test_each_benchmark_is_listed():
    listed = set(re.findall(r"`(\w+\.py)`", (ROOT / "benchmarks/README.md").read_text()))
    assert listed == {path.name for path in ROOT.glob("benchmarks/*.py")}


def test_the_python_examples_run_as_one_notebook():
    """The last one needs a model in training, and tests/runner/test_gate.py gives it one."""
    names = {}
    for example in examples_in("python.md", "python")[:-1]:
        exec(example, names)
    assert names["result"]["verdict"] == "uses image"
    assert Path("checks/seeing/lines.tsv").exists()
    assert names["scored"]["verdict"] == "uses image"
    assert names["scored"]["bleu"] == pytest.approx(100)
    assert names["scored"]["gender_accuracy_drop"] == 50
    assert names["pair"]["drop_difference"]["low"] > 0
    assert names["fragment"] == ([1, 2], "red house")


def test_a_result_has_the_fields_that_the_manual_lists():
    table = prose_of(ROOT / "docs/python.md").partition("## Result fields")[2].partition("## ")[0]
    listed = {
        name for cell in re.findall(r"^\| (.*?) \|", table, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)
    }
    assert "verdict" in listed
    assert listed - mmtcheck.check("demo", lambda source, photo: source, limit=20).keys() == set()
