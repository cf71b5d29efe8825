"""The GPU's paths against the CPU's, which the other tests hold to the plain formulas."""

import copy
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from mmtcheck.errors import InputError, StepError
from mmtcheck.nmt.analysis import target_losses
from mmtcheck.nmt.batching import make_batches
from mmtcheck.nmt.checkpoints import Checkpoints
from mmtcheck.nmt.fast.gradients import backward_passes, feed
from mmtcheck.nmt.fast.replay import Replay
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.training import train
from mmtcheck.nmt.translation import translate
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import Features, Search
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.vision.backbone import Backbone
from mmtcheck.vision.features import ImageFeatures
from support.models import CPU, card_for, copy_task, network_for, random_examples, stored_features
from support.processes import MMTCHECK

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
each_fusion = pytest.mark.parametrize("fusion", ["none", "gated", "concat", "selective"])
NOISY = {"word_dropout": 0.1, "model": {"dropout": 0.2}, "batch_tokens": 64, "average_last": 2}


class SometimesBlind(torch.nn.Module):
    """A user's fusion that decides in Python."""

    reads = "pooled"
    calls = 0

    def __init__(self, width, image_width):
        super().__init__()
        self.project = torch.nn.Linear(image_width, width)

    def forward(self, text, pooled):
        SometimesBlind.calls += self.training
        return text + self.project(pooled)[:, None] if pooled.mean() > 0 else text


@pytest.fixture
def gpu():
    return set_up("cuda")


@pytest.fixture
def _float32(monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device: False)


def images_for(card, count):
    kind = features_read_by(card.system)
    return kind and ImageFeatures(stored_features(Path(), count), kind)


def own_and_next_photo(images):
    return {
        name: lambda numbers, shift=shift: images and images.read([str(number + shift) for number in numbers])
        for shift, name in enumerate([RIGHT.name, "wrong1"])
    }


def outcomes(passes, network):
    """The loss, tokens and gradient of each pass."""
    found = []
    for loss, tokens in passes:
        found.append((loss.item(), tokens, torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu()))
        network.zero_grad()
    return found


def on_both(fusion, gpu):
    card, batches = card_for(fusion), make_batches(random_examples(40), 128, 1)
    images, networks = images_for(card, 40), [network_for(fusion).to(device) for device in (CPU, gpu)]
    return [outcomes(backward_passes(feed(batches, images, net.device), net, card.objective), net) for net in networks]


def trained(card, folder, device, count=40):
    checkpoints = Checkpoints(Path(folder), "0" * 16, card.training.average_last)
    return train(card, copy_task(count), copy_task(20, seed=1), images_for(card, count), checkpoints, device)


@each_fusion
@pytest.mark.usefixtures("_float32")
def test_in_float32_losses_and_gradients_are_the_cpu_s(fusion, gpu):
    torch.testing.assert_close(*on_both(fusion, gpu), atol=1e-3, rtol=1e-4)


@each_fusion
def test_in_bfloat16_they_nearly_are(fusion, gpu):
    for (loss, _, gradient), (gpu_loss, _, gpu_gradient) in zip(*on_both(fusion, gpu), strict=True):
        assert gpu_loss == pytest.approx(loss, rel=0.01)
        assert F.cosine_similarity(gradient, gpu_gradient, dim=0) > 0.99


@each_fusion
def test_a_replay_equals_the_pass_itself_in_any_order_with_new_weights_and_new_dropout(fusion, gpu):
    card, examples = card_for(fusion, **NOISY), [replace(example, decided=[0]) for example in random_examples(40)]
    card, batches = (
        replace(card, system=card.system.model_copy(update={"choice_weight": 4})),
        make_batches(examples, 128, 1),
    )
    images, network = images_for(card, 40), card.build().to(gpu)
    replay, order = Replay(batches, images, network, card.objective), [2, 0, 0, len(batches) - 1, 1]
    network.load_state_dict(card.build().state_dict())
    torch.manual_seed(5)
    replayed = outcomes(replay.backward_passes(order), network)
    torch.manual_seed(5)
    plain = outcomes(
        backward_passes(feed([batches[number] for number in order], images, gpu), network, card.objective), network
    )
    torch.testing.assert_close(replayed, plain)
    assert replayed[1][0] != replayed[2][0]


@each_fusion
def test_it_learns_to_copy_and_translates_as_the_cpu_does(fusion, gpu):
    shape = {"encoder_layers": 1, "decoder_layers": 1}
    recipe = {"batch_tokens": 256, "warmup_updates": 40, "learning_rate": 0.01, "max_epochs": 16, "average_last": 2}
    card, examples = card_for(fusion, model=shape, **recipe), copy_task(100, seed=2)
    network, sources = card.build().eval(), [example.source for example in examples]
    network.load_state_dict(trained(card, ".", gpu, count=1500)[0])
    images, networks = images_for(card, 101), [network, copy.deepcopy(network).to(gpu)]
    conditions = own_and_next_photo(images)
    expected, found = (translate(net, sources, conditions, Search(beam=3, max_length=10)) for net in networks)
    assert found == expected
    assert sum(words == source[:-1] for words, source in zip(found[RIGHT.name], sources, strict=True)) >= 80


@pytest.mark.parametrize("fusion", ["gated", "concat"])
def test_probes_are_the_cpu_s(fusion, gpu):
    conditions = own_and_next_photo(images_for(card_for(fusion), 41))
    found = [target_losses(network_for(fusion).to(device), random_examples(40), conditions) for device in (CPU, gpu)]
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-5)


@each_fusion
def test_a_resumed_training_ends_with_the_very_same_weights(fusion, gpu):
    card = card_for(fusion, max_epochs=5, **NOISY)
    _, begun = trained(card_for(fusion, max_epochs=3, **NOISY), "resumed", gpu)
    resumed, history = trained(card, "resumed", gpu)
    assert history[:3] == begun
    torch.testing.assert_close(resumed, trained(card, "undisturbed", gpu)[0], atol=0, rtol=0)


def test_a_training_moves_between_cpu_and_gpu(gpu):
    history = []
    for epochs, device in enumerate([CPU, gpu, CPU], 1):
        before, history = history, trained(card_for(max_epochs=epochs, **NOISY), ".", device)[1]
        assert history[:-1] == before


def test_a_user_s_fusion_runs_at_every_update(gpu, monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.fusion.load_class", lambda name: SometimesBlind)
    _, history = trained(card_for("own:SometimesBlind", max_epochs=3, **NOISY), ".", gpu)
    assert SometimesBlind.calls == history[-1].updates


def test_a_loss_that_turns_nan_is_named(gpu):
    with pytest.raises(StepError, match=r"NaN.*epoch 1"):
        trained(card_for(learning_rate=1e30, warmup_updates=1, batch_tokens=32), ".", gpu)


def test_features_are_the_cpu_s(gpu):
    settings = Features(backbone="resnet50", pretrained=False, image_size=224, grid_size=None)
    crops = list(np.random.default_rng(0).integers(256, size=(2, 3, 224, 224), dtype=np.uint8))
    for expected, found in zip(
        *(Backbone(settings, device).encode(crops, in_float32=True) for device in (CPU, gpu)), strict=True
    ):
        assert np.linalg.norm(np.float32(found - expected)) < 0.005 * np.linalg.norm(np.float32(expected))


def test_a_gpu_that_is_not_there_is_refused():
    assert set_up("cuda:0") == torch.device("cuda:0")
    with pytest.raises(InputError, match="no device 'cuda:99'"):
        set_up("cuda:99")


def test_a_whole_study_trains_on_it(smoke):
    logs = list((smoke / "results/smoke/logs").glob("*.train.log"))
    assert [("on cuda" in log.read_text()) for log in logs] == [True] * 5


def test_a_full_gpu_is_named(smoke):
    command = [*MMTCHECK, "train", smoke / "results/smoke/synthetic/data/text", "-o", "model"]
    little = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "per_process_memory_fraction:0.00001"}
    run = subprocess.run(command, env=little, text=True, capture_output=True)
    assert run.returncode == 1
    assert "jobs_per_gpu" in run.stderr
    assert "Traceback" not in run.stderr
