import io
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from subword_nmt.learn_bpe import learn_bpe

from mmtcheck.corpora.rows import TRAIN, Row
from mmtcheck.nmt.subwords import Codec, learn_merges, prepare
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


# So few letters give many ties, and runs such as "aaaa" whose pairs overlap.
@given(st.lists(st.text("aabcé猫", min_size=2, max_size=9), min_size=1, max_size=60), st.integers(1, 40))
def test_the_merges_are_subword_nmt_s_in_the_same_order(words, count):
    theirs = io.StringIO()
    learn_bpe([" ".join(words * 2) + " xy"], theirs, count)
    assert learn_merges(Counter([*words * 2, "xy"]), count) == theirs.getvalue().splitlines()[1:]
