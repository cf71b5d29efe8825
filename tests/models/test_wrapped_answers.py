"""From wrapped answers to the verdict. tests/outputs/test_extraction.py has the kinds of answer."""

import runpy

import pytest

from support.asking import result_of
from support.seeing import coloured_test


def verdict_on(wrap, sees=True):
    coloured_test(60)
    translate = runpy.run_path("models.py")["sees"]

    def model(source, photo):
        return wrap(translate(source, photo if sees else None), photo.getpixel((0, 0)))

    return result_of(model)


def test_a_seeing_model_gets_full_marks_behind_a_description():
    found = verdict_on(lambda text, colour: f"Kuvassa näkyy väri {colour}.\n\nKäännös: {text}")
    assert (found["verdict"], found["gender_accuracy"], found["bleu"]) == ("uses image", 100, pytest.approx(100))


def test_a_blind_model_does_not_see_by_describing():
    def described(text, colour):
        return f"Here {'he sits on his' if colour[2] > colour[0] else 'she sits on her'} own. {text}"

    found = verdict_on(described, sees=False)
    assert (found["verdict"], found["gender_accuracy_drop"], found["bleu_drop"]) == ("ignores image", 0, 0)


def test_a_sentence_that_begins_like_a_refusal_is_scored():
    found = verdict_on(lambda text, colour: f"Sorry to say {text}")
    assert (found["verdict"], found["gender_accuracy"], found["cautions"]) == ("uses image", 100, [])


@pytest.mark.parametrize("form", ["Draft translation: {}\nFinal translation: {}", "Luonnos: {}\nLopullinen: {}"])
def test_a_model_that_sees_only_after_its_draft_uses_the_image(form):
    def drafted(text, colour):
        return form.format(text.replace("She ", "He ").replace(" her ", " his "), text)

    found = verdict_on(drafted)
    assert (found["verdict"], found["gender_accuracy"]) == ("uses image", 100)
