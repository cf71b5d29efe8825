"""A change to a rule's output needs a new version, or finished studies keep the old output. See support/pins.py."""

import json
import re
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest

from support import pins
from support.files import ROOT, unpack, write
from support.pins import IS_PINNING, PINS, check_pins
from support.workflow import SMOKE, snakemake

pytestmark = pytest.mark.pins
TRANSLATIONS = PINS / "translations.tar.xz"


def test_the_stages_up_to_the_translations(smoke):
    decoding = (PINS / "decode.json").read_text() if TRANSLATIONS.exists() else None
    data = ["generate", "filter", "split", "backtranslate", "audit", "prepare", "test_set"]
    check_pins(smoke, in_whole=data, in_outline=["features", "train", "decode"])
    if IS_PINNING and (PINS / "decode.json").read_text() != decoding:
        with tarfile.open(TRANSLATIONS, "w:xz") as tar:
            for folder in sorted(smoke.glob("results/smoke/*/*/seed1/translations")):
                tar.add(folder, folder.relative_to(smoke))


def test_the_stages_after_them_on_translations_that_are_the_same_on_every_machine(smoke, mmtcheck):
    shutil.copytree(smoke / "results", "results")
    unpack(TRANSLATIONS)
    records = [json.loads(path.read_text()) for path in smoke.glob(".snakemake/metadata/*")]
    commands = {record["rule"]: record["shellcmd"] for record in records}
    for rule in ("evaluate", "tables", "report"):
        mmtcheck(*shlex.split(commands[rule])[1:])
    check_pins(".", in_whole=["evaluate", "tables", "report"])


def test_hiding_and_dropping_leaks(smoke):
    shutil.copytree(smoke, ".", dirs_exist_ok=True)
    hiding = ["corpus_definitions={synthetic: {hide: [ball, kite]}}", "audit={drop_leaking: true}"]
    snakemake(".", "results/smoke/synthetic/data/main.without_leaks.tsv", *SMOKE, *hiding)
    check_pins(".", in_whole=["hide", "drop_leaks"])


@pytest.mark.skipif(IS_PINNING, reason="would pin a wrong output")
def test_one_changed_caption_fails_the_pin_and_pinning_raises_the_version(smoke, monkeypatch):
    shutil.copytree(smoke / "results/smoke/synthetic/data", "results/smoke/synthetic/data")
    kept = Path("results/smoke/synthetic/data/kept.tsv")
    write(kept, kept.read_text().strip().replace("She ", "He ", 1))
    with pytest.raises(pytest.fail.Exception, match="filter has changed"):
        check_pins(".", in_whole=["filter", "split"])

    before = json.loads((PINS / "filter.json").read_text())["version"]
    shutil.copytree(ROOT / "rules", "rules")
    monkeypatch.setattr(pins, "PINS", Path(shutil.copytree(PINS, "pins")))
    monkeypatch.setattr(pins, "ROOT", Path())
    monkeypatch.setattr(pins, "IS_PINNING", True)
    check_pins(".", in_whole=["filter", "split"])
    assert f'watch("filter", version={before + 1})' in Path("rules/data.smk").read_text()


def test_each_rule_watches_its_own_receipt_and_has_a_pin():
    text = "".join(path.read_text() for path in ROOT.glob("rules/*.smk"))
    bodies = dict(re.findall(r"^(?:use rule \w+ as|rule) (\w+)(?: with)?:\n((?: .*\n)+)", text, re.MULTILINE))
    watched = {name for name, body in bodies.items() if f'changed=watch("{name}", version=' in body}
    assert bodies.keys() - watched == {"test_sets", "alignment"}
    pinned = {path.stem for path in PINS.glob("*.json")} | {name for names in pins.VARIANTS.values() for name in names}
    only_copy = {
        "table2",
        "choices",
        "ambiguity",
        "ebmt",
        "collect",
        *(name for name in bodies if name.startswith("fetch_")),
    }
    assert watched - pinned - only_copy == {"unpack", "backtranslate_locally"}
