"""The page in a real browser: the smoke study's, and one with every state that a cell can be in."""

import base64
import json
import re
import shutil
import subprocess
from hashlib import sha256
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from mmtcheck.report.page import write_page
from support.files import unpack
from support.findings import as_synthetic, crowded, every_state
from support.programs import CHROMIUM, installed
from support.workflow import SMOKE, snakemake

CARDS = [("gated", "helped"), ("gated", "hurt"), ("concat", "helped")]
# All that reaches past the page's edge, is cut off, or has small type. A plot's is 9 points at its own width.
UNREADABLE = """() =>
[...document.querySelectorAll("table, th, td, small, img, p, pre, select, dd, .badge")].filter(own => {
  const box = own.getBoundingClientRect(), size = parseFloat(getComputedStyle(own).fontSize);
  const isShrunk = own.matches(".plot") && 12 * box.width / own.naturalWidth < 11;
  return box.width && (box.right > innerWidth + 1 || own.scrollWidth > own.clientWidth + 1 || size < 12 || isShrunk);
}).map(own => own.outerHTML.slice(0, 80))"""
UNFOLD = "for (const details of document.querySelectorAll('details')) details.open = true"
LEAST_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => (part / 255) ** 2.2)
    .reduce((sum, part, place) => sum + part * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = own => {
    const colour = getComputedStyle(own).backgroundColor;
    return colour.startsWith("rgba") ? behind(own.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("p, small, a, th, dd, mark, .badge, .mark")].map(own => {
    const ratio = light(getComputedStyle(own).color) / light(behind(own));
    return Math.max(ratio, 1 / ratio);
  }));
}"""

EXAMPLE = {
    "line": 1,
    "source": "They runs.",
    "reference": "He runs.",
    "own": {"photo": "picture00000.png", "translation": "He runs."},
    "wrong": {"photo": "picture00001.png", "translation": "She runs."},
}


@pytest.fixture(scope="module")
def report(smoke, tmp_path_factory):
    """Which of smoke's barely trained models react to a photo differs between CPUs, so the gallery's are given."""
    folder = Path(shutil.copytree(smoke, tmp_path_factory.mktemp("page") / "study"))
    path = folder / "results/smoke/synthetic/evaluation.json"
    evaluation = json.loads(path.read_text())
    for name, result in evaluation["sets"]["synthetic"]["systems"].items():
        result["lines"] = [EXAMPLE | {"outcome": outcome} for system, outcome in CARDS if system == name]
    path.write_text(json.dumps(evaluation))
    snakemake(folder, "results/smoke/report.html", "--force", "--allowed-rules", "report", *SMOKE)
    return folder / "results/smoke/report.html"


@pytest.fixture(scope="module")
def browser():
    program = installed(*CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


@pytest.fixture
def page(tab, report):
    tab.goto(report.as_uri())
    return tab


def show(tab, results):
    Path("test.tsv").write_bytes(b"")
    write_page(Path("report.html"), results, [Path("test.tsv")])
    tab.goto(Path("report.html").absolute().as_uri())


def assert_readable(page):
    page.evaluate(UNFOLD)
    for width, media in [(1280, "screen"), (800, "screen"), (360, "screen"), (680, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.wait_for_function(
            "[...document.querySelectorAll('.plot')].every(plot => plot.complete && "
            "(plot.naturalWidth < 400) == matchMedia('screen and (max-width: 36rem)').matches)"
        )
        assert page.evaluate(UNREADABLE) == [], (width, media)


def test_a_study_s_page_opens_offline_and_links_to_its_sections(page):
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    # The learning curves, the photo of the test set's first line, and two photos on each card.
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 2 + 2 * len(CARDS)
    assert (page.locator(".verdicts tbody tr").count(), page.locator(".verdicts .forest").count()) == (5, 4)
    expect(page.locator(".notices")).to_contain_text("Synthetic data")
    links = page.locator("nav a").evaluate_all("links => links.map(link => link.hash)")
    assert links == page.locator("h2").evaluate_all("headings => headings.map(heading => '#' + heading.id)")
    page.click("nav a[href='#audit']")
    expect(page.get_by_text("cannot find first names")).to_be_in_viewport()
    assert_readable(page)


def test_a_grid_of_the_demo_s_size_is_on_the_first_screen_with_its_notice_and_key(tab):
    show(tab, as_synthetic(crowded(systems=5, sets=2)))
    for part in [".notices", ".verdicts", ".key"]:
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)


def test_nothing_is_cut_off_with_20_systems_on_6_sets_and_long_names(tab):
    show(tab, crowded())
    assert tab.locator(".verdicts td").count() == 120
    assert_readable(tab)


def test_pictures_share_their_scale_with_the_axis(tab):
    show(tab, every_state())
    middle = "all => all.map(own => own.getBoundingClientRect()).map(box => box.x + box.width / 2)"
    assert tab.locator(".axis text").all_text_contents() == ["0", "50", "100"]
    zero, _, hundred = tab.locator(".axis text").evaluate_all(middle)
    drawn = [100 * (x - zero) / (hundred - zero) for x in tab.locator(".verdicts circle").evaluate_all(middle)]
    written = list(map(float, tab.locator(".said b").all_inner_texts()))
    assert (written[0], written[2], drawn) == (100, 0, pytest.approx(written, abs=0.3))
    band = tab.locator(".verdicts .margin").first.bounding_box()["width"]
    assert 100 * band / (hundred - zero) == pytest.approx(4, abs=0.3)


def test_the_keyboard_reaches_every_control_and_opens_a_reason(tab):
    show(tab, every_state())
    controls = tab.locator(":is(a, button, input, select, summary):visible")
    count = controls.evaluate_all("all => all.map((own, place) => own.dataset.place = place).length")
    reached = []
    for _ in range(count):
        tab.keyboard.press("Tab")
        reached.append(tab.evaluate("document.activeElement.dataset.place"))
    assert reached == list(map(str, range(count)))

    caution = tab.get_by_text("9 lines have an error message")
    expect(caution).to_be_hidden()
    tab.get_by_role("button", name="with cautions").press("Enter")
    expect(caution).to_be_in_viewport()
    tab.keyboard.press("Escape")
    expect(caution).to_be_hidden()


def test_an_open_verdict_opens_on_its_cause_an_example_and_the_next_step(tab):
    show(tab, every_state())
    tab.get_by_role("button", name="with cautions").click()
    opened = " ".join(tab.locator(":popover-open").inner_text().split())
    assert re.search("inconclusive Why It gives an error message .* For example On line 1, .* What to do Run", opened)
    assert opened.index("What to do") < opened.index("95% interval")


def test_the_first_screen_names_its_axis_and_its_baseline(tab):
    show(tab, every_state())
    for text in ["drop with wrong photos, in points", "text only"]:
        expect(tab.locator(".verdicts").get_by_text(text)).to_be_in_viewport()


def test_it_is_dark_on_a_dark_screen_and_never_in_print_and_always_legible(tab):
    show(tab, crowded(systems=6, sets=1))
    colours = []
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        tab.emulate_media(media=media, color_scheme=scheme)
        colours.append(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert tab.evaluate(LEAST_CONTRAST) >= 4.5
    assert colours == ["rgb(255, 255, 255)", "rgb(20, 23, 28)", "rgb(255, 255, 255)"]


def test_what_is_folded_on_screen_is_printed(tab):
    show(tab, every_state())
    folded = [tab.get_by_text(sha256(b"").hexdigest()), tab.get_by_text("9 lines have an error message")]
    assert [part.is_visible() for part in folded] == [False, False]
    tab.emulate_media(media="print")
    assert [part.evaluate("own => own.checkVisibility()") for part in folded] == [True, True]


def test_the_gallery_offers_only_filters_that_have_cases_also_after_back(page, report):
    shown = page.locator(".card:visible")
    expect(shown).to_have_count(3)
    assert page.locator("#set").count() == 0
    offered = ["all (3)", "Gated Fusion (2)", "Concatenation (1)"]
    assert page.locator("#system option:enabled").all_text_contents() == offered
    assert page.locator(".card img").first.get_attribute("alt") == "Own photo, picture00000.png"
    assert page.locator(".card").first.locator("mark").all_text_contents() == ["He", "She"]
    page.select_option("#system", "concat")
    expect(shown).to_have_count(1)
    page.goto((report.parent / "plots/awareness.svg").as_uri())
    page.go_back()
    expect(page.locator("#system")).to_have_value("concat")
    expect(shown).to_have_count(1)
    assert page.locator("#outcome option:enabled").all_text_contents() == ["all (1)", "helped (1)"]


def test_the_files_to_take_away_are_the_study_s_own(report):
    offered = dict(re.findall('<a download="(.*?)" href="data:.*?base64,(.*?)"', report.read_text()))
    plots = [f"plots/{name}.{kind}" for name, kind in product(["awareness", "learning_curves"], ["pdf", "svg"])]
    for path in ["table2.tex", *plots]:
        assert base64.b64decode(offered[Path(path).name]) == (report.parent / path).read_bytes()


def test_the_photos_checksum_is_the_one_that_sha256sum_gives(report):
    unpack(report.parent / "synthetic/data/photos.tar")
    names = sorted(set((report.parent / "synthetic/test/synthetic/images.right.txt").read_text().split()))
    listing = subprocess.run(["sha256sum", *names], capture_output=True, check=True).stdout
    assert sha256(listing).hexdigest() in report.read_text()


def test_a_text_only_study_s_page_has_no_empty_sections(smoke):
    folder = Path(shutil.copytree(smoke, "study"))
    assert "| Transformer " in snakemake(folder, *SMOKE, "systems=transformer")
    page = (folder / "results/smoke/report.html").read_text()
    sections = re.findall('<h2 id="(\\w+)"', page)
    assert sections == [
        "paper",
        "tests",
        "scores",
        "groups",
        "gallery",
        "details",
        "audit",
        "learning",
        "corpus",
        "provenance",
    ]
    assert ("scores but no verdicts" in page, "0 tests" in page) == (True, False)
    assert "Synthetic data" in page.partition("<main>")[0]
