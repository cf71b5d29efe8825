"""Finding every failed line, and printing, in Chromium and in Firefox. Playwright cannot drive Debian's Firefox."""

import base64
import io
import os
import re
from functools import cache
from pathlib import Path

import pytest
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from mmtcheck.outputs.run import Run
from mmtcheck.report.page import write_page
from mmtcheck.runner.scoring import score_runs
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.test_set import TestSet
from support.findings import every_state
from support.programs import CHROMIUM, installed
from support.scoring import captions, flipped
from support.seeing import neutral

FAILED = range(7, 5000, 21)
HOSTILE = "</script><img src=x onerror=document.title='run'> İşte"


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = installed(*CHROMIUM)
    for flag in [
        "--headless",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox", "firefox-esr")
    options.add_argument("-headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(installed("geckodriver")))


@pytest.fixture(
    scope="module",
    params=[pytest.param(start, marks=pytest.mark.xdist_group("browsers")) for start in (chromium, firefox)],
)
def browser(request):
    with request.param() as driver:
        driver.set_window_size(1280, 900)
        yield driver


@cache
def many_lines():
    """Of the lines that fail with their own photo, every other one fails with the wrong photo too."""
    references = [f"{text} Take {line}." for line, text in enumerate(captions(5000))]
    right = [flipped(text) if line in FAILED else text for line, text in enumerate(references)]
    wrong = [flipped(text) if line % 2 else text for line, text in enumerate(references)]
    right[1] += HOSTILE
    wrong[2] = "I cannot help with that."
    test = TestSet(Path(), list(map(neutral, references)), references, [f"{line}.jpg" for line in range(5000)])
    settings = load_settings({"evaluation": {"resamples": 100, "permutations": 1000}})
    return score_runs({"many": (test, {"mine": Run({"right": right, "wrong1": wrong})})}, settings, "")


def show(browser, results):
    write_page(Path("report.html"), results)
    browser.get(Path("report.html").absolute().as_uri())


def all_cards(browser):
    """Each one's outcome and line, after asking for more until there are none."""
    while (more := browser.find_element(By.ID, "more")).is_displayed():
        more.click()
    texts = browser.execute_script("return [...document.querySelectorAll('.card')].map(card => card.innerText)")
    return [
        (outcome, int(line)) for text in texts for outcome, line in re.findall(r"^(.+?) mine, many, line (\d+)", text)
    ]


def search(browser, text):
    field = browser.find_element(By.ID, "search")
    field.clear()
    field.send_keys(text)
    return all_cards(browser)


def test_every_failed_line_of_5000_is_found_with_true_counts_in_a_page_that_can_be_mailed(browser):
    show(browser, many_lines())
    assert Path("report.html").stat().st_size < 2e6
    assert browser.find_element(By.ID, "count").text == "6 of 5,000 shown"
    outcome = Select(browser.find_element(By.ID, "outcome"))
    outcome.select_by_visible_text(f"any that is wrong with its own photo ({len(FAILED)})")
    assert set(all_cards(browser)) == {("wrong" if line % 2 else "hurt", line + 1) for line in FAILED}
    assert browser.find_element(By.ID, "count").text == f"{len(FAILED)} of {len(FAILED)} shown"
    outcome.select_by_visible_text("left out (1)")
    assert all_cards(browser) == [("left out", 3)]
    assert "Left out, as it is a refusal." in browser.find_element(By.CLASS_NAME, "card").text


def test_a_line_is_found_by_its_text_its_photo_or_its_number_and_text_stays_text(browser):
    show(browser, many_lines())
    for text in ("TAKE 4999.", "4999.jpg", "5000"):
        assert search(browser, text) == [("helped", 5000)]
    assert search(browser, "no such words") == []
    assert search(browser, "> iste") == [("helped", 2)]
    assert HOSTILE in browser.find_element(By.CLASS_NAME, "card").text
    assert browser.title != "run"


def printed(browser):
    pages = PdfReader(io.BytesIO(base64.b64decode(browser.print_page()))).pages
    return ["".join(page.extract_text().split()) for page in pages]


def test_print_is_whole_and_the_same_with_a_reason_open(browser):
    show(browser, every_state())
    sentences = browser.execute_script("return [...document.querySelectorAll('blockquote')].map(q => q.textContent)")
    pages = printed(browser)
    assert len(sentences) == 4 + 10  # The verdicts without cautions, and the pairs of five systems.
    assert "".join(pages).count("Oncaptions(160sentences)") == len(sentences)
    assert "9lineshaveanerrormessage" in "".join(pages)

    browser.find_element(By.CSS_SELECTOR, ".verdicts button").click()
    assert browser.find_element(By.CSS_SELECTOR, ":popover-open").is_displayed()
    assert printed(browser) == pages
