"""What an author gets from output files alone: the page, the comparison, and LaTeX."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from pypdf import PdfReader

from mmtcheck.report.latex import latex
from support.files import photo, table, write
from support.findings import crowded
from support.programs import installed
from support.scoring import captions, files_for, flipped, sometimes

REFERENCES = captions(120)


def test_score_writes_the_page_with_its_gallery(mmtcheck):
    files = files_for(REFERENCES, REFERENCES, [f"<b>{flipped(line)}" for line in REFERENCES])
    mmtcheck("score", *files, "--report", "plain.html")
    page = Path("plain.html").read_text()
    assert ("<b>He" in page, "\\u003cb\\u003eHe" in page) == (False, True)
    assert ("uses image" in page, "image/jpeg" in page) == (True, False)

    Path("photos").mkdir()
    for number in range(6):
        Path(f"photos/{number}.jpg").write_bytes(photo(number))
    own, other = (write(f"list{shift}", *(f"{(n + shift) % 6}.jpg" for n in range(120))) for shift in (0, 1))
    mmtcheck("score", *files, "--report", "full.html", "--images", own, "--wrong-images", other, "--photos", "photos")
    assert Path("full.html").read_text().count("image/jpeg") == 6


@pytest.fixture
def systems():
    guesses = sometimes(flipped, REFERENCES, 0.4, 0)
    for name, right, wrong in [("sees", REFERENCES, guesses), ("blind", guesses, guesses), ("odd", guesses, guesses)]:
        write(f"{name}/right.txt", *right)
        write(f"{name}/wrong1.txt", *wrong)
    write("odd/wrong2.txt", *["Error: 超时 & 100% $lost\\"] * 9, *guesses[9:])
    named = ["text=blind/right.txt", "sees=sees", "blind=blind", "[R&D_1 模型]=odd"]
    return ["compare", "--ref", write("test.en", *REFERENCES), *named, "--baseline", "text"]


def test_compare_tests_every_pair(systems, mmtcheck):
    found = json.loads(mmtcheck(*systems, "--json").out)
    assert [(own.get("verdict"), own["benefit"]) for own in found["systems"].values()] == [
        (None, None),
        ("uses image", "helps"),
        ("ignores image", "does not help"),
        ("inconclusive", "inconclusive"),
    ]
    pairs = {(p["first"], p["second"]): p["difference"] for p in found["pairs"] if p["metric"] == "gender_accuracy"}
    assert (len(pairs), pairs["text", "blind"]["p"]) == (6, 1)
    assert pairs["sees", "blind"]["value"] == pytest.approx(100 - found["systems"]["blind"]["gender_accuracy"])
    assert pairs["sees", "blind"]["p"] < 0.001


def test_reasons_and_cautions_reach_every_form(systems, mmtcheck):
    printed = mmtcheck(*systems, "-o", "out").out
    for text in [printed, *(Path("out", name).read_text() for name in ("table2.tsv", "table2.tex", "report.html"))]:
        assert all(words in text for words in ("gender accuracy falls by", "9 lines have an error message"))
    assert [row["test_benefit"] for row in table("out/table2.tsv")][:2] == ["NA", "helps"]


def compiled(table, options="11pt"):
    """The run of pdflatex on a paper that has this table."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}"
    write("paper.tex", preamble, rf"\begin{{document}}Text.\input{{{table}}}\end{{document}}")
    command = [installed("pdflatex"), "-interaction=nonstopmode", "paper"]
    return subprocess.run(command, capture_output=True, errors="replace")


@pytest.mark.parametrize(("more", "options"), [(0, "11pt"), (36, "11pt"), (36, "a4paper,11pt,twocolumn")])
def test_the_latex_table_compiles_fits_its_page_and_explains_its_marks(more, options, systems, mmtcheck):
    further = [f"{'a long name ' * 6}{number}=blind/right.txt" for number in range(more)]
    mmtcheck(*systems[:-2], *further, *systems[-2:], "-o", "out", "--settings", "evaluation: {resamples: 100}")
    run = compiled("out/table2", options)
    assert run.returncode == 0, run.stdout[-2000:]
    assert ("Overfull" in run.stdout, "Float too large" in run.stdout) == (False, False)
    caption = Path("out/table2.tex").read_text().partition(r"\caption")[2]
    assert all(words in caption for words in (r"$\ast$~uses the image", r"$\circ$~ignores", "$!$~see the cautions"))


@pytest.mark.parametrize("results", [lambda: crowded(5, 3), crowded])
def test_a_wide_latex_table_is_not_shrunk(results):
    results = results()
    write("table2.tex", latex(results))
    run = compiled("table2")
    assert run.returncode == 0, run.stdout[-2000:]
    assert ("Overfull" in run.stdout, "Float too large" in run.stdout) == (False, False)
    sizes = []

    def note(text, matrix, text_matrix, font, size):
        sizes.extend(size * matrix[0] * text_matrix[0] for _ in re.findall(r"\d\.\d\d?%", text))

    for page in PdfReader("paper.pdf").pages:
        page.extract_text(visitor_text=note)
    assert len(sizes) >= len(results.cells())
    assert min(sizes) > 8.9
