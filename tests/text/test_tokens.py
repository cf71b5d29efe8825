import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from mmtcheck.settings.languages import lower
from mmtcheck.storage.files import read_lines
from mmtcheck.text.tokens import Moses

WORDS = ["a", "ß", "Äb", "ığ", "Z", "usw", "v", "etc", "no", "Mr", "No", "cm", "s", "3", "é́", "я"]
MARKS = [*",.'\"-():;%?<&`„“’«»—…\t\r\x01\xa0", "...", "''"]
SENTENCES = st.lists(st.sampled_from(WORDS) | st.sampled_from(MARKS) | st.just(" ") | st.just(" a "), max_size=12)
CHINESE = st.lists(st.sampled_from("一女龥█，。、 "), max_size=6)


def plain_moses(language, cased):
    normaliser, tokeniser = MosesPunctNormalizer(language, perl_parity=True), MosesTokenizer(language)

    def tokenise(sentence):
        text = unicodedata.normalize("NFC", sentence)
        return tokeniser.tokenize(normaliser.normalize((text if cased else lower(text, language)) + "\n"))

    return tokenise


def test_turkish_lower_case():
    assert Moses("tr").tokenise("IŞIK İzmir") == ["ışık", "izmir"]


@pytest.mark.parametrize("language", ["en", "de", "tr", "fr", "zh"])
@pytest.mark.parametrize("cased", [False, True])
def test_passing_over_plain_words_gives_the_tokens_of_moses(language, cased):
    moses, plain = Moses(language, cased), plain_moses(language, cased)

    @settings(max_examples=100)
    @given((SENTENCES | CHINESE).map("".join))
    @example("ein hund, eine katze usw.")
    @example("roe v.")
    @example('Er sagt "ja." Sie sagt "nein." und geht "heim."')
    @example("A dog. a cat. A bird ( in a tree ) : No. 3 is the boys' t-shirt")
    def check(sentence):
        assert moses.tokenise(sentence) == plain(sentence)

    check()


@pytest.mark.parametrize("language", ["en", "de"])
def test_real_captions_get_the_tokens_of_moses(language, data_dir):
    captions = read_lines(data_dir / f"multi30k/data/task1/raw/val.{language}.gz")
    assert list(map(Moses(language).tokenise, captions)) == list(map(plain_moses(language, cased=False), captions))
