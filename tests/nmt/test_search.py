import pytest
import torch
import torch.nn.functional as F

from mmtcheck.errors import InputError
from mmtcheck.nmt.analysis import target_losses
from mmtcheck.nmt.batching import Batch, Example, pack
from mmtcheck.nmt.fast.gradients import backward_passes
from mmtcheck.nmt.recipe import Adam
from mmtcheck.nmt.training import learn_from
from mmtcheck.nmt.translation import translate
from mmtcheck.nmt.vocabulary import EOS, PAD
from mmtcheck.settings.sections import Search
from support.files import write
from support.models import CPU, card_for, copy_task, features_for, network_for

SENTENCES = 12


@pytest.fixture(scope="module", params=["none", "gated", "concat"])
def half_trained(request):
    """Unsure enough that the beam matters, and that translations end at different lengths."""
    fusion = request.param
    network, card = network_for(fusion), card_for(fusion, warmup_updates=10)
    batches = ([Batch.of(copy_task(32, seed), features_for(fusion, 32), CPU)] for seed in range(50))
    learn_from(backward_passes(batches, network, card.objective), Adam(network, card.training))
    return network.eval(), [example.source for example in copy_task(SENTENCES, 99)], features_for(fusion, SENTENCES)


def translated(network, sources, features, search):
    condition = {"own": lambda numbers: None if features is None else features[numbers].numpy()}
    return translate(network, sources, condition, search)["own"]


@torch.no_grad()
def next_log_probs(network, source, image, prefix, guidance=1):
    """One sentence, no cache and no batch. Guidance mixes log-probabilities, as ZeroMMT defines it."""
    tokens, packing = pack([source], CPU)
    memory = network.fuse(network.encode(tokens, packing), packing, image)
    seeing = F.linear(network.decode(*pack([prefix], CPU), memory)[-1], network.embedding.weight).log_softmax(-1)
    if guidance == 1:
        return seeing
    blind = next_log_probs(network, source, 0 * image, prefix)
    return (blind + guidance * (seeing - blind)).log_softmax(-1)


def plain_search(network, source, image, search):
    beam, finished = [(0.0, [EOS])], []
    for step in range(search.max_length + 1):
        candidates = []
        for score, prefix in beam:
            for word, gain in enumerate(next_log_probs(network, source, image, prefix, *search.guidance).tolist()):
                if word != PAD and (step > 0 if word == EOS else step < search.max_length):
                    candidates.append((score + gain, [*prefix, word]))
        candidates.sort(reverse=True)
        finished += [
            (score / (step + 1), words[1:-1]) for score, words in candidates[: search.beam] if words[-1] == EOS
        ]
        if len(finished) >= search.beam:
            break
        beam = [candidate for candidate in candidates if candidate[1][-1] != EOS][: search.beam]
    return max(finished[: search.beam])[1]


@pytest.mark.parametrize(("beam", "max_length"), [(1, 8), (4, 8), (3, 2)])
def test_batched_search_with_its_cache_equals_plain_search(half_trained, beam, max_length):
    network, sources, features = half_trained
    search = Search(beam=beam, max_length=max_length)
    images = [None if features is None else features[[number]] for number in range(SENTENCES)]
    expected = [plain_search(network, source, image, search) for source, image in zip(sources, images, strict=True)]
    assert translated(network, sources, features, search) == expected
    assert len(set(map(tuple, expected))) > 3


@pytest.mark.parametrize("half_trained", ["gated", "concat"], indirect=True)
@pytest.mark.parametrize("beam", [1, 3])
def test_guided_search_and_losses_equal_two_plain_passes(half_trained, beam):
    network, sources, features = half_trained
    guidance = 6
    search = Search(beam=beam, max_length=8, guidance=guidance)
    found = translated(network, sources, features, search)
    assert found == [plain_search(network, s, features[[n]], search) for n, s in enumerate(sources)]
    assert found != translated(network, sources, features, search.at(1))

    examples = [Example(source, source) for source in sources]
    losses = target_losses(network, examples, {"own": lambda numbers: features[numbers].numpy()}, guidance)["own"]
    for n, source in enumerate(sources):
        steps = [
            next_log_probs(network, source, features[[n]], [EOS, *source[:at]], guidance) for at in range(len(source))
        ]
        assert losses.by_subword[n] == pytest.approx(
            [-float(step[word]) for step, word in zip(steps, source, strict=True)], abs=1e-3
        )


def test_a_sentence_translates_the_same_alone_as_in_a_padded_batch(half_trained):
    network, sources, features = half_trained
    search = Search(beam=5, max_length=8)
    alone = [
        translated(network, [source], None if features is None else features[[number]], search)[0]
        for number, source in enumerate(sources)
    ]
    assert translated(network, sources, features, search) == alone


def test_a_fusion_that_cannot_take_features_of_zero_is_not_guided():
    write(
        "unit_length.py",
        "from mmtcheck.nmt.fusion import GatedFusion",
        "class Scaled(GatedFusion):",
        "    def forward(self, text, pooled): return super().forward(text, pooled / pooled.norm(dim=1, keepdim=True))",
    )
    network, sources, features = network_for("unit_length:Scaled"), [[5, EOS]], features_for("gated", 1)
    assert translated(network, sources, features, Search(beam=1, max_length=2))
    with pytest.raises(InputError, match="unit_length:Scaled cannot be guided"):
        translated(network, sources, features, Search(beam=1, max_length=2, guidance=2))
