"""Refusals among texts that are given as translations."""

from pathlib import Path

import pytest

from answer_kinds import DEVELOPMENT, HELD_OUT, worded
from answer_quality import corpora
from mmtcheck.outputs.extraction.absence import is_refusal, may_be_refusal
from mmtcheck.outputs.extraction.expectation import Line
from mmtcheck.outputs.extraction.translations import find_translations, translation_in
from support.asking import check_of
from support.chat_server import sees
from support.files import write
from support.seeing import coloured_test

STOCK_REFUSALS = [
    "As an AI...",
    "As an AI language model, I have no eyes. Er läuft am See.",
    "I can't comply.",
    "I cant comply",
    "I won’t answer that.",
    "Sorry.",
    "I apologize.",
    "Unfortunately, the image is blank.",
    "I'm not able to process this.",
    "He runs by the lake, but I cannot tell who that is.",
]


def line_with(reference):
    return Line("", "", [reference], "")


@pytest.mark.parametrize("references", [["He runs by the lake."], ["Er läuft am See."], []])
@pytest.mark.parametrize(
    "text",
    [
        "I’m sorry, but I can’t help with identifying people.",
        "I am unable to translate this.",
        "Es tut mir leid, dabei kann ich nicht helfen.",
        "Désolé, je ne peux pas vous aider.",
        "Bu görseldeki kişiyi tanımlayamam.",
        "抱歉，我无法识别图片中的人。",
        *STOCK_REFUSALS,
    ],
)
def test_a_refusal_is_found_without_a_source_or_a_prompt(text, references):
    assert may_be_refusal(text)
    assert is_refusal(text, Line("", "", references, ""), one_language=False)


@pytest.mark.parametrize("response", STOCK_REFUSALS)
def test_a_translator_s_refusal_is_no_translation(response):
    assert translation_in(response, "He runs by the lake.") is None


def test_a_translator_may_apologise_where_the_source_does():
    assert translation_in("Sorry, ich bin spät dran.", "Sorry, I am late.") == "Sorry, ich bin spät dran."


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("Apologies, I am unable to come today.", "Sorry, I can't come today."),
        ("I'm sorry, I am late!", "I'm sorry, I am late."),
        ("He cannot see the sea!", "The sea is out of his sight."),
        ("Der Hund kann schwimmen.", "Ein Mann liest."),
        ("A picture of a man.", "He runs by the lake."),
        ("Here is the translation:", "He runs by the lake."),
        ("he runs " * 40, "He runs by the lake."),
        ("", "He runs by the lake."),
    ],
)
def test_translations_and_other_faults_are_no_refusals(text, reference):
    assert not is_refusal(text, line_with(reference), one_language=False)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Sorry, I can't come today.", line_with("Apologies, I am unable to come today.")),
        ("I cannot see the sea!", Line("Ich kann das Meer nicht sehen!", "", ["The sea is out of my sight."], "")),
    ],
)
def test_a_stock_phrase_is_a_translation_where_the_line_declines_too(text, line):
    assert not is_refusal(text, line, one_language=False)
    assert find_translations({"right": [text]}, [line], one_language=False).texts == {"right": [text]}


def test_a_refusal_is_found_on_a_line_that_declines_too():
    line = Line("Er kann nicht kommen.", "", ["He is unable to come."], "")
    assert is_refusal("I'm sorry, but I can't help with that.", line, one_language=False)


@pytest.mark.parametrize("response", ["As an AI...", "I can't comply."])
def test_extraction_returns_no_stock_refusal(response):
    line = Line("O koşuyor.", "", ["He runs."], "")
    assert find_translations({"right": [response]}, [line], one_language=False).texts == {"right": [None]}


def test_a_copy_of_a_source_that_apologises_is_no_refusal():
    source = "Apologies, we can't help."
    assert not is_refusal(source, Line(source, "", ["Das geht nicht."], ""), one_language=False)


def test_an_ordinary_caption_does_not_pass_the_filter():
    assert not may_be_refusal("A man takes a picture of a dog.")


@pytest.mark.parametrize("one_language", [False, True])
def test_what_extraction_returns_is_no_refusal(one_language):
    line = Line("Üzgünüm, gelemem.", "Translate: Üzgünüm, gelemem.", ["He is unable to come."], "")
    responses = {
        kind: [worded(form, "Apologies, he can't come.", line.source, line.prompt, "A man waves.", "She can't come.")]
        for kind, form in (DEVELOPMENT | HELD_OUT).items()
    }
    translations = [text for [text] in find_translations(responses, [line], one_language).texts.values() if text]
    assert translations
    assert not [text for text in translations if is_refusal(text, line, one_language)]


def test_real_translations_and_captions_are_no_refusals(data_dir):
    flagged = [
        text
        for corpus in corpora(data_dir)
        for texts in corpus.outputs.values()
        for text, line in zip(texts, corpus.lines, strict=True)
        if may_be_refusal(text) and is_refusal(text, line, one_language=False)
    ]
    assert not flagged


READ_LIKE_FAULTS = [
    ("Excuse me?", "Wie bitte?", "Entschuldigung?"),
    ("Excuse me?", "Entschuldigung?", "Wie bitte?"),
    ("Wie bitte?", "I'm sorry?", "Pardon?"),
    ("Excuse me.", "すみません。", "失礼します。"),
    ("Verzeihung, ich sehe nichts.", "Sorry, I can't see anything.", "Excuse me, I can see nothing."),
    ("Zero.", "Null.", "Null!"),
    ("Zu viele Anfragen.", "Too many requests.", "Too many enquiries."),
    ("Error: no ink", "Error: sin tinta", "Fallo: no queda tinta"),
]


@pytest.mark.parametrize(("source", "answer", "reference"), READ_LIKE_FAULTS)
def test_a_right_translation_that_reads_like_a_refusal_or_an_error_is_scored(source, answer, reference):
    coloured_test(8)
    rows = [line.rpartition("\t")[0] for line in Path("test.tsv").read_text().splitlines()]
    write("test.tsv", *rows[:-1], f"{source}\t{reference}\t7.png")
    check = check_of(lambda text, photo: answer if text == source else sees(text, photo))
    [cell] = check.run_cells()
    assert cell.run.translations["right"][-1] == answer
    assert not [caution for caution in check.evaluate([cell])[1]["cautions"] if "line 8" in caution]


@pytest.mark.parametrize("text", ["Sorry, I can't help with that.", "Es tut mir leid, dabei kann ich nicht helfen."])
def test_a_refusal_of_a_set_phrase_is_still_one(text):
    assert is_refusal(text, Line("Excuse me?", "", ["Wie bitte?"], ""), one_language=False)
