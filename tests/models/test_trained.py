"""`check` on a model that was trained here."""

import json
from collections import Counter
from pathlib import Path

import pytest

from mmtcheck.models.trained import model as trained
from mmtcheck.storage.files import read_lines
from support.files import table, write
from support.seeing import coloured_test

LINES = 40


@pytest.fixture
def work(monkeypatch):
    """Counts the loads of a network, and each line's searches and scorings, of which one covers all its photos."""
    counts = {"loads": Counter(), "searches": Counter(), "scorings": Counter()}
    load_model, translate, target_losses = trained.load_model, trained.translate, trained.target_losses

    def loading(path):
        counts["loads"][path] += 1
        return load_model(path)

    def searching(network, sources, *rest):
        counts["searches"].update(map(tuple, sources))
        return translate(network, sources, *rest)

    def scoring(network, examples, *rest):
        counts["scorings"].update((*example.source, *example.target) for example in examples)
        return target_losses(network, examples, *rest)

    for name, counting in {"load_model": loading, "translate": searching, "target_losses": scoring}.items():
        monkeypatch.setattr(trained, name, counting)
    return counts


def check(mmtcheck, smoke, system, *flags, min_photos=30):
    model = smoke / "results/smoke/synthetic" / system / "seed1/model"
    settings = [
        "--settings",
        json.dumps({"search": {"beam": 2, "max_length": 16}, "evaluation": {"min_photos": min_photos}}),
    ]
    return json.loads(mmtcheck("check", "test.tsv", "--model", model, "-o", "out", "--json", *settings, *flags).out)


@pytest.mark.parametrize(("language", "kind"), [("en", "scorings"), ("de", "searches")])
def test_a_quick_check_loads_a_model_once_and_no_step_runs_a_line_again(
    language, kind, smoke, work, mmtcheck, monkeypatch
):
    """An English set without rivals gets some, and is ranked. A German one is translated."""
    monkeypatch.setattr("mmtcheck.models.inference.reads_source", lambda *_: True)  # or the first step would end it
    coloured_test(LINES)
    rows = [f"{row['source']}\t{row['reference']}\t{row['image']}" for row in table("test.tsv")]
    write("test.tsv", "source\treference\timage", *rows)
    found = check(mmtcheck, smoke, "concat", "--quick", "--lang", language)
    lines_run = len(read_lines(Path("out/test/source.txt")))
    assert found["verdict"] is not None
    assert lines_run > 7, "It must take several steps, or this shows nothing."
    assert work["loads"].total() == 1
    texts = 2 if kind == "scorings" else 1  # a reference and a rival
    passes = 1 if "not for a paper" in " ".join(found["cautions"]) else 2  # The full check has all draws at once.
    assert work[kind].total() == lines_run * texts * passes


def test_a_quick_check_takes_pairs_of_lines_of_which_only_one_has_a_rival(smoke, mmtcheck):
    coloured_test(LINES)
    rows = []
    for number, row in enumerate(table("test.tsv")[: LINES // 2]):
        rival = row["reference"] if number % 3 else ""
        rows += ["\t".join(row.values()), f"{row['source']}\t{row['rival']}\t{LINES - 1 - number}.png\t{rival}"]
    write("test.tsv", "source\treference\timage\trival", *rows)
    found = check(mmtcheck, smoke, "concat", "--quick", "--lang", "de", min_photos=10)
    assert found["leading_metric"] == "ranking_accuracy"


def test_a_quick_check_of_a_model_that_reads_text_alone_is_a_full_one(smoke, work, mmtcheck):
    coloured_test(LINES)
    quick = check(mmtcheck, smoke, "transformer", "--quick")
    assert work["loads"].total() == 1
    assert work["searches"].total() == LINES
    assert "verdict" not in quick
    full = check(mmtcheck, smoke, "transformer")
    assert quick["bleu"] == full["bleu"]
    assert quick["ranking_accuracy"] == full["ranking_accuracy"]


@pytest.mark.parametrize(("system", "is_tested"), [("concat", True), ("transformer", False)])
def test_clear_sources_leave_its_other_translations_as_they_are(system, is_tested, smoke, mmtcheck, monkeypatch):
    monkeypatch.setattr("mmtcheck.models.inference.reads_source", lambda *_: True)  # It is barely trained.
    coloured_test(LINES)
    before, translations = check(mmtcheck, smoke, system), read_lines(Path("out/translations/right.txt"))
    rows = table("test.tsv")
    write("test.tsv", "\t".join([*rows[0], "clear_source"]), *("\t".join([*r.values(), r["reference"]]) for r in rows))
    found = check(mmtcheck, smoke, system)
    assert read_lines(Path("out/translations/right.txt")) == translations
    assert found["reason"] == before["reason"]
    assert (found["overrides_text"] is not None) == is_tested


def test_guidance_of_one_changes_no_byte_and_several_values_give_the_curve(smoke, work, mmtcheck):
    coloured_test(LINES)
    check(mmtcheck, smoke, "gated")
    plain = {path.name: path.read_bytes() for path in Path("out/translations").iterdir()}
    check(mmtcheck, smoke, "gated", "--guidance", "1")
    assert {path.name: path.read_bytes() for path in Path("out/translations").iterdir()} == plain

    work["loads"].clear()
    blind, one, guided = check(mmtcheck, smoke, "gated", "--guidance", "8", "1", "--guidance", "0")
    assert work["loads"].total() == 1
    assert {path.name: path.read_bytes() for path in Path("out/translations", one["system"], "test").iterdir()} == plain
    assert (blind["photo_bits"], guided["made_with"]) == (pytest.approx(0), {"guidance": "8"})
    assert abs(guided["photo_bits"]) > abs(one["photo_bits"])
    assert all(words in Path("out/guidance.svg").read_text() for words in ("BLEU on test", "wrong photos", ">8<"))
    assert "guidance 8" in Path("out/report.html").read_text()

    check(mmtcheck, smoke, "gated", "--guidance", "8")
    assert not Path("out/guidance.svg").exists()
    Path("out").rename("eight")
    check(mmtcheck, smoke, "gated")
    assert "eight, guidance 8" in mmtcheck("compare", "out", "eight").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "models:sees"], "models:sees cannot be guided"),
        (["--model", "served", "--url", "http://127.0.0.1:9/v1"], "served cannot be guided"),
        (["--model", "trained", "--settings", "engine: fairseq"], "`engine: mmtcheck`"),
        (["--model", "trained", "--guidance", "1.5"], "the same one twice"),
        (["--model", "trained", "--guidance", "11"], "less than or equal to 10"),
        (["--model", "trained", "--guidance", "nan"], "finite"),
    ],
)
def test_guidance_is_refused_before_any_model_is_asked(flags, message, mmtcheck):
    coloured_test(4)
    Path("trained").mkdir()
    Path("trained/model.safetensors").touch()
    assert message in mmtcheck("check", "test.tsv", "--guidance", "1.5", *flags, status=2).err
    assert not Path("mmtcheck-results").exists()


@pytest.mark.parametrize(("given", "message"), [("off", "1 is plain decoding"), ("'1,5, 2'", "one number or two")])
def test_guidance_that_would_be_misread_is_refused(given, message, mmtcheck):
    assert (
        message
        in mmtcheck("check", "demo", "--model", "m", "--settings", f"search: {{guidance: {given}}}", status=2).err
    )
