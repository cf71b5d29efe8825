"""A verdict is about translation: the source control, and descriptions of the photo among the translations."""

import random
import zlib
from pathlib import Path

import pytest

import mmtcheck
from support.asking import result_of
from support.chat_server import as_gender, blind, sees
from support.files import table, write
from support.scoring import captions
from support.seeing import coloured_test, neutral

LINES = 60


def number_of(photo, lines=LINES):
    """The blank picture is taken for some photo too."""
    return photo.getpixel((0, 0))[1] % lines


def description(reference):
    subject, _, _, colour, thing, _, _, place, *_ = reference.split()
    person = "woman" if subject == "She" else "man"
    return f"At a {place} a {person} shows us what {subject.lower()} has, a {colour} {thing}."


def with_loss(model):
    """The share of the text's words that the model would not say."""

    def loss(source, photo, text):
        said = set(model(source, photo).lower().split())
        return sum(word not in said for word in text.lower().split()) / 10 + zlib.crc32(text.encode()) / 2**42

    def copy(source, photo):
        return model(source, photo)

    copy.loss = loss
    return copy


@pytest.fixture
def references():
    return coloured_test(LINES)


@pytest.fixture
def describes(references):
    return lambda source, photo: description(references[number_of(photo)])


@pytest.mark.parametrize("flags", [{}, {"quick": True}, {"rank_only": True}, {"quick": True, "rank_only": True}])
def test_a_model_that_only_describes_does_not_translate(describes, flags):
    found = result_of(with_loss(describes), **flags)
    assert (found["verdict"], found["reason_code"]) == ("inconclusive", "does_not_translate")
    assert found["reads_source"] is False
    assert found["at_most"] is None


def test_its_cell_says_so_and_it_gets_no_benefit_and_no_sentence(references, capsys):
    def model(source, photo=None):
        return references[number_of(photo)] if photo else "It is dark."

    found = mmtcheck.check("test.tsv", model, "out")
    assert found["gender_accuracy_drop"] > 30
    assert found["benefit"] == "inconclusive"
    page = Path("out/report.html").read_text()
    assert "<em>does not translate:</em>" in page
    assert "<blockquote>On test" not in page
    assert "inconclusive, does not translate" in Path("out/table2.md").read_text()
    assert table("out/table.tsv")[0]["test_reads_source"] == "False"


def test_naming_the_gender_is_no_translation(references):
    found = result_of(lambda source, photo: "Female." if sees(source, photo).startswith("She") else "Male.")
    assert found["reason_code"] == "does_not_translate"


def test_sources_that_are_out_of_order_fail_a_good_model(references):
    rows = [line.split("\t") for line in Path("test.tsv").read_text().splitlines()[1:]]
    moved = ["\t".join([other[0], *row[1:]]) for row, other in zip(rows, rows[7:] + rows[:7], strict=True)]
    write("test.tsv", "source\treference\timage\trival", *moved)
    assert result_of(with_loss(sees), rank_only=True)["reads_source"] is False


def counting(model, calls):
    def counted(source, photo):
        calls.append((source, number_of(photo), photo.getpixel((0, 0))[0]))
        return model(source, photo)

    return counted


def test_outputs_that_tell_cost_no_call_and_others_a_few_dozen(references, describes):
    asked = {sees: [], describes: []}
    for model, calls in asked.items():
        assert result_of(counting(model, calls))["reads_source"] is (model is sees)
    assert len(asked[sees]) == len(set(asked[sees]))
    assert 10 <= len(asked[describes]) - len(asked[sees]) <= 48


def test_a_weak_translator_keeps_its_verdict(references):
    rng, words = random.Random(0), " ".join(references).lower().replace(".", "").split()

    def weak(source, photo):
        first, *rest = sees(source, photo).removesuffix(".").split()
        return " ".join([first, *(rng.choice(words[3::11]) if rng.random() < 0.4 else word for word in rest)]) + "."

    found = result_of(weak)
    assert found["bleu"] < 40
    assert (found["verdict"], found["reads_source"]) == ("uses image", True)


def test_a_model_whose_sentences_are_nearly_equal_is_asked_before_it_is_failed(references):
    """It takes the thing from the photo, as a set of templates can want, so its output is nearest to the photo's."""
    rows = [
        f"Sie sehen ___ ({n}).\tHere is {reference.split(maxsplit=3)[3][:-1]} ({n}).\t{n}.png"
        for n, reference in enumerate(references)
    ]
    write("test.tsv", "source\treference\timage", *rows)

    def fills_in(source, photo):
        return f"Here is {references[number_of(photo)].split(maxsplit=3)[3][:-1]} {source.split()[-1]}"

    assert result_of(fills_in)["reads_source"] is True


def files_of(model, references, draws=3):
    """For `score`. The model gets a line's source and a photo's reference."""
    shown = [references[shift:] + references[:shift] for shift in range(0, 7 * draws + 1, 7)]
    right, *wrong = ([model(neutral(a), b) for a, b in zip(references, photos, strict=True)] for photos in shown)
    return references, right, wrong


def test_files_show_it_too():
    references = captions(200)
    describer = mmtcheck.score(*files_of(lambda source, shown: description(shown), references))
    assert (describer["verdict"], describer["reads_source"]) == ("inconclusive", False)
    translator = mmtcheck.score(*files_of(lambda source, shown: as_gender(source, shown[0] == "S"), references))
    assert (translator["verdict"], translator["reads_source"]) == ("uses image", True)
    assert mmtcheck.score(references, references)["reads_source"] is None


@pytest.mark.parametrize("form", ["{} {}", "{bare}, {}", "{bare} {}", "{} I see a {noun}."])
def test_a_blind_model_s_files_with_a_description_added_do_not_use_the_image(form):
    def model(source, shown):
        text, noun = blind(source, None), "girl, and she is happy" if shown[0] == "S" else "boy, and he is happy"
        return form.format(*[text] * form.startswith("{}"), shown, bare=text[:-1], noun=noun)

    found = mmtcheck.score(*files_of(model, captions(200)))
    assert found["verdict"] == "inconclusive"
    assert "translation alone" in found["reason"]


@pytest.mark.parametrize(("translates", "verdict"), [(blind, "inconclusive"), (sees, "uses image")])
def test_a_caption_in_place_of_some_translations_explains_only_a_small_drop(translates, verdict):
    references = coloured_test(250)

    def model(source, photo):
        is_caption = zlib.crc32(f"{source} {number_of(photo, 250)}".encode()) % 10 == 0
        return references[number_of(photo, 250)] if is_caption else translates(source, photo)

    found = result_of(model, draws=5)
    assert (found["verdict"], found["reads_source"]) == (verdict, True)
    assert found["gender_accuracy_drop_interval"][0] > 0


def test_likelihoods_from_elsewhere_cannot_show_it_and_their_verdict_stands(references, mmtcheck):
    files = [write(name, *[number] * LINES) for name, number in {"a": -1, "b": -2}.items()]
    said = mmtcheck("rank", "test.tsv", "--correct", "a", "--incorrect", "b", "--wrong", *files[::-1], "--json").out
    assert '"reads_source": null' in said
    assert '"verdict": "uses image"' in said


def test_the_demo_is_not_a_translation_task_and_keeps_its_verdict():
    def names_the_colour(source, photo):
        colours = {(224, 32, 32): "red", (24, 168, 56): "green", (32, 80, 232): "blue", (245, 208, 0): "yellow"}
        return next(colours[pixel] for _, pixel in photo.getcolors() if pixel in colours)

    found = mmtcheck.check("demo", names_the_colour, limit=40, probes=[])
    assert (found["verdict"], found["reads_source"]) == ("uses image", None)
