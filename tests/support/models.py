import random

import numpy as np
import torch

from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import ModelCard
from mmtcheck.nmt.vocabulary import EOS, SPECIALS, CodecSpec
from mmtcheck.settings.sections import FUSIONS_READ, PUBLISHED_FEATURES, SystemDefinition
from mmtcheck.settings.studies import load_settings
from mmtcheck.vision.features import FeatureIndex, Shard

CPU = torch.device("cpu")
WORDS, IMAGE_WIDTH, CELLS = 24, 12, 49
SHAPE = {"encoder_layers": 2, "decoder_layers": 2, "heads": 2, "width": 32, "feed_forward": 48, "dropout": 0}


def card_for(fusion="none", word_dropout=0, seed=1, model=None, **training):
    settings = load_settings({"model": SHAPE | (model or {}), "training": training})
    codec = CodecSpec("en", "en", 250, [], [*SPECIALS, *(f"w{number}" for number in range(len(SPECIALS), WORDS))])
    system = SystemDefinition(fusion=fusion, word_dropout=word_dropout)
    return ModelCard(system, seed, settings.model, settings.training, codec, None, IMAGE_WIDTH * (fusion != "none"))


def network_for(fusion="none", **options):
    torch.manual_seed(0)
    return card_for(fusion, **options).build().eval()


def sentence(rng, longest):
    return [*(rng.randrange(len(SPECIALS), WORDS) for _ in range(rng.randint(1, longest))), EOS]


def random_examples(count, longest=9):
    rng = random.Random(count)
    return [Example(sentence(rng, longest), sentence(rng, longest), str(number)) for number in range(count)]


def copy_task(count, seed=0):
    rng = random.Random(seed)
    return [Example(words, words, str(number)) for number in range(count) for words in [sentence(rng, 5)]]


def features_for(fusion, count):
    shape = {"pooled": (count, IMAGE_WIDTH), "grid": (count, CELLS, IMAGE_WIDTH)}.get(FUSIONS_READ.get(fusion))
    return shape and torch.randn(shape, generator=torch.Generator().manual_seed(0)).half()


def stored_features(folder, count):
    """Random features of the photos "0", "1", ..., as `mmtcheck features` stores them."""
    shard = Shard(folder / "pooled.npy", folder / "grid.npy")
    np.save(shard.pooled, features_for("gated", count).numpy())
    np.save(shard.grid, features_for("concat", count).numpy())
    FeatureIndex(PUBLISHED_FEATURES, {str(row): (shard, row) for row in range(count)}).save(folder / "index.json")
    return folder / "index.json"
