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

    def scoring(network, examples, readers):
        counts["scorings"].update((*example.source, *example.target) for example in examples)
        return target_losses(network, examples, readers)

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
