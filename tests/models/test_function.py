"""`mmtcheck check` as a whole, with Python functions whose answers are known."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from PIL import Image

import mmtcheck as package
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from support.asking import run_of, without_provenance
from support.files import table, write
from support.findings import cards_in
from support.seeing import coloured_test


def check(mmtcheck, model, *flags, test="test.tsv"):
    return json.loads(mmtcheck("check", test, "--model", model, "-o", "out", "--json", *flags).out)


def calls():
    count = len(Path("calls").read_text().splitlines())
    Path("calls").write_text("")
    return count


def test_a_model_that_sees_gets_its_verdict_its_benefit_and_its_report(mmtcheck):
    coloured_test(60)
    found = check(mmtcheck, "models:sees")
    assert (found["verdict"], found["verdict_metric"], found["benefit"]) == ("uses image", "ranking_accuracy", "helps")
    assert (found["ranking_accuracy"], found["gender_accuracy"], found["cautions"]) == (100, 100, [])
    assert [found[name]["ranking_accuracy"] for name in ("other_gender", "blank", "none")] == [0, 50, 50]
    assert found["ranking_accuracy_drop"] == pytest.approx(found["gender_accuracy_drop"])
    assert [card["thumbnails"] for card in cards_in("out/report.html")] == [2] * 60
    assert table("out/table2.tsv")[0]["test_ranking_accuracy"] == "100.0"
    assert found == json.loads(Path("out/result.json").read_text())
    assert without_provenance(package.check("test.tsv", "models:sees")) == without_provenance(found)
    on_its_own_copy = check(mmtcheck, "models:sees", "--photos", "images", test="out/test")
    assert without_provenance(on_its_own_copy) == without_provenance(found)


def test_the_report_on_ranking_alone_has_no_empty_sections(mmtcheck):
    coloured_test(10)
    for flags, translated in [(["--rank-only"], False), ([], True)]:
        check(mmtcheck, "models:sees", *flags)
        page = Path("out/report.html").read_text()
        assert ('href="#answers"' in page, "Metric signatures" in page) == (translated, translated)
        assert len(cards_in("out/report.html")) == 10


def test_an_answer_is_asked_again_only_when_what_made_it_changes(mmtcheck):
    coloured_test(10)
    write("models.py", "import helper", Path("models.py").read_text())
    write("helper.py", "")
    said = mmtcheck("check", "test.tsv", "--model", "models:sees", "-o", "out").err
    assert f"{(everything := calls())} calls to make" in said
    Path("images/0.png").rename("images/renamed.png")
    write("test.tsv", Path("test.tsv").read_text().replace("\t0.png", "\trenamed.png"))
    check(mmtcheck, "models:sees", "--limit", 100, "--settings", "evaluation: {resamples: 100}")
    assert calls() < everything
    assert "\n0 calls to make" in mmtcheck("check", "test.tsv", "--model", "models:sees", "-o", "out").err
    rechecked = calls()

    Image.new("RGB", (32, 32), "green").save("images/1.png")
    check(mmtcheck, "models:sees")
    assert 0.9 * rechecked < calls() < everything
    for change in (["--prompt", "{source} "], ["--revision", "2"], []):
        if not change:
            write("helper.py", "# edited")
        check(mmtcheck, "models:sees", *change)
        assert calls() > 0.9 * everything


def test_a_result_names_the_libraries_that_gave_its_responses_and_not_those_of_today(mmtcheck, monkeypatch):
    def pillow_of(installed, *flags):
        monkeypatch.setattr("mmtcheck.settings.provenance.version", lambda name: installed)
        found = check(mmtcheck, "models:sees", *flags)
        assert found["provenance"]["libraries"]["numpy"] == installed  # Scores are always computed anew.
        return found["provenance"]["libraries"]["pillow"]

    coloured_test(10)
    assert pillow_of("1.0", "--probes") == "1.0"
    assert pillow_of("2.0", "--probes") == "1.0"
    assert pillow_of("3.0", "--probes", "blank") == "1.0, 3.0"
    assert pillow_of("4.0", "--probes") == "1.0"
    assert pillow_of("4.0", "--revision", "2") == "4.0"


def test_an_edited_function_is_read_anew_within_one_session_and_may_print(mmtcheck):
    coloured_test(4)
    for word in ("old", "new"):
        write("models.py", f"def f(source, photo): return print('debug') or '{word}'")
        check(mmtcheck, "models:f")
        assert Path("out/translations/right.txt").read_text() == f"{word}\n" * 4


@pytest.mark.parametrize(("loss", "ties"), [("blind.loss", False), ("lambda *_: 1", True)])
def test_blind_likelihoods_do_not_outvote_translations_that_see(loss, ties, mmtcheck):
    coloured_test(110)
    refusing = "def f(source, photo=None): return 'I cannot help.' if 'tunnel' in source else sees(source, photo)"
    write("models.py", Path("models.py").read_text(), refusing, f"f.loss = {loss}")
    found = check(mmtcheck, "models:f")
    assert (found["verdict"], found["benefit"], found["ranking_accuracy_drop"]) == ("uses image", "helps", 0)
    assert ("very same likelihood" in found["cautions"][-1]) == ties


def test_a_function_from_python_is_cached_only_under_a_revision():
    coloured_test(12)
    asked = []

    def function(source, photo):
        asked.append(source)
        return source

    counts = []
    for options in [{}, {}, {"revision": "1"}, {"revision": "1"}]:
        asked.clear()
        run_of(function, **options)
        counts.append(len(asked))
    assert counts[0] == counts[1] == counts[2] - 24 == counts[3]


@pytest.mark.parametrize(
    ("code", "flags", "message"),
    [
        ("def f(source, photo): return 1 / 0", [], "models.py, line 1: ZeroDivisionError"),
        ("def f(source, photo): return None", [], "must return the translation"),
        ("g = 1", [], "has no function f"),
        ("def f(source, photo): return source", ["--rank-only"], "gives likelihoods"),
        ("def f(source, photo): return source", ["--prompt", "Translate."], "needs {source}"),
        ("def f(source, photo): return source\nf.loss = lambda *_: float('nan')", [], "must be finite"),
        ("def f(source, photo): return source\nf.loss = lambda *_: -2.0", [], "not below 0"),
    ],
)
def test_a_faulty_model_gets_one_message(code, flags, message, mmtcheck):
    coloured_test(4)
    write("models.py", code)
    assert message in mmtcheck("check", "test.tsv", "--model", "models:f", "-o", "out", *flags, status=2).err


def test_a_broken_photo_and_a_user_s_own_folder_are_refused_before_any_call(mmtcheck):
    coloured_test(4)
    write("mine/test/metadata.txt", "kept")
    assert "not ours" in mmtcheck("check", "test.tsv", "--model", "models:sees", "-o", "mine", status=2).err
    write("images/2.png", "<html>")
    assert "2.png" in mmtcheck("check", "test.tsv", "--model", "models:sees", "-o", "out", status=2).err
    assert not Path("calls").exists()


def test_a_blind_model_ranks_exactly_half_of_dejavu(data_dir):
    test = read_test(data_dir / "dejavu/dataset", load_settings())
    senses = defaultdict(list)
    for source, reference in zip(test.sources, test.references, strict=True):
        senses[source].append(reference)

    def blind(source, photo):
        return senses[source][0]

    blind.loss = lambda source, photo, text: senses[source].index(text) if text in senses[source] else 5
    found = package.check(data_dir / "dejavu/dataset", blind, "out", settings={"wrong_images": {"draws": 2}})
    assert (found["sentences"], found["ranking_accuracy"], found["ranking_ties"]) == (500, 50, 0)
    assert (found["verdict"], found["group_ranking_accuracy"], "nrefs:3" in found["signatures"]["bleu"]) == (
        "ignores image",
        0,
        True,
    )
    own, partners = (Path(f"out/test/images.{draw}.txt").read_text().split() for draw in ("right", "wrong1"))
    assert partners == [own[line ^ 1] for line in range(500)]


def test_an_answer_that_no_text_file_could_hold_is_written_so_that_it_can_be_scored_again(mmtcheck):
    coloured_test(10)
    write("garbling.py", "def model(source, photo):", r"    return source.replace('their', 'h\0i\ud83ds')")
    found = check(mmtcheck, "garbling:model")
    assert "h\ufffdi\ufffds" in Path("out/translations/right.txt").read_text()
    again = mmtcheck("score", "--ref", "out/test/reference.txt", "--hyp", "out/translations/right.txt", "--json")
    assert json.loads(again.out)["chrf"] == found["chrf"]
