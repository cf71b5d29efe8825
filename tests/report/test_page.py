"""The smoke study's page, in a real browser."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.workflow import SMOKE, snakemake

# Runs after the page's own script, and leaves what it saw in the title.
LOOK = """<script>addEventListener("load", () => {
  const shown = () => [...document.querySelectorAll(".card")].filter(c => c.offsetParent).map(c => c.dataset.system);
  const all = shown(), filter = document.getElementById("system");
  filter.value = all[0];
  filter.dispatchEvent(new Event("change"));
  document.body.style.width = "360px";
  document.title = JSON.stringify({
    all, filtered: shown(), width: document.body.scrollWidth,
    pictures: [...document.images].map(image => image.naturalWidth),
    fetched: performance.getEntriesByType("resource").length,
    headings: [...document.querySelectorAll("h2")].map(heading => heading.textContent),
  });
});</script>"""

EXAMPLE = {
    "line": 1,
    "source": "They runs.",
    "reference": "He runs.",
    "photo": "picture00000.png",
    "translation": "He runs.",
    "wrong_photo": "picture00001.png",
    "wrong_translation": "She runs.",
    "outcome": "helped",
}


def page_with_examples(smoke, systems):
    """Which of smoke's barely trained models react to a photo differs between CPUs, so the gallery's are given."""
    folder = Path(shutil.copytree(smoke, "study"))
    path = folder / "results/smoke/synthetic/evaluation.json"
    evaluation = json.loads(path.read_text())
    for name, result in evaluation["sets"]["synthetic"]["systems"].items():
        result["examples"] = [EXAMPLE] * systems.count(name)
    path.write_text(json.dumps(evaluation))
    snakemake(folder, "results/smoke/report.html", "--force", "--allowed-rules", "report", *SMOKE)
    return (folder / "results/smoke/report.html").read_text()


def test_the_page_works_offline_filters_its_gallery_and_fits_a_phone(smoke):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    page, systems = Path("report.html").resolve(), ["gated", "gated", "concat"]
    page.write_text(page_with_examples(smoke, systems).replace("</body>", f"{LOOK}</body>"))
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *flags, "--window-size=500,900", f"--user-data-dir={page.parent}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert (seen["headings"][0], seen["headings"][-1]) == ("Verdicts", "What made this")
    assert "Does the source give the gender away?" in seen["headings"]
    assert (seen["all"], seen["filtered"]) == (systems, ["gated", "gated"])
    assert all(seen["pictures"])
    assert len(seen["pictures"]) >= 2 * len(systems)
    assert (seen["fetched"], seen["width"]) == (0, 360)


def test_a_text_only_study_s_page_has_no_empty_sections(smoke):
    folder = Path(shutil.copytree(smoke, "study"))
    snakemake(folder, *SMOKE, "systems=transformer")
    page = (folder / "results/smoke/report.html").read_text()
    assert re.findall("<h2>(Verdicts|Scores|Image awareness|Learning curves|Where the photo)", page) == [
        "Scores",
        "Learning curves",
    ]
    assert ("scores but no verdicts" in page, "0 comparisons" in page, "<script>" in page) == (True, False, False)
    assert "The data is synthetic" in page.partition("<h2>Scores")[0]
