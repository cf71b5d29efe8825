"""A model learns from the image: its target starts with a word that only the features tell."""

from pathlib import Path

import numpy as np
import pytest
from torch import nn

from mmtcheck.nmt.analysis import attention_maps
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.training import train
from mmtcheck.nmt.translation import translate
from mmtcheck.settings.sections import PUBLISHED_FEATURES, Search
from mmtcheck.vision.features import FeatureIndex, ImageFeatures, Noise, Shard
from support.models import CELLS, CPU, IMAGE_WIDTH, card_for, copy_task, network_for, random_examples, stored_features

PHOTOS, HELD_OUT = 1000, 200
HE, SHE = 4, 5


def accuracy(fusion, shuffled=False, kind=ImageFeatures):
    rng = np.random.default_rng(0)
    female = rng.random(PHOTOS) < 0.5
    grid = rng.normal(size=(PHOTOS, CELLS, IMAGE_WIDTH))
    grid[:, :, 0] += np.where(female, 1, -1)[:, None]
    grid = rng.permutation(grid) if shuffled else grid
    shard = Shard(Path("pooled.npy"), Path("grid.npy"))
    np.save(shard.pooled, grid.mean(axis=1).astype(np.float16))
    np.save(shard.grid, grid.astype(np.float16))
    FeatureIndex(PUBLISHED_FEATURES, {str(row): (shard, row) for row in range(PHOTOS)}).save(Path("index.json"))

    examples = [
        Example(copied.source, [SHE if is_female else HE, *copied.target], copied.image)
        for copied, is_female in zip(copy_task(PHOTOS), female, strict=True)
    ]
    test, training = examples[:HELD_OUT], examples[HELD_OUT:]
    recipe = {"batch_tokens": 256, "warmup_updates": 20, "learning_rate": 0.01, "max_epochs": 5, "average_last": 1}
    card = card_for(fusion, model={"encoder_layers": 1, "decoder_layers": 1}, **recipe)
    images, network = kind(Path("index.json"), features_read_by(card.system)), card.build().eval()
    network.load_state_dict(train(card, training, training[:20], images, Checkpoints(Path(), "0" * 16, 1), CPU)[0])

    conditions = {"right": lambda numbers: images.read([test[number].image for number in numbers])}
    found = translate(network, [example.source for example in test], conditions, Search(beam=1, max_length=3))["right"]
    return np.mean([words[0] == example.target[0] for words, example in zip(found, test, strict=True)])


@pytest.mark.parametrize("fusion", ["gated", "concat", "selective"])
def test_a_fusion_learns_what_only_the_image_tells(fusion):
    assert accuracy(fusion, shuffled=False) > 0.95


@pytest.mark.parametrize("fusion", ["gated", "concat"])
def test_with_shuffled_features_it_is_left_to_guess(fusion):
    assert accuracy(fusion, shuffled=True) < 0.65


def test_the_control_sees_nothing_as_each_photo_has_noise_of_its_own():
    assert accuracy("gated", kind=Noise) < 0.65
    first, other, again = Noise(Path("index.json"), "grid").read(["1", "2", "1"])
    assert first.tolist() == again.tolist()
    assert first.tolist() != other.tolist()
    assert first.std() == pytest.approx(1, abs=0.1)


def test_unit_features_keep_each_vector_s_direction(tmp_path):
    index = stored_features(tmp_path, 3)
    plain, unit = (ImageFeatures(index, "grid", scaled).read(["2"]).astype(float) for scaled in (False, True))
    assert unit * np.sqrt((plain**2).sum(axis=-1, keepdims=True)) == pytest.approx(plain, abs=0.01)


def test_the_attention_map_falls_on_the_one_patch_that_the_text_attends_to():
    network, examples = network_for("selective"), random_examples(3)
    # All positions ask for the first channel, which each photo has in one patch.
    nn.init.zeros_(network.encoder[-1].final_norm.weight)
    nn.init.ones_(network.encoder[-1].final_norm.bias)
    nn.init.ones_(network.fusion.project.weight)
    grid = np.zeros((3, CELLS, IMAGE_WIDTH), np.float16)
    grid[range(3), [5, 48, 20], 0] = 3
    found = np.array(attention_maps(network, examples, lambda numbers: grid[numbers]))
    assert found == pytest.approx(grid[:, :, 0] / 3, abs=1e-3)
