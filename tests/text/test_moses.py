import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mmtcheck.text.moses import Moses

WORDS = st.one_of(
    st.text("abßäøÿğışZÄÞ", min_size=1, max_size=3), st.sampled_from(["usw", "v", "etc", "no", "e", "Mr", "No"])
)
CHINESE = st.text("一女龥█，。、 ", max_size=6)
SENTENCES = st.lists(st.tuples(WORDS, st.sampled_from(["", "", ",", ".", " ,", " ."])).map("".join), max_size=4).map(
    " ".join
)


def test_turkish_lower_case():
    assert Moses("tr").tokenise("IŞIK İzmir") == ["ışık", "izmir"]


@pytest.mark.parametrize("language", ["en", "de", "tr", "fr", "zh"])
@pytest.mark.parametrize("cased", [False, True])
def test_the_short_cut_for_plain_sentences_gives_the_tokens_of_moses(language, cased):
    moses = Moses(language, cased)

    @given(SENTENCES | CHINESE)
    @example("ein hund, eine katze usw.")
    @example("roe v.")
    def check(sentence):
        quick = moses.tokenise(sentence)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("mmtcheck.text.moses.PLAIN_SENTENCE", re.compile("(?!)"))
            patch.setattr("mmtcheck.text.moses.SINGLE_CHARACTERS", re.compile("(?!)"))
            assert quick == moses.tokenise(sentence)

    check()
