"""A half-filled or damaged cache of the hub is made whole, for every kind of model that is read from it."""

import os
from pathlib import Path

import pytest
import torch

from support.tiny_vlms import save_model

# isort: split
import transformers

from mmtcheck.errors import StepError
from mmtcheck.models.protocol import Request
from mmtcheck.settings.sections import Features
from mmtcheck.translators.local import LocalTranslator
from mmtcheck.vision.backbone import Backbone
from support.hub import NAME, hub_with
from support.local_models import local_model, noise, responses_of, saved_translator

pytestmark = pytest.mark.slow


def save_backbone():
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.ViTModel(transformers.ViTConfig(image_size=32, **shape)).save_pretrained("model")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("model")


def features(name):
    backbone = Backbone(Features(backbone=name, pretrained=True, image_size=None, grid_size=None), torch.device("cpu"))
    return backbone.encode([backbone.crop(noise(40, 40))])[0].tolist()


def loss(name):
    return list(responses_of(local_model(name), [Request("Say it.", "photo", "She rides.")], {"photo": noise(32, 32)}))


def translation(name):
    return list(LocalTranslator(name, "tr", "cpu").translate(["She paints."]))


# How each is saved, loaded by transformers and used by us, and the file of its processor or tokeniser.
KINDS = {
    "backbone": (save_backbone, transformers.AutoModel, features, "preprocessor_config.json"),
    "vlm": (lambda: save_model("idefics3"), transformers.AutoModelForImageTextToText, loss, "tokenizer.json"),
    "translator": (lambda: saved_translator("Marian"), transformers.AutoModelForSeq2SeqLM, translation, "source.spm"),
}
DAMAGES = {
    "missing": lambda path: (path.resolve().unlink(), path.unlink()),
    "dangling": lambda path: path.resolve().unlink(),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeros": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "cut and unlinked": lambda path: (os.truncate(path, 9), path.unlink()),
}


@pytest.fixture(params=KINDS)
def published(request, monkeypatch):
    """The model is in shards, and only `AutoModel` has fetched it."""
    save, auto, use, other_file = KINDS[request.param]
    save()
    network = auto.from_pretrained("model")
    network.save_pretrained("shards", max_shard_size=sum(weight.nbytes for weight in network.parameters()) // 4)
    Path("model/model.safetensors").unlink()
    for path in Path("shards").glob("model*"):
        path.rename(Path("model", path.name))
    with hub_with("model", monkeypatch) as folder:
        auto.from_pretrained(NAME)
        yield folder, use, other_file


def test_what_is_missing_or_damaged_is_fetched_and_then_needs_no_network(published, monkeypatch):
    folder, use, other_file = published
    expected = use("./model")
    assert use(NAME) == expected
    shard = max(Path("model").glob("*.safetensors")).name
    for damage in DAMAGES.values():
        for name in ("config.json", other_file, shard, "model.safetensors.index.json"):
            damage(folder / name)
            assert use(NAME) == expected
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert use(NAME) == expected


def test_without_a_network_a_half_filled_cache_is_refused_with_what_it_lacks(published, monkeypatch):
    _, use, _ = published
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(StepError, match=r"Cannot fetch \S*(processor_config|tokenizer).json.*with a network"):
        use(NAME)
