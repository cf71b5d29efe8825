"""Each fast path against the plain formula, in its value and its gradients."""

import shutil

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mmtcheck.nmt.attention import additive_mask
from mmtcheck.nmt.batching import Batch, Memory, Packing
from mmtcheck.nmt.fast.attention import PackedCrossAttention, PackedSelfAttention
from mmtcheck.nmt.fast.compiler import kernel
from mmtcheck.nmt.fast.gradients import backward_passes, batch_loss, feed, prefetch
from mmtcheck.nmt.fast.incremental import OutputLayer, attend_to_rows
from mmtcheck.nmt.fast.layers import ChunkedProjection, FusedAddAndNorm, dropout
from mmtcheck.nmt.fast.loss import chunked_loss, token_losses
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import Adam, smoothed_loss
from mmtcheck.nmt.training import learn_from
from mmtcheck.runtime.products import has_onednn
from mmtcheck.vision.features import ImageFeatures
from support.models import CPU, card_for, features_for, network_for, random_examples, stored_features


@pytest.fixture(params=["cc", "no-such-compiler"])
def either_form(request, monkeypatch):
    """The C kernels, and then the PyTorch that stands in for them."""
    monkeypatch.setenv("CC", request.param)
    assert (kernel("loss", torch.zeros(1)) is not None) == bool(shutil.which(request.param))


def assert_same(fast, plain, inputs):
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-5)
    direction = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, inputs, direction) for result in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def real_of(lengths):
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def padded(packed, real):
    return packed.new_zeros(*real.shape, packed.size(1)).masked_scatter(real[:, :, None], packed)


def plain_attention(queries, keys, values, allowed, heads):
    q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (queries, keys, values))
    scores = (q @ k.transpose(2, 3) / q.size(-1) ** 0.5).masked_fill(~allowed, -torch.inf)
    return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)


@pytest.mark.parametrize("lengths", [[3, 7, 1], [5, 5], [21, 16, 2], [1]])
@pytest.mark.parametrize("causal", [False, True])
def test_self_attention(lengths, causal, either_form):
    layer, real = PackedSelfAttention(24, 3), real_of(lengths)
    states = torch.randn(sum(lengths), 24, requires_grad=True)
    allowed = torch.ones(max(lengths), max(lengths)).tril().bool() if causal else real[:, None, None, :]
    plain = layer.output(plain_attention(*layer.query_key_value(padded(states, real)).chunk(3, -1), allowed, 3))
    assert_same(layer(states, Packing(real), causal), plain[real], [states, *layer.parameters()])


@pytest.mark.parametrize("memory_lengths", [[4, 6, 2], [18, 18, 18], [60, 49, 55]], ids=["short", "whole", "folded"])
def test_cross_attention(memory_lengths, either_form):
    layer, real, seen = PackedCrossAttention(24, 3), real_of([3, 7, 1]), real_of(memory_lengths)
    states, memory = torch.randn(11, 24, requires_grad=True), torch.randn(*seen.shape, 24, requires_grad=True)
    keys, values = layer.key_value(memory).chunk(2, -1)
    plain = layer.output(plain_attention(layer.query(padded(states, real)), keys, values, seen[:, None, None, :], 3))
    fast = layer(states, Packing(real), Memory(memory, None if seen.all() else additive_mask(seen)))
    assert_same(fast, plain[real], [states, memory, *layer.parameters()])


@pytest.mark.parametrize(("width", "heads", "cells"), [(24, 3, 61), (128, 4, 211), (64, 2, 64)])
def test_attention_over_many_cells_in_bfloat16(width, heads, cells):
    layer, real, seen = PackedCrossAttention(width, heads), real_of([3, 17, 1]), real_of([cells, 49, 55])
    states, memory = torch.randn(21, width, requires_grad=True), torch.randn(*seen.shape, width, requires_grad=True)
    direction, found = torch.randn(21, width), []
    for rounded in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=rounded):
            context = layer(states, Packing(real), Memory(memory, additive_mask(seen))).float()
        found.append([context, *torch.autograd.grad(context, [states, memory], direction)])
    for exact, rough in zip(*found, strict=True):
        assert 0 < (exact - rough).norm() / exact.norm() < 0.02


@pytest.mark.parametrize("fusion", ["none", "gated", "concat", "selective"])
def test_the_accelerated_model_is_the_plain_one(fusion, monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device: False)
    card, fast = card_for(fusion), network_for(fusion)
    plain = Transformer(card.shape, len(card.codec.vocabulary), fusion, card.image_width).eval()
    plain.load_state_dict(fast.state_dict())
    assert {type(layer) for layer in fast.modules()} - {type(layer) for layer in plain.modules()} >= {FusedAddAndNorm}
    batch = Batch.of(random_examples(16), features_for(fusion, 16), CPU)
    gradients = [torch.autograd.grad(batch_loss(net, batch, 0.1), list(net.parameters())) for net in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_chunked_loss(smoothing, either_form):
    states, embedding = torch.randn(600, 16, requires_grad=True), torch.randn(50, 16, requires_grad=True)
    targets = torch.randint(50, (600,))
    wanted = torch.full((600, 50), smoothing / 49).scatter(1, targets[:, None], 1 - smoothing)
    plain = -(wanted * F.linear(states, embedding).log_softmax(-1)).sum()
    torch.testing.assert_close(smoothed_loss(states, embedding, targets, smoothing), plain)
    assert_same(chunked_loss(states, embedding, targets, smoothing), plain, [states, embedding])


def test_token_losses(either_form):
    states, embedding, targets = torch.randn(600, 16), torch.randn(50, 16), torch.randint(50, (600,))
    plain = F.cross_entropy(F.linear(states, embedding), targets, reduction="none")
    torch.testing.assert_close(token_losses(states, embedding, targets), plain)


@pytest.mark.parametrize("rate", [0, 0.25])
def test_drop_add_and_norm(rate, either_form):
    layer = FusedAddAndNorm(card_for().shape.model_copy(update={"width": 32, "dropout": rate}))
    nn.init.normal_(layer.weight)
    states, update = (torch.randn(400, 32, requires_grad=True) for _ in range(2))
    fast = layer(states, update)
    # What was dropped has no gradient, which gives the mask away.
    kept = torch.autograd.grad(fast, update, torch.randn_like(fast), retain_graph=True)[0] != 0
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.015)
    plain = F.layer_norm(states + update * kept / (1 - rate), [32], layer.weight, layer.bias)
    assert_same(fast, plain, [states, update, *layer.parameters()])


def test_chunked_projection():
    layer, grid = ChunkedProjection(12, 8), torch.randn(30, 49, 12).half()
    assert_same(layer(grid), F.linear(grid.float(), layer.weight, layer.bias), list(layer.parameters()))


@pytest.mark.parametrize("size", [30, 1024, 9712])
def test_best_words(size, either_form):
    states, embedding, bans = torch.randn(200, 8), torch.randn(size, 8), torch.zeros(size)
    bans[::3] = -torch.inf
    plain = ((states @ embedding.T).log_softmax(-1) + bans).topk(10)
    torch.testing.assert_close(OutputLayer(embedding).best_words(states, bans, 10), tuple(plain))


@pytest.mark.parametrize("count", [1, 10, 200])
@pytest.mark.parametrize("in_int8", [False, True])
def test_the_only_word_that_is_not_banned_is_found_however_unlikely(count, in_int8):
    states, embedding, bans = torch.randn(9, 8), 3 * torch.randn(3001, 8), torch.full([3001], -torch.inf)
    bans[2] = 0
    gains, words = OutputLayer(embedding, in_int8).best_words(states, bans, count)
    assert words[:, 0].tolist() == [2] * 9
    torch.testing.assert_close(gains[:, 0], (states @ embedding.T).log_softmax(-1)[:, 2], atol=0.3, rtol=0)
    assert gains[:, 1:].isneginf().all()


def test_a_rounded_output_layer_scores_its_words_in_float32():
    if not shutil.which("cc") or not has_onednn():
        pytest.skip("needs a C compiler and an x86 CPU")
    states, embedding, bans = torch.randn(37, 32), torch.randn(4000, 32) / 2 + 5, torch.zeros(4000)
    bans[::3] = -torch.inf
    exact = (states @ embedding.T).log_softmax(-1) + bans
    gains, words = OutputLayer(embedding, in_int8=True).best_words(states, bans, 10)
    assert (words[..., None] == exact.topk(8).indices[:, None]).any(1).all()
    # Only the sum over all words is rounded, and it shifts a row's gains alike.
    errors = gains - exact.gather(1, words)
    assert 0 < errors.abs().max() < 0.02
    assert errors.std(1).max() < 1e-4


@pytest.mark.parametrize(("queries_each", "width"), [(1, 24), (5, 24), (5, 108)])
def test_attention_to_scattered_rows(queries_each, width, either_form):
    queries, table, seen = torch.randn(3, queries_each, width), torch.randn(40, 2 * width), real_of([4, 9, 1])
    rows = torch.randint(40, seen.shape)
    plain = plain_attention(queries, *table[rows].chunk(2, -1), seen[:, None, None, :], 3)
    torch.testing.assert_close(
        attend_to_rows(queries.flatten(0, 1), table, rows, additive_mask(seen), 3), plain.flatten(0, 1)
    )


def test_a_batch_in_parts_teaches_what_it_does_whole(monkeypatch, tmp_path):
    monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device: False)
    images, moments, counts = ImageFeatures(stored_features(tmp_path, 16), "grid"), [], []
    for values in (10**9, 3000):
        monkeypatch.setattr("mmtcheck.nmt.fast.gradients.PART_FEATURE_VALUES", values)
        network, [parts] = network_for("concat"), map(list, feed([random_examples(16)], images, CPU))
        optimiser = Adam(network, card_for().training)
        learn_from(backward_passes([parts], network, card_for("concat").objective), optimiser)
        moments.append(optimiser.moments)
        counts.append(len(parts))
    assert counts == [1, 4]
    torch.testing.assert_close(*moments, atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_dropout_drops_its_share_at_every_byte_and_keeps_the_mean(rate):
    dropped = dropout(torch.ones(100_001, 8), rate)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.006)
    assert dropped.mean().item() == pytest.approx(1, abs=0.003)


def test_fused_adam_equals_the_textbook_formula():
    layer, recipe = nn.Linear(3, 1, bias=False), card_for(warmup_updates=2, initial_learning_rate=0.001).training
    optimiser, expected, first, second = Adam(layer, recipe), layer.weight.detach().clone(), 0, 0
    for step, rate in enumerate([0.001, 0.003, 0.005, 0.005 * (2 / 3) ** 0.5], 1):
        layer.weight.grad = gradient = torch.randn(1, 3) * torch.tensor([1, 1e-4, 1e-8])
        first, second = 0.9 * first + 0.1 * gradient, 0.98 * second + 0.02 * gradient**2
        expected -= rate * (1 - 0.98**step) ** 0.5 / (1 - 0.9**step) * first / (second.sqrt() + 1e-8)
        optimiser.step(tokens=1)
        torch.testing.assert_close(layer.weight, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("fusion", ["none", "gated", "concat", "selective"])
def test_bfloat16_gives_nearly_the_loss_and_gradients_of_float32(fusion, monkeypatch):
    network, batch = network_for(fusion), Batch.of(random_examples(16), features_for(fusion, 16), CPU)
    losses, gradients = [], []
    for enabled in (False, True):
        monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device, enabled=enabled: enabled)
        losses.append(batch_loss(network, batch, 0.1))
        gradients.append(torch.cat([g.flatten() for g in torch.autograd.grad(losses[-1], list(network.parameters()))]))
    assert 0 < abs(losses[1] / losses[0] - 1) < 0.01
    assert F.cosine_similarity(*gradients, dim=0) > 0.995


@pytest.mark.parametrize("count", [1, 2, 5])
def test_prefetched_features_are_each_batch_s_own_in_order(count, monkeypatch, tmp_path):
    empty = torch.empty
    monkeypatch.setattr(torch, "empty", lambda *shape, pin_memory, dtype: empty(*shape, dtype=dtype))  # needs a GPU
    images, examples = ImageFeatures(stored_features(tmp_path, 16), "grid"), random_examples(16)
    batches = [examples[first::count] for first in range(count)]
    expected = [torch.from_numpy(images.read([example.image for example in batch])) for batch in batches]
    torch.testing.assert_close(list(prefetch(batches, images)), expected, atol=0, rtol=0)
