import pytest

from mmtcheck.text.rivals import rival_of
from mmtcheck.text.word_lists import load_nouns, load_pronouns


@pytest.mark.parametrize(
    ("sentence", "rival"),
    [
        ("She rides her bike.", "He rides his bike."),
        ("A dog runs to her, and gives her a ball.", "A dog runs to him, and gives him a ball."),
        ("The hat is his. HE's glad of his off-white shirt.", "The hat is hers. SHE's glad of her off-white shirt."),
        ("Two Women and a girl's aunt", "Two Men and a boy's uncle"),
        ("A man and a woman.", ""),
        ("A ballerina ties her shoe.", ""),
        ("The hero sheds a tear.", ""),
    ],
)
def test_the_rival_has_the_other_gender_throughout_or_there_is_none(sentence, rival):
    assert rival_of(sentence, load_nouns() | load_pronouns()) == rival
