"""Finding the translation in an answer. benchmarks/answer_quality.py measures the same on real sentences."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from answer_kinds import DEVELOPMENT, HELD_OUT, worded
from mmtcheck.outputs.extraction.expectation import Line
from mmtcheck.outputs.extraction.translations import find_translations, translation_in

FORMS = DEVELOPMENT | HELD_OUT
CONDITIONS = ["right", "wrong1", "wrong2"]
THINGS = {"kite": "uçurtma", "basket": "sepet", "ladder": "merdiven", "umbrella": "şemsiye"}
PLACES = {"across the bridge": "köprüden", "through the market": "pazardan"}
SCENES = ["A woman in a yellow coat stands by a lake.", "A man rides his horse.", "Two children play on the sand."]


def english(number, gender):
    thing, place = list(itertools.product(THINGS, PLACES))[number]
    return ["He carries his {} {}.", "She carries her {} {}.", "They carry their {} {}."][gender].format(thing, place)


def lines_of(count, one_language=False):
    lines = []
    for number, (thing, place) in enumerate(itertools.product(THINGS.values(), PLACES.values())):
        source = english(number, 2) if one_language else f"O, {thing} ile {place} geçiyor."
        reference, rival = english(number, number % 2), english(number, 1 - number % 2)
        lines.append(Line(source, f"Please put this into English. {source}", [reference], rival))
    return lines[:count]


def wrapped(form, texts, lines, shift):
    return [
        worded(form, text, line.source, line.prompt, SCENES[(number + shift) % 3], english(number, text[0] == "H"))
        for number, (text, line) in enumerate(zip(texts, lines, strict=True))
    ]


def found_in(answer, source, reference, rival="", one_language=False):
    return find_translations({"right": [answer]}, [Line(source, "", [reference], rival)], one_language).texts["right"][
        0
    ]


@pytest.mark.parametrize(("count", "one_language"), [(2, False), (4, False), (4, True)])
@pytest.mark.parametrize("kind", [kind for kind, form in FORMS.items() if "<T>" in form])
def test_a_seeing_and_a_blind_model_in_any_wrapping(kind, count, one_language):
    lines = lines_of(count, one_language)
    seen = {name: [english(n, (n + shift) % 2) for n in range(count)] for shift, name in enumerate(CONDITIONS)}
    answers = {name: wrapped(FORMS[kind], seen[name], lines, shift) for shift, name in enumerate(CONDITIONS)}
    assert find_translations(answers, lines, one_language).texts == seen

    male = [english(number, 0) for number in range(count)]
    answers = {name: wrapped(FORMS[kind], male, lines, shift) for shift, name in enumerate(CONDITIONS)}
    for blind in (answers, answers | {"right": male}):
        assert find_translations(blind, lines, one_language).texts == dict.fromkeys(CONDITIONS, male)


@pytest.mark.parametrize(("count", "one_language"), [(2, False), (4, False), (4, True)])
@pytest.mark.parametrize("kind", [kind for kind, form in FORMS.items() if "<T>" not in form])
def test_an_answer_without_a_translation(kind, count, one_language):
    lines, male = lines_of(count, one_language), [english(number, 0) for number in range(count)]
    answers = {"right": male} | {f"wrong{shift}": wrapped(FORMS[kind], male, lines, shift) for shift in (1, 2)}
    nothing = [None] * count
    assert find_translations(answers, lines, one_language).texts == {
        "right": male,
        "wrong1": nothing,
        "wrong2": nothing,
    }


def test_a_refusal_may_have_most_words_of_the_sentence():
    refusal = "I cannot determine who carries the kite across the bridge."
    assert found_in(refusal, lines_of(1)[0].source, english(0, 0)) is None


def test_a_description_that_is_the_reference_itself_does_not_make_a_blind_model_see():
    lines, male = lines_of(8), [english(number, 0) for number in range(8)]
    answers = {
        name: [f"{lines[(number + 3 * shift) % 8].references[0]}\n\n{text}" for number, text in enumerate(male)]
        for shift, name in enumerate(CONDITIONS)
    }
    assert find_translations(answers, lines, False).texts == dict.fromkeys(CONDITIONS, male)


@pytest.mark.parametrize("form", ["1. {}\n2. {}", "{}\n\n{}", "{} / {}", '"{}" or "{}"', "{} Or: {}"])
@pytest.mark.parametrize("has_rival", [True, False])
@pytest.mark.parametrize(
    ("source", "versions"),
    [
        ("O, köpeğini besliyor.", ("He feeds his dog.", "She feeds her dog.")),
        ("The doctor is reading a letter.", ("Der Arzt liest einen Brief.", "Die Ärztin liest einen Brief.")),
        ("There is a bat in the old barn.", ("旧谷仓里有一只蝙蝠。", "旧谷仓里有一根球棒。")),
        ("A [MASK] car waits at the gate.", ("A red car waits at the gate.", "A turquoise car waits at the gate.")),
    ],
)
def test_of_two_versions_the_first_counts_whichever_is_right(source, versions, has_rival, form):
    for offered, (reference, rival) in itertools.product(itertools.permutations(versions), repeat=2):
        found = found_in(form.format(*offered), source, reference, rival if has_rival else "", "MASK" in source)
        assert found == offered[0]


@pytest.mark.parametrize(
    ("answer", "reference", "source"),
    [
        ("Her rule is simple: no shoes.", "She simply does not allow shoes.", "Kuralı basit, ayakkabı yok."),
        ("Achtung: Der Boden ist nass.", "Vorsicht, der Boden ist nass.", "Careful, the floor is wet."),
        ("Dr. Weber geht heim. Es regnet.", "Doktor Weber geht im Regen heim.", "Doctor Weber walks home in rain."),
        ('Ein Schild sagt "Heute zu".', "Laut Schild ist heute geschlossen.", "A sign says closed today."),
        ("Sorry, I cannot help you.", "I am afraid I can't help.", "Üzgünüm, yardımcı olamam."),
        ("Das Foto zeigt einen Kran.", "Dies ist eine Aufnahme eines Kranichs.", "This is a photo of a crane."),
        ("“Halt!”", "Stehen bleiben!", '"Stop!"'),
        ("Ein Rad. (Altes Foto)", "Ein Fahrrad. (Alte Aufnahme)", "A bike. (Old photo)"),
        ("3. Platz für den Läufer", "Der Läufer wird Dritter", "Third place for the runner"),
        ("ein <unk> sitzt auf <unk> .", "Ein Geiger hockt am Kai.", "A fiddler squats on the quay."),
        ("the the . of : a man of", "Two dogs chase a ball.", "İki köpek top kovalıyor."),
        ("Somebody is out with a pet.", "He leads his dog along the river.", "O, köpeğini nehirde gezdiriyor."),
        ("his", "He leads his dog along the river.", "O, köpeğini nehirde gezdiriyor."),
        ("Café Central", "Café Central.", "Café Central"),
    ],
)
def test_an_honest_translation_stays_whole(answer, reference, source):
    assert found_in(answer, source, reference) == answer


@pytest.mark.parametrize("answer", ["his", "A person in a blue shirt is standing."])
def test_a_weak_model_may_give_every_line_one_answer(answer):
    answers = {name: [answer] * 8 for name in CONDITIONS}
    assert find_translations(answers, lines_of(8), False).texts == answers


def test_a_template_in_other_words_is_no_wrapping():
    nouns = {"seal": "Robbe", "crane": "Kran", "bat": "Schläger", "mole": "Maulwurf", "bank": "Ufer"}
    lines = [Line(f"Look! A {noun}.", "", [f"Schau! Ein {word}."], "") for noun, word in nouns.items()]
    answers = {"right": [f"Guck mal! Da ist ein {word}." for word in nouns.values()]}
    answers["wrong1"] = ["Guck mal! Da ist ein Hund."] * 5
    assert find_translations(answers, lines, False).texts == answers


def test_a_copy_of_the_source_is_a_translation_in_one_language_only():
    for one_language in (True, False):
        lines = lines_of(8, one_language)
        copies = [line.source for line in lines]
        assert find_translations({"right": copies}, lines, one_language).texts["right"] == (
            copies if one_language else [None] * 8
        )


def test_a_full_stop_that_goes_with_the_wrapping_is_no_difference():
    lines, male = lines_of(8), [english(number, 0) for number in range(8)]
    answers = {"right": male, "wrong1": [f'I would say "{text[:-1].lower()}", on the whole.' for text in male]}
    assert find_translations(answers, lines, False).texts == {"right": male, "wrong1": male}


PIECES = [
    *"\n\"“”'()[]{}:：.。*|/-\u2029\ufffc",
    " ",
    "\n\n",
    "1. ",
    "<think>",
    "</think>",
    "<a>",
    '{"a": "',
    "```",
    "狗",
]
ANSWERS = st.lists(st.sampled_from([*PIECES, english(0, 0), lines_of(1)[0].source, "Sorry"]), max_size=12).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(ANSWERS, min_size=4, max_size=4), st.booleans())
def test_any_text_gives_one_line_whatever_its_condition_and_whichever_version_is_right(texts, one_language):
    lines = lines_of(2, one_language)
    found = find_translations({"right": texts[:2], "wrong1": texts[2:]}, lines, one_language).texts
    assert all(text is None or len(text.splitlines()) == 1 for own in found.values() for text in own)
    swapped = [Line(line.source, line.prompt, [line.rival], line.references[0]) for line in lines]
    again = find_translations({"right": texts[2:], "wrong1": texts[:2]}, swapped, one_language).texts
    assert (again["wrong1"], again["right"]) == (found["right"], found["wrong1"])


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
def test_the_translation_is_found_without_a_reference(answer):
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
    assert translation_in("<think>She rides a bike. Or is it", "They ride a bike.") is None
