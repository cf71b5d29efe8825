from pathlib import Path

import pytest
import torch

from mmtcheck.errors import StepError
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch
from mmtcheck.nmt.recipe import drop_channels
from mmtcheck.nmt.training import fewest_epochs_left, train
from mmtcheck.nmt.translation import translate
from mmtcheck.settings.sections import Search
from support.models import CPU, card_for, copy_task

NOISY = {"word_dropout": 0.1, "model": {"dropout": 0.2}, "batch_tokens": 64, "max_epochs": 5, "average_last": 2}


class KilledError(Exception):
    pass


class DyingCheckpoints(Checkpoints):
    def save(self, weights, optimiser, history):
        if len(history) == 4:
            raise KilledError
        super().save(weights, optimiser, history)


def trained(card, folder, count=40, kind=Checkpoints):
    checkpoints = kind(Path(folder), "0" * 16, card.training.average_last)
    return train(card, copy_task(count), copy_task(20, seed=1), None, checkpoints, CPU)


def test_it_learns_to_copy():
    shape = {"encoder_layers": 1, "decoder_layers": 1}
    card = card_for(model=shape, batch_tokens=256, warmup_updates=40, learning_rate=0.01, max_epochs=12, average_last=2)
    network = card.build().eval()
    network.load_state_dict(trained(card, ".", count=1500)[0])
    sources = [example.source for example in copy_task(100, seed=2)]
    found = translate(network, sources, {"text": lambda numbers: None}, Search(beam=3, max_length=10))["text"]
    assert sum(words == source[:-1] for words, source in zip(found, sources, strict=True)) >= 90


@pytest.mark.parametrize("cut_off", [None, 2, 3])
def test_a_killed_training_ends_with_the_very_same_weights(cut_off):
    card = card_for(**NOISY)
    undisturbed, _ = trained(card, "a")
    with pytest.raises(KilledError):
        trained(card, "b", kind=DyingCheckpoints)
    if cut_off:
        (path,) = Path("b").glob(f"*/epoch*{cut_off}.safetensors")
        path.write_bytes(path.read_bytes()[:-100])
    (first,) = Path("b").glob("*/epoch*1.safetensors")
    first_seconds = Checkpoints(Path("b"), "0" * 16, 2).latest()[2][0].seconds
    resumed, history = trained(card, "b")
    torch.testing.assert_close(resumed, undisturbed, atol=0, rtol=0)
    assert history[0].seconds == first_seconds  # It went on, and did not start again.
    assert not first.exists()


def test_another_seed_gives_other_weights():
    first, second = (trained(card_for(seed=seed, **NOISY), str(seed))[0] for seed in (1, 2))
    assert not torch.equal(first["embedding.weight"], second["embedding.weight"])


def test_the_last_epochs_weights_are_averaged():
    checkpoints = Checkpoints(Path(), "0" * 16, averaged=3)
    _, history = trained(card_for(**NOISY), "other")
    for epoch, value in enumerate([100.0, 100.0, 1.0, 2.0, 6.0], 1):
        checkpoints.save({"weight": torch.tensor([value])}, {}, history[:epoch])
    assert checkpoints.average(5)["weight"].item() == 3


def test_training_stops_after_so_many_epochs_without_a_better_loss():
    recipe = card_for(patience=2).training
    history = [Epoch(number, number, 0, loss, 1) for number, loss in enumerate([5, 4, 4.5, 3, 3, 3.5], 1)]
    assert [fewest_epochs_left(history[:epochs], recipe) for epochs in range(1, 7)] == [2, 2, 1, 2, 1, 0]


@pytest.mark.parametrize(("warmup", "warned"), [(1, False), (2000, True)])
def test_a_warm_up_that_outlasts_the_training_is_named(warmup, warned, monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.training.log.warning", (warnings := []).append)
    trained(card_for(warmup_updates=warmup, max_epochs=1), ".")
    assert ["the warm-up takes 2,000 epochs" in warning for warning in warnings] == [True] * warned


def test_a_loss_that_turns_nan_is_named_and_leaves_no_checkpoint():
    with pytest.raises(StepError, match=r"NaN.*epoch 1.*learning_rate"):
        trained(card_for(learning_rate=1e30, warmup_updates=1, batch_tokens=32), ".")
    assert not list(Path().rglob("*.safetensors"))


def test_a_fixed_number_of_updates_ends_within_an_epoch_whatever_the_patience():
    _, history = trained(card_for(batch_tokens=64, updates=11, patience=1, max_epochs=1), ".")
    assert [epoch.updates for epoch in history] == [4, 8, 11]


def test_feature_dropout_takes_a_channel_from_all_cells_of_a_photo_and_keeps_the_mean():
    dropped = drop_channels(torch.ones(50, 4, 200, dtype=torch.float16), 0.75)
    assert (dropped == dropped[:, :1]).all()
    assert not (dropped == dropped[:1]).all()
    assert (set(dropped.unique().tolist()), dropped.mean().item()) == ({0, 4}, pytest.approx(1, abs=0.05))
