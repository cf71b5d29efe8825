import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmtcheck.nmt.batching import Example, make_batches
from mmtcheck.nmt.fusion import GatedFusion
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import drop_words, learning_rate
from mmtcheck.nmt.vocabulary import EOS, UNK
from mmtcheck.settings.studies import load_settings


def test_the_default_model_has_the_size_of_the_papers():
    network = Transformer(load_settings().model, words=9712)
    assert sum(weight.numel() for weight in network.parameters()) == 2_568_192


@pytest.mark.parametrize(("convex", "expected"), [(False, 2 + 0.5 * 6), (True, 0.5 * 2 + 0.5 * 6)])
def test_a_half_open_gate_follows_equation_1_or_the_authors_code(convex, expected):
    fusion = GatedFusion(width=1, image_width=1, convex=convex)
    for weight in fusion.parameters():
        weight.data.zero_()
    fusion.project.weight.data.fill_(2)
    assert fusion(torch.full((1, 1, 1), 2.0), torch.full((1, 1), 3.0)).item() == expected


def test_the_schedule_is_the_papers():
    rates = [learning_rate(update, load_settings().training) for update in (0, 1000, 2000, 8000)]
    assert rates == pytest.approx([1e-7, 0.00250005, 0.005, 0.0025])


def test_word_dropout_hides_a_tenth_of_the_words_and_never_the_end():
    dropped = drop_words(torch.tensor([7, EOS] * 20_000), 0.1)
    assert (dropped[::2] == UNK).float().mean().item() == pytest.approx(0.1, abs=0.01)
    assert (dropped[1::2] == EOS).all()


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1), st.integers(30, 400))
def test_batches_hold_every_sentence_once_and_fit_their_limit(lengths, limit):
    examples = [Example([5] * source, [5] * target, str(number)) for number, (source, target) in enumerate(lengths)]
    batches = make_batches(examples, limit, seed=1)
    assert sorted(int(example.image) for batch in batches for example in batch) == list(range(len(examples)))
    assert all(len(batch) * max(max(len(e.source), len(e.target)) for e in batch) <= limit for batch in batches)
