"""The smoke study's page, in a real browser."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.workflow import SMOKE, snakemake

SYSTEMS = ["gated", "gated", "concat"]
# All that reaches past the page's edge, is cut off, or has small type. A plot's is 9 points at its own width.
UNREADABLE = """() => [...document.querySelectorAll("table, th, td, small, img, p, pre, select")].filter(own => {
  const box = own.getBoundingClientRect(), size = parseFloat(getComputedStyle(own).fontSize);
  const isShrunk = own.matches(".plot") && 12 * box.width / own.naturalWidth < 11;
  return box.width && (box.right > innerWidth + 1 || own.scrollWidth > own.clientWidth + 1 || size < 12 || isShrunk);
}).map(own => own.outerHTML.slice(0, 80))"""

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


@pytest.fixture(scope="module")
def report(smoke, tmp_path_factory):
    """Which of smoke's barely trained models react to a photo differs between CPUs, so the gallery's are given."""
    folder = Path(shutil.copytree(smoke, tmp_path_factory.mktemp("page") / "study"))
    path = folder / "results/smoke/synthetic/evaluation.json"
    evaluation = json.loads(path.read_text())
    for name, result in evaluation["sets"]["synthetic"]["systems"].items():
        result["examples"] = [EXAMPLE] * SYSTEMS.count(name)
    path.write_text(json.dumps(evaluation))
    snakemake(folder, "results/smoke/report.html", "--force", "--allowed-rules", "report", *SMOKE)
    return folder / "results/smoke/report.html"


@pytest.fixture
def page(report):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        (page := browser.new_page()).goto(report.as_uri())
        yield page


def test_it_opens_offline_with_a_grid_of_verdicts_and_links_to_its_sections(page):
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 2 + 2 * len(SYSTEMS)
    grid = page.locator("table").first
    assert grid.locator("thead th").all_inner_texts() == ["System", "synthetic"]
    assert (grid.locator("tbody tr").count(), grid.locator(".badge").count()) == (5, 4)
    links = page.locator("nav a").evaluate_all("links => links.map(link => link.hash)")
    assert links == page.locator("h2").evaluate_all("headings => headings.map(heading => '#' + heading.id)")
    page.click("nav a[href='#audit']")
    expect(page.get_by_text("No leak was found")).to_be_in_viewport()


def test_nothing_is_cut_off_or_tiny_on_a_desk_on_a_phone_or_in_print(page):
    for width, media in [(1200, "screen"), (360, "screen"), (680, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.reload()
        assert page.evaluate(UNREADABLE) == []


def test_it_is_dark_on_a_dark_screen_and_never_in_print(page):
    colours = []
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(255, 255, 255)", "rgb(20, 23, 28)", "rgb(255, 255, 255)"]


def test_the_gallery_follows_its_filters_also_after_back(page, report):
    shown = page.locator(".card:visible")
    expect(shown).to_have_count(3)
    page.select_option("#system", "concat")
    expect(shown).to_have_count(1)
    page.goto((report.parent / "plots/awareness.svg").as_uri())
    page.go_back()
    expect(page.locator("#system")).to_have_value("concat")
    expect(shown).to_have_count(1)


def test_a_text_only_study_s_page_has_no_empty_sections(smoke):
    folder = Path(shutil.copytree(smoke, "study"))
    snakemake(folder, *SMOKE, "systems=transformer")
    page = (folder / "results/smoke/report.html").read_text()
    assert re.findall('<h2 id="\\w+">(Verdicts|Scores|Image awareness|Learning curves|Where the photo)', page) == [
        "Scores",
        "Learning curves",
    ]
    assert ("scores but no verdicts" in page, "0 comparisons" in page, "<script>" in page) == (True, False, False)
    assert "The data is synthetic" in page.partition('id="scores"')[0]
