import pytest

from mmtcheck.text.cleaning import translation_in


@pytest.mark.parametrize(
    "answer",
    [
        "Sie fährt Rad.",
        '  "Sie fährt Rad."\n',
        "„Sie fährt Rad“.",
        "**Sie fährt Rad.**",
        "```text\nSie fährt Rad.\n```",
        "<think>He or she?\n\nA woman.</think>\n\nSie fährt Rad.",
        "The photo shows a woman.</think>Sie fährt Rad.",
        "Sure! Here is the translation:\n\n«Sie fährt Rad.»",
        "Sure, here you go!\n\nSie fährt Rad.",
        "### Translation\n\nSie fährt Rad.",
        "German: Sie fährt Rad.",
        'Based on the photo, the sentence is: "Sie fährt Rad."',
        "German translation: Sie fährt Rad.",
        'The translation is "Sie fährt Rad."',
        "Die Übersetzung lautet:\nSie fährt Rad.",
        "Sie fährt\r\nRad.",
        "Sie fährt Rad.\n\nI chose the feminine form.",
        "Sie fährt Rad.\nNote: the photo shows a woman.",
        '"Sie fährt Rad." (It could be he or she.)',
    ],
)
def test_the_translation_is_found(answer):
    assert translation_in(answer, "They ride a bike.") == "Sie fährt Rad."


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ('"Stop!"', '"Halt!"'),
        ("They say yes, and no.", '"Ja" sagt sie, und "nein"'),
        ("Here is the answer: no.", "Here is the answer: never."),
        ("A bike. (Old photo)", "Ein Rad. (Altes Foto)"),
        ("Burada bir köpek var.", "Here is a dog."),
        ("Tabii.", "Sure."),
        ("Burada kapalı levhası var.", 'Here is a sign that is "closed".'),
    ],
)
def test_what_belongs_to_the_sentence_stays(source, answer):
    assert translation_in(answer, source) == answer


def test_reasoning_that_never_ends_is_no_translation():
    assert translation_in("<think>She rides a bike. Or is it", "They ride a bike.") == ""
