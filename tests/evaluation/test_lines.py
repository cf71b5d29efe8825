"""Where a system fails: its groups, its lines, and what an open verdict says of them."""

import json
from collections import Counter
from pathlib import Path

import pytest

import mmtcheck as package
from mmtcheck.evaluation.results import CorpusResult
from support.files import ROOT, table, write
from support.findings import cards_in
from support.scoring import captions, flipped
from support.seeing import coloured_test, neutral

SETTINGS = {"wrong_images": {"draws": 2}, "evaluation": {"permutations": 1000}}
REFERENCES = captions(120)
REFUSAL = "I'm sorry, but I cannot help with that."


def wrong_on(lines):
    return [flipped(text) if line in lines else text for line, text in enumerate(REFERENCES)]


def with_domains(header="Domain", name=lambda line: "news" if line < 40 else "sport"):
    rows = ([neutral(text), text, f"{line}.jpg", name(line)] for line, text in enumerate(REFERENCES))
    return write("test.tsv", f"source\treference\timage\t{header}", *map("\t".join, rows))


def scored(test, **options):
    """It errs on a quarter of the news, and wrong photos cost it half of the sport."""
    wrong = wrong_on([*range(10), *range(80, 120)])
    return package.score(test=test, translations=wrong_on(range(10)), incongruent=[wrong], **options)


def test_each_value_of_a_column_has_its_count_score_drop_and_intervals():
    found = scored(with_domains(), by="domain")
    news, sport = (found["by"]["Domain"][name] for name in ("news", "sport"))
    assert found["by_metric"] == "gender_accuracy"
    assert (news["lines"], news["score"], news["drop"]) == (40, 75, 0)
    assert (sport["lines"], sport["score"], sport["drop"]) == (80, 100, 50)
    half_width = 1.99 * 100 * (0.25 / 79) ** 0.5  # Student's, for 40 of 80
    assert sport["drop_interval"] == pytest.approx([50 - half_width, 50 + half_width], abs=0.7)


def test_gender_and_the_deciding_word_need_no_flag():
    says_he = [flipped(text) if text.startswith("She") else text for text in REFERENCES]
    found = package.score(REFERENCES, REFERENCES, [says_he], images=list(map(str, range(120))))
    assert {value: group["drop"] for value, group in found["by"]["gender"].items()} == {"male": 0, "female": 100}
    assert {value: group["lines"] for value, group in found["by"]["word"].items()} == {"he": 60, "she": 60}
    assert scored(with_domains(), by=["Gender", "word"])["by"].keys() == {"gender", "word"}


def test_rare_words_are_pooled():
    def word(line):
        return REFERENCES[line].split()[3 if line >= 4 else 4]

    counts = {value: group["lines"] for value, group in scored(with_domains("word", word))["by"]["word"].items()}
    assert counts == {**Counter(map(word, range(4, 120))), "(other words)": 4}


def test_values_are_one_whatever_their_case_and_an_empty_one_is_a_value():
    test = with_domains(name=lambda line: ["Indoor  sport", " indoor sport", "", "=1+1"][line % 4])
    assert {value: group["lines"] for value, group in scored(test, by="Domain")["by"]["Domain"].items()} == {
        "Indoor sport": 60,
        "(empty)": 30,
        "=1+1": 30,
    }


def test_a_column_that_will_not_do_is_refused_before_any_call(mmtcheck):
    coloured_test(220)
    check = ["check", "test.tsv", "--model", "models:sees", "--by"]
    assert "Its columns are source, reference, image, rival" in mmtcheck(*check, "domain", status=2).err
    assert "'image' has 220 values. The limit for --by is 200" in mmtcheck(*check, "image", status=2).err
    assert "--quick chooses its lines" in mmtcheck(*check, "gender", "--quick", status=2).err
    assert not Path("calls").exists()


def test_a_sample_keeps_its_groups_and_so_does_its_folder(mmtcheck):
    coloured_test(60)
    rows = table("test.tsv")
    lines = ("\t".join([*row.values(), row["reference"].split()[3]]) for row in rows)
    write("test.tsv", "\t".join([*rows[0], "colour"]), *lines)
    said = mmtcheck("check", "test.tsv", "--model", "models:sees", "--by", "colour", "--limit", 30, "-o", "out").out
    assert "| colour " in said
    lines = table("out/lines.tsv")
    assert all(row["by_colour"] == row["reference"].split()[3] for row in lines)
    counts = {row["value"]: int(row["lines"]) for row in table("out/by.tsv") if row["by"] == "colour"}
    assert counts == Counter(row["by_colour"] for row in lines)
    assert package.compare(["out"])["systems"]["out"]["by"] == json.loads(Path("out/result.json").read_text())["by"]


def test_every_line_has_its_outcome_and_its_outputs(mmtcheck):
    write("mine/right.txt", *wrong_on(range(43)))
    write("mine/wrong1.txt", *wrong_on(range(10, 60)))
    write("mine/wrong2.txt", *wrong_on(range(43))[:117], *[REFUSAL] * 3)
    mmtcheck("compare", "--test", with_domains(), "mine", "text=mine/right.txt", "-o", "out")
    mine, text = ([row for row in table("out/lines.tsv") if row["system"] == name] for name in ("mine", "text"))
    outcomes = ["hurt"] * 10 + ["wrong"] * 33 + ["helped"] * 17 + ["right"] * 57 + ["left out"] * 3
    assert [row["outcome"] for row in mine] == outcomes
    assert [row["correct"] for row in mine] == [row["correct"] for row in text] == ["0"] * 43 + ["1"] * 77
    assert [row["wrong1"] for row in mine] == wrong_on(range(10, 60))
    assert (mine[50]["wrong_translation"], mine[50]["gender_accuracy_wrong"]) == (flipped(REFERENCES[50]), "50.0")
    assert (mine[-1]["wrong_answer"], mine[-1]["wrong_fault"]) == (REFUSAL, "a refusal")

    cards = [card for card in cards_in("out/report.html") if card["system"] == "mine"]
    assert [card["outcome"] for card in sorted(cards, key=lambda card: card["line"])] == outcomes
    assert [card["outcome"] for card in cards[:4]] == ["hurt", "wrong", "helped", "left out"]


def test_a_line_has_the_answer_as_it_came_and_what_was_scored():
    coloured_test(20)
    package.check(
        "test.tsv", lambda source, photo: f"Sure! Here is the translation:\n{source}", "out", settings=SETTINGS
    )
    package.compare(["out"], "again")
    for folder in ("out", "again"):
        row = table(f"{folder}/lines.tsv")[0]
        assert (row["answer"], row["translation"]) == (f"Sure! Here is the translation: {row['source']}", row["source"])


def test_an_open_verdict_gives_its_cause_an_example_and_the_next_step_before_any_figure():
    references = coloured_test(120)
    guesses = {neutral(text): flipped(text) if line % 3 else text for line, text in enumerate(references)}
    refused = set(list(guesses)[5::17])
    found = package.check("test.tsv", lambda source, photo: REFUSAL if source in refused else guesses[source], "out")
    assert (found["verdict"], found["reason_code"]) == ("inconclusive", "too_many_faults")
    assert "in 5.8% of its answers. The test must leave out 7 of the 120 lines" in found["cause"]
    assert found["example"].startswith(f"On line 6, “{neutral(references[5])}”, it gives “{REFUSAL}”")
    assert "--prompt" in found["next_step"]
    assert found["reason"].startswith(f"{found['cause']} {found['example']} {found['next_step']}")
    assert found["cautions"] == [f"7 lines have an answer without a translation. The first is line 6: '{REFUSAL}'"]
    assert Counter(card["outcome"] for card in cards_in("out/report.html"))["left out"] == 7


@pytest.mark.parametrize(
    ("right", "wrong", "code", "example", "next_step"),
    [
        (wrong_on(range(60)), wrong_on(range(3, 64)), "not_within_margin", "On line ", "lines in all would settle"),
        (wrong_on(range(7, 60)), REFERENCES, "wrong_photos_better", "with a wrong one", "swapped"),
        (
            wrong_on(range(60)),
            [*wrong_on(range(60))[:110], *["Error: timeout"] * 10],
            "too_many_faults",
            "line 111",
            "again",
        ),
        (
            wrong_on(range(60)),
            [text.lower() for text in wrong_on(range(60))],
            "no_sound_output",
            "On line ",
            "Mend that",
        ),
    ],
)
def test_each_cause_has_its_own_example_and_step(right, wrong, code, example, next_step):
    found = package.score(test=with_domains(), translations=right, incongruent=[wrong])
    assert found["reason_code"] == code
    assert example in found["example"]
    assert next_step in found["next_step"]


def test_a_cell_has_one_drop_in_its_reason_its_tables_and_its_plot(mmtcheck):
    """Counted as wrong, the errors would turn a rise of 5 points into a fall."""
    write("faulty/right.txt", *wrong_on(range(25)))
    write("faulty/wrong1.txt", *wrong_on(range(20))[:100], *["Error: timeout"] * 20)
    write("plain/right.txt", *REFERENCES)
    write("plain/wrong1.txt", *wrong_on(range(60)))
    found = json.loads(mmtcheck("compare", "--test", with_domains(), "faulty", "plain", "-o", "out", "--json").out)
    assert found["systems"]["faulty"]["gender_accuracy_drop"] == pytest.approx(-5)
    assert "which is a drop of -5.0" in found["systems"]["faulty"]["reason"]
    assert float(table("out/table2.tsv")[0]["test_gender_accuracy_drop"]) == -5
    assert "drop <b>-5.0</b>" in Path("out/report.html").read_text()
    assert "(↑ 5.0%)" in Path("out/table2.md").read_text()
    plot = Path("out/awareness.svg").read_text()
    assert ("-5.0: inconclusive" in plot, "(!) has cautions" in plot) == (True, True)


def test_the_examples_of_an_older_evaluation_are_its_lines():
    path = ROOT / "tests/stored/4/evaluation.json"
    [stored] = json.loads(path.read_text())["sets"]["test"]["systems"].values()
    [found] = CorpusResult.load(path).sets["test"].systems.values()
    assert stored["examples"]
    for example, line in zip(stored["examples"], found.lines, strict=True):
        assert (line.line, line.outcome, line.own.photo) == (example["line"], example["outcome"], example["photo"])
        assert line.wrong.translation == example["wrong_translation"]
        assert list(map(list, line.reference_bits)) == example["reference_bits"]
