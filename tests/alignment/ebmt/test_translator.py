from collections import Counter
from itertools import product
from math import exp
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmtcheck.alignment.bitext import Bitext, EncodedText
from mmtcheck.alignment.ebmt.decoder import WEIGHTS, Decoder, LanguageModel, advance
from mmtcheck.alignment.ebmt.pieces import Index, Piece, PieceFeatures
from support.files import table, write

sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=5)
texts = st.lists(sentences.map(" ".join), min_size=1, max_size=5)


def log_chances(model, ids):
    pair, last = -1, len(model.unigrams) - 1
    for word in ids:
        log_chance, pair = advance(model, pair, last, word)
        last = word
        yield log_chance


@given(texts)
def test_the_language_model_is_a_distribution_after_any_two_words(lines):
    model = LanguageModel.of(EncodedText.of([*lines, ""]))
    words = range(len(model.unigrams))
    for context in product(words, repeat=2):
        assert sum(exp(list(log_chances(model, [*context, word]))[-1]) for word in words) == pytest.approx(1)


def test_kneser_ney_by_hand():
    """After `a b`, c came twice and d once. After `b`, each came in one context."""
    model = LanguageModel.of(EncodedText.of(["a b c", "a b c", "a b d"]))
    unigram = 1.5 / 9
    bigram = 0.25 / 2 + 0.75 * unigram
    assert exp(list(log_chances(model, [0, 1, 2]))[-1]) == pytest.approx(1.25 / 3 + 0.5 * bigram)


@given(texts, sentences)
def test_the_index_finds_every_fragment_and_none_across_two_examples(lines, words):
    expected = Counter(
        (first, tuple(words[first:end]), example, start)
        for first in range(len(words))
        for end in range(first + 2, len(words) + 1)
        for example, line in enumerate(lines)
        for start in range(5)
        if line.split()[start : start + end - first] == words[first:end]
    )
    matches = Index(Bitext.of(lines, lines)).matches(words)
    assert Counter((m.first, m.words, *place) for m in matches for place in m.places) == expected


@given(st.data(), st.integers(1, 4))
def test_a_wide_beam_finds_the_best_row_of_pieces(data, length):
    def piece(size):
        target = tuple(data.draw(st.lists(st.sampled_from("abcx"), max_size=3)))
        return Piece(
            ("s",) * size, target, PieceFeatures(data.draw(st.floats(-5, 0, allow_subnormal=False)), 0, len(target))
        )

    def rows(first):
        if first == length:
            return [[]]
        return [[head, *rest] for head in by_word[first] for rest in rows(first + len(head.source))]

    def score(row):
        ids = ["abcx".index(word) for piece in row for word in piece.target]
        weighed = sum(WEIGHTS[name] * value for piece in row for name, value in piece.features._asdict().items())
        return weighed + sum(log_chances(space.model, [*ids, 4]))

    by_word = [[piece(size) for size in (1, 1, 2, 3) if first + size <= length] for first in range(length)]
    space = Decoder(EncodedText.of(["a b c", "b a", "a b b c"])).search_space(by_word)
    assert score(space.best(WEIGHTS, beam=50)) == pytest.approx(max(map(score, rows(0))))


@pytest.fixture
def examples():
    french = ["la maison bleue", "la maison rouge", "une fleur bleue", "une fleur rouge", "une maison", "la fleur"]
    english = ["the blue house", "the red house", "a blue flower", "a red flower", "a house", "the flower"]
    return ["--train", write("train.fr", *french * 5), write("train.en", *english * 5)]


def test_it_reorders_by_example_copies_a_name_and_keeps_an_empty_line(mmtcheck, examples):
    mmtcheck("ebmt", write("new.fr", "Zoé Une maison bleue", "", "fleur"), *examples, "-o", "new.en", "--examples", "e")
    assert Path("new.en").read_text() == "Zoé a blue house\n\nflower\n"
    pieces = {row["source"]: row for row in table("e")}
    assert pieces["maison bleue"]["example_target"] == "the blue house"
    assert pieces["maison bleue"]["example_lines"] == "1 7 13 19 25"
    assert (pieces["zoé"]["origin"], pieces["fleur"]["origin"]) == ("copied", "dictionary")


def test_an_over_long_line_is_named(mmtcheck, examples):
    message = mmtcheck("ebmt", write("new.fr", "la", "la " * 201), *examples, "-o", "new.en", status=2).err
    assert "new.fr, line 2: 201 words" in message
    assert not Path("new.en").exists()
