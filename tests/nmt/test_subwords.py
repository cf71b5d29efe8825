from itertools import pairwise

import pytest

from mmtcheck.corpora.rows import TRAIN, Row
from mmtcheck.nmt.subwords import Codec, prepare
from mmtcheck.settings.studies import load_settings


@pytest.mark.parametrize(
    ("sentence", "language", "pieces"),
    [
        ("The  Woman's cat & “dog” nap.", "en", ["The", "  Woman", "'s", " cat", " &", " “", "dog", "”", " nap", "."]),
        ("İki ışık…", "tr", ["İki", " ışık", "…"]),
        ("Cafe\u0301 chat", "fr", ["Cafe\u0301", " chat"]),
    ],
)
def test_subwords_are_found_in_the_sentence_as_it_was_written(sentence, language, pieces):
    rows = [Row(sentence, source="x", split=TRAIN)] * 3
    codec = Codec(prepare(rows, ("en", language), load_settings().text)[1])
    *ends, last = codec.target_ends(sentence)
    assert (len(ends) + 1, last) == (len(codec.encode_target(sentence)), len(sentence) + 1)
    assert [sentence[start:end] for start, end in pairwise([0, *ends])] == pieces
