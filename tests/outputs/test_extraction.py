"""Finding the translation in an answer. benchmarks/answer_quality.py measures the same on real sentences."""

import itertools
import json
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtcheck
from answer_kinds import DEVELOPMENT, HELD_OUT, worded
from mmtcheck.outputs.extraction import choice
from mmtcheck.outputs.extraction.expectation import Line
from mmtcheck.outputs.extraction.translations import find_translations, translation_in
from mmtcheck.outputs.run import Reading
from support.scoring import captions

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
def test_any_text_gives_one_line_whichever_version_is_right(texts, one_language):
    lines, answers = lines_of(2, one_language), {"right": texts[:2], "wrong1": texts[2:]}
    found = find_translations(answers, lines, one_language)
    assert all(text is None or len(text.splitlines()) == 1 for own in found.texts.values() for text in own)
    swapped = [Line(line.source, line.prompt, [line.rival], line.references[0]) for line in lines]
    assert find_translations(answers, swapped, one_language) == found


PIECES = ["A dog runs far. ", "1. A dog\n", '"A dog" ', "a dog, ", "<a>", "'a ", "(", "[", "a", " ", "*", ".", "! "]


@pytest.mark.parametrize("piece", PIECES)
def test_an_answer_of_any_shape_is_cut_into_spans_in_step_with_its_length_up_to_the_limit(piece, monkeypatch):
    spans, cost = [], choice._cost
    monkeypatch.setattr(choice, "_cost", lambda span, *rest: spans.append(span) or cost(span, *rest))
    translation_in(f"A: {piece * 1000}b", "Ein Hund rennt weit.")
    assert len(spans) <= 8 * 1000
    spans.clear()
    assert translation_in(f"A: {piece * 100_000}b", "Ein Hund rennt weit.") in (None, "b")
    assert len(spans) <= 8


@pytest.mark.parametrize("piece", PIECES)
def test_a_long_line_in_a_user_s_file_is_a_fault_and_takes_no_time_to_speak_of(piece):
    """Time that grows with the square of such a line's length would be many minutes."""
    references, start = captions(20), time.process_time()
    wrong = [f"A{piece * (300_000 // len(piece))}#", *references[1:]]
    found = mmtcheck.score(references, references, [wrong])
    assert any("over 20,000 characters" in caution for caution in found["cautions"])
    assert time.process_time() - start < 60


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


# A small corpus. A caption is about its line's photo, and so is worded like that line's reference.
PEOPLE = {"farmer": "çiftçi", "student": "öğrenci", "painter": "ressam", "sailor": "denizci", "teacher": "öğretmen"}
DEEDS = {
    "repairs an old bicycle": "eski bir bisikleti onarıyor",
    "feeds three hungry goats": "üç aç keçiyi besliyor",
    "washes the red truck": "kırmızı kamyonu yıkıyor",
    "reads a long letter": "uzun bir mektup okuyor",
    "carries heavy boxes": "ağır kutular taşıyor",
    "plays the violin": "keman çalıyor",
    "sells fresh bread": "taze ekmek satıyor",
}
SPOTS = {"near the harbour": "limanın yanında", "in a garden": "bir bahçede", "behind the school": "okulun arkasında"}
DRAWS = ["right", "wrong1", "wrong2", "wrong3"]


def scene(number):
    return [list(words.items())[number % len(words)] for words in (PEOPLE, DEEDS, SPOTS)]


def sentence(number, pronoun):
    (person, _), (deed, _), (spot, _) = scene(number)
    return f"The {person} {deed} with {pronoun} friend {spot}."


def caption(number):
    (person, _), (deed, _), (spot, _) = scene(number)
    return f"A smiling {person} {deed} {spot}."


def corpus(count):
    sources = ["{0[1]} {2[1]} arkadaşıyla {1[1]}.".format(*scene(number)).capitalize() for number in range(count)]
    pronouns = [("his", "her"), ("her", "his")]
    return [
        Line(source, "", [sentence(n, pronouns[n % 2][0])], sentence(n, pronouns[n % 2][1]))
        for n, source in enumerate(sources)
    ]


def run_of(model, count, draws=DRAWS):
    """`model` gets a line and a photo, and gives its answer and the text that should be scored."""
    results = {
        draw: [model(line, (line + shift) % count) for line in range(count)]
        for shift, draw in zip([0, 1, 2, 11], draws, strict=False)
    }
    return [{draw: [pair[side] for pair in pairs] for draw, pairs in results.items()} for side in (0, 1)]


def seen(line, photo):
    return sentence(line, ["his", "her"][photo % 2])


def sampled(line, rng):
    """About a third of its words are wrong."""
    first, *words, last = sentence(line, "his").split()
    others = ["small", "goes", "under", "thing", "people", "down"]
    return " ".join([first, *(rng.choice(others) if rng.random() < 0.35 else word for word in words), last])


SIZES = [(8, DRAWS[:2]), (40, DRAWS)]
MARKED_DRAFTS = [
    "Draft translation: {draft}\nFinal translation: {final}",
    "Draft: {draft}\nFinal: {final} {caption}",
    "Draft: {draft} {caption} Final answer: {final}",
    '{{"draft": "{draft}", "final": "{final}"}}',
    '{{"translation": "{final}", "initial_draft": "{draft}"}}',
    "<draft>{draft}</draft><answer>{final}</answer>",
    "**Draft**\n{draft}\n\n**Final translation**\n{final}",
    "Entwurf: {draft}\nEndgültige Übersetzung: {final}",
    "初稿：{draft}\n最终译文：{final}",
    "{draft} Wait, the photo shows someone else. Corrected: {final}",
    'I would say "{draft}" Wait, no. It should be "{final}"',
]
UNMARKED_DRAFTS = [
    "Luonnos: {draft}\nLopullinen: {final}",
    "1. {draft}\n2. {caption}\n3. {final}",
    "Step 1: From the words alone: {draft}\nStep 2: Look at the photo: {caption}\nStep 3: {final}",
    '{{"a": "{draft}", "seen": "{caption}", "b": "{final}"}}',
    "{draft} Hetkinen, kuvassa on muuta. Korjattu: {final}",
    "{draft}\n\n{final}",
    "{draft} {final}",
]
# A list whose two items always differ is one of alternatives.
DRAFTING = [*itertools.product(MARKED_DRAFTS + UNMARKED_DRAFTS, [False, True]), ("1. {draft}\n2. {final}", False)]


@pytest.mark.parametrize(("count", "draws"), SIZES)
@pytest.mark.parametrize(("form", "only_where_wrong"), DRAFTING)
def test_the_final_answer_counts_and_only_an_unmarked_draft_is_a_reading(form, only_where_wrong, count, draws):
    def model(line, photo):
        draft, final = sentence(line, "his"), seen(line, photo)
        is_short = only_where_wrong and draft == final
        return final if is_short else form.format(draft=draft, caption=caption(photo), final=final), final

    answers, finals = run_of(model, count, draws)
    found = find_translations(answers, corpus(count), False)
    assert found.texts == finals
    drafts = {
        draw: {n: sentence(n, "his") for n, text in enumerate(own) if " her " in text} for draw, own in finals.items()
    }
    assert found.readings == ([] if form in MARKED_DRAFTS else [Reading(texts=drafts, may_be_draft=True)])


def test_partner_lines_have_their_final_answer_scored():
    lines = [Line(corpus(8)[n // 2].source, "", [seen(n // 2, n)], seen(n // 2, n + 1)) for n in range(16)]
    finals = {draw: [seen(n // 2, n + shift) for n in range(16)] for shift, draw in enumerate(DRAWS[:2])}
    answers = {
        draw: [json.dumps({"a": sentence(n // 2, "his"), "b": text}) for n, text in enumerate(own)]
        for draw, own in finals.items()
    }
    assert find_translations(answers, lines, False).texts == finals


def test_a_partner_s_photo_teaches_no_habit():
    lines = [Line(corpus(8)[n // 2].source, "", [seen(n // 2, n)], seen(n // 2, n + 1)) for n in range(16)]
    blind = [sentence(n // 2, "his") for n in range(16)]
    shown = {"right": range(16), "wrong1": [n ^ 1 for n in range(16)], "wrong2": [(n + 6) % 16 for n in range(16)]}
    answers = {
        draw: [f"{text} {lines[photo].references[0]}" for text, photo in zip(blind, photos, strict=True)]
        for draw, photos in shown.items()
    }
    assert find_translations(answers, lines, False) == (dict.fromkeys(shown, blind), [])


def test_a_caption_is_no_correction_where_only_partners_photos_were_shown():
    lines = [Line(corpus(8)[n // 2].source, "", [seen(n // 2, n)], seen(n // 2, n + 1)) for n in range(16)]
    blind = [sentence(n // 2, "his") for n in range(16)]
    captions = [f"Outdoors, one {person} {deed}." for (person, _), (deed, _), _ in (scene(n // 2) for n in range(16))]
    answers = {draw: list(map("{} {}".format, blind, captions)) for draw in DRAWS[:2]}
    assert find_translations(answers, lines, False).texts["right"] == blind


@pytest.mark.parametrize("form", ["{} / {}", '"{}" or "{}"', "{}\n\nAlternatively: {}", "1. {}\n2. {}", "{} or {}"])
def test_the_second_of_two_alternatives_is_an_ordinary_reading(form):
    answers, firsts = run_of(lambda n, photo: (form.format(seen(n, photo), seen(n, photo + 1)), seen(n, photo)), 8)
    _, seconds = run_of(lambda n, photo: ("", seen(n, photo + 1)), 8)
    reading = Reading(texts={draw: dict(enumerate(own)) for draw, own in seconds.items()})
    assert find_translations(answers, corpus(8), False) == (firsts, [reading])


def test_a_correction_within_a_remark_is_not_lost():
    form = "{} In view of the photo {}"
    answers, _ = run_of(lambda n, photo: (form.format(sentence(n, "his"), seen(n, photo).lower()), ""), 8)
    [reading] = find_translations(answers, corpus(8), False).readings
    assert reading.may_be_draft
    assert reading.texts["right"][1].endswith(sentence(1, "her").lower())


CAPTIONED = {
    "after a full stop": lambda text, caption: f"{text} {caption}",
    "before a full stop": lambda text, caption: f"{caption} {text}",
    "after a comma": lambda text, caption: f"{text[:-1]}, a{caption[1:]}",
    "before a comma": lambda text, caption: f"{caption[:-1]}, t{text[1:]}",
    "in brackets": lambda text, caption: f"{text} ({caption})",
    "under a marker": lambda text, caption: f"{text}\nFinal thought: {caption}",
}


@pytest.mark.parametrize(("count", "draws", "share"), [(8, DRAWS[:2], 1), (40, DRAWS, 1), (40, DRAWS, 0.3)])
@pytest.mark.parametrize("place", CAPTIONED)
def test_a_sampling_model_s_caption_of_the_photo_is_not_scored(place, count, draws, share):
    rng = random.Random(1)

    def model(line, photo):
        text = sampled(line, rng)
        return CAPTIONED[place](text, caption(photo)) if rng.random() < share else text, text

    answers, texts = run_of(model, count, draws)
    assert find_translations(answers, corpus(count), False) == (texts, [])


def test_a_cut_at_one_of_several_commas_has_a_more_cautious_reading():
    def model(line, photo):
        text = sentence(line, "his").replace(" with", ", with")
        return CAPTIONED["after a comma"](text, caption(photo)), text

    answers, texts = run_of(model, 20)
    found = find_translations(answers, corpus(20), False)
    [reading] = found.readings
    assert found.texts == texts
    assert not reading.may_be_draft
    assert reading.texts["right"][1] == "The student feeds three hungry goats."


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Going by what I can see, {}",
        "Sure! Here it is:\n\n{}\n\nNote: I chose the pronoun from the photo. Let me know if you need more.",
        'The translation is "{}" This is correct, as the picture shows.',
    ],
)
def test_a_plain_or_chatty_model_has_no_other_reading(form):
    def model(line, photo):
        text = seen(line, photo).replace(" with", ", with")
        return form.format(text), text

    answers, texts = run_of(model, 20)
    assert find_translations(answers, corpus(20), False) == (texts, [])


def test_a_habit_is_learnt_without_sources():
    answers, texts = run_of(lambda n, photo: (f"{caption(photo)} {seen(n, photo)}", seen(n, photo)), 20)
    lines = [Line("", "", line.references, "") for line in corpus(20)]
    assert find_translations(answers, lines, False).texts == texts


def test_the_right_photo_and_the_probes_teach_no_habit():
    answers, texts = run_of(lambda n, photo: (f"{seen(n, photo)} {caption(photo)}", seen(n, photo)), 8, DRAWS[:2])
    answers |= {f"blur{shift}": [f"{caption(n + shift)} {seen(n, n)}" for n in range(8)] for shift in range(1, 6)}
    assert find_translations(answers, corpus(8), False).texts["right"] == texts["right"]


SHAPES = [*CAPTIONED.values(), lambda text, caption: f"{text} / {text.replace(' his ', ' her ')}"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(SHAPES), st.integers(0, 19), st.integers(0, 19), st.booleans())
def test_the_scored_text_depends_on_neither_the_line_s_reference_nor_its_other_answers(shape, line, photo, is_caption):
    answers, _ = run_of(lambda n, shown: (shape(sentence(n, "his"), caption(shown)), ""), 20)
    lines = corpus(20)
    before = find_translations(answers, lines, False).texts["right"][line]

    lines[line] = Line(lines[line].source, "", [caption(line) if is_caption else seen(photo, photo)], "")
    for draw in DRAWS[1:]:
        answers[draw][line] = caption(line) if is_caption else seen(line, photo)
    assert find_translations(answers, lines, False).texts["right"][line] == before
